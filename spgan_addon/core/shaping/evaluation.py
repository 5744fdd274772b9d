"""Evaluating a recipe to points.

A layer maps the points below it to `points + added - influence * replaced(points)`. The added term
does not depend on `points` and the replaced term is linear, so shape keys can play each layer.
"""

from collections.abc import Callable

import numpy as np

from ..common.array_types import FloatArray
from ..common.cache import memoise_by_content
from ..common.errors import SpganError
from ..models.point_model import PointModel
from ..recipe import PartLayer, Recipe, interpolate_linearly
from .dimensions import compute_point_scales


@memoise_by_content(512)
def generate_cached_points(model: PointModel, latent: FloatArray) -> FloatArray:
    """Return the read-only (N, 3) points of `latent` in metres, with the lowest at z = 0."""
    points = model.generate_grounded_points(latent)
    points.flags.writeable = False
    return points


def compute_donor_scale_factor(
    model: PointModel, weights: FloatArray, host_latent: FloatArray, donor_latent: FloatArray
) -> np.float32:
    """Return the factor that brings a donor's points to the size of the shape that receives them.

    Args:
        model: The model of both latents.
        weights: (N,) weights of the receiving region. Their minimum applies to the whole shape,
            so that fraction of the donor's own size is kept.
        host_latent: The latent of the receiving shape.
        donor_latent: The latent of the donor.
    """
    ratio = model.predict_scale(host_latent) / model.predict_scale(donor_latent)
    return np.float32(ratio ** (1 - float(weights.min())))


def generate_layer_points(model: PointModel, layer: PartLayer, latent: FloatArray) -> FloatArray:
    """Return the grounded (N, 3) points of `latent`, at the size of the shape below `layer`."""
    factor = compute_donor_scale_factor(model, layer.weights, layer.origin, latent)
    return generate_cached_points(model, latent) * factor


@memoise_by_content(128)
def _build_seam_solver(
    points: FloatArray, weights: FloatArray
) -> Callable[[FloatArray], FloatArray]:
    # scipy.sparse is slow to import, and a shape without layers does not need it.
    from .seams import SeamSolver

    return SeamSolver(points, weights)


@memoise_by_content(128)
def _generate_mixed_points(
    model: PointModel, origin: FloatArray, latent: FloatArray, fractions: FloatArray
) -> FloatArray:
    """Interpolate the two latents per point by (N,) `fractions`: section 5.2 of the paper."""
    points = model.generate(latents=interpolate_linearly(origin, latent, fractions[:, None]))
    size_latent = interpolate_linearly(origin, latent, float(fractions.min()))
    return model.convert_to_grounded_points(points, size_latent)


def compute_replaced_term(model: PointModel, layer: PartLayer, points: FloatArray) -> FloatArray:
    """Return the (N, 3) component of `points` that `layer` removes at influence 1."""
    if layer.is_offset:
        return np.zeros_like(points)
    if layer.adaptive:
        return layer.weights[:, None] * points
    seam = generate_layer_points(model, layer, layer.latent) if layer.seam is None else layer.seam
    return _build_seam_solver(seam, layer.weights)(points)


def compute_added_term(model: PointModel, layer: PartLayer) -> FloatArray:
    """Return the (N, 3) offsets that `layer` adds at its current influence."""
    influence = layer.effective_influence
    if not influence:
        return np.zeros((len(layer.weights), 3), np.float32)
    residual = np.float32(0) if layer.residual is None else influence * layer.residual
    if layer.is_offset:
        return np.asarray(layer.weights[:, None] * residual * np.ones(3), np.float32)
    if layer.adaptive:
        origin = generate_cached_points(model, layer.origin)
        mixed = _generate_mixed_points(model, layer.origin, layer.latent, influence * layer.weights)
        return mixed - origin + compute_replaced_term(model, layer, residual + influence * origin)
    points = residual + generate_layer_points(
        model, layer, interpolate_linearly(layer.origin, layer.latent, influence)
    )
    if influence < 1:
        points -= (1 - influence) * generate_cached_points(model, layer.origin)
    return compute_replaced_term(model, layer, points)


@memoise_by_content(512)
def _apply_layer_cached(model: PointModel, layer: PartLayer, points: FloatArray) -> FloatArray:
    added = compute_added_term(model, layer)
    offsets = added - layer.effective_influence * compute_replaced_term(model, layer, points)
    return np.asarray(points + offsets, np.float32)


def apply_layer(model: PointModel, layer: PartLayer, points: FloatArray) -> FloatArray:
    """Return a new array of the (N, 3) `points` after `layer`."""
    return _apply_layer_cached(model, layer, points).copy()


def check_recipe_model(model: PointModel, recipe: Recipe) -> None:
    """Raise SpganError unless `recipe` belongs to `model`."""
    if model.hash != recipe.model_hash:
        raise SpganError(
            f"the shape was made by '{recipe.model_name}' ({recipe.model_hash[:6]}), "
            f"not by '{model.name}' ({model.hash[:6]})"
        )


def compute_unscaled_points(model: PointModel, recipe: Recipe) -> FloatArray:
    """Return the (N, 3) points of `recipe` without its dimensions. Layers act on these."""
    check_recipe_model(model, recipe)
    points = generate_cached_points(model, recipe.base.latent).copy()
    for layer in recipe.layers:
        if layer.effective_influence:
            points = apply_layer(model, layer, points)
    return points


def points_of(model: PointModel, recipe: Recipe) -> FloatArray:
    """Evaluate `recipe` to float32 (N, 3) points in metres, with Z up and the floor at z = 0."""
    points = compute_unscaled_points(model, recipe)
    return points * compute_point_scales(points, recipe.base.dimensions)
