"""Rasters, and the prediction areas that may be made of them."""
