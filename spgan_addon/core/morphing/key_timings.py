"""The keys of a mesh morph: the combinations of the tracks' timings that get their own mesh."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray

# Keys whose timings differ by less than this in total are one key.
MIN_KEY_SPACING = 0.02


class KeyTimings(NamedTuple):
    """The K keys of a shape with T varying tracks.

    Attributes:
        timings: (K, T) each track's timing at each key.
        positions: (K,) the ascending values of the morph's progress at the keys.
        is_by_frame: Whether the progress is the frame. Otherwise it is the sum of the timings.
    """

    timings: FloatArray
    positions: FloatArray
    is_by_frame: bool = False


def _insert_crossed_states(rows: FloatArray) -> FloatArray:
    """Return the (K, 1 + T) frames and timings `rows`, with a row where a track passes a state."""
    result = [rows[0]]
    for start, end in pairwise(rows):
        fractions = {
            (state - first) / (last - first)
            for first, last in np.stack([start, end], 1)[1:][np.abs(end - start)[1:] > 0]
            for state in range(int(min(first, last)) + 1, int(np.ceil(max(first, last))))
        }
        for row in [start + fraction * (end - start) for fraction in sorted(fractions)]:
            distances = np.abs(row - [result[-1], end])[:, 1:].sum(1)
            if distances.min() >= MIN_KEY_SPACING:
                result.append(row)
        result.append(end)
    return np.array(result)


def find_key_timings(
    state_counts: list[int], frames: FloatArray, timings: FloatArray
) -> KeyTimings:
    """Return a key for each state of each track, at the timings that the other tracks have then.

    The sum of the timings orders the keys, so that drivers and cycles on them still apply. If one
    track runs backwards while another runs forwards, only the frame can.

    Args:
        state_counts: The number of states of each of the T tracks that have more than one.
        frames: The (M,) ascending frames at which any of these has a keyframe.
        timings: (M, T) the tracks' timings at `frames`.
    """
    last_timings = np.array(state_counts, float) - 1
    if len(state_counts) < 2:
        positions = np.arange(last_timings.sum() + 1)
        return KeyTimings(positions[:, None][:, : len(state_counts)], positions)
    timings = timings.clip(0, last_timings).round(3)
    chain = np.vstack([0 * last_timings, timings[timings.sum(1).argsort()], last_timings])
    if (np.diff(chain, axis=0) < 0).any():
        rows = _insert_crossed_states(np.column_stack([frames, timings]))
        return KeyTimings(rows[:, 1:], rows[:, 0], is_by_frame=True)
    rows = _insert_crossed_states(np.column_stack([chain.sum(1), chain]))
    rows = rows[np.diff(rows[:, 0], prepend=-1) >= MIN_KEY_SPACING]
    return KeyTimings(rows[:, 1:], rows[:, 0])
