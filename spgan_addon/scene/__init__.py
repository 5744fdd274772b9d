"""Shapes as Blender data: meshes, modifiers, selections and animation."""
