"""Edits of the assembled parts of a shape: their kinds, locks and style."""
