"""A model with a size predictor, a tag predictor and a flow, built on the chair's generator."""

from dataclasses import replace

import numpy as np
import pytest

from spgan_addon.core import SpganError, dragging, edits, matching
from spgan_addon.core.edits.base_edits import replace_base
from spgan_addon.core.edits.layer_edits import change_influence
from spgan_addon.core.formats.model_file import MODEL_FORMAT
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.registry import decode_model
from spgan_addon.core.networks.latent_flow import LatentFlow
from spgan_addon.core.networks.latent_network import LatentNetwork
from spgan_addon.core.networks.predictors import SizePredictor, TagPredictor
from spgan_addon.core.networks.prior import Prior
from spgan_addon.core.reconstruction.dense_sampling import upsample_points
from spgan_addon.core.shaping import points_of


def build_linear_network(matrix):
    """The hidden layer holds x and -x, whose leaky ReLUs differ by 1.2 x."""
    identity = np.eye(matrix.shape[1])
    weights = {
        "in.weight": np.vstack([identity, -identity]),
        "in.bias": np.zeros(2 * len(identity)),
        "out.weight": np.hstack([matrix, -matrix]) / 1.2,
        "out.bias": np.zeros(len(matrix)),
    }
    return LatentNetwork({name: weight.astype(np.float32) for name, weight in weights.items()})


@pytest.fixture(scope="module")
def uniform(chair):
    return PointModel("uniform", replace(chair.file, size_predictor=None, tag_predictor=None))


@pytest.fixture(scope="module")
def sized(uniform):
    """The first latent dimension sets the log size and the tag."""
    axis = np.eye(1, uniform.base_latent_size)
    size = SizePredictor(build_linear_network(0.4 * axis), np.array([-1, 1], np.float32))
    tags = TagPredictor(
        build_linear_network(np.vstack([-axis, axis, 0 * axis])),
        {"size": ("small", "large"), "arms": ("none",)},
    )
    return PointModel("sized", replace(uniform.file, size_predictor=size, tag_predictor=tags))


@pytest.fixture(scope="module")
def seeds(sized):
    """The seeds of a small shape and of a large one."""
    scales = sized.predict_scales(sized.sample_latents(range(30)))
    assert scales.max() > 2 * scales.min()
    return int(scales.argmin()), int(scales.argmax())


def get_size_ratio(model, seed):
    return model.predict_scale(model.latent(seed)) / model.file.metres_per_unit


def test_size_follows_latent_within_bounds(sized, uniform, seeds):
    for latent in sized.latent(seeds[0]), sized.latent(0) + 9 * np.eye(len(sized.latent(0)))[0]:
        ratio = np.exp(np.clip(0.4 * latent[0], -1, 1))
        expected = ratio * uniform.generate_grounded_points(latent)
        np.testing.assert_allclose(sized.generate_grounded_points(latent), expected, atol=1e-4)
        per_point = np.tile(latent, (len(sized.sphere), 1))
        np.testing.assert_allclose(sized.generate_grounded_points(per_point), expected, atol=1e-3)


def test_tags_are_predicted_in_batches(sized, uniform):
    latents = sized.sample_latents(range(50))
    tags = sized.predict_tags(latents)
    assert list(tags["size"]) == list(np.where(latents[:, 0] > 0, "large", "small"))
    assert set(tags["arms"]) == {"none"}
    assert sized.predict_tags(sized.sample_latents([]))["size"].shape == (0,)
    assert uniform.predict_tags(latents) == uniform.tag_vocabulary == {}
    with pytest.raises(SpganError, match="must have the shape"):
        sized.predict_tags(latents[0])


@pytest.mark.parametrize("adaptive", [False, True])
def test_part_from_larger_shape_takes_size_of_host(sized, uniform, seeds, adaptive):
    def evaluate_edits(model):
        host, donor = (edits.new_recipe(model, seed) for seed in seeds)
        heights = points_of(model, host)[:, 2]
        region = heights > 0.6 * heights.max()
        taken = edits.take_part(model, host, region, donor, adaptive)
        resampled = edits.resample_part(model, host, region, 1, adaptive=adaptive)
        recipes = taken, change_influence(taken, 0, 0.5), resampled
        clouds = [points_of(model, recipe) for recipe in recipes]
        return np.concatenate([*clouds, upsample_points(model, taken, clouds[0], 3000).points])

    ratio = get_size_ratio(sized, seeds[0])
    actual = evaluate_edits(sized) / ratio
    expected = evaluate_edits(uniform)
    percentiles = [0, 10, 50, 90, 100]
    np.testing.assert_allclose(
        np.percentile(actual, percentiles, 0), np.percentile(expected, percentiles, 0), atol=0.01
    )


