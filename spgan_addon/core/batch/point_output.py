"""A point model's shape in a batch: its native points, a dense point cloud or a surface."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .. import edits
from ..common.array_types import FloatArray
from ..edits.part_edits import resolve_part_weights
from ..formats import shape_writers
from ..formats.export_formats import ExportFormat
from ..formats.shape_writers import NO_FACES
from ..geometry import boxes
from ..geometry.asset_mesh import AssetMesh
from ..geometry.mesh import Mesh, normalise_vectors
from ..models.point_model import PointModel
from ..recipe import Recipe
from ..shaping.evaluation import points_of
from .job_settings import Item, Settings
from .shape_output import build_base_recipe, reject_settings
from .surface_output import apply_surface_settings, compute_palette_colours, rescale_mesh

if TYPE_CHECKING:
    from ..assembly.library import PartLibrary
    from ..description.search import ShapeSearch

# Prevents a division by zero on an axis where a cloud is flat.
MIN_EXTENT = 1e-30


def _compute_extents(points: FloatArray) -> FloatArray:
    return np.ptp(points, axis=0).clip(MIN_EXTENT)


@dataclass(eq=False)
class PointOutput:
    """The `ShapeOutput` of a point model. Modules that only some settings need load on demand."""

    model: PointModel
    settings: Settings
    item: Item
    library: "PartLibrary | None" = None
    search: "ShapeSearch | None" = None

    def check_settings(self) -> None:
        reject_settings(self.settings, ["category"], self.model.name)
        # Both calls validate their arguments.
        if self.settings.part:
            resolve_part_weights(self.model, edits.new_recipe(self.model, 0), self.settings.part)
        self._compute_seed_latent(self.item.seed)

    def _compute_seed_latent(self, seed: int) -> FloatArray:
        latent = self.model.latent(seed, self.settings.variety)
        if self.settings.size is None:
            return latent
        from ..edits.box_fitting import fit_latent_to_proportions

        return fit_latent_to_proportions(
            self.model,
            latent,
            boxes.compute_log_proportions(boxes.validate_box_size(self.settings.size)),
        )

    @cached_property
    def base_recipe(self) -> Recipe:
        return build_base_recipe(self, self._compute_seed_latent)

    @cached_property
    def recipe(self) -> Recipe:
        """The recipe that reproduces the shape, with the edits of a description or a variation."""
        if self.search:
            return self.search.build_match(self.item.seed).recipe
        part_name = self.settings.part
        if self.item.variation is None or not part_name:
            return self.base_recipe
        return edits.resample_part(self.model, self.base_recipe, part_name, self.item.variation)

    @property
    def is_point_cloud(self) -> bool:
        return not self.settings.surface

    @property
    def _needs_postprocessing(self) -> bool:
        settings = self.settings
        return bool(settings.surface or settings.points or settings.part or self.recipe.layers)

    @cached_property
    def _native_points(self) -> FloatArray:
        """One point per sphere point, in metres and standing on the floor."""
        if self.search or self.recipe.layers:
            return points_of(self.model, self.recipe)
        return self.model.convert_to_grounded_points(self.generator_output, self.recipe.base.latent)

    @cached_property
    def _metric_surface(self) -> AssetMesh:
        if self.library is None:
            from ..reconstruction.asset_meshes import reconstruct_asset_mesh

            mesh = reconstruct_asset_mesh(self.model, self.recipe, self._native_points)
        else:
            from ..assembly.point_assembly import assemble_point_shape

            mesh = assemble_point_shape(self.library, self.model, self.recipe).mesh
        return apply_surface_settings(mesh, self.settings)

    @cached_property
    def asset_mesh(self) -> AssetMesh | None:
        if not self.settings.surface:
            return None
        return rescale_mesh(self._metric_surface, self.mesh.vertices)

    @cached_property
    def _metric_geometry(self) -> tuple[Mesh, FloatArray]:
        """The surface or point cloud in metres, and its (N, 4) vertex colours."""
        if self.settings.surface:
            surface = self._metric_surface
            mesh = Mesh(surface.vertices, surface.faces)
            if self.library is not None:
                return mesh, compute_palette_colours(surface, self.settings)
            from ..reconstruction.binding import build_interpolation_matrix

            interpolation_matrix = build_interpolation_matrix(self._native_points, mesh.vertices)
            return mesh, interpolation_matrix @ self.model.colours
        if self.settings.points:
            from ..reconstruction import dense_sampling

            cloud = dense_sampling.sample_exact_count(
                self.model, self.recipe, self._native_points, self.settings.points
            )
            return Mesh(cloud.points, NO_FACES), self.model.colours[cloud.anchors]
        return Mesh(self._native_points, NO_FACES), self.model.colours

    @cached_property
    def generator_output(self) -> FloatArray:
        """The (N, 3) output of the generator for the base latent, in its own units."""
        return self.model.generate(latents=self.base_recipe.base.latent)

    @cached_property
    def mesh(self) -> Mesh:
        settings = self.settings
        if not (settings.real_size or settings.size or self._needs_postprocessing):
            return Mesh(self.generator_output, NO_FACES)
        vertices, faces = self._metric_geometry[0]
        if settings.size:
            vertices = boxes.fit_points_to_box(vertices, np.array(settings.size))
        elif not settings.real_size:
            floor_height = self.generator_output[:, 2].min()
            floor_offset = np.array([0, 0, floor_height], np.float32)
            scale = self.model.predict_scale(self.base_recipe.base.latent)
            vertices = vertices / scale + floor_offset
        return Mesh(vertices.astype(np.float32), faces)

    @property
    def colours(self) -> FloatArray:
        return self._metric_geometry[1] if self._needs_postprocessing else self.model.colours

    @property
    def normals(self) -> FloatArray | None:
        """The (N, 3) unit normals of a dense point cloud, or None for any other output."""
        if not self.settings.points:
            return None
        from ..reconstruction.binding import sample_surface_normals
        from ..reconstruction.surfaces import reconstruct_surface

        surface = reconstruct_surface(self.model, self.recipe, self._native_points)
        metric_points = self._metric_geometry[0].vertices
        axis_scales = _compute_extents(self.mesh.vertices) / _compute_extents(metric_points)
        return normalise_vectors(
            sample_surface_normals(surface, metric_points) / axis_scales
        ).astype(np.float32)

    def compute_point_radius(self) -> float:
        """Return the display radius of a point in metres: the mean nearest-neighbour distance."""
        from scipy.spatial import KDTree

        points = self.mesh.vertices if len(self.mesh.vertices) > 1 else self._native_points
        distances, _ = KDTree(points).query(points, k=[2])
        return float(distances.mean())

    def encode_array(self, export_format: ExportFormat) -> bytes:
        """Encode (N, 3) positions, or (N, 6) with normals. NPY is the only such format."""
        positions = self.mesh.vertices
        normals = self.normals
        return shape_writers.encode_npy(
            positions if normals is None else np.hstack([positions, normals])
        )
