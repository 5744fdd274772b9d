"""The exact dimensions of a point shape, in scene units along its own axes."""

from collections.abc import Mapping

import numpy as np

from ...core.common.array_types import FloatArray
from ...core.common.errors import SpganError
from ...core.edits.base_edits import get_dimensions, set_dimensions
from ...core.geometry import affine
from ...core.recipe import Recipe
from ...core.shaping.evaluation import points_of
from .. import names
from ..adapters import layout
from ..adapters.vertices import Vertices
from ..shapes.point_shape import PointShape


def _compute_units_per_metre(shape: PointShape) -> FloatArray:
    """Return the (3,) lengths in the scene of one metre along each axis of the recipe."""
    vertices = Vertices(shape.mesh)
    mask = shape.generated_vertex_mask
    rest = vertices.read_attribute(names.REST_POSITION, "FLOAT_VECTOR")
    transform = affine.estimate_transform(rest[mask], vertices.read_positions()[mask])
    matrix = np.array(layout.get_world_matrix(names.find_displayed_object(shape.obj))) @ transform
    return np.asarray(np.linalg.norm(matrix[:3, :3], axis=0))


def measure_length(shape: PointShape, axis: int) -> float:
    """Return the width (`axis` 0), depth (1) or height (2) of `shape` or of its mesh."""
    length = get_dimensions(shape.recipe)[axis]
    obj = names.find_displayed_object(shape.obj)
    if length is None and obj != shape.obj:
        corners = np.array([item.bound_box for item in names.list_surface_objects(obj)])
        return float(np.ptp(corners[..., axis]) * abs(obj.matrix_world.to_scale()[axis]))
    if length is None:
        length = float(np.ptp(points_of(shape.model, shape.recipe)[:, axis]))
    return float(length * _compute_units_per_metre(shape)[axis])


def replace_lengths(shape: PointShape, lengths: Mapping[int, float]) -> Recipe:
    """Return the recipe of `shape` with `lengths` by axis. A length of 0 frees its axis."""
    if names.is_fill(shape.obj):
        name = names.get_display_name(shape.obj)
        raise SpganError(f"'{name}' has the dimensions of its box; resize the box")
    units_per_metre = _compute_units_per_metre(shape).clip(1e-30)
    metres = list(get_dimensions(shape.recipe))
    for axis, length in lengths.items():
        metres[axis] = float(length / units_per_metre[axis]) or None
    return set_dimensions(shape.recipe, metres)
