"""Aligning a collection of upright shapes in heading, origin and scale, and finding outliers."""

from .candidates import rotate_about_z
from .shapes import Alignment, align_shapes

__all__ = ["Alignment", "align_shapes", "rotate_about_z"]
