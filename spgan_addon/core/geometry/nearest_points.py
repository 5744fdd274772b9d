"""Nearest neighbours by brute force, in float32, for shapes that lie around the origin.

Up to a few thousand points, one matrix product is quicker than a k-d tree.
"""

from functools import cached_property

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.blas import matmul_transposed

# A product of so many entries stays in the processor's cache.
CACHED_ENTRY_COUNT = 1 << 17
# Rows of a product whose length is a multiple of this collide in that cache, so they are padded.
ALIASED_ROW_LENGTH = 512
PADDING_LENGTH = 16


def compute_squared_lengths(coordinates: FloatArray) -> FloatArray:
    """Return the (...) squared lengths of vectors with (3, ...) `coordinates`."""
    return np.asarray(np.add.reduce(coordinates * coordinates))


class PointSet:
    """(N, 3) `points`, prepared once for any number of searches in them or for them.

    Attributes:
        coordinates: Their float32 (3, N) coordinates. numpy is fastest along a long last axis.
    """

    def __init__(self, points: FloatArray) -> None:
        # The nearest point p to a query q maximises q . p - |p|^2 / 2.
        self._query_factors = np.empty((4, len(points)), np.float32)
        self._query_factors[:3] = points.T
        self._query_factors[3] = -0.5
        self.coordinates = self._query_factors[:3]

    @cached_property
    def _point_factors(self) -> FloatArray:
        factors = self._query_factors.copy()
        factors[3] = compute_squared_lengths(self.coordinates)
        if factors.shape[1] % ALIASED_ROW_LENGTH:
            return factors
        padding = np.zeros((4, PADDING_LENGTH), np.float32)
        padding[3] = np.finfo(np.float32).max
        return np.concatenate([factors, padding], 1)

    def search_nearest_indices(self, queries: "PointSet") -> IntArray:
        """Return the (Q,) index of the nearest point to each of `queries`."""
        rows = queries._query_factors.T
        columns = self._point_factors.T
        step = max(1, CACHED_ENTRY_COUNT // len(columns))
        if len(rows) <= step:
            return np.asarray(matmul_transposed(rows, columns).argmax(1))
        indices = np.empty(len(rows), np.intp)
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            matmul_transposed(rows[block], columns).argmax(1, indices[block])
        return indices

    def compute_squared_distances(self, queries: "PointSet") -> FloatArray:
        """Return the float32 (Q,) squared distance from each of `queries` to the nearest point."""
        nearest = self.coordinates.take(self.search_nearest_indices(queries), 1)
        return compute_squared_lengths(nearest - queries.coordinates)


def search_nearest_indices(queries: FloatArray, points: FloatArray) -> IntArray:
    """Return for (Q, 3) `queries` the (Q,) indices of the nearest of (N, 3) `points`."""
    return PointSet(points).search_nearest_indices(PointSet(queries))


def find_nearest_points(queries: FloatArray, points: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return for (Q, 3) `queries` the nearest of (N, 3) `points`, and the squared distance."""
    indices = search_nearest_indices(queries, points)
    offsets = queries - points.take(indices, 0)
    return indices, np.einsum("nc,nc->n", offsets, offsets)


def compute_nearest_distances(queries: FloatArray, points: FloatArray) -> FloatArray:
    """Return the (Q,) distances from (Q, 3) `queries` to the nearest of (N, 3) `points`."""
    return np.sqrt(find_nearest_points(queries, points)[1], dtype=float)
