"""Reading users' files, and writing and reopening folds."""
