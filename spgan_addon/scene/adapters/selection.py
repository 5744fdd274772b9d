"""Selecting objects, and switching between Object Mode and Edit Mode."""

from collections.abc import Sequence

import bpy
from bpy.types import Object

from .. import names
from ..accessors import cast_array, get_scene, get_view_layer, require_value


def enter_edit_mode() -> None:
    """Enter Edit Mode with vertex selection for a point shape, and face selection for a mesh."""
    if bpy.context.mode != "EDIT_MESH":
        bpy.ops.object.mode_set(mode="EDIT")
    has_faces = names.find_surface_root(get_view_layer().objects.active) is not None
    select_mode = (not has_faces, False, has_faces)
    # In Blender 4.2.0, reading `bpy.context.tool_settings` makes the scene the context's owner.
    # After a file load or an undo, setting a property of the window then writes to freed memory.
    require_value(get_scene().tool_settings).mesh_select_mode = cast_array(select_mode)


def enter_object_mode() -> None:
    """Switch to Object Mode from any other mode."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


def select_only(objects: Sequence[Object]) -> None:
    """Replace the selection with `objects`, and make the first of them active.

    For a hidden shape, its surface is selected.
    """
    objects = [names.find_displayed_object(obj) for obj in objects]
    for obj in require_value(bpy.context.selected_objects):
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    get_view_layer().objects.active = objects[0]


def select_for_editing(shapes: Sequence[Object]) -> None:
    """Select `shapes`, or the objects of the surfaces through which the user works on them."""
    objects = [get_view_layer().objects.active, *require_value(bpy.context.selected_objects)]
    surfaces = {names.resolve_shape(obj): obj for obj in map(names.find_surface_root, objects)}
    targets = []
    for shape in shapes:
        obj = shape if shape in objects else surfaces.get(shape)
        obj = obj or names.find_displayed_object(shape)
        targets += names.list_surface_objects(obj) if names.is_surface(obj) else [obj]
    select_only(targets)
