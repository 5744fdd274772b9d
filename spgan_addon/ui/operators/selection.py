"""Operators that select points: by symmetry, by structure, by part name and from the sphere."""

from typing import TYPE_CHECKING

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Object

from ...scene.names import is_point_shape, is_sphere, resolve_shape
from ..base.context import (
    find_selected_shapes,
    get_active_shape_object,
    get_selected_objects,
    has_active_point_shape,
    open_active_shape,
)
from ..base.operator import (
    EachShapeOperator,
    Operator,
    OperatorResult,
    ShapeOperator,
)
from ..base.progress import Steps

if TYPE_CHECKING:
    from ...scene.shapes.point_shape import PointShape


class SelectMirror(EachShapeOperator):
    """Add the same points on the other side of the shape to the selection"""

    bl_idname = "spgan.select_mirror"
    bl_label = "Select Mirror"

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import selection_actions

        selection_actions.select_mirrored_points(shape)


class SelectWholePart(EachShapeOperator):
    """Grow the selection to the whole leg, arm, seat or back that it lies on, hidden side too"""

    bl_idname = "spgan.select_whole_part"
    bl_label = "Select Whole Part"

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import selection_actions

        selection_actions.select_enclosing_parts(shape)


class SelectPart(EachShapeOperator):
    """Select this part. Shift-click adds it to the selection"""

    bl_idname = "spgan.select_part"
    bl_label = "Select Part"

    part: StringProperty(name="Part", description="A vertex group, or a part that the model names")
    extend: BoolProperty(name="Extend", description="Extend the selection", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        self.extend = event.shift
        return self.execute(context)

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import selection_actions

        selection_actions.select_named_part(shape, self.part, self.extend)

    def run_steps(self, context: Context) -> Steps:
        from ...scene.adapters import selection

        yield from super().run_steps(context)
        if context.mode != "EDIT_MESH":
            shapes = filter(is_point_shape, find_selected_shapes(context))
            selection.select_for_editing(list(shapes))
        selection.enter_edit_mode()


class AddSphere(ShapeOperator):
    """Add the sphere that all shapes of this model are made from, in the same colours"""

    bl_idname = "spgan.add_sphere"
    bl_label = "Show Sphere"

    def run_operation(self, context: Context) -> None:
        from ...scene.adapters import selection
        from ...scene.shapes import creation

        shape = open_active_shape(context)
        selection.enter_object_mode()
        selection.select_only([creation.add_sphere(shape), *get_selected_objects(context)])


class SelectOnShapes(Operator):
    """Select the same points on the selected shapes of this model or, with none, on all of them"""

    bl_idname = "spgan.select_on_shapes"
    bl_label = "Select on Shapes"

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        has_sphere_points = has_active_point_shape(context) or is_sphere(context.object)
        return None if has_sphere_points else "Select an SP-GAN shape or sphere"

    def list_affected_objects(self, context: Context) -> list[Object]:
        return [*super().list_affected_objects(context), *(context.visible_objects or ())]

    def run_operation(self, context: Context) -> None:
        from ...scene.editing import selection_actions

        selection_actions.copy_selection_to_shapes(
            get_active_shape_object(context),
            [*map(resolve_shape, get_selected_objects(context))],
            [*map(resolve_shape, context.visible_objects or ())],
        )


CLASSES = (SelectMirror, SelectWholePart, SelectPart, AddSphere, SelectOnShapes)
