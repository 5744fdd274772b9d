"""A batch job: a model, seeds and settings, and the items that they define."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TYPE_CHECKING

import numpy as np

from ..common.errors import SpganError
from ..models.point_model import PointModel
from ..models.voxel_model import VoxelModel
from .job_settings import Item, Settings
from .point_output import PointOutput
from .shape_output import ShapeOutput
from .voxel_output import VoxelOutput

if TYPE_CHECKING:
    from ..assembly.library import PartLibrary
    from ..description.search import ShapeSearch

MAX_JOB_SHAPE_COUNT = 1_000_000


def check_shape_count(shape_count: int) -> None:
    """Raise SpganError if `shape_count` exceeds the limit of one job."""
    if shape_count > MAX_JOB_SHAPE_COUNT:
        raise SpganError(f"one job has at most {MAX_JOB_SHAPE_COUNT:,} shapes, got {shape_count:,}")


@dataclass(frozen=True)
class Job:
    """A validated request for shapes.

    `variation_count` is per seed, and applies to a part. Surfaces are assembled from `library`, or
    reconstructed if that is None. `search` has selected the seeds of a description.
    """

    model: PointModel | VoxelModel
    seeds: Sequence[int]
    settings: Settings
    variation_count: int
    library: "PartLibrary | None" = None
    search: "ShapeSearch | None" = None

    def __post_init__(self) -> None:
        settings = self.settings
        if settings.steps and (settings.part or len(self.seeds) < 2):
            raise SpganError("--steps needs two or more seeds, and no --part")
        if settings.points and settings.surface:
            raise SpganError("--points cannot be combined with --surface or --faces")
        check_shape_count(len(self))
        self.create_output(next(self.iterate_items())).check_settings()

    def __len__(self) -> int:
        if self.settings.steps:
            return (len(self.seeds) - 1) * self.settings.steps
        return len(self.seeds) * (self.variation_count if self.settings.part else 1)

    def iterate_items(self) -> Iterator[Item]:
        """Iterate over the items, in output order."""
        if step_count := self.settings.steps:
            return (
                Item(*pair, step) for pair in pairwise(self.seeds) for step in range(step_count)
            )
        if self.settings.part:
            indices = range(self.variation_count)
            return (Item(seed, variation=index) for seed in self.seeds for index in indices)
        return map(Item, self.seeds)

    def create_output(self, item: Item) -> PointOutput | VoxelOutput:
        """Return the shape of `item`, which is generated on first access."""
        if isinstance(self.model, VoxelModel):
            return VoxelOutput(self.model, self.settings, item, self.library)
        return PointOutput(self.model, self.settings, item, self.library, self.search)

    def generate_outputs(self, items: Iterable[Item]) -> Iterator[ShapeOutput]:
        """Iterate over the shapes of `items`, generated in batches of the runner's size."""
        outputs = map(self.create_output, items)
        if self.settings.library and isinstance(self.model, PointModel):
            # An assembly generates its own points.
            yield from outputs
        while batch := deque(islice(outputs, self.model.runner.batch_size)):
            latents = np.array([output.base_recipe.base.latent for output in batch])
            for generator_output in self.model.generate_batch(latents):
                # An output caches its geometry, so the batch must not keep a reference to it.
                output = batch.popleft()
                output.generator_output = generator_output
                yield output
