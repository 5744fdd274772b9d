"""Building a `ShapeSet` from a directory, a file or a procedural family."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from tqdm import tqdm

from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.geometry.axes import compute_upright_rotation

from ..families import Family
from ..families.primitives import merge_solids
from .alignment import AlignedSet, AlignmentOptions, align_set
from .conversion import Conversion, Sample, convert_geometry, convert_sources
from .formats import SUPPORTED_SUFFIXES
from .layouts import Source, find_sources, group_by_shape, has_known_front
from .limits import MAX_SHAPE_COUNT
from .shape_set import SPLIT_TYPES, ShapeSet, is_prepared_set
from .tags import ShapeTags, read_directory_tags

# With fewer jobs, starting worker processes takes longer than it saves.
MIN_PARALLEL_JOB_COUNT = 64
FAMILY_TEST_SHAPES = 100
TEST_SHAPES_PER_CLASS = 50

logger = logging.getLogger(__name__)


def load_set(
    path: Path,
    up: str | None = None,
    front: str | None = None,
    kind: str | None = None,
    categories: Sequence[str] | None = None,
) -> ShapeSet:
    """Return the shapes of `load_aligned_set`, with its default alignment."""
    return load_aligned_set(path, up, front, kind, categories, AlignmentOptions()).shapes


def load_aligned_set(
    path: Path,
    up: str | None,
    front: str | None,
    kind: str | None,
    categories: Sequence[str] | None,
    alignment: AlignmentOptions,
    has_real_sizes: bool | None = None,
) -> AlignedSet:
    """Load a prepared set, or build one from shape files, align it and log a report on them.

    Args:
        path: A prepared set, a shape file, or a directory of shape files.
        up: The files' up axis; by default the conventional one of each format.
        front: The files' front axis.
        kind: "points" or "voxels"; by default that of a prepared set, or else "points".
        categories: The classes to select; by default all.
        alignment: A prepared set is aligned again only if this enables it.
        has_real_sizes: Whether all shapes are in metres; by default a prepared set's own value.
    """
    is_front_known = False
    if not is_prepared_set(path):
        sources = _find_shape_sources(path, up, front)
        is_front_known = all(map(has_known_front, sources))
        shapes = _build_file_set(path, sources, kind or "points")
    elif up or front:
        raise SpganError(f"{path}: is already upright; pass --up and --front with its source")
    else:
        shapes = ShapeSet.read_file(path)
        alignment = replace(alignment, is_enabled=bool(alignment.is_enabled))
    if kind not in (None, shapes.kind):
        raise SpganError(f"{path}: holds {shapes.kind}; prepare its source with --kind {kind}")
    if categories:
        shapes = shapes.select_categories(categories)
    if has_real_sizes is not None:
        shapes = replace(shapes, has_real_sizes=has_real_sizes)
    if alignment == AlignmentOptions(is_enabled=False):
        return AlignedSet(shapes, {})
    return align_set(shapes, alignment, is_front_known)


def build_family_set(family: Family, count: int, kind: str = "points") -> ShapeSet:
    """Build a set of `count` training shapes from `family`, and a test split from other seeds."""
    if not 1 <= count <= MAX_SHAPE_COUNT:
        raise SpganError(f"--count must be from 1 to {MAX_SHAPE_COUNT:,}, got {count:,}")
    test_count = max(FAMILY_TEST_SHAPES, TEST_SHAPES_PER_CLASS * len(family.builders))
    convert = partial(_convert_seed, family, kind, test_count)
    total = _run_jobs(convert, range(count + test_count), family.is_quick_to_start)
    splits = _build_splits(total, kind, family.credit)
    data = f"{count:,} shapes from {family.credit}"
    return ShapeSet(kind, splits, data, family.terms, True, _collect_tags(total))


def _find_shape_sources(path: Path, up: str | None, front: str | None) -> list[Source]:
    # A set that was written into its own source directory is not an input.
    sources = [
        source._replace(up=up or source.up, front=front or (None if up else source.front))
        for source in find_sources(path)
        if not is_prepared_set(source.path)
    ]
    if not sources:
        suffixes = " ".join(sorted(SUPPORTED_SUFFIXES))
        raise SpganError(f"{path}: no shapes found; the supported formats are {suffixes}")
    return sources


def _build_file_set(path: Path, sources: list[Source], kind: str) -> ShapeSet:
    groups = group_by_shape(sources, kind)
    if len(groups) > MAX_SHAPE_COUNT:
        raise SpganError(f"{path}: has {len(groups):,} shapes; the limit is {MAX_SHAPE_COUNT:,}")
    # Invalid axes are reported before any file is read.
    for axes in {(source.up, source.front) for source in sources}:
        compute_upright_rotation(*axes)
    file_tags = (
        read_directory_tags(path, [source.name for source in sources]) if path.is_dir() else {}
    )
    jobs = [(group, file_tags.get(group[0].name)) for group in groups]
    total = _run_jobs(partial(_convert_tagged_sources, kind), jobs)
    return ShapeSet(kind, _build_splits(total, kind, str(path)), tags=_collect_tags(total))


def _convert_tagged_sources(
    kind: str, job: tuple[list[Source], dict[str, str] | None]
) -> Conversion:
    alternatives, tags = job
    conversion = convert_sources(kind, alternatives)
    conversion.samples = [sample._replace(tags=tags) for sample in conversion.samples]
    return conversion


def _collect_tags(total: Conversion) -> ShapeTags:
    return {sample.name: sample.tags for sample in total.samples if sample.tags}


def _convert_seed(family: Family, kind: str, test_count: int, seed: int) -> Conversion:
    category, build_shape = list(family.builders.items())[seed % len(family.builders)]
    shape = build_shape(seed)
    geometry, size = convert_geometry(kind, *merge_solids(shape.solids))
    split = "test" if seed < test_count else "train"
    return Conversion([Sample(geometry, size, f"{category}/{seed}", split, shape.tags)])


def _run_jobs(
    convert: Callable[[Any], Conversion], jobs: Sequence[Any], allow_parallel: bool = True
) -> Conversion:
    """Apply `convert` to each job, log its errors and warnings, and merge the results."""
    worker_count = -1 if allow_parallel and len(jobs) >= MIN_PARALLEL_JOB_COUNT else 1
    results = joblib.Parallel(worker_count, return_as="generator")(
        map(joblib.delayed(convert), jobs)
    )
    total = Conversion()
    for result in tqdm(results, "Sampling", len(jobs), leave=False, disable=None):
        for error in result.errors:
            logger.warning("Skipped %s", error)
        for warning in result.warnings:
            logger.warning("Warning: %s", warning)
        total.samples += result.samples
        total.errors += result.errors
        total.duplicates += result.duplicates
    return total


def _build_splits(total: Conversion, kind: str, source_name: str) -> dict[str, Any]:
    """Stack the samples of `total` by split, and log a summary."""
    if not total.samples:
        raise SpganError(f"{source_name}: no usable shapes; {len(total.errors)} skipped")
    by_split: dict[str, list[Sample]] = {}
    for sample in total.samples:
        by_split.setdefault(sample.split, []).append(sample)
    if total.duplicates:
        logger.info(
            f"Ignored {len(total.duplicates)} files with the name of a shape that was read in "
            f"another format, such as {total.duplicates[0]}"
        )
    counts = ", ".join(f"{len(samples)} {split}" for split, samples in by_split.items())
    summary = f"Read {len(total.samples)} shapes ({counts}); skipped {len(total.errors)}"
    logger.info(summary)
    return {split: _stack_samples(samples, kind) for split, samples in by_split.items()}


def _stack_samples(samples: list[Sample], kind: str) -> Any:
    geometries, sizes, names, *_ = zip(*samples, strict=True)
    return SPLIT_TYPES[kind](np.array(geometries), np.array(sizes), np.array(names))
