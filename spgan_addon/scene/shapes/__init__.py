"""Point and voxel shapes: their stored recipes, geometry and keys."""
