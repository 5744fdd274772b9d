"""Deciding from predictions and from a library's records which seeds are worth assembling."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..assembly.library import PartLibrary
from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.errors import SpganError
from ..models.point_model import PointModel
from ..models.voxel_model import VoxelModel
from ..networks.predictors import TagColumns
from .request import KIND_KEY, ShapeRequest, TagCondition

# Batches start at multiples of this, so that rounding does not depend on the first seed.
BATCH_SIZE = 64
# Tags are common if this many sources have them, and this many of the first seeds.
MIN_COMMON_SOURCE_COUNT = 3
MIN_COMMON_SEED_COUNT = 2
PROBED_BATCH_COUNT = 6
# The generator estimates a size from every n-th point.
POINT_STRIDE = 9


class SeedBatch(NamedTuple):
    """The (S, size) base `latents` and the predicted `tags` of `BATCH_SIZE` consecutive seeds."""

    latents: FloatArray
    tags: TagColumns


@lru_cache(maxsize=256)
def sample_seed_batch(
    model: PointModel | VoxelModel, category: str, variety: float, batch_index: int
) -> SeedBatch:
    """Return the seeds from `batch_index * BATCH_SIZE` on."""
    seeds = range(batch_index * BATCH_SIZE, (batch_index + 1) * BATCH_SIZE)
    if isinstance(model, VoxelModel):
        latents = model.sample_conditioning_vectors(seeds, category, variety=variety)
    else:
        latents = model.sample_latents(seeds, variety)
    return SeedBatch(latents, model.predict_tags(latents))


def estimate_sizes(model: PointModel, latents: FloatArray) -> FloatArray:
    """Return the approximate (S, 3) sizes in metres of the shapes of (S, latent_size) `latents`."""
    indices = np.arange(0, len(model.generated_sphere), POINT_STRIDE)
    points = model.generate_point_subset(latents, indices)
    sizes = np.ptp(points, axis=1)
    if model.file.architecture.mirror:
        sizes[:, 0] = 2 * np.abs(points[..., 0]).max(1)
    return sizes * model.predict_scales(latents)[:, None]


def match_tag_columns(
    columns: TagColumns, row_count: int, conditions: Sequence[TagCondition]
) -> BoolArray:
    """Return the mask of the rows that meet `conditions`. A key without a column always does."""
    is_match = np.ones(row_count, bool)
    for key, values, is_negated in conditions:
        if key in columns:
            is_match &= np.isin(columns[key], values) != is_negated
    return is_match


class TagScreen:
    """Divides the tags of a request into those that seeds have and those that need a new part.

    With `enforces_preferences`, a preference is feasible if sources have it, however few seeds do.

    Attributes:
        seed_conditions: What a seed's own mesh must meet, with the preferences that are feasible.
        predicted_conditions: What its predicted tags must meet. If a part is to be replaced, the
            seed should also resemble the shapes that have that part.
        source_keys: The tags that the library's sources have, and so a mesh.
    """

    def __init__(
        self,
        request: ShapeRequest,
        model: PointModel | VoxelModel,
        library: PartLibrary | None,
        variety: float,
        replaceable_parts: Sequence[str],
        enforces_preferences: bool = False,
    ) -> None:
        self._model = model
        self._category = request.subject.category
        self._variety = variety
        self._source_sizes = np.empty((0, 3))
        self._source_tags: TagColumns = {}
        if library is not None:
            sources = library.find_category_sources(self._category)
            self._source_sizes = np.ptp(library.bounds[sources], axis=1)
            rows = [library.records[source].tags for source in sources]
            keys = dict.fromkeys(key for row in rows for key in row)
            self._source_tags = {key: np.array([row.get(key, "") for row in rows]) for key in keys}
        self.source_keys = frozenset(self._source_tags)
        self.seed_conditions = self._drop_rare_conditions(list(request.tags), replaceable_parts)
        part_conditions = [item for item in request.tags if item not in self.seed_conditions]
        if library is not None and not self._count_sources(self.seed_conditions):
            raise SpganError(self._describe_conflict(request.subject.name))
        replaced_keys = {condition.key for condition in part_conditions}
        donor_conditions = self._list_donor_conditions(part_conditions)
        self.predicted_conditions = list(self.seed_conditions)
        # Copies of one shape need no variety among their sources.
        min_source_count = 1 if request.is_repeated else MIN_COMMON_SOURCE_COUNT
        for condition in (*donor_conditions, *request.preferred_tags):
            if condition.key in replaced_keys:
                continue
            is_preferred = condition in request.preferred_tags
            is_enforced = is_preferred and enforces_preferences
            source_count = self._count_sources([*self.seed_conditions, condition])
            if is_enforced and source_count < min_source_count:
                continue
            is_common = self._are_common([*self.predicted_conditions, condition])
            if is_common:
                self.predicted_conditions.append(condition)
            if is_enforced or (is_preferred and is_common):
                self.seed_conditions.append(condition)

    def _match_sources(self, conditions: Sequence[TagCondition]) -> BoolArray:
        return match_tag_columns(self._source_tags, len(self._source_sizes), conditions)

    def _count_sources(self, conditions: Sequence[TagCondition]) -> int:
        return int(self._match_sources(conditions).sum())

    def _are_common(self, conditions: Sequence[TagCondition]) -> bool:
        min_source_count = min(MIN_COMMON_SOURCE_COUNT, len(self._source_sizes))
        if self._count_sources(conditions) < min_source_count:
            return False
        seed_count = 0
        for batch_index in range(PROBED_BATCH_COUNT):
            tags = self.get_batch(batch_index).tags
            seed_count += match_tag_columns(tags, BATCH_SIZE, conditions).sum()
            if seed_count >= MIN_COMMON_SEED_COUNT:
                return True
        return False

    def _drop_rare_conditions(
        self, conditions: list[TagCondition], replaceable_parts: Sequence[str]
    ) -> list[TagCondition]:
        """Drop the conditions of one part after another, until the rest are common."""
        while (keys := [item.key for item in conditions if item.key in replaceable_parts]) and (
            not self._are_common(conditions)
        ):
            options = ([item for item in conditions if item.key != key] for key in keys)
            conditions = max(options, key=self._count_sources)
        return conditions

    def _list_donor_conditions(self, part_conditions: list[TagCondition]) -> list[TagCondition]:
        """Return the tags of the shapes that have the replacing parts, and so suit them."""
        is_donor = self._match_sources(part_conditions)
        return [
            TagCondition(key, tuple(np.unique(column[is_donor]).tolist()))
            for key, column in self._source_tags.items()
            if part_conditions and is_donor.any()
        ]

    def _describe_conflict(self, subject_name: str) -> str:
        conditions = self.seed_conditions
        texts = " and ".join(f"'{condition.format_text()}'" for condition in conditions)
        message = f"no {subject_name} of this model is {texts}"
        # The style gives way before the kind does.
        for condition in sorted(conditions, key=lambda item: item.key == KIND_KEY):
            others = [item for item in conditions if item != condition]
            if values := set(self._source_tags[condition.key][self._match_sources(others)]):
                return f"{message}; its {condition.key} can be {', '.join(sorted(values))}"
        return message

    def list_matching_sources(self) -> IntArray:
        """Return the sources of a point model's library that meet `seed_conditions`."""
        return np.flatnonzero(self._match_sources(self.seed_conditions))

    def get_batch(self, batch_index: int) -> SeedBatch:
        """Return `sample_seed_batch` for this model."""
        batch = sample_seed_batch(self._model, self._category, self._variety, batch_index)
        # A voxel shape's box and seed choose its sources, so its predicted tags say little of them.
        return batch._replace(tags={}) if self._category and self._source_tags else batch

    def measure_reference_sizes(self) -> FloatArray:
        """Return the (R, 3) sizes in metres of typical shapes that meet the conditions."""
        if len(self._source_sizes):
            return self._source_sizes[self._match_sources(self.predicted_conditions)]
        if isinstance(self._model, VoxelModel):
            return np.asarray(self._model.get_default_size(self._category))[None]
        batch = self.get_batch(0)
        is_match = match_tag_columns(batch.tags, BATCH_SIZE, self.seed_conditions)
        return estimate_sizes(self._model, batch.latents[is_match | ~is_match.any()])
