"""Typed access to Blender data that its type stubs declare as optional or as a union."""

from typing import Any, TypeVar, cast

import bpy
from bpy.types import Mesh, Object

Value = TypeVar("Value")


def require_value(value: Value | None) -> Value:
    """Return `value`, which the caller knows not to be None."""
    assert value is not None
    return value


def cast_array(values: object) -> Any:
    """Return `values` untyped, since the stubs do not declare Blender's arrays as sequences."""
    return values


def get_mesh(obj: Object) -> Mesh:
    """Return the data of `obj`, which must be a mesh object."""
    return cast(Mesh, obj.data)


def get_elements(attribute: bpy.types.Attribute) -> bpy.types.bpy_prop_collection:
    """Return the values of `attribute`, which only its subclasses declare."""
    return cast(bpy.types.FloatAttribute, attribute).data


def get_scene() -> bpy.types.Scene:
    """Return the active scene."""
    return require_value(bpy.context.scene)


def get_view_layer() -> bpy.types.ViewLayer:
    """Return the active view layer."""
    return require_value(bpy.context.view_layer)
