"""How well predicted tags and sizes describe the shapes that a model generates.

Each held-out shape takes the tags and size of its nearest candidate by Chamfer distance. The
candidates are a model's samples or, for comparison, as many training shapes.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.models.shape_model import ShapeModel

from ..metrics.chamfer import CloudDistances
from ..metrics.distribution import Scores

MAX_PROBE_COUNT = 200
MAX_CANDIDATE_COUNT = 1000


class DescribedClouds(NamedTuple):
    """(shapes, points, 3) `clouds` in the unit ball, their tags, and any (shapes,) real radii."""

    clouds: FloatArray
    tags: Sequence[dict[str, str]]
    radii: FloatArray | None = None


def predict_shape_tags(model: ShapeModel, base_latents: FloatArray) -> list[dict[str, str]]:
    """Return the predicted tags of each of the (shapes, size) `base_latents`."""
    columns = model.predict_tags(base_latents)
    return [
        {key: str(values[row]) for key, values in columns.items()}
        for row in range(len(base_latents))
    ]


def score_attributes(
    pairs: Sequence[tuple[DescribedClouds, DescribedClouds]], device: torch.device
) -> Scores:
    """Return tag accuracies and the median size error, in percent, where both sides have them.

    Args:
        pairs: For each class, its held-out shapes and the candidates.
    """
    matches_by_key = defaultdict(list)
    size_errors = []
    for reference, candidates in pairs:
        has_sizes = reference.radii is not None and candidates.radii is not None
        if not (has_sizes or (any(reference.tags) and any(candidates.tags))):
            continue
        probes = reference.clouds[:MAX_PROBE_COUNT]
        distances = CloudDistances(probes, candidates.clouds[:MAX_CANDIDATE_COUNT], device)
        for row in range(len(probes)):
            nearest = distances.find_nearest(row)[0][0]
            for key, value in reference.tags[row].items():
                if key in candidates.tags[nearest]:
                    matches_by_key[key].append(candidates.tags[nearest][key] == value)
            if reference.radii is not None and candidates.radii is not None:
                size_errors.append(abs(candidates.radii[nearest] / reference.radii[row] - 1))
    scores = {f"tag {key}": 100 * float(np.mean(rows)) for key, rows in matches_by_key.items()}
    if scores:
        scores["all tags"] = 100 * float(np.concatenate(list(matches_by_key.values())).mean())
    if size_errors:
        scores["size error"] = 100 * float(np.median(size_errors))
    return scores
