"""Reading and replacing single fields of a shape's recipe, for the properties that expose them.

Each `replace_*` function returns a new recipe and leaves the shape unchanged. Registration imports
this module, so modules that need numpy are imported inside the functions.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from bpy.types import Object

from ...core.common.errors import SpganError
from ..names import is_point_shape, is_voxel_shape

if TYPE_CHECKING:
    from ...core.common.array_types import FloatArray
    from ...core.exploring import Sliders
    from ...core.recipe import PartLayer, Recipe
    from ..shapes.base import GeneratedShape
    from ..shapes.point_shape import PointShape
    from ..shapes.voxel_shape import VoxelShape


def edit_object_recipe(obj: Object, build_recipe: Callable[["GeneratedShape"], "Recipe"]) -> None:
    """Give the shape `obj` the recipe that `build_recipe` returns for it, with auto keying."""
    from ..shapes import keying
    from ..shapes.lookup import open_generated_shape

    shape = open_generated_shape(obj)
    keying.key_displaced_edit(shape)
    keying.edit_with_auto_key(shape, refit_points(shape, build_recipe(shape)))


def get_base_field(shape: "GeneratedShape", name: str) -> float:
    """Return the base's "seed" or "variety". A base without a seed gives 0."""
    return max(getattr(shape.recipe.base, name), 0)


def replace_base_field(shape: "GeneratedShape", name: str, value: Any) -> "Recipe":
    """Return the recipe with `value` as the base's "seed" or "variety"."""
    if value == getattr(shape.recipe.base, name):
        return shape.recipe
    if name == "seed":
        return build_recipe_with_seed(shape, value)
    return shape.build_recipe_with_variety(value)


def get_category_index(shape: "VoxelShape") -> int:
    """Return the index of the shape's class in its model's classes, or 0 for a point shape."""
    return list(shape.model.categories).index(shape.category) if is_voxel_shape(shape.obj) else 0


def replace_category_index(shape: "VoxelShape", index: int) -> "Recipe":
    """Return the recipe with the same seed and the model's class at `index`."""
    if not is_voxel_shape(shape.obj):
        raise SpganError(f"'{shape.obj.name}' is a point shape; only a voxel shape has a class")
    seed = max(shape.recipe.base.seed, 0)
    return shape.build_recipe_with_seed(seed, list(shape.model.categories)[index])


def get_displayed_layer(shape: "GeneratedShape", layer_index: int) -> "PartLayer":
    """Return a layer at the current frame. An unkeyed layer of another frame has influence 0."""
    stored_layer = shape.stored.recipe.layers[layer_index]
    matches = (layer for layer in shape.recipe.layers if layer.id == stored_layer.id)
    return next(matches, None) or replace(stored_layer, influence=0.0)


def get_layer_field(shape: "GeneratedShape", layer_index: int, name: str) -> Any:
    """Return the field `name` of a layer. A layer without a seed gives the seed 0."""
    value = getattr(get_displayed_layer(shape, layer_index), name)
    return max(value, 0) if name == "seed" else value


def replace_layer_field(shape: "PointShape", layer_index: int, name: str, value: Any) -> "Recipe":
    """Return the recipe with `value` in the field `name` of a layer."""
    from ...core.edits import layer_edits, part_edits

    recipe = shape.recipe
    if layer_index >= len(recipe.layers):
        raise SpganError(f"'{shape.obj.name}' has no layer {layer_index + 1} at this frame")
    layer = recipe.layers[layer_index]
    is_keyed = layer.id in shape.stored.tracks
    if value == getattr(layer, name):
        return recipe
    if name == "influence":
        return layer_edits.change_influence(recipe, layer_index, value)
    if name == "seed":
        return part_edits.reseed_layer(shape.model, recipe, layer_index, value, keep_seam=is_keyed)
    if name == "strength":
        return part_edits.change_strength(
            shape.model, recipe, layer_index, value, keep_seam=is_keyed
        )
    return recipe.replace_layer(layer_index, replace(layer, **{name: value}))


def _get_basis_and_latent(
    shape: "GeneratedShape", layer_index: int | None
) -> tuple["Sliders", "FloatArray"]:
    from ...core import exploring

    if not is_point_shape(shape.obj):
        raise SpganError(f"'{shape.obj.name}' is a voxel shape; only a point shape has sliders")
    if layer_index is None:
        return exploring.sliders(shape.model), shape.recipe.base.latent
    layer = get_displayed_layer(shape, layer_index)
    return exploring.sliders(shape.model, layer.weights), layer.latent


def get_slider_value(shape: "GeneratedShape", layer_index: int | None, slider_index: int) -> float:
    """Return a slider of a layer, or with None of the base, in standard deviations."""
    basis, latent = _get_basis_and_latent(shape, layer_index)
    return basis.get_value(latent, slider_index)


def replace_slider_value(
    shape: "GeneratedShape", layer_index: int | None, slider_index: int, value: float
) -> "Recipe":
    """Return the recipe with a slider of a layer, or with None of the base, set to `value`."""
    recipe = shape.recipe
    basis, latent = _get_basis_and_latent(shape, layer_index)
    latent = basis.with_value(latent, slider_index, value)
    if layer_index is None:
        return replace(recipe, base=replace(recipe.base, latent=latent))
    return recipe.replace_layer(layer_index, replace(recipe.layers[layer_index], latent=latent))


def get_slider_labels(shape: "PointShape", layer_index: int | None) -> tuple[str, ...]:
    """Return what each slider of a layer, or with None of the base, does. An offset has none."""
    from ...core.refinement.slider_labels import compute_slider_labels

    if layer_index is None:
        return compute_slider_labels(shape.model)
    layer = get_displayed_layer(shape, layer_index)
    return () if layer.is_offset else compute_slider_labels(shape.model, layer.weights)


def get_length(shape: "PointShape", axis: int) -> float:
    """Return the length of a point shape along `axis` in scene units, or 0 for a voxel shape."""
    from . import dimensions

    return dimensions.measure_length(shape, axis) if is_point_shape(shape.obj) else 0.0


def is_length_exact(shape: "GeneratedShape", axis: int) -> bool:
    """Return whether the shape keeps its length along `axis` through other edits."""
    from ...core.edits.base_edits import get_dimensions

    return get_dimensions(shape.recipe)[axis] is not None


def replace_length(shape: "PointShape", axis: int, length: float) -> "Recipe":
    """Return the recipe with the exact `length` along `axis`, or with that axis free for 0."""
    from . import dimensions

    if not is_point_shape(shape.obj):
        raise SpganError(f"'{shape.obj.name}' is a voxel shape; resize its box")
    return dimensions.replace_lengths(shape, {axis: length})


def _has_part_choices(recipe: "Recipe") -> bool:
    """Return whether `recipe` needs its part library, which is slow to import, to be edited."""
    has_layers = any(layer.part_edits or layer.is_lock for layer in recipe.layers)
    return has_layers or bool(recipe.locked_parts)


def refit_points(shape: "GeneratedShape", recipe: "Recipe") -> "Recipe":
    """Return the edited `recipe` of `shape` with its points on the parts that were chosen."""
    if not _has_part_choices(recipe):
        return recipe
    from . import part_choices

    return part_choices.refit_points(cast("PointShape", shape), recipe)


def build_recipe_with_seed(shape: "GeneratedShape", seed: int) -> "Recipe":
    """Return the recipe of `shape` with the base of `seed`, its locked parts and its kinds."""
    if not _has_part_choices(shape.recipe):
        return shape.build_recipe_with_seed(seed)
    from . import part_choices

    return part_choices.build_recipe_with_seed(cast("PointShape", shape), seed)
