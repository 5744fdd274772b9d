import numpy as np
from numpy.testing import assert_allclose
from support.synthetic_shapes import build_table

from spgan_addon.core.shaping.seams import SeamSolver

TABLE, LABELS = build_table()
LEG_MASK = LABELS > 0
WEIGHTS = LEG_MASK.astype(np.float32)


def sample_displacements(seed):
    return np.random.default_rng(seed).normal(size=TABLE.shape)


def test_displacement_within_region_is_scaled_by_weights_only():
    displacements = sample_displacements(0) * WEIGHTS[:, None]
    assert_allclose(SeamSolver(TABLE, 0.25 * WEIGHTS)(displacements), 0.25 * displacements)


def test_horizontal_translation_of_donor_is_cancelled():
    actual = SeamSolver(TABLE, WEIGHTS)(np.tile([1.0, -1, 0], (len(TABLE), 1)))
    assert np.abs(actual).max() < 0.01


def test_vertical_correction_decays_from_seam_to_floor():
    actual = SeamSolver(TABLE, WEIGHTS)(np.tile([0, 0, 1.0], (len(TABLE), 1)))
    leg_displacements = actual[LABELS == 1, 2]  # From the floor upwards.
    assert leg_displacements[0] > 0.95
    assert leg_displacements[-1] < 0.1
    assert (np.diff(leg_displacements) < 0).all()


def test_solver_is_linear_and_zero_outside_region():
    solver = SeamSolver(TABLE, WEIGHTS)
    first = sample_displacements(0)
    second = sample_displacements(1)
    assert_allclose(solver(first + 3 * second), solver(first) + 3 * solver(second), atol=1e-9)
    assert not solver(first)[~LEG_MASK].any()


def test_component_without_outside_neighbours_is_not_corrected():
    donor = TABLE + np.outer(LABELS == 1, [5, 0, 0])
    actual = SeamSolver(donor, WEIGHTS)(np.ones(TABLE.shape))
    assert_allclose(actual[LABELS == 1], 1)
