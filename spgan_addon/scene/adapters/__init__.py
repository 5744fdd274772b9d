"""Thin layers over Blender's API. They know nothing of shapes."""
