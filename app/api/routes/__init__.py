"""Motley's own routes. Each one parses, calls and returns."""
