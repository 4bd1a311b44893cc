"""How metadata is read: what a value means, whatever index holds it."""
