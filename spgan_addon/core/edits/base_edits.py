"""Creating a recipe, and changing the base shape under its layers."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from ..common.errors import SpganError
from ..models.point_model import PointModel
from ..recipe import NO_SEED, BaseShape, Dimensions, PartLayer, Recipe
from ..shaping.evaluation import compute_donor_scale_factor, generate_layer_points
from .part_edits import assign_layer_region, resolve_part_weights

MIN_LENGTH_METRES = 1e-4
MAX_LENGTH_METRES = 1e4


def new_recipe(model: PointModel, seed: int, variety: float = 1.0) -> Recipe:
    """Return the unedited shape of `seed`. `variety` goes from 0 (typical) to 2 (unusual)."""
    return Recipe(
        model.name, model.hash, BaseShape(model.latent(seed, variety), int(seed), variety)
    )


def get_dimensions(recipe: Recipe) -> tuple[float | None, ...]:
    """Return the exact width, depth and height of `recipe` in metres, with None for a free axis."""
    if recipe.base.dimensions is None:
        return None, None, None
    pairs = zip(*recipe.base.dimensions, strict=True)
    return tuple(length if weight == 1 else None for length, weight in pairs)


def set_dimensions(recipe: Recipe, lengths: Sequence[float | None]) -> Recipe:
    """Return `recipe` with the exact width, depth and height `lengths`, in metres.

    An axis with None is free. It keeps the length that the seed gives it, except that the width
    and depth of a circular shape change together.
    """
    if len(lengths) != 3:
        raise SpganError(f"expected a width, a depth and a height, got {len(lengths)} lengths")
    for length in lengths:
        if length is not None and not MIN_LENGTH_METRES <= length <= MAX_LENGTH_METRES:
            raise SpganError(
                f"a dimension must be from {MIN_LENGTH_METRES:g} to {MAX_LENGTH_METRES:g} m, "
                f"got {length:g} m"
            )
    weights = tuple(float(length is not None) for length in lengths)
    dimensions = Dimensions(tuple(float(length or 0) for length in lengths), weights)
    return recipe.replace_dimensions(dimensions if any(weights) else None)


def replace_base(
    model: PointModel, recipe: Recipe, base: BaseShape, keyed_layer_ids: Container[int] = ()
) -> Recipe:
    """Put another base shape under the layers of `recipe`, which keeps its dimensions.

    A layer on one of the model's named parts is grafted on that part of the new base. Other
    layers keep their sphere points, and so do the layers in `keyed_layer_ids`. Layers that are
    not keyed are scaled by the change in the base's size.
    """
    layers = tuple(
        layer if layer.id in keyed_layer_ids else _rescale_layer(model, layer, recipe.base, base)
        for layer in recipe.layers
    )
    result = replace(recipe, base=base, layers=layers).replace_dimensions(recipe.base.dimensions)
    for index, layer in enumerate(recipe.layers):
        if layer.id in keyed_layer_ids or layer.sources is None:
            continue
        from .segmentation import find_matching_part

        part = find_matching_part(model, recipe, layer)
        if part and (layer.seed != NO_SEED or _is_donor_unedited(model, recipe, index)):
            weights = resolve_part_weights(model, result.truncate_layers(0), part)
            result = assign_layer_region(model, result, index, weights)
    return result


def _rescale_layer(
    model: PointModel, layer: PartLayer, previous: BaseShape, base: BaseShape
) -> PartLayer:
    """Return `layer`, which was made on `previous`, at the size of `base`."""
    factor = compute_donor_scale_factor(model, layer.weights, base.latent, previous.latent)
    if factor == 1:
        return layer
    points = generate_layer_points(model, layer, layer.latent)
    donor = points if layer.residual is None else points + layer.residual
    seam = None if layer.seam is None else factor * layer.seam
    return replace(layer, seam=seam, residual=factor * donor - points)


def _is_donor_unedited(model: PointModel, recipe: Recipe, index: int) -> bool:
    """Return whether the layer's latent code alone reproduces it, so that it can be regrafted."""
    layer = recipe.layers[index]
    regrafted = assign_layer_region(model, recipe, index, layer.weights).layers[index]
    if layer.seam is None or regrafted.seam is None:
        return False
    return np.allclose(regrafted.seam, layer.seam, atol=1e-5)


def change_variety(model: PointModel, recipe: Recipe, variety: float) -> Recipe:
    """Set the base's variety, and keep what sliders, dragging or matching added to its latent."""
    base = model.file.prior.change_variety(recipe.base, variety)
    return replace(recipe, base=base).replace_dimensions(recipe.base.dimensions)
