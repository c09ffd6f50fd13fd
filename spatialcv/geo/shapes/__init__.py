"""Lines and polygons: their parts, and the distances between their edges."""
