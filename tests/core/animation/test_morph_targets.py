from dataclasses import replace

import numpy as np
import pytest
from support.morph_playback import evaluate_morph_targets

from spgan_addon.core import edits
from spgan_addon.core.animation import morph_targets
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal
from spgan_addon.core.shaping import points_of, timeline
from spgan_addon.core.shaping.recipe_file import StoredShape


@pytest.mark.parametrize("seed", range(3))
def test_morph_targets_approximate_recipe_at_any_timings(chair, seed):
    recipe = edits.new_recipe(chair, seed)
    heights = points_of(chair, recipe)[:, 2]
    recipe = edits.resample_part(chair, recipe, heights < np.quantile(heights, 0.2), 50)
    recipe = edits.resample_part(chair, recipe, points_of(chair, recipe)[:, 0] > 0.1, 60)
    tracks = {layer.id: (replace(layer, influence=0.0), layer) for layer in recipe.layers}
    tracks[timeline.BASE_TRACK_ID] = recipe.base, edits.new_recipe(chair, 70).base
    stored = StoredShape.from_bytes(StoredShape(recipe, tracks).to_bytes(), "test")
    targets = morph_targets.build_morph(chair, stored.recipe, stored.tracks).targets
    for values in np.random.default_rng(seed).random((25, 3)):
        timings = dict(enumerate(values.tolist()))
        expected = points_of(chair, timeline.evaluate_recipe_at(recipe, tracks, timings))
        actual = evaluate_morph_targets(targets, tracks, timings)
        errors = np.linalg.norm(actual - expected, axis=1)
        assert np.percentile(errors, 95) < 0.01 * compute_bounds_diagonal(expected)
