from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spgan_addon.core import edits
from spgan_addon.core.edits import base_edits, layer_edits
from spgan_addon.core.edits.part_edits import resolve_part_weights
from spgan_addon.core.shaping import points_of


@pytest.fixture
def recipe(chair):
    return edits.new_recipe(chair, 2)


@pytest.fixture
def other_recipe(chair):
    return edits.new_recipe(chair, 6)


def test_new_recipe_gives_seed_shape_in_metres_on_floor(chair):
    expected = chair.generate(3, variety=0.5) * chair.predict_scale(chair.latent(3, 0.5))
    expected[:, 2] -= expected[:, 2].min()
    assert_allclose(points_of(chair, edits.new_recipe(chair, 3, 0.5)), expected, atol=1e-6)


@pytest.mark.parametrize("is_resampled", [True, False])
def test_layer_on_named_part_moves_to_part_of_new_base(chair, recipe, other_recipe, is_resampled):
    if is_resampled:
        edited = edits.resample_part(chair, recipe, "legs", seed=1)
    else:
        edited = edits.take_part(chair, recipe, "legs", edits.new_recipe(chair, 9))
    actual = base_edits.replace_base(chair, edited, other_recipe.base)
    expected_weights = resolve_part_weights(chair, other_recipe, "legs")
    assert not np.array_equal(expected_weights, edited.layers[0].weights)
    assert_array_equal(actual.layers[0].weights, expected_weights)
    assert_array_equal(actual.layers[0].latent, edited.layers[0].latent)
    is_outside = expected_weights == 0
    assert_array_equal(
        points_of(chair, actual)[is_outside], points_of(chair, other_recipe)[is_outside]
    )


@pytest.mark.parametrize("case", ["keyed", "custom region", "edited donor"])
def test_other_layers_keep_their_sphere_points(chair, recipe, other_recipe, case):
    points = points_of(chair, recipe)
    if case == "edited donor":
        donor = layer_edits.add_offset_layer(other_recipe, 0.2 * points**2, "Bend")
        edited = edits.take_part(chair, recipe, "legs", donor)
    else:
        part = "legs" if case == "keyed" else points[:, 0] > 0.1
        edited = edits.resample_part(chair, recipe, part, seed=1)
    keyed_layer_ids = [edited.layers[0].id] if case == "keyed" else []
    actual = base_edits.replace_base(chair, edited, other_recipe.base, keyed_layer_ids)
    assert_array_equal(actual.base.latent, other_recipe.base.latent)
    (layer,) = actual.layers
    assert_array_equal(layer.weights, edited.layers[0].weights)
    assert_array_equal(layer.sources, edited.layers[0].sources)


@pytest.mark.parametrize("offset", [0, 0.125])
def test_variety_change_keeps_latent_offset(chair, recipe, offset):
    shifted = replace(recipe, base=replace(recipe.base, latent=recipe.base.latent + offset))
    actual = base_edits.change_variety(chair, shifted, 0.5).base
    assert (actual.seed, actual.variety) == (2, 0.5)
    assert_allclose(actual.latent, chair.latent(2, 0.5) + offset, atol=1e-5)
