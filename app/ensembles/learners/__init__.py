"""The ways to fit one member."""
