"""Repairing what file formats do to a mesh: split seams, and missing normals and UVs."""

from dataclasses import replace

import numpy as np

from ..common.array_types import BoolArray, IntArray
from ..common.errors import SpganError
from ..geometry.asset_mesh import AssetMesh
from ..geometry.shading import compute_area_vectors, compute_corner_normals
from ..geometry.topology import label_graph_components
from .building import check_source_mesh

# Positions in one cell of a grid with so many steps along the longest side coincide.
WELD_STEPS = 1 << 20


def label_rows(*columns: IntArray) -> IntArray:
    """Return (N,) labels from 0, which are equal where all the (N,) `columns` are."""
    order = np.lexsort(columns[::-1])
    is_new = np.zeros(len(order), bool)
    for column in columns:
        is_new[1:] |= np.diff(column[order]) != 0
    labels = np.empty(len(order), np.int64)
    labels[order] = is_new.cumsum()
    return labels


def _find_first_rows(labels: IntArray) -> IntArray:
    """Return for each row the first row with its label."""
    return np.unique(labels, return_index=True)[1][labels]


def _weld_open_edges(faces: IntArray, positions: IntArray, face_keys: IntArray) -> IntArray:
    """Join the open edges that have equal (V,) `positions` labels and (F,) `face_keys`."""
    starts = faces.ravel()
    ends = np.roll(faces, -1, 1).ravel()
    is_ascending = positions[starts] < positions[ends]
    lower = np.where(is_ascending, starts, ends)
    upper = np.where(is_ascending, ends, starts)
    edges = label_rows(lower, upper)
    is_open = (np.bincount(edges)[edges] == 1) & (positions[lower] != positions[upper])
    if not is_open.any():
        return faces
    lower = lower[is_open]
    upper = upper[is_open]
    rows = _find_first_rows(
        label_rows(positions[lower], positions[upper], face_keys.repeat(4)[is_open])
    )
    first = np.concatenate([lower, upper])
    second = np.concatenate([lower[rows], upper[rows]])
    return label_graph_components(len(positions), first, second)[faces].astype(np.int32)


def _remove_collapsed_corners(mesh: AssetMesh) -> AssetMesh:
    """Turn a quad with a collapsed edge into a triangle, and drop faces with two such edges."""
    is_collapsed = mesh.faces == np.roll(mesh.faces, -1, 1)
    shifts = np.where(is_collapsed.any(1), is_collapsed.argmax(1) - 2, 0)
    corners = np.arange(len(shifts))[:, None], (np.arange(4) + shifts[:, None]) % 4
    faces = mesh.faces[corners]
    is_valid = (is_collapsed.sum(1) < 2) & (faces[:, :2] != faces[:, 2:]).all(1)
    return replace(
        mesh,
        faces=faces,
        uvs=mesh.uvs[corners],
        normals=mesh.normals[corners],
        corner_layers={name: layer[corners] for name, layer in mesh.corner_layers.items()},
    ).select_faces(is_valid)


def _find_first_copies(face_positions: IntArray) -> BoolArray:
    """Return the (F,) mask of the faces whose (F, 4) position labels no earlier face has."""
    corners = face_positions.copy()
    corners[corners[:, 2] == corners[:, 3], 3] = -1
    labels = label_rows(*np.sort(corners, axis=1).T)
    return _find_first_rows(labels) == np.arange(len(labels))


def clean_source_mesh(mesh: AssetMesh, name: str) -> AssetMesh:
    """Return a user's `mesh` with its seams welded, or raise SpganError that names `name`.

    Only open edges are welded, so a mesh that is whole keeps its topology. Zero normals stand for
    missing ones, which are computed. Among such faces, the back of a two-sided one is dropped.
    """
    if not len(mesh.faces):
        raise SpganError(f"{name}: it has no faces")
    if mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.vertices):
        raise SpganError(f"{name}: a face refers to a vertex that does not exist")
    mesh = mesh.select_faces(np.ones(len(mesh.faces), bool))
    check_source_mesh(mesh, name)
    offsets = mesh.vertices.astype(float) - mesh.vertices.min(0)
    positions = label_rows(*np.rint(offsets * (WELD_STEPS / offsets.max())).astype(np.int64).T)
    is_kept = mesh.normals.any((1, 2)) | _find_first_copies(positions[mesh.faces])
    face_objects = mesh.vertex_parts[mesh.faces[:, 0]]
    faces = mesh.faces[is_kept]
    # Closed solids that touch are joined only where their object and material are the same.
    for keys in label_rows(face_objects, mesh.face_materials), np.zeros_like(face_objects):
        faces = _weld_open_edges(faces, positions, keys[is_kept])
    welded_faces = np.zeros_like(mesh.faces)
    welded_faces[is_kept] = faces
    mesh = _remove_collapsed_corners(replace(mesh, faces=welded_faces, is_from_user=True))
    check_source_mesh(mesh, name)
    has_normal = np.isfinite(mesh.normals).all(2, keepdims=True) & mesh.normals.any(2)[..., None]
    if has_normal.all():
        return mesh
    normals = np.where(has_normal, mesh.normals, compute_corner_normals(mesh.vertices, mesh.faces))
    return replace(mesh, normals=normals)


def project_box_uvs(mesh: AssetMesh) -> AssetMesh:
    """Return `mesh` with each face's UVs projected along the axis nearest to its normal."""
    normal_axes = np.abs(compute_area_vectors(mesh.vertices, mesh.faces)).argmax(1)
    uv_axes = np.array([(1, 2), (0, 2), (0, 1)])[normal_axes]
    return replace(mesh, uvs=np.take_along_axis(mesh.vertices[mesh.faces], uv_axes[:, None], 2))
