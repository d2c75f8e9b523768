"""One engine for `run`, `replay` and `demo`: it takes a batch, and commits all that follows from it at once."""
