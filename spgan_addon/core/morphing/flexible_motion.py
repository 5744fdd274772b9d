"""Bending and contracting a reconstructed mesh, which is one surface and not a set of parts."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu
from scipy.spatial import cKDTree

from ..common.array_types import FloatArray
from .components import KeyMesh

# Fractions of the size: the distance along the surface over which displacements are averaged, and
# the deviation from that average at which a vertex has half of its weight in the next one.
SMOOTHING_DISTANCE = 0.035
OUTLIER_DISTANCE = 0.02
ITERATION_COUNT = 3
MIN_WEIGHT = 0.01
# At each step of a transition: the distance over which positions are averaged, which thins what is
# narrower than that, and the scale of the result.
CONTRACTION_DISTANCES = (0, 0, 0, 0, 0.002, 0.016, 0.06, 0, 0)
CONTRACTED_SIZES = np.array([1, 1, 1, 1, 1, 0.98, 0.65, 0, 0])
HIDING_DEPTH = 0.006
ANCHOR_CANDIDATE_COUNT = 64


def _average_along_surface(
    key: KeyMesh, values: FloatArray, distance: float, weights: FloatArray | float = 1.0
) -> FloatArray:
    """Return the (V, K) `values` of the vertices, diffused over `distance` times the size."""
    faces = key.mesh.faces
    vertex_count = len(values)
    edges = faces[:, [0, 1, 1, 2, 2, 3, 3, 0]].reshape(-1, 2)
    adjacency = sparse.csr_matrix((np.full(len(edges), 0.5), edges.T), (vertex_count,) * 2)
    masses = weights * np.bincount(faces.ravel(), key.face_areas.repeat(4) / 4)
    stiffness = (distance * key.size) ** 2 * csgraph.laplacian(adjacency + adjacency.T)
    solver = splu(
        (stiffness + sparse.diags(masses)).tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    return solver.solve(masses[:, None] * values)


def smooth_offsets(key: KeyMesh, offsets: FloatArray) -> FloatArray:
    """Return the (S, V, 3) `offsets` of the vertices of `key`, smoothed robustly along its edges.

    Where the points of one limb leave for two, the limb follows one group as a whole.
    """
    step_count, vertex_count, _ = offsets.shape
    columns = offsets.transpose(1, 0, 2).reshape(vertex_count, -1)
    weights = np.ones(vertex_count)
    for _ in range(ITERATION_COUNT):
        smoothed = _average_along_surface(key, columns, SMOOTHING_DISTANCE, weights)
        residuals = np.square(smoothed - columns).reshape(-1, step_count, 3).sum(2).max(1)
        weights = (1 / (1 + residuals / (OUTLIER_DISTANCE * key.size) ** 2)).clip(MIN_WEIGHT)
    return smoothed.reshape(-1, step_count, 3).transpose(1, 0, 2)


class _Occluder:
    """The mesh `key` with (W, 3) `vertices`, which hides the other key's mesh."""

    def __init__(self, key: KeyMesh, vertices: FloatArray) -> None:
        self._normals = np.empty_like(vertices)
        self._normals[key.mesh.faces] = key.mesh.normals
        self._tree = cKDTree(vertices, balanced_tree=False)
        self._inner_vertices = vertices - HIDING_DEPTH * key.size * self._normals

    def compute_offsets(self, positions: FloatArray) -> FloatArray:
        """Return the offsets that take (..., 3) `positions` inside the mesh."""
        nearest = self._tree.query(positions)[1]
        offsets = self._inner_vertices[nearest] - positions
        return offsets * ((offsets * self._normals[nearest]).sum(-1, keepdims=True) < 0)

    def choose_anchor(self, positions: FloatArray) -> FloatArray:
        """Return the (3,) centre of scaling that keeps (M, 3) `positions` best hidden."""
        samples = positions[:: 1 + len(positions) // ANCHOR_CANDIDATE_COUNT]
        candidates = samples + self.compute_offsets(samples)
        offsets = self.compute_offsets((candidates[:, None] + candidates) / 2)
        return candidates[np.square(offsets).sum((1, 2)).argmin()]


def compute_contracted_poses(
    key: KeyMesh, end: KeyMesh, poses: FloatArray, occluder_poses: FloatArray, size_exponent: float
) -> FloatArray:
    """Return the (S, V, 3) `poses` with each component thinning, and then shrinking to a point.

    Args:
        key: The mesh.
        end: The mesh of the next key.
        poses: The vertices of `key` at full size.
        occluder_poses: (S, W, 3) the vertices of `end` at the same steps.
        size_exponent: The power to which the remaining sizes are raised.
    """
    result = poses.copy()
    for step in np.flatnonzero(CONTRACTION_DISTANCES):
        distance = CONTRACTION_DISTANCES[step] * size_exponent
        result[step] = _average_along_surface(key, poses[step], distance)
    step = np.argmax(CONTRACTION_DISTANCES)
    occluder = _Occluder(end, occluder_poses[step])
    anchors = np.empty_like(result[step])
    for indices in key.component_vertices:
        anchors[indices] = occluder.choose_anchor(result[step, indices])
    # An anchor moves with the occluder, since the shape is still changing.
    nearest = cKDTree(occluder_poses[step], balanced_tree=False).query(anchors)[1]
    anchors = anchors + occluder_poses[:, nearest] - occluder_poses[step, nearest]
    result = anchors + CONTRACTED_SIZES[:, None, None] ** size_exponent * (result - anchors)
    offsets = occluder.compute_offsets(result[step])
    result[step] += _average_along_surface(key, offsets, SMOOTHING_DISTANCE)
    return result
