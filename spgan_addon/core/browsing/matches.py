"""The matches of a description, as candidates."""

from collections.abc import Iterator
from contextlib import suppress

from ..common.errors import SpganError
from ..description.search import Match, ShapeSearch
from .candidates import Candidate, render_recipe


def _render_match(match: Match, palette: str) -> Candidate:
    palette = match.search.request.palette or palette
    thumbnail = render_recipe(match.search.model, match.recipe, match.mesh, palette)
    return Candidate(match.seed, match.mesh, thumbnail, match)


def iterate_match_candidates(
    search: ShapeSearch, first_seed: int, palette: str
) -> Iterator[Candidate]:
    """Yield the matches of `search` from `first_seed` on, for as long as it finds any.

    Raises:
        SpganError: There is no match at all.
    """
    matches = search.iterate_matches(first_seed)
    yield _render_match(next(matches), palette)
    with suppress(SpganError):
        for match in matches:
            yield _render_match(match, palette)
