"""Mesh assembly: parts of a library's source meshes, deformed to fit a generated shape."""
