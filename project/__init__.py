"""A ready site around Sluice. It is not part of the wheel."""
