"""Reading tables, vector files and rasters, and prediction areas."""
