"""The range, distance matching, the area of applicability and autocorrelation."""
