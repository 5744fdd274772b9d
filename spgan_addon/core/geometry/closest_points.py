"""The closest points on triangles."""

from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from .mesh import NEXT_AXES, compute_cross_products

# A triangle faces a direction if the dot product with its normal is at least this.
MIN_FACING_COSINE = 0.45


class ClosestPoints(NamedTuple):
    """(Q, 3) `positions`, their (Q,) `triangles`, and (Q,) `distances`: infinite without any."""

    positions: FloatArray
    triangles: IntArray
    distances: FloatArray


def _sum_products(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the dot products of vectors whose coordinates are on the first axis."""
    return np.asarray(np.einsum("c...,c...->...", first, second))


def _project_on_triangles(
    points: FloatArray, corners: FloatArray, normals: FloatArray
) -> FloatArray:
    """Return the (3, K) offsets from (3, K) `points` to the closest points of their triangles.

    `corners` are (3, 3, K): coordinate, corner, triangle. `normals` are (3, K) unit vectors.
    """
    edges = corners.take(NEXT_AXES, 1) - corners
    offsets = points[:, None] - corners
    fractions = _sum_products(offsets, edges) / (_sum_products(edges, edges) + 1e-30)
    to_edges = fractions.clip(0, 1) * edges - offsets
    nearest_edges = _sum_products(to_edges, to_edges).argmin(0)
    is_inside = (
        _sum_products(compute_cross_products(edges, offsets, 0), normals[:, None]) > 0
    ).all(0)
    to_planes = -normals * _sum_products(offsets[:, 0], normals)
    return np.where(is_inside, to_planes, to_edges[:, nearest_edges, np.arange(points.shape[1])])


def find_closest_points(
    queries: FloatArray, directions: FloatArray, corners: FloatArray, max_distance: float
) -> ClosestPoints:
    """Find the closest point within `max_distance` of each query, on a triangle that faces it.

    Args:
        queries: (Q, 3) positions.
        directions: (Q, 3) unit vectors that a triangle must face. A zero vector accepts all.
        corners: (T, 3, 3) corner positions of the triangles.
        max_distance: The search radius.
    """
    # Triangles are on the last axis, along which numpy is fastest.
    corners = np.ascontiguousarray(corners.T)
    points = np.ascontiguousarray(queries.T)
    normals = compute_cross_products(
        corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0], 0
    )
    normals = normals / (np.sqrt(_sum_products(normals, normals)) + 1e-30)
    is_candidate = np.einsum("qc,ct->qt", directions, normals) >= MIN_FACING_COSINE
    is_candidate[~directions.any(1)] = True
    lower = corners.min(1) - max_distance
    upper = corners.max(1) + max_distance
    for axis, coordinates in enumerate(points[..., None]):
        is_candidate &= (coordinates >= lower[axis]) & (coordinates <= upper[axis])
    rows, columns = np.divmod(np.flatnonzero(is_candidate), corners.shape[2])
    offsets = _project_on_triangles(
        points.take(rows, 1), corners.take(columns, 2), normals.take(columns, 1)
    )
    distances = np.sqrt(_sum_products(offsets, offsets))
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    nearest = np.lexsort((distances, rows))[starts]
    nearest = nearest[distances[nearest] <= max_distance]

    result = ClosestPoints(
        queries.copy(), np.zeros(len(queries), int), np.full(len(queries), np.inf)
    )
    found = rows[nearest]
    result.positions[found] += offsets.T[nearest]
    result.triangles[found] = columns[nearest]
    result.distances[found] = distances[nearest]
    return result
