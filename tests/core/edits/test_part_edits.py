from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spgan_addon.core import SpganError, edits
from spgan_addon.core.edits import layer_edits, part_edits
from spgan_addon.core.geometry.point_cloud import is_connected
from spgan_addon.core.shaping import points_of


@pytest.fixture
def recipe(chair):
    return edits.new_recipe(chair, 1)


def select_lowest_points(model, recipe):
    heights = points_of(model, recipe)[:, 2]
    return heights < np.quantile(heights, 0.2)


def test_resampled_legs_stay_connected_and_on_floor(chair):
    valid_count = 0
    for seed in range(20):
        recipe = edits.new_recipe(chair, seed)
        leg_mask = select_lowest_points(chair, recipe)
        before = points_of(chair, recipe)
        after = points_of(chair, edits.resample_part(chair, recipe, leg_mask, seed))
        assert_array_equal(after[~leg_mask], before[~leg_mask])
        assert not np.allclose(after, before, atol=1e-3)
        is_on_floor = abs(after[:, 2].min()) < 0.05 * np.ptp(after[:, 2])
        valid_count += is_connected(after) and is_on_floor
    assert valid_count >= 17


def test_adaptive_layer_mixes_latents_per_point(chair, recipe):
    leg_mask = select_lowest_points(chair, recipe)
    mixed = edits.take_part(chair, recipe, leg_mask, edits.new_recipe(chair, 2), adaptive=True)
    latents = np.where(leg_mask[:, None], chair.latent(2), chair.latent(1))
    expected = chair.convert_to_grounded_points(chair.generate(latents=latents), mixed.base.latent)
    assert_allclose(points_of(chair, mixed), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (np.zeros(2048), "the selection is empty"),
        ("wings", "no part 'wings'; its parts are: seat, legs, back, arms"),
        (np.ones(5), r"must have shape \(2048,\), got \(5,\)"),
        (np.full(2048, 1.5), "from 0 to 1, got 1.5"),
        (np.full(2048, np.nan), "from 0 to 1, got nan"),
    ],
)
def test_invalid_part_is_refused(chair, recipe, part, message):
    with pytest.raises(SpganError, match=message):
        edits.resample_part(chair, recipe, part, seed=1)


def test_source_of_another_model_is_refused(chair, recipe):
    with pytest.raises(SpganError, match="made by"):
        edits.take_part(chair, recipe, "legs", replace(recipe, model_hash="0" * 16))


def test_taking_every_point_gives_source_with_its_edits(chair, recipe):
    source = edits.resample_part(chair, edits.new_recipe(chair, 2), "legs", seed=3)
    actual = edits.take_part(chair, recipe, np.ones(2048), source)
    assert_allclose(points_of(chair, actual), points_of(chair, source), atol=1e-5)


def test_identity_layer_and_zero_strength_leave_shape_unchanged(chair, recipe):
    for edited in (
        part_edits.add_identity_layer(chair, recipe, "legs"),
        edits.resample_part(chair, recipe, "legs", seed=3, strength=0),
    ):
        assert len(edited.layers) == 1
        assert_allclose(points_of(chair, edited), points_of(chair, recipe), atol=1e-5)


def test_repeated_resampling_replaces_layer(chair, recipe):
    first = edits.resample_part(chair, recipe, "legs", seed=3)
    actual = edits.resample_part(chair, first, "legs", seed=4)
    expected = edits.resample_part(chair, recipe, "legs", seed=4)
    assert [(layer.name, layer.seed) for layer in actual.layers] == [("legs", 4)]
    assert_array_equal(points_of(chair, actual), points_of(chair, expected))


@pytest.mark.parametrize(
    ("influence", "arguments"), [(0.5, {}), (1, {"strength": 0.5}), (1, {"keyed_layer_ids": [1]})]
)
def test_resampling_keeps_adjusted_stronger_or_keyed_layer(chair, recipe, influence, arguments):
    first = edits.resample_part(chair, recipe, "legs", seed=3)
    first = layer_edits.change_influence(first, 0, influence)
    actual = edits.resample_part(chair, first, "legs", seed=4, **arguments)
    assert [layer.seed for layer in actual.layers] == [3, 4]


def test_strength_interpolates_latent_and_is_reversible(chair, recipe):
    full = edits.resample_part(chair, recipe, "legs", seed=3)
    half = part_edits.change_strength(chair, full, 0, 0.5)
    expected_latent = (recipe.base.latent + full.layers[0].latent) / 2
    assert_allclose(half.layers[0].latent, expected_latent, atol=1e-5)
    restored = part_edits.change_strength(chair, half, 0, 1)
    assert_allclose(restored.layers[0].latent, full.layers[0].latent, atol=1e-5)


def test_assigned_layer_changes_only_its_new_region(chair, recipe):
    edited = edits.resample_part(chair, recipe, "legs", seed=3)
    back_mask = part_edits.resolve_part_weights(chair, recipe, "back") > 0
    assigned = part_edits.assign_layer_region(chair, edited, 0, back_mask)
    is_changed = (points_of(chair, assigned) != points_of(chair, recipe)).any(1)
    assert_array_equal(is_changed, back_mask)
    assert_array_equal(assigned.layers[0].latent, edited.layers[0].latent)
