"""Transferring attributes between a shape's points and the vertices of its surface."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..common.array_types import FloatArray
from ..geometry.mesh import Mesh
from ..geometry.point_cloud import compute_bounds_diagonal, find_nearest_indices, query_kd_tree


def sample_surface_normals(surface: Mesh, points: FloatArray) -> FloatArray:
    """Return for each of (N, 3) `points` the normal of the nearest vertex of `surface`."""
    normals = surface.compute_vertex_normals()
    is_valid = normals.any(1)  # A vertex whose faces all have zero area has no normal.
    return normals[is_valid][find_nearest_indices(surface.vertices[is_valid], points)]


def build_interpolation_matrix(
    points: FloatArray, vertices: FloatArray, neighbour_count: int = 4
) -> sparse.csr_matrix:
    """Return the (V, N) inverse-distance weights from (N, 3) `points` to (V, 3) `vertices`."""
    distances, columns = query_kd_tree(cKDTree(points), vertices, neighbour_count)
    weights = (distances + 1e-3 * compute_bounds_diagonal(points)) ** -3.0
    weights /= weights.sum(1, keepdims=True)
    row_starts = np.arange(0, weights.size + 1, neighbour_count)
    shape = (len(vertices), len(points))
    return sparse.csr_matrix((weights.ravel(), columns.ravel(), row_starts), shape)
