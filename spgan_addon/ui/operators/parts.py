"""Operators that name parts, assign their materials and transfer them to other shapes."""

from typing import TYPE_CHECKING

from bpy.props import StringProperty
from bpy.types import Context, Event

from ..base.context import (
    find_other_selected_shapes,
    open_active_shape,
)
from ..base.operator import (
    EachShapeOperator,
    MultipleShapesOperator,
    OperatorResult,
)

if TYPE_CHECKING:
    from ...scene.shapes.point_shape import PointShape


class NamePart(EachShapeOperator):
    """Keep the selection as a named, coloured vertex group"""

    bl_idname = "spgan.name_part"
    bl_label = "Name Part"
    bl_property = "name"

    name: StringProperty(name="Name", description="Name of the part", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        assert context.window_manager is not None
        return context.window_manager.invoke_props_dialog(self)

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import part_actions

        part_actions.name_selected_part(shape, self.name)


class UseModelParts(EachShapeOperator):
    """Add the parts that the model names, as coloured vertex groups, to the selected shapes"""

    bl_idname = "spgan.use_model_parts"
    bl_label = "Use Model's Parts"

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import parts

        parts.add_model_parts(shape)


class TransferParts(MultipleShapesOperator):
    """Give the active shape's parts, with their colours and materials, to the selected shapes"""

    bl_idname = "spgan.transfer_parts"
    bl_label = "Transfer Parts"

    def run_operation(self, context: Context) -> None:
        from ...scene.editing import parts

        parts.transfer_parts(open_active_shape(context), find_other_selected_shapes(context))


class AddPartMaterial(EachShapeOperator):
    """Give this part a material of its own"""

    bl_idname = "spgan.add_part_material"
    bl_label = "Add Part Material"

    part: StringProperty(name="Part", description="A vertex group")
    material: StringProperty(
        name="Material", description="Leave it empty for a new one", options={"SKIP_SAVE"}
    )

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import parts

        parts.assign_part_material(shape, self.part, self.material)


CLASSES = (NamePart, UseModelParts, TransferParts, AddPartMaterial)
