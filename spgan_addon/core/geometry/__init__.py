"""Point clouds, meshes, boxes and transforms as numpy arrays."""
