"""Operators that fit a shape to other objects or to moved vertices."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty
from bpy.types import Context, Object

from ...core.models.registry import load_point_model
from ...scene import names
from ..base.context import (
    get_active_object,
    get_selected_objects,
)
from ..base.operator import (
    EachShapeOperator,
    StepOperator,
)
from ..base.progress import Steps, scale_progress
from ..base.state import get_ui_state
from ..settings.preferences import (
    get_model_search_paths,
)
from ..settings.property_factories import (
    create_model_property,
)
from .generate import SurfaceOutputMixin

if TYPE_CHECKING:
    from ...scene.shapes.point_shape import PointShape


# The part of the progress bar for the search. Building the mesh takes the rest.
SEARCH_PROGRESS_FRACTION = 0.8


class MatchObject(SurfaceOutputMixin, StepOperator):
    """Add the editable shape that is closest to the selected objects, in their place"""

    bl_idname = "spgan.match_object"
    bl_label = "Match Object"
    is_additive = True

    model: create_model_property("chair")
    name_parts: BoolProperty(
        name="Name Its Parts",
        description="Give the matched meshes the model's parts as vertex groups",
        options={"SKIP_SAVE"},
    )
    keep_mesh: BoolProperty(
        name="Keep Mesh",
        description="Use a copy of the objects as the shape's mesh, so that only the parts that "
        "you edit change. Turn it off for a blockout",
        default=True,
        options={"SKIP_SAVE"},
    )
    hide_originals: BoolProperty(
        name="Hide Originals",
        description="If the result is a mesh, hide the objects that it coincides with, in the "
        "viewport and in renders",
        default=True,
        options={"SKIP_SAVE"},
    )

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        return None if context.object else "Select a mesh, a point cloud or a blockout"

    def run_steps(self, context: Context) -> Steps:
        from ...scene.adapters import selection
        from ...scene.editing import reshaping

        model = load_point_model(
            bpy.path.abspath(self.model), get_model_search_paths(), get_ui_state().device
        )
        selection.enter_object_mode()
        active = get_active_object(context)
        objects = [active, *(obj for obj in get_selected_objects(context) if obj != active)]
        steps = reshaping.match_objects(model, objects, self.keep_mesh)
        shape, match = yield from scale_progress(steps, 0, SEARCH_PROGRESS_FRACTION)
        yield SEARCH_PROGRESS_FRACTION
        self.add_surfaces([shape])
        if self.name_parts:
            reshaping.add_matched_part_groups(model, match, objects)
        selection.select_only([shape])
        if self.hide_originals and names.find_surfaces(shape):
            self._hide_originals(objects)

    def _hide_originals(self, objects: list[Object]) -> None:
        from ...scene.actions.object_actions import hide_local_object
        from ...scene.adapters.mesh_conversion import MESH_CONVERTIBLE_TYPES

        for obj in objects:
            if obj.type in MESH_CONVERTIBLE_TYPES or obj.is_instancer:
                hide_local_object(obj)
        self.report({"INFO"}, "The originals are hidden in the viewport and in renders")


class FollowEdits(EachShapeOperator):
    """Change the whole shape to follow the vertices that you have moved"""

    bl_idname = "spgan.follow_edits"
    bl_label = "Follow Edits"
    changes_recipe = True

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import reshaping

        reshaping.fit_to_hand_edits(shape)


class Pin(EachShapeOperator):
    """Keep the selected vertices fixed when the shape follows edits, or unpin them"""

    bl_idname = "spgan.pin"
    bl_label = "Pin"

    held: BoolProperty(name="Held", description="Pin the vertices, or unpin them", default=True)

    def run_on_shape(self, shape: "PointShape", index: int) -> None:
        from ...scene.editing import reshaping

        reshaping.set_pinned_points(shape, self.held)


CLASSES = (MatchObject, FollowEdits, Pin)
