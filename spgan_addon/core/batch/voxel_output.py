"""A voxel model's shape in a batch: its occupancy grid, or a mesh of that grid."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..common.array_types import BoolArray, FloatArray
from ..formats import shape_writers
from ..formats.export_formats import BINVOX, VOX, ExportFormat
from ..formats.vox_writer import VoxelGrid, encode_vox
from ..geometry.asset_mesh import AssetMesh
from ..geometry.boxes import compute_centred_slices
from ..geometry.mesh import Mesh
from ..geometry.voxel_mesh import build_voxel_mesh
from ..models.voxel_model import VoxelModel
from ..recipe import Recipe
from .job_settings import Item, Settings, format_shape_name
from .shape_output import build_base_recipe, reject_settings
from .surface_output import apply_surface_settings, compute_palette_colours

if TYPE_CHECKING:
    from ..assembly.library import PartLibrary


@dataclass(eq=False)
class VoxelOutput:
    """The `ShapeOutput` of a voxel model."""

    model: VoxelModel
    settings: Settings
    item: Item
    library: "PartLibrary | None" = None

    is_point_cloud = False
    normals = None

    def check_settings(self) -> None:
        reject_settings(self.settings, ["points", "part"], self.model.name)
        self._compute_seed_latent(self.item.seed)  # Validates the remaining settings.
        if self.library:
            self.library.find_category_sources(self.model.resolve_category(self.settings.category))

    def _compute_seed_latent(self, seed: int) -> FloatArray:
        """Return the latent of `seed`, followed by the category and box conditions."""
        settings = self.settings
        latent = self.model.latent(seed, settings.category, settings.variety)
        return self.model.build_conditioning_vector(latent, settings.category, settings.size)

    @cached_property
    def base_recipe(self) -> Recipe:
        return build_base_recipe(self, self._compute_seed_latent)

    @property
    def box_size(self) -> FloatArray:
        """The (3,) size in metres: the requested one, or the category's default."""
        size = self.settings.size
        return np.array(
            self.model.get_default_size(self.settings.category) if size is None else size
        )

    @cached_property
    def generator_output(self) -> FloatArray:
        """The (32, 32, 32) density."""
        return self.model.generate_density(self.base_recipe.base.latent)

    @cached_property
    def grid(self) -> BoolArray:
        """The (32, 32, 32) occupancy, indexed x, y, z."""
        return np.asarray(self.generator_output > self.model.threshold)

    @cached_property
    def asset_mesh(self) -> AssetMesh | None:
        if not self.settings.surface:
            return None
        vector = self.base_recipe.base.latent
        occupancy = self.grid[compute_centred_slices(self.model.compute_cell_counts(vector))]
        if self.library is None:
            from ..reconstruction.asset_meshes import reconstruct_voxel_mesh

            mesh = reconstruct_voxel_mesh(occupancy, self.box_size)
        else:
            from ..assembly.voxel_assembly import assemble_voxel_shape

            mesh = assemble_voxel_shape(
                self.library,
                self.model.decode_category(vector),
                occupancy,
                self.box_size,
                is_rotated=bool(self.model.decode_condition(vector).is_rotated),
                seed=self.base_recipe.base.seed,
            ).mesh
        return apply_surface_settings(mesh, self.settings)

    @cached_property
    def mesh(self) -> Mesh:
        if self.asset_mesh is None:
            return build_voxel_mesh(self.grid, self.box_size, False)
        return Mesh(self.asset_mesh.vertices, self.asset_mesh.faces)

    @property
    def colours(self) -> FloatArray | None:
        if self.asset_mesh is None or self.library is None:
            return None
        return compute_palette_colours(self.asset_mesh, self.settings)

    def encode_array(self, export_format: ExportFormat) -> bytes:
        """Encode `grid` as binvox, VOX or NPY."""
        if export_format is VOX:
            name = format_shape_name(self.model.name, self.settings, self.item)
            return encode_vox([VoxelGrid(name, self.grid)])
        if export_format is BINVOX:
            return shape_writers.encode_binvox(self.grid, float(self.box_size.max()))
        return shape_writers.encode_npy(self.grid)
