"""Variations of a library's sources without a model.

A base source is deformed part of the way towards a similar one, and its parts are then replaced,
one tied group at a time, by those of other similar sources that can be joined to the rest.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..formats.export_formats import LIBRARY_FILE_SUFFIX
from ..geometry.asset_mesh import AssetMesh
from ..geometry.point_cloud import compute_bounds_diagonal
from ..networks.prior import check_seed, check_variety
from .library import PartLibrary
from .materials import match_materials
from .placement import Placement, place_components
from .registration import Warp, register_samples
from .result import build_placed_mesh, count_sources
from .retrieval import Scope, mask_parts, rank_sources
from .smooth_warp import SmoothWarp, register_smoothly
from .target import Target
from .user_analysis import close_small_gaps
from .user_joining import join_without_distortion

GUIDE_COUNT = 8
DONOR_COUNT = 16
MAX_ATTEMPTS_PER_PART = 5
REPLACEMENT_PROBABILITY = 0.7
# The range of the fraction of the way towards the guide, and of the logarithm of a further scaling.
GUIDE_FRACTIONS = (0.35, 0.7)
MAX_LOG_STRETCH = 0.12
# A base whose width and depth differ by less than this fraction keeps them equal.
SQUARE_TOLERANCE = 0.03
# The largest distance between the bounds of a part and of its replacement, as a fraction of size.
MAX_BOUNDS_DIFFERENCE = 0.13


class Variation(NamedTuple):
    """A `mesh` in metres, and the number of different sources in it."""

    mesh: AssetMesh
    source_count: int


def get_library_stem(path: Path) -> str:
    """Return the name of the library at `path`, with which its variations' names start."""
    return path.name.removesuffix(LIBRARY_FILE_SUFFIX)


def _get_unit_samples(library: PartLibrary, source: int) -> FloatArray:
    """Return the (M, 3) samples of `source`, with a size of 1 and the origin below its centre."""
    lower, upper = library.bounds[source]
    origin = np.append((lower + upper)[:2] / 2, lower[2])
    samples = (library.get_samples(source)[0] - origin) / np.linalg.norm(upper - lower)
    return np.asarray(samples, np.float32)


def _register_source(library: PartLibrary, source: int, target: Target) -> SmoothWarp:
    samples = library.get_samples(source)[0]
    warp = Warp.from_bounds(library.bounds[source], target)
    for is_fine in False, True:
        warp = register_samples(warp, samples, target.points, target, is_fine)
    return register_smoothly(warp, samples, target.points, target)


def _draw_base_warp(
    library: PartLibrary, base: int, guide: int, variety: float, random: np.random.RandomState
) -> tuple[SmoothWarp, float]:
    """Return a warp of `base` part of the way to `guide`, of size 1, and its size in metres."""
    warp = _register_source(library, base, Target.from_points(_get_unit_samples(library, guide)))
    fraction = min(1.0, variety * random.uniform(*GUIDE_FRACTIONS))
    own_radii = warp.source_radii / (2 * np.linalg.norm(warp.source_radii))
    radii = own_radii * (warp.radii / own_radii) ** fraction
    radii *= np.exp(variety * random.uniform(-MAX_LOG_STRETCH, MAX_LOG_STRETCH, 3))
    if abs(np.log(own_radii[0] / own_radii[1])) < SQUARE_TOLERANCE:
        radii[:2] = radii[:2].mean()
    radii /= 2 * np.linalg.norm(radii)
    scales = (radii / warp.radii).astype(np.float32)
    warp = replace(
        warp,
        centre=np.zeros(3),
        radii=radii,
        coefficients=fraction * warp.coefficients,
        kernel_centres=((warp.kernel_centres - warp.centre) * scales).astype(np.float32),
        displacements=fraction * scales * warp.displacements,
    )
    lift = np.float32(
        [0, 0, -warp.transform_points(library.get_source(base).mesh.vertices)[:, 2].min()]
    )
    base_size, guide_size = map(compute_bounds_diagonal, library.bounds[[base, guide]])
    size = base_size * (guide_size / base_size) ** fraction
    return replace(warp, centre=lift, kernel_centres=warp.kernel_centres + lift), size


