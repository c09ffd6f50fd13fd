"""Searches among rows: neighbours, buffers, the diameter and the variogram."""
