"""Parsing descriptions for the installed models, for operators and panels."""

import time
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import bpy

from ...core.common.errors import SpganError
from ...core.models.registry import load_model, resolve_model_path
from ..base.state import get_ui_state
from ..settings.catalogue import RESCAN_INTERVAL_SECONDS, get_catalogue
from ..settings.preferences import get_model_search_paths

if TYPE_CHECKING:
    from ...core.common.array_types import FloatArray
    from ...core.description.request import Description, ShapeRequest
    from ...core.description.search import ShapeSearch
    from ...core.description.subjects import Subject
    from ...core.models.registry import Model


def get_default_voxel_model_name() -> str:
    """Return the name of the first voxel model."""
    entries = get_catalogue().entries
    return next((key for key, entry in entries.items() if entry.categories), "chair")


def load_named_model(name: str) -> "Model":
    """Load the model with this name or path. With "", load the first voxel model."""
    name = name or get_default_voxel_model_name()
    path = Path(bpy.path.abspath(name))
    if path.is_file():
        directories = get_ui_state().model_directories
        directories[:] = dict.fromkeys([path.absolute().parent, *directories])
    return load_model(bpy.path.abspath(name), get_model_search_paths(), get_ui_state().device)


def list_model_subjects(model: str = "") -> "tuple[Subject, ...]":
    """Return the subjects of the model with this name or path or, with "", of all models."""
    from ...core.description.subjects import list_subjects, read_model_subjects

    if not model:
        return list_subjects(get_model_search_paths())
    return read_model_subjects(
        model, resolve_model_path(bpy.path.abspath(model), get_model_search_paths())
    )


def parse_text(text: str, model: str = "", category: str = "") -> "Description":
    """Parse `text` for all installed models, or for `model` and its `category`. Raises nothing."""
    from ...core.description.parser import parse_model_description
    from ...core.description.request import Description

    try:
        own_subjects = list_model_subjects(model) if model else ()
    except SpganError as error:
        return Description(error=str(error))
    return parse_model_description(text, list_model_subjects(), own_subjects, category)


def read_description(text: str, model: str = "") -> "Description":
    """Return `parse_text` for the models of a few seconds ago, which is quick enough to draw."""
    return _read_cached_description(text, model, time.monotonic() // RESCAN_INTERVAL_SECONDS)


@lru_cache(maxsize=16)
def _read_cached_description(text: str, model: str, _interval_index: float) -> "Description":
    return parse_text(text, model)


def create_search(
    request: "ShapeRequest", variety: float = 1.0, box_size: "FloatArray | None" = None
) -> "ShapeSearch":
    """Load the model and the library of `request`, and return its search. Raises SpganError."""
    from ...core.assembly.lookup import load_library
    from ...core.description.search import ShapeSearch
    from ...scene.surfaces.libraries import find_model_library

    model = load_named_model(request.subject.model_name)
    library_path = find_model_library(model.name)
    library = load_library(library_path) if library_path else None
    return ShapeSearch(request, model, library, variety, box_size)
