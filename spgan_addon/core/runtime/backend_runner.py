"""Assembling a model file's generator on a backend in this process."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.blas_threads import map_in_threads
from ..common.cache import memoise_by_content
from ..formats.point_model_file import PointModelFile
from ..formats.voxel_model_file import VoxelModelFile
from ..geometry.boxes import GRID_RESOLUTION
from ..networks import voxel_generator
from ..networks.backend import Backend, Tensor
from ..networks.chunked_generator import ChunkedPointGenerator, count_chunks
from ..networks.numpy_backend import NumpyBackend
from ..networks.point_generator import LatentTerms, PointGenerator, ShapeStatistics, SphereFeatures
from ..networks.voxel_condition import build_network_inputs


class BackendRunner(ABC):
    """A `Runner` on any backend. A subclass converts between arrays and the backend's tensors.

    Attributes:
        batch_size: The number of shapes in one forward pass.
    """

    uses_worker = False
    _generator_class = PointGenerator

    def __init__(
        self, file: PointModelFile | VoxelModelFile, backend: Backend, batch_size: int
    ) -> None:
        self.backend = backend
        self.batch_size = batch_size
        self._file = file
        self._output_shape: tuple[int, ...] = (GRID_RESOLUTION,) * 3
        if isinstance(file, PointModelFile):
            self._output_shape = file.generated_sphere.shape
            self._generator = self._generator_class(file.architecture, backend)
            self._sphere = self.convert_to_tensor(file.generated_sphere[None])

    @abstractmethod
    def convert_to_tensor(self, array: FloatArray | IntArray) -> Tensor:
        """Return `array` as a tensor of the backend."""

    @abstractmethod
    def convert_to_array(self, tensor: Tensor) -> FloatArray:
        """Return a tensor of the backend as a numpy array."""

    def _map_chunks(
        self, function: Callable[[Any], FloatArray], chunks: Iterable[Any]
    ) -> list[FloatArray]:
        return list(map(function, chunks))

    @cached_property
    def _sphere_features(self) -> SphereFeatures:
        return self._generator.embed_sphere(self._sphere)

    @memoise_by_content(8)
    def _embed_sphere_subset(self, indices: IntArray) -> SphereFeatures:
        return self._generator.embed_sphere(self._sphere[:, self.convert_to_tensor(indices)])

    def _embed_single_latent(self, latent: FloatArray) -> LatentTerms:
        return self._generator.embed_latents(self.convert_to_tensor(latent[None, None]))

    def run_forward_pass(self, inputs: FloatArray) -> Tensor:
        """Like `run_batch`, but in one pass, and the result stays on the backend's device."""
        if isinstance(self._file, PointModelFile):
            terms = self._generator.embed_latents(self.convert_to_tensor(inputs))
            return self._generator.compute_points(self._sphere_features, terms)
        architecture = self._file.architecture
        tensors = map(self.convert_to_tensor, build_network_inputs(architecture, inputs))
        return voxel_generator.compute_logits(architecture, self.backend, *tensors)

    def run_batch(self, inputs: FloatArray) -> FloatArray:
        # Keeping a small result per pass would fragment the heap between the large intermediates.
        outputs = np.empty((len(inputs), *self._output_shape), np.float32)

        def run_rows(start: int) -> FloatArray:
            rows = slice(start, start + self.batch_size)
            outputs[rows] = self.convert_to_array(self.run_forward_pass(inputs[rows]))
            return outputs

        # The model reports an overflow as an error.
        with np.errstate(all="ignore"):
            self._map_chunks(run_rows, range(0, len(inputs), self.batch_size))
        return outputs

    def compute_statistics(self, latent: FloatArray) -> ShapeStatistics:
        terms = self._embed_single_latent(latent)
        tensors = self._generator.compute_statistics(self._sphere, terms)
        return {name: self.convert_to_array(tensor) for name, tensor in tensors.items()}

    def run_at_points(
        self, latent: FloatArray, sphere_points: FloatArray, statistics: ShapeStatistics
    ) -> FloatArray:
        terms = self._embed_single_latent(latent)
        tensors = {name: self.convert_to_tensor(array) for name, array in statistics.items()}

        def run_chunk(chunk: FloatArray) -> FloatArray:
            features = self._generator.embed_sphere(self.convert_to_tensor(chunk[None]), tensors)
            return self.convert_to_array(self._generator.compute_points(features, terms, tensors))

        chunks = np.array_split(sphere_points, count_chunks(len(sphere_points), self.batch_size))
        return np.concatenate(self._map_chunks(run_chunk, chunks), 1)[0]

    def run_on_subset(self, latents: FloatArray, indices: IntArray) -> FloatArray:
        features = self._embed_sphere_subset(indices)
        terms = self._generator.embed_latents(self.convert_to_tensor(latents[:, None]))
        chunk_count = count_chunks(len(latents) * len(indices), self.batch_size)
        chunk_size = math.ceil(len(latents) / chunk_count)

        def run_chunk(start: int) -> FloatArray:
            chunk = {name: term[start : start + chunk_size] for name, term in terms.items()}
            return self.convert_to_array(self._generator.compute_points(features, chunk))

        return np.concatenate(self._map_chunks(run_chunk, range(0, len(latents), chunk_size)))


class NumpyRunner(BackendRunner):
    """Runs on numpy, one shape at a time, so that a shape does not depend on its batch."""

    _generator_class = ChunkedPointGenerator

    def __init__(self, file: PointModelFile | VoxelModelFile) -> None:
        super().__init__(file, NumpyBackend(file.weights), batch_size=1)

    def _map_chunks(
        self, function: Callable[[Any], FloatArray], chunks: Iterable[Any]
    ) -> list[FloatArray]:
        return map_in_threads(function, chunks)

    def convert_to_tensor(self, array: FloatArray | IntArray) -> Tensor:
        return array

    def convert_to_array(self, tensor: FloatArray) -> FloatArray:
        return tensor
