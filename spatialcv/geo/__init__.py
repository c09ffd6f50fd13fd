"""Geometry: units of length, ground distance, block shapes and proximity."""
