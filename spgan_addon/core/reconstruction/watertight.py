"""The exact union of a mesh's components, as one closed shell for 3D printing."""

import logging
from dataclasses import replace

import manifold3d
import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import FloatArray
from ..geometry.asset_mesh import TRIANGLE_CORNERS, AssetMesh
from ..geometry.contacts import label_mesh_components, number_graph_components
from ..geometry.corner_layers import transfer_corner_layers
from ..geometry.mesh import Mesh, normalise_vectors
from ..geometry.point_cloud import compute_bounds_diagonal, sample_points_evenly
from .asset_meshes import reconstruct_region

logger = logging.getLogger(__name__)

# Ratios are fractions of the bounds diagonal. Components grow by the first, so that those which
# only touch overlap.
OVERLAP_RATIO = 2e-4
STRUT_WIDTH_RATIO = 0.008
STRUT_SEARCH_SPACING_RATIO = 0.01
# The columns of a solid's vertex properties.
POSITION = slice(0, 3)
NORMAL = slice(3, 6)
UV = slice(6, 8)
MATERIAL = 8
PART = 9


def _convert_to_solid(mesh: AssetMesh) -> manifold3d.Manifold | None:
    """Return the volume that `mesh` encloses, or None if it is not closed and manifold."""
    triangles, face_indices = mesh.triangulate_faces()
    attributes = [
        mesh.vertices[triangles],
        mesh.triangulate_corners(mesh.normals),
        mesh.triangulate_corners(mesh.uvs),
        mesh.face_materials[face_indices, None].repeat(3, 1),
        mesh.vertex_parts[triangles],
        triangles,
    ]
    rows, corners = np.unique(
        np.dstack(attributes).reshape(triangles.size, -1), return_inverse=True, axis=0
    )
    _, first_rows, vertex_indices = np.unique(rows[:, -1], return_index=True, return_inverse=True)
    for winding in [0, 1, 2], [0, 2, 1]:
        arrays = manifold3d.Mesh64(
            np.ascontiguousarray(rows[:, :-1], float),
            np.ascontiguousarray(corners.reshape(-1, 3)[:, winding], np.uint64),
            np.arange(len(rows), dtype=np.uint64),
            first_rows[vertex_indices].astype(np.uint64),
        )
        try:
            solid = manifold3d.Manifold(arrays)
        except manifold3d.ManifoldError:
            return None
        if solid.volume() > 0:
            return solid
    return None


def _grow_component(mesh: AssetMesh, distance: float, floor_z: float) -> AssetMesh:
    """Scale `mesh` so that its bounds grow by `distance`, but not below `floor_z`."""
    lower = mesh.vertices.min(0).astype(float)
    extent = np.ptp(mesh.vertices, axis=0).clip(1e-30)
    new_lower = np.maximum(lower - distance, (-np.inf, -np.inf, floor_z))
    new_extent = lower + extent + distance - new_lower
    return replace(mesh, vertices=(mesh.vertices - lower) / extent * new_extent + new_lower)


def _reconstruct_component(mesh: AssetMesh, diagonal: float) -> AssetMesh:
    """Return a closed mesh around the open `mesh`, with its commonest material and part."""
    points = sample_points_evenly(mesh.vertices, mesh.triangulate_faces()[0])
    result = reconstruct_region(points, min(diagonal, 2 * compute_bounds_diagonal(points)))
    return replace(
        result,
        face_materials=result.face_materials + np.bincount(mesh.face_materials).argmax(),
        vertex_parts=result.vertex_parts + np.bincount(mesh.vertex_parts).argmax(),
    )


def _build_strut(start: FloatArray, end: FloatArray, width: float) -> manifold3d.Manifold:
    """Return a bar between two rows of vertex properties, with those of `end` and no normals."""
    offsets = (np.array(list(np.ndindex(2, 2, 2))) - 0.5) * width
    corners = np.concatenate([start[POSITION] + offsets, end[POSITION] + offsets])
    properties = [0, 0, 0, *end[NORMAL.stop :]]
    strut = manifold3d.Manifold.hull_points(corners)
    return strut.set_properties(len(properties), lambda *_: properties)


