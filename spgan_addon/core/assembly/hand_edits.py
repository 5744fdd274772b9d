"""Applying to a mesh what the user did to its points: bends, moves, deletions and new regions."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import BoolArray, FloatArray
from ..geometry.asset_mesh import AssetMesh, merge_asset_meshes
from ..geometry.contacts import label_mesh_components
from ..geometry.nearest_points import find_nearest_points
from ..geometry.point_cloud import (
    build_kd_tree,
    compute_bounds_diagonal,
    label_connected_components,
)
from ..geometry.shading import compute_corner_normals
from ..geometry.surface_sampling import sample_surface

NEIGHBOUR_COUNT = 16
SURFACE_SAMPLE_COUNT = 3000
SUBSET_STRIDE = 5
MIN_REGION_POINT_COUNT = 10
MIN_DELETED_FRACTION = 0.6
RECONSTRUCTED_PART_NAME = "reconstructed"
# Fractions of the size: the distance from the mesh at which a point is unexplained, that down to
# which its region extends so that it touches the mesh, and that which links a region's points.
UNEXPLAINED_DISTANCE = 0.05
REGION_DISTANCE = 0.008
LINK_DISTANCE = 0.04


def displace_mesh(mesh: AssetMesh, points: FloatArray, offsets: FloatArray) -> AssetMesh:
    """Move each vertex by the weighted (N, 3) `offsets` of the (N, 3) `points` near it."""
    distances, indices = cKDTree(points).query(mesh.vertices, min(NEIGHBOUR_COUNT, len(points)))
    weights = np.square(1.001 - distances / (distances[:, -1:] + 1e-30))
    weights /= weights.sum(1, keepdims=True)
    vertices = (mesh.vertices + np.einsum("vk,vkc->vc", weights, offsets[indices])).astype(
        np.float32
    )
    is_moved = (vertices != mesh.vertices).any(1)[mesh.faces].any(1)
    normals = np.where(
        is_moved[:, None, None], compute_corner_normals(vertices, mesh.faces), mesh.normals
    )
    return replace(mesh, vertices=vertices, normals=normals)


def remove_deleted_components(
    mesh: AssetMesh, points: FloatArray, present_mask: BoolArray
) -> AssetMesh:
    """Remove the components of `mesh` whose nearest `points` are mostly not in `present_mask`."""
    components = label_mesh_components(len(mesh.vertices), mesh.faces)[mesh.faces[:, 0]]
    is_deleted = ~present_mask[cKDTree(points).query(mesh.vertices[mesh.faces].mean(1))[1]]
    is_kept = np.bincount(components, is_deleted) < MIN_DELETED_FRACTION * np.bincount(components)
    return mesh.select_faces(is_kept[components]) if is_kept.any() else mesh


def add_unexplained_regions(
    mesh: AssetMesh, points: FloatArray, mask: BoolArray, min_fraction: float
) -> AssetMesh:
    """Reconstruct each cluster in `mask` far from `mesh` with `min_fraction` of `points`."""
    min_point_count = max(min_fraction * len(points), MIN_REGION_POINT_COUNT)
    size = compute_bounds_diagonal(points) or 1
    samples, sample_faces = sample_surface(mesh, SURFACE_SAMPLE_COUNT)
    # The distance to a subset of the samples is an upper bound, which is enough for most shapes.
    squared_bounds = find_nearest_points(points / size, samples[::SUBSET_STRIDE] / size)[1]
    if (mask & (squared_bounds > UNEXPLAINED_DISTANCE**2)).sum() < min_point_count:
        return mesh
    distances, nearest = build_kd_tree(samples).query(points)
    is_far = mask & (distances > UNEXPLAINED_DISTANCE * size)
    if is_far.sum() < min_point_count:
        return mesh
    from ..reconstruction.asset_meshes import reconstruct_region

    far_points = points[is_far]
    labels = label_connected_components(far_points, LINK_DISTANCE * size)
    far_points = far_points[np.bincount(labels)[labels] >= min_point_count]
    if not len(far_points):
        return mesh
    is_near_region = cKDTree(far_points).query(points)[0] < 1.5 * UNEXPLAINED_DISTANCE * size
    region = reconstruct_region(points[is_near_region & (distances > REGION_DISTANCE * size)], size)
    role = np.bincount(mesh.face_materials[sample_faces[nearest[is_near_region]]]).argmax()
    region = replace(
        region,
        vertices=np.maximum(region.vertices, np.float32([-np.inf, -np.inf, points[:, 2].min()])),
        vertex_parts=np.zeros_like(region.vertex_parts),
        face_materials=np.zeros_like(region.face_materials),
        material_roles=(mesh.material_roles[role],),
        part_names=(RECONSTRUCTED_PART_NAME,),
    )
    return merge_asset_meshes([mesh, region])
