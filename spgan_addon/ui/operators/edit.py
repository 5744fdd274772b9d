"""Operators that resample, replace and compose parts."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import IntProperty, StringProperty
from bpy.types import Context, Event, Object

from ...core.common.errors import SpganError
from ...scene.names import VARIATION, has_property, is_in_scene, is_point_shape, resolve_shape
from ..base.context import (
    find_other_selected_shapes,
    find_selected_shapes,
    get_active_shape_object,
    has_active_point_shape,
    open_active_shape,
)
from ..base.operator import (
    ActiveShapeOperator,
    EachShapeOperator,
    MultipleShapesOperator,
    OperatorMixin,
    OperatorResult,
    ShapeOperator,
    StepOperator,
)
from ..base.progress import Steps
from ..settings.property_factories import (
    create_adaptive_property,
    create_seed_property,
    create_strength_property,
    create_vertex_group_property,
)
from .generate import sample_random_seed

if TYPE_CHECKING:
    from ...scene.editing.part_actions import ResampleOptions
    from ...scene.shapes.point_shape import PointShape


class _ResampleMixin(OperatorMixin):
    """Mixin for the operators that resample the selected part."""

    # Without SKIP_SAVE, the interface would pass the previous click's seed.
    seed: create_seed_property("Seed of the new part", options={"SKIP_SAVE"})
    strength: create_strength_property()
    adaptive: create_adaptive_property()
    group: create_vertex_group_property()

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        if not self.properties.is_property_set("seed"):
            self.seed = sample_random_seed()
        return super().invoke(context, event)

    def get_options(self) -> "ResampleOptions":
        """Return the operator's properties as resampling options."""
        from ...scene.editing.part_actions import ResampleOptions

        return ResampleOptions(self.seed, self.strength, self.adaptive, self.group)


class ResamplePart(_ResampleMixin, EachShapeOperator):
    """Resample the selected part, as a layer"""

    bl_idname = "spgan.resample_part"
    bl_label = "Resample Part"
    changes_recipe = True

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import part_actions

        part_actions.resample_selected_part(shape, self.get_options(), index)


class Variations(_ResampleMixin, ActiveShapeOperator, StepOperator):
    """Lay out a row of shapes with the selected part resampled, to pick one from"""

    bl_idname = "spgan.variations"
    bl_label = "Variations"

    count: IntProperty(name="Count", description="Number of variations", default=6, min=1, max=64)

    def run_steps(self, context: Context) -> Steps:
        from ...scene.editing import part_actions

        part_actions.add_part_variations(open_active_shape(context), self.get_options(), self.count)
        yield 1.0


class _VariationOperator(ShapeOperator):
    """Base class of the operators on an active shape in a row of variations."""

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        is_candidate = has_active_point_shape(context) and has_property(
            get_active_shape_object(context), VARIATION
        )
        return None if is_candidate else "Select a shape in a row of variations"


class PickVariation(_VariationOperator):
    """Give this part to the original shape, and remove the row"""

    bl_idname = "spgan.pick_variation"
    bl_label = "Pick This One"

    def run_operation(self, context: Context) -> None:
        from ...scene.adapters import selection
        from ...scene.editing import variations

        selection.enter_object_mode()
        variations.apply_variation(get_active_shape_object(context))


class DiscardVariations(_VariationOperator):
    """Remove the row, and leave the original shape as it is"""

    bl_idname = "spgan.discard_variations"
    bl_label = "Discard Row"

    def run_operation(self, context: Context) -> None:
        from ...scene.adapters import selection
        from ...scene.editing import variations

        selection.enter_object_mode()
        variations.discard_variation_row(get_active_shape_object(context))


class TakePart(EachShapeOperator):
    """Replace the selected part with the same region of another shape, as a new layer"""

    bl_idname = "spgan.take_part"
    bl_label = "Take Part"
    changes_recipe = True

    source: StringProperty(
        name="Source",
        description="The shape to take the part from. By default, the other selected one",
        search=lambda self, context, text: [
            obj.name
            for obj in bpy.data.objects
            if is_point_shape(resolve_shape(obj)) and is_in_scene(obj)
        ],
        options={"SKIP_SAVE"},
    )
    adaptive: create_adaptive_property()
    group: create_vertex_group_property()

    def find_source(self, context: Context) -> Object:
        """Return the object to take the part from."""
        if self.source:
            if self.source not in bpy.data.objects:
                raise SpganError(f"there is no object '{self.source}'")
            return resolve_shape(bpy.data.objects[self.source])
        others = find_selected_shapes(context)[1:]
        if len(others) != 1:
            raise SpganError("choose a source shape, or select exactly one other shape")
        return others[0]

    def find_targets(self, context: Context) -> list[Object]:
        source = self.find_source(context)
        targets = [obj for obj in find_selected_shapes(context) if obj.data != source.data]
        if not targets:
            raise SpganError(f"source '{source.name}' is the shape itself; choose another")
        return targets

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import part_actions

        source = self.find_source(bpy.context)
        part_actions.replace_selected_part(shape, source, self.group, self.adaptive)


class Compose(MultipleShapesOperator, StepOperator):
    """Add a copy of the active shape that has the parts selected on the other selected shapes"""

    bl_idname = "spgan.compose"
    bl_label = "Compose"
    is_additive = True

    adaptive: create_adaptive_property()

    def run_steps(self, context: Context) -> Steps:
        from ...scene.editing import blending

        yield from blending.compose_shapes(
            open_active_shape(context), find_other_selected_shapes(context), self.adaptive
        )


CLASSES = (ResamplePart, Variations, PickVariation, DiscardVariations, TakePart, Compose)
