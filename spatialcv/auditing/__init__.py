"""The checks for leakage."""
