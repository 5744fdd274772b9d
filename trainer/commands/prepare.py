"""The `prepare` command: sample shapes into a set, and write a preview beside it."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from spgan_addon.core.alignment import Alignment
from spgan_addon.core.alignment.colours import select_colour
from spgan_addon.core.common.array_types import BoolArray, FloatArray, IntArray
from spgan_addon.core.common.atomic_io import check_output_path
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.geometry.point_cloud import select_spaced_indices
from spgan_addon.core.geometry.rasteriser import (
    ImageArray,
    build_contact_sheet,
    render_mesh,
    render_points,
)
from spgan_addon.core.geometry.voxel_mesh import extract_boundary_quads

from ..data.alignment import IDENTITY_ALIGNMENT, AlignedSet, AlignmentOptions
from ..data.prepare import build_family_set, load_aligned_set
from ..data.shape_set import ShapeSet
from ..data.solids import resample_to_original_proportions
from ..families import get_family
from ..previews import write_png

MAX_PREVIEW_SHAPE_COUNT = 120
MAX_COLUMN_COUNT = 10
TILE_SIDE = 160
LABEL_LENGTH = 28


def run_command(arguments: argparse.Namespace) -> None:
    """Write the set that the command line `arguments` describe."""
    if not (arguments.source or arguments.family):
        raise SpganError("pass a source directory or --family")
    check_output_path(arguments.out, arguments.overwrite)
    preview_path = arguments.out.with_suffix(".preview.png")
    check_output_path(preview_path, arguments.overwrite)
    shapes, alignments = _build_set(arguments)
    shapes = shapes.override_attribution(arguments.data, arguments.terms)
    shapes.write_file(arguments.out)
    median_size = _write_preview(shapes, alignments, preview_path)
    size_text = " x ".join(f"{side:.3g}" for side in median_size)
    print(f"Wrote {arguments.out}. A typical shape measures {size_text}.")
    print(
        f"In {preview_path} shapes should be upright and face front left; if not, set --up and "
        "--front. Green shapes were rotated, and red ones may not belong. Correct one with "
        "--rotate NAME=DEGREES or --exclude NAME."
    )


def _build_set(arguments: argparse.Namespace) -> AlignedSet:
    options = AlignmentOptions(arguments.align, dict(arguments.rotate), tuple(arguments.exclude))
    if not arguments.family:
        return load_aligned_set(
            arguments.source,
            arguments.up,
            arguments.front,
            arguments.kind,
            arguments.category,
            options,
            arguments.real_sizes,
        )
    if options.is_enabled or options.rotations or options.excluded_names:
        raise SpganError("--align, --rotate and --exclude are for shape files, not for --family")
    shape_family = get_family(arguments.family, arguments.source)
    shapes = build_family_set(shape_family, arguments.count, arguments.kind or "points")
    # A family that reads files has their arbitrary scales.
    has_real_sizes = not arguments.source if arguments.real_sizes is None else arguments.real_sizes
    shapes = replace(shapes, has_real_sizes=has_real_sizes)
    if arguments.category:
        shapes = shapes.select_categories(arguments.category)
    return AlignedSet(shapes, {})


def _select_preview_indices(is_rotated: BoolArray, is_outlier: BoolArray) -> IntArray:
    """Return all indices or, of a large set, those of changed shapes and evenly spaced ones."""
    shape_count = len(is_rotated)
    if shape_count <= MAX_PREVIEW_SHAPE_COUNT:
        return np.arange(shape_count)
    group_size = MAX_PREVIEW_SHAPE_COUNT // 3
    groups = [np.flatnonzero(mask)[:group_size] for mask in (is_outlier, is_rotated)]
    return np.unique(np.concatenate([*groups, select_spaced_indices(shape_count, group_size)]))


def _add_label(tile: ImageArray, name: str) -> ImageArray:
    """Return the RGBA `tile` with the end of `name` at its bottom."""
    image = Image.fromarray(tile)
    label = name if len(name) <= LABEL_LENGTH else f"...{name[3 - LABEL_LENGTH :]}"
    position = TILE_SIDE / 2, TILE_SIDE - 1
    ImageDraw.Draw(image).text(
        position, label, "black", anchor="md", stroke_width=2, stroke_fill="white"
    )
    return np.asarray(image)


def _write_preview(shapes: ShapeSet, alignments: dict[str, Alignment], path: Path) -> FloatArray:
    """Write a contact sheet of the largest split, and return the (3,) median size of its shapes."""
    split = max(shapes.splits.values(), key=lambda split: len(split.names))
    known_alignments = [alignments.get(name, IDENTITY_ALIGNMENT) for name in split.names]
    is_rotated = np.array([alignment.heading != 0 for alignment in known_alignments])
    is_outlier = np.array([alignment.is_outlier for alignment in known_alignments])
    indices = _select_preview_indices(is_rotated, is_outlier)
    geometries, sizes, names = (array[indices] for array in split)
    colours = map(select_colour, is_rotated[indices], is_outlier[indices])
    tiles = []
    if shapes.kind == "voxels":
        grids = resample_to_original_proportions(geometries, sizes)
        for mesh, colour in zip(map(extract_boundary_quads, grids), colours, strict=True):
            tiles.append(render_mesh(mesh, np.tile(colour, (len(mesh.vertices), 1)), TILE_SIDE))
    else:
        for cloud, colour in zip(geometries, colours, strict=True):
            tiles.append(render_points(cloud, colour[None], TILE_SIDE))
        sizes = np.ptp(geometries, axis=1) * sizes[:, None]
    write_png(build_contact_sheet(list(map(_add_label, tiles, names)), MAX_COLUMN_COUNT), path)
    return np.asarray(np.median(sizes, 0))
