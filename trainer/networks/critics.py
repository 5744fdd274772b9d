"""WGAN critics of voxel grids: the paper's, and a lightweight one."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .convolutions import apply_convolution, apply_transposed_convolution

SLOPE = 0.2


class _HalvingConvolution(nn.Conv3d):
    def __init__(self, input_width: int, output_width: int) -> None:
        super().__init__(input_width, output_width, 4, 2, 1)

    def forward(self, grids: Tensor) -> Tensor:
        return apply_convolution(grids, self.weight, self.get_parameter("bias"))


class PaperCritic(nn.Sequential):
    """3D-IWGAN's critic. It has one output, so it ignores the class labels.

    `width` is the channel count of the first convolution, and each later one doubles it.
    """

    def __init__(self, channels: int, width: int = 32) -> None:
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise((channels, width, 2 * width, 4 * width, 8 * width)):
            layers += [_HalvingConvolution(inputs, outputs), nn.LeakyReLU(SLOPE)]
        super().__init__(*layers, nn.Flatten(), nn.Linear(64 * width, 1))
        self.to(memory_format=torch.channels_last_3d)

    def score_grids(self, grids: Tensor, labels: Tensor) -> Tensor:
        """Return (shapes,) scores of (shapes, channels, 32, 32, 32) `grids`."""
        return self(grids)[:, 0].float()

    def compute_score_gradient(self, grids: Tensor, labels: Tensor) -> Tensor:
        """Return each score's gradient for channel 0 of its grid, differentiable for the weights.

        It is written out as transposed convolutions, since autograd's second derivative of a
        convolution uses kernels as large as the feature map, which are slow.
        """
        convolutions = [layer for layer in self if isinstance(layer, nn.Conv3d)]
        activations = [grids]
        with torch.no_grad():
            for layer in convolutions:
                activations.append(functional.leaky_relu(layer(activations[-1]), SLOPE))
        *_, output_layer = self
        gradient = output_layer.get_parameter("weight").view(1, -1, 2, 2, 2)
        for layer in reversed(convolutions):
            gradient = torch.where(activations.pop() > 0, gradient, SLOPE * gradient)
            weight = layer.weight[:, :1] if layer is convolutions[0] else layer.weight
            gradient = apply_transposed_convolution(gradient, weight)
        return gradient[:, 0].float()


class _SpaceToDepth(nn.Module):
    """Merges each cube of `side` cells per axis into one cell, by concatenating their channels."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, x: Tensor) -> Tensor:
        side = self.side
        count = x.shape[1] // side
        blocks = x.reshape(len(x), count, side, count, side, count, side, -1)
        return blocks.permute(0, 1, 3, 5, 2, 4, 6, 7).reshape(len(x), count, count, count, -1)


class LightCritic(nn.Module):
    """Non-overlapping convolutions, computed as matrix products, with an output per class."""

    def __init__(self, channels: int, class_count: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for side, inputs, width in (4, channels, 48), (2, 48, 96), (2, 96, 128), (2, 128, 128):
            layers += [_SpaceToDepth(side), nn.Linear(side**3 * inputs, width), nn.LeakyReLU(SLOPE)]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(128, class_count))

    def forward(self, grids: Tensor) -> Tensor:
        return self.layers(grids.movedim(1, -1))

    def score_grids(self, grids: Tensor, labels: Tensor) -> Tensor:
        return self(grids).float().gather(1, labels[:, None])[:, 0]

    def compute_score_gradient(self, grids: Tensor, labels: Tensor) -> Tensor:
        scores = self.score_grids(grids.requires_grad_(), labels)
        return torch.autograd.grad(scores.sum(), grids, create_graph=True)[0][:, 0]


Critic = PaperCritic | LightCritic
