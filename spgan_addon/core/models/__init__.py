"""Loaded models, and finding them by name. Importing this package loads no numpy."""
