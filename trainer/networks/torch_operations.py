"""The generators' `Backend` protocol on PyTorch, with trainable weights."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.common.container import check_array_shape
from spgan_addon.core.networks.layers import LinearLayer

from .convolutions import apply_transposed_convolution

FOURIER_SIGMAS = {"fourier": 1.3, "refiner.fourier": 6.0, "critic.fourier": 5.0}
NORM_EPSILON = 1e-5


def fold_batch_norm(
    weight: Tensor, bias: Tensor, norm_state: Mapping[str, Tensor], prefix: str = ""
) -> tuple[Tensor, Tensor]:
    """Return the weight and bias of a linear layer that includes the batch norm after it.

    Args:
        weight: (outputs, inputs).
        bias: (outputs,).
        norm_state: A state dictionary with the batch norm's entries under `prefix`.
    """
    inverse_deviation = (norm_state[f"{prefix}running_var"] + NORM_EPSILON).rsqrt()
    gain = norm_state[f"{prefix}weight"] * inverse_deviation
    centred_bias = bias - norm_state[f"{prefix}running_mean"]
    return weight * gain[:, None], centred_bias * gain + norm_state[f"{prefix}bias"]


def _format_module_key(name: str) -> str:
    """A `ModuleDict` forbids dots in its keys."""
    return name.replace(".", "_")


class _LeakyRelu(torch.autograd.Function):
    """LeakyReLU without a boolean mask, which compiled CPU kernels store one element at a time."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: float) -> Tensor:
        y = torch.maximum(x, x * slope)
        ctx.save_for_backward(y)
        ctx.slope = slope
        return y

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * (ctx.saved_tensors[0] * 1e30).clamp(ctx.slope, 1), None


