"""The HTTP service: routes, keys, problem answers and pages."""
