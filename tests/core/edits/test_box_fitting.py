from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spgan_addon.core import edits
from spgan_addon.core.edits.box_fitting import fit_latent_to_proportions, refit_base
from spgan_addon.core.geometry.point_cloud import is_connected

WIDER = np.array([0.1, -0.05, -0.05])
TALLER = np.array([-0.05, -0.05, 0.1])


def measure_log_proportions(model, latent):
    log_extents = np.log(np.ptp(model.generate(latents=latent), axis=0))
    return log_extents - log_extents.mean()


@pytest.mark.parametrize("change", [WIDER, TALLER])
def test_fit_halves_median_proportion_error(chair, change):
    """The step is limited, so the fit is approximate. Callers scale the shape afterwards."""
    errors = []
    for seed in range(5):
        expected = measure_log_proportions(chair, chair.latent(seed)) + change
        latent = fit_latent_to_proportions(chair, chair.latent(seed), expected)
        errors.append(np.abs(measure_log_proportions(chair, latent) - expected).max())
    assert max(errors) < change.max()
    assert np.median(errors) < change.max() / 2


def test_latent_with_target_proportions_is_unchanged(chair):
    latent = chair.latent(0)
    target = measure_log_proportions(chair, latent)
    assert_array_equal(fit_latent_to_proportions(chair, latent, target), latent)


def test_extreme_proportions_keep_shape_connected(chair):
    latent = fit_latent_to_proportions(chair, chair.latent(0), 30 * WIDER)
    original_width = measure_log_proportions(chair, chair.latent(0))[0]
    assert measure_log_proportions(chair, latent)[0] > original_width + 0.1
    assert is_connected(chair.generate(latents=latent))


def test_refit_is_path_independent_and_keeps_latent_offset(chair):
    base = edits.new_recipe(chair, 1).base
    proportions = measure_log_proportions(chair, base.latent)
    wide_base = refit_base(chair, base, None, proportions + WIDER)
    wide_base = replace(wide_base, latent=wide_base.latent + 0.125)
    actual = refit_base(chair, wide_base, proportions + WIDER, proportions + TALLER)
    expected = refit_base(chair, base, None, proportions + TALLER)
    assert_allclose(actual.latent, expected.latent + 0.125, atol=1e-5)
