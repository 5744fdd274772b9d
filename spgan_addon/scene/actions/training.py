"""Preparing a directory or a collection for the trainer, and starting it."""

import logging
import re
import shutil
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from pathlib import Path

import bpy
from bpy.types import Collection

from ...core.assembly.building import SourceMesh
from ...core.assembly.user_library import build_user_library
from ...core.common.atomic_io import make_portable_file_name, write_file_atomically
from ...core.common.errors import SpganError
from ...core.common.steps import scale_progress
from ...core.formats.export_formats import LIBRARY_FILE_SUFFIX
from ...core.models.registry import MODEL_FILE_SUFFIX, find_models, load_model, resolve_model_path
from ...core.runtime.trainer_process import TrainingProcess
from ..export import training_set
from .training_sources import (
    AlignedSources,
    align_training_sources,
    apply_corrections,
    read_training_sources,
)

# Fractions of the preparation.
READING_END = 0.3
EXPORT_END = 0.4

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingRequest:
    """The settings of the Train panel.

    Attributes:
        source: `Path` of a directory of shape files, or a Blender collection.
        model_name: Name of the new model. No existing model may have it.
        minutes: Duration of training.
        initial_model: Name or path of the model to fine-tune, or "".
        has_real_sizes: Whether the model learns each shape's size.
        rotations: By shape name, radians to add to its automatic rotation.
        excluded_names: The shapes to leave out.
        search_paths: Files and directories in which model names are resolved.
    """

    source: Path | Collection
    model_name: str
    minutes: float
    initial_model: str
    has_real_sizes: bool
    rotations: Mapping[str, float]
    excluded_names: set[str]
    search_paths: list[Path]

    def align_sources(self, sources: list[SourceMesh]) -> AlignedSources:
        """Return the automatic alignment of `sources`, without the corrections."""
        model = load_model(self.initial_model, self.search_paths) if self.initial_model else None
        return align_training_sources(sources, model, self.has_real_sizes)


def _check_model_name(request: TrainingRequest, output_directory: Path) -> None:
    name = request.model_name
    if not re.fullmatch(r"\w[\w -]{0,80}", name):
        raise SpganError(
            f"a model's name has only letters, digits, spaces and hyphens, got '{name}'"
        )
    if make_portable_file_name(name) != name:
        raise SpganError(f"Windows reserves the file name '{name}'; choose another name")
    paths = [output_directory / (name + end) for end in (MODEL_FILE_SUFFIX, LIBRARY_FILE_SUFFIX)]
    if name in find_models(request.search_paths) or any(map(Path.exists, paths)):
        raise SpganError(f"there is a model or a library '{name}' already; choose another name")


def _write_meshes_and_library(
    request: TrainingRequest, sources: list[SourceMesh], shapes_directory: Path, library_path: Path
) -> Generator[float, None, int]:
    """Write the aligned `sources` and their library. Return the number of written shapes."""
    shapes, references = request.align_sources(sources)
    shapes = apply_corrections(shapes, request.rotations, request.excluded_names)
    if not shapes:
        return 0
    if outliers := [shape.source.name for shape in shapes if shape.alignment.is_outlier]:
        logger.warning(
            "%d shapes resemble no other, such as '%s'; Align shows them",
            len(outliers),
            outliers[0],
        )
    matrices = [shape.alignment.matrix for shape in shapes]
    for index, (source, _, alignment) in enumerate(shapes):
        if isinstance(request.source, Path):
            # The same relative path keeps a shape's split, class and tags.
            path = (shapes_directory / source.name).with_suffix(".ply")
        else:
            path = shapes_directory / training_set.format_object_file_name(index, source.name)
        training_set.export_aligned_mesh(source.mesh, alignment.matrix, path)
        yield READING_END + (EXPORT_END - READING_END) * (index + 1) / len(shapes)
    steps = build_user_library([shape.source for shape in shapes], matrices, references)
    try:
        write_file_atomically(library_path, (yield from scale_progress(steps, EXPORT_END, 1)))
    except SpganError as error:
        logger.warning("the model gets no part library: %s", error)
    return len(shapes)


def _read_any_meshes(source: Path | Collection) -> Generator[float, None, list[SourceMesh]]:
    """Return the meshes of `source`, or none if only the trainer can read its shapes."""
    if isinstance(source, Path) and not source.exists():
        raise SpganError(f"{source}: no such file or directory")
    try:
        return (yield from scale_progress(read_training_sources(source), 0, READING_END))
    except SpganError as error:
        logger.warning("the model gets no part library: %s", error)
        return []


def start_training(
    request: TrainingRequest, python: str, output_directory: Path
) -> Generator[float, None, TrainingProcess]:
    """Align the shapes, build their library and start the trainer. Yields the completed fraction.

    Needs Object Mode. Point clouds get no library, and a source without meshes is aligned by the
    trainer.

    Args:
        python: Interpreter that has the trainer installed.
        output_directory: Directory for the model, its library and its run directory.
    """
    _check_model_name(request, output_directory)
    options = [f"--minutes={request.minutes}", *["--real-sizes"] * request.has_real_sizes]
    if request.initial_model:
        options.append(f"--init={resolve_model_path(request.initial_model, request.search_paths)}")
    source = request.source
    sources = yield from _read_any_meshes(source)

    model_path = output_directory / f"{request.model_name}{MODEL_FILE_SUFFIX}"
    inputs_directory = model_path.with_suffix(".run") / "inputs"
    shapes_directory = inputs_directory / "shapes"
    library_path = inputs_directory / f"parts{LIBRARY_FILE_SUFFIX}"
    shutil.rmtree(inputs_directory, ignore_errors=True)
    shape_count = 0
    if sources:
        shape_count = yield from _write_meshes_and_library(
            request, sources, shapes_directory, library_path
        )
        options += ["--no-align", *[f"--library={library_path}"] * library_path.exists()]
    read_names = {item.name for item in sources}
    if isinstance(source, Collection):
        shape_count += training_set.export_remaining_objects(source, read_names, shapes_directory)
        if shape_count < training_set.MIN_SHAPE_COUNT:
            raise SpganError(
                f"the collection '{source.name}' needs at least {training_set.MIN_SHAPE_COUNT} "
                f"shapes, and has {shape_count}"
            )
    elif sources:
        training_set.copy_remaining_files(source, read_names, shapes_directory)
    else:
        shapes_directory = source
    # The trainer reads FBX, USD and .blend files through this Blender. The bpy module has no path.
    environment = {"SPGAN_BLENDER": bpy.app.binary_path} if bpy.app.binary_path else {}
    return TrainingProcess(python, shapes_directory, model_path, options, environment)
