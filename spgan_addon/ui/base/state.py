"""The state of the interface. It lasts while the add-on is enabled, across file loads."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy.utils.previews
from bpy.utils.previews import ImagePreviewCollection

from ...core.runtime.device import InferenceDevice
from .gallery import Gallery
from .reporting import report_error

if TYPE_CHECKING:
    from ...core.runtime.trainer_process import TrainingProcess
    from ...core.runtime.trainer_setup import TrainerSetup


@dataclass
class UiState:
    """Resources that the interface owns.

    Attributes:
        model_previews: The thumbnails of the installed models.
        training_previews: The latest sample image of the training process.
        training_process: The latest training process, running or finished.
        training_icon_id: The icon of the sample image, or 0 if there is none.
        training_progress: The completed fraction of training, from 0 to 1.
        trainer_setup: The latest run of Set Up Trainer, running or finished.
        gallery: The thumbnails in the Variations panel.
        operator_progress: The label and the completed fraction of the running modal operator.
        device: Where the models run, with the PyTorch worker if the preferences select it.
        model_directories: The directories of the models that were loaded by their path.
        overlay_handle: Blender's opaque handle of the overlay's draw callback.
        command_handle: Blender's opaque handle of the command `spgan`.
    """

    model_previews: ImagePreviewCollection = field(default_factory=bpy.utils.previews.new)
    training_previews: ImagePreviewCollection = field(default_factory=bpy.utils.previews.new)
    training_process: "TrainingProcess | None" = None
    training_icon_id: int = 0
    training_progress: float = 0.0
    trainer_setup: "TrainerSetup | None" = None
    gallery: Gallery | None = None
    operator_progress: tuple[str, float] | None = None
    device: InferenceDevice = field(default_factory=lambda: InferenceDevice(report_error))
    model_directories: list[Path] = field(default_factory=list)
    overlay_handle: Any = None
    command_handle: Any = None

    def close_gallery(self) -> None:
        """Drop the gallery, if there is one."""
        if self.gallery is not None:
            self.gallery.release_previews()
        self.gallery = None

    def get_running_training(self) -> "TrainingProcess | None":
        """Return the training process, or None unless it is running."""
        process = self.training_process
        return process if process is not None and process.is_running else None

    def get_running_setup(self) -> "TrainerSetup | None":
        """Return the set-up of the trainer, or None unless it is running."""
        setup = self.trainer_setup
        return setup if setup is not None and setup.is_running else None


_ui_state: UiState | None = None


def create_ui_state() -> None:
    """Create the state, when the add-on is enabled."""
    global _ui_state
    _ui_state = UiState()


def get_ui_state() -> UiState:
    """Return the state of the enabled add-on."""
    assert _ui_state is not None, "the add-on is not registered"
    return _ui_state


def destroy_ui_state() -> None:
    """Release the previews and drop the state, when the add-on is disabled."""
    global _ui_state
    get_ui_state().close_gallery()
    bpy.utils.previews.remove(get_ui_state().model_previews)
    bpy.utils.previews.remove(get_ui_state().training_previews)
    _ui_state = None
