"""Choosing the seeds of variations of a shape."""

from collections.abc import Iterator

import numpy as np

from ..common.array_types import FloatArray
from ..common.limits import offset_seed
from ..description.request import KIND_KEY
from ..models.point_model import PointModel
from ..models.voxel_model import VoxelModel
from ..recipe import BaseShape

BLOCK_SIZE = 256
# The number of consecutive seeds that one search examines.
SEARCHED_SEED_COUNT = 8 * BLOCK_SIZE


def _sample_latents(
    model: PointModel | VoxelModel, base: BaseShape, seeds: list[int]
) -> FloatArray:
    """Return the (S, base_latent_size) latents of `seeds` at the variety and class of `base`."""
    if isinstance(model, PointModel):
        return model.sample_latents(seeds, base.variety)
    category = model.decode_category(base.latent)
    return model.sample_conditioning_vectors(seeds, category, None, base.variety)


def _list_seeds(first_seed: int, start: int, count: int) -> list[int]:
    return [offset_seed(first_seed, offset) for offset in range(start, start + count)]


def iterate_seeds_of_kind(
    model: PointModel | VoxelModel, base: BaseShape, first_seed: int, kind: str = ""
) -> Iterator[int]:
    """Yield the seeds from `first_seed` on that are predicted to have `kind`, or that of `base`.

    The variations of a stool are then stools. If the model has no kinds, every seed is yielded.
    """
    known_kinds = model.tag_vocabulary.get(KIND_KEY, ())
    if known_kinds and (not kind or kind not in known_kinds):
        kind = model.predict_tags(base.latent[None])[KIND_KEY][0]
    for start in range(0, SEARCHED_SEED_COUNT, BLOCK_SIZE):
        seeds = _list_seeds(first_seed, start, BLOCK_SIZE)
        if known_kinds:
            kinds = model.predict_tags(_sample_latents(model, base, seeds))[KIND_KEY]
            seeds = np.array(seeds)[kinds == kind].tolist()
        yield from seeds


def rank_similar_seeds(
    model: PointModel | VoxelModel, base: BaseShape, first_seed: int
) -> list[int]:
    """Return `SEARCHED_SEED_COUNT` seeds from `first_seed` on, the most similar to `base` first.

    The score is the expected number of tags that differ, plus the distance between the latents in
    units of its standard deviation.
    """
    seeds = _list_seeds(first_seed, 0, SEARCHED_SEED_COUNT)
    latents = _sample_latents(model, base, seeds)
    # A voxel model's latent is followed by its condition, which is the same for every seed.
    latent_size = model.file.architecture.latent_size
    distances = np.linalg.norm((latents - base.latent)[:, :latent_size], axis=1)
    scores = distances / max(distances.std(), 1e-9)
    expected_tags = model.predict_tag_probabilities(base.latent[None])
    for key, probabilities in model.predict_tag_probabilities(latents).items():
        scores += 1 - (probabilities * expected_tags[key]).sum(1)
    return [seeds[index] for index in np.argsort(scores, kind="stable")]
