"""Point cloud utilities: bounds, nearest neighbours, connectivity and even sampling."""

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import FloatArray, IntArray
from ..common.blas_threads import map_in_threads
from .contacts import number_graph_components

# Points of a cloud in the unit ball are connected up to this distance.
CONNECTION_DISTANCE = 0.08
MIN_CONNECTED_FRACTION = 0.99
EVEN_SAMPLE_COUNT = 2048
# The intermediate arrays of this many queries or triangles fit in the CPU's cache.
ROWS_PER_BLOCK = 8192


def compute_bounds_diagonal(points: FloatArray) -> float:
    """Return the length of the diagonal of the bounding box of (N, 3) `points`."""
    # numpy reduces contiguous rows ten times faster than columns.
    return float(np.linalg.norm(np.ptp(np.ascontiguousarray(points.T), axis=1)))


def normalise_to_unit_ball(points: FloatArray) -> FloatArray:
    """Centre each of the (..., N, 3) clouds on its mean and scale its radius to 1."""
    centred = points - points.mean(-2, keepdims=True, dtype=np.float64)
    radius = np.linalg.norm(centred, axis=-1, keepdims=True).max(-2, keepdims=True)
    return np.asarray(centred / np.maximum(radius, 1e-30), np.float32)


def build_kd_tree(points: FloatArray) -> cKDTree:
    """Return a k-d tree of (N, 3) `points` that is quick to build, for one round of queries."""
    return cKDTree(points, balanced_tree=False, compact_nodes=False)


def _split_into_blocks(rows: FloatArray | IntArray) -> list[FloatArray | IntArray]:
    return np.array_split(rows, len(rows) // ROWS_PER_BLOCK + 1)


def query_kd_tree(
    tree: cKDTree, queries: FloatArray, neighbour_count: int = 1
) -> tuple[FloatArray, IntArray]:
    """Return the distances and indices of `tree.query`. Many (M, 3) `queries` use threads."""
    results = map_in_threads(
        lambda block: tree.query(block, neighbour_count), _split_into_blocks(queries)
    )
    distances, indices = map(np.concatenate, zip(*results, strict=True))
    return distances, indices


def find_nearest_indices(points: FloatArray, queries: FloatArray) -> IntArray:
    """Return for each of (M, 3) `queries` the index of the nearest of (N, 3) `points`."""
    return query_kd_tree(cKDTree(points), queries)[1]


def compute_kd_tree_order(points: FloatArray) -> IntArray:
    """Return an (N,) permutation of (N, 3) `points` in which consecutive points are close."""
    return np.asarray(cKDTree(points, leafsize=1).indices)


def select_spaced_indices(length: int, count: int) -> IntArray:
    """Return `count` evenly spaced indices from 0 to `length` - 1."""
    return np.linspace(0, length - 1, count).astype(int)


def label_connected_components(points: FloatArray, max_distance: float) -> IntArray:
    """Return (N,) component labels of the graph that links points up to `max_distance` apart."""
    pairs = build_kd_tree(points).query_pairs(max_distance, output_type="ndarray")
    return number_graph_components(len(points), pairs)


def is_connected(points: FloatArray) -> bool:
    """Return whether one component holds `MIN_CONNECTED_FRACTION` of (N, 3) `points`."""
    labels = label_connected_components(normalise_to_unit_ball(points), CONNECTION_DISTANCE)
    return bool(np.bincount(labels).max() >= MIN_CONNECTED_FRACTION * len(points))


def sample_points_evenly(vertices: FloatArray, triangles: IntArray | None = None) -> FloatArray:
    """Sample about `EVEN_SAMPLE_COUNT` evenly spaced points, or fewer from a smaller cloud.

    Args:
        vertices: (V, 3) positions.
        triangles: (T, 3) vertex indices. Without any area, the vertices themselves are sampled.
    """
    random = np.random.RandomState(0)
    sample_count = 8 * EVEN_SAMPLE_COUNT
    max_vertex_count = 4 * sample_count
    points = vertices
    if len(vertices) > max_vertex_count:
        points = vertices[random.randint(len(vertices), size=max_vertex_count)]
    if triangles is not None and len(triangles):

        def compute_double_areas(block: IntArray) -> FloatArray:
            a, b, c = vertices.take(block.T, 0)
            return np.linalg.norm(np.cross(b - a, c - a), axis=1)

        areas = map_in_threads(compute_double_areas, _split_into_blocks(triangles))
        cumulative_areas = np.cumsum(np.concatenate(areas))
        if cumulative_areas[-1] > 0:
            quantiles = (np.arange(sample_count) + 0.5) / sample_count
            indices = np.searchsorted(cumulative_areas, quantiles * cumulative_areas[-1])
            barycentric = random.dirichlet(np.ones(3), sample_count)
            points = np.einsum("pk,pkc->pc", barycentric, vertices[triangles[indices]])
    return points if len(points) <= EVEN_SAMPLE_COUNT else _select_point_per_cell(points)


def _select_point_per_cell(points: FloatArray) -> FloatArray:
    """Keep one point per cell, so that duplicate faces and dense scans get no extra weight."""
    cell_size = float(np.ptp(points, axis=0).max()) / 200
    offsets = np.ascontiguousarray((points - points.min(0)).T)
    while True:
        x, y, z = (offsets / (cell_size or 1)).astype(np.int32)
        cell_keys = x << 20 | y << 10 | z
        if np.count_nonzero(np.diff(np.sort(cell_keys))) + 1 < 1.3 * EVEN_SAMPLE_COUNT:
            return points[np.unique(cell_keys, return_index=True)[1]]
        cell_size *= 1.12
