"""The queue: who runs next, on which worker, and what happens when one dies."""
