"""Writing folds to tables and maps that any program can read, and reopening them."""
