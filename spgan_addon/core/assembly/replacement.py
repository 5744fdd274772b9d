"""Replacing one part of a fitted shape with a part of a given kind, without regard to points."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..recipe import ABSENT_KIND, ANY_KIND
from .fitting import FORCED_SOCKET_GAP, count_detached_placements
from .joining import MAX_SOCKET_GAP, join_placements
from .library import SAMPLE_STEPS, PartLibrary
from .materials import adopt_materials
from .mounting import (
    compute_part_map,
    compute_root_map,
    find_host_part,
    map_part,
    measure_mount,
)
from .placement import Placement, place_components
from .registration import Warp
from .result import compute_placed_bounds, list_placed_parts, select_parts
from .source import Source
from .tags import list_source_kinds
from .target import Target

MAX_ATTEMPTS = 8
# The costs of a candidate. 1 is a host whose extents differ by a factor of e along one axis.
TAG_MISMATCH_COST = 0.2
HOST_HEIGHT_COST = 3.0
DISPLACEMENT_COST = 15.0
MISSING_HOST_COST = 3.0
MAX_ACCEPTED_COST = 0.6
FOREIGN_MATERIAL_COST = 2.0
OPEN_SOCKET_COST = 1.5
DETACHED_COST = 10.0
CHANGED_PARTS_COST = 2.0
# Added to each extent of a host, as a fraction of the size, so that thin ones compare stably.
EXTENT_PADDING = 0.06
# The ratio of a root's width to its depth changes by at most this factor, and not if it is round.
MAX_ROOT_ASPECT_CHANGE = 1.25
ROUND_TOLERANCE = 0.02
# The other parts are fitted to a root whose extents differ by more from those of the previous one.
MAX_ROOT_MISMATCH = 0.1


class Attempt(NamedTuple):
    """The `placements` of a whole shape with a new part from `source`, and their `cost`."""

    cost: float
    source: int
    placements: list[Placement]


def place_source(source: Source, size: float) -> Placement:
    """Return all of `source` undeformed, in units of `size` metres."""
    vertices = source.mesh.vertices
    bounds = np.array([vertices.min(0), vertices.max(0)])
    warp = Warp.from_bounds(bounds, Target(vertices, bounds / size, is_box=True))
    return place_components(source, np.ones(len(source.axes), bool), warp)


def find_main_role(placement: Placement) -> int:
    """Return the material role with the largest area on the placed components."""
    source = placement.source
    areas = source.face_areas * placement.is_placed[source.face_components]
    return int(np.bincount(placement.face_materials, areas).argmax())


def assign_main_role(placements: Sequence[Placement], part: int, role: int) -> list[Placement]:
    """Replace the main role of the placements that hold only `part` by `role`."""
    result = list(placements)
    for index, item in enumerate(placements):
        if list_placed_parts([item]) == {part}:
            materials = np.where(
                item.face_materials == find_main_role(item), role, item.face_materials
            )
            result[index] = replace(item, face_materials=materials)
    return result


@lru_cache(maxsize=64)
def _measure_part_bounds(library: PartLibrary, part: int) -> FloatArray:
    """Return the (S, 2, 3) bounds of the samples of `part` in each source, in metres."""
    is_in_part = library.samples[3] == part
    steps = [
        np.where(is_in_part, library.samples[:3], SAMPLE_STEPS).min(2),
        np.where(is_in_part, library.samples[:3], 0).max(2),
    ]
    fractions = np.transpose(steps, (2, 0, 1)) / SAMPLE_STEPS
    return np.asarray(library.bounds[:, :1] + fractions * np.ptp(library.bounds, axis=1)[:, None])


def join_new_part(
    fixed: Sequence[Placement], new: Sequence[Placement], max_gap: float
) -> tuple[list[Placement], float]:
    """Join the `new` placements to the `fixed` ones. Returns them all, and the cost."""
    placements, failed_pairs = join_placements([*fixed, *new], len(fixed), max_gap)
    parts = list_placed_parts(placements)
    new_parts = list_placed_parts(new)
    cost = 0.0
    for host, attached in failed_pairs:
        if new_parts & {host, attached}:
            cost += OPEN_SOCKET_COST if host in parts else MISSING_HOST_COST
    for before, after in zip(new, placements[len(fixed) :], strict=True):
        displacements = np.linalg.norm((after.frames - before.frames)[before.is_placed], axis=2)
        cost += DISPLACEMENT_COST * float(displacements.max())
    return placements, cost


def _translate_placements(placements: Sequence[Placement], lift: float) -> list[Placement]:
    offsets = np.zeros((4, 3))
    offsets[0, 2] = lift
    return [replace(item, frames=item.frames + offsets) for item in placements]


def attach_part(
    donor: Sequence[Placement],
    receiver: Sequence[Placement],
    part: int,
    can_lift: bool = True,
) -> tuple[list[Placement], float]:
    """Give `receiver` the `part` of `donor`. Returns all placements, and the cost of the result.

    With `can_lift`, the other parts may move up or down together, to stand on the new one.
    """
    host = find_host_part(donor, part)
    if host == part or host not in list_placed_parts(receiver) & list_placed_parts(donor):
        host = min(list_placed_parts(donor))
    fixed = select_parts(receiver, list_placed_parts(receiver) - {part})
    mounts = measure_mount(donor, part, host), measure_mount(receiver, part, host)
    part_map = compute_part_map(*mounts, can_lift)
    cost = 0.0
    if part_map.lift:
        cost = CHANGED_PARTS_COST
        fixed = _translate_placements(fixed, part_map.lift)
    new = map_part(donor, part, part_map)
    placements, join_cost = join_new_part(fixed, new, MAX_SOCKET_GAP)
    if join_cost >= OPEN_SOCKET_COST:
        forced = join_new_part(fixed, new, FORCED_SOCKET_GAP)
        placements, join_cost = min((placements, join_cost), forced, key=lambda item: item[1])
    return placements, cost + join_cost


def _attach_remaining_parts(
    donor: Sequence[Placement], receiver: Sequence[Placement], parts: Collection[int]
) -> tuple[list[Placement], float]:
    """Mount `parts` of `donor` on `receiver`, which does not move. See `attach_part`."""
    placements = list(receiver)
    total_cost = 0.0
    for part in sorted(parts):
        placements, cost = attach_part(donor, placements, part, can_lift=False)
        total_cost += cost
    return placements, total_cost


def _replace_root(
    donor: Sequence[Placement], receiver: Sequence[Placement], root: int
) -> tuple[list[Placement], float]:
    """Give `receiver` the `root` of `donor`. The other parts change only if they do not meet it."""
    other_parts = list_placed_parts(receiver) - {root}
    others = select_parts(receiver, other_parts)
    root_map = compute_root_map(donor, receiver, root, other_parts)
    bounds = compute_placed_bounds(select_parts(donor, [root]))
    width, depth, _ = np.ptp(bounds, axis=0)
    is_round = abs(width - depth) < ROUND_TOLERANCE * width
    limit = 1 if is_round else np.sqrt(MAX_ROOT_ASPECT_CHANGE)
    scales = root_map.scales.copy()
    scales[:2] = scales[:2].clip(*np.sqrt(scales[:2].prod()) * np.array([1 / limit, limit]))
    offset = root_map.offset + (root_map.scales - scales) * bounds.mean(0)
    new = map_part(donor, root, root_map._replace(scales=scales, offset=offset))
    if not others:
        return new, 0.0
    placements, cost = join_new_part(others, new, MAX_SOCKET_GAP)
    # Later layers take the materials of the first placement, which must therefore be the root.
    placements = [*placements[len(others) :], *others]
    if np.allclose(scales, root_map.scales, rtol=MAX_ROOT_MISMATCH) and (
        cost < OPEN_SOCKET_COST or not count_detached_placements(placements)
    ):
        return placements, cost
    placements, cost = _attach_remaining_parts(receiver, new, other_parts)
    return placements, CHANGED_PARTS_COST + cost


class PartReplacer:
    """Replaces a part of `placements`, which are in units of `size` metres.

    `part_sources` has the index in `library` of the source of each part. For `can_lift`, see
    `attach_part`.
    """

    def __init__(
        self,
        library: PartLibrary,
        placements: Sequence[Placement],
        part_sources: Mapping[int, int],
        size: float,
        can_lift: bool = True,
    ) -> None:
        self._can_lift = can_lift
        self._library = library
        self._placements = placements
        self._part_sources = part_sources
        self._size = size
        self._root = min(list_placed_parts(placements))

    def _compute_prior_costs(self, sources: IntArray, part: int) -> FloatArray:
        """Return how much each of `sources` differs from the shape, apart from `part`."""
        library = self._library
        bounds = _measure_part_bounds(library, self._root)[sources] / self._size
        own_bounds = compute_placed_bounds(select_parts(self._placements, [self._root]))
        extents = np.ptp(bounds, axis=1) + EXTENT_PADDING
        costs = np.abs(np.log(extents / (np.ptp(own_bounds, axis=0) + EXTENT_PADDING))).sum(1)
        costs += HOST_HEIGHT_COST * np.abs(bounds[:, 0, 2] - own_bounds[0, 2])
        tags: dict[str, str] = {}
        for own_part, source in sorted(self._part_sources.items()):
            own_tags = library.records[source].tags
            name = library.part_names[own_part]
            tags = {**own_tags, **tags, name: own_tags.get(name, "")}
        tags.pop(library.part_names[part], None)
        mismatch_counts = [
            sum(library.records[source].tags.get(key, "") != value for key, value in tags.items())
            for source in sources
        ]
        return np.asarray(costs + TAG_MISMATCH_COST * np.array(mismatch_counts))

    def _rank_sources(self, part: int, kind: str) -> Iterator[tuple[float, int]]:
        kinds = np.array(list_source_kinds(self._library, part))
        is_match = kinds != ABSENT_KIND if kind == ANY_KIND else kinds == kind
        sources = np.flatnonzero(is_match & (self._library.samples[3] == self._root).any(1))
        costs = self._compute_prior_costs(sources, part)
        for index in np.argsort(costs, kind="stable")[:MAX_ATTEMPTS]:
            yield float(costs[index]), int(sources[index])

    def _fit_source(self, part: int, source: int) -> Attempt:
        """Return the shape with the `part` of `source`."""
        placement = place_source(self._library.get_source(source), self._size)
        own_part = adopt_materials(select_parts([placement], [part])[0], self._placements)
        donor = [replace(placement, face_materials=own_part.face_materials)]
        if part == self._root:
            placements, cost = _replace_root(donor, self._placements, part)
        else:
            placements, cost = attach_part(donor, self._placements, part, self._can_lift)
        return Attempt(cost, source, placements)

    def _has_foreign_material(self, attempt: Attempt, part: int) -> bool:
        """Return whether the main role of the new `part` is that of no other part."""
        parts = list_placed_parts(attempt.placements)
        roles = {key: find_main_role(select_parts(attempt.placements, [key])[0]) for key in parts}
        return roles.pop(part) not in roles.values()

    def fit_kind(self, part: int, kind: str, stored_source: int | None = None) -> Attempt | None:
        """Return the shape with the best-fitting `part` of `kind`, or None if no source has one.

        `stored_source` is the source that an earlier call chose.
        """
        if stored_source is not None:
            return self._fit_source(part, stored_source)
        best: Attempt | None = None
        for prior_cost, source in self._rank_sources(part, kind):
            if best and best.cost <= prior_cost:
                break
            attempt = self._fit_source(part, source)
            if kind == ANY_KIND and self._has_foreign_material(attempt, part):
                attempt = attempt._replace(cost=attempt.cost + FOREIGN_MATERIAL_COST)
            cost = prior_cost + attempt.cost
            if attempt.cost < MAX_ACCEPTED_COST and (best is None or cost < best.cost):
                return attempt
            if best is None or cost < best.cost:
                cost += DETACHED_COST * count_detached_placements(attempt.placements)
            if best is None or cost < best.cost:
                best = attempt._replace(cost=cost)
        return best

    def remove_part(self, part: int) -> list[Placement]:
        """Return the shape without `part` and the parts that it hosts, standing on the floor."""
        parts = list_placed_parts(self._placements)
        kept_parts = {
            other for other in parts - {part} if find_host_part(self._placements, other) != part
        }
        kept = select_parts(self._placements, kept_parts or parts)
        return _translate_placements(kept, -compute_placed_bounds(kept)[0, 2])
