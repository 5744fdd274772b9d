"""Joining parts of a user's sources, which were not made to fit one another."""

from collections.abc import Sequence

import numpy as np

from .joining import MAX_SOCKET_GAP, JoinResult, join_placements
from .placement import Placement

# A half axis may change by this fraction of its length, plus this fraction of the size.
MAX_RELATIVE_CHANGE = 0.3
MAX_ABSOLUTE_CHANGE = 0.008


def _find_distorted_parts(before: Placement, after: Placement) -> set[int]:
    changes = np.linalg.norm(after.frames[:, 1:] - before.frames[:, 1:], axis=2)
    limits = MAX_RELATIVE_CHANGE * np.linalg.norm(before.frames[:, 1:], axis=2)
    is_distorted = before.is_placed & (changes > limits + MAX_ABSOLUTE_CHANGE).any(1)
    return set(before.source.component_parts[is_distorted].tolist())


def join_without_distortion(
    placements: Sequence[Placement], first_movable: int = 0, max_gap: float = MAX_SOCKET_GAP
) -> JoinResult:
    """Return `join_placements`, in which a part also fails if reaching another one distorts it."""
    result = join_placements(placements, first_movable, max_gap)
    if result.failed_pairs or len(placements) < 2 or max_gap > MAX_SOCKET_GAP:
        return result
    main_parts = [int(item.source.component_parts[item.is_placed].min()) for item in placements]
    failed_pairs = set()
    for index, pair in enumerate(zip(placements, result.placements, strict=True)):
        other = min(main_parts[:index] + main_parts[index + 1 :])
        failed_pairs |= {(min(other, p), max(other, p)) for p in _find_distorted_parts(*pair)}
    return JoinResult(result.placements, failed_pairs)
