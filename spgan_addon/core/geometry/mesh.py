"""A polygon mesh as numpy arrays."""

from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray

NEXT_AXES = np.array([1, 2, 0])
PREVIOUS_AXES = np.array([2, 0, 1])


def compute_lengths(vectors: FloatArray) -> FloatArray:
    """Return the (...) lengths of (..., 3) `vectors`, several times faster than `linalg.norm`."""
    return np.asarray(np.sqrt(np.einsum("...c,...c->...", vectors, vectors)))


def compute_cross_products(first: FloatArray, second: FloatArray, axis: int = -1) -> FloatArray:
    """Return `np.cross(first, second, axis=axis)`, without its overhead on small arrays."""
    return np.asarray(
        first.take(NEXT_AXES, axis) * second.take(PREVIOUS_AXES, axis)
        - first.take(PREVIOUS_AXES, axis) * second.take(NEXT_AXES, axis)
    )


def normalise_vectors(vectors: FloatArray) -> FloatArray:
    """Scale (..., 3) `vectors` to length 1. Zero vectors stay zero."""
    return np.asarray(vectors / (compute_lengths(vectors)[..., None] + 1e-30))


class Mesh(NamedTuple):
    """(V, 3) `vertices` and (F, 3) or (F, 4) `faces`. A mesh without faces is a point cloud."""

    vertices: FloatArray
    faces: IntArray

    def compute_face_normals(self) -> FloatArray:
        """Return (F, 3) unit normals, from the cross product of each face's diagonals."""
        a, b, c, d = (self.vertices.take(self.faces[:, corner], 0) for corner in (0, 1, 2, -1))
        return normalise_vectors(compute_cross_products(c - a, d - b))

    def compute_vertex_normals(self) -> FloatArray:
        """Return float32 (V, 3) normalised sums of the adjacent faces' normals."""
        components = np.repeat(self.compute_face_normals(), self.faces.shape[1], 0).T
        sums = [np.bincount(self.faces.ravel(), axis, len(self.vertices)) for axis in components]
        return normalise_vectors(np.column_stack(sums)).astype(np.float32)

    def triangulate_faces(self) -> IntArray:
        """Return the (T, 3) vertex indices of a fan triangulation, without repeated corners."""
        fans = [(0, corner, corner + 1) for corner in range(1, self.faces.shape[1] - 1)]
        triangles = self.faces[:, fans].reshape(-1, 3)
        return triangles[triangles[:, 1] != triangles[:, 2]]
