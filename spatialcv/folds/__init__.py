"""The Folds result, the assignment of units to folds, and the exclusion rules."""
