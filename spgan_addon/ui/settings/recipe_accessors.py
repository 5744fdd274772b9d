"""Getters and setters that expose a mesh's recipe as properties. The recipe is the only copy.

Each `build_*_accessors` returns the `get` and `set` arguments of a `bpy.props` function.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Object, PropertyGroup

from ...core.common.errors import SpganError
from ...scene.actions.surface_sync import edit_through_surfaces
from ...scene.editing import recipe_fields
from ...scene.names import RECIPE, SURFACE_SLOTS, has_property, is_voxel_shape, resolve_shape
from ..base import surface_timer
from ..base.context import is_editing_field
from ..base.reporting import capture_warnings, format_error_message, report_error

if TYPE_CHECKING:
    from ...core.recipe import Recipe
    from ...scene.shapes.base import GeneratedShape

Accessors = dict[str, Any]


def _has_recipe(settings: PropertyGroup) -> bool:
    owner = settings.id_data
    mesh = owner.data if isinstance(owner, Object) else owner
    return mesh is not None and (has_property(mesh, RECIPE) or has_property(mesh, SURFACE_SLOTS))


def find_owner_object(settings: PropertyGroup) -> Object:
    """Return the owner of `settings`, or a user of their mesh, preferably the active object."""
    owner = settings.id_data
    if isinstance(owner, Object):
        return owner
    assert bpy.context.view_layer is not None
    active = bpy.context.view_layer.objects.active
    if active is not None and active.data == owner:
        return active
    for obj in bpy.data.objects:
        if obj.data == owner:
            return obj
    raise SpganError("the mesh is not used by any object")


def _find_shape_object(settings: PropertyGroup) -> Object:
    return resolve_shape(find_owner_object(settings))


def run_setter(settings: PropertyGroup, change: Callable[[], None]) -> None:
    """Call `change` for the owner of `settings`, update its surfaces, and report any error."""

    def list_objects() -> list[Object]:
        owner = find_owner_object(settings)
        assert bpy.context.view_layer is not None
        active = bpy.context.view_layer.objects.active
        return [active if active and resolve_shape(active) == resolve_shape(owner) else owner]

    with capture_warnings() as messages:
        try:
            with edit_through_surfaces(list_objects, defer_slow=is_editing_field()):
                change()
        except SpganError as error:
            messages.append(format_error_message(error))
    surface_timer.schedule_update()
    if messages:
        report_error(". ".join(messages))


def _view_shape(settings: PropertyGroup) -> "GeneratedShape":
    from ...scene.shapes.lookup import read_generated_shape

    return read_generated_shape(_find_shape_object(settings))


def build_recipe_accessors(
    read_value: Callable[[Any, Any], Any],
    build_recipe: Callable[[Any, Any, Any], "Recipe"],
    default: object = 0,
) -> Accessors:
    """Build a property's getter and setter.

    Args:
        read_value: Maps a shape and the property group to the property's value.
        build_recipe: Maps a shape, the property group and a new value to the edited recipe.
        default: The value where the owner is not a valid shape.
    """

    def get_value(self: PropertyGroup) -> Any:
        # Every object and mesh has these properties, including those that are not shapes.
        if not _has_recipe(self):
            return default
        try:
            return read_value(_view_shape(self), self)
        except (SpganError, IndexError):
            return default

    def set_value(self: PropertyGroup, value: Any) -> None:
        run_setter(
            self,
            lambda: recipe_fields.edit_object_recipe(
                _find_shape_object(self), lambda shape: build_recipe(shape, self, value)
            ),
        )

    return {"get": get_value, "set": set_value}


def build_base_accessors(name: str) -> Accessors:
    """Return the accessors of the base's field `name`: "seed" or "variety"."""
    return build_recipe_accessors(
        lambda shape, _: recipe_fields.get_base_field(shape, name),
        lambda shape, _, value: recipe_fields.replace_base_field(shape, name, value),
    )


def get_shape_categories(settings: PropertyGroup) -> tuple[str, ...]:
    """Return the classes of the model of a voxel shape, or () for any other owner."""
    try:
        has_categories = is_voxel_shape(_find_shape_object(settings))
        return tuple(_view_shape(settings).model.categories) if has_categories else ()
    except SpganError:
        return ()


def build_category_accessors() -> Accessors:
    """Return the accessors of a voxel shape's class, as an index into its model's classes."""
    return build_recipe_accessors(
        lambda shape, _: recipe_fields.get_category_index(shape),
        lambda shape, _, index: recipe_fields.replace_category_index(shape, index),
    )


def has_layer_seed(row: Any) -> bool:
    """Return whether the layer of a `LayerRow` was sampled from a seed."""
    try:
        return bool(recipe_fields.get_displayed_layer(_view_shape(row), row.index).seed >= 0)
    except (SpganError, IndexError):
        return False


def build_layer_accessors(name: str, default: object = 0) -> Accessors:
    """Return the accessors of the field `name` of a `LayerRow`'s layer."""
    return build_recipe_accessors(
        lambda shape, row: recipe_fields.get_layer_field(shape, row.index, name),
        lambda shape, row, value: recipe_fields.replace_layer_field(shape, row.index, name, value),
        default,
    )


def build_slider_accessors(slider_index: int, is_layer: bool) -> Accessors:
    """Return the accessors of a latent slider of the base or, with `is_layer`, of a layer."""

    def read_value(shape: "GeneratedShape", owner: Any) -> float:
        return recipe_fields.get_slider_value(
            shape, owner.index if is_layer else None, slider_index
        )

    def build_recipe(shape: "GeneratedShape", owner: Any, value: float) -> "Recipe":
        layer_index = owner.index if is_layer else None
        return recipe_fields.replace_slider_value(shape, layer_index, slider_index, value)

    return build_recipe_accessors(read_value, build_recipe)
