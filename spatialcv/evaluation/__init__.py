"""Scoring, nested tuning, comparing designs and recommending one."""
