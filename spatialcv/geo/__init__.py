"""Geometry. Here: CRSs, lengths, and where the rows are. Below: points, shapes and tilings."""
