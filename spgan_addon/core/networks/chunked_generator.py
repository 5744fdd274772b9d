"""The point generator on numpy, evaluated in chunks that fit a CPU's cache and run in parallel."""

import math
from collections.abc import Sequence

import numpy as np

from ..common.array_types import FloatArray
from ..common.blas_threads import map_in_threads
from .backend import INSTANCE_NORM_EPSILON
from .numpy_backend import NumpyBackend
from .point_generator import LatentTerms, PointGenerator, ShapeStatistics, SphereFeatures

# The features of this many points fit in the CPU's cache.
MAX_CHUNK_POINT_COUNT = 1024


def count_chunks(point_count: int, batch_size: int = 1) -> int:
    """Return 1 for few points, and otherwise an even number, which two threads share equally.

    A chunk has up to `batch_size` times `MAX_CHUNK_POINT_COUNT` points. Results depend on the
    chunks to float32 rounding, so their number does not depend on that of the threads.
    """
    max_size = MAX_CHUNK_POINT_COUNT * batch_size
    return 1 if 2 * point_count <= max_size else 2 * math.ceil(point_count / (2 * max_size))


def _slice_rows(x: FloatArray | None, rows: slice) -> FloatArray | None:
    """Return the `rows` of (S, N, C) `x`, or `x` itself if it is None or broadcast along N."""
    return x if x is None or x.shape[1] == 1 else x[:, rows]


def _combine_moments(moments: Sequence[FloatArray], fractions: FloatArray) -> ShapeStatistics:
    """Return the second block's statistics, from the moments of chunks with these `fractions`."""
    means, variances = np.array(moments).swapaxes(0, 1)
    mean = (fractions * means).sum(0)
    variance = (fractions * (variances + (means - mean) ** 2)).sum(0)
    inverse_std = 1 / np.sqrt(variance + np.float32(INSTANCE_NORM_EPSILON))
    return {"block2.mean": mean, "block2.inverse_std": inverse_std}


class ChunkedPointGenerator(PointGenerator):
    """Runs the stages of `PointGenerator` on each chunk, and combines their statistics."""

    backend: NumpyBackend

    def _add_linear(self, name: str, x: FloatArray, addend: FloatArray) -> FloatArray:
        return self.backend.add_linear(name, x, addend)

    def _compute_column_moments(self, x: FloatArray) -> FloatArray:
        """Return the (2, S, 1, C) means and variances of (S, N, C) `x` over its points."""
        mean = self.backend.reduce_rows(x, "mean")[:, None]
        centred = x - mean
        return np.array([mean, np.einsum("spc,spc->sc", centred, centred)[:, None] / x.shape[1]])

    def compute_points(
        self, sphere: SphereFeatures, terms: LatentTerms, statistics: ShapeStatistics | None = None
    ) -> FloatArray:
        point_count = sphere.encoding.shape[1]
        chunk_size = math.ceil(point_count / count_chunks(point_count))
        has_stages = self.architecture.block == "mlp" and self.architecture.adain
        if statistics is not None or not has_stages or chunk_size == point_count:
            return super().compute_points(sphere, terms, statistics)
        starts = range(0, point_count, chunk_size)
        chunks = [slice(start, start + chunk_size) for start in starts]
        sizes = [min(chunk_size, point_count - start) for start in starts]
        fractions = np.array(sizes, np.float32).reshape(-1, 1, 1, 1) / point_count

        def slice_terms(rows: slice) -> LatentTerms:
            return {name: _slice_rows(term, rows) for name, term in terms.items()}

        def run_blocks(rows: slice) -> tuple[FloatArray, FloatArray, FloatArray]:
            features = SphereFeatures(*(_slice_rows(feature, rows) for feature in sphere))
            x, style = self._apply_blocks(features, slice_terms(rows))
            return x, style, self._compute_column_moments(x)

        block_outputs = map_in_threads(run_blocks, chunks)
        moments = _combine_moments([output[2] for output in block_outputs], fractions)

        def run_adain(index: int) -> tuple[FloatArray, FloatArray]:
            x = self._apply_second_adain(*block_outputs[index][:2], moments)
            return x, self._pool_points(x)

        features, pools = zip(*map_in_threads(run_adain, range(len(chunks))), strict=True)
        block_outputs.clear()
        is_maximum = self.architecture.pooling == "max"
        global_term = self._compute_global_term(
            np.max(pools, 0) if is_maximum else (fractions * pools).sum(0)
        )

        def run_tail(index: int) -> FloatArray:
            return self._apply_tail(features[index], global_term, slice_terms(chunks[index]))[-1]

        return np.concatenate(map_in_threads(run_tail, range(len(chunks))), 1)
