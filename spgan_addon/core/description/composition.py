"""All the shapes of a description, and the positions of seats at a table."""

from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray
from ..common.limits import offset_seed
from .search import Match, ShapeSearch
from .sizing import MAX_ROUND_ELONGATION

# With more seats than this, a rectangular table has one at each end.
MAX_SIDE_SEAT_COUNT = 4
MIN_SEAT_GAP = 0.03
# The part of a table's side, in metres, that its legs take up.
CORNER_LENGTH = 0.2


class SeatPose(NamedTuple):
    """The position in metres of a seat's centre from the table's, and its rotation about Z."""

    x: float
    y: float
    angle: float


def iterate_description_matches(
    searches: Sequence[ShapeSearch], counts: Sequence[int], first_seed: int
) -> Iterator[tuple[int, Match]]:
    """Yield the index of a search with each of its `counts` matches, from `first_seed` on.

    A request that shares a style takes it from the very first match.
    """
    leader = None
    for index, (search, count) in enumerate(zip(searches, counts, strict=True)):
        request = search.request
        if request.shares_style and leader:
            search = search.follow_match(leader)
        matches = search.iterate_matches(first_seed)
        first = next(matches)
        yield index, first
        if request.is_repeated:
            matches = repeat(first)
        elif request.shares_style and not leader and count > 1:
            matches = search.follow_match(first).iterate_matches(offset_seed(first.seed, 1))
        leader = leader or first
        yield from zip(repeat(index), islice(matches, count - 1))


def _compute_seat_offsets(count: int, side_length: float, seat_width: float) -> FloatArray:
    spacing = max((side_length - CORNER_LENGTH) / max(count, 1), seat_width + MIN_SEAT_GAP)
    return (np.arange(count) - (count - 1) / 2) * spacing


def compute_seat_poses(
    table_size: FloatArray, seat_size: FloatArray, count: int, is_desk: bool
) -> list[SeatPose]:
    """Return the poses of `count` seats, which face -Y, so that each faces the table at its edge.

    Args:
        table_size: The (3,) size of the table in metres.
        seat_size: That of the largest seat.
        count: The number of seats.
        is_desk: Whether they all stand at the front.
    """
    width, depth = table_size[:2].tolist()
    seat_width, seat_depth = seat_size[:2].tolist()
    if not is_desk and abs(np.log(width / depth)) < MAX_ROUND_ELONGATION:
        edge_radius = max(width / 2, count * (seat_width + MIN_SEAT_GAP) / (2 * np.pi))
        radius = edge_radius + seat_depth / 2
        angles = (np.pi + 2 * np.pi * np.arange(count) / count).tolist()
        return [SeatPose(-radius * np.sin(a), radius * np.cos(a), a) for a in angles]
    end_count = 2 - count % 2 if count > MAX_SIDE_SEAT_COUNT and not is_desk else 0
    back_count = 0 if is_desk else (count - end_count) // 2
    front_count = count - end_count - back_count
    y = (depth + seat_depth) / 2
    end_x = (width + seat_depth) / 2
    return [
        *(SeatPose(x, -y, np.pi) for x in _compute_seat_offsets(front_count, width, seat_width)),
        *(SeatPose(x, y, 0.0) for x in _compute_seat_offsets(back_count, width, seat_width)),
        *[SeatPose(-end_x, 0.0, np.pi / 2), SeatPose(end_x, 0.0, -np.pi / 2)][:end_count],
    ]
