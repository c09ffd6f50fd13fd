"""Choosing a design for the rows."""
