"""What models predict, as plain data, and the out-of-fold table that holds it."""
