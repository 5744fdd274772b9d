"""The polygons of an `AssetMesh`, with each n-gon joined from its triangles."""

from typing import NamedTuple

import numpy as np

from ..common.array_types import IntArray
from .asset_mesh import AssetMesh


class Polygons(NamedTuple):
    """P polygons.

    Attributes:
        corners: The corners of all polygons in order, as indices into `faces.ravel()`.
        corner_counts: (P,) the number of corners of each.
        face_indices: (P,) one face of each, which has its material.
    """

    corners: IntArray
    corner_counts: IntArray
    face_indices: IntArray


def _trace_outline(triangles: IntArray, face_indices: IntArray) -> list[int]:
    """Return the corners around (T, 3) `triangles`, or [] unless they tile one simple polygon."""
    corners_by_edge = {
        (triangle[corner], triangle[corner - 2]): 4 * face_index + corner
        for triangle, face_index in zip(triangles.tolist(), face_indices.tolist(), strict=True)
        for corner in range(3)
    }
    steps = {
        start: (end, corner)
        for (start, end), corner in corners_by_edge.items()
        if (end, start) not in corners_by_edge
    }
    outline = []
    vertex = next(iter(steps), None)
    while vertex in steps:
        vertex, corner = steps.pop(vertex)
        outline.append(corner)
    return outline if len(outline) == len(triangles) + 2 else []


def list_polygons(mesh: AssetMesh) -> Polygons:
    """Return the triangles and quads of `mesh` in their order, and then its n-gons.

    Repeated vertices, and faces that they collapse, are omitted: Blender can crash on them.
    """
    corner_mask = mesh.faces != np.roll(mesh.faces, 1, 1)
    is_folded = (mesh.faces[:, :2] == mesh.faces[:, 2:]).any(1)
    corner_mask[is_folded | (corner_mask.sum(1) < 3)] = False
    outlines = []
    if mesh.face_polygons is not None and mesh.face_polygons.any():
        members = np.flatnonzero(mesh.face_polygons)
        members = members[np.argsort(mesh.face_polygons[members], kind="stable")]
        for group in np.split(members, np.flatnonzero(np.diff(mesh.face_polygons[members])) + 1):
            if outline := _trace_outline(mesh.faces[group, :3], group):
                corner_mask[group] = False
                outlines.append(np.array(outline))
    face_indices = np.flatnonzero(corner_mask.any(1))
    return Polygons(
        np.concatenate([np.flatnonzero(corner_mask), *outlines]),
        np.append(corner_mask.sum(1)[face_indices], list(map(len, outlines))).astype(int),
        np.append(face_indices, [outline[0] // 4 for outline in outlines]).astype(int),
    )
