"""The description of a network's trainable layers, from which each backend builds its weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from ..common.array_types import FloatArray
from ..common.container import check_array_shape

MAX_LATENT_SIZE = 1024


@dataclass(frozen=True)
class LinearLayer:
    """A linear layer.

    Attributes:
        input_width: The number of input channels.
        output_width: The number of output channels.
        bias: Whether the layer has a bias.
        norm: The name of the batch norm that follows it. Layers that are summed may share one.
    """

    input_width: int
    output_width: int
    bias: bool = True
    norm: str | None = None


def build_mlp_layers(
    name: str, widths: tuple[int, ...], batch_norm: bool = False
) -> dict[str, LinearLayer]:
    """Return the layers "<name>.0", "<name>.1", ... between consecutive `widths`."""
    return {
        f"{name}.{index}": LinearLayer(*pair, norm=f"{name}.{index}" if batch_norm else None)
        for index, pair in enumerate(pairwise(widths))
    }


def check_layer_shapes(
    layers: Mapping[str, LinearLayer], weights: Mapping[str, FloatArray]
) -> None:
    """Raise KeyError or ValueError unless `weights` has the arrays that `layers` describe."""
    for name, layer in layers.items():
        check_array_shape(name, weights[f"{name}.weight"], (layer.output_width, layer.input_width))
        if layer.bias:
            check_array_shape(name, weights[f"{name}.bias"], (layer.output_width,))


def check_integer_range(name: str, value: int, minimum: int, maximum: int) -> None:
    """Raise ValueError unless the hyperparameter `name` is an int within the inclusive bounds."""
    if type(value) is not int or not minimum <= value <= maximum:
        raise ValueError(f"{name} must be an integer from {minimum} to {maximum}, got {value!r}")


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    """Raise ValueError unless the hyperparameter `name` is one of `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, got {value!r}")
