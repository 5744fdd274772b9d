from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spgan_addon.core import SpganError, edits
from spgan_addon.core.animation import interpolation
from spgan_addon.core.edits.part_edits import resolve_part_weights
from spgan_addon.core.shaping import points_of


@pytest.fixture(scope="module")
def start(chair):
    return edits.resample_part(chair, edits.new_recipe(chair, 1), "legs", seed=3)


@pytest.fixture(scope="module")
def end(chair):
    return edits.resample_part(chair, edits.new_recipe(chair, 2), "back", seed=4)


def test_base_latent_is_linear_and_layers_cross_fade(chair, start, end):
    actual = interpolation.interpolate_recipes(chair, start, end, 0.25)
    assert_allclose(actual.base.latent, 0.75 * chair.latent(1) + 0.25 * chair.latent(2), atol=1e-6)
    layers = [(layer.id, layer.name, layer.influence) for layer in actual.layers]
    assert layers == [(1, "legs", 0.75), (2, "back", 0.25)]


@pytest.mark.parametrize("fraction", [0, 1e-5, 1 - 1e-5, 1])
def test_interpolation_is_continuous_at_endpoints(chair, start, end, fraction):
    actual = points_of(chair, interpolation.interpolate_recipes(chair, start, end, fraction))
    assert_allclose(actual, points_of(chair, end if fraction > 0.5 else start), atol=1e-3)


def test_recipe_of_another_model_is_refused(chair, start, end):
    with pytest.raises(SpganError, match="made by"):
        interpolation.interpolate_recipes(chair, start, replace(end, model_hash="0" * 16), 0.5)


def test_part_interpolation_moves_only_its_region(chair, start, end):
    weights = resolve_part_weights(chair, start, "back")
    first, middle, last = (
        points_of(chair, interpolation.interpolate_part(chair, start, end, weights, fraction))
        for fraction in (0, 0.5, 1)
    )
    assert_array_equal(first, points_of(chair, start))
    assert_array_equal(last, points_of(chair, edits.take_part(chair, start, weights, end)))
    assert_array_equal((middle != first).any(1), weights > 0)
    assert_array_equal((middle != last).any(1), weights > 0)


def test_regions_grow_from_floor_in_equal_steps(chair, start):
    heights = points_of(chair, start)[:, 2]
    regions = interpolation.build_growing_regions(chair, start, np.zeros(2048), 4)
    assert [region.mean() for region in regions] == pytest.approx([0.25, 0.5, 0.75, 1], abs=1e-3)
    for region in regions[:-1]:
        assert heights[region == 1].max() < heights[region == 0].min()


def test_regions_grow_from_selection_to_full_shape(chair, start):
    weights = resolve_part_weights(chair, start, "back")
    regions = interpolation.build_growing_regions(chair, start, weights, 3)
    assert_array_equal(regions[0], weights)
    assert all((inner <= outer).all() for inner, outer in pairwise(regions))
    assert regions[-1].all()
