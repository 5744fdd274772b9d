"""Training 3D-BBGAN, the voxel models."""
