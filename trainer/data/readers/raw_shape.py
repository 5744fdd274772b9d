"""Shapes as the readers return them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import BoolArray, FloatArray, IntArray

from ..errors import ShapeDataError
from ..limits import MAX_SCENE_ELEMENTS

NO_TRIANGLES: IntArray = np.empty((0, 3), np.int64)
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class RawShape(NamedTuple):
    """A mesh or a point cloud, in its file's axes and units.

    Attributes:
        vertices: (V, 3) positions.
        triangles: (F, 3) vertex indices; empty for a point cloud.
        subscript: The shape's position in a file of several, such as "[test 3]".
        split: The split that the file assigns, if any.
        category: The class that the file assigns, if any.
        warnings: Descriptions of invalid data that was dropped.
    """

    vertices: FloatArray
    triangles: IntArray = NO_TRIANGLES
    subscript: str = ""
    split: str | None = None
    category: str = ""
    warnings: tuple[str, ...] = ()


class RawGrid(NamedTuple):
    """An (x, y, z) occupancy grid. The other attributes are as in `RawShape`."""

    occupancy: BoolArray
    subscript: str = ""
    split: str | None = None


def validate_indices(indices: IntArray, vertex_count: int) -> None:
    """Raise `ShapeDataError` unless all zero-based `indices` are below `vertex_count`."""
    invalid = indices[(indices < 0) | (indices >= vertex_count)]
    if invalid.size:
        raise ShapeDataError(f"a face has vertex index {invalid[0]}, with {vertex_count} vertices")


def validate_scene_size(element_count: int) -> None:
    """Raise `ShapeDataError` if `element_count` vertices and triangles exceed the limit."""
    if element_count > MAX_SCENE_ELEMENTS:
        raise ShapeDataError(f"it is over the limit of {MAX_SCENE_ELEMENTS:,} vertices and faces")


def merge_shapes(shapes: Sequence[RawShape]) -> RawShape:
    """Concatenate the objects of a scene into one shape."""
    if not shapes:
        raise ShapeDataError("its scene has no visible mesh or point cloud")
    offsets = np.cumsum([0, *(len(shape.vertices) for shape in shapes[:-1])])
    triangles = [shape.triangles + offset for shape, offset in zip(shapes, offsets, strict=True)]
    return RawShape(np.concatenate([shape.vertices for shape in shapes]), np.concatenate(triangles))


def remove_duplicate_triangles(shape: RawShape) -> RawShape:
    """Keep one triangle per set of vertices, as Blender does, so two-sided faces count once."""
    a, b, c = np.ascontiguousarray(shape.triangles.T, np.uint64)
    # These three symmetric terms identify the set. The polynomial hash wraps modulo 2 ** 64.
    lowest = np.minimum(np.minimum(a, b), c)
    highest = np.maximum(np.maximum(a, b), c)
    keys = (lowest * HASH_MULTIPLIER + highest) * HASH_MULTIPLIER + a + b + c
    if np.diff(np.sort(keys)).all():
        return shape
    return shape._replace(triangles=shape.triangles[np.unique(keys, return_index=True)[1]])


def remove_non_finite(shape: RawShape) -> RawShape:
    """Drop the points, or the triangles, that have a NaN or infinite coordinate, with a warning."""
    if np.isfinite(shape.vertices).all():
        return shape
    is_valid = np.isfinite(shape.vertices).all(1)
    if len(shape.triangles):
        is_valid = is_valid[shape.triangles].all(1)
        shape = shape._replace(triangles=shape.triangles[is_valid])
        element_name = "triangles"
    else:
        shape = shape._replace(vertices=shape.vertices[is_valid])
        element_name = "points"
    if is_valid.all():
        return shape
    description = f"{(~is_valid).sum()} of {len(is_valid)} {element_name}"
    if not is_valid.any():
        raise ShapeDataError(f"{description} have coordinates that are not finite")
    warning = f"dropped {description}, whose coordinates are not finite"
    return shape._replace(warnings=(*shape.warnings, warning))
