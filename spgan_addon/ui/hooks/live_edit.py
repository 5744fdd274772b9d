"""The timer of the Live option, which runs Follow Edits when a transform ends."""

import bpy
from bpy.types import Context

from ...scene.actions.surface_sync import edit_through_surfaces
from ...scene.names import is_point_shape
from ..base.context import is_transforming
from ..settings.groups import get_scene_settings

POLL_INTERVAL_SECONDS = 0.1


def follow_edits_after_transform() -> float | None:
    """Follow the moved vertices. Return the timer's next interval, or None to stop it."""
    context = bpy.context
    assert context.window_manager is not None and context.view_layer is not None
    windows = context.window_manager.windows
    # A running transform would overwrite the new positions.
    if is_transforming():
        return POLL_INTERVAL_SECONDS
    obj = context.view_layer.objects.active
    if obj is not None and is_point_shape(obj) and obj.mode == "EDIT":
        from ...scene.actions.object_actions import follow_edit_mode_shapes

        with context.temp_override(window=windows[0]):
            objects = list(context.view_layer.objects)
            with edit_through_surfaces(lambda: [obj for obj in objects if obj.mode == "EDIT"]):
                changed_count = follow_edit_mode_shapes(objects)
            if changed_count:
                bpy.ops.ed.undo_push(message="Follow Edits")
    return None


def start_timer_if_transforming(context: Context) -> None:
    """Start the timer if Live is on and a transform is running."""
    if (
        is_transforming()
        and get_scene_settings(context).live
        and not bpy.app.timers.is_registered(follow_edits_after_transform)
    ):
        bpy.app.timers.register(follow_edits_after_transform, first_interval=POLL_INTERVAL_SECONDS)


def stop_timer() -> None:
    """Stop the timer, if it is running."""
    if bpy.app.timers.is_registered(follow_edits_after_transform):
        bpy.app.timers.unregister(follow_edits_after_transform)
