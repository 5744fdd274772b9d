"""Adjacency in meshes with (F, 4) faces, in which a triangle repeats its third index."""

import numpy as np

from ..common.array_types import FloatArray, IntArray
from .asset_mesh import AssetMesh

UV_TOLERANCE = 1e-5


def label_graph_components(node_count: int, first: IntArray, second: IntArray) -> IntArray:
    """Return each node's lowest connected node, given the (E,) ends of the graph's edges."""
    labels = np.arange(node_count)
    while True:
        is_unmerged = first != second
        if not is_unmerged.any():
            return labels
        first = first.compress(is_unmerged)
        second = second.compress(is_unmerged)
        labels[np.maximum(first, second)] = np.minimum(first, second)
        while ((roots := labels.take(labels)) != labels).any():
            labels = roots
        first = labels.take(first)
        second = labels.take(second)


def sum_by_label(labels: IntArray, values: FloatArray, label_count: int = 0) -> FloatArray:
    """Return the sum of the rows of `values` for each label, and at least `label_count` sums."""
    columns = values.reshape(len(values), -1).T
    sums = np.column_stack([np.bincount(labels, column, label_count) for column in columns])
    return sums.reshape(-1, *values.shape[1:])


def find_shared_edges(faces: IntArray) -> tuple[IntArray, IntArray]:
    """Return the edges that two consistently oriented faces share.

    Returns:
        Two (E, 2) arrays of indices into `faces.ravel()`: the corners at both ends of each edge in
        one face, and the corners at the same vertices in the other face.
    """
    corners = np.arange(faces.size).reshape(-1, 4)
    corners[faces[:, 2] == faces[:, 3], 3] -= 1
    edges = np.stack([corners.ravel(), np.roll(corners, -1, 1).ravel()], 1)
    start, end = faces.take(edges.T).astype(np.int64)
    keys = np.minimum(start, end) << 32 | np.maximum(start, end)
    order = np.argsort(keys, kind="stable")
    is_shared = (np.diff(keys.take(order)) == 0) & (np.diff(start.take(order)) != 0)
    ranks = np.flatnonzero(is_shared)
    return edges.take(order[ranks], 0), edges[:, ::-1].take(order[ranks + 1], 0)


def count_uv_islands(mesh: AssetMesh) -> int:
    """Return the number of groups of faces that are joined by edges with continuous UVs."""
    first, second = find_shared_edges(mesh.faces)
    uvs = mesh.uvs.reshape(-1, 2)
    is_joined = (np.abs(uvs[first] - uvs[second]) < UV_TOLERANCE).all((1, 2))
    labels = label_graph_components(
        len(mesh.faces), first[is_joined, 0] // 4, second[is_joined, 0] // 4
    )
    return len(np.unique(labels))
