"""Shading normals of meshes with (F, 4) faces, in which a triangle repeats its third index."""

import numpy as np

from ..common.array_types import FloatArray, IntArray
from .mesh import compute_cross_products, compute_lengths
from .topology import find_shared_edges, label_graph_components

# Above the 60 degrees between the sides of a hexagonal rod.
SHARP_ANGLE = np.radians(65)
COPLANAR_ANGLE = np.radians(0.5)


def compute_area_vectors(vertices: FloatArray, faces: IntArray) -> FloatArray:
    """Return the (F, 3) normal of each face, with the face's area as its length."""
    corners = vertices.astype(np.float64).take(faces.T, 0)
    return compute_cross_products(corners[2] - corners[0], corners[3] - corners[1]) / 2


def compute_corner_normals(vertices: FloatArray, faces: IntArray) -> FloatArray:
    """Return the float32 (F, 4, 3) unit shading normals of the corners of `faces`.

    Edges sharper than `SHARP_ANGLE` are hard. Elsewhere each face is weighted by the area of the
    planar region that it is in, so flat faces stay flat and a chamfer shades as a rounded edge.
    """
    area_vectors = compute_area_vectors(vertices, faces)
    areas = compute_lengths(area_vectors)
    face_normals = area_vectors / np.maximum(areas, 1e-30)[:, None]
    first, second = find_shared_edges(faces)
    first_faces = first[:, 0] // 4
    second_faces = second[:, 0] // 4
    cosines = np.einsum(
        "ij,ij->i", face_normals.take(first_faces, 0), face_normals.take(second_faces, 0)
    )

    is_coplanar = cosines > np.cos(COPLANAR_ANGLE)
    regions = label_graph_components(
        len(faces), first_faces[is_coplanar], second_faces[is_coplanar]
    )
    weighted_normals = face_normals.T * np.bincount(regions, areas)[regions]

    is_smooth = cosines > np.cos(SHARP_ANGLE)
    groups = label_graph_components(
        faces.size, first.compress(is_smooth, 0).ravel(), second.compress(is_smooth, 0).ravel()
    )
    sums = np.array([np.bincount(groups, component.repeat(4)) for component in weighted_normals])
    lengths = np.sqrt(np.square(sums).sum(0))
    # Only a face with no area, or a fan of faces whose normals cancel, has a zero sum.
    is_zero = lengths == 0
    sums[2] += is_zero
    group_normals = (sums / (lengths + is_zero)).T.astype(np.float32, "C")
    corner_groups = groups.reshape(-1, 4)
    is_triangle = faces[:, 2] == faces[:, 3]
    corner_groups[is_triangle, 3] = corner_groups[is_triangle, 2]
    return group_normals.take(corner_groups, 0)
