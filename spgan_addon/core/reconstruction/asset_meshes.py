"""Finished meshes, with UVs and part names, for shapes and regions that no library covers."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..edits.segmentation import compute_part_masks
from ..geometry.asset_mesh import AssetMesh
from ..geometry.boxes import fit_points_to_box
from ..geometry.mesh import Mesh
from ..geometry.point_cloud import find_nearest_indices
from ..geometry.voxel_mesh import (
    build_voxel_mesh,
    extract_boundary_quads,
    fill_non_manifold_voxels,
)
from ..models.point_model import PointModel
from ..recipe import Recipe
from .dense_sampling import DuplicatedPoints
from .morphology import fill_cavities, fill_interior
from .smoothing import fit_mesh_to_points, remove_mesh_noise
from .surfaces import Reconstruction
from .unwrapping import unwrap_mesh

MATERIAL_ROLE = "ceramic"
DEFAULT_PART_NAME = "body"
FACE_COUNT = 6000
REGION_CELLS_PER_DIAGONAL = 64
REGION_NEIGHBOUR_COUNT = 8
# In cells. Points up to the first distance apart span a surface, and up to the second a rod.
MAX_REGION_EDGE_LENGTH = 3.2
MAX_REGION_BRIDGE_LENGTH = 8


def _build_asset_mesh(
    mesh: Mesh,
    uvs: FloatArray,
    vertex_parts: IntArray | None = None,
    part_names: tuple[str, ...] = (DEFAULT_PART_NAME,),
) -> AssetMesh:
    return AssetMesh(
        vertices=mesh.vertices.astype(np.float32),
        faces=mesh.faces.astype(np.int32),
        uvs=uvs,
        normals=mesh.compute_vertex_normals()[mesh.faces],
        face_materials=np.zeros(len(mesh.faces), np.int32),
        material_roles=(MATERIAL_ROLE,),
        vertex_parts=np.zeros(len(mesh.vertices), np.int32)
        if vertex_parts is None
        else vertex_parts,
        part_names=part_names,
    )


def reconstruct_asset_mesh(
    model: PointModel,
    recipe: Recipe,
    points: FloatArray,
    present_mask: BoolArray | None = None,
    duplicates: DuplicatedPoints | None = None,
) -> AssetMesh:
    """Return a closed mesh of about `FACE_COUNT` quads around a shape, with its model's parts.

    The arguments are those of `upsample_points`. Points in no named part are `DEFAULT_PART_NAME`.
    """
    reconstruction = Reconstruction(model, recipe, points, present_mask, duplicates)
    mesh = reconstruction.build_coarse_surface(FACE_COUNT)
    indices = np.arange(len(points)) if present_mask is None else np.flatnonzero(present_mask)
    positions = points[indices]
    if duplicates is not None:
        indices = np.concatenate([indices, duplicates.indices])
        positions = np.concatenate([positions, duplicates.positions])
    masks = dict(compute_part_masks(model, recipe))
    is_unnamed = ~np.any([np.zeros(len(points), bool), *masks.values()], axis=0)
    masks[DEFAULT_PART_NAME] = is_unnamed | masks.get(DEFAULT_PART_NAME, False)
    point_parts = np.argmax(list(masks.values()), axis=0)[indices]
    used_parts, vertex_parts = np.unique(
        point_parts[find_nearest_indices(positions, mesh.vertices)], return_inverse=True
    )
    part_names = tuple(list(masks)[index] for index in used_parts)
    if recipe.base.dimensions is not None:
        mesh = _match_point_bounds(mesh, positions, np.array(recipe.base.dimensions.weights) > 0)
    return _build_asset_mesh(mesh, unwrap_mesh(mesh), vertex_parts.astype(np.int32), part_names)


def _match_point_bounds(mesh: Mesh, points: FloatArray, axis_mask: BoolArray) -> Mesh:
    """Scale `mesh` to the bounds of the (N, 3) `points`, along the axes in the (3,) `axis_mask`."""
    scales = np.ptp(points, axis=0) / np.ptp(mesh.vertices, axis=0)
    vertices = (mesh.vertices - mesh.vertices.min(0)) * scales + points.min(0)
    return Mesh(np.where(axis_mask, vertices, mesh.vertices), mesh.faces)


def _sample_between_points(points: FloatArray) -> FloatArray:
    """Return (M, 3) `points`, in cells, and samples on the segments between neighbours."""
    tree = cKDTree(points)
    distances, neighbours = tree.query(
        points, REGION_NEIGHBOUR_COUNT + 1, distance_upper_bound=MAX_REGION_BRIDGE_LENGTH
    )
    rows, ranks = np.nonzero(np.isfinite(distances))
    lengths = distances[rows, ranks]
    columns = neighbours[rows, ranks]
    is_short = lengths < MAX_REGION_EDGE_LENGTH
    midpoints = (points[rows[is_short]] + points[columns[is_short]]) / 2
    graph = sparse.csr_matrix((lengths, (rows, columns)), (len(points),) * 2)
    starts, ends = csgraph.minimum_spanning_tree(graph).nonzero()
    bridges = np.linspace(points[starts], points[ends], MAX_REGION_BRIDGE_LENGTH, endpoint=False)
    return np.concatenate([points, midpoints, bridges[1:].reshape(-1, 3)])


def reconstruct_region(points: FloatArray, size: float) -> AssetMesh:
    """Return a closed quad mesh around sparse points. It has one part, `DEFAULT_PART_NAME`.

    Args:
        points: (M, 3) positions in metres. None is dropped: a distant one gets its own component.
        size: The bounds diagonal of the whole shape, which sets the resolution.
    """
    cell_size = max(size, float(np.ptp(points, axis=0).max())) / REGION_CELLS_PER_DIAGONAL
    origin = points.min(0) - 3 * cell_size
    samples = _sample_between_points((points - origin) / cell_size).astype(np.float32)
    corners = np.rint(samples).astype(int)
    grid = np.zeros(corners.max(0) + 3, bool)
    for offset in np.ndindex(2, 2, 2):
        grid[tuple((corners - offset).T)] = True
    grid = fill_cavities(fill_non_manifold_voxels(fill_interior(grid, hole_radius=2)))
    vertices, faces = fit_mesh_to_points(extract_boundary_quads(grid), samples)
    mesh = Mesh(vertices * cell_size + origin, faces)
    return _build_asset_mesh(mesh, unwrap_mesh(mesh, max_split_count=2))


def reconstruct_voxel_mesh(occupancy: BoolArray, size: FloatArray) -> AssetMesh:
    """Return a smooth, closed quad mesh of the (X, Y, Z) `occupancy`, with one part.

    The mesh fills a box of (3,) `size` in metres, centred on the Z axis and based at z = 0.
    """
    solid = fill_cavities(fill_non_manifold_voxels(np.pad(occupancy, 1)))
    vertices, faces = remove_mesh_noise(build_voxel_mesh(solid, size, smooth=True))
    mesh = Mesh(fit_points_to_box(vertices, size), faces)
    return _build_asset_mesh(mesh, unwrap_mesh(mesh))