class TorchBackend(nn.Module):
    """A linear layer, and optionally a batch norm, for each entry of `layers`.

    The attribute names `maps` and `norms` are checkpoint keys.
    """

    def __init__(self, layers: Mapping[str, LinearLayer]) -> None:
        super().__init__()
        self.layers = dict(layers)
        self.maps = nn.ModuleDict(
            {
                _format_module_key(name): nn.Linear(
                    layer.input_width, layer.output_width, layer.bias
                )
                for name, layer in layers.items()
            }
        )
        self.norms = nn.ModuleDict(
            {
                _format_module_key(layer.norm): nn.BatchNorm1d(layer.output_width)
                for layer in layers.values()
                if layer.norm
            }
        )
        with torch.no_grad():
            for name in layers:
                if name.endswith(".scale"):
                    self.get_linear(name).bias.fill_(1)
                elif name == "refiner.out":
                    self.get_linear(name).weight.zero_()
                elif name in FOURIER_SIGMAS:
                    self.get_linear(name).weight.normal_(0, FOURIER_SIGMAS[name]).requires_grad_(
                        False
                    )

    def get_linear(self, name: str) -> nn.Linear:
        return self.maps[_format_module_key(name)]  # type: ignore[return-value]

    @torch.no_grad()
    def export_weights(self) -> dict[str, FloatArray]:
        """Return the weights of a model file, with each batch norm folded into its layer."""
        weights = {}
        for name, layer in self.layers.items():
            linear = self.get_linear(name)
            weight: Tensor = linear.weight
            bias = linear.bias if layer.bias else weight.new_zeros(layer.output_width)
            if layer.norm:
                norm_state = self.norms[_format_module_key(layer.norm)].state_dict()
                weight, bias = fold_batch_norm(weight, bias, norm_state)
            weights[f"{name}.weight"] = weight.detach().cpu().numpy().copy()
            if layer.bias:
                weights[f"{name}.bias"] = bias.detach().cpu().numpy().copy()
        return weights

    @torch.no_grad()
    def load_weights(self, weights: Mapping[str, FloatArray]) -> None:
        """Load a model file's `weights`, and remove the batch norms, which are folded into them."""
        self.norms.clear()
        self.layers = {
            name: LinearLayer(layer.input_width, layer.output_width, layer.bias)
            for name, layer in self.layers.items()
        }
        for name in self.layers:
            for parameter_name, parameter in self.get_linear(name).named_parameters():
                array = weights[f"{name}.{parameter_name}"]
                check_array_shape(name, array, tuple(parameter.shape))
                parameter.copy_(torch.from_numpy(np.array(array)))

    def apply_linear(self, name: str, x: Tensor, bias: bool = True) -> Tensor:
        layer = self.get_linear(name)
        return functional.linear(x, layer.weight, layer.bias if bias else None)

    def apply_batch_norm(self, name: str, x: Tensor) -> Tensor:
        if _format_module_key(name) not in self.norms:
            return x
        return self.norms[_format_module_key(name)](x.flatten(0, -2)).reshape(x.shape)

    def pool_linear_maxima(self, name: str, x: Tensor) -> Tensor:
        """Return the (shapes, outputs) maxima over the points of a linear layer and its batch norm.

        The batch's statistics follow from the covariance of (shapes, points, inputs) `x`, and only
        the maximal points have a gradient, so the layer's full output is never differentiated.
        The running statistics are not updated.
        """
        layer = self.get_linear(name)
        weight: Tensor = layer.weight
        bias: Tensor = layer.bias
        x = x.float()
        if _format_module_key(name) in self.norms:
            norm = self.norms[_format_module_key(name)]
            x = x - x.mean((0, 1))
            rows = x.flatten(0, 1)
            with torch.autocast(x.device.type, enabled=False):
                variance = (weight @ (rows.T @ rows) * weight).sum(1) / len(rows)
            gain = norm.get_parameter("weight") * (variance + NORM_EPSILON).rsqrt()
            weight = weight * gain[:, None]
            bias = norm.get_parameter("bias")
        indices = functional.linear(x.detach(), weight.detach()).argmax(1)
        return (self.gather_rows(x, indices[:, None])[:, 0] * weight).sum(-1) + bias

    def apply_instance_norm(self, x: Tensor) -> Tensor:
        centred = x.float() - x.float().mean(1, keepdim=True)
        variance = centred.square().mean(1, keepdim=True)
        return (centred * (variance + NORM_EPSILON).rsqrt()).to(x.dtype)

    def apply_leaky_relu(self, x: Tensor, slope: float) -> Tensor:
        if torch.compiler.is_compiling():
            return _LeakyRelu.apply(x, slope)
        return functional.leaky_relu(x, slope)

    def apply_softmax(self, edges: Tensor) -> Tensor:
        return edges.softmax(-2)

    def reduce_rows(self, x: Tensor, how: str) -> Tensor:
        # Not `amax`: compiled in bfloat16, its gradient can miss the maximum and divide by zero.
        return x.max(-2).values if how == "max" else x.mean(-2)

    def concatenate_channels(self, *parts: Tensor) -> Tensor:
        batch_shape = torch.broadcast_shapes(*(part.shape[:-1] for part in parts))
        return torch.cat([part.expand(*batch_shape, -1) for part in parts], -1)

    def encode_fourier_features(self, name: str, x: Tensor) -> Tensor:
        phase = self.apply_linear_float32(name, x)
        return self.concatenate_channels(x, phase.sin(), phase.cos())

    def apply_linear_float32(self, name: str, x: Tensor) -> Tensor:
        # bfloat16 would visibly quantise the coordinates.
        with torch.autocast(x.device.type, enabled=False):
            return self.apply_linear(name, x.float())

    def apply_tanh(self, x: Tensor) -> Tensor:
        return x.tanh()

    @torch.no_grad()
    def find_neighbours(self, centres: Tensor, points: Tensor, count: int) -> Tensor:
        with torch.autocast(points.device.type, enabled=False):
            centres = centres.float()
            points = points.float()
            half_norms = 0.5 * points.square().sum(-1)[:, None]
            similarity = torch.baddbmm(half_norms, centres, points.mT, beta=-1)
        return similarity.topk(count + 1).indices[..., 1:]

    def gather_rows(self, x: Tensor, indices: Tensor) -> Tensor:
        shape_count, point_count = x.shape[:2]
        rows = indices + torch.arange(shape_count, device=x.device)[:, None, None] * point_count
        return functional.embedding(rows, x.flatten(0, 1))

    def multiply_batched_matrices(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b.mT

    def upsample_grid(self, name: str, x: Tensor) -> Tensor:
        layer = self.get_linear(name)
        # One 2D transpose is faster than the 5D copies that each pass would make.
        input_width = x.shape[-1]
        kernel = layer.weight.view(-1, input_width).T.contiguous().view(input_width, -1, 4, 4, 4)
        output = apply_transposed_convolution(x.movedim(-1, 1), kernel, layer.bias)
        return output.movedim(1, -1)

    def map_row_chunks(self, function: Callable[..., Tensor], *rows: Tensor) -> Tensor:
        return function(*rows)
