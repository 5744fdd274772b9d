"""The batch outputs that need Blender: FBX, USD, asset libraries and baked textures."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import bpy
import numpy as np
from bpy.types import NodesModifier, Object
from mathutils import Matrix

from ...core.batch.encoding import get_shape_name, get_shape_palette, render_shape_image
from ...core.batch.point_output import PointOutput
from ...core.batch.shape_output import ShapeOutput
from ...core.batch.voxel_output import VoxelOutput
from ...core.formats.export_formats import BLEND
from ...core.formats.game_options import Engine
from ...core.game_assets.building import GameAsset
from .. import names
from ..accessors import cast_array, get_mesh, get_scene
from ..adapters import mesh_conversion, selection
from ..adapters.compatibility import set_input
from ..display import materials
from ..display.palette_materials import get_role_material
from ..shapes import creation
from ..shapes.voxel_shape import add_voxel_shape
from ..surfaces.plain_objects import add_mesh_object
from . import game_assets, scene_state, stills
from .asset_library import PREVIEW_SIZE, LibraryAsset, list_part_tags, write_library
from .proxies import RADIUS_ATTRIBUTE


def _create_mesh_object(shape: ShapeOutput, name: str) -> Object:
    """Link an object with the final geometry, colours and material of `shape` to the scene."""
    if (asset_mesh := shape.asset_mesh) is not None:
        return add_mesh_object(asset_mesh, name, get_shape_palette(shape), get_scene().collection)
    mesh = shape.mesh
    colours = shape.colours
    obj = bpy.data.objects.new(name, mesh_conversion.create_mesh(name, mesh))
    get_scene().collection.objects.link(obj)
    if isinstance(shape, PointOutput) and shape.is_point_cloud:
        radii = np.full(len(mesh.vertices), shape.compute_point_radius())
        mesh_conversion.write_point_attribute(get_mesh(obj), RADIUS_ATTRIBUTE, "FLOAT", radii)
        if (normals := shape.normals) is not None:
            mesh_conversion.write_point_attribute(
                get_mesh(obj), names.NORMAL, "FLOAT_VECTOR", normals
            )
    if colours is not None:
        mesh_conversion.set_colours(get_mesh(obj), names.DISPLAY_COLOUR, colours)
    get_mesh(obj).materials.append(
        materials.get_voxel_material()
        if colours is None
        else materials.get_vertex_colour_material()
    )
    return obj


def _create_asset(shape: ShapeOutput, name: str) -> LibraryAsset:
    """Create an asset with a preview. It is an editable shape, except for a surface."""
    if isinstance(shape, VoxelOutput) and not shape.settings.surface:
        obj = add_voxel_shape(shape.model, shape.base_recipe.base)
        set_input(cast(NodesModifier, obj.modifiers[0]), "Smooth", False)
        obj.matrix_basis = Matrix.LocRotScale(
            (0, 0, shape.box_size[2] / 2), None, cast_array(shape.box_size / 2)
        )
    elif isinstance(shape, PointOutput) and shape.is_point_cloud:
        obj = creation.add_point_shape(shape.model, shape.recipe)
        if shape.settings.size:
            obj.scale = cast_array(
                shape.settings.size / np.ptp(mesh_conversion.read_positions(get_mesh(obj)), axis=0)
            )
    else:
        obj = _create_mesh_object(shape, name)
    obj.name = name
    category = shape.settings.category or shape.model.name
    tags = [get_shape_palette(shape)] if shape.settings.surface else []
    if isinstance(shape, PointOutput) and shape.library:
        tags += list_part_tags(shape.library, shape.model, shape.recipe)
    elif isinstance(shape, VoxelOutput) and shape.library:
        tags += list_part_tags(shape.library, shape.model, shape.base_recipe, shape.box_size)
    preview = render_shape_image(shape, PREVIEW_SIZE)
    # A variation that is recombined from the user's assets has no model.
    terms = shape.model.file.card.terms if isinstance(shape, PointOutput | VoxelOutput) else ""
    return LibraryAsset(obj, category, tags, terms, preview)


def write_shapes(shapes: Sequence[ShapeOutput], path: Path) -> None:
    """Write `shapes` to `path` in the format of its suffix. See `core.batch.host.BlenderWriter`."""
    selection.enter_object_mode()
    with scene_state.remove_new_datablocks():
        if path.suffix == BLEND.suffix:
            write_library([_create_asset(shape, get_shape_name(shape)) for shape in shapes], path)
        else:
            objects = [_create_mesh_object(shape, get_shape_name(shape)) for shape in shapes]
            stills.write_objects(objects, path, metres_per_unit=1)


def write_asset(asset: GameAsset, path: Path, engine: Engine, palette: str) -> None:
    """Write `asset` to `path` in the format of its suffix. See `core.batch.host.BlenderWriter`."""
    selection.enter_object_mode()
    mesh = asset.lods[0]
    with scene_state.remove_new_datablocks():
        role_materials = {
            role: get_role_material(mesh, palette, role) for role in mesh.material_roles
        }
        scene_asset = game_assets.SceneAsset(asset, {**role_materials}, Matrix(), Matrix())
        scene_asset = game_assets.bake_atlas(scene_asset, engine, path)
        game_assets.write_assets([scene_asset], path, engine)
