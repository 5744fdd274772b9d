"""Base classes of the operators. Blender shows an operator's docstring as its tooltip."""

import logging
import math
import time
from collections.abc import Generator
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any, Literal

import bpy
from bpy.types import Context, Event, Object

from ...core.common.errors import SpganError
from ...scene.accessors import require_value
from ...scene.actions.surface_sync import edit_through_surfaces
from ...scene.adapters.rollback import AddedDataLog
from ...scene.names import find_surfaces, get_display_name, is_point_shape, is_voxel_shape
from .context import (
    find_active_shape_object,
    find_other_selected_shapes,
    find_selected_shapes,
    has_active_point_shape,
    list_context_objects,
)
from .progress import Steps, set_progress
from .reporting import capture_warnings, format_error_message

logger = logging.getLogger(__name__)

OperatorResult = set[Literal["RUNNING_MODAL", "CANCELLED", "FINISHED", "PASS_THROUGH", "INTERFACE"]]

# An operation that ends within this time does not become modal.
BLOCKING_SECONDS = 0.3
# The time between two redraws of a modal operation.
TIME_SLICE_SECONDS = 0.15
TIMER_INTERVAL_SECONDS = 0.01
_NAVIGATION_EVENTS = ("MIDDLEMOUSE", "TRACKPADPAN", "TRACKPADZOOM", "NDOF_MOTION")


