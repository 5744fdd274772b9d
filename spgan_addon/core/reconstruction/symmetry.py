"""Making a reconstructed surface symmetric along X where its points are."""

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import FloatArray
from ..geometry.mesh import Mesh
from ..geometry.point_cloud import compute_bounds_diagonal
from ..geometry.sphere import MIRROR_X
from .smoothing import build_neighbour_averaging

# Ratios are fractions of the bounds diagonal.
EXACT_SYMMETRY_RATIO = 1e-4
LOCAL_SYMMETRY_RATIO = 0.008
PLANE_ITERATION_COUNT = 6
PLANE_SAMPLE_STRIDE = 32
WEIGHT_SMOOTHING_COUNT = 12


def _compute_reflection(points: FloatArray, plane_x: float) -> FloatArray:
    return np.asarray(points * MIRROR_X + np.float32([2 * plane_x, 0, 0]))


def _compute_centre_x(points: FloatArray) -> float:
    return float(points[:, 0].min() + points[:, 0].max()) / 2


def is_mirror_symmetric(points: FloatArray) -> bool:
    """Return whether (N, 3) `points` equal their reflection in the centre of their bounds."""
    distances = cKDTree(points).query(_compute_reflection(points, _compute_centre_x(points)))[0]
    return bool(distances.max() < EXACT_SYMMETRY_RATIO * compute_bounds_diagonal(points))


def symmetrise_exactly(vertices: FloatArray, lattice_vertices: FloatArray) -> FloatArray:
    """Average (V, 3) `vertices` with the reflections of their partners in `lattice_vertices`.

    Those are symmetric and sorted by x, y and z, as `extract_boundary_quads` returns them.
    """
    plane_x = _compute_centre_x(lattice_vertices)
    partners = np.argsort(-lattice_vertices[:, 0], kind="stable")
    return np.asarray((vertices + _compute_reflection(vertices[partners], plane_x)) / 2)


def symmetrise_locally(mesh: Mesh) -> FloatArray:
    """Return the vertices of a closed `mesh`, moved halfway to its reflection where that is near.

    So a torso becomes symmetric, and limbs keep their pose.
    """
    vertices = mesh.vertices
    tree = cKDTree(vertices)
    tolerance = LOCAL_SYMMETRY_RATIO * compute_bounds_diagonal(vertices)
    samples = vertices[::PLANE_SAMPLE_STRIDE]
    plane_x = float(np.median(vertices[:, 0]))
    for _ in range(PLANE_ITERATION_COUNT):
        distances, partners = tree.query(_compute_reflection(samples, plane_x))
        midpoints = (samples[:, 0] + vertices[partners, 0]) / 2
        plane_x = float(np.average(midpoints, weights=1 / (1 + (distances / tolerance) ** 2)))
    distances, partners = tree.query(
        _compute_reflection(vertices, plane_x), distance_upper_bound=4 * tolerance
    )
    is_paired = np.isfinite(distances)
    offsets = np.zeros_like(vertices)
    offsets[is_paired] = (
        _compute_reflection(vertices[partners[is_paired]], plane_x) - vertices[is_paired]
    )
    normals = mesh.compute_vertex_normals()
    heights = np.einsum("vc,vc->v", offsets, normals)
    averaging = build_neighbour_averaging(mesh.faces)
    errors = distances.clip(max=4 * tolerance) / tolerance
    for _ in range(WEIGHT_SMOOTHING_COUNT):
        errors = (errors + averaging @ errors) / 2
    shifts = heights.clip(-2 * tolerance, 2 * tolerance) * (2 - errors).clip(0, 1) / 2
    return np.asarray(vertices + ((shifts + averaging @ shifts) / 2)[:, None] * normals)
