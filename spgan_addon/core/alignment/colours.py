"""The colours that show in a preview what the alignment found."""

import numpy as np

from ..common.array_types import FloatArray
from ..geometry.rasteriser import DEFAULT_POINT_COLOUR

ROTATED_COLOUR = np.array([0.1, 0.55, 0.15])
OUTLIER_COLOUR = np.array([0.85, 0.12, 0.05])


def select_colour(is_rotated: bool, is_outlier: bool) -> FloatArray:
    """Return a shape's linear RGB: red for an outlier, green if it was rotated, otherwise blue."""
    if is_outlier:
        return OUTLIER_COLOUR
    return ROTATED_COLOUR if is_rotated else DEFAULT_POINT_COLOUR
