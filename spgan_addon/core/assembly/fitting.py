"""From a target to joined parts: retrieve, register, select, place and join."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray
from ..geometry.contacts import count_detached_groups
from ..geometry.nearest_points import find_nearest_points
from ..recipe import PartSource
from .analysis import CONTACT_TOLERANCE
from .joining import MAX_SOCKET_GAP, JoinResult, join_placements
from .library import PartLibrary
from .materials import match_materials
from .placement import Placement, place_components
from .registration import Warp, register_samples
from .result import build_placed_mesh
from .retrieval import MIN_PART_SAMPLE_COUNT, Scope, get_scoped_samples, mask_parts, rank_sources
from .selection import Candidate, PartOption, Selection, SelectionCosts
from .smooth_warp import register_smoothly
from .target import Target
from .ties import find_tie_conflicts
from .user_joining import join_without_distortion

CANDIDATE_COUNT = 6
FOCUSED_CANDIDATE_COUNT = 3
MAX_JOIN_ATTEMPTS = 4
REFINED_POINT_COUNT = 1024
FORCED_SOCKET_GAP = 0.25
# A user's sources are fewer and fit worse, so more are tried, and a stretched copy costs extra.
USER_EFFORT_FACTOR = 3
USER_SINGLE_SOURCE_COST = 0.04
# A part that more than this fraction of a user's sources have is kept, however badly it fits.
REQUIRED_PART_FRACTION = 0.5
# A fixed part explains the points within this fraction of the size.
EXPLAINED_DISTANCE = 0.018


class EditContext(NamedTuple):
    """What a part edit keeps, and what it may replace.

    Attributes:
        placements: The components that stay.
        samples: (M, 3) points on them.
        edited_points: (K, 3) points of the target that the new parts are for.
        edited_parts: The parts that the edit replaces.
        free_parts: Those, and the parts that the shape lacks.
    """

    placements: Sequence[Placement]
    samples: FloatArray
    edited_points: FloatArray
    edited_parts: tuple[int, ...]
    free_parts: Collection[int]


class Fit(NamedTuple):
    """Joined `placements`, and the `sources` of the parts that were chosen for them."""

    placements: list[Placement]
    sources: tuple[PartSource, ...]


def count_detached_placements(placements: Sequence[Placement]) -> int:
    """Return the number of groups of placed components that do not touch the rest."""
    mesh = build_placed_mesh(placements, np.ones(3))
    return count_detached_groups(mesh.vertices, mesh.triangulate_faces()[0], CONTACT_TOLERANCE)


class PartFitter:
    """Fits parts of the sources of `category` to `target`: all parts, or those of an `edit`.

    The (S,) `biases` are added to the sources' costs, to choose among those that fit about equally.
    """

    def __init__(
        self,
        library: PartLibrary,
        target: Target,
        category: str = "",
        edit: EditContext | None = None,
        biases: FloatArray | None = None,
    ) -> None:
        self._biases = np.zeros(len(library.records)) if biases is None else biases
        self._library = library
        self._effort_factor = USER_EFFORT_FACTOR if library.is_from_user else 1
        self._target = target
        self._edit = edit
        self._whole_scope = Scope(category)
        self._edited_scope = Scope(category, edit.edited_parts if edit else ())
        self._candidates: dict[tuple[int, bool], Candidate] = {}
        self._placements: dict[tuple[PartSource, ...], list[Placement]] = {}
        self._joins: dict[tuple[tuple[PartSource, ...], bool, float], JoinResult] = {}
        self._edited_target: Target | None = None
        if edit and edit.edited_parts:
            distances = find_nearest_points(edit.edited_points, edit.samples)[1]
            points = edit.edited_points[distances > EXPLAINED_DISTANCE**2]
            if len(points) >= MIN_PART_SAMPLE_COUNT:
                self._edited_target = Target.from_points(points)

    def _register_candidate(self, source: int, is_partial: bool) -> Candidate:
        if (source, is_partial) not in self._candidates:
            target = (is_partial and self._edited_target) or self._target
            parts = self._edited_scope.parts if is_partial else ()
            samples, sample_parts, bounds = get_scoped_samples(self._library, source, parts)
            warp = register_samples(
                Warp.from_bounds(bounds, target), samples, target.points, target
            )
            candidate = Candidate(int(source), is_partial, warp, samples, sample_parts)
            self._candidates[source, is_partial] = candidate
        return self._candidates[source, is_partial]

    def _add_candidates(
        self, costs: SelectionCosts, count: int, is_partial: bool, focus: FloatArray | None = None
    ) -> None:
        target = (is_partial and self._edited_target) or self._target
        count *= self._effort_factor
        scope = self._edited_scope if is_partial else self._whole_scope
        # A box's biases are only random, and would displace the sources that fit.
        biases = None if target.is_box else self._biases
        ranked = rank_sources(self._library, scope, target, focus, biases)
        ranked = ranked[: len(self._candidates) + count]
        new_sources = [source for source in ranked if (source, is_partial) not in self._candidates]
        for source in new_sources[:count]:
            costs.add_candidate(self._register_candidate(source, is_partial), self._biases[source])

    def _list_common_parts(self) -> list[int]:
        """Return the parts that most sources of the category have, such as a lamp's shade."""
        library = self._library
        sample_parts = library.samples[3, library.find_category_sources(self._whole_scope.category)]
        return [
            part
            for part in range(len(library.part_names))
            if (sample_parts == part).any(1).mean() > REQUIRED_PART_FRACTION
        ]

    def _measure_candidates(self) -> SelectionCosts:
        edit = self._edit
        is_whole_user_shape = self._library.is_from_user and not edit
        costs = SelectionCosts(
            self._target.points,
            edit.samples if edit else None,
            edit.free_parts if edit else None,
            self._library.samples.shape[2],
            USER_SINGLE_SOURCE_COST if is_whole_user_shape else 0,
            self._list_common_parts() if is_whole_user_shape else (),
        )
        if self._edited_target:
            self._add_candidates(costs, CANDIDATE_COUNT, True)
            focus = self._edited_target.points
        else:
            self._add_candidates(costs, CANDIDATE_COUNT, False)
            focus = costs.find_unexplained_points(costs.rank_whole_selections()[0])
        self._add_candidates(costs, FOCUSED_CANDIDATE_COUNT, False, focus if len(focus) else None)
        return costs

    @cached_property
    def _fixed_distances(self) -> FloatArray | float:
        """The squared distance from each refined point to the parts that an edit keeps."""
        if not self._edit:
            return np.inf
        return find_nearest_points(self._target.points[:REFINED_POINT_COUNT], self._edit.samples)[1]

    def _refine_warps(self, selection: Selection) -> Iterator[tuple[Candidate, list[int], Warp]]:
        """Fit each candidate's selected parts to the points that are nearest to them."""
        parts_by_candidate: dict[Candidate, list[int]] = {}
        for part in sorted(selection):
            parts_by_candidate.setdefault(selection[part], []).append(part)
        masks = [
            (candidate, mask_parts(candidate.sample_parts, parts))
            for candidate, parts in parts_by_candidate.items()
        ]
        samples = [candidate.samples.compress(mask, 0) for candidate, mask in masks]
        positions = [candidate.positions.compress(mask, 0) for candidate, mask in masks]
        points = self._target.points[:REFINED_POINT_COUNT]
        owners = np.arange(len(positions)).repeat(list(map(len, positions)))
        point_owners = np.zeros(len(points), int)
        if positions and (len(positions) > 1 or self._edit):
            nearest, distances = find_nearest_points(points, np.concatenate(positions))
            point_owners = np.where(distances <= self._fixed_distances, owners[nearest], -1)
        for index, (candidate, parts) in enumerate(parts_by_candidate.items()):
            own_points = points.compress(point_owners == index, 0)
            warp = candidate.warp
            if min(len(own_points), len(samples[index])) >= MIN_PART_SAMPLE_COUNT:
                target = (candidate.is_partial and self._edited_target) or self._target
                warp = register_samples(warp, samples[index], own_points, target, is_fine=True)
                if self._library.is_from_user and not target.is_box:
                    warp = register_smoothly(warp, samples[index], own_points, target)
            yield candidate, parts, warp

    def _place_selection(self, selection: Selection) -> list[Placement]:
        placements = list(self._edit.placements) if self._edit else []
        for candidate, parts, warp in self._refine_warps(selection):
            source = self._library.get_source(candidate.source)
            is_placed = mask_parts(source.component_parts, parts)
            if len(parts) == len(np.unique(candidate.sample_parts)) and not self._edit:
                # Parts that are too small to have a sample come with the rest of their source.
                is_placed[:] = True
            placement = place_components(source, is_placed, warp)
            placements.append(
                match_materials(placement, placements[0]) if placements else placement
            )
        return placements

    def _join_selection(
        self, selection: Selection, moves_all: bool = False, max_gap: float = MAX_SOCKET_GAP
    ) -> JoinResult:
        key = self._describe_selection(selection)
        if key not in self._placements:
            self._placements[key] = self._place_selection(selection)
        join_key = key, moves_all, max_gap
        if join_key not in self._joins:
            first_movable = len(self._edit.placements) if self._edit and not moves_all else 0
            join = join_without_distortion if self._library.is_from_user else join_placements
            self._joins[join_key] = join(self._placements[key], first_movable, max_gap)
        return self._joins[join_key]

    def _describe_selection(self, selection: Selection) -> tuple[PartSource, ...]:
        return tuple(
            PartSource(part, selection[part].source, selection[part].is_partial)
            for part in sorted(selection)
        )

    def fit_chosen_parts(self, sources: Sequence[PartSource]) -> Fit:
        """Fit `sources`, which `choose_parts` returned for this target or a similar one."""
        selection = {
            part: self._register_candidate(source, is_partial)
            for part, source, is_partial in sources
        }
        result = self._join_selection(selection)
        # A distorted part is better than one that floats, and so is a change to the other parts.
        if result.failed_pairs:
            result = self._join_selection(selection, max_gap=FORCED_SOCKET_GAP)
        if result.failed_pairs and self._edit and count_detached_placements(result.placements):
            result = self._join_selection(selection, True, FORCED_SOCKET_GAP)
        return Fit(result.placements, tuple(sources))

    def _list_conflicts(
        self, selection: Selection, host: int, part: int
    ) -> list[frozenset[PartOption]]:
        """Return the combinations to avoid, given that `part` did not meet `host`."""
        options = [PartOption(key, selection[key]) for key in (host, part) if key in selection]
        if len(options) < 2 or selection[host] is selection[part] or self._library.is_from_user:
            return [frozenset(options)]
        # Other foreign parts rarely meet this host either, so it keeps its own.
        others = set(self._candidates.values()) - {selection[host]}
        return [frozenset([options[0], PartOption(part, candidate)]) for candidate in others]

    def choose_parts(self) -> Fit:
        """Choose a source for each part, among those that can be joined, and fit it."""
        costs = self._measure_candidates()
        conflicts = find_tie_conflicts(
            self._library, self._candidates.values(), self._edit and self._edit.free_parts
        )
        attempts: list[tuple[int, Selection]] = []
        for _ in range(MAX_JOIN_ATTEMPTS * self._effort_factor):
            selection = costs.select_parts(conflicts)
            if any(selection == previous for _, previous in attempts):
                break
            placements, failed_pairs = self._join_selection(selection)
            if not failed_pairs:
                return Fit(placements, self._describe_selection(selection))
            attempts.append((len(failed_pairs), selection))
            for host, part in failed_pairs:
                conflicts.update(self._list_conflicts(selection, host, part))
        # The parts of one source always meet. An edit has no such selection.
        if self._edit:
            selection = min(attempts, key=lambda attempt: attempt[0])[1]
        else:
            selection = costs.rank_whole_selections()[0]
        return self.fit_chosen_parts(self._describe_selection(selection))
