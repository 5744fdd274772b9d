"""Export of a shape's model with the shape's vertex groups as named parts."""

from dataclasses import replace
from pathlib import Path

from ...core.common.atomic_io import write_file_atomically
from ...core.formats import export_formats
from ...core.models.registry import MODEL_FILE_SUFFIX
from ..shapes.part_groups import read_groups
from ..shapes.point_shape import PointShape

MIN_PART_WEIGHT = 0.5


def export_model(shape: PointShape, path: Path, overwrite: bool) -> Path:
    """Write the model of `shape`, and return `path` with the model suffix.

    The non-empty vertex groups of `shape`, if it has any, replace the parts of the model.
    """
    path = export_formats.apply_suffix(path, MODEL_FILE_SUFFIX)
    export_formats.check_output_paths([path], overwrite)
    masks = {name: weights >= MIN_PART_WEIGHT for name, weights in read_groups(shape).items()}
    parts = {name: mask for name, mask in masks.items() if mask.any()}
    model_file = shape.model.file
    if parts:
        model_file = replace(model_file, parts=parts, part_examples=None)
    write_file_atomically(path, model_file.to_bytes())
    return path
