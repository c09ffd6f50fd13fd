"""Reading samples from the files that agencies publish."""
