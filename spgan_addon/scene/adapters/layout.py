"""Arranging objects in grids, and ordering them by position."""

import math
from collections.abc import Sequence

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from ..accessors import get_mesh
from ..names import is_hidden_shape
from .vertices import Vertices

# The grid spacing, as a multiple of the largest object's width.
SPACING_FACTOR = 1.25


def get_world_matrix(obj: Object) -> Matrix:
    """Return the world matrix of `obj`, also of a hidden shape, which is not evaluated."""
    if obj.parent and is_hidden_shape(obj):
        return obj.parent.matrix_world @ obj.matrix_parent_inverse @ obj.matrix_basis
    return obj.matrix_world


def compute_grid_spacing(objects: Sequence[Object]) -> Vector:
    """Return the spacing per axis at which no two of `objects`, meshes or empties, overlap."""
    half_widths = []
    for obj in objects:
        matrix = get_world_matrix(obj) if obj.parent else obj.matrix_basis
        points = Vertices(get_mesh(obj)).read_positions() if obj.data else np.ones((1, 3))
        coordinates = np.einsum("rc,cn->rn", matrix.to_3x3(), points.T.astype(float, "C"))
        # After Apply Location the geometry is far from the origin, and only its extent counts.
        extent = np.ptp(coordinates, axis=1) if len(points) > 1 else np.inf
        half_widths.append(np.minimum(np.abs(coordinates).max(1, initial=0), extent))
    return Vector(2 * SPACING_FACTOR * np.max(half_widths, 0))


def arrange_in_grid(
    objects: Sequence[Object], origin: Vector, column_count: int, first_column: int = 0
) -> None:
    """Move `objects` to a grid at `origin`, with columns along +X and rows along +Y."""
    spacing = compute_grid_spacing(objects)
    for index, obj in enumerate(objects):
        row, column = divmod(index, column_count)
        obj.location = origin + Vector(((column + first_column) * spacing.x, row * spacing.y, 0))


def arrange_in_front(objects: Sequence[Object], reference: Object, column_count: int) -> None:
    """Move `objects` to a grid on the -Y side of `reference`."""
    row_count = math.ceil(len(objects) / column_count)
    offset = Vector((0, row_count * compute_grid_spacing([reference, *objects]).y, 0))
    arrange_in_grid(objects, get_world_matrix(reference).translation - offset, column_count)


def order_by_nearest_neighbour(first: Object, others: Sequence[Object]) -> list[Object]:
    """Return a nearest-neighbour path from `first`, since Blender stores no selection order."""
    path = [first]
    remaining = sorted(others, key=lambda obj: obj.name)
    positions = {obj: get_world_matrix(obj).translation for obj in (first, *others)}
    while remaining:
        position = positions[path[-1]]
        distances = [(positions[obj] - position).length for obj in remaining]
        path.append(remaining.pop(distances.index(min(distances))))
    return path
