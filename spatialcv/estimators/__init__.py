"""Estimators that know where their rows are: a spatial lag, and a selection of features."""
