"""Finding the shapes that a Blender context refers to. A surface stands for its shape."""

from typing import TYPE_CHECKING

import bpy
from bpy.types import Context, Object

from ...core.common.errors import SpganError
from ...scene.names import (
    find_fill,
    find_fills,
    is_generated_shape,
    is_point_shape,
    is_voxel_shape,
    resolve_shape,
)

if TYPE_CHECKING:
    from ...scene.shapes.point_shape import PointShape

ADDON_PACKAGE = __name__.rpartition(".ui.")[0]


def get_active_object(context: Context) -> Object:
    """Return the active object, or raise `SpganError` if there is none."""
    if context.object is None:
        raise SpganError("there is no active object")
    return context.object


def get_active_shape_object(context: Context) -> Object:
    """Return the active object or, if that is a surface, its shape."""
    return resolve_shape(get_active_object(context))


def has_active_point_shape(context: Context) -> bool:
    """Return whether the active object is a point shape, or the surface of one."""
    return is_point_shape(resolve_shape(context.object))


def is_transforming() -> bool:
    """Return whether the user is moving, rotating or scaling something in any window."""
    assert bpy.context.window_manager is not None
    windows = bpy.context.window_manager.windows
    operators = (operator for window in windows for operator in window.modal_operators)
    return any(operator.bl_idname.startswith("TRANSFORM") for operator in operators)


def is_editing_field() -> bool:
    """Return whether a field in the sidebar, and not a script, is setting a property."""
    region = bpy.context.region
    return region is not None and region.type == "UI"


def list_context_objects(context: Context) -> list[Object]:
    """Return the active and the selected objects, and the fills of those that are boxes."""
    objects = [obj for obj in (context.object, *get_selected_objects(context)) if obj is not None]
    return [*objects, *find_fills(objects).values()]


def get_selected_objects(context: Context) -> list[Object]:
    """Return the selected objects."""
    return list(context.selected_objects or ())


def open_active_shape(context: Context) -> "PointShape":
    """Return the active point shape, ready for an operation."""
    from ...scene.shapes.point_shape import open_point_shape

    return open_point_shape(get_active_shape_object(context))


def find_active_shape_object(context: Context) -> Object | None:
    """Return the point or voxel shape that is active, or that fills the active box."""
    obj = resolve_shape(context.object)
    if obj is None or is_generated_shape(obj):
        return obj
    return find_fill(obj)


def find_active_voxel_object(context: Context) -> Object | None:
    """Return the voxel shape that is active, or that fills the active box."""
    obj = find_active_shape_object(context)
    return obj if is_voxel_shape(obj) else None


def find_selected_shapes(context: Context) -> list[Object]:
    """Return the selected shapes, the active one first. A box counts as its fill."""
    objects = [obj for obj in (context.object, *get_selected_objects(context)) if obj is not None]
    fills = find_fills(objects)
    shapes = (o if is_generated_shape(o) else fills.get(o) for o in map(resolve_shape, objects))
    return [obj for obj in dict.fromkeys(shapes) if obj is not None]


def find_other_selected_shapes(context: Context) -> list[Object]:
    """Return the selected point shapes, except the active one."""
    shapes = dict.fromkeys(map(resolve_shape, get_selected_objects(context)))
    return [obj for obj in shapes if is_point_shape(obj) and obj != resolve_shape(context.object)]
