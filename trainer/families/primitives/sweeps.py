"""Solids that move a cross-section along a path."""

import numpy as np
from numpy.typing import ArrayLike

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.geometry.mesh import normalise_vectors

from .curves import build_ellipse, build_rectangle, simplify_path
from .lofts import DEFAULT_BEVEL, build_loft, compute_frame
from .solid import Solid

# The distance by which a sweep may deviate from its path, as a fraction of its radius.
PATH_TOLERANCE = 0.02


def _build_section(section: ArrayLike, bevel: float) -> FloatArray:
    values = np.asarray(section, float)
    if values.ndim == 0:
        return build_ellipse(float(values))
    if values.ndim == 1:
        return build_rectangle(values[0], values[1], min(bevel, values.min() / 4))
    return values


def _place_rings(
    path: FloatArray, scale: ArrayLike, radius: float
) -> tuple[FloatArray, FloatArray]:
    """Return the (R, 3) centres and (R,) scales of the fewest rings that follow both inputs."""
    distances = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    scales = np.atleast_1d(np.asarray(scale, float))
    knots = np.linspace(0, distances[-1], len(scales))
    is_new = np.abs(knots[:, None] - distances).min(1) > 0.2 * radius
    samples = np.union1d(distances, knots[is_new])
    columns = [np.interp(samples, distances, coordinates) for coordinates in path.T]
    rows = np.column_stack([*columns, radius * np.interp(samples, knots, scales)])
    rows = simplify_path(rows, PATH_TOLERANCE * radius)
    return rows[:, :3], rows[:, 3] / radius


def build_sweep(
    path: ArrayLike,
    section: ArrayLike,
    material: str,
    scale: ArrayLike = 1.0,
    bevel: float = DEFAULT_BEVEL,
    across: ArrayLike = (1, 0, 0),
    is_closed: bool = False,
    has_level_ends: bool = False,
) -> Solid:
    """Sweep a cross-section along a path, with mitred corners and no twist.

    Args:
        path: (N, 3) points. Those that the curvature does not need are dropped.
        section: A radius, the (width, thickness) of a chamfered rectangle, or an (S, 2) outline.
        material: The material role.
        scale: One factor for `section`, or factors at even distances. 0 at an end gives a point.
        bevel: The chamfer of the ends, and of a rectangle's corners.
        across: The direction of the section's width at the start; +Y if the path starts along it.
        is_closed: Whether the last point is joined to the first. The path must then be planar.
        has_level_ends: Whether to cut both ends horizontally, as for a splayed leg.
    """
    outline = _build_section(section, bevel)
    points = np.asarray(path, float)
    if is_closed:
        points = np.concatenate([points, points[:1]])
    centres, scales = _place_rings(points, scale, float(np.ptp(outline, axis=0).min()) / 2)
    directions = normalise_vectors(np.diff(centres, axis=0))
    ring = outline @ compute_frame(directions[0], across)[:2]
    previous = directions[-1 if is_closed else 0]
    outgoing = directions if is_closed else [*directions, directions[-1]]
    rings = []
    for index, direction in enumerate(outgoing):
        is_level = has_level_ends and index in (0, len(outgoing) - 1)
        normal = np.array([0, 0, 1]) if is_level else previous + direction
        # Projection along an edge onto the next mitre plane is parallel transport.
        edge = previous if index else direction
        ring = ring - np.outer(ring @ normal / (edge @ normal), edge)
        rings.append(centres[index] + scales[index] * ring)
        previous = direction
    return build_loft(rings, material, bevel, is_closed=is_closed)


def build_rod(
    start: ArrayLike,
    end: ArrayLike,
    section: ArrayLike,
    material: str,
    scale: ArrayLike = 1.0,
    bevel: float = DEFAULT_BEVEL,
    across: ArrayLike = (1, 0, 0),
    has_level_ends: bool = False,
) -> Solid:
    """Build a straight sweep from `start` to `end`. See `build_sweep` for the other arguments."""
    path = np.array([start, end])
    return build_sweep(path, section, material, scale, bevel, across, False, has_level_ends)
