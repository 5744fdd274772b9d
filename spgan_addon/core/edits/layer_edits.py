"""Edits of a recipe's layer list that do not run the generator."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..common.array_types import FloatArray
from ..common.errors import SpganError
from ..recipe import MAX_LAYERS, PartLayer, Recipe

MIN_OFFSET_METRES = 1e-5


def compute_mean_region_latent(recipe: Recipe, weights: FloatArray) -> FloatArray:
    """Average the latents of `recipe` by their visibility in the region with (N,) `weights`."""
    latents = [recipe.base.latent]
    visibility = np.ones((1, len(weights)), np.float32)
    for layer in recipe.layers:
        if not layer.is_offset:
            latents.append(layer.latent)
            opacity = layer.effective_influence * layer.weights
            visibility = np.vstack([visibility * (1 - opacity), opacity])
    totals = visibility @ weights
    return np.asarray(totals / totals.sum() @ np.array(latents), np.float32)


def change_influence(recipe: Recipe, index: int, influence: float) -> Recipe:
    """Set the influence of layer `index`, which then blends from the latent now below it."""
    if not 0 <= influence <= 1:
        raise SpganError(f"influence must be from 0 to 1, got {influence!r}")
    layer = recipe.layers[index]
    origin = compute_mean_region_latent(recipe.truncate_layers(index), layer.weights)
    return recipe.replace_layer(index, replace(layer, influence=influence, origin=origin))


def add_offset_layer(recipe: Recipe, offsets: FloatArray, name: str) -> Recipe:
    """Append a layer that displaces the points by (N, 3) `offsets`, unless those are zero."""
    if np.abs(offsets).max() < MIN_OFFSET_METRES:
        return recipe
    latent = recipe.base.latent
    weights = np.ones(len(offsets), np.float32)
    residual = offsets.astype(np.float32)
    layer = PartLayer(0, name, weights, latent, latent, residual=residual, is_offset=True)
    return append_layers(recipe, [layer])


def append_layers(recipe: Recipe, layers: Sequence[PartLayer]) -> Recipe:
    """Append `layers` with new ids, and give a default name to those that have none."""
    layer_count = len(recipe.layers) + len(layers)
    if layer_count > MAX_LAYERS:
        raise SpganError(f"a shape has at most {MAX_LAYERS} part layers, got {layer_count}")
    first_id = max((layer.id for layer in recipe.layers), default=0) + 1
    new_layers = [
        replace(layer, id=layer_id, name=layer.name or f"Part {layer_id}")
        for layer_id, layer in enumerate(layers, first_id)
    ]
    return replace(recipe, layers=(*recipe.layers, *new_layers))
