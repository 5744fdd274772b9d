from dataclasses import replace

import numpy as np
import pytest
from support.stored_releases import read_member

from spgan_addon.core import SpganError, load_model
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.registry import decode_model
from spgan_addon.core.networks.prior import Prior


def build_mixture_prior(latent_size):
    """Three components over four means, with unequal spreads and one axis of deviation."""
    return Prior(
        np.sin(np.arange(4 * latent_size).reshape(4, latent_size) ** 2).astype(np.float16),
        np.array([[1, 2], [0, 3], [3, 1]], np.int16),
        np.array([0.5, 1, 2], np.float16),
        np.append(np.zeros(latent_size - 1), 0.25).astype(np.float16),
    )


def test_seed_latent_and_per_point_latents_give_same_shape():
    model = load_model("chair")
    cloud = model.generate(seed=3)
    assert (cloud.shape, cloud.dtype) == ((2048, 3), np.float32)
    assert np.array_equal(cloud, model.generate(latents=model.latent(3)))
    assert np.allclose(
        cloud, model.generate(latents=np.tile(model.latent(3), (2048, 1))), atol=1e-4
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": -1}, "seed must be an integer .* got -1"),
        ({"seed": 1.5}, "seed must be an integer .* got 1.5"),
        ({}, "either a seed or latents, got neither"),
        ({"latents": [1, 2]}, r"have the shape .* got \(2,\)"),
        ({"seed": 1, "variety": 3}, "variety must be from 0 to 2, got 3"),
    ],
)
def test_generate_refuses_invalid_arguments(arguments, message):
    with pytest.raises(SpganError, match=message):
        load_model("chair").generate(**arguments)


def test_subset_of_sphere_points_matches_full_shape():
    model = load_model("chair")
    points = model.generate_at_sphere_points(model.latent(5), model.sphere[::7])
    assert np.allclose(points, model.generate(5)[::7], atol=1e-3)
    single_point = model.generate_at_sphere_points(model.latent(5), model.sphere[7:8])
    assert np.allclose(single_point, points[1:2], atol=1e-4)
    assert model.generate_at_sphere_points(model.latent(5), model.sphere[:0]).shape == (0, 3)


def test_batch_equals_single_shapes():
    model = load_model("chair")
    batch = model.generate_batch(np.array([model.latent(seed) for seed in range(3)]))
    assert np.array_equal(batch, [model.generate(seed) for seed in range(3)])


def test_normal_prior_gives_released_latent():
    assert Prior.create_normal(3).sample_latent(7) == pytest.approx(
        [1.457083, 0.093166, 3.200915], abs=1e-5
    )


# The expected latents and points below are those of release 0.1.0.
@pytest.mark.parametrize(
    ("seed", "variety", "expected"),
    [
        (0, 1, [0.23143, -0.674411, 0.160655]),
        (4, 1, [-1.290368, -1.016244, 1.60711]),
        (7, 1, [-0.441152, 0.632088, -0.465411]),
        (7, 0.5, [-0.220576, 0.736698, -0.611124]),
        (7, 0, [0.0, 0.841309, -0.756836]),
    ],
)
def test_mixture_prior_gives_released_latents(seed, variety, expected):
    assert build_mixture_prior(3).sample_latent(seed, variety) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("seed", "expected"),
    [
        (0, [[0.253146, 0.331509, 0.127321], [-0.690476, 0.296385, 0.196396]]),
        (4, [[-0.108936, 0.350278, 0.367142], [-0.218013, 0.197827, 0.361047]]),
        (7, [[0.662217, 0.276904, 0.33837], [-0.760873, 0.318477, 0.551014]]),
    ],
)
def test_mixture_model_gives_released_points(seed, expected):
    file = decode_model("points", read_member("0.1.0", "points.safetensors"), "points").file
    model = PointModel("mixture", replace(file, prior=build_mixture_prior(8)))
    np.testing.assert_allclose(model.generate(seed)[[0, -1]], expected, atol=1e-4)
