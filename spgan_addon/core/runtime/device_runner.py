"""The `Runner` that follows an `InferenceDevice`."""

from dataclasses import dataclass

from ..common.array_types import FloatArray, IntArray
from ..formats.point_model_file import PointModelFile
from ..formats.voxel_model_file import VoxelModelFile
from ..networks.point_generator import ShapeStatistics
from .device import InferenceDevice
from .runner import Runner
from .worker_protocol import (
    BATCH_OPERATION,
    POINTS_OPERATION,
    STATISTICS_OPERATION,
    STATISTICS_PREFIX,
    SUBSET_OPERATION,
)

WORKER_BATCH_SIZE = 256


@dataclass(frozen=True, eq=False)
class DeviceRunner:
    """Runs the generator of `file` in the worker of `device` if it can, or else on `fallback`."""

    device: InferenceDevice
    file: PointModelFile | VoxelModelFile
    fallback: Runner

    @property
    def batch_size(self) -> int:
        return self.fallback.batch_size if self.device.settings is None else WORKER_BATCH_SIZE

    @property
    def uses_worker(self) -> bool:
        return self.device.settings is not None and self.device.settings.min_shape_count <= 1

    def run_batch(self, inputs: FloatArray) -> FloatArray:
        arrays = {"inputs": inputs}
        reply = self.device.request_operation(BATCH_OPERATION, self.file, arrays, len(inputs))
        return self.fallback.run_batch(inputs) if reply is None else reply["outputs"]

    def run_on_subset(self, latents: FloatArray, indices: IntArray) -> FloatArray:
        # Subsets serve one shape's edit or match, for which Auto does not start the worker.
        arrays = {"latents": latents, "indices": indices}
        reply = self.device.request_operation(SUBSET_OPERATION, self.file, arrays)
        return self.fallback.run_on_subset(latents, indices) if reply is None else reply["outputs"]

    def compute_statistics(self, latent: FloatArray) -> ShapeStatistics:
        reply = self.device.request_operation(STATISTICS_OPERATION, self.file, {"latent": latent})
        return self.fallback.compute_statistics(latent) if reply is None else reply

    def run_at_points(
        self, latent: FloatArray, sphere_points: FloatArray, statistics: ShapeStatistics
    ) -> FloatArray:
        arrays = {"latent": latent, "sphere_points": sphere_points}
        arrays |= {STATISTICS_PREFIX + name: array for name, array in statistics.items()}
        reply = self.device.request_operation(POINTS_OPERATION, self.file, arrays)
        if reply is None:
            return self.fallback.run_at_points(latent, sphere_points, statistics)
        return reply["outputs"]
