"""Thumbnails of meshes, and choosing shapes that are similar or distinct."""
