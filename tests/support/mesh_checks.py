"""Queries on an `AssetMesh` that several tests share."""

import numpy as np

from spgan_addon.core.geometry.contacts import count_detached_groups
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal


def get_part_vertices(mesh, part):
    return mesh.vertices[np.array(mesh.part_names)[mesh.vertex_parts] == part]


def is_attached(mesh):
    tolerance = 0.002 * compute_bounds_diagonal(mesh.vertices)
    return count_detached_groups(mesh.vertices, mesh.triangulate_faces()[0], tolerance) == 0