def test_layer_follows_size_of_new_base(sized, uniform, seeds):
    def evaluate_edit(model):
        small, large = (edits.new_recipe(model, seed) for seed in seeds)
        taken = edits.take_part(model, small, model.sphere[:, 2] > 0.5, edits.new_recipe(model, 31))
        return points_of(model, replace_base(model, taken, large.base))

    actual = evaluate_edit(sized) / get_size_ratio(sized, seeds[1])
    assert np.abs(actual - evaluate_edit(uniform)).mean() < 0.005


def test_layer_on_all_points_takes_size_of_donor(sized, seeds):
    host, donor = (edits.new_recipe(sized, seed) for seed in seeds)
    taken = edits.take_part(sized, host, np.ones(len(sized.sphere)), donor)
    np.testing.assert_allclose(points_of(sized, taken), points_of(sized, donor), atol=1e-4)


def test_drag_and_match_use_size_of_shape(sized, seeds, monkeypatch):
    recipe = edits.new_recipe(sized, seeds[1])
    before = points_of(sized, recipe)
    height = before[:, 2].max()
    handles = np.argsort(before[:, 2])[-6:]
    targets = before[handles] + np.array([0, 0, 0.1 * height])
    after = points_of(sized, dragging.follow(sized, recipe, handles, targets))
    assert np.abs(after[handles] - targets).max() < 0.02 * height
    monkeypatch.setattr(matching, "SCHEDULE", matching.SCHEDULE[-1:])
    match = matching.match(sized, before, any_heading=False)
    actual = points_of(sized, match.recipe) @ match.matrix[:3, :3].T + match.matrix[:3, 3]
    np.testing.assert_allclose(actual, match.points, atol=1e-4)


def test_flow_is_integrated_from_time_in_proportion_to_variety():
    # With velocity = state, each of the 4 Euler steps multiplies the state by 1 - time / 4.
    flow = LatentFlow(build_linear_network(np.eye(2, 3)), 0.5, 4)
    ones = np.ones((1, 2))
    assert flow.resample_latents(ones, 3 * ones, 0.5) == pytest.approx(1.5 * (1 - 1 / 16) ** 4)
    plain = replace(Prior.create_normal(3), means=np.ones((1, 3)))
    prior = replace(plain, flow=flow)
    assert prior.sample_latent(5, 0.0) == pytest.approx(1)
    assert prior.sample_latent(5)[2] == plain.sample_latent(5)[2]
    assert prior.sample_latent(5, 2.0) - 1 == pytest.approx(2 * (prior.sample_latent(5) - 1))
    assert prior.sample_latents([3, 5])[1] == pytest.approx(prior.sample_latent(5), abs=1e-5)


def test_networks_are_stored_and_all_but_tags_are_hashed(sized, uniform):
    flow = LatentFlow(build_linear_network(np.eye(2, 3)), 0.3, 4)
    file = replace(sized.file, prior=replace(sized.file.prior, flow=flow))
    model = decode_model("copy", file.to_bytes(), "copy")
    assert model.hash == file.hash == replace(file, tag_predictor=None).hash
    assert len({file.hash, sized.hash, uniform.hash}) == 3
    assert model.tag_vocabulary == sized.tag_vocabulary
    assert np.array_equal(model.latent(4), file.prior.sample_latent(4))
    assert model.predict_scale(sized.latent(4)) == sized.predict_scale(sized.latent(4))
    _, arrays = MODEL_FORMAT.unpack_content(file.to_bytes(), "copy")
    assert arrays.keys() >= {
        *("size.network.in.weight", "size.bounds", "tags.network.out.bias"),
        *("prior.flow.network.in.bias", "prior.flow.start", "prior.flow.steps"),
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tags": {"size": ["small"]}}, "'tags' must map"),
        ({"tags": {"size": [1, 2, 3]}}, "list of strings"),
        ({"size.bounds": np.array([1.0, -1.0])}, "must be ascending"),
        ({"size.network.out.bias": np.zeros(2)}, "must have shape"),
    ],
)
def test_damaged_predictor_is_refused(sized, changes, message):
    fields, arrays = MODEL_FORMAT.unpack_content(sized.file.to_bytes(), "copy")
    (fields if "tags" in changes else arrays).update(changes)
    with pytest.raises(SpganError, match=f"damaged model.*{message}"):
        decode_model("copy", MODEL_FORMAT.pack_content(fields, arrays), "copy")
