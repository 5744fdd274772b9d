"""Morphological operations on occupancy grids. Lengths are in cells."""

from itertools import product

import numpy as np
from scipy import ndimage

from ..common.array_types import BoolArray, IntArray

NEIGHBOUR_OFFSETS = np.array([offset for offset in product((-1, 0, 1), repeat=3) if any(offset)])
# A hole of up to twice this width does not connect an interior to the outside.
MAX_HOLE_RADIUS = 4
# Of the 26 rays from a cell, 9 are blocked above a plane, 15 in a right-angled corner of two
# planes, 18 between two distant planes, and 19 in a corner of three.
MIN_BLOCKED_RAY_COUNT = 21


def fill_cavities(grid: BoolArray) -> BoolArray:
    """Fill the empty cells that are not connected to the empty cell (0, 0, 0)."""
    labels = ndimage.label(~grid)[0]
    return np.asarray(labels != labels[0, 0, 0])


def _slice_overlap(offset: IntArray) -> tuple[slice, ...]:
    """Return the slices of the cells whose neighbour at the (3,) `offset` is inside the grid."""
    return tuple(slice(-step, None) if step <= 0 else slice(-step) for step in offset.tolist())


def _dilate_grid(grid: BoolArray, radius: int) -> BoolArray:
    """Dilate `grid` by a cube of side 2 `radius` + 1."""
    result = grid.copy()
    for offset in np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)] * radius):
        result[_slice_overlap(offset)] |= result[_slice_overlap(-offset)].copy()
    return result


def _count_blocked_rays(grid: BoolArray) -> IntArray:
    """Return for each cell how many of the rays along `NEIGHBOUR_OFFSETS` hit an occupied cell."""
    counts = np.zeros(grid.shape, np.uint8)
    for direction in NEIGHBOUR_OFFSETS:
        # The slices along one axis are swept in order, each from the one that its rays enter.
        axis = int(np.flatnonzero(direction)[0])
        offset = np.delete(direction, axis)
        is_blocked = np.moveaxis(grid, axis, 0).copy()
        slices = is_blocked[:: -direction[axis]]
        receivers = slices[1:, *_slice_overlap(offset)]
        senders = slices[:-1, *_slice_overlap(-offset)]
        for receiver, sender in zip(receivers, senders, strict=True):
            receiver |= sender
        counts += np.moveaxis(is_blocked, 0, axis)
    return counts


def fill_interior(shell: BoolArray, hole_radius: int = MAX_HOLE_RADIUS) -> BoolArray:
    """Fill the interior of a `shell` that has holes of up to `hole_radius`, and those holes.

    A closing alone would also fill the gaps between slats or limbs, and a ray test alone the
    inside of a lampshade. So a cell is filled only if both agree.
    """
    padding = hole_radius + 1
    closed = fill_cavities(_dilate_grid(np.pad(shell, padding), hole_radius))
    closed = ~_dilate_grid(~closed, hole_radius)[(slice(padding, -padding),) * 3]
    result = shell.copy()
    # Outside the bounds of the shell, at most 9 rays are blocked.
    for box in ndimage.find_objects(shell.view(np.uint8)):
        result[box] |= closed[box] & (_count_blocked_rays(shell[box]) >= MIN_BLOCKED_RAY_COUNT)
    return result
