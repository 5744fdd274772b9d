"""Boxes, and the shapes that fill them."""
