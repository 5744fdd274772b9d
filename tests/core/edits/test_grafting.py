import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from support.synthetic_shapes import POINT_SPACING, build_table

from spgan_addon.core.edits import grafting

TABLE, LABELS = build_table()
LEG_MASK = LABELS > 0


def test_seam_proximity_is_gaussian_outside_region():
    # The diagonal is 20, so the radius is 1.
    points = np.outer([0, 1, 2, 20], [1.0, 0, 0])
    actual = grafting.compute_seam_proximity(points, np.array([True, False, False, False]))
    assert_allclose(actual, [0, np.exp(-1), np.exp(-4), 0], atol=1e-12)


@pytest.mark.parametrize(
    ("donor_scale", "expected_scale"), [(1.2, 1), (3, 3 / grafting.MAX_ALIGNMENT_SCALE)]
)
def test_alignment_removes_translation_and_limited_scale(donor_scale, expected_scale):
    donor = TABLE * donor_scale + (2, -1, 0)
    actual = grafting.align_donors(donor, TABLE, np.ones(len(TABLE)))
    assert_allclose(actual, TABLE * expected_scale, atol=1e-3)


def test_graft_from_identical_donor_changes_nothing():
    graft = grafting.graft_region(TABLE, TABLE, LEG_MASK)
    assert_allclose(graft.points, TABLE, atol=1e-5)
    assert_array_equal(graft.sources, np.arange(len(TABLE)))


@pytest.mark.parametrize("donor_height", [0.6, 0.7, 0.85])
def test_grafted_legs_have_donor_positions_and_recipient_height(donor_height):
    donor, _ = build_table(donor_height, leg_offset=0.3)
    expected, _ = build_table(leg_offset=0.3)
    actual = grafting.graft_region(donor, TABLE, LEG_MASK).points
    assert KDTree(expected[LEG_MASK]).query(actual[LEG_MASK])[0].max() < POINT_SPACING
    assert KDTree(actual[LEG_MASK]).query(expected[LEG_MASK])[0].max() < 2 * POINT_SPACING
    assert_allclose(actual[~LEG_MASK], TABLE[~LEG_MASK], atol=1e-5)


def test_counterpart_is_found_by_position_when_indices_differ():
    # Half of the indices of the recipient's legs lie on the donor's top, and vice versa.
    order = np.arange(len(TABLE))
    leg_indices = np.flatnonzero(LEG_MASK)[::2]
    top_indices = np.arange(len(leg_indices)) * 30
    order[leg_indices], order[top_indices] = top_indices, leg_indices
    graft = grafting.graft_region(TABLE[order], TABLE, LEG_MASK)
    assert_array_equal(np.sort(order[graft.sources[LEG_MASK]]), np.flatnonzero(LEG_MASK))


def test_reordering_undoes_permutation_within_region():
    order = np.arange(len(TABLE))
    order[LEG_MASK] = np.random.default_rng(0).permutation(order[LEG_MASK])
    actual = grafting.reorder_graft(grafting.Graft(TABLE[order], order), TABLE, LEG_MASK)
    assert_array_equal(actual.points, TABLE)
    assert_array_equal(actual.sources, np.arange(len(TABLE)))
