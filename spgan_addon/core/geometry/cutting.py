"""Cutting a mesh along a plane into two capped pieces."""

from dataclasses import replace

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from .asset_mesh import TRIANGLE_CORNERS, AssetMesh, merge_asset_meshes
from .contacts import number_graph_components
from .mesh import normalise_vectors
from .topology import sum_by_label

# Positions on the plane that round to one of so many steps of the mesh's size coincide.
WELD_STEPS = 100_000


def _interpolate_faces(
    mesh: AssetMesh, face_indices: IntArray, weights: FloatArray, corner_keys: IntArray
) -> AssetMesh:
    """Return K new faces, each within one of the (K,) `face_indices` of `mesh`.

    Args:
        weights: (K, 4, 4) weights of the old face's corners, for each new corner.
        corner_keys: (K, 4) labels. New corners with equal labels share a vertex.
    """

    def interpolate_corners(values: FloatArray) -> FloatArray:
        return np.einsum("knc,kcd->knd", weights, values[face_indices]).astype(np.float32)

    _, first_corners, faces = np.unique(corner_keys, return_index=True, return_inverse=True)
    return replace(
        mesh,
        vertices=interpolate_corners(mesh.vertices[mesh.faces]).reshape(-1, 3)[first_corners],
        faces=faces.reshape(-1, 4).astype(np.int32),
        uvs=interpolate_corners(mesh.uvs),
        normals=normalise_vectors(interpolate_corners(mesh.normals)),
        face_materials=mesh.face_materials[face_indices],
        vertex_parts=mesh.vertex_parts[mesh.faces[face_indices, 0]][first_corners // 4],
        corner_layers={
            name: interpolate_corners(layer) for name, layer in mesh.corner_layers.items()
        },
        face_polygons=None if mesh.face_polygons is None else mesh.face_polygons[face_indices],
    )


def _clip_face(
    vertices: list[int], heights: FloatArray, vertex_count: int
) -> list[tuple[FloatArray, int]]:
    """Return the corners of a face's portion above height 0: the weights and the key of each.

    The key of an old vertex is its index, and that of a new one identifies its edge.
    """
    corner_count = 3 + (vertices[2] != vertices[3])
    identity = np.eye(4)
    corners = []
    for corner in range(corner_count):
        following = (corner + 1) % corner_count
        start = vertices[corner]
        end = vertices[following]
        if heights[start] > 0:
            corners.append((identity[corner], start))
        if (heights[start] > 0) != (heights[end] > 0):
            fraction = heights[start] / (heights[start] - heights[end])
            weights = (1 - fraction) * identity[corner] + fraction * identity[following]
            corners.append((weights, (min(start, end) + 1) * vertex_count + max(start, end)))
    return corners


def _build_caps(piece: AssetMesh, is_cut_corner: BoolArray, normal: FloatArray) -> AssetMesh:
    """Return a fan for each loop of the edges of `piece` between (F, 4) cut corners."""
    is_edge = is_cut_corner & np.roll(is_cut_corner, -1, 1)
    is_edge &= piece.faces != np.roll(piece.faces, -1, 1)
    faces, corners = np.nonzero(is_edge)
    # The cap runs along each edge in the opposite direction. Its centre takes the edge's UVs.
    cap_corners = np.column_stack([(corners + 1) % 4, corners, corners, corners])
    ends = piece.vertices[piece.faces[faces[:, None], cap_corners[:, :2]]]
    cells = np.rint(ends * (WELD_STEPS / np.ptp(piece.vertices, axis=0).max())).reshape(-1, 3)
    edges = np.unique(cells, axis=0, return_inverse=True)[1].reshape(-1, 2)
    loops = number_graph_components(int(edges.max()) + 1, edges)[edges[:, 0]]
    keys = np.column_stack([edges, -1 - loops])[:, TRIANGLE_CORNERS]
    caps = _interpolate_faces(piece, faces, np.eye(4)[cap_corners], keys)
    centres = sum_by_label(loops, ends.mean(1)) / np.bincount(loops)[:, None]
    vertices = caps.vertices.copy()
    vertices[caps.faces[:, 2]] = centres[loops]
    normals = np.broadcast_to(normal.astype(np.float32), caps.normals.shape)
    return replace(caps, vertices=vertices, normals=normals, face_polygons=None)


def clip_mesh(mesh: AssetMesh, normal: FloatArray, offset: float) -> AssetMesh | None:
    """Return the portion of `mesh` where `position @ normal > offset`, with its openings capped.

    Faces that lie fully in it keep their exact values. Returns None if the portion is empty.
    """
    heights = (mesh.vertices * normal).sum(1, dtype=float) - offset
    is_above = heights[mesh.faces] > 0
    is_whole = is_above.all(1)
    if not is_above.any():
        return None
    face_indices = np.flatnonzero(is_whole).tolist()
    weights = [np.eye(4)] * len(face_indices)
    keys = mesh.faces[is_whole].tolist()
    for face in np.flatnonzero(is_above.any(1) & ~is_whole):
        corners = _clip_face(mesh.faces[face].tolist(), heights, len(mesh.vertices))
        for start in range(1, len(corners) - 1, 2):
            indices = 0, start, start + 1, min(start + 2, len(corners) - 1)
            face_indices.append(face)
            weights.append(np.array([corners[index][0] for index in indices]))
            keys.append([corners[index][1] for index in indices])
    corner_keys = np.array(keys, np.int64)
    piece = _interpolate_faces(mesh, np.array(face_indices), np.array(weights), corner_keys)
    is_cut_corner = corner_keys >= len(mesh.vertices)
    if not is_cut_corner.any():
        return piece
    if piece.face_polygons is not None:
        is_cut = np.isin(piece.face_polygons, piece.face_polygons[is_cut_corner.any(1)])
        piece = replace(piece, face_polygons=piece.face_polygons * ~is_cut)
    return merge_asset_meshes([piece, _build_caps(piece, is_cut_corner, -normal)])
