"""Writing one file of a batch: by an encoder of `core` where there is one, and else by Blender."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from ..common.errors import SpganError
from ..formats import export_formats, gltf_writer, shape_writers
from ..formats.asset_writers import encode_asset_obj
from ..formats.export_formats import ExportFormat
from ..formats.game_options import GameOptions
from ..formats.gltf_materials import is_exact_in_gltf
from ..formats.pbr_materials import PbrChannels, convert_role_material
from ..formats.png import encode_png
from ..geometry import rasteriser
from ..geometry.asset_mesh import AssetMesh
from ..palettes import DEFAULT_PALETTE
from .host import BlenderWriter
from .job_settings import format_shape_name
from .shape_output import ShapeOutput

CONTACT_SHEET_COLUMN_COUNT = 10
VOXEL_MATERIAL_ROLE = "wood"

logger = logging.getLogger(__name__)


def get_shape_name(shape: ShapeOutput) -> str:
    """Return the name of the object of `shape`, such as "chair-000003"."""
    return format_shape_name(shape.model.name, shape.settings, shape.item)


def get_shape_palette(shape: ShapeOutput) -> str:
    """Return the name of the palette of `shape`."""
    return shape.settings.palette or DEFAULT_PALETTE


def render_shape_image(shape: ShapeOutput, image_size: int = 200) -> rasteriser.ImageArray:
    """Render `shape` as an (`image_size`, `image_size`, 4) RGBA image."""
    if shape.is_point_cloud:
        return rasteriser.render_points(shape.mesh.vertices, shape.colours, image_size)
    if shape.settings.library and (mesh := shape.asset_mesh) is not None:
        from ..browsing.thumbnails import render_thumbnail

        return render_thumbnail(mesh, get_shape_palette(shape), image_size)
    return rasteriser.render_mesh(shape.mesh, shape.colours, image_size)


def _encode_shapes(shapes: Sequence[ShapeOutput], export_format: ExportFormat) -> bytes:
    """Return the contents of a file in a format that has no materials."""
    if export_format is export_formats.PNG:
        images = [render_shape_image(shape) for shape in shapes]
        return encode_png(rasteriser.build_contact_sheet(images, CONTACT_SHEET_COLUMN_COUNT))
    (shape,) = shapes
    if export_format is export_formats.GLTF:
        points = shape.mesh.vertices
        name = get_shape_name(shape)
        return gltf_writer.encode_point_glb(name, points, shape.colours, shape.normals)
    if export_format is export_formats.PLY:
        return shape_writers.encode_ply(shape.mesh, shape.colours, shape.normals)
    if export_format is export_formats.OBJ:
        if (asset_mesh := shape.asset_mesh) is not None:
            return encode_asset_obj(asset_mesh)
        return shape_writers.encode_obj(shape.mesh, shape.normals)
    if export_format is export_formats.STL:
        return shape_writers.encode_stl(shape.mesh)
    return shape.encode_array(export_format)


class FileEncoder:
    """Writes the files of one format. It raises SpganError if that needs an absent Blender."""

    def __init__(
        self,
        export_format: ExportFormat,
        options: GameOptions,
        load_blender_writer: Callable[[], BlenderWriter],
    ) -> None:
        self.format = export_format
        self.options = options
        self._load_blender_writer = load_blender_writer
        self._approximated_names: set[str] = set()
        if export_format.needs_blender:
            load_blender_writer()

    @cached_property
    def _has_blender(self) -> bool:
        try:
            self._load_blender_writer()
        except SpganError:
            return False
        return True

    def _needs_blender(self, materials: Sequence[PbrChannels]) -> bool:
        """Return whether Blender has to bake or convert `materials` for a glTF file."""
        if self.options.atlas_size:
            return any(material.find_varying_channels() for material in materials)
        inexact_names = {item.name for item in materials if not is_exact_in_gltf(item)}
        if inexact_names and self._has_blender:
            return True
        for name in sorted(inexact_names - self._approximated_names):
            logger.warning("the material '%s' is approximated; Blender converts more of it", name)
        self._approximated_names |= inexact_names
        return False

    def _write_asset(self, shape: ShapeOutput, path: Path) -> None:
        # These load scipy's spatial package, which takes as long as 50 point clouds.
        from ..game_assets.atlas import apply_atlas
        from ..game_assets.building import build_game_asset, build_nodes
        from ..geometry.triangle_meshes import build_flat_mesh

        palette = get_shape_palette(shape)
        engine = self.options.engine
        asset = build_game_asset(
            engine.format_asset_name(get_shape_name(shape)),
            shape.asset_mesh or build_flat_mesh(shape.mesh, VOXEL_MATERIAL_ROLE),
            self.options,
        )

        def get_material(mesh: AssetMesh, role: str) -> PbrChannels:
            return convert_role_material(mesh, palette, role)

        materials = [get_material(asset.lods[0], role) for role in asset.lods[0].material_roles]
        if self.format.needs_blender or self._needs_blender(materials):
            self._load_blender_writer().write_asset(asset, path, engine, palette)
            return
        if asset.atlas:
            asset = apply_atlas(asset, materials, engine, is_for_gltf=True)
        path.write_bytes(gltf_writer.encode_glb(build_nodes(asset, engine), get_material))

    def write_file(self, shapes: Sequence[ShapeOutput], path: Path) -> None:
        """Write `shapes` directly to `path`."""
        is_mesh = not shapes[0].is_point_cloud
        # Without game options, Blender writes a mesh with its quads.
        is_asset = self.format is export_formats.GLTF or not self.options.is_default
        if is_mesh and is_asset:
            self._write_asset(shapes[0], path)
        elif self.format.needs_blender:
            self._load_blender_writer().write_shapes(shapes, path)
        else:
            path.write_bytes(_encode_shapes(shapes, self.format))
