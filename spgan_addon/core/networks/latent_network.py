"""The small residual MLP that maps a latent to its size, its tags or its flow velocity."""

from collections.abc import Mapping

import numpy as np

from ..common.array_types import FloatArray
from .backend import Backend, Tensor
from .layers import LinearLayer, build_mlp_layers, check_layer_shapes
from .numpy_backend import NumpyBackend

LEAKY_SLOPE = 0.2


def build_latent_layers(
    input_width: int, width: int, block_count: int, output_width: int
) -> dict[str, LinearLayer]:
    """Return the layers of an MLP with `block_count` residual blocks of `width` channels."""
    return {
        "in": LinearLayer(input_width, width),
        **build_mlp_layers("block", (width,) * (block_count + 1)),
        "out": LinearLayer(width, output_width),
    }


def apply_latent_layers(backend: Backend, block_count: int, inputs: Tensor) -> Tensor:
    """Map (S, input_width) `inputs` to (S, output_width), with the weights of `backend`."""
    x = backend.apply_leaky_relu(backend.apply_linear("in", inputs), LEAKY_SLOPE)
    for index in range(block_count):
        x = x + backend.apply_leaky_relu(backend.apply_linear(f"block.{index}", x), LEAKY_SLOPE)
    return backend.apply_linear("out", x)


class LatentNetwork:
    """A trained MLP on numpy. The shapes of `weights` determine its layers.

    Raises:
        KeyError, ValueError: A weight is missing, or its shape is inconsistent.
    """

    def __init__(self, weights: Mapping[str, FloatArray]) -> None:
        self.weights = weights
        width, self.input_width = weights["in.weight"].shape
        self.output_width = len(weights["out.weight"])
        self._block_count = sum(name.startswith("block.") for name in weights) // 2
        layers = build_latent_layers(self.input_width, width, self._block_count, self.output_width)
        check_layer_shapes(layers, weights)
        self._backend = NumpyBackend(weights)

    def compute_outputs(self, inputs: FloatArray) -> FloatArray:
        """Map (S, input_width) `inputs` to float32 (S, output_width)."""
        if not len(inputs):
            return np.zeros((0, self.output_width), np.float32)
        inputs = np.asarray(inputs, np.float32)
        return np.asarray(apply_latent_layers(self._backend, self._block_count, inputs))

    def check_widths(self, name: str, input_width: int, output_width: int) -> None:
        """Raise ValueError unless the network, stored as `name`, has these widths."""
        if (self.input_width, self.output_width) != (input_width, output_width):
            raise ValueError(
                f"'{name}' must map {input_width} values to {output_width}, "
                f"got {self.input_width} to {self.output_width}"
            )
