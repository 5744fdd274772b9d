"""Interpolating between two recipes: the paper's Figures 11 to 13."""

from dataclasses import replace

import numpy as np

from ..common.array_types import FloatArray
from ..edits.layer_edits import change_influence
from ..edits.part_edits import take_part
from ..models.point_model import PointModel
from ..recipe import BaseShape, Recipe, interpolate_linearly
from ..shaping.dimensions import interpolate_dimensions
from ..shaping.evaluation import check_recipe_model, points_of


def interpolate_recipes(model: PointModel, start: Recipe, end: Recipe, fraction: float) -> Recipe:
    """Interpolate the base latent from `start` (0) to `end` (1), and cross-fade their layers."""
    check_recipe_model(model, start)
    check_recipe_model(model, end)
    if fraction in (0, 1):
        return end if fraction else start
    faded = [replace(layer, influence=layer.influence * (1 - fraction)) for layer in start.layers]
    faded += [replace(layer, influence=layer.influence * fraction) for layer in end.layers]
    layers = tuple(replace(layer, id=layer_id) for layer_id, layer in enumerate(faded, 1))
    return replace(
        start,
        base=BaseShape(
            interpolate_linearly(start.base.latent, end.base.latent, fraction),
            dimensions=interpolate_dimensions(start.base.dimensions, end.base.dimensions, fraction),
        ),
        layers=layers,
    )


def interpolate_part(
    model: PointModel,
    start: Recipe,
    end: Recipe,
    weights: FloatArray,
    fraction: float,
    adaptive: bool = False,
) -> Recipe:
    """Interpolate only the region with (N,) `weights` from `start` (0) to `end` (1)."""
    if weights.min() == 1:
        return interpolate_recipes(model, start, end, fraction)
    return change_influence(take_part(model, start, weights, end, adaptive), -1, fraction)


def build_growing_regions(
    model: PointModel, recipe: Recipe, start: FloatArray, count: int
) -> list[FloatArray]:
    """Return `count` nested (N,) region weights, of which the last covers the full shape.

    The regions grow from the (N,) weights `start`, or from the floor if those are all zero.
    """
    from scipy.spatial import cKDTree

    points = points_of(model, recipe)
    if start.any():
        distances = cKDTree(points[start > 0]).query(points)[0]
        first_fraction = float((start > 0).mean())
    else:
        distances = points[:, 2]
        first_fraction = 1 / count
    thresholds = np.quantile(distances, np.linspace(first_fraction, 1, count), method="lower")
    return [(distances <= threshold).astype(np.float32) for threshold in thresholds]
