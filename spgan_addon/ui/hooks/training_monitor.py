"""The timers that poll the trainer and its set-up, and the exit hook that stops them."""

import atexit
from typing import TYPE_CHECKING

import bpy

from ...scene.accessors import require_value
from ..base.progress import redraw_viewports
from ..base.state import get_ui_state
from ..settings.catalogue import invalidate_catalogue
from ..settings.preferences import apply_device_preference

if TYPE_CHECKING:
    from ...core.runtime.trainer_process import TrainingProcess
    from ...core.runtime.trainer_setup import TrainerSetup

POLL_INTERVAL_SECONDS = 1.0


def start_training_timer(process: "TrainingProcess") -> None:
    """Take ownership of a started `process`, and show its progress in the Train panel."""
    state = get_ui_state()
    state.training_process = process
    state.training_icon_id = 0
    state.training_progress = 0.0
    state.training_previews.clear()
    if not bpy.app.timers.is_registered(poll_training):
        bpy.app.timers.register(poll_training, persistent=True)


def poll_training() -> float | None:
    """Update the progress and the preview. Return the timer's next interval, or None to stop."""
    state = get_ui_state()
    process = state.training_process
    assert process is not None
    state.training_progress = process.read_progress()
    image_path = process.samples_path
    previews = state.training_previews
    if image_path.exists() and (key := str(image_path.stat().st_mtime_ns)) not in previews:
        previews.clear()
        state.training_icon_id = previews.load(key, str(image_path), "IMAGE", True).icon_id
    redraw_viewports()
    if process.is_running:
        return POLL_INTERVAL_SECONDS
    invalidate_catalogue()
    return None


def start_setup_timer(setup: "TrainerSetup") -> None:
    """Take ownership of a started `setup`, and show its progress."""
    get_ui_state().trainer_setup = setup
    if not bpy.app.timers.is_registered(poll_setup):
        bpy.app.timers.register(poll_setup, persistent=True)


def poll_setup() -> float | None:
    """Redraw the set-up's progress. Return the timer's next interval, or None to stop."""
    is_running = get_ui_state().get_running_setup() is not None
    # The preferences, which show it too, may be in any area of any window.
    for window in require_value(bpy.context.window_manager).windows:
        for area in window.screen.areas:
            area.tag_redraw()
    if is_running:
        return POLL_INTERVAL_SECONDS
    apply_device_preference()
    return None


def _stop_training() -> None:
    if setup := get_ui_state().get_running_setup():
        setup.cancel()
    if process := get_ui_state().get_running_training():
        process.cancel_and_wait()


def register() -> None:
    """Arrange for the trainer to stop when Blender exits."""
    atexit.register(_stop_training)


def unregister() -> None:
    """Stop the trainer and the timer."""
    atexit.unregister(_stop_training)
    _stop_training()
    for timer in filter(bpy.app.timers.is_registered, (poll_training, poll_setup)):
        bpy.app.timers.unregister(timer)
