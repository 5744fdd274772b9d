"""Surface reconstruction: upsample a shape, voxelise it, and fit the boundary to its points."""

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.mesh import Mesh
from ..geometry.point_cloud import compute_bounds_diagonal
from ..geometry.voxel_mesh import extract_boundary_quads
from ..models.point_model import PointModel
from ..recipe import Recipe
from .dense_sampling import DuplicatedPoints, upsample_points
from .limbs import BodyPoints, find_body_points
from .remeshing import project_mesh, resample_grid
from .smoothing import fit_mesh_to_points, smooth_without_shrinking
from .symmetry import is_mirror_symmetric, symmetrise_exactly, symmetrise_locally
from .volume import GridFrame, build_occupancy_grid, finish_grid

DENSE_POINT_COUNT = 32768
CELLS_PER_DIAGONAL = 150


class Reconstruction:
    """The solid of a point shape. The arguments are those of `upsample_points`.

    Attributes:
        surface: A closed manifold mesh of outward quads, in metres, at the full resolution.
    """

    def __init__(
        self,
        model: PointModel,
        recipe: Recipe,
        points: FloatArray,
        present_mask: BoolArray | None = None,
        duplicates: DuplicatedPoints | None = None,
    ) -> None:
        if present_mask is None:
            present_mask = np.ones(len(points), bool)
        cloud = upsample_points(model, recipe, points, DENSE_POINT_COUNT, present_mask, duplicates)
        self._body: BodyPoints | None = None
        if duplicates is None or not len(duplicates.indices):
            self._body = find_body_points(model, recipe, points, present_mask)
        shape_points = points[present_mask]
        if duplicates is not None:
            shape_points = np.concatenate([shape_points, duplicates.positions])
        self._is_symmetric = is_mirror_symmetric(shape_points)
        self._shape_points = shape_points
        cell_size = compute_bounds_diagonal(shape_points) / CELLS_PER_DIAGONAL
        self._frame = GridFrame.create_around_points(shape_points, cell_size)
        samples = self._frame.convert_to_cells(np.concatenate([cloud.points, shape_points]))
        grid = build_occupancy_grid(self._frame, samples, samples[-len(shape_points) :])
        self._grid = finish_grid(self._frame, grid, self._body, self._is_symmetric)
        boundary = extract_boundary_quads(self._grid)
        vertices, faces = fit_mesh_to_points(boundary, samples)
        if self._is_symmetric:
            vertices = symmetrise_exactly(vertices, boundary.vertices)
        elif self._body is not None:
            vertices = symmetrise_locally(Mesh(vertices, faces))
        self.surface = self._clip_to_floor(self._frame.convert_to_metres(vertices), faces)

    def _clip_to_floor(self, vertices: FloatArray, faces: IntArray) -> Mesh:
        # The surface lies slightly outside the points, and must not extend below the lowest.
        vertices[:, 2] = vertices[:, 2].clip(self._shape_points[:, 2].min())
        return Mesh(vertices.astype(np.float32), faces)

    def build_coarse_surface(self, face_count: int) -> Mesh:
        """Return `surface` with about `face_count` quads, or unchanged if it has few enough."""
        scale = np.sqrt(len(self.surface.faces) / face_count)
        if scale <= 1:
            return self.surface
        frame = GridFrame.create_around_points(self._shape_points, scale * self._frame.cell_size)
        grid = resample_grid(self._grid, self._frame, frame)
        grid = finish_grid(frame, grid, self._body, self._is_symmetric)
        lattice_vertices, faces = extract_boundary_quads(grid)
        boundary = Mesh(frame.convert_to_metres(lattice_vertices), faces)
        vertices = project_mesh(boundary, self.surface, frame.cell_size)
        if self._body is not None:
            vertices = smooth_without_shrinking(Mesh(vertices, faces))
        if self._is_symmetric:
            vertices = symmetrise_exactly(vertices, boundary.vertices)
        return self._clip_to_floor(vertices, faces)


def reconstruct_surface(
    model: PointModel,
    recipe: Recipe,
    points: FloatArray,
    present_mask: BoolArray | None = None,
    duplicates: DuplicatedPoints | None = None,
) -> Mesh:
    """Return a closed manifold mesh of outward quads around a shape, in metres.

    The arguments are those of `upsample_points`.
    """
    return Reconstruction(model, recipe, points, present_mask, duplicates).surface
