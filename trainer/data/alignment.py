"""Aligning the shapes of a set, and applying the user's corrections."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from spgan_addon.core.alignment import Alignment, align_shapes, rotate_about_z
from spgan_addon.core.alignment.shapes import UNIT_SIZE_TOLERANCE
from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.common.errors import SpganError

from .layouts import parse_category
from .shape_set import SPLIT_TYPES, ShapeSet
from .solids import SOLID_RESOLUTION, Solid, unpack_solid
from .tags import index_names_by_ending, split_shape_path

SAMPLE_COUNT = 1024
MAX_LISTED_COUNT = 20
IDENTITY_ALIGNMENT = Alignment(0.0, np.zeros(3), 1.0, 0.0)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class AlignmentOptions:
    """How a set is aligned.

    Attributes:
        is_enabled: False rotates no shape. None does so only if the files' front is not known,
            or if many of them disagree.
        rotations: By the end of a shape's path, degrees to add to its rotation.
        excluded_names: The ends of the paths of shapes to leave out.
    """

    is_enabled: bool | None = None
    rotations: Mapping[str, float] = field(default_factory=dict)
    excluded_names: Sequence[str] = ()


class AlignedSet(NamedTuple):
    """The aligned `shapes`, and the alignment of each by name."""

    shapes: ShapeSet
    alignments: dict[str, Alignment]


def _sample_shape(geometry: Any, size: Any) -> FloatArray:
    """Return (N, 3) points on a set's cloud or solid, in the units of its file."""
    if np.ndim(size) == 0:
        return np.asarray(geometry[:SAMPLE_COUNT].astype(np.float32) * size)
    occupancy = unpack_solid(geometry)
    boundary = occupancy & ~ndimage.binary_erosion(occupancy)
    cells = np.random.default_rng(0).permutation(np.argwhere(boundary))
    return np.asarray((cells[: 2 * SAMPLE_COUNT] + 0.5) * size / SOLID_RESOLUTION, np.float32)


def _rotate_solid(solid: Solid, size: FloatArray, heading: float) -> tuple[Solid, FloatArray]:
    """Return `solid` rotated by `heading`, and its new (3,) size. Quarter turns are exact."""
    cells = np.argwhere(solid)
    # With several samples in each column, none of the rotated columns stays empty.
    offsets = np.array(list(product(np.linspace(0.01, 0.99, 8), repeat=2)))
    positions = ((cells[:, None] + offsets) / SOLID_RESOLUTION * size[:2]).reshape(-1, 2)
    positions = rotate_about_z(np.pad(positions, ((0, 0), (0, 1))), heading)[:, :2]
    margin = 0.01 * np.ptp(positions, axis=0) / SOLID_RESOLUTION
    sides = np.ptp(positions, axis=0) + 2 * margin
    targets = ((positions - positions.min(0) + margin) / sides * SOLID_RESOLUTION).astype(int)
    rotated = np.zeros_like(solid)
    np.bitwise_or.at(rotated, tuple(targets.T), solid[tuple(cells.T)].repeat(len(offsets)))
    return rotated, np.append(sides, size[2])


def _transform_shape(geometry: Any, size: Any, alignment: Alignment) -> tuple[Any, Any]:
    if alignment.heading and np.ndim(size):
        geometry, size = _rotate_solid(geometry, size, alignment.heading)
    elif alignment.heading:
        geometry = rotate_about_z(geometry.astype(np.float32), alignment.heading)
    return geometry, size * alignment.scale


def _resolve_names(endings: Sequence[str], names: Sequence[str], option: str) -> list[str]:
    """Return the one name that ends as each of `endings`, the values of `option`, does."""
    names_by_ending = index_names_by_ending(names) if endings else {}
    resolved_names = []
    for ending in endings:
        matches = names_by_ending.get(split_shape_path(ending), [])
        if not matches:
            raise SpganError(f"{option}: no shape is named '{ending}'")
        if len(matches) > 1:
            raise SpganError(
                f"{option}: '{ending}' may mean {matches[0]} or {matches[1]}; add its directory"
            )
        resolved_names += matches
    return resolved_names


