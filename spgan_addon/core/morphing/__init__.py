"""Morphs between the meshes of keys, as poses of one mesh of constant topology."""
