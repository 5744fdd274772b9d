import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from spgan_addon.core import SpganError, edits, load_model
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal
from spgan_addon.core.reconstruction import dense_sampling
from spgan_addon.core.shaping import points_of

SAMPLE_COUNT = 6000


@pytest.fixture
def recipe(chair):
    return edits.new_recipe(chair, 2)


@pytest.fixture
def points(chair, recipe):
    return points_of(chair, recipe)


def assert_cloud_covers_shape(cloud, points):
    diagonal = compute_bounds_diagonal(points)
    assert np.linalg.norm(cloud.points - points[cloud.anchors], axis=1).max() < 0.033 * diagonal
    assert np.percentile(KDTree(cloud.points).query(points)[0], 99) < 0.02 * diagonal


@pytest.mark.parametrize("count", [1, 2047, SAMPLE_COUNT])
def test_exact_count_gives_distinct_points(chair, recipe, points, count):
    cloud = dense_sampling.sample_exact_count(chair, recipe, points, count)
    assert np.unique(cloud.points, axis=0).shape == (count, 3)
    assert cloud.anchors.shape == (count,)


@pytest.mark.parametrize("count", [0, 250_001])
def test_count_out_of_range_is_refused(chair, recipe, points, count):
    with pytest.raises(SpganError, match=f"from 1 to 250,000, got {count}"):
        dense_sampling.sample_exact_count(chair, recipe, points, count)


def test_cloud_covers_grafted_part(chair, recipe):
    recipe = edits.resample_part(chair, recipe, "legs", seed=1)
    points = points_of(chair, recipe)
    cloud = dense_sampling.upsample_points(chair, recipe, points, SAMPLE_COUNT)
    assert_cloud_covers_shape(cloud, points)


def test_graph_model_is_upsampled_by_interpolation():
    model = load_model("modelnet-chair-paper")
    recipe = edits.new_recipe(model, 0)
    points = points_of(model, recipe)
    cloud = dense_sampling.sample_exact_count(model, recipe, points, SAMPLE_COUNT)
    assert len(cloud.points) == SAMPLE_COUNT
    assert_cloud_covers_shape(cloud, points)


def test_samples_follow_displaced_anchors(chair, recipe, points):
    offsets = np.outer(points[:, 2] > 0.5, np.float32([0.25, 0, 0]))
    original = dense_sampling.upsample_points(chair, recipe, points, SAMPLE_COUNT)
    displaced = dense_sampling.upsample_points(chair, recipe, points + offsets, SAMPLE_COUNT)
    distances, _ = KDTree(displaced.points - offsets[displaced.anchors]).query(original.points)
    assert distances.max() < 1e-5


def test_deleted_points_get_no_samples_and_count_is_kept(chair, recipe, points):
    present_mask = points[:, 2] < np.median(points[:, 2])
    cloud = dense_sampling.sample_exact_count(chair, recipe, points, 3000, present_mask)
    assert np.unique(cloud.points, axis=0).shape == (3000, 3)
    assert present_mask[cloud.anchors].all()


def test_too_few_remaining_points_are_refused(chair, recipe, points):
    with pytest.raises(SpganError, match="expected at least 16, got 15"):
        dense_sampling.upsample_points(chair, recipe, points, 100, np.arange(len(points)) < 15)


def test_duplicates_get_translated_copies_of_samples(chair, recipe, points):
    indices = np.array([900, 5, 17])
    offset = np.float32([10, 0, 0])
    duplicates = dense_sampling.DuplicatedPoints(points[indices] + offset, indices)
    cloud = dense_sampling.upsample_points(chair, recipe, points, SAMPLE_COUNT, None, duplicates)
    is_copy = cloud.points[:, 0] > 5
    assert_array_equal(np.unique(cloud.anchors[is_copy]), np.sort(indices))
    for index in indices:
        is_anchored = cloud.anchors == index
        expected = cloud.points[is_anchored & ~is_copy] + offset
        assert_allclose(cloud.points[is_anchored & is_copy], expected, atol=1e-5)
