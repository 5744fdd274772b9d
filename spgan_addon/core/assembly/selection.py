"""Choosing a source for each part, by coordinate descent on a robust Chamfer distance."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..geometry.nearest_points import PointSet
from .constraints import MAX_FLOOR_GAP
from .registration import Warp

SCORED_POINT_COUNT = 640
# One in so many samples of a part is measured against the target, and at least the minimum.
SAMPLES_PER_PROBE = 4
MIN_PROBE_COUNT = 16
# The weight of the distance from the parts to the target. The reverse has a weight of 1.
SAMPLE_COST_WEIGHT = 4 / 3
# The distance that sparse samples explain, and the further distance that costs one half.
SAMPLING_DISTANCE = 0.012
HALF_COST_DISTANCE = 0.025
EXTRA_SOURCE_COST = 0.0005
# Added for each part that all selected sources have and the selection lacks.
MISSING_PART_COST = 0.015
START_COUNT = 2


@dataclass(frozen=True, eq=False)
class Candidate:
    """A registered source.

    Attributes:
        source: Its index in the library.
        is_partial: Whether only the edited parts were registered, and not the whole source.
        warp: Its deformation.
        samples: The (M, 3) registered samples, in the source's space.
        sample_parts: Their (M,) parts.
    """

    source: int
    is_partial: bool
    warp: Warp
    samples: FloatArray
    sample_parts: IntArray

    @cached_property
    def positions(self) -> FloatArray:
        """The (M, 3) images of `samples`."""
        return self.warp.transform_points(self.samples)


class PartOption(NamedTuple):
    """One `part` of one `candidate`."""

    part: int
    candidate: Candidate


# A part that is absent has no entry.
Selection = Mapping[int, Candidate]


def compute_distance_costs(squared_distances: FloatArray) -> FloatArray:
    """Return costs from 0 to 1, which saturate so that a missing detail weighs by its area."""
    excess = np.maximum(squared_distances - SAMPLING_DISTANCE**2, 0)
    return np.asarray(excess / (excess + HALF_COST_DISTANCE**2))


class SelectionCosts:
    """The costs of combining parts.

    Args:
        points: The (N, 3) points of the target.
        fixed_samples: (M, 3) samples of the parts that stay, if there are any.
        parts: The parts to choose. None is all.
        sample_count: The number of samples of a whole source.
        single_source_cost: Added if all parts come from one source.
        required_parts: Parts that a selection must have if all of its sources have them.
    """

    def __init__(
        self,
        points: FloatArray,
        fixed_samples: FloatArray | None,
        parts: Collection[int] | None,
        sample_count: int,
        single_source_cost: float = 0,
        required_parts: Collection[int] = (),
    ) -> None:
        self._point_set = PointSet(points)
        self._parts = parts
        self._required_parts = required_parts
        self._single_source_cost = single_source_cost
        self._sample_count = sample_count
        self._scored_points = points[:SCORED_POINT_COUNT]
        self._scored_point_set = PointSet(self._scored_points)
        self._fixed_costs: FloatArray = np.ones(len(self._scored_points), np.float32)
        self._max_floor_height = float(points[:, 2].min()) + MAX_FLOOR_GAP
        self._fixed_height = np.inf
        if fixed_samples is not None:
            self._fixed_height = float(fixed_samples[:, 2].min())
            distances = PointSet(fixed_samples).compute_squared_distances(self._scored_point_set)
            self._fixed_costs = compute_distance_costs(distances)
        # A `PartOption` is equal to the corresponding item of a `Selection`.
        self._point_costs: dict[tuple[int, Candidate], FloatArray] = {}
        self._lowest_heights: dict[tuple[int, Candidate], float] = {}
        self._sample_costs: dict[tuple[int, Candidate], float] = {}
        self._costs: dict[frozenset[tuple[int, Candidate]], float] = {}
        self._wholes: dict[Candidate, Selection] = {}

    def add_candidate(self, candidate: Candidate, bias: float = 0) -> None:
        """Measure the distances between each part of `candidate` and the target.

        `bias` is added to the cost of the whole candidate, and shared among its parts by area.
        """
        part_positions = {
            part: candidate.positions.compress(candidate.sample_parts == part, 0)
            for part in np.flatnonzero(np.bincount(candidate.sample_parts)).tolist()
            if self._parts is None or part in self._parts
        }
        self._wholes[candidate] = dict.fromkeys(part_positions, candidate)
        if not part_positions:
            return
        probes = [
            positions[: max(MIN_PROBE_COUNT, len(positions) // SAMPLES_PER_PROBE)]
            for positions in part_positions.values()
        ]
        probe_distances = self._point_set.compute_squared_distances(
            PointSet(np.concatenate(probes))
        )
        probe_counts = np.array(list(map(len, probes)))
        probe_parts = np.arange(len(probes)).repeat(probe_counts)
        mean_costs = (
            np.bincount(probe_parts, compute_distance_costs(probe_distances)) / probe_counts
        )
        for (part, positions), mean_cost in zip(part_positions.items(), mean_costs, strict=True):
            option = PartOption(part, candidate)
            point_distances = PointSet(positions).compute_squared_distances(self._scored_point_set)
            self._point_costs[option] = compute_distance_costs(point_distances)
            weight = SAMPLE_COST_WEIGHT * len(positions) / self._sample_count
            self._sample_costs[option] = weight * float(mean_cost + bias)
            self._lowest_heights[option] = float(positions[:, 2].min())

    def _get_point_costs(self, selection: Selection) -> FloatArray:
        options = (self._point_costs[item] for item in selection.items())
        return reduce(np.minimum, options, self._fixed_costs)

    def compute_cost(self, selection: Selection) -> float:
        """Return the two-way distance between `selection` and the target, from 0 to about 2."""
        key = frozenset(selection.items())
        if key not in self._costs:
            self._costs[key] = self._sum_costs(selection)
        return self._costs[key]

    def _sum_costs(self, selection: Selection) -> float:
        point_cost = float(self._get_point_costs(selection).sum()) / len(self._scored_points)
        sample_cost = sum(map(self._sample_costs.__getitem__, selection.items()))
        source_count = len(set(selection.values()))
        source_cost = EXTRA_SOURCE_COST * source_count + self._single_source_cost * (
            source_count == 1
        )
        source_cost += MISSING_PART_COST * len(self._find_missing_parts(selection))
        return point_cost + sample_cost + source_cost

    def _find_missing_parts(self, selection: Selection) -> set[int]:
        wholes = [self._wholes[candidate] for candidate in selection.values()]
        return set.intersection(*map(set, wholes)) - set(selection) if wholes else set()

    def find_unexplained_points(self, selection: Selection) -> FloatArray:
        """Return the (M, 3) points that are far from the parts of `selection`."""
        return self._scored_points[self._get_point_costs(selection) > 0.3]

    def rank_whole_selections(self) -> Sequence[Selection]:
        """Return the selections that take all parts from one candidate, the best first."""
        return sorted(self._wholes.values(), key=self.compute_cost)

    def _count_violations(
        self, selection: Selection, conflicts: Collection[frozenset[PartOption]]
    ) -> int:
        """Count the `conflicts` and missing required parts, plus one if it is above the floor."""
        options = selection.items()
        subsets = (*combinations(options, 1), *combinations(options, 2)) if conflicts else ()
        heights = [self._fixed_height, *map(self._lowest_heights.__getitem__, options)]
        conflict_count = sum(frozenset(subset) in conflicts for subset in subsets)
        if self._required_parts:
            conflict_count += len(self._find_missing_parts(selection) & set(self._required_parts))
        return conflict_count + (min(heights) > self._max_floor_height)

    def select_parts(self, conflicts: Collection[frozenset[PartOption]] = ()) -> Selection:
        """Return the best selection that reaches the floor, with none of the `conflicts`."""
        parts = sorted({part for part, _ in self._point_costs})
        results = []
        for selection in self.rank_whole_selections()[:START_COUNT]:
            best_cost = self.compute_cost(selection) + self._count_violations(selection, conflicts)
            for part in 2 * parts:
                others = {key: value for key, value in selection.items() if key != part}
                for whole in self._wholes.values():
                    # A candidate that lacks the part offers its absence.
                    alternative = others | {part: whole[part]} if part in whole else others
                    if alternative and (cost := self.compute_cost(alternative)) < best_cost:
                        cost += self._count_violations(alternative, conflicts)
                        if cost < best_cost:
                            selection = alternative
                            best_cost = cost
            results.append((best_cost, selection))
        return min(results, key=lambda result: result[0])[1]
