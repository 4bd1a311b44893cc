"""One module a family of formats. Each reader writes what it finds into a `Draft`."""
