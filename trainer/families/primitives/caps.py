"""Filling a ring with quads, with no interior vertices."""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.geometry.mesh import normalise_vectors

MIN_CORNER_SINE = 1e-3


def compute_ring_normal(ring: FloatArray) -> FloatArray:
    """Return the normal around which the (N, 3) `ring` is anticlockwise, scaled by its area."""
    offsets = ring - ring[0]
    moments = offsets[:-1].T @ offsets[1:]
    return np.asarray((moments - moments.T)[[1, 2, 0], [2, 0, 1]] / 2)


def _compute_corner_sines(polygons: np.ndarray) -> FloatArray:
    """Return the sine of the turn at each corner of (..., N) complex `polygons`."""
    edges = np.roll(polygons, -1, -1) - polygons
    turns = edges * np.roll(edges, 1, -1).conj()
    return np.asarray(turns.imag / np.maximum(np.abs(turns), 1e-30))


def _fill_with_strip(points: np.ndarray) -> IntArray | None:
    """Return the single strip of convex quads with the shortest inner edges, if there is one."""
    count = len(points)
    steps = np.arange(count // 2 - 1)[:, None] * (-1, 1, 1, -1) + (0, 1, 2, -1)
    strips = (np.arange(count // 2)[:, None, None] + steps) % count
    quads = points[strips]
    is_valid = (_compute_corner_sines(quads) > MIN_CORNER_SINE).all((1, 2))
    lengths = np.abs(quads[..., 2] - quads[..., 3]).sum(1).round(9)
    return strips[np.where(is_valid, lengths, np.inf).argmin()] if is_valid.any() else None


def _clip_ears(points: np.ndarray) -> IntArray:
    """Repeatedly cut off the convex quad, or else triangle, with the shortest inner edge."""
    remaining = np.arange(len(points))
    faces = []
    while len(remaining) > 2:
        count = len(remaining)
        # The last triangle has no alternative, so it may be a sliver.
        min_sine = MIN_CORNER_SINE if count > 3 else 0
        candidates = []
        for size in (4, 3) if count > 3 else (3,):
            ears = (np.arange(count)[:, None] + np.arange(size)) % count
            corners = points[remaining[ears]]
            edges = np.roll(corners, -1, 1) - corners
            sides = ((points[remaining] - corners[..., None]) * edges.conj()[..., None]).imag
            is_valid = (sides > -1e-14).all(1).sum(1) == size
            is_valid &= (_compute_corner_sines(corners) > min_sine).all(1)
            # A triangle is chosen only where it avoids a much longer edge.
            costs = np.abs(edges[:, -1]) * (1 if size == 4 else 8)
            candidates += [(costs[index], ears[index]) for index in np.flatnonzero(is_valid)]
        if not candidates:
            raise ValueError("cannot fill a ring that intersects itself or repeats a point")
        ear = min(candidates, key=lambda candidate: candidate[0])[1]
        faces.append(remaining[ear[[0, 1, 2, -1]]])
        remaining = np.delete(remaining, ear[1:-1])
    return np.array(faces)


def fill_ring(ring: FloatArray) -> IntArray:
    """Return (F, 4) faces that fill a roughly planar (N, 3) `ring`, with the ring's orientation."""
    normal = normalise_vectors(compute_ring_normal(ring))
    tangent = normalise_vectors(ring[1] - ring[0] - normal * (normal @ (ring[1] - ring[0])))
    points = ring @ (tangent + 1j * np.cross(normal, tangent))
    strip = _fill_with_strip(points) if len(ring) % 2 == 0 else None
    return _clip_ears(points) if strip is None else strip
