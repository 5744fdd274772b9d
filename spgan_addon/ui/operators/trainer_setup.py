"""The operator that installs the trainer."""

import bpy
from bpy.props import EnumProperty
from bpy.types import Context, Event

from ...core.common.errors import SpganError
from ...core.runtime import trainer_environment
from ...scene.accessors import require_value
from ..base.operator import Operator, OperatorResult
from ..base.state import get_ui_state
from ..hooks.training_monitor import start_setup_timer
from ..settings.preferences import apply_device_preference, get_trainer_environment

DIALOG_WIDTH = 560


def select_builds(build: str = "AUTO") -> list[trainer_environment.TorchBuild]:
    """Return the builds of PyTorch to try, for a value of `SetUpTrainer.build`."""
    use_cuda = trainer_environment.has_nvidia_gpu() if build == "AUTO" else build == "CUDA"
    return trainer_environment.select_torch_builds(use_cuda)


class SetUpTrainer(Operator):
    """Download PyTorch, and install it with the trainer in this extension's user directory"""

    bl_idname = "spgan.set_up_trainer"
    bl_label = "Set Up Trainer"
    bl_options = {"INTERNAL"}

    build: EnumProperty(
        name="PyTorch",
        description="The build of PyTorch to install",
        items=[
            ("AUTO", "Auto", "The CUDA build if this computer has an NVIDIA GPU"),
            ("CPU", "CPU", "The smallest download"),
            ("CUDA", "CUDA", "For NVIDIA GPUs"),
        ],
        options={"SKIP_SAVE"},
    )

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        if not bpy.app.online_access:
            return "Turn on Allow Online Access, in Preferences > System"
        state = get_ui_state()
        if state.get_running_setup() or state.get_running_training():
            return "The trainer is being set up, or is training"
        return None

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        return require_value(context.window_manager).invoke_props_dialog(
            self, width=DIALOG_WIDTH, confirm_text="Download"
        )

    def draw(self, context: Context) -> None:
        layout = require_value(self.layout)
        layout.row().prop(self, "build", expand=True)
        try:
            layout.label(text=trainer_environment.format_download_size(select_builds(self.build)))
        except SpganError as error:
            layout.label(text=str(error), icon="ERROR")
        layout.label(text=str(get_trainer_environment().directory), icon="FILE_FOLDER")

    def run_operation(self, context: Context) -> None:
        from ...core.runtime.trainer_setup import TrainerSetup

        builds = select_builds(self.build)
        self.report({"INFO"}, trainer_environment.format_download_size(builds))
        # A worker of the previous environment would hold its files open.
        get_ui_state().device.select_worker(None)
        setup = TrainerSetup(get_trainer_environment(), builds)
        start_setup_timer(setup)
        if bpy.app.background:
            setup.wait_until_finished()
            apply_device_preference()
            if setup.error:
                raise SpganError(setup.error)
            self.report({"INFO"}, setup.format_result_message())


class CancelTrainerSetup(Operator):
    """Stop the set-up. Another one reuses the finished downloads"""

    bl_idname = "spgan.cancel_trainer_setup"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        return None if get_ui_state().get_running_setup() else "No set-up is running"

    def run_operation(self, context: Context) -> None:
        if setup := get_ui_state().get_running_setup():
            setup.cancel()


CLASSES = (SetUpTrainer, CancelTrainerSetup)
