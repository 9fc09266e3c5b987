"""Motley trains ensembles, serves them, and says why they work."""

__version__ = "0.1.0"
