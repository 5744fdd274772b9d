"""Operations that resample, replace or name the selected part of a shape."""

from dataclasses import dataclass

from bpy.types import Object

from ...core.common.errors import SpganError
from ...core.common.limits import offset_seed
from ...core.edits import part_edits
from ...core.recipe import Recipe
from ..adapters import selection
from ..shapes import keying, part_groups
from ..shapes.point_shape import PointShape
from . import parts, variations


@dataclass(frozen=True)
class ResampleOptions:
    """How a part is resampled.

    Attributes:
        first_seed: The seed of the first result. Further results get consecutive seeds.
        strength: The blend from the part's latent (0) to the sampled one (1).
        is_adaptive: Whether latents are mixed per point, so that other points adapt.
        group_name: The vertex group that gives the region, or "" for the selection.
    """

    first_seed: int
    strength: float
    is_adaptive: bool
    group_name: str


def _build_resampled_recipe(
    shape: PointShape, options: ResampleOptions, seed_offset: int
) -> Recipe:
    return part_edits.resample_part(
        shape.model,
        shape.recipe,
        shape.read_region(options.group_name),
        offset_seed(options.first_seed, seed_offset),
        options.strength,
        options.is_adaptive,
        options.group_name,
        keyed_layer_ids=shape.stored.tracks,
    )


def resample_selected_part(shape: PointShape, options: ResampleOptions, seed_offset: int) -> None:
    """Resample the region as a layer, from the seed `options.first_seed + seed_offset`."""
    keying.edit_with_auto_key(shape, _build_resampled_recipe(shape, options, seed_offset))


def add_part_variations(shape: PointShape, options: ResampleOptions, count: int) -> None:
    """Add a row of `count` copies with the region resampled, and select the first."""
    shape.check_editable()
    recipes = [_build_resampled_recipe(shape, options, index) for index in range(count)]
    selection.enter_object_mode()
    selection.select_only(variations.add_variation_row(shape, recipes)[:1])


def replace_selected_part(
    shape: PointShape, source: Object, group_name: str, is_adaptive: bool
) -> None:
    """Replace the vertex group `group_name`, or the selection, with that region of `source`."""
    (donor,) = parts.require_same_model(shape, [source])
    weights = shape.read_region(group_name)
    keying.edit_with_auto_key(
        shape, parts.take_part_from_shape(shape, shape.recipe, weights, donor, is_adaptive)
    )


def name_selected_part(shape: PointShape, name: str) -> None:
    """Store the selection as a new vertex group. A blank `name` becomes "Part"."""
    name = name.strip() or "Part"
    if name in shape.obj.vertex_groups:
        raise SpganError(f"'{shape.obj.name}' already has a vertex group '{name}'")
    part_groups.write_groups(shape, {name: shape.read_region()}, replaceable=False)
