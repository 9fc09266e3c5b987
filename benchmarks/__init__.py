"""Each module is a command, `python -m benchmarks.NAME`, that prints a table for the docs."""
