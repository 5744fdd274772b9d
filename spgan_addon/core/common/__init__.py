"""Errors, limits, caches and file handling. Importing this package loads no numpy."""
