"""Writing objects to a .blend file as assets, with previews, tags and catalogues."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix

from ...core.assembly.library import PartLibrary
from ...core.assembly.lookup import load_library
from ...core.assembly.recipe_assembly import assemble_recipe
from ...core.assembly.tags import get_mesh_tags
from ...core.browsing.thumbnails import render_thumbnail
from ...core.common.array_types import FloatArray
from ...core.common.errors import SpganError
from ...core.formats import export_formats
from ...core.formats.asset_catalogues import ensure_catalogues, format_catalogue_path
from ...core.geometry import rasteriser
from ...core.geometry.asset_mesh import merge_asset_meshes
from ...core.models.point_model import PointModel
from ...core.models.voxel_model import VoxelModel
from ...core.recipe import Recipe
from .. import names
from ..accessors import cast_array, require_value
from ..adapters.mesh_conversion import apply_matrix
from ..shapes import creation
from ..shapes.point_shape import PointShape
from ..shapes.voxel_shape import VoxelShape
from ..surfaces import embedding
from ..surfaces.libraries import locate_library
from ..surfaces.matched_meshes import add_matched_source
from ..surfaces.records import read_record
from . import colours, scene_state
from .game_assets import read_object_mesh
from .proxies import Proxy, create_proxies
from .sources import group_sources
from .spaces import compute_pivot

PREVIEW_SIZE = 128


class LibraryAsset(NamedTuple):
    """A temporary object or collection, and what the Asset Browser shows of it.

    Attributes:
        datablock: What is written.
        category: A model's name or a voxel category. It is the catalogue and the first tag.
        tags: Further tags.
        terms: The licence of the model.
        preview: A (`PREVIEW_SIZE`, `PREVIEW_SIZE`, 4) RGBA image.
    """

    datablock: Object | Collection
    category: str
    tags: Sequence[str]
    terms: str
    preview: rasteriser.ImageArray


def list_part_tags(
    library: PartLibrary,
    model: PointModel | VoxelModel,
    recipe: Recipe,
    box_size: FloatArray | None = None,
) -> list[str]:
    """Return tags such as "legs: tapered". The arguments are those of `assemble_recipe`."""
    tags = get_mesh_tags(library, assemble_recipe(library, model, recipe, box_size))
    return [f"{key}: {value}".replace("_", " ") for key, value in sorted(tags.items()) if value]


def _list_surface_tags(surface: Object, shape: PointShape | VoxelShape) -> list[str]:
    record = read_record(surface)
    tags = [record.options.palette]
    box_size = (
        shape.size / creation.get_units_per_metre() if isinstance(shape, VoxelShape) else None
    )
    # A surface stays usable without its library, and so does its asset.
    with suppress(SpganError):
        if record.library_name:
            library = add_matched_source(load_library(locate_library(record)), shape.mesh)
            tags += list_part_tags(library, shape.model, shape.recipe, box_size)
    return tags


def _find_library_root(directory: Path) -> Path:
    """Return the asset library that contains `directory`. Blender reads only its catalogue file."""
    libraries = cast_array(require_value(bpy.context.preferences).filepaths.asset_libraries)
    roots = [Path(library.path).resolve() for library in libraries if library.path]
    return next((root for root in roots if directory.resolve().is_relative_to(root)), directory)


def write_library(assets: Sequence[LibraryAsset], path: Path) -> None:
    """Mark `assets`, write them directly to `path`, and add their catalogues to the library."""
    catalogue_paths = [format_catalogue_path(asset.category) for asset in assets]
    catalogue_ids = ensure_catalogues(_find_library_root(path.parent), catalogue_paths)
    for asset, catalogue_path in zip(assets, catalogue_paths, strict=True):
        asset.datablock.asset_mark()
        asset_data = require_value(asset.datablock.asset_data)
        asset_data.catalog_id = catalogue_ids[catalogue_path]
        asset_data.license = asset.terms or asset_data.license
        for tag in filter(None, [asset.category, *asset.tags]):
            asset_data.tags.new(tag, skip_if_exists=True)
        preview = require_value(asset.datablock.preview_ensure())
        preview.image_size = cast_array((PREVIEW_SIZE, PREVIEW_SIZE))
        pixels = asset.preview[::-1].ravel() / np.float32(255)
        preview.image_pixels_float.foreach_set(cast_array(pixels))
    datablocks = {asset.datablock for asset in assets}
    try:
        bpy.data.libraries.write(
            str(path),
            cast_array(datablocks),
            path_remap="RELATIVE_ALL",
            fake_user=True,
            compress=True,
        )
    except RuntimeError as error:
        raise OSError(str(error)) from None


def _render_preview(proxies: Sequence[Proxy], pivot: Matrix) -> rasteriser.ImageArray:
    if not any(proxy.has_faces for proxy in proxies):
        positions, point_colours, _, _ = proxies[0].read_points()
        positions = apply_matrix(positions, pivot.inverted())
        return rasteriser.render_points(positions, point_colours, PREVIEW_SIZE)
    parts = [read_object_mesh(proxy) for proxy in proxies if proxy.has_faces]
    meshes = [part.mesh.apply_transform(np.array(pivot.inverted() @ part.matrix)) for part in parts]
    role_colours = {
        role: (
            colours.get_constant_colour(material)
            or cast_array(material.diffuse_color if material else colours.DEFAULT_COLOUR)
        )[:3]
        for part in parts
        for role, material in part.materials.items()
    }
    return render_thumbnail(
        merge_asset_meshes(meshes), resolution=PREVIEW_SIZE, role_colours={**role_colours}
    )


def _copy_object(source: Object, parent: Object | None, matrix: Matrix) -> Object:
    """Return a visible copy that shares the data of `source`, and depends on no other object."""
    copy = require_value(source.copy())
    copy.animation_data_clear()
    copy.constraints.clear()
    copy.hide_render = False
    for name in names.FILLS_BOX, names.VARIATION:
        copy.pop(name, None)
    creation.set_parent(copy, parent, matrix)
    return copy


def _create_asset(owner: Object, proxies: Sequence[Proxy], stack: ExitStack) -> LibraryAsset:
    """Copy `owner` to the origin, with its shape and part objects. `stack` restores the names."""
    pivot = compute_pivot(owner, [proxy.read_points().positions for proxy in proxies])
    copy = _copy_object(owner, None, pivot.inverted() @ owner.matrix_world)
    stack.enter_context(scene_state.use_name(copy, owner.name, bpy.data.objects))
    datablock: Object | Collection = copy
    shape = names.resolve_shape(owner)
    if shape != owner:
        shape_copy = _copy_object(shape, None, Matrix())
        stack.enter_context(scene_state.use_name(shape_copy, shape.name, bpy.data.objects))
        copy[names.SURFACE_SHAPE] = shape_copy
        embedding.embed_shape(shape_copy, copy)
        if part_objects := names.find_part_objects(owner):
            datablock = bpy.data.collections.new("Asset")
            stack.enter_context(scene_state.use_name(datablock, copy.name, bpy.data.collections))
            datablock.objects.link(copy)
            for part in part_objects.values():
                part_copy = _copy_object(part, copy, part.matrix_local)
                stack.enter_context(scene_state.use_name(part_copy, part.name, bpy.data.objects))
                datablock.objects.link(part_copy)
    preview = _render_preview(proxies, pivot)
    if not names.is_generated_shape(shape):
        return LibraryAsset(datablock, "", [], "", preview)
    generated = VoxelShape(shape) if names.is_voxel_shape(shape) else PointShape(shape)
    category = generated.category if isinstance(generated, VoxelShape) else generated.model.name
    tags = _list_surface_tags(owner, generated) if shape != owner else []
    return LibraryAsset(datablock, category, tags, generated.model.file.card.terms, preview)


def write_selection(sources: Sequence[Object], path: Path) -> None:
    """Write copies of `sources` directly to `path` as assets. A shape stays editable there."""
    with create_proxies(sources, export_formats.BLEND) as group, ExitStack() as stack:
        group.freeze_proxies()
        proxies = {proxy.source: proxy for proxy in group.proxies}
        assets = [
            _create_asset(owner, [proxies[obj] for obj in members], stack)
            for owner, members in group_sources(list(proxies)).items()
        ]
        write_library(assets, path)
