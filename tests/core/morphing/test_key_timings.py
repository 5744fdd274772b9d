import numpy as np

from spgan_addon.core.morphing.key_timings import find_key_timings


def test_one_track_has_a_key_per_state():
    keys = find_key_timings([3], np.zeros(0), np.zeros((0, 0)))
    assert keys.timings.tolist() == [[0], [1], [2]] and keys.positions.tolist() == [0, 1, 2]


def test_overlapping_tracks_have_a_key_wherever_one_reaches_a_state():
    timings = np.array([[0, 0], [0, 0.25], [2, 0.75], [2, 1]])
    keys = find_key_timings([3, 2], np.array([1, 10, 20, 30]), timings)
    assert keys.timings.tolist() == [[0, 0], [0, 0.25], [1, 0.5], [2, 0.75], [2, 1]]
    assert np.array_equal(keys.positions, keys.timings.sum(1)) and not keys.is_by_frame


def test_tracks_in_opposite_directions_are_ordered_by_frame():
    keys = find_key_timings([2, 2], np.array([1, 10]), np.array([[0.0, 1], [1, 0]]))
    assert keys.is_by_frame and keys.positions.tolist() == [1, 10]
    assert keys.timings.tolist() == [[0, 1], [1, 0]]
