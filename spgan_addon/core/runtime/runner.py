"""The interface through which a model runs its generator."""

from typing import Protocol

from ..common.array_types import FloatArray, IntArray
from ..networks.point_generator import ShapeStatistics


class Runner(Protocol):
    """Runs the generator of one model file. Implementations agree to float32 rounding.

    N is the number of sphere points that the generator evaluates: half, if it is mirrored.
    All methods but `run_batch` need a point generator with MLP blocks.
    """

    @property
    def batch_size(self) -> int:
        """How many shapes a caller should pass to `run_batch` at once. Any number works."""

    @property
    def uses_worker(self) -> bool:
        """Whether a single shape runs in the worker process, which only one thread may call."""

    def run_batch(self, inputs: FloatArray) -> FloatArray:
        """Generate S shapes, where S is at least 1.

        A point generator maps (S, 1 or N, latent_size) latents to (S, N, 3) positions. A voxel
        generator maps (S, size) conditioning vectors to (S, 32, 32, 32) logits.
        """

    def run_on_subset(self, latents: FloatArray, indices: IntArray) -> FloatArray:
        """Map (S, latent_size) `latents` to (S, M, 3) positions at (M,) sphere `indices`.

        The statistics come from those points alone.
        """

    def compute_statistics(self, latent: FloatArray) -> ShapeStatistics:
        """Return the statistics of the shape of (latent_size,) `latent`, as numpy arrays."""

    def run_at_points(
        self, latent: FloatArray, sphere_points: FloatArray, statistics: ShapeStatistics
    ) -> FloatArray:
        """Map (M, 3) `sphere_points` to (M, 3) positions on the shape that has `statistics`."""
