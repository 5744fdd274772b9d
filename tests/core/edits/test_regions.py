import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.synthetic_shapes import build_table

from spgan_addon.core.edits import regions


def select_nearest_point(points, position):
    distances = np.linalg.norm(points - position, axis=1)
    return np.arange(len(points)) == distances.argmin()


@pytest.mark.parametrize("offset", [0, 3])
def test_mirror_adds_opposite_leg(offset):
    points, labels = build_table()
    actual = regions.grow_selection_to_mirror(points + np.float32([offset, 0, 0]), labels == 1)
    assert_array_equal(actual, np.isin(labels, [1, 3]))


def test_mirror_adds_nothing_without_counterpart():
    points, labels = build_table()
    is_kept = (labels != 3) | (points[:, 2] > 0.5)
    points, labels = points[is_kept], labels[is_kept]
    selection = (labels == 1) & (points[:, 2] < 0.3)
    assert_array_equal(regions.grow_selection_to_mirror(points, selection), selection)


def test_point_on_leg_grows_to_that_leg():
    points, labels = build_table()
    actual = regions.grow_selection_to_part(points, select_nearest_point(points, (0.4, 0.4, 0)))
    assert actual[(labels == 4) & (points[:, 2] < 0.6)].all()
    assert not actual[labels != 4].any()


def test_point_on_top_grows_to_top():
    points, labels = build_table()
    actual = regions.grow_selection_to_part(points, select_nearest_point(points, (0, 0, 0.7)))
    assert actual[labels == 0].all()
    assert not actual[points[:, 2] < 0.5].any()
