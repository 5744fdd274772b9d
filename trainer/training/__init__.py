"""The training loop and what the point and voxel models share in it."""
