"""Operators of the preferences page."""

from bpy.props import IntProperty, StringProperty
from bpy.types import Context, Event

from ...core.common.errors import SpganError
from ...core.models.registry import MODEL_FILE_SUFFIX
from ..base.operator import (
    Operator,
    OperatorResult,
)
from ..settings.paths import create_path_property, resolve_path
from ..settings.preferences import (
    add_model_search_path,
    apply_device_preference,
    get_trainer_python,
    remove_model_search_path,
)


class AddModels(Operator):
    """Add a model file or, with no file chosen, every model in a directory"""

    bl_idname = "spgan.add_models"
    bl_label = "Add Models"
    bl_options = {"INTERNAL"}

    filepath: create_path_property(description="A model file or a directory", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default=f"*{MODEL_FILE_SUFFIX}", options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        return self.open_file_browser(context)

    def run_operation(self, context: Context) -> None:
        if not self.filepath:
            raise SpganError("filepath is empty; choose a model file or a directory")
        add_model_search_path(resolve_path(self.filepath))


class RemoveModels(Operator):
    """Remove this search path. No file is deleted, and shapes keep their models"""

    bl_idname = "spgan.remove_models"
    bl_label = "Remove from List"
    bl_options = {"INTERNAL"}

    index: IntProperty(
        description="Index in the list of search paths", min=0, options={"SKIP_SAVE"}
    )

    def run_operation(self, context: Context) -> None:
        remove_model_search_path(self.index)


class TestPython(Operator):
    """Start the trainer's Python, and report the device that it selects"""

    bl_idname = "spgan.test_python"
    bl_label = "Test"
    bl_options = {"INTERNAL"}

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        return None if get_trainer_python() else "Set up the trainer first"

    def run_operation(self, context: Context) -> None:
        from ...core.runtime.worker_client import WorkerClient

        worker = WorkerClient(get_trainer_python(), "auto")
        worker.close()
        apply_device_preference()
        self.report({"INFO"}, f"The trainer works, on {worker.description}")


CLASSES = (AddModels, RemoveModels, TestPython)
