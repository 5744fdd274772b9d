"""Keeping together the parts of a user's source that one component spans."""

from collections.abc import Collection, Sequence

import numpy as np

from .library import PartLibrary
from .placement import Placement
from .selection import Candidate, PartOption


def add_tied_parts(placements: Sequence[Placement], parts: Collection[int]) -> list[int]:
    """Return `parts` in order, with those that are tied to them where `placements` have them."""
    result = set(parts)
    for placement in placements:
        if (groups := placement.source.part_groups) is not None:
            placed_groups = groups[placement.source.component_parts[placement.is_placed]]
            tied_groups = np.intersect1d(placed_groups, groups[list(parts)])
            result.update(np.flatnonzero(np.isin(groups, tied_groups)).tolist())
    return sorted(result)


def find_tie_conflicts(
    library: PartLibrary, candidates: Collection[Candidate], free_parts: Collection[int] | None
) -> set[frozenset[PartOption]]:
    """Return the combinations that would duplicate or omit what a tied part includes.

    `free_parts` are those that an edit may choose, or None if all parts are chosen.
    """
    conflicts: set[frozenset[PartOption]] = set()
    if not library.is_from_user:
        return conflicts
    for candidate in candidates:
        for part in range(len(library.part_names)):
            option = PartOption(part, candidate)
            for tied_part in set(library.find_tied_parts(candidate.source, part)) - {part}:
                if free_parts is not None and tied_part not in free_parts:
                    conflicts.add(frozenset([option]))
                conflicts.update(
                    frozenset([option, PartOption(tied_part, other)])
                    for other in candidates
                    if other is not candidate
                )
    return conflicts
