"""Triangulation of polygons, triangle strips and triangle fans."""

import mapbox_earcut
import numpy as np

from spgan_addon.core.common.array_types import BoolArray, FloatArray, IntArray

from .raw_shape import NO_TRIANGLES, validate_indices


def triangulate_polygons(vertices: FloatArray, indices: IntArray, sizes: IntArray) -> IntArray:
    """Triangulate polygons, which may be concave. Those with under three corners are dropped.

    Args:
        vertices: (V, 3) positions.
        indices: The zero-based vertex indices of all polygons, concatenated.
        sizes: (P,) number of corners of each polygon.

    Returns:
        (F, 3) vertex indices.
    """
    validate_indices(indices, len(vertices))
    starts = np.cumsum(sizes) - sizes
    triangles = [NO_TRIANGLES]
    for size in np.unique(sizes[sizes >= 3]):
        polygons = indices[starts[sizes == size, None] + np.arange(size)]
        # A fan from one of two adjacent corners covers any simple quad, and any convex polygon.
        for _ in range(2):
            is_covered = _is_fan_valid(vertices, polygons)
            triangles.append(triangulate_fans(polygons[is_covered]))
            polygons = np.roll(polygons[~is_covered], -1, 1)
        triangles += [_clip_ears(vertices, polygon) for polygon in polygons]
    return np.concatenate(triangles)


def triangulate_fans(fans: IntArray) -> IntArray:
    """Return the (F, 3) triangles of (..., corners) `fans`, which start at their hubs."""
    corners = np.broadcast_arrays(fans[..., :1], fans[..., 1:-1], fans[..., 2:])
    return np.stack(corners, -1).reshape(-1, 3)


def triangulate_strip(strip: IntArray) -> IntArray:
    """Return the (F, 3) triangles of a strip of indices. Their winding alternates."""
    return np.stack([strip[:-2], strip[1:-1], strip[2:]], -1)


def _compute_fan_normals(vertices: FloatArray, polygons: IntArray) -> FloatArray:
    """Return area-weighted normals, (..., corners - 2, 3). Their sum is the polygon's normal."""
    spokes = vertices[polygons[..., 1:]] - vertices[polygons[..., :1]]
    return np.cross(spokes[..., :-1, :], spokes[..., 1:, :])


def _is_fan_valid(vertices: FloatArray, polygons: IntArray) -> BoolArray:
    """Return for each polygon whether no triangle of its fan is inverted."""
    if polygons.shape[1] == 3:
        return np.ones(len(polygons), bool)
    normals = _compute_fan_normals(vertices, polygons)
    alignments = np.einsum("ptc,pc->pt", normals, normals.sum(1))
    # The tolerance admits collinear corners. NaN compares false, so it never reaches earcut.
    return np.asarray(~(alignments < -1e-9 * alignments.sum(1, keepdims=True)).any(1))


def _clip_ears(vertices: FloatArray, polygon: IntArray) -> IntArray:
    normal = _compute_fan_normals(vertices, polygon).sum(0)
    projected = np.delete(vertices[polygon] - vertices[polygon[0]], np.abs(normal).argmax(), 1)
    ring_ends = np.array([len(polygon)], np.uint32)
    corners = mapbox_earcut.triangulate_float64(np.ascontiguousarray(projected, float), ring_ends)
    return polygon[corners].reshape(-1, 3)