def _connect_pieces(solid: manifold3d.Manifold, diagonal: float) -> manifold3d.Manifold:
    """Add a strut from each detached piece of `solid` to the nearest piece that is connected."""
    pieces = sorted(solid.decompose(), key=lambda piece: -piece.volume())
    if len(pieces) == 1:
        return solid
    connected, *pending = (
        np.array(
            piece.refine_to_length(STRUT_SEARCH_SPACING_RATIO * diagonal)
            .to_mesh64()
            .vert_properties
        )
        for piece in pieces
    )
    struts = []
    while pending:
        tree = cKDTree(connected[:, POSITION])
        matches = [tree.query(rows[:, POSITION]) for rows in pending]
        index = int(np.argmin([distances.min() for distances, _ in matches]))
        distances, neighbours = matches[index]
        rows = pending.pop(index)
        nearest = distances.argmin()
        struts.append(
            _build_strut(
                connected[neighbours[nearest]], rows[nearest], STRUT_WIDTH_RATIO * diagonal
            )
        )
        connected = np.concatenate([connected, rows])
    return manifold3d.Manifold.batch_boolean([solid, *struts], manifold3d.OpType.Add)


def _extract_outer_shell(solid: manifold3d.Manifold, source: AssetMesh) -> AssetMesh:
    """Return the surface of a connected `solid` without its voids, with the names of `source`."""
    arrays = solid.to_mesh64()
    rows = np.array(arrays.vert_properties)
    corners = np.array(arrays.tri_verts, np.int64)[:, TRIANGLE_CORNERS]
    merged_pairs = np.array([arrays.merge_from_vert, arrays.merge_to_vert], np.int64).T
    row_vertices = number_graph_components(len(rows), merged_pairs)
    vertex_rows = rows[np.unique(row_vertices, return_index=True)[1]]
    faces = row_vertices[corners]
    normals = rows[corners, NORMAL]
    face_normals = Mesh(vertex_rows[:, POSITION], faces).compute_face_normals()
    normals = np.where(normals.any(2, keepdims=True), normals, face_normals[:, None])
    mesh = replace(
        source,
        vertices=vertex_rows[:, POSITION].astype(np.float32),
        faces=faces,
        uvs=rows[corners, UV].astype(np.float32),
        normals=normalise_vectors(normals).astype(np.float32),
        face_materials=np.rint(rows[corners[:, 0], MATERIAL]).astype(np.int32),
        vertex_parts=np.rint(vertex_rows[:, PART]).astype(np.int32),
    )
    mesh = transfer_corner_layers(source, mesh)
    shells = label_mesh_components(len(mesh.vertices), faces)
    return mesh.select_faces(shells[faces[:, 0]] == shells[mesh.vertices[:, 2].argmax()])


def make_watertight(mesh: AssetMesh) -> AssetMesh:
    """Return one closed manifold shell of triangles, with the attributes of `mesh`.

    Faces stay flat and edges sharp. Voids are filled, a strut joins each component that touches
    no other, and an open component is replaced by a reconstruction, with a logged warning.
    """
    diagonal = compute_bounds_diagonal(mesh.vertices)
    floor_z = float(mesh.vertices[:, 2].min())
    face_components = label_mesh_components(len(mesh.vertices), mesh.faces)[mesh.faces[:, 0]]
    solids = []
    open_count = 0
    for label in np.unique(face_components):
        component = mesh.select_faces(face_components == label)
        solid = _convert_to_solid(_grow_component(component, OVERLAP_RATIO * diagonal, floor_z))
        if solid is None:
            solid = _convert_to_solid(_reconstruct_component(component, diagonal))
            open_count += 1
        solids.append(solid)
    if open_count:
        logger.warning(
            "%d of the mesh's components are not closed, and were reconstructed", open_count
        )
    union = manifold3d.Manifold.batch_boolean(solids, manifold3d.OpType.Add)
    return _extract_outer_shell(_connect_pieces(union, diagonal).remove_degenerates(), mesh)
