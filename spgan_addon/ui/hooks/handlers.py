"""Handlers of file loads, undo and scene updates. None acts during playback or a render."""

from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Scene

from ...scene.actions import surface_sync, synchronisation
from ...scene.actions.object_updates import list_object_updates
from ...scene.names import is_point_shape
from ...scene.shapes.state import AddonState, set_state
from ..base import surface_timer
from ..base.context import is_transforming
from ..base.state import get_ui_state
from ..settings.groups import sync_layer_rows
from ..settings.preferences import get_library_directories
from . import live_edit


@persistent
def _reset_state(*_: object) -> None:
    set_state(AddonState(sync_layer_rows, get_ui_state().device, get_library_directories))


@persistent
def _handle_load(*_: object) -> None:
    synchronisation.record_missing_placements()


@persistent
def _handle_undo(*_: object) -> None:
    synchronisation.sync_edit_mode_recipes()
    surface_sync.restore_surfaces_after_undo(synchronisation.get_edit_mode_objects())


@persistent
def _handle_depsgraph_update(scene: Scene, depsgraph: Depsgraph) -> None:
    screen = bpy.context.screen
    if depsgraph.mode == "RENDER" or (screen and screen.is_animation_playing):
        return
    updates = list_object_updates(scene, depsgraph)
    is_dragging = is_transforming()
    synchronisation.sync_updated_objects(updates.changed, is_dragging)
    surface_sync.sync_updated_surfaces(updates, is_dragging)
    surface_timer.schedule_update()
    if any(map(is_point_shape, synchronisation.get_edit_mode_objects())):
        live_edit.start_timer_if_transforming(bpy.context)
    synchronisation.propagate_sphere_selections()


_HANDLERS: tuple[tuple[list[Any], object], ...] = (
    (bpy.app.handlers.undo_post, _handle_undo),
    (bpy.app.handlers.redo_post, _handle_undo),
    (bpy.app.handlers.depsgraph_update_post, _handle_depsgraph_update),
    (bpy.app.handlers.load_pre, _reset_state),
    (bpy.app.handlers.load_post, _handle_load),
)


def register() -> None:
    """Create the state of the open file, and add the handlers."""
    _reset_state()
    for handler_list, handler in _HANDLERS:
        handler_list.append(handler)


def unregister() -> None:
    """Remove the handlers, and drop the state of the open file."""
    for handler_list, handler in _HANDLERS:
        handler_list.remove(handler)
    set_state(None)
