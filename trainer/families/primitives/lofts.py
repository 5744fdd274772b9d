"""Solids made of rings: lofts, extrusions and lathes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.geometry.mesh import normalise_vectors

from .caps import compute_ring_normal, fill_ring
from .curves import MIN_EDGE_LENGTH, build_ellipse, choose_side_count, embed_points, round_corners
from .solid import END_CAP, START_CAP, Solid, orient_outwards

DEFAULT_BEVEL = 0.003
# A profile or outline is chamfered where the cosine of its turn is below this.
MAX_CHAMFER_COSINE = 0.5

Interval: TypeAlias = Sequence[float] | FloatArray


def join_rings(ring_indices: IntArray) -> IntArray:
    """Return the (R - 1, S, 4) quads between the closed rings of (R, S) vertex indices."""
    following = np.roll(ring_indices, -1, 1)
    return np.stack([ring_indices[:-1], following[:-1], following[1:], ring_indices[1:]], -1)


def _is_pole(ring: FloatArray) -> bool:
    return bool(np.abs(ring - ring[0]).max() < MIN_EDGE_LENGTH)


def _add_start_bevel(rings: FloatArray, bevel: float, segment_count: int) -> FloatArray:
    """Replace `rings[0]` by the rings of a bevel, which is reduced until no edge is inverted."""
    ring = rings[0]
    if _is_pole(ring):
        return rings
    area_vector = compute_ring_normal(ring)
    edges = np.roll(ring, -1, 0) - ring
    lengths = np.linalg.norm(edges, axis=1)
    inward = normalise_vectors(np.cross(area_vector, edges))
    previous = np.roll(inward, 1, 0)
    mitres = (inward + previous) / np.maximum(1 + (inward * previous).sum(1), 0.05)[:, None]
    shrink_rates = ((mitres - np.roll(mitres, -1, 0)) * edges).sum(1) / lengths**2
    inset = min(
        bevel,
        0.75 / max(shrink_rates.max(), 1e-9),
        0.8 * float(np.linalg.norm(area_vector)) / lengths.sum(),
    )
    steps = rings[1] - ring
    step_lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    setbacks = steps * np.minimum(bevel / step_lengths, 0.45)
    angles = np.linspace(0, np.pi / 2, segment_count + 1)[:, None, None]
    arc = ring + inset * mitres * (1 - np.sin(angles)) + setbacks * (1 - np.cos(angles))
    return np.concatenate([arc, rings[1:]])


def build_loft(
    rings: ArrayLike,
    material: str,
    bevel: float = 0.0,
    segment_count: int = 1,
    is_closed: bool = False,
) -> Solid:
    """Join rings with quads, and cap both ends.

    Args:
        rings: (R, S, 3) closed loops of either orientation. An end ring of equal points is a pole.
        material: The material role.
        bevel: The width of the bevel around each cap.
        segment_count: The number of faces across the bevel.
        is_closed: Whether to join the last ring to the first instead of capping them.

    Returns:
        A solid in which, without a bevel, band i lies between the rings i and i + 1.
    """
    loops = np.asarray(rings, float)
    if bevel > 0 and not is_closed:
        for _ in range(2):
            loops = _add_start_bevel(loops, bevel, segment_count)[::-1]
    indices = np.arange(loops.shape[0] * loops.shape[1]).reshape(loops.shape[:2])
    caps = {}
    if is_closed:
        indices = np.concatenate([indices, indices[:1]])
    else:
        for end, band, order in (0, START_CAP, [1, 0, 3, 2]), (-1, END_CAP, [0, 1, 2, 3]):
            if _is_pole(loops[end]):
                indices[end] = indices[end, 0]
            else:
                caps[band] = indices[end][fill_ring(loops[end])[:, order]]
    sides = join_rings(indices)
    if indices[0, 0] == indices[0, 1]:
        sides[0] = sides[0][:, [2, 3, 0, 1]]
    faces = np.concatenate([*sides, *caps.values()])
    bands = np.repeat([*range(len(sides)), *caps], list(map(len, [*sides, *caps.values()])))
    return assemble_solid(loops.reshape(-1, 3), faces, material, bands, indices[:, 0])


def assemble_solid(
    vertices: FloatArray, faces: IntArray, material: str, bands: IntArray, seam: IntArray
) -> Solid:
    """Return the outward-oriented `Solid` of these fields, without its unused `vertices`."""
    is_used = np.bincount(faces.ravel(), minlength=len(vertices)) > 0
    indices = np.cumsum(is_used) - 1
    return orient_outwards(Solid(vertices[is_used], indices[faces], material, bands, indices[seam]))


def _compute_turn_cosines(points: FloatArray) -> FloatArray:
    directions = normalise_vectors(np.roll(points, -1, 0) - points)
    return np.asarray((directions * np.roll(directions, 1, 0)).sum(1))


def build_extrusion(
    outline: ArrayLike,
    interval: Interval,
    material: str,
    axis: str = "z",
    bevel: float = DEFAULT_BEVEL,
    segment_count: int = 1,
) -> Solid:
    """Extrude a convex or concave (N, 2) `outline` over `interval` along `axis`.

    The outline's coordinates are (y, z), (x, z) or (x, y) for the `axis` "x", "y" or "z". `bevel`
    and `segment_count` are those of `build_loft`, and also apply to corners of 60 to 120 degrees.
    """
    points = np.asarray(outline, float)
    is_corner = np.abs(_compute_turn_cosines(points)) < MAX_CHAMFER_COSINE
    if is_corner.any():
        points = round_corners(points, bevel * is_corner, segment_count, is_closed=True)
    rings = [embed_points(points, axis, level) for level in interval]
    return build_loft(rings, material, bevel, segment_count)


def compute_frame(direction: ArrayLike, across: ArrayLike = (1, 0, 0)) -> FloatArray:
    """Return right-handed unit rows: nearest to `across` (or +Y), a normal, and `direction`."""
    tangent = normalise_vectors(np.asarray(direction, float))
    side = normalise_vectors(np.asarray(across, float))
    if abs(side @ tangent) > 0.95:
        side = np.eye(3)[int(abs(tangent[1]) < 0.9)]
    side = normalise_vectors(side - tangent * (side @ tangent))
    return np.array([side, np.cross(tangent, side), tangent])


def _add_chamfers(points: FloatArray, bevel: float, is_closed: bool) -> tuple[FloatArray, IntArray]:
    """Return `points` with sharp corners chamfered, and the original index of each new point."""
    is_sharp = _compute_turn_cosines(points) < MAX_CHAMFER_COSINE
    is_sharp &= (points[:, 0] > 0) & (bevel > 0)
    chamfered = round_corners(points, bevel * is_sharp, 1, is_closed)
    return chamfered, np.repeat(np.arange(len(points)), 1 + is_sharp)


def build_lathe(
    profile: ArrayLike,
    material: str | Sequence[str],
    origin: ArrayLike = (0, 0, 0),
    axis: str | Sequence[float] | FloatArray = "z",
    bevel: float = DEFAULT_BEVEL,
    side_count: int | None = None,
    squareness: float = 2,
    depth_ratio: float = 1,
    is_closed: bool = False,
) -> Solid:
    """Revolve a profile about an axis.

    Args:
        profile: (N, 2) rows of a radius and a distance along the axis. An end with a positive
            radius gets a flat cap. For a hollow solid, go up the outside and down the inside.
        material: One role, or one for each edge of `profile`.
        origin: The position of distance 0 on the axis.
        axis: "x", "y", "z" or a direction.
        bevel: The size of the chamfer of each corner of `profile` that is sharper than 60 degrees.
        side_count: The number of points in a ring; by default it follows the largest radius.
        squareness: 2 for a round plan; about 4 to 8 for a rounded square.
        depth_ratio: The scale of the plan's second axis, for an oval.
        is_closed: Whether `profile` is a loop around a hole, such as a tyre or a lamp shade.
    """
    points = np.asarray(profile, float)
    if not is_closed:
        points = np.concatenate([points[:1] * (0, 1), points, points[-1:] * (0, 1)])
    is_distinct = np.abs(points - np.roll(points, -1, 0)).max(1) > MIN_EDGE_LENGTH
    is_distinct[-1] |= not is_closed
    points, corner_indices = _add_chamfers(points[is_distinct], bevel, is_closed)
    edge_indices = np.flatnonzero(is_distinct)[corner_indices] - (not is_closed)
    # A flat end becomes a cap of quads instead of a fan of triangles.
    start = int(not is_closed and abs(points[0, 1] - points[1, 1]) < MIN_EDGE_LENGTH)
    stop = len(points) - (not is_closed and abs(points[-1, 1] - points[-2, 1]) < MIN_EDGE_LENGTH)
    radii, levels = points[start:stop].T

    frame = compute_frame(np.eye(3)["xyz".index(axis)] if isinstance(axis, str) else axis)
    plan = build_ellipse(1, depth_ratio, side_count or choose_side_count(radii.max()), squareness)
    rings = radii[:, None, None] * (plan @ frame[:2]) + levels[:, None, None] * frame[2] + origin
    if isinstance(material, str):
        return build_loft(rings, material, is_closed=is_closed)
    solid = build_loft(rings, material[0], is_closed=is_closed)
    bands = np.asarray(solid.face_bands)
    face_edges = edge_indices[np.where(bands == END_CAP, stop - 1, bands + start)]
    return replace(solid, material=np.take(material, face_edges, mode="clip"))
