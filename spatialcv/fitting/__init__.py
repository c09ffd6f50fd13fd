"""Fitting one fold, and running folds and searches by calling that again and again."""
