"""Operators that key shapes and lay out interpolations."""

from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, EnumProperty, IntProperty
from bpy.types import Context

from ...core.common.errors import SpganError
from ..base.context import (
    find_other_selected_shapes,
    open_active_shape,
)
from ..base.operator import (
    EachShapeOperator,
    MultipleShapesOperator,
    StepOperator,
)
from ..base.progress import Steps
from ..settings.property_factories import (
    create_adaptive_property,
)
from .layers import LayerOperator

if TYPE_CHECKING:
    from ...scene.shapes.base import GeneratedShape
    from ...scene.shapes.point_shape import PointShape


def _create_frame_count_property(description: str) -> Any:
    return IntProperty(name="Frames", description=description, default=24, min=1, max=10_000)


class _KeyOperator(EachShapeOperator):
    """Base class of the operators on the keys of point and voxel shapes."""

    accepts_voxels = True
    changes_recipe = True


class KeyShape(_KeyOperator):
    """Key the selected shapes as they are now, at the current frame"""

    bl_idname = "spgan.key_shape"
    bl_label = "Key Shape"

    def run_on_shape(self, shape: "GeneratedShape", index: int) -> None:
        from ...scene.boxes import box_keying

        box_keying.key_shape_and_box(shape)


class DiscardEdit(_KeyOperator):
    """Discard the unkeyed edit, and show the keyed animation"""

    bl_idname = "spgan.discard_edit"
    bl_label = "Discard Edit"
    changes_recipe = False

    def run_on_shape(self, shape: "GeneratedShape", index: int) -> None:
        from ...scene.shapes import keying

        keying.discard_unkeyed_edit(shape)


class KeyLayer(LayerOperator):
    """Key only the active layer, so that its part has a timing of its own"""

    bl_idname = "spgan.key_layer"
    bl_label = "Key Layer"

    def run_on_layer(self, shape: "PointShape", index: int) -> None:
        from ...scene.shapes import keying

        keying.key_shape(shape, only_track=shape.recipe.layers[index].id)


class DeleteKey(_KeyOperator):
    """Delete the selected shapes' keys at the current frame"""

    bl_idname = "spgan.delete_key"
    bl_label = "Delete Key"

    def run_on_shape(self, shape: "GeneratedShape", index: int) -> None:
        from ...scene.actions import key_actions

        key_actions.delete_shape_and_box_keys(shape)


class Loop(_KeyOperator):
    """Morph from the last key back to the first, and repeat for ever"""

    bl_idname = "spgan.loop"
    bl_label = "Loop"

    frames: _create_frame_count_property("Number of frames from the last key back to the first")

    def run_on_shape(self, shape: "GeneratedShape", index: int) -> None:
        from ...scene.actions import key_actions

        key_actions.loop_shape_and_box(shape, self.frames)


class MorphBetween(MultipleShapesOperator, StepOperator):
    """Add a shape that morphs through the selected ones: the active one, then the nearest next"""

    bl_idname = "spgan.morph_between"
    bl_label = "Morph Between"
    is_additive = True

    frames: _create_frame_count_property("Number of frames from one shape to the next")
    loop: BoolProperty(name="Loop", description="Return to the first shape, and repeat for ever")

    def run_steps(self, context: Context) -> Steps:
        from ...scene.editing import blending

        others = find_other_selected_shapes(context)
        yield from blending.add_morph(open_active_shape(context), others, self.frames, self.loop)


class InterpolationGrid(MultipleShapesOperator, StepOperator):
    """Lay out the steps from the active shape to the other selected one, as shapes"""

    bl_idname = "spgan.interpolation_grid"
    bl_label = "Interpolation Grid"
    is_additive = True

    mode: EnumProperty(
        name="Blend",
        items=[
            ("SHAPE", "Whole Shape", "A row in which the whole shape blends"),
            ("PART", "Selected Part", "A row in which only the selected points blend"),
            ("GROWING", "Growing Region", "A row per region, from the selection or the floor"),
        ],
    )
    columns: IntProperty(
        name="Steps", description="Number of shapes in a row", default=6, min=2, max=50
    )
    rows: IntProperty(
        name="Regions", description="Number of rows, for a growing region", default=4, min=2, max=50
    )
    adaptive: create_adaptive_property()

    def run_steps(self, context: Context) -> Steps:
        from ...scene.editing import blending

        others = find_other_selected_shapes(context)
        if len(others) != 1:
            raise SpganError(f"select exactly two shapes, not {len(others) + 1}")
        yield from blending.add_interpolation_grid(
            open_active_shape(context), others[0], self.mode, self.columns, self.rows, self.adaptive
        )


CLASSES = (KeyShape, DiscardEdit, KeyLayer, DeleteKey, Loop, MorphBetween, InterpolationGrid)
