"""Growing a selection to its mirror image, or to the parts that it lies on."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..common.array_types import BoolArray, FloatArray
from ..geometry.point_cloud import CONNECTION_DISTANCE, normalise_to_unit_ball
from ..geometry.sphere import MIRROR_X

MIRROR_TOLERANCE_RATIO = 0.05
# For a cloud in the unit ball.
NEIGHBOURHOOD_RADIUS = 0.16
# The fraction of a neighbourhood's variance along its first principal axis.
MIN_LINEARITY = 0.66
MIN_COPLANAR_COSINE = 0.7


def grow_selection_to_mirror(points: FloatArray, selection: BoolArray) -> BoolArray:
    """Extend the (N,) mask `selection` to the points whose reflection along X is selected."""
    centred = points - np.array([points[:, 0].mean(), 0, 0], float)
    distances, mirror_indices = cKDTree(centred).query(centred * MIRROR_X)
    has_mirror = distances < MIRROR_TOLERANCE_RATIO * np.ptp(points)
    return np.asarray(selection | (selection[mirror_indices] & has_mirror))


def _classify_neighbourhoods(
    points: FloatArray, adjacency: sparse.csr_matrix
) -> tuple[BoolArray, FloatArray]:
    """Return an (N,) mask of the points on linear parts, and (N, 3) normals, by local PCA."""
    counts = adjacency.sum(1).A
    means = adjacency @ points / counts
    moments = adjacency @ np.einsum("pi,pj->pij", points, points).reshape(-1, 9) / counts
    variances, axes = np.linalg.eigh(moments.reshape(-1, 3, 3) - means[:, None] * means[:, :, None])
    is_elongated = variances[:, 2] > MIN_LINEARITY * variances.sum(1)
    # The edge of a planar part is elongated too, but has far more neighbours than a linear part.
    max_counts = np.where(is_elongated, 0.6, 0.45) * np.median(counts)
    return counts[:, 0] < max_counts, axes[:, :, 0]


def _flood_fill(adjacency: sparse.csr_matrix, allowed: BoolArray, start: BoolArray) -> BoolArray:
    """Return the points that are connected to the mask `start` within the mask `allowed`."""
    projection = sparse.diags(allowed.astype(float))
    labels = csgraph.connected_components(projection @ adjacency @ projection, directed=False)[1]
    return np.isin(labels, labels[start & allowed]) & allowed


def grow_selection_to_part(points: FloatArray, selection: BoolArray) -> BoolArray:
    """Extend the (N,) mask `selection` to its linear parts (legs) or planar parts (a seat)."""
    cloud = normalise_to_unit_ball(points).astype(float)
    tree = cKDTree(cloud)
    pairs = tree.sparse_distance_matrix(tree, NEIGHBOURHOOD_RADIUS, output_type="ndarray")

    def build_adjacency(max_distance: float) -> sparse.csr_matrix:
        edges = pairs[pairs["v"] < max_distance]
        return sparse.csr_matrix((np.ones(len(edges)), (edges["i"], edges["j"])), (len(cloud),) * 2)

    is_linear, normals = _classify_neighbourhoods(cloud, build_adjacency(np.inf))
    contacts = build_adjacency(CONNECTION_DISTANCE)
    if 2 * (selection & is_linear).sum() >= selection.sum():
        return np.asarray(selection | _flood_fill(contacts, is_linear, selection))
    selected_normals = normals[selection & ~is_linear]
    dominant_normal = np.linalg.eigh(selected_normals.T @ selected_normals)[1][:, 2]
    is_coplanar = ~is_linear & (np.abs(normals @ dominant_normal) > MIN_COPLANAR_COSINE)
    plane_mask = _flood_fill(contacts, is_coplanar, selection)
    return np.asarray(selection | (contacts @ plane_mask.astype(float) > 0))
