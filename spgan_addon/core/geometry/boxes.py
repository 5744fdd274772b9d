"""Axis-aligned boxes: their proportions, and their cells in the grid of a voxel model."""

import numpy as np
from numpy.typing import ArrayLike

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.errors import SpganError

GRID_RESOLUTION = 32
# The shortest side of a box as a fraction of its longest.
MIN_ASPECT_RATIO = 1e-4


def validate_box_size(size: ArrayLike) -> FloatArray:
    """Return `size` as (3,) floats, or raise SpganError if it describes no box with a volume."""
    try:
        sides = np.asarray(size, float).reshape(3)
    except (ValueError, TypeError):
        raise SpganError(
            f"size must be three numbers (width, depth and height), got {size!r}"
        ) from None
    longest = sides.max()
    if not np.isfinite(sides).all() or sides.min() <= MIN_ASPECT_RATIO * longest or longest < 1e-30:
        description = " x ".join(f"{side:.3g}" for side in sides)
        raise SpganError(
            "the box is flat or has no size: width, depth and height must be finite and over "
            f"{MIN_ASPECT_RATIO:g} of the longest side, got {description}"
        )
    return sides


def compute_log_proportions(size: FloatArray) -> FloatArray:
    """Return the logarithms of the (..., 3) side lengths `size`, minus their mean."""
    log_size = np.log(size)
    return np.asarray(log_size - log_size.mean(-1, keepdims=True))


def compute_cell_counts(size: FloatArray) -> IntArray:
    """Return the (..., 3) voxel counts of a box of `size` whose longest side fills the grid."""
    return np.rint(GRID_RESOLUTION * size / size.max(-1, keepdims=True)).clip(1).astype(int)


def compute_first_cell_index(cell_counts: IntArray) -> IntArray:
    """Return the (..., 3) index of the first voxel of a box that is centred in the grid."""
    return (GRID_RESOLUTION - cell_counts) // 2


def compute_centred_slices(cell_counts: IntArray) -> tuple[slice, ...]:
    """Return the grid slices of a centred box with (3,) `cell_counts`."""
    starts = compute_first_cell_index(cell_counts)
    return tuple(map(slice, starts, starts + cell_counts))


def compute_occupied_slices(grid: BoolArray) -> tuple[slice, ...]:
    """Return the slices that bound the occupied voxels. They are empty for an empty grid."""
    occupied = [np.flatnonzero(grid.any(axes)) for axes in ((1, 2), (0, 2), (0, 1))]
    return tuple(
        slice(indices[0], indices[-1] + 1) if len(indices) else slice(0, 0) for indices in occupied
    )


def normalise_to_unit_cube(points: FloatArray) -> FloatArray:
    """Scale and translate (N, 3) `points` so that they span [0, 1] along each axis."""
    return np.asarray((points - points.min(0)) / np.ptp(points, axis=0).clip(1e-30))


def fit_points_to_box(points: FloatArray, size: FloatArray) -> FloatArray:
    """Scale (N, 3) `points` to a box of (3,) `size`, centred on the Z axis and based at z = 0."""
    return np.asarray((normalise_to_unit_cube(points) - (0.5, 0.5, 0)) * size, np.float32)
