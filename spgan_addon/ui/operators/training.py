"""Operators that align the training shapes, and start and cancel training."""

import math
from typing import TYPE_CHECKING

from bpy.props import FloatProperty, StringProperty
from bpy.types import Context, Object

from ...core.common.errors import SpganError
from ...core.common.steps import scale_progress
from ..base.operator import Operator, StepOperator
from ..base.progress import Steps
from ..base.state import get_ui_state
from ..hooks.training_monitor import start_training_timer
from ..settings.alignment import SheetEntry, set_sheet_entries
from ..settings.groups import get_training_settings
from ..settings.preferences import (
    get_model_search_paths,
    get_trainer_python,
    get_user_models_directory,
)

if TYPE_CHECKING:
    from ...scene.actions.training import TrainingRequest


def _read_request(context: Context) -> "TrainingRequest":
    from ...scene.actions.training import TrainingRequest

    settings = get_training_settings(context)
    return TrainingRequest(
        source=settings.resolve_source(),
        model_name=settings.model_name.strip(),
        minutes=settings.minutes,
        initial_model=settings.start,
        has_real_sizes=settings.real_sizes,
        rotations=settings.get_rotations(),
        excluded_names=settings.get_excluded_names(),
        search_paths=get_model_search_paths(),
    )


class SourceReadingOperator(StepOperator):
    """An operator that reads the training shapes, and changes none of them."""

    is_additive = True

    def list_affected_objects(self, context: Context) -> list[Object]:
        return []


class AlignShapes(SourceReadingOperator):
    """Show how the shapes will be aligned for training, and which of them may not belong"""

    bl_idname = "spgan.align_shapes"
    bl_label = "Align"
    bl_options = {"INTERNAL", "UNDO"}

    def run_steps(self, context: Context) -> Steps:
        from ...scene.actions.training_sources import read_training_sources
        from ...scene.adapters.selection import enter_object_mode

        request = _read_request(context)
        enter_object_mode()
        sources = yield from scale_progress(read_training_sources(request.source), 0, 0.8)
        shapes = request.align_sources(sources).shapes
        shapes.sort(key=lambda item: (not item.alignment.is_outlier, not item.alignment.heading))
        set_sheet_entries({source.name: SheetEntry(*values) for source, *values in shapes})
        settings = get_training_settings(context)
        settings.page = 1
        settings.shapes.clear()
        for name in (shape.source.name for shape in shapes):
            entry = settings.shapes.add()
            entry.name = name
            entry.rotation = request.rotations.get(name, 0)
            entry.is_used = name not in request.excluded_names
        rotated_count = sum(shape.alignment.heading != 0 for shape in shapes)
        outlier_count = sum(shape.alignment.is_outlier for shape in shapes)
        self.report(
            {"INFO"},
            f"Of {len(shapes)} shapes, rotated {rotated_count}; {outlier_count} may not belong",
        )


class RotateTrainingShape(Operator):
    """Rotate this shape for training. Its object or file does not change"""

    bl_idname = "spgan.rotate_training_shape"
    bl_label = "Rotate Training Shape"
    bl_options = {"INTERNAL", "UNDO"}

    name: StringProperty(description="The shape's name in the sheet", options={"SKIP_SAVE"})
    angle: FloatProperty(
        description="Anticlockwise as seen from above",
        subtype="ANGLE",
        default=math.pi / 2,
        options={"SKIP_SAVE"},
    )

    def run_operation(self, context: Context) -> None:
        shape = get_training_settings(context).shapes.get(self.name)
        if shape is None:
            raise SpganError(f"the sheet has no shape '{self.name}'; use Align first")
        shape.rotation = round(math.remainder(shape.rotation + self.angle, math.tau), 6)


class Train(SourceReadingOperator):
    """Align your shapes, build their part library, and train a model in a background process"""

    bl_idname = "spgan.train"
    bl_label = "Train"
    bl_options = {"INTERNAL"}

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        if not get_trainer_python():
            return "Set up the trainer first, or set its Python in the preferences"
        return (
            "A training process is already running"
            if get_ui_state().get_running_training()
            else None
        )

    def run_steps(self, context: Context) -> Steps:
        from ...scene.actions.training import start_training
        from ...scene.adapters.selection import enter_object_mode

        request = _read_request(context)
        enter_object_mode()
        steps = start_training(request, get_trainer_python(), get_user_models_directory())
        start_training_timer((yield from steps))


class CancelTraining(Operator):
    """Stop, and keep the latest state as a model. Training again with the same settings resumes"""

    bl_idname = "spgan.cancel_training"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        return None if get_ui_state().get_running_training() else "No training process is running"

    def run_operation(self, context: Context) -> None:
        if process := get_ui_state().get_running_training():
            process.cancel()


CLASSES = (AlignShapes, RotateTrainingShape, Train, CancelTraining)
