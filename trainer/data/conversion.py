"""Conversion of the shapes in one file into a set's clouds or solids."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.geometry.axes import compute_upright_rotation

from . import solids
from .errors import ShapeDataError
from .formats import GRID_SUFFIXES
from .layouts import Source, parse_category
from .readers.grids import read_grids
from .readers.raw_shape import RawGrid, RawShape, remove_duplicate_triangles, remove_non_finite
from .sampling import sample_even_cloud


class Sample(NamedTuple):
    """A cloud with its radius, or a solid with its (3,) size."""

    geometry: Any
    size: Any
    name: str
    split: str
    tags: dict[str, str] | None = None


@dataclass
class Conversion:
    """The result of one job. `errors` and `warnings` are messages that start with a shape's name.

    `duplicates` names the files that were not read, because they repeat a converted shape.
    """

    samples: list[Sample] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)


def convert_geometry(kind: str, vertices: FloatArray, triangles: IntArray) -> tuple[Any, Any]:
    """Return the `Sample.geometry` and `Sample.size` of Z-up `vertices` and their `triangles`."""
    if kind == "voxels":
        return solids.voxelise_mesh(vertices, triangles)
    points, radius = sample_even_cloud(vertices, triangles)
    return points.astype(np.float16), radius


def convert_sources(kind: str, alternatives: list[Source]) -> Conversion:
    """Convert the first usable file of `alternatives`, which store the same shapes."""
    errors: list[str] = []
    for index, source in enumerate(alternatives):
        try:
            # numpy warns of overflow in invalid data, which is then rejected with its cause.
            with warnings.catch_warnings(action="ignore"):
                conversion = _convert_file(kind, source)
        except (ShapeDataError, OSError) as error:
            conversion = Conversion(errors=[f"{source.name}: {error}"])
        errors += conversion.errors
        if conversion.samples:
            duplicates = [duplicate.name for duplicate in alternatives[index + 1 :]]
            return Conversion(conversion.samples, errors, conversion.warnings, duplicates)
    return Conversion(errors=errors)


def _convert_file(kind: str, source: Source) -> Conversion:
    # Prepared sets and procedural families work without the readers' libraries.
    from .readers.dispatch import read_shapes

    conversion = Conversion()
    matrix = compute_upright_rotation(source.up, source.front)
    is_grid_file = kind == "voxels" and source.path.suffix.lower() in GRID_SUFFIXES
    shapes: Iterator[RawGrid | RawShape] = (read_grids if is_grid_file else read_shapes)(
        source.path
    )
    for shape in shapes:
        name = source.name + shape.subscript
        try:
            if isinstance(shape, RawGrid):
                geometry, size = _convert_grid(shape, matrix)
            else:
                shape = remove_duplicate_triangles(remove_non_finite(shape))
                geometry, size = convert_geometry(kind, shape.vertices @ matrix.T, shape.triangles)
                conversion.warnings += [f"{name}: {warning}" for warning in shape.warnings]
                if shape.category and not parse_category(name):
                    name = f"{shape.category}/{name}"
            conversion.samples.append(Sample(geometry, size, name, shape.split or source.split))
        except ShapeDataError as error:
            conversion.errors.append(f"{name}: {error}")
    if not (conversion.samples or conversion.errors):
        raise ShapeDataError("it contains no shapes")
    return conversion


def _convert_grid(grid: RawGrid, matrix: FloatArray) -> tuple[solids.Solid, FloatArray]:
    """Rotate `grid` by the signed permutation `matrix`, and return its solid and size."""
    permuted = grid.occupancy.transpose(np.abs(matrix).argmax(1))
    return solids.convert_grid_to_solid(
        np.flip(permuted, tuple(np.flatnonzero(matrix.sum(1) < 0).tolist()))
    )
