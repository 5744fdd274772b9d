"""The timer that builds surfaces in full when a drag of a box, a point or a slider has ended."""

import bpy

from ...scene.actions import surface_sync
from ...scene.shapes.state import get_state
from .context import is_transforming

DELAY_SECONDS = 0.2


def update_surfaces_after_drag() -> float | None:
    """Build the pending surfaces. Return the timer's next interval, or None to stop it."""
    if is_transforming():
        return DELAY_SECONDS
    surface_sync.update_pending_surfaces()
    return None


def schedule_update() -> None:
    """Start the delay again, if a surface is pending."""
    if get_state().pending_surfaces:
        stop_timer()
        bpy.app.timers.register(update_surfaces_after_drag, first_interval=DELAY_SECONDS)


def stop_timer() -> None:
    """Stop the timer, if it is running."""
    if bpy.app.timers.is_registered(update_surfaces_after_drag):
        bpy.app.timers.unregister(update_surfaces_after_drag)