class Operator(bpy.types.Operator):
    """Reports `SpganError` and logged warnings. Subclasses implement `run_operation`."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        """Return why the operator is disabled, or None if it is enabled."""
        return None

    @classmethod
    def poll(cls, context: Context) -> bool:
        if message := cls.get_poll_error(context):
            cls.poll_message_set(message)
        return not message

    def list_affected_objects(self, context: Context) -> list[Object]:
        """Return the shapes and surfaces whose meshes and selections the operation may change."""
        return list_context_objects(context)

    def run_operation(self, context: Context) -> None:
        """Perform the operation. Raise `SpganError` to cancel it."""
        raise NotImplementedError

    def run_steps(self, context: Context) -> Steps:
        """Perform the operation as a single step."""
        self.run_operation(context)
        yield 1.0

    def run_reported_steps(self, context: Context) -> Generator[float, None, OperatorResult]:
        """Run `run_steps`, update the surfaces, and report the error and the warnings."""
        result: OperatorResult = {"FINISHED"}
        with capture_warnings() as warnings:
            try:
                with edit_through_surfaces(lambda: self.list_affected_objects(context)):
                    yield from self.run_steps(context)
            except SpganError as error:
                self.report({"ERROR"}, format_error_message(error))
                result = {"CANCELLED"}
        if warnings:
            self.report({"WARNING"}, ". ".join(warnings))
        return result

    def execute(self, context: Context) -> OperatorResult:
        steps = self.run_reported_steps(context)
        try:
            while True:
                next(steps)
        except StopIteration as stop:
            return stop.value

    def open_file_browser(self, context: Context) -> OperatorResult:
        """Ask for `filepath` in the file browser, which then executes the operator."""
        assert context.window_manager is not None
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class StepOperator(Operator):
    """An operator that may take long. Subclasses implement the generator `run_steps`.

    `execute` runs all steps. `invoke` becomes modal after `BLOCKING_SECONDS`: it then shows the
    progress, blocks other input, and on Esc closes the generator and restores the scene. Either
    way the operation is one undo step.

    Attributes:
        is_additive: Whether the steps change no existing data before their last `yield`. The new
            datablocks are then removed on Esc and on an error. Otherwise Esc restores the last
            undo step, and an operator with undo disabled in the preferences is never modal.
    """

    is_additive = False

    def run_steps(self, context: Context) -> Steps:
        """Perform the operation, and yield the completed fraction after each step.

        A step should take under 0.2 s. Raise `SpganError` to cancel the operation.
        """
        raise NotImplementedError

    def execute(self, context: Context) -> OperatorResult:
        return self._start_steps(context, math.inf)

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        can_cancel = not self._needs_undo() or _is_undo_enabled(context)
        is_interactive = context.window is not None and not bpy.app.background
        duration = BLOCKING_SECONDS if can_cancel and is_interactive else math.inf
        result = self._start_steps(context, duration)
        if "RUNNING_MODAL" in result:
            window_manager = require_value(context.window_manager)
            self._timer = window_manager.event_timer_add(
                TIMER_INTERVAL_SECONDS, window=context.window
            )
            window_manager.modal_handler_add(self)
        return result

    def modal(self, context: Context, event: Event) -> OperatorResult:
        if event.type in _NAVIGATION_EVENTS:
            return {"PASS_THROUGH"}
        if event.type != "TIMER" and (event.type, event.value) != ("ESC", "PRESS"):
            return {"RUNNING_MODAL"}
        result: OperatorResult = {"CANCELLED"}
        try:
            if event.type == "TIMER":
                result = self._advance_steps(TIME_SLICE_SECONDS)
        finally:
            if "RUNNING_MODAL" not in result:
                self.cancel(context)
            if "CANCELLED" in result:
                self._restore_scene()
        return result

    def cancel(self, context: Context) -> None:
        """End the modal state. Blender also calls this before it closes the file or the window."""
        self._steps.close()
        require_value(context.window_manager).event_timer_remove(self._timer)
        set_progress(None)

    def _needs_undo(self) -> bool:
        return "UNDO" in self.bl_options and not self.is_additive

    def _start_steps(self, context: Context, duration: float) -> OperatorResult:
        self._steps = self.run_reported_steps(context)
        self._added_data = AddedDataLog() if self.is_additive else None
        result: OperatorResult = {"CANCELLED"}
        try:
            result = self._advance_steps(duration)
        finally:
            if "CANCELLED" in result and self._added_data:
                self._added_data.remove_additions()
        return result

    def _advance_steps(self, duration: float) -> OperatorResult:
        """Run steps until they end, or `duration` seconds have passed and more remain."""
        deadline = time.monotonic() + duration
        with self._added_data.record_additions() if self._added_data else nullcontext():
            try:
                fraction = next(self._steps)
                while fraction >= 1 or time.monotonic() < deadline:
                    fraction = next(self._steps)
            except StopIteration as stop:
                return stop.value
        set_progress((self.bl_label, fraction))
        return {"RUNNING_MODAL"}

    def _restore_scene(self) -> None:
        if self._added_data:
            self._added_data.remove_additions()
        elif self._needs_undo():
            # The second push discards the first one, so that Redo cannot restore a partial result.
            message = f"Cancel {self.bl_label}"
            bpy.ops.ed.undo_push(message=message)
            bpy.ops.ed.undo()
            bpy.ops.ed.undo_push(message=message)


def update_surfaces_in_step(shape: Object) -> None:
    """Build the stale surfaces of `shape` now, since Esc cannot interrupt the final update.

    That update finds them current, or reports why they cannot be built.
    """
    from ...scene.surfaces.updating import update_surface

    for surface in find_surfaces(shape):
        with suppress(SpganError):
            update_surface(surface)


def _is_undo_enabled(context: Context) -> bool:
    preferences = require_value(context.preferences).edit
    return preferences.use_global_undo and preferences.undo_steps > 1


# The base of classes that declare shared properties. Blender ignores the properties of a base
# class that derives from one of its types, so only the type checker sees it as an operator.
if TYPE_CHECKING:
    OperatorMixin = Operator
else:
    OperatorMixin = object


class ShapeOperator(Operator):
    """An operator that requires an active point shape."""

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        return None if has_active_point_shape(context) else "Select an SP-GAN shape"


class ActiveShapeOperator(ShapeOperator):
    """An operator that can only act on the active shape, and reports the others as skipped."""

    def run_reported_steps(self, context: Context) -> Generator[float, None, OperatorResult]:
        skipped_count = len(find_selected_shapes(context)) - 1
        result = yield from super().run_reported_steps(context)
        if skipped_count > 0 and "FINISHED" in result:
            message = f"{self.bl_label} acts on the active shape only; skipped {skipped_count} more"
            self.report({"WARNING"}, message)
        return result


class EachShapeOperator(StepOperator):
    """An operator that acts on every selected shape, and names those that it had to skip.

    Attributes:
        accepts_voxels: Whether `run_on_shape` handles voxel shapes too.
        changes_recipe: Whether an unkeyed edit of another frame has to be keyed first.
    """

    accepts_voxels = False
    changes_recipe = False

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        obj = find_active_shape_object(context)
        if is_point_shape(obj) or (cls.accepts_voxels and is_voxel_shape(obj)):
            return None
        return "Select an SP-GAN shape" + (" or a filled box" if cls.accepts_voxels else "")

    def find_targets(self, context: Context) -> list[Object]:
        """Return the objects to act on."""
        return find_selected_shapes(context)

    def run_on_shape(self, shape: Any, index: int) -> None:
        """Act on the target at `index`. Raise `SpganError` to skip it.

        `shape` is a point shape or, with `accepts_voxels`, any generated shape.
        """
        raise NotImplementedError

    def run_steps(self, context: Context) -> Steps:
        from ...scene.shapes import keying
        from ...scene.shapes.lookup import open_generated_shape

        targets = self.find_targets(context)
        errors = {}
        for index, obj in enumerate(targets):
            try:
                if is_voxel_shape(obj) and not self.accepts_voxels:
                    raise SpganError(f"{self.bl_label} needs a point shape")
                shape = open_generated_shape(obj)
                if self.changes_recipe:
                    keying.key_displaced_edit(shape)
                self.run_on_shape(shape, index)
            except SpganError as error:
                errors[get_display_name(obj)] = error
            if len(targets) > 1:
                update_surfaces_in_step(obj)
            yield (index + 1) / len(targets)
        if len(errors) == len(targets):
            raise next(iter(errors.values()))
        for name, cause in errors.items():
            logger.warning("skipped '%s': %s", name, cause)


class MultipleShapesOperator(ShapeOperator):
    """An operator that combines the active point shape with the other selected ones."""

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        if has_active_point_shape(context) and find_other_selected_shapes(context):
            return None
        return "Select two or more SP-GAN shapes"
