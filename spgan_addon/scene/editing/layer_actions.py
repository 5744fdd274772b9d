"""Operations on a shape's list of layers.

`group_name` names the vertex group that gives the region. With "", the selection gives it.
"""

from collections.abc import Sequence

import bpy
from bpy.types import Object

from ...core.edits import part_edits
from .. import names
from ..adapters import selection
from ..shapes import storage
from ..shapes.point_shape import PointShape
from .recipe_fields import refit_points


def add_identity_layer(shape: PointShape, group_name: str) -> None:
    """Append a layer on the region that leaves the points unchanged."""
    region = shape.read_region(group_name)
    shape.apply_recipe(part_edits.add_identity_layer(shape.model, shape.recipe, region, group_name))


def remove_layer(shape: PointShape, index: int) -> None:
    """Delete the layer at `index`, with its keys."""
    shape.apply_recipe(refit_points(shape, shape.recipe.replace_layer(index, None)))


def move_layer(shape: PointShape, index: int, offset: int) -> int:
    """Move the layer at `index` by `offset`, if that stays in range. Return its new index."""
    new_index = index + offset
    if not 0 <= new_index < len(shape.recipe.layers):
        return index
    shape.apply_recipe(refit_points(shape, shape.recipe.move_layer(index, new_index)))
    return new_index


def open_for_selection(shapes: Sequence[Object]) -> None:
    """Enter Edit Mode with the point shapes among `shapes`. The first must be editable."""
    storage.check_editable(shapes[0])
    if bpy.context.mode != "EDIT_MESH":
        selection.select_for_editing(list(filter(names.is_point_shape, shapes)))
    selection.enter_edit_mode()


def select_layer_region(shape: PointShape, index: int) -> None:
    """Select the points of the layer at `index`."""
    shape.check_editable()
    shape.select_points(shape.stored.recipe.layers[index].weights)


def assign_layer_region(shape: PointShape, index: int, group_name: str) -> None:
    """Replace the region of the layer at `index`."""
    shape.apply_recipe(
        part_edits.assign_layer_region(
            shape.model, shape.recipe, index, shape.read_region(group_name)
        )
    )
