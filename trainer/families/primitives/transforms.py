"""Moving and repeating solids. The functions take a solid or several, and return a list."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from spgan_addon.core.common.array_types import FloatArray

from .solid import FamilyShape, Solid, orient_outwards

Solids = Solid | Iterable[Solid]


def _list_solids(solids: Solids) -> list[Solid]:
    return [solids] if isinstance(solids, Solid) else list(solids)


def deform_solids(solids: Solids, deform: Callable[[FloatArray], ArrayLike]) -> list[Solid]:
    """Apply `deform`, which maps (V, 3) positions to new ones and may be a reflection."""
    return [
        orient_outwards(replace(solid, vertices=np.asarray(deform(solid.vertices.copy()))))
        for solid in _list_solids(solids)
    ]


def translate_solids(solids: Solids, offset: ArrayLike) -> list[Solid]:
    """Add the vector `offset` to every vertex."""
    return [replace(solid, vertices=solid.vertices + offset) for solid in _list_solids(solids)]


def scale_solids(solids: Solids, factor: ArrayLike, pivot: ArrayLike = (0, 0, 0)) -> list[Solid]:
    """Scale about `pivot` by one `factor`, or by one per axis."""
    return deform_solids(solids, lambda vertices: (vertices - pivot) * factor + pivot)


def rotate_points(
    points: ArrayLike, axis: str, angle: float, pivot: ArrayLike = (0, 0, 0)
) -> FloatArray:
    """Rotate (..., 3) `points` anticlockwise by `angle` radians about `axis` through `pivot`."""
    index = "xyz".index(axis)
    cos, sin = np.cos(angle), np.sin(angle)
    rotation = np.roll([[1, 0, 0], [0, cos, sin], [0, -sin, cos]], (index, index), (0, 1))
    return np.asarray((np.asarray(points) - pivot) @ rotation + pivot)


def rotate_solids(
    solids: Solids, axis: str, angle: float, pivot: ArrayLike = (0, 0, 0)
) -> list[Solid]:
    """Apply `rotate_points`. A negative `angle` about "x" tilts the top backwards, to +Y."""
    return [
        replace(solid, vertices=rotate_points(solid.vertices, axis, angle, pivot))
        for solid in _list_solids(solids)
    ]


def mirror_solids(solids: Solids, axes: str = "x") -> list[Solid]:
    """Return `solids` and their reflections along each of `axes`: "xy" gives four copies."""
    copies = _list_solids(solids)
    for axis in axes:
        copies += scale_solids(copies, 1 - 2 * np.eye(3)["xyz".index(axis)])
    return copies


def repeat_radially(
    solids: Solids, count: int, axis: str = "z", pivot: ArrayLike = (0, 0, 0)
) -> list[Solid]:
    """Return `count` copies at even angles about `axis` through `pivot`."""
    originals = _list_solids(solids)
    angles = np.arange(count) * 2 * np.pi / count
    return [copy for angle in angles for copy in rotate_solids(originals, axis, angle, pivot)]


def repeat_linearly(solids: Solids, count: int, step: ArrayLike) -> list[Solid]:
    """Return `count` copies, each offset by the vector `step` from the previous one."""
    originals = _list_solids(solids)
    offsets = np.outer(np.arange(count), np.asarray(step))
    return [copy for offset in offsets for copy in translate_solids(originals, offset)]


def place_on_floor(shape: FamilyShape) -> FamilyShape:
    """Translate `shape` vertically so that its lowest point is at z = 0."""
    offset = 0, 0, -min(solid.bounds[0, 2] for solid in shape.solids)
    parts = {name: translate_solids(part, offset) for name, part in shape.parts.items()}
    return shape._replace(parts=parts)