def _estimate_alignments(
    clouds: Mapping[str, FloatArray], shapes: ShapeSet, has_known_front: bool
) -> dict[str, Alignment]:
    """Align a point set as a whole, and a voxel set class by class."""
    names_by_category: dict[str, list[str]] = {}
    for name in clouds:
        category = parse_category(name) if shapes.kind == "voxels" else ""
        names_by_category.setdefault(category, []).append(name)
    size_tolerance = UNIT_SIZE_TOLERANCE if shapes.has_real_sizes else math.inf
    alignments: dict[str, Alignment] = {}
    for names in names_by_category.values():
        results = align_shapes(
            [clouds[name] for name in names], (), size_tolerance, has_known_front
        )
        alignments |= zip(names, results, strict=True)
    return alignments


def _format_listing(items: Sequence[str]) -> str:
    omitted_count = len(items) - MAX_LISTED_COUNT
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(items[:MAX_LISTED_COUNT]) + suffix


def _log_alignments(alignments: Mapping[str, Alignment]) -> None:
    items = alignments.items()
    if rotated := [f"{name} by {math.degrees(a.heading):.0f}" for name, a in items if a.heading]:
        logger.info(f"Rotated {len(rotated)} shapes, in degrees: {_format_listing(rotated)}")
    if scaled := [f"{name} by {a.scale:.3g}" for name, a in items if a.scale != 1]:
        logger.info(f"Scaled {len(scaled)} shapes in other units: {_format_listing(scaled)}")
    ranked = sorted(items, key=lambda item: -item[1].outlier_score)
    if outliers := [name for name, alignment in ranked if alignment.is_outlier]:
        logger.info(
            f"{len(outliers)} shapes resemble no other, and may not belong or may lie on their "
            f"side: {_format_listing(outliers)}"
        )


def align_set(shapes: ShapeSet, options: AlignmentOptions, has_known_front: bool) -> AlignedSet:
    """Rotate `shapes` to one heading, apply the corrections in `options`, and log what changed.

    A shape that needs no change keeps its exact values.

    Args:
        has_known_front: Whether the user or a data set's convention has stated the files' front.
    """
    clouds = {
        str(name): _sample_shape(geometry, size)
        for split in shapes.splits.values()
        for geometry, size, name in zip(*split, strict=True)
    }
    rotated_names = _resolve_names(list(options.rotations), list(clouds), "--rotate")
    excluded_names = set(_resolve_names(options.excluded_names, list(clouds), "--exclude"))
    if len(excluded_names) == len(clouds):
        raise SpganError("--exclude: leaves no shape")
    alignments = dict.fromkeys(clouds, IDENTITY_ALIGNMENT)
    if options.is_enabled is not False:
        # Excluded shapes take part, so that the others face as they did in the first preview.
        alignments = _estimate_alignments(
            clouds, shapes, has_known_front and not options.is_enabled
        )
    for name, degrees in zip(rotated_names, options.rotations.values(), strict=True):
        heading = alignments[name].heading + math.radians(degrees)
        alignments[name] = alignments[name].replace_heading(heading, clouds[name])
    alignments = {name: alignments[name] for name in clouds if name not in excluded_names}
    _log_alignments(alignments)

    splits = {}
    for split_name, split in shapes.splits.items():
        is_kept = np.array([name in alignments for name in split.names])
        geometries, sizes, names = (array[is_kept] for array in split)
        for index, name in enumerate(names):
            transformed = _transform_shape(geometries[index], sizes[index], alignments[name])
            geometries[index], sizes[index] = transformed
        if len(names):
            splits[split_name] = SPLIT_TYPES[shapes.kind](geometries, sizes, names)
    tags = {name: values for name, values in shapes.tags.items() if name in alignments}
    return AlignedSet(replace(shapes, splits=splits, tags=tags), alignments)
