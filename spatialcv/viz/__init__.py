"""Figures, the interactive map and the report. They read results and derive nothing."""
