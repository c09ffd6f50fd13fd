"""The splitters. Each is a choice of units, test sets and exclusions."""
