"""Fitting a voxel boundary mesh to a point cloud and denoising it. Lengths are in cells."""

import numpy as np
from scipy import sparse

from ..common.array_types import FloatArray, IntArray
from ..geometry.mesh import Mesh, normalise_vectors
from ..geometry.point_cloud import build_kd_tree, query_kd_tree

# The distance from the points to the fitted surface.
SURFACE_OFFSET = 0.55
MAX_FIT_DISTANCE = 3
FIT_NEIGHBOUR_COUNT = 4
# The width of the bilateral filter, as a distance between unit normals.
NORMAL_SIGMA = 0.35
TAUBIN_STEPS = (0.6, -0.63) * 8


def _build_averaging_matrix(
    rows: IntArray, columns: IntArray, weights: FloatArray
) -> sparse.csr_matrix:
    weights = weights / np.bincount(rows, weights)[rows]
    return sparse.csr_matrix((weights.astype(np.float32), (rows, columns)))


def _list_directed_edges(faces: IntArray) -> tuple[IntArray, IntArray]:
    return faces.ravel(), np.roll(faces, 1, 1).ravel()


def build_neighbour_averaging(faces: IntArray) -> sparse.csr_matrix:
    """Return the (V, V) matrix that averages the neighbours of each vertex of a closed mesh."""
    return _build_averaging_matrix(*_list_directed_edges(faces), np.ones(faces.size))


def fit_mesh_to_points(mesh: Mesh, points: FloatArray) -> Mesh:
    """Smooth a closed `mesh`, and move it along its normals towards the (M, 3) `points`."""
    vertices, faces = mesh
    averaging = build_neighbour_averaging(faces)
    for _ in range(3):
        vertices = 0.4 * vertices + 0.6 * (averaging @ vertices)
    normals = normalise_vectors(averaging @ Mesh(vertices, faces).compute_vertex_normals())
    distances, indices = query_kd_tree(build_kd_tree(points), vertices, FIT_NEIGHBOUR_COUNT)
    indices = indices.clip(max=len(points) - 1)  # There may be fewer points than neighbours.
    offsets = vertices[:, None] - points.take(indices, 0)
    heights = np.einsum("vkc,vc->v", offsets, normals) / FIT_NEIGHBOUR_COUNT
    insets = np.where(distances[:, 0] < MAX_FIT_DISTANCE, heights - SURFACE_OFFSET, 0)
    insets = insets.clip(-0.5, 1.1).astype(np.float32)
    for _ in range(4):
        insets = averaging @ insets
    return remove_mesh_noise(Mesh(vertices - insets[:, None] * normals, faces))


def remove_mesh_noise(mesh: Mesh) -> Mesh:
    """Flatten the noise of a closed `mesh`, and keep its edges and thin parts."""
    normals = _filter_normals(mesh.compute_vertex_normals(), *_list_directed_edges(mesh.faces))
    averaging = build_neighbour_averaging(mesh.faces)
    return Mesh(_fit_vertices_to_normals(mesh.vertices, normals, averaging), mesh.faces)


def smooth_without_shrinking(mesh: Mesh) -> FloatArray:
    """Return the vertices of a closed `mesh` after Taubin smoothing, which rounds its edges."""
    vertices = mesh.vertices
    averaging = build_neighbour_averaging(mesh.faces)
    for step in TAUBIN_STEPS:
        vertices = vertices + step * (averaging @ vertices - vertices)
    return vertices


def _filter_normals(normals: FloatArray, edge_starts: IntArray, edge_ends: IntArray) -> FloatArray:
    """Apply a bilateral filter. Unlike Laplacian smoothing, it preserves edges and thin parts."""
    for _ in range(3):
        coordinates = np.ascontiguousarray(normals.T)
        differences = coordinates.take(edge_starts, 1) - coordinates.take(edge_ends, 1)
        squared_distances = np.square(differences).sum(0)
        weights = np.exp(-squared_distances / NORMAL_SIGMA**2) + 1e-9
        averaging = _build_averaging_matrix(edge_starts, edge_ends, weights)
        for _ in range(6):
            normals = 0.3 * normals + 0.7 * (averaging @ normals)
        normals = normalise_vectors(normals)
    return normals


def _fit_vertices_to_normals(
    vertices: FloatArray, normals: FloatArray, averaging: sparse.csr_matrix
) -> FloatArray:
    mean_normals = averaging @ normals
    for _ in range(16):
        # Twice the neighbours' mean height, each measured along the mean normal of its edge.
        projections = np.einsum("vc,vc->v", normals, vertices)
        heights = np.einsum("vc,vc->v", normals, averaging @ vertices) - projections
        heights += averaging @ projections - np.einsum("vc,vc->v", mean_normals, vertices)
        vertices = vertices + 0.4 * heights[:, None] * normals
    return vertices
