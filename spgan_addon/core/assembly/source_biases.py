"""Preferences among a library's sources, from what a shape's points do not show."""

from functools import lru_cache

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..models.point_model import PointModel
from ..recipe import NO_SEED, BaseShape
from .library import PartLibrary

# Biases are in the units of `SelectionCosts`, in which a part that is far from all points costs 1.
# These are the costs of a tag value that has probability 0.
KIND_WEIGHT = 0.1
TAG_WEIGHT = 0.03
# Multiplies the squared logarithm of the ratio of sizes.
SIZE_WEIGHT = 0.3
# Without a random term, a few sources with average shapes supply most seeds.
MAX_POINT_SEED_BIAS = 0.05


def sample_seed_biases(library: PartLibrary, seed: int, max_bias: float) -> FloatArray:
    """Return (S,) biases from 0 to `max_bias` that depend only on `seed`; zeros for `NO_SEED`."""
    if seed == NO_SEED:
        return np.zeros(len(library.records))
    return np.random.RandomState(seed).uniform(0, max_bias, len(library.records))


@lru_cache(maxsize=256)
def _index_tag_values(library: PartLibrary, key: str, values: tuple[str, ...]) -> IntArray:
    """Return the (S,) index in `values` of each source's tag, or -1."""
    indices = {value: index for index, value in enumerate(values)}
    return np.array([indices.get(record.tags.get(key, ""), -1) for record in library.records])


def compute_source_biases(
    library: PartLibrary, model: PointModel, base: BaseShape, size: float
) -> FloatArray | None:
    """Return the (S,) cost of each source's tags and size for `base`, whose diagonal is `size`.

    The result is None for a user's library, whose tags and units the model may not share.
    """
    if library.is_from_user:
        return None
    biases = sample_seed_biases(library, base.seed, MAX_POINT_SEED_BIAS)
    for key, probabilities in model.predict_tag_probabilities(base.latent[None]).items():
        indices = _index_tag_values(library, key, tuple(model.tag_vocabulary[key]))
        weight = KIND_WEIGHT if key == "kind" else TAG_WEIGHT
        biases += weight * (1 - np.where(indices < 0, 0, probabilities[0, indices]))
    if model.file.size_predictor is not None:
        sizes = np.linalg.norm(library.bounds[:, 1] - library.bounds[:, 0], axis=1)
        biases += SIZE_WEIGHT * np.log(sizes / size) ** 2
    return np.asarray(biases - biases.min())
