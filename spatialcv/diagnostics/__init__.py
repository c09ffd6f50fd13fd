"""Audits, variograms, distance distributions and the area of applicability."""
