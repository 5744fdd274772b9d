from dataclasses import replace

import pytest
from numpy.testing import assert_array_equal

from spgan_addon.core import edits
from spgan_addon.core.edits import segmentation
from spgan_addon.core.shaping import points_of


@pytest.mark.parametrize("seed", range(4))
def test_parts_partition_chair_in_vertical_order(chair, seed):
    points = points_of(chair, edits.new_recipe(chair, seed))
    masks = segmentation.segment_points(chair, points)
    assert list(masks) == ["seat", "legs", "back", "arms"]
    assert (sum(masks.values()) == 1).all()
    heights = points[:, 2] / points[:, 2].max()
    assert masks["legs"][heights < 0.1].all()
    legs, seat, back = (heights[masks[name]].mean() for name in ("legs", "seat", "back"))
    assert legs < seat < back


def test_segmentation_ignores_uniform_scale_and_translation(chair):
    points = chair.generate(2)
    actual = segmentation.segment_points(chair, 4 * points.astype(float) + 1)
    for name, expected in segmentation.segment_points(chair, points).items():
        assert_array_equal(actual[name], expected)


def test_model_without_examples_gives_stored_masks(chair):
    model = type(chair)("bare", replace(chair.file, part_examples=None))
    actual = segmentation.segment_points(model, chair.generate(2))
    assert_array_equal(actual["legs"], chair.file.parts["legs"])


def test_layer_matches_part_only_if_it_covers_it(chair):
    base = edits.new_recipe(chair, 2)
    legs = segmentation.compute_part_masks(chair, base)["legs"]
    right_legs = legs & (points_of(chair, base)[:, 0] > 0)
    for mask, expected in (legs, "legs"), (right_legs, None):
        recipe = edits.resample_part(chair, base, mask, seed=1)
        assert segmentation.find_matching_part(chair, recipe, recipe.layers[0]) == expected


def test_masks_are_stable_under_resampling(chair):
    recipe = edits.new_recipe(chair, 2)
    expected = segmentation.compute_part_masks(chair, recipe)
    for seed, part in enumerate(["legs", "back", "legs"]):
        recipe = edits.resample_part(chair, recipe, part, seed)
    for name, actual in segmentation.compute_part_masks(chair, recipe).items():
        assert_array_equal(actual, expected[name])
