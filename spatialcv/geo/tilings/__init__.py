"""Ways to cut the ground into blocks."""
