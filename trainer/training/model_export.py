"""The path, attribution and scale of an exported model."""

from pathlib import Path

import numpy as np

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.formats.model_file import ModelFile
from spgan_addon.core.models.registry import MODEL_FILE_SUFFIX

from ..data.shape_set import Clouds

MAX_MEASURED_SHAPE_COUNT = 1000
MIN_CLOUD_HEIGHT = 1e-3


def check_model_path(path: Path) -> None:
    """Raise `SpganError` unless `path` has the suffix of a model file."""
    if path.suffix.lower() != MODEL_FILE_SUFFIX:
        raise SpganError(f"{path}: a model's file name must end in {MODEL_FILE_SUFFIX}")


def merge_attribution(data: str, terms: str, initial_file: ModelFile | None) -> tuple[str, str]:
    """Return `data` and `terms`, extended by those of the model that is fine-tuned, if any."""
    if initial_file is None:
        return data, terms
    card = initial_file.card
    if card.terms and card.terms != terms:
        terms = f"{terms or 'No terms stated'}. Its starting model: {card.terms}"
    return f"{data}; fine-tuned from a model of {card.data}", terms


def compute_scale_for_height(points: FloatArray, height: float) -> float:
    """Return the metres per unit at which the median of (shapes, points, 3) is `height` metres."""
    heights = np.ptp(points[:MAX_MEASURED_SHAPE_COUNT, :, 2].astype(float), axis=1)
    return height / max(float(np.median(heights)), MIN_CLOUD_HEIGHT)


def compute_metres_per_unit(clouds: Clouds, height: float | None = None) -> float:
    """Return the scale for a median `height` in metres, or else the median scale of `clouds`."""
    if height is None:
        return float(np.median(clouds.radii))
    return compute_scale_for_height(clouds.points, height)
