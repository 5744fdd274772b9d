"""The public edits. Each returns a new recipe and leaves its arguments unchanged."""

from .base_edits import new_recipe, set_dimensions
from .part_edits import resample_part, take_part

__all__ = ["new_recipe", "resample_part", "set_dimensions", "take_part"]
