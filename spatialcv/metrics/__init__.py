"""Scores of the out-of-fold table, and their intervals."""
