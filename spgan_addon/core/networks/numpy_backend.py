"""The `Backend` on numpy, for inference."""

from collections.abc import Callable, Mapping

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.blas import accumulate_product, matmul_transposed
from ..common.blas_threads import map_in_threads
from .backend import INSTANCE_NORM_EPSILON

# The per-edge features of this many points fit in the CPU's cache.
ROWS_PER_CHUNK = 128
KERNEL_SIZE = 4


class NumpyBackend:
    """Implements `Backend` for a model file's `weights`, which have batch norm folded in."""

    def __init__(self, weights: Mapping[str, FloatArray]) -> None:
        self.weights = {
            name: np.ascontiguousarray(weight, np.float32) for name, weight in weights.items()
        }

    def apply_linear(self, name: str, x: FloatArray, bias: bool = True) -> FloatArray:
        bias_values = self.weights.get(f"{name}.bias") if bias else None
        rows = x.reshape(-1, x.shape[-1])
        y = matmul_transposed(rows, self.weights[f"{name}.weight"], bias_values)
        return y.reshape(*x.shape[:-1], -1)

    def add_linear(self, name: str, x: FloatArray, addend: FloatArray) -> FloatArray:
        """Return the output of the layer `name`, which has no bias, plus the broadcast `addend`."""
        weight = self.weights[f"{name}.weight"]
        total = np.empty((*x.shape[:-1], len(weight)), np.float32)
        total[:] = addend
        accumulate_product(x.reshape(-1, x.shape[-1]), weight, total.reshape(-1, len(weight)))
        return total

    def apply_linear_float32(self, name: str, x: FloatArray) -> FloatArray:
        return self.apply_linear(name, x)

    def apply_batch_norm(self, name: str, x: FloatArray) -> FloatArray:
        return x

    def apply_instance_norm(self, x: FloatArray) -> FloatArray:
        centred = x - self.reduce_rows(x, "mean")[:, None]
        variance = np.einsum("spc,spc->sc", centred, centred) / np.float32(x.shape[1])
        centred *= 1 / np.sqrt(variance[:, None] + np.float32(INSTANCE_NORM_EPSILON))
        return centred

    def apply_leaky_relu(self, x: FloatArray, slope: float) -> FloatArray:
        return np.maximum(x, x * np.float32(slope), out=x)

    def apply_softmax(self, edges: FloatArray) -> FloatArray:
        edges -= edges.max(-2, keepdims=True)
        np.exp(edges, out=edges)
        edges *= 1 / edges.sum(-2, keepdims=True)
        return edges

    def apply_tanh(self, x: FloatArray) -> FloatArray:
        return np.tanh(x)

    def reduce_rows(self, x: FloatArray, reduction: str) -> FloatArray:
        if reduction == "max":
            return np.asarray(x.max(-2))
        # This is twice as fast as `mean`.
        return np.asarray(np.einsum("...pc->...c", x) / np.float32(x.shape[-2]))

    def concatenate_channels(self, *parts: FloatArray) -> FloatArray:
        leading_shape = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
        expanded = [np.broadcast_to(part, (*leading_shape, part.shape[-1])) for part in parts]
        return np.concatenate(expanded, -1)

    def encode_fourier_features(self, name: str, x: FloatArray) -> FloatArray:
        phase = self.apply_linear(name, x)
        return np.concatenate([x, np.sin(phase), np.cos(phase)], -1)

    def find_neighbours(self, centres: FloatArray, points: FloatArray, count: int) -> IntArray:
        half_squared_norms = 0.5 * np.einsum("spc,spc->sp", points, points)

        def search_chunk(chunk: FloatArray) -> IntArray:
            similarity = self.multiply_batched_matrices(chunk, points)
            similarity -= half_squared_norms[:, None]
            similarity = similarity.reshape(-1, points.shape[1])
            # Repeated argmax is vectorised, and faster than argpartition for a small `count`.
            row_indices = np.arange(len(similarity))
            indices = np.empty((len(similarity), count + 1), np.intp)
            for rank in range(count + 1):
                indices[:, rank] = similarity.argmax(1)
                similarity[row_indices, indices[:, rank]] = -np.inf
            return indices[:, 1:].reshape(*chunk.shape[:2], count)

        return self.map_row_chunks(search_chunk, centres)

    def gather_rows(self, x: FloatArray, indices: IntArray) -> FloatArray:
        flat_indices = indices + np.arange(len(x))[:, None, None] * x.shape[1]
        return x.reshape(-1, x.shape[-1]).take(flat_indices, 0)

    def multiply_batched_matrices(self, left: FloatArray, right: FloatArray) -> FloatArray:
        return np.stack([matmul_transposed(*pair) for pair in zip(left, right, strict=True)])

    def upsample_grid(self, name: str, x: FloatArray) -> FloatArray:
        shape_count, side, _, _, channel_count = x.shape
        weight = self.weights[f"{name}.weight"]
        y = matmul_transposed(weight.reshape(-1, channel_count), x.reshape(-1, channel_count))
        y = y.reshape(len(weight), *[KERNEL_SIZE] * 3, shape_count, side, side, side)
        for _ in "xyz":
            # Overlap-add the first kernel axis into the first grid axis, and move that axis last.
            taps = np.moveaxis(y, -3, 2)
            y = np.zeros((len(weight), 2 * side + 2, *taps.shape[3:]), np.float32)
            for tap in range(KERNEL_SIZE):
                y[:, tap : tap + 2 * side : 2] += taps[:, tap]
            y = np.moveaxis(y[:, 1:-1], 1, -1)
        return np.moveaxis(y, 0, -1) + self.weights[f"{name}.bias"]

    def map_row_chunks(self, function: Callable[..., FloatArray], *rows: FloatArray) -> FloatArray:
        chunks = map_in_threads(
            lambda start: function(*(array[:, start : start + ROWS_PER_CHUNK] for array in rows)),
            range(0, rows[0].shape[1], ROWS_PER_CHUNK),
        )
        return np.concatenate(chunks, 1)
