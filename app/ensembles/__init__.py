"""The mathematics of ensembles. It knows arrays, and nothing of HTTP, SQL or files."""
