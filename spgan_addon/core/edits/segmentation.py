"""Segmenting a shape into its model's named parts.

Part boundaries on the sphere differ between shapes. A model may therefore store labelled example
points, each with its position on the sphere and in its shape's bounding box.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import BoolArray, FloatArray
from ..common.cache import memoise_by_content
from ..geometry.boxes import normalise_to_unit_cube
from ..models.point_model import PointModel
from ..recipe import PartLayer, Recipe
from ..shaping.evaluation import compute_unscaled_points

# The intersection over union from which a layer's region counts as a named part.
MIN_PART_OVERLAP = 0.8
VOTING_EXAMPLE_COUNT = 7
SMOOTHING_NEIGHBOUR_COUNT = 12
SPHERE_WEIGHT = 0.14


def compute_point_features(model: PointModel, points: FloatArray) -> FloatArray:
    """Return (N, 6) features of (N, 3) `points`: weighted positions in the box and the sphere."""
    box_positions = normalise_to_unit_cube(points) * (0.6, 0.6, 1) - (0.3, 0, 0)
    result = np.column_stack([box_positions, SPHERE_WEIGHT * model.sphere])
    if model.file.architecture.mirror:
        result[:, ::3] = np.abs(result[:, ::3])
    return result


@lru_cache(maxsize=16)
def _build_example_tree(model: PointModel) -> cKDTree:
    assert model.file.part_examples is not None
    return cKDTree(model.file.part_examples[:, :-1])


@memoise_by_content(64)
def segment_points(model: PointModel, points: FloatArray) -> dict[str, BoolArray]:
    """Return an (N,) mask for each part name, by k-nearest-neighbour votes on (N, 3) `points`."""
    parts = model.file.parts
    examples = model.file.part_examples
    if examples is None:
        return parts
    features = compute_point_features(model, points)
    voters = _build_example_tree(model).query(features, VOTING_EXAMPLE_COUNT)[1]
    votes = (examples[voters, -1:] == np.arange(len(parts))).sum(1)
    neighbours = cKDTree(points).query(points, SMOOTHING_NEIGHBOUR_COUNT)[1]
    for _ in range(2):
        votes = votes[neighbours].sum(1)
    labels = votes.argmax(1)
    return {name: labels == index for index, name in enumerate(parts)}


def find_covered_part(model: PointModel, points: FloatArray, region: BoolArray) -> str | None:
    """Return the name of the part of the (N, 3) `points` that the (N,) mask `region` covers."""
    for name, mask in segment_points(model, points).items():
        if (mask & region).sum() >= MIN_PART_OVERLAP * (mask | region).sum():
            return name
    return None


def find_default_part(model: PointModel, region: BoolArray) -> str | None:
    """Return the name of the part whose default points are `region`, as if the shape lacked it."""
    parts = model.file.parts
    return next((name for name in parts if np.array_equal(region, parts[name])), None)


def find_matching_part(model: PointModel, recipe: Recipe, layer: PartLayer) -> str | None:
    """Return the name of the part of `recipe`'s base shape that the grafted `layer` covers."""
    if layer.sources is None:
        return None
    points = compute_unscaled_points(model, recipe.truncate_layers(0))
    return find_covered_part(model, points, layer.weights > 0)


def compute_part_masks(model: PointModel, recipe: Recipe) -> dict[str, BoolArray]:
    """Return a (N,) mask over the sphere points for each of the model's parts on `recipe`.

    A layer that replaces exactly one part leaves each point in its part, so it is ignored. The
    masks therefore stay the same however often a part is resampled.
    """
    layers = [layer for layer in recipe.layers if not find_matching_part(model, recipe, layer)]
    return segment_points(
        model, compute_unscaled_points(model, replace(recipe, layers=tuple(layers)))
    )
