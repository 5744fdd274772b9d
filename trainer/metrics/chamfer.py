"""Chamfer distances between clouds, and a pruned nearest-neighbour search by that distance."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from scipy import sparse
from scipy.spatial import cKDTree

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.common.blas import matmul_transposed
from spgan_addon.core.common.blas_threads import limit_blas_threads

CHAMFER_SCALE = 1000
CPU = torch.device("cpu")
# The number of point distances that a GPU holds at once.
BLOCK_ELEMENTS = 1 << 27
# The grid of the lower bounds: nodes per axis, and nodes per matrix product.
GRID_NODES = 33
NODES_PER_BLOCK = 96
FLOAT32_ROUNDING_MARGIN = 1e-2
# An estimate uses every SUBSAMPLE_STRIDE-th point, and subtracts so many standard errors.
SUBSAMPLE_STRIDE = 8
STANDARD_ERROR_COUNT = 4.5
MIN_POINTS_FOR_ESTIMATE = 64 * SUBSAMPLE_STRIDE


def compute_chamfer_distance(first: FloatArray, second: FloatArray) -> float:
    """Return the Chamfer distance between two (points, 3) clouds.

    It is the mean squared distance to the nearest point, summed over both directions, times
    CHAMFER_SCALE.
    """
    return _compute_tree_distance(_build_tree(first), _build_tree(second))


def _build_tree(cloud: FloatArray) -> cKDTree:
    return cKDTree(cloud, leafsize=48, balanced_tree=False)


def _query_both_directions(first: cKDTree, second: cKDTree, stride: int) -> list[FloatArray]:
    """Return the squared distances from every `stride`-th point of each tree to the other."""
    # Querying in tree order keeps consecutive queries on the same branches.
    return [
        target.query(source.data[source.indices[::stride]])[0] ** 2
        for source, target in ((first, second), (second, first))
    ]


def _compute_tree_distance(first: cKDTree, second: cKDTree) -> float:
    forward, backward = _query_both_directions(first, second, 1)
    return CHAMFER_SCALE * float(forward.mean() + backward.mean())


def _estimate_lower_bound(first: cKDTree, second: cKDTree) -> float:
    """Return a lower confidence bound on the Chamfer distance, from subsampled clouds."""
    directions = _query_both_directions(first, second, SUBSAMPLE_STRIDE)
    estimate = sum(squares.mean() for squares in directions)
    standard_error = np.sqrt(sum(squares.var() / len(squares) for squares in directions))
    return CHAMFER_SCALE * float(estimate - STANDARD_ERROR_COUNT * standard_error)


def _compute_trilinear_weights(clouds: FloatArray) -> sparse.csr_matrix:
    """Return (clouds, nodes): each cloud's mean trilinear weights on a grid over [-1, 1]^3."""
    rows = []
    corner_offsets = np.indices((2, 2, 2)).reshape(3, -1).T
    for cloud in clouds:
        positions = (cloud[:, None] + 1) / 2 * (GRID_NODES - 1)
        nodes = positions.astype(int).clip(0, GRID_NODES - 2) + corner_offsets
        weights = (1 - np.abs(positions - nodes)).prod(-1) / len(cloud)
        indices = np.ravel_multi_index(tuple(nodes.reshape(-1, 3).T), (GRID_NODES,) * 3)
        rows.append(sparse.csr_matrix(np.bincount(indices, weights.ravel(), GRID_NODES**3)))
    return sparse.vstack(rows, "csr", np.float32)