def _list_part_groups(library: PartLibrary, source: int) -> list[list[int]]:
    """Return the groups of tied parts that `source` has, that of its main part first."""
    parts = np.unique(library.samples[3, source]).tolist()
    return list(map(list, dict.fromkeys(tuple(library.find_tied_parts(source, p)) for p in parts)))


@lru_cache(maxsize=4)
def _order_bases(library: PartLibrary) -> IntArray:
    """Return all sources shuffled, twice those that have exchangeable parts and so vary more."""
    sources = list(range(len(library.records)))
    sources += [source for source in sources if len(_list_part_groups(library, source)) > 1]
    return np.asarray(np.random.RandomState(0).permutation(sources))


def _measure_part_bounds(
    library: PartLibrary, source: int, warp: Warp, parts: list[int]
) -> FloatArray:
    samples, sample_parts = library.get_samples(source)
    images = warp.transform_points(samples[mask_parts(sample_parts, parts)])
    return np.array([images.min(0), images.max(0)])


def _iterate_replacements(
    library: PartLibrary, donors: list[int], parts: list[int], bounds: FloatArray, target: Target
) -> Iterator[Placement]:
    """Yield `parts` from the `donors` that have them apart from the rest, near (2, 3) `bounds`."""
    for donor in donors:
        groups = [group for group in _list_part_groups(library, donor) if set(group) & set(parts)]
        if set(parts) != {part for group in groups for part in group}:
            continue
        warp = _register_source(library, donor, target)
        differences = _measure_part_bounds(library, donor, warp, parts) - bounds
        if np.abs(differences).max() < MAX_BOUNDS_DIFFERENCE:
            source = library.get_source(donor)
            yield place_components(source, mask_parts(source.component_parts, parts), warp)


def build_variation(library: PartLibrary, seed: int, variety: float = 1.0) -> Variation:
    """Return the variation of `seed`. Consecutive seeds cycle through the sources.

    `variety` scales the deformation: 0 only exchanges parts, and 2 doubles it.
    """
    check_variety(variety)
    random = np.random.RandomState(check_seed(seed))
    bases = _order_bases(library)
    base = int(bases[seed % len(bases)])
    scope = Scope(library.records[base].category)
    ranked = rank_sources(library, scope, Target.from_points(_get_unit_samples(library, base)))
    similar = ranked[ranked != base][:DONOR_COUNT]
    guide = random.choice(similar[:GUIDE_COUNT]) if len(similar) else base
    warp, size = _draw_base_warp(library, base, guide, variety, random)
    target = Target.from_points(warp.transform_points(library.get_samples(base)[0]))
    source = library.get_source(base)
    placements = [place_components(source, np.ones(len(source.axes), bool), warp)]
    joined = join_without_distortion(placements).placements
    groups = _list_part_groups(library, base)[1:]
    for index in random.permutation(len(groups)):
        if len(placements) > 1 and random.uniform() > REPLACEMENT_PROBABILITY:
            continue
        parts = groups[index]
        kept = placements[0].select_components(~mask_parts(source.component_parts, parts))
        bounds = _measure_part_bounds(library, base, warp, parts)
        donors = random.permutation(similar).tolist()
        replacements = _iterate_replacements(library, donors, parts, bounds, target)
        for replacement in islice(replacements, MAX_ATTEMPTS_PER_PART):
            attempt = [kept, *placements[1:], match_materials(replacement, placements[0])]
            result = join_without_distortion(attempt)
            if not result.failed_pairs:
                placements = attempt
                joined = result.placements
                break
    mesh = close_small_gaps(build_placed_mesh(joined, np.full(3, size)))
    return Variation(mesh, count_sources(joined))
