"""Paths and outlines. An outline is a closed (N, 2) polygon that does not repeat a point."""

import math

import numpy as np
from numpy.typing import ArrayLike

from spgan_addon.core.common.array_types import FloatArray

MAX_ARC_STEP = math.radians(23)
MIN_EDGE_LENGTH = 1e-6
# Up to each radius in metres: the number of sides of a circle.
SIDE_COUNTS = ((0.013, 8), (0.04, 12), (0.09, 16), (0.22, 24), (0.42, 32), (math.inf, 48))


def choose_side_count(radius: float) -> int:
    """Return a multiple of 4 at which a circle of `radius` metres looks round."""
    return next(count for max_radius, count in SIDE_COUNTS if radius <= max_radius)


def build_ellipse(
    radius_x: float,
    radius_y: float | None = None,
    side_count: int | None = None,
    squareness: float = 2,
) -> FloatArray:
    """Return an anticlockwise outline from +X. It nears a rectangle as `squareness` exceeds 2."""
    radii = np.array([radius_x, radius_x if radius_y is None else radius_y])
    side_count = side_count or choose_side_count(radii.max())
    angles = np.arange(side_count) * 2 * np.pi / side_count
    circle = np.column_stack([np.cos(angles), np.sin(angles)]).round(12)
    return np.asarray(np.sign(circle) * np.abs(circle) ** (2 / squareness) * radii)


def build_rectangle(
    width: float, depth: float, radius: float = 0.0, segment_count: int = 1
) -> FloatArray:
    """Return a centred, anticlockwise outline with `segment_count` edges in each corner."""
    signs = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    half_size = np.array([width, depth]) / 2
    if radius <= 0:
        return np.asarray(signs * half_size)
    radius = min(radius, 0.48 * min(width, depth))
    angles = (np.arange(4)[:, None] + np.arange(segment_count + 1) / segment_count) * np.pi / 2
    arcs = radius * np.stack([np.cos(angles), np.sin(angles)], -1)
    return np.asarray((signs * (half_size - radius))[:, None] + arcs).reshape(-1, 2)


def build_arc(
    centre: ArrayLike, radius: float, start: float, end: float, segment_count: int | None = None
) -> FloatArray:
    """Return the (N, 2) points of an arc from the angle `start` to `end`, in radians."""
    turn_count = abs(end - start) / (2 * np.pi)
    segment_count = segment_count or math.ceil(turn_count * choose_side_count(radius))
    angles = np.linspace(start, end, segment_count + 1)
    return np.asarray(radius * np.column_stack([np.cos(angles), np.sin(angles)]) + centre)


def mirror_outline(half: ArrayLike) -> FloatArray:
    """Complete the (N, 2) points `half` by their reflection in x = 0, repeating no point."""
    points = np.asarray(half, float)
    reflection = points[::-1] * (-1, 1)
    return np.concatenate([points, reflection[np.abs(reflection[:, 0]) > MIN_EDGE_LENGTH]])


def round_corners(
    points: ArrayLike, radius: ArrayLike, segment_count: int | None = None, is_closed: bool = False
) -> FloatArray:
    """Replace the corners of a 2D or 3D polyline by circular arcs.

    Args:
        points: The (N, 2) or (N, 3) corners.
        radius: One radius, or one per point. It is reduced to fit, and 0 keeps a corner sharp.
        segment_count: The edges per arc, where 1 is a chamfer. By default it follows the angle.
        is_closed: Whether the last point is joined to the first.
    """
    corners = np.asarray(points, float)
    radii = np.broadcast_to(radius, len(corners)).astype(float)
    if not is_closed:
        radii[[0, -1]] = 0
    blocks = []
    for index, corner in enumerate(corners):
        neighbours = [index - 1, (index + 1) % len(corners)]
        edges = corners[neighbours] - corner
        lengths = np.linalg.norm(edges, axis=1)
        before, after = edges / np.maximum(lengths, MIN_EDGE_LENGTH)[:, None]
        turn = math.acos(min(1, max(-1, -before @ after)))
        if radii[index] == 0 or turn < 0.01:
            blocks.append(corner[None])
            continue
        max_setback = (lengths * np.where(radii[neighbours] > 0, 0.48, 0.9)).min()
        setback = min(radii[index] * math.tan(turn / 2), max_setback)
        angles = np.linspace(0, turn, (segment_count or math.ceil(turn / MAX_ARC_STEP)) + 1)
        inward = (after + before * math.cos(turn)) / math.sin(turn)
        arc = np.outer(1 - np.cos(angles), inward) - np.outer(np.sin(angles), before)
        blocks.append(corner + setback * (before + arc / math.tan(turn / 2)))
    return np.concatenate(blocks)


def interpolate_spline(
    points: ArrayLike, segment_count: int = 4, is_closed: bool = False
) -> FloatArray:
    """Return a Catmull-Rom spline through `points`, with `segment_count` edges between each two.

    A point is an array of any shape: a position, a row of parameters, or a ring of a loft.
    """
    knots = np.asarray(points, float)
    if is_closed:
        tangents = (np.roll(knots, -1, 0) - np.roll(knots, 1, 0)) / 2
    else:
        tangents = np.gradient(knots, axis=0)
    t = np.arange(segment_count) / segment_count
    blend = t**2 * (3 - 2 * t)
    weights = np.array([1 - blend, blend, t * (1 - t) ** 2, t**2 * (t - 1)])
    controls = np.array([knots, np.roll(knots, -1, 0), tangents, np.roll(tangents, -1, 0)])
    samples = np.einsum("ct,ck...->kt...", weights, controls).reshape(-1, *knots.shape[1:])
    return np.asarray(samples if is_closed else samples[: (len(knots) - 1) * segment_count + 1])


def simplify_path(points: ArrayLike, tolerance: float) -> FloatArray:
    """Drop the (N, D) `points` that are within `tolerance` of the result (Douglas-Peucker)."""
    path = np.asarray(points, float)
    if len(path) < 3:
        return path
    offsets = path - path[0]
    chord = offsets[-1]
    fractions = (offsets @ chord / max(chord @ chord, 1e-30)).clip(0, 1)
    distances = np.linalg.norm(offsets - np.outer(fractions, chord), axis=1)
    index = int(distances.argmax())
    if distances[index] <= tolerance:
        return path[[0, -1]]
    halves = simplify_path(path[: index + 1], tolerance), simplify_path(path[index:], tolerance)
    return np.concatenate([halves[0][:-1], halves[1]])


def embed_points(points: ArrayLike, axis: str, level: ArrayLike) -> FloatArray:
    """Make (N, 2) `points` 3D by inserting `level` as the coordinate `axis`: "x", "y" or "z"."""
    return np.insert(np.asarray(points, float), "xyz".index(axis), level, axis=1)