@limit_blas_threads()
def _compute_directed_bounds(sources: FloatArray, targets: FloatArray) -> FloatArray:
    """Return (sources, targets) lower bounds on the mean squared distance from source to target.

    That distance is |x|^2 + min(|b|^2 - 2 x.b) over target points b. The second term is concave
    in x, so interpolating it between grid nodes never overestimates it.
    """
    weights = _compute_trilinear_weights(sources)
    used_indices = np.unique(weights.indices)
    weights = weights[:, used_indices]
    nodes = np.column_stack(np.unravel_index(used_indices, (GRID_NODES,) * 3))
    positions = nodes * 2 / (GRID_NODES - 1) - 1
    homogeneous = np.column_stack([positions, np.ones(len(nodes))]).astype(np.float32)
    blocks = np.array_split(homogeneous, len(nodes) // NODES_PER_BLOCK + 1)

    def evaluate_concave_term(cloud: FloatArray) -> FloatArray:
        planes = np.column_stack([-2 * cloud, (cloud**2).sum(1)]).astype(np.float32)
        minima = [torch.from_numpy(matmul_transposed(block, planes)).amin(1) for block in blocks]
        return torch.cat(minima).numpy()

    concave_terms = np.column_stack([weights @ evaluate_concave_term(cloud) for cloud in targets])
    return np.asarray(concave_terms + (sources**2).sum(-1).mean(-1)[:, None])


def compute_chamfer_matrix(
    rows: FloatArray, columns: FloatArray, device: torch.device
) -> FloatArray:
    """Return the (len(rows), len(columns)) Chamfer distances, by brute force on `device`."""
    is_symmetric = rows is columns
    sources = torch.tensor(rows, dtype=torch.float32, device=device)
    targets = torch.tensor(columns, dtype=torch.float32, device=device)
    # |a - b|^2 is the dot product of (a, |a|^2, 1) and (-2 b, 1, |b|^2).
    source_norms = sources.square().sum(-1, keepdim=True)
    target_norms = targets.square().sum(-1, keepdim=True)
    sources = torch.cat([sources, source_norms, torch.ones_like(source_norms)], -1)
    targets = torch.cat([-2 * targets, torch.ones_like(target_norms), target_norms], -1)
    block_size = max(1, BLOCK_ELEMENTS // (sources.shape[1] * targets.shape[1]))
    distances = torch.zeros(len(rows), len(columns), device=device)
    for row, source in enumerate(sources):
        for start in range(row if is_symmetric else 0, len(targets), block_size):
            block = slice(start, start + block_size)
            squared = targets[block] @ source.T
            distances[row, block] = squared.amin(1).mean(1) + squared.amin(2).mean(1)
    if is_symmetric:
        distances = distances + distances.T
    return CHAMFER_SCALE * distances.cpu().numpy().astype(float)


class CloudDistances:
    """Lazily computed Chamfer distances from the clouds `rows` to the clouds `columns`.

    Every metric needs only nearest neighbours. On a CPU an interpolated lower bound prunes most
    pairs, a statistical one most others, and the rest are computed exactly. A GPU computes all.

    Args:
        rows: (clouds, points, 3), in the unit ball.
        columns: The same. If None, the distances are between different clouds of `rows`.
    """

    def __init__(
        self, rows: FloatArray, columns: FloatArray | None = None, device: torch.device = CPU
    ) -> None:
        self.rows = rows
        self.columns = rows if columns is None else columns
        self.is_symmetric = columns is None
        if device.type == "cpu":
            forward = _compute_directed_bounds(rows, self.columns)
            backward = (
                forward if self.is_symmetric else _compute_directed_bounds(self.columns, rows)
            )
            bounds = CHAMFER_SCALE * (forward + backward.T).astype(float)
            self.values = bounds - FLOAT32_ROUNDING_MARGIN
        else:
            self.values = compute_chamfer_matrix(rows, self.columns, device)
        self.exact_mask = np.full(self.values.shape, device.type != "cpu")
        self.estimated_mask = self.exact_mask.copy()
        self._get_column_tree = cache(lambda column: _build_tree(self.columns[column]))
        if self.is_symmetric:
            np.fill_diagonal(self.values, np.inf)

    def find_nearest(
        self, row: int, among: Sequence[int] | IntArray | None = None, count: int = 1
    ) -> tuple[IntArray, FloatArray]:
        """Return the `count` columns of `among` nearest to `row`, and their ascending distances."""
        candidates = np.arange(len(self.columns)) if among is None else np.asarray(among)
        tree = _build_tree(self.rows[row])
        while True:
            nearest = candidates[np.argsort(self.values[row, candidates], kind="stable")[:count]]
            inexact = nearest[~self.exact_mask[row, nearest]]
            if not len(inexact):
                return nearest, self.values[row, nearest]
            self._refine_value(tree, row, inexact[0])

    def _refine_value(self, row_tree: cKDTree, row: int, column: int) -> None:
        """Replace a bound with an estimate, or an estimate with the exact distance."""
        column_tree = self._get_column_tree(column)
        is_exact = self.estimated_mask[row, column] or row_tree.n < MIN_POINTS_FOR_ESTIMATE
        if is_exact:
            value = _compute_tree_distance(row_tree, column_tree)
        else:
            value = max(_estimate_lower_bound(row_tree, column_tree), self.values[row, column])
        for pair in [(row, column), (column, row)] if self.is_symmetric else [(row, column)]:
            self.values[pair] = value
            self.exact_mask[pair] = is_exact
            self.estimated_mask[pair] = True
