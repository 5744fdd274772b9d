"""The palette, role materials and leg style of meshes."""

from dataclasses import replace
from typing import NamedTuple

from bpy.types import Material, Object

from ...core.common.errors import SpganError
from ...core.refinement.style import LegStyle, apply_leg_style, get_leg_style
from .. import names
from ..shapes import keying, storage
from ..shapes.point_shape import PointShape, open_point_shape
from ..surfaces import lifecycle, material_slots
from ..surfaces.records import read_record
from .part_choices import find_shape_library


class Style(NamedTuple):
    """What Match Style copies.

    Attributes:
        legs: The style of the legs, or None if the shape has none.
        palette: The name of the palette, or "" if the shape has no mesh.
        materials: The user's materials by role.
    """

    legs: LegStyle | None
    palette: str
    materials: dict[str, Material | None]


def _list_editable_surfaces(shape: Object) -> list[Object]:
    surfaces = names.find_surfaces(shape)
    if not surfaces:
        raise SpganError(f"'{shape.name}' has no mesh; use Make Surface first")
    for surface in surfaces:
        storage.check_editable(surface)
    return surfaces


def set_palette(shape: Object, palette: str) -> None:
    """Give the meshes of `shape` the `palette`. They are stale afterwards."""
    for surface in _list_editable_surfaces(shape):
        lifecycle.set_options(surface, replace(read_record(surface).options, palette=palette))


def set_role_material(shape: Object, role: str, material: Material | None) -> None:
    """Use `material` for `role` in the meshes of `shape`, or the palette's if it is None."""
    for surface in _list_editable_surfaces(shape):
        for obj in names.list_surface_objects(surface):
            material_slots.set_user_material(obj, role, material)


def read_style(shape: Object) -> Style:
    """Return the style of the point or voxel `shape`, or raise SpganError if it has none."""
    legs = None
    if names.is_point_shape(shape):
        point_shape = PointShape(shape)
        if library := find_shape_library(point_shape):
            legs = get_leg_style(library, point_shape.model, point_shape.recipe)
    surface = next(iter(names.find_surfaces(shape)), None)
    if surface is None:
        if legs is None:
            raise SpganError(f"'{shape.name}' has neither legs nor a mesh, so it has no style")
        return Style(legs, "", {})
    materials: dict[str, Material | None] = {}
    for obj in names.list_surface_objects(surface):
        materials |= material_slots.read_user_materials(obj)
    return Style(legs, read_record(surface).options.palette, materials)


def apply_style(shape: Object, style: Style) -> None:
    """Give the point or voxel `shape` those properties of `style` that it can have."""
    if style.legs and names.is_point_shape(shape):
        point_shape = open_point_shape(shape)
        if library := find_shape_library(point_shape):
            arguments = point_shape.model, point_shape.recipe, style.legs
            recipe = apply_leg_style(library, *arguments, point_shape.stored.tracks)
            keying.edit_with_auto_key(point_shape, recipe)
    if style.palette and names.find_surfaces(shape):
        set_palette(shape, style.palette)
        for role, material in style.materials.items():
            set_role_material(shape, role, material)
