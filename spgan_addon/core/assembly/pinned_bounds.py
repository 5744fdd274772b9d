"""Resizing the parts around pinned ones, so that a shape has given bounds and those do not move."""

from collections.abc import Collection, Sequence

import numpy as np

from ..common.array_types import FloatArray
from ..recipe import Dimensions
from ..shaping.dimensions import compute_axis_scales
from .constraints import ConstraintSystem
from .placement import Placement
from .resizing import EXTENT_TOLERANCE, MAX_RESIZE_ITERATIONS, find_joints, resize_placement
from .result import compute_placed_bounds, list_placed_parts, select_parts

# A pinned part reaches a side of the bounds if it is within this fraction of the size from it.
REACH_TOLERANCE = 3e-6
# The limit of each iteration's correction, as a fraction of the extent.
MAX_CORRECTION = 0.15


def _compute_bounds_map(start: FloatArray, end: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the (3,) scales and the (3,) offset that map the (2, 3) bounds `start` to `end`."""
    scales = (end[1] - end[0]).clip(1e-9) / (start[1] - start[0]).clip(1e-9)
    return scales, end[0] - scales * start[0]


def resize_around_pinned_parts(
    placements: Sequence[Placement],
    pinned_parts: Collection[int],
    bounds: FloatArray,
    points: FloatArray,
) -> list[Placement]:
    """Return the joined `placements` with `bounds`. The components of `pinned_parts` do not move.

    Args:
        placements: A shape of about size 1, whose pinned parts lie within `bounds`.
        pinned_parts: The indices of these parts.
        bounds: The (2, 3) lower and upper bounds. They are equal along an axis that is free.
        points: The shape's (N, 3) points, which show whether its depth follows its width.
    """
    pinned = select_parts(placements, pinned_parts)
    movable = select_parts(placements, list_placed_parts(placements) - set(pinned_parts))
    if not (pinned and movable):
        return list(placements)
    is_exact = bounds[1] > bounds[0]
    is_reached = np.abs(compute_placed_bounds(pinned) - bounds) < REACH_TOLERANCE

    def compute_required_bounds(actual: FloatArray) -> FloatArray:
        return np.where(is_exact, np.where(is_reached, actual.clip(*bounds), bounds), actual)

    initial = compute_placed_bounds(movable)
    requested = compute_required_bounds(initial)
    dimensions = Dimensions(tuple(np.ptp(requested, axis=0)), tuple(is_exact.astype(float)))
    coupled_scales = compute_axis_scales(np.ptp(initial, axis=0), dimensions, points)
    centre = initial.mean(0)
    requested = np.where(is_exact, requested, centre + (initial - centre) * coupled_scales)
    extents = np.ptp(compute_placed_bounds(placements), axis=0)
    joints = find_joints((*pinned, *movable))
    for _ in range(MAX_RESIZE_ITERATIONS):
        scales, offset = _compute_bounds_map(initial, requested)
        resized = [resize_placement(item, scales, offset, 1, extents) for item in movable]
        system = ConstraintSystem([*pinned, *resized], len(pinned))
        resized = system.apply_frames(system.solve_frames(joints))[len(pinned) :]
        actual = compute_placed_bounds(resized)
        errors = compute_required_bounds(actual) - actual
        if (np.abs(errors) <= EXTENT_TOLERANCE * extents).all():
            break
        limits = MAX_CORRECTION * np.ptp(requested, axis=0)
        requested = requested + errors.clip(-limits, limits)
    scales, offset = _compute_bounds_map(actual, actual + errors)
    return [*pinned, *(item.scale_frames(scales, offset) for item in resized)]
