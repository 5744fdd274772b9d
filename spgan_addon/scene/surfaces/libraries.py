"""Finding the part library of a surface. A .blend stores only its name and the user's path."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import bpy

from ...core.assembly.lookup import find_library_path, select_library_path
from ...core.common.errors import SpganError
from ...core.models.registry import WEIGHTS_DIRECTORY
from .. import names
from ..accessors import get_scene
from ..shapes.state import get_state
from .records import SurfaceOptions, SurfaceRecord


def get_scene_libraries() -> dict[str, str]:
    """Return the paths of the libraries that the scene's new meshes use, by model name."""
    entries = get_scene().get(names.SCENE_LIBRARIES, ())
    return {entry["model"]: entry["path"] for entry in entries}


def set_scene_library(model_name: str, path: Path | None) -> None:
    """Make new meshes of a model use the library at `path` or, with None, the model's own."""
    paths = get_scene_libraries() | {model_name: str(path or "")}
    entries = [{"model": name, "path": value} for name, value in paths.items() if value]
    get_scene()[names.SCENE_LIBRARIES] = entries


def _list_candidate_paths(path: Path) -> Iterator[Path]:
    yield path
    # This class splits at the separators of every platform.
    file_name = PureWindowsPath(path).name
    if bpy.data.filepath:
        yield Path(bpy.data.filepath).with_name(file_name)
    for directory in get_state().get_library_directories():
        yield directory / file_name


def _find_scene_library(model_name: str) -> Path | None:
    """Return the scene's library for a model, at its stored path even if it is missing."""
    if not (stored_path := get_scene_libraries().get(model_name)):
        return None
    return next(filter(Path.is_file, _list_candidate_paths(Path(stored_path))), Path(stored_path))


def find_model_library(model_name: str) -> Path | None:
    """Return a model's library: the scene's, one beside the user's models, or the bundled one."""
    directories = get_state().get_library_directories()
    return _find_scene_library(model_name) or find_library_path(model_name, directories)


def select_library(
    record: SurfaceRecord, options: SurfaceOptions, model_name: str
) -> SurfaceRecord:
    """Return `record` with `options`, and with the library that they select for `model_name`."""
    named_path = Path(options.library) if options.library else None
    if not (named_path or record.library_name):
        named_path = _find_scene_library(model_name)
    directories = get_state().get_library_directories()
    path = select_library_path(options.method, named_path, model_name, directories)
    if path is not None and path.parent != WEIGHTS_DIRECTORY:
        options = replace(options, library=str(path))
    file_name = PureWindowsPath(path).name if path else ""
    return replace(record, options=options, library_name=file_name)


def locate_library(record: SurfaceRecord) -> Path:
    """Return the path of the library of `record`, or raise SpganError that names the file."""
    stored_path = Path(record.options.library or WEIGHTS_DIRECTORY / record.library_name)
    for path in _list_candidate_paths(stored_path):
        if path.is_file():
            return path
    raise SpganError(
        f"the part library {record.options.library or record.library_name} is missing; put it "
        "there, beside the .blend file, or in a model folder of the preferences"
    )
