"""Part names in the names of a user's objects and vertex groups, such as "Leg_front.L"."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..common.array_types import FloatArray

NO_PART = -1
MAX_NAME_COUNT = 12
# A part's name occurs in at least this fraction of the assets.
MIN_ASSET_FRACTION = 0.25
# A word that is on nearly all of an asset names the asset.
MAX_AREA_FRACTION = 0.95
# Primitives, exporters' affixes and positions, as stems.
IGNORED_STEM = re.compile(
    "bezier|box|circle|cone|cube|curve|cylinder|icosphere|path|plane|poly|sphere|surface|toru"
    "|component|default|geo|geometry|group|instance|lod|low|high|mat|material|mesh|model|node|obj"
    "|object|part|primitive|shape|copy|left|right|front|rear|upper|lower|inner|outer"
)
# These name a part only if no other word does: a "back leg" is a leg.
POSITIONAL_STEMS = ("back", "top", "bottom", "side", "base")


def _compute_stem(word: str) -> str:
    return word.casefold().removesuffix("s")


def _list_stems(name: str) -> list[str]:
    """Return the stems in `name` that may name a part, the most specific last."""
    words = re.findall(r"[^\W\d_]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    stems = [stem for stem in map(_compute_stem, words) if not IGNORED_STEM.fullmatch(stem)]
    return sorted(stems, key=lambda stem: stem not in POSITIONAL_STEMS)


def _list_part_stems(names: Sequence[str], areas: FloatArray) -> list[list[str]]:
    stem_lists = list(map(_list_stems, names))
    stem_areas: dict[str, float] = {}
    for stems, area in zip(stem_lists, areas / areas.sum(), strict=True):
        for stem in set(stems):
            stem_areas[stem] = stem_areas.get(stem, 0) + area
    return [[s for s in stems if 0 < stem_areas[s] < MAX_AREA_FRACTION] for stems in stem_lists]


def find_common_part_names(assets: Sequence[tuple[Sequence[str], FloatArray]]) -> tuple[str, ...]:
    """Return the part names that recur in `assets`, each given as its names and their areas."""
    counts = Counter(
        stem
        for names, areas in assets
        for stem in sorted({stems[-1] for stems in _list_part_stems(names, areas) if stems})
    )
    min_count = max(2, MIN_ASSET_FRACTION * len(assets))
    stems = [stem for stem, count in counts.most_common(MAX_NAME_COUNT) if count >= min_count]
    text = " ".join(name for names, _ in assets for name in names).casefold()
    return tuple(f"{stem}s" if f"{stem}s" in text else stem for stem in stems)


def match_part_names(
    names: Sequence[str], areas: FloatArray, part_names: Sequence[str]
) -> np.ndarray:
    """Return for each of an asset's `names`, which cover `areas`, its part or `NO_PART`."""
    parts = {_compute_stem(name): index for index, name in enumerate(part_names)}
    return np.array(
        [
            next((parts[stem] for stem in reversed(stems) if stem in parts), NO_PART)
            for stems in _list_part_stems(names, areas)
        ]
    )
