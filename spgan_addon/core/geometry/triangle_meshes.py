"""Asset meshes whose faces are all triangles, as game engines import them."""

from dataclasses import replace

import numpy as np

from .asset_mesh import TRIANGLE_CORNERS, AssetMesh
from .mesh import Mesh
from .point_cloud import compute_bounds_diagonal
from .shading import compute_area_vectors
from .topology import find_shared_edges

# Of the square of the bounds diagonal.
MIN_RELATIVE_AREA = 1e-13


def convert_to_triangles(mesh: AssetMesh) -> AssetMesh:
    """Split each quad along a diagonal that is inside it, and drop the faces without area."""
    halves = np.array([[0, 1, 2, 2], [0, 2, 3, 3]])
    first, second = (compute_area_vectors(mesh.vertices, mesh.faces[:, half]) for half in halves)
    is_concave = np.einsum("fc,fc->f", first, second) < 0
    corners = (halves + is_concave[:, None, None]) % 4 + 4 * np.arange(len(first))[:, None, None]
    corners = corners[np.column_stack([np.ones_like(is_concave), mesh.is_quad])]

    def select_corners(values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, *values.shape[2:]).take(corners, 0)

    triangles = replace(
        mesh,
        faces=select_corners(mesh.faces),
        uvs=select_corners(mesh.uvs),
        normals=select_corners(mesh.normals),
        face_materials=mesh.face_materials[corners[:, 0] // 4],
        corner_layers={name: select_corners(layer) for name, layer in mesh.corner_layers.items()},
        face_polygons=None,
    )
    has_area = find_faces_with_area(triangles)
    return triangles if has_area.all() else triangles.select_faces(has_area)


def find_faces_with_area(mesh: AssetMesh) -> np.ndarray:
    """Return the (F,) mask of the faces that are not collapsed to a line or a point."""
    area_vectors = compute_area_vectors(mesh.vertices, mesh.faces)
    min_area = MIN_RELATIVE_AREA * compute_bounds_diagonal(mesh.vertices) ** 2
    return np.asarray(np.einsum("fc,fc->f", area_vectors, area_vectors) > min_area**2)


def weld_border_vertices(mesh: AssetMesh) -> AssetMesh:
    """Merge the coincident vertices of open edges, which importers split at hard edges.

    `mesh` has only triangles, and none without area.
    """
    shared_edges, _ = find_shared_edges(mesh.faces)
    vertex_count = len(mesh.vertices)
    # Around an interior vertex there are as many shared edges as triangles.
    edge_counts = np.bincount(mesh.faces.ravel()[shared_edges].ravel(), minlength=vertex_count)
    triangle_counts = np.bincount(mesh.faces[:, :3].ravel(), minlength=vertex_count)
    border = np.flatnonzero(edge_counts < triangle_counts)
    if not len(border):
        return mesh
    _, first, inverse = np.unique(
        mesh.vertices[border], return_index=True, return_inverse=True, axis=0
    )
    mapping = np.arange(vertex_count, dtype=np.int32)
    mapping[border] = border[first[inverse.ravel()]]
    return replace(mesh, faces=mapping[mesh.faces]).select_faces(np.ones(len(mesh.faces), bool))


def build_flat_mesh(mesh: Mesh, material_role: str | None = None) -> AssetMesh:
    """Return the triangles of `mesh` with flat shading, one part and at most one material."""
    faces = mesh.triangulate_faces()[:, TRIANGLE_CORNERS].astype(np.int32)
    normals = Mesh(mesh.vertices, faces).compute_face_normals()
    normals[~normals.any(1), 2] = 1
    return AssetMesh(
        mesh.vertices.astype(np.float32),
        faces,
        np.zeros((len(faces), 4, 2), np.float32),
        normals[:, None].repeat(4, 1).astype(np.float32),
        np.zeros(len(faces), np.int32),
        (material_role,) if material_role else (),
        np.zeros(len(mesh.vertices), np.int32),
        ("",),
    )
