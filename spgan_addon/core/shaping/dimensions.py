"""The scale that gives a shape its exact dimensions. It applies after all layers."""

import numpy as np

from ..common.array_types import FloatArray
from ..common.cache import memoise_by_content
from ..recipe import Dimensions

SLAB_COUNT = 8
MIN_SLAB_POINT_COUNT = 24
# A slab is circular if its widest direction is within this factor of its narrowest.
MAX_CIRCULAR_ASPECT = 1.12
# A circular slab couples width and depth if it spans this fraction of the smaller one.
MIN_CIRCULAR_SPAN = 0.7
_ANGLES = np.linspace(0, np.pi, 8, endpoint=False)
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


@memoise_by_content(16)
def has_circular_plan(points: FloatArray) -> bool:
    """Return whether a large horizontal section of the (N, 3) `points` is a circle."""
    heights = points[:, 2] - points[:, 2].min()
    slabs = (heights * (SLAB_COUNT / (1.001 * heights.max() + 1e-30))).astype(int)
    projections = np.einsum("nc,cd->nd", points[:, :2], _DIRECTIONS)
    min_width = MIN_CIRCULAR_SPAN * np.ptp(points[:, :2], axis=0).min()
    for slab in np.flatnonzero(np.bincount(slabs) >= MIN_SLAB_POINT_COUNT):
        widths = np.ptp(projections[slabs == slab], axis=0)
        if min_width <= widths.min() and widths.max() <= MAX_CIRCULAR_ASPECT * widths.min():
            return True
    return False


def compute_axis_scales(
    extents: FloatArray, dimensions: Dimensions, points: FloatArray
) -> FloatArray:
    """Return the (3,) factors that give `dimensions` to a shape with the (3,) `extents`.

    A free axis has the factor 1. If the shape's unscaled (N, 3) `points` have a circular plan, a
    free horizontal axis has the factor of the other.
    """
    weights = np.array(dimensions.weights)
    offsets = weights * (np.array(dimensions.lengths) / extents.clip(1e-9) - 1)
    if weights[0] != weights[1] and has_circular_plan(points):
        leading_axis = int(weights[1] > weights[0])
        other_axis = 1 - leading_axis
        free_fraction = 1 - weights[other_axis] / weights[leading_axis]
        offsets[other_axis] += free_fraction * offsets[leading_axis]
    return np.asarray(1 + offsets, np.float32)


def compute_point_scales(points: FloatArray, dimensions: Dimensions | None) -> FloatArray:
    """Return the (3,) factors that give `dimensions` to the unscaled (N, 3) `points`."""
    if dimensions is None:
        return np.ones(3, np.float32)
    return compute_axis_scales(np.ptp(points, axis=0), dimensions, points)


def interpolate_dimensions(
    start: Dimensions | None, end: Dimensions | None, fraction: float
) -> Dimensions | None:
    """Interpolate from `start` (0) to `end` (1). An axis that is free in one has a lower weight."""
    if start == end:
        return start
    lengths, weights = np.array([item or np.zeros((2, 3)) for item in (start, end)]).swapaxes(0, 1)
    weights = weights * [[1 - fraction], [fraction]]
    totals = weights.sum(0)
    means = (weights * lengths).sum(0) / totals.clip(1e-12)
    return Dimensions(tuple(means.tolist()), tuple(totals.round(9).tolist()))
