import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spgan_addon.core.geometry import affine

# A quarter turn about Z, a scale of 2, and a translation.
MATRIX = np.array([[0, -2, 0, 1], [2, 0, 0, 2], [0, 0, 2, 3], [0, 0, 0, 1]], float)
SHEAR = np.array([[-1, 0.3, 0, 5], [0, 0.5, 0.2, 0], [0, 0, 3, -1], [0, 0, 0, 1]])


def sample_points(count=500, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, 3)).astype(np.float32)


def test_translation_applies_to_points_and_not_to_vectors():
    points = affine.transform_points(np.eye(3), MATRIX)
    vectors = affine.transform_vectors(np.eye(3), MATRIX)
    assert points.tolist() == [[1, 4, 3], [-1, 2, 3], [1, 2, 5]]
    assert vectors.tolist() == [[0, 2, 0], [-2, 0, 0], [0, 0, 2]]
    assert points.dtype == vectors.dtype == np.float32


def test_inverse_composes_to_identity():
    assert_allclose(affine.invert_transform(SHEAR) @ SHEAR, np.eye(4), atol=1e-12)


def test_inverse_keeps_collapsed_axis_collapsed():
    assert_allclose(affine.invert_transform(np.diag([2.0, 4, 0, 1])), np.diag([0.5, 0.25, 0, 1]))


@pytest.mark.parametrize("offset", [0, 1e4])
def test_rounding_tolerance_covers_float32_error(offset):
    points = np.random.default_rng(0).random((100, 3)) + offset
    error = np.abs(points.astype(np.float32) - points).max()
    assert error < affine.compute_rounding_tolerance(points) < 0.01
    assert affine.compute_rounding_tolerance(points[:0]) == 0


@pytest.mark.parametrize("expected", [np.eye(4), MATRIX, SHEAR])
@pytest.mark.parametrize("outlier_count", [0, 1, 250])
def test_estimate_ignores_displaced_points(expected, outlier_count):
    source = sample_points()
    target = affine.transform_points(source, expected)
    target[:outlier_count] += sample_points(outlier_count, seed=1)
    assert_allclose(affine.estimate_transform(source, target), expected, atol=1e-5)


def test_estimate_keeps_unit_scale_along_flat_axis():
    source = sample_points() * np.float32([1, 1, 0])
    actual = affine.estimate_transform(source, 2 * source)
    assert_allclose(actual, np.diag([2, 2, 1, 1]), atol=1e-6)


@pytest.mark.parametrize(("matrix", "tolerance"), [(MATRIX, 0.01), (np.eye(4), 0)])
def test_estimate_when_every_point_has_noise(matrix, tolerance):
    source = sample_points()
    target = affine.transform_points(source, matrix) + 0.05 * sample_points(seed=1)
    assert_allclose(affine.estimate_transform(source, target), matrix, atol=tolerance)


def test_estimate_from_too_few_points_is_identity():
    source = sample_points(affine.MIN_POINT_COUNT - 1)
    assert_array_equal(affine.estimate_transform(source, source + 1), np.eye(4))
