"""The add-on preferences: model search paths, the trainer's Python and the compute device."""

import os
from pathlib import Path
from typing import cast

import bpy
from bpy.props import CollectionProperty, EnumProperty, StringProperty

from ...core.common.errors import SpganError
from ...core.models.registry import MODEL_FILE_SUFFIX, load_model
from ...core.runtime.trainer_environment import TrainerEnvironment
from ..base.context import ADDON_PACKAGE
from ..base.state import get_ui_state
from .device import select_device
from .paths import create_path_property


class SearchPath(bpy.types.PropertyGroup):
    """An entry of the list of model search paths."""

    path: StringProperty(name="Path", description="A model file, or a directory of model files")


class PreferenceProperties:
    """The stored preferences. `device` is stored by item index, so only append items."""

    locations: CollectionProperty(type=SearchPath)
    python: create_path_property(
        name="Trainer's Python",
        description="Your own Python with the trainer installed, in place of Set Up Trainer's",
        blend_relative=False,
        update=lambda self, context: apply_device_preference(),
    )
    device: EnumProperty(
        name="Device",
        items=[
            ("CPU", "CPU", "Generate inside Blender"),
            ("AUTO", "Auto", "Send large jobs to the GPU"),
            ("GPU", "GPU", "Generate everything on the GPU, through the trainer's Python"),
            ("TORCH_CPU", "Trial", "Run the PyTorch worker on the CPU, to test it without a GPU"),
        ],
        update=lambda self, context: apply_device_preference(),
    )


def _get_blender_preferences() -> bpy.types.Preferences:
    assert bpy.context.preferences is not None
    return bpy.context.preferences


def _get_preferences() -> PreferenceProperties:
    return cast(PreferenceProperties, _get_blender_preferences().addons[ADDON_PACKAGE].preferences)


def get_model_search_paths() -> list[Path]:
    """Return the model search paths: the user models directory, then the configured paths."""
    paths = [entry.path for entry in _get_preferences().locations if entry.path]
    search_paths = [Path(bpy.path.abspath(path)).expanduser() for path in paths]
    user_directory = get_user_models_directory()
    return [user_directory, *search_paths] if user_directory.is_dir() else search_paths


def get_library_directories() -> list[Path]:
    """Return the directories of the user's models, which may also hold their part libraries."""
    directories = [path if path.is_dir() else path.parent for path in get_model_search_paths()]
    return [*get_ui_state().model_directories, *directories]


def add_model_search_path(path: Path) -> None:
    """Append a directory or a valid model file to the search paths, unless it is listed."""
    if not path.is_dir():
        load_model(path, device=get_ui_state().device)
        if path.suffix.lower() != MODEL_FILE_SUFFIX:
            raise SpganError(f"{path}: the name of a model file must end in {MODEL_FILE_SUFFIX}")
    if path not in get_model_search_paths():
        _get_preferences().locations.add().path = str(path)
        _get_blender_preferences().is_dirty = True


def remove_model_search_path(index: int) -> None:
    """Remove the configured search path at `index`."""
    entries = _get_preferences().locations
    if index >= len(entries):
        raise SpganError(f"index must be less than {len(entries)}, got {index}")
    entries.remove(index)
    _get_blender_preferences().is_dirty = True


def get_user_models_directory() -> Path:
    """Return the output directory of sidebar training, which persists across add-on upgrades."""
    return Path(bpy.utils.extension_path_user(ADDON_PACKAGE), "models")


def get_trainer_environment() -> TrainerEnvironment:
    """Return the environment of Set Up Trainer, which persists across add-on upgrades."""
    return TrainerEnvironment(Path(bpy.utils.extension_path_user(ADDON_PACKAGE), "trainer"))


def get_trainer_python() -> str:
    """Return the configured Python's path or command, or else that of Set Up Trainer, or ""."""
    if python := _get_preferences().python.strip():
        return os.path.expanduser(bpy.path.abspath(python))
    environment = get_trainer_environment()
    return str(environment.python_path) if environment.is_complete else ""


def apply_device_preference() -> None:
    """Route inference to the device that the preferences select."""
    select_device(get_trainer_python(), _get_preferences().device)


CLASSES = (SearchPath,)


def register() -> None:
    """Apply the stored device preference."""
    if ADDON_PACKAGE in _get_blender_preferences().addons:
        apply_device_preference()


def unregister() -> None:
    """Stop the PyTorch worker, if it is running."""
    select_device("", "CPU")
