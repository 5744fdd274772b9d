import numpy as np
import pytest
from numpy.testing import assert_allclose

from spgan_addon.core import exploring
from spgan_addon.core.common.limits import SLIDER_COUNT


def read_slider_values(sliders, latent):
    return [sliders.get_value(latent, index) for index in range(SLIDER_COUNT)]


def measure_slider_displacements(model, sliders, index):
    """Return the (N,) squared displacements from -1 to 1, as a mean over eight seeds."""
    shapes = [
        [model.generate(latents=sliders.with_value(latent, index, value)) for value in (-1, 1)]
        for latent in map(model.latent, range(8))
    ]
    return np.square(np.diff(shapes, axis=1)).sum(-1).mean((0, 1))


def test_sliders_accept_keywords(chair):
    assert exploring.sliders(model=chair) is exploring.sliders(chair)


@pytest.mark.parametrize("index", range(SLIDER_COUNT))
def test_setting_slider_leaves_other_values_unchanged(chair, index):
    sliders = exploring.sliders(chair)
    expected = read_slider_values(sliders, chair.latent(3))
    expected[index] = 1.5
    latent = sliders.with_value(chair.latent(3), number=index, value=1.5)
    assert_allclose(read_slider_values(sliders, latent), expected, atol=1e-4)


def test_slider_values_are_about_standardised(chair):
    """A slider is linear in the latent and the shape is not, so later sliders spread wider."""
    sliders = exploring.sliders(chair)
    values = [read_slider_values(sliders, chair.latent(seed)) for seed in range(1000, 1400)]
    assert_allclose(np.mean(values, axis=0), 0, atol=0.25)
    assert_allclose(np.std(values, axis=0)[:3], 1, atol=0.15)
    assert_allclose(np.std(values, axis=0)[3:], 1.25, atol=0.35)


def test_first_slider_moves_shape_more_than_last(chair):
    sliders = exploring.sliders(chair)
    first = measure_slider_displacements(chair, sliders, 0)
    last = measure_slider_displacements(chair, sliders, SLIDER_COUNT - 1)
    assert first.mean() > 2 * last.mean()


def test_region_slider_moves_its_region_more_than_shape_slider(chair):
    mask = chair.file.parts["arms"]
    region_sliders = exploring.sliders(chair, mask.astype(np.float32))
    regional = measure_slider_displacements(chair, region_sliders, 0)
    overall = measure_slider_displacements(chair, exploring.sliders(chair), 0)
    assert regional[mask].mean() > 3 * overall[mask].mean()


def test_damped_least_squares_solves_normal_equations():
    jacobian = np.array([[1.0, 0, 0], [0, 2, 0]])
    residuals = np.array([3.0, 4, 5])
    actual = exploring.solve_damped_least_squares(jacobian, residuals, 1, np.array([1.0, 2]))
    assert_allclose(actual, [(3 + 1) / (1 + 1), (8 + 2) / (4 + 1)])
