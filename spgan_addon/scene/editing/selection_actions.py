"""Operations that select points: by symmetry, by structure, by part name and by correspondence."""

from collections.abc import Callable, Sequence

from bpy.types import Object

from ...core.common.array_types import BoolArray, FloatArray
from ...core.common.errors import SpganError
from ...core.edits import part_edits, regions
from ...core.shaping.evaluation import points_of
from ..shapes.point_shape import PointShape
from . import parts


def _extend_selection(
    shape: PointShape, compute_mask: Callable[[FloatArray, BoolArray], BoolArray]
) -> None:
    selected_mask = shape.read_region() > 0
    shape.select_points(
        compute_mask(points_of(shape.model, shape.recipe), selected_mask), extend=True
    )


def select_mirrored_points(shape: PointShape) -> None:
    """Add the mirror image of the selection to it."""
    _extend_selection(shape, regions.grow_selection_to_mirror)


def select_enclosing_parts(shape: PointShape) -> None:
    """Grow the selection to the whole structural parts that it lies on."""
    _extend_selection(shape, regions.grow_selection_to_part)


def select_named_part(shape: PointShape, part_name: str, extend: bool) -> None:
    """Select the vertex group `part_name` or, if there is none, the model's part of that name."""
    shape.check_editable()
    if part_name in shape.obj.vertex_groups:
        weights = shape.read_group(part_name)
    else:
        weights = part_edits.resolve_part_weights(shape.model, shape.recipe, part_name)
    shape.select_points(weights, extend)


def copy_selection_to_shapes(
    source: Object, selected_objects: Sequence[Object], visible_objects: Sequence[Object]
) -> None:
    """Copy the selection of the shape or sphere `source` to the other shapes of its model.

    The targets are those in `selected_objects` or, if there are none, those in `visible_objects`.
    """
    targets = parts.find_shapes_of_same_model(source, selected_objects)
    targets = targets or parts.find_shapes_of_same_model(source, visible_objects)
    if not targets:
        raise SpganError(f"there is no other shape of the model of '{source.name}'")
    mask = parts.open_sphere_points(source)[0].read_selection_weights()
    for shape in targets:
        shape.select_points(mask)
