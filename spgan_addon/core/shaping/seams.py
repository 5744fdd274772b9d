"""Joining a replaced part to the points around it by a Laplacian solve."""

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.spatial import cKDTree

from ..common.array_types import FloatArray, IntArray
from ..common.blas_threads import limit_blas_threads

NEIGHBOUR_COUNT = 12
# Fixes a component that has no neighbour outside, and makes a correction decay with distance.
REGULARISATION = 1e-4
FLOOR_HEIGHT_RATIO = 0.02
FLOOR_STIFFNESS = 100.0


def _order_for_narrow_band(indices: IntArray, neighbours: IntArray, point_count: int) -> IntArray:
    """Return the permutation of (R,) `indices` that keeps each near its (R, K) `neighbours`."""
    local_indices = np.full(point_count, -1)
    local_indices[indices] = np.arange(len(indices))
    columns = local_indices[neighbours]
    is_inner = columns >= 0
    row_starts = np.append(0, is_inner.sum(1).cumsum())
    graph = sparse.csr_matrix(
        (np.ones(row_starts[-1], bool), columns[is_inner], row_starts), (len(indices),) * 2
    )
    return np.asarray(reverse_cuthill_mckee(graph))


def _compute_band_factor(band: FloatArray) -> FloatArray:
    return np.asarray(cholesky_banded(band, lower=True, check_finite=False))


def _solve_band(factor: FloatArray, forces: FloatArray) -> FloatArray:
    return np.asarray(cho_solve_banded((factor, True), forces, check_finite=False))


class SeamSolver:
    """A linear map from the displacements that replace a part to ones that leave no gap.

    The points next to the region are fixed, so the region must compensate for their displacements.
    That correction is diffused over the donor's neighbour graph, and its Z component decays
    towards the feet so that they stay on the floor.

    Args:
        donor: (N, 3) points that define the graph.
        weights: (N,) region weights.
    """

    @limit_blas_threads()
    def __init__(self, donor: FloatArray, weights: FloatArray) -> None:
        indices = np.flatnonzero(weights > 0)
        lengths, neighbours = cKDTree(donor).query(donor[indices], NEIGHBOUR_COUNT + 1)
        # In this order, a banded Cholesky factorisation is three times as fast as a sparse LU.
        self._indices = indices[_order_for_narrow_band(indices, neighbours, len(donor))]
        self._weights = weights[self._indices, None]
        # Short edges are stiff, so a thin leg bends along its length and stays connected.
        median_length = max(float(np.median(lengths)), 1e-12)
        stiffness = np.maximum(lengths.ravel() / median_length, 0.5) ** -2.0
        row_count = len(indices)
        local_indices = np.full(len(donor), -1)
        local_indices[self._indices] = np.arange(row_count)
        starts = local_indices[indices].repeat(NEIGHBOUR_COUNT + 1)
        ends = local_indices[neighbours.ravel()]
        is_outer = ends < 0
        self._boundary_edges = sparse.csr_matrix(
            (stiffness[is_outer], (starts[is_outer], neighbours.ravel()[is_outer])),
            (row_count, len(donor)),
        )
        diagonal = np.bincount(starts[is_outer], stiffness[is_outer], row_count) + REGULARISATION
        is_inner = ~is_outer & (starts != ends)
        starts = starts[is_inner]
        ends = ends[is_inner]
        stiffness = stiffness[is_inner]
        diagonal += np.bincount(starts, stiffness, row_count)
        diagonal += np.bincount(ends, stiffness, row_count)
        # The Laplacian's entry (i, j) with i >= j is at (i - j, j) of the column-major band.
        offsets = np.abs(starts - ends)
        band_height = offsets.max(initial=0) + 1
        flat_indices = np.minimum(starts, ends) * band_height + offsets
        band = np.bincount(flat_indices, -stiffness, row_count * band_height)
        band = band.astype(float, copy=False).reshape(row_count, band_height).T
        band[0] = diagonal
        self._xy_factor = _compute_band_factor(band)
        self._z_factor = self._xy_factor
        floor_mask = donor[self._indices, 2] < FLOOR_HEIGHT_RATIO * donor[:, 2].max()
        if floor_mask.any():
            band[0] += FLOOR_STIFFNESS * floor_mask
            self._z_factor = _compute_band_factor(band)

    def __call__(self, displacements: FloatArray) -> FloatArray:
        """Return the corrected (N, 3) `displacements`, which are zero outside the region."""
        forces = self._boundary_edges @ displacements
        correction = np.column_stack(
            [_solve_band(self._xy_factor, forces[:, :2]), _solve_band(self._z_factor, forces[:, 2])]
        )
        result = np.zeros_like(displacements)
        result[self._indices] = self._weights * (displacements[self._indices] - correction)
        return result
