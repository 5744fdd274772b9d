"""The layer operations that the generators are written in. numpy and PyTorch implement them."""

from collections.abc import Callable
from typing import Any, Protocol

# A numpy array or a torch tensor, depending on the backend.
Tensor = Any

INSTANCE_NORM_EPSILON = 1e-5


class Backend(Protocol):
    """Operations on tensors whose last axis is channels. `name` selects a layer's weights.

    In shapes, S counts generated shapes, N and M points, K neighbours and C channels.
    """

    def apply_linear(self, name: str, x: Tensor, bias: bool = True) -> Tensor:
        """Apply a linear layer. With `bias` false, omit its bias."""

    def apply_linear_float32(self, name: str, x: Tensor) -> Tensor:
        """Apply a linear layer in float32, even under mixed precision."""

    def apply_batch_norm(self, name: str, x: Tensor) -> Tensor:
        """Apply a batch norm, or return `x` if it is absent or folded into the weights."""

    def apply_instance_norm(self, x: Tensor) -> Tensor:
        """Normalise each channel of (S, N, C) `x` over its points."""

    def apply_leaky_relu(self, x: Tensor, slope: float) -> Tensor:
        """Apply a leaky ReLU. This may overwrite `x`."""

    def apply_softmax(self, edges: Tensor) -> Tensor:
        """Apply a softmax over the neighbours of (S, N, K, C) `edges`, which it may overwrite."""

    def apply_tanh(self, x: Tensor) -> Tensor:
        """Apply tanh to each element."""

    def reduce_rows(self, x: Tensor, reduction: str, /) -> Tensor:
        """Remove the second last axis with the `reduction` "max" or "mean"."""

    def concatenate_channels(self, *parts: Tensor) -> Tensor:
        """Concatenate along the channels, and broadcast the other axes."""

    def encode_fourier_features(self, name: str, x: Tensor) -> Tensor:
        """Append to `x` the sines and cosines of a linear layer's output."""

    def find_neighbours(self, centres: Tensor, points: Tensor, count: int) -> Tensor:
        """Return the (S, M, `count`) indices of the (S, N, C) `points` nearest to `centres`.

        They are sorted by distance, and exclude each of the (S, M, C) `centres` itself.
        """

    def gather_rows(self, x: Tensor, indices: Tensor) -> Tensor:
        """Return the (S, M, K, C) rows of (S, N, C) `x` at (S, M, K) `indices`."""

    def multiply_batched_matrices(self, left: Tensor, right: Tensor, /) -> Tensor:
        """Return the (S, M, N) dot products of the rows of (S, M, C) and (S, N, C) tensors."""

    def upsample_grid(self, name: str, x: Tensor) -> Tensor:
        """Apply a transposed convolution of kernel size 4 and stride 2 to (S, X, Y, Z, C) `x`."""

    def map_row_chunks(self, function: Callable[..., Tensor], *rows: Tensor) -> Tensor:
        """Return `function(*rows)`. The backend may evaluate it in chunks along axis 1."""
