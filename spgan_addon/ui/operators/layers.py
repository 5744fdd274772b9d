"""Operators on a shape's list of layers."""

from typing import TYPE_CHECKING

from bpy.props import EnumProperty
from bpy.types import Context, Object

from ...core.common.errors import SpganError
from ..base.context import (
    find_selected_shapes,
    get_active_shape_object,
    has_active_point_shape,
)
from ..base.operator import (
    EachShapeOperator,
)
from ..base.progress import Steps
from ..settings.groups import (
    get_active_layer_row,
    get_mesh_settings,
)
from ..settings.property_factories import (
    create_vertex_group_property,
)

if TYPE_CHECKING:
    from ...scene.shapes.point_shape import PointShape


class LayerOperator(EachShapeOperator):
    """An operator on the active layer, and on the layer of that name in other selected shapes."""

    changes_recipe = True

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        if not has_active_point_shape(context):
            return "Select an SP-GAN shape"
        settings = get_mesh_settings(get_active_shape_object(context))
        return None if settings.layers else "The shape has no part layers"

    def find_targets(self, context: Context) -> list[Object]:
        # Linked duplicates share their layers, which must change only once.
        targets: dict[object, Object] = {}
        for obj in find_selected_shapes(context):
            targets.setdefault(obj.data, obj)
        return list(targets.values())

    def run_on_layer(self, shape: "PointShape", index: int) -> None:
        """Act on the layer at `index`."""
        raise NotImplementedError

    def run_steps(self, context: Context) -> Steps:
        row = get_active_layer_row(get_mesh_settings(get_active_shape_object(context)))
        if row is None:
            raise SpganError("choose a layer in the list")
        self._layer_name = row.label
        yield from super().run_steps(context)

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        recipe = shape.recipe if self.changes_recipe else shape.stored.recipe
        indices = [i for i, layer in enumerate(recipe.layers) if layer.name == self._layer_name]
        if not indices:
            raise SpganError(f"there is no layer '{self._layer_name}' at this frame")
        active_index = get_mesh_settings(shape.obj).active_layer
        self.run_on_layer(shape, active_index if active_index in indices else indices[-1])


class AddLayer(EachShapeOperator):
    """Add a layer on the selected points that changes nothing yet, to use its sliders"""

    bl_idname = "spgan.add_layer"
    bl_label = "Add Layer"
    changes_recipe = True

    group: create_vertex_group_property()

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import layer_actions

        layer_actions.add_identity_layer(shape, self.group)


class RemoveLayer(LayerOperator):
    """Delete the layer and its keys"""

    bl_idname = "spgan.remove_layer"
    bl_label = "Delete Layer"

    def run_on_layer(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import layer_actions

        layer_actions.remove_layer(shape, index)


class MoveLayer(LayerOperator):
    """Move the layer in the list. Where layers overlap, the later one shows"""

    bl_idname = "spgan.move_layer"
    bl_label = "Move Layer"

    direction: EnumProperty(name="Direction", items=[("UP", "Up", ""), ("DOWN", "Down", "")])

    def run_on_layer(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import layer_actions

        offset = 1 if self.direction == "DOWN" else -1
        get_mesh_settings(shape.obj).active_layer = layer_actions.move_layer(shape, index, offset)


class SelectLayer(LayerOperator):
    """Select the layer's points"""

    bl_idname = "spgan.select_layer"
    bl_label = "Select Layer"
    changes_recipe = False

    def run_steps(self, context: Context) -> Steps:
        from ...scene.editing import layer_actions

        layer_actions.open_for_selection(self.find_targets(context))
        yield from super().run_steps(context)

    def run_on_layer(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import layer_actions

        layer_actions.select_layer_region(shape, index)


class AssignLayer(LayerOperator):
    """Make the layer cover the points that are selected now"""

    bl_idname = "spgan.assign_layer"
    bl_label = "Assign to Layer"

    group: create_vertex_group_property()

    def run_on_layer(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import layer_actions

        layer_actions.assign_layer_region(shape, index, self.group)


CLASSES = (AddLayer, RemoveLayer, MoveLayer, SelectLayer, AssignLayer)
