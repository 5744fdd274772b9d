"""PointNet discriminators that score each shape and each point (SP-GAN's Figure 6)."""

from itertools import pairwise
from typing import NamedTuple

from torch import Tensor, nn

from spgan_addon.core.networks.layers import LinearLayer

from .torch_operations import TorchBackend

SLOPE = 0.01


class DiscriminatorOutput(NamedTuple):
    """(shapes,) scores and, unless the per-point head is disabled, (shapes, points) scores."""

    shape_scores: Tensor
    point_scores: Tensor | None


class Discriminator(nn.Module):
    """The defaults are the authors' widths. The paper gives none for the per-point head."""

    def __init__(
        self,
        point_scores: bool = True,
        feature_widths: tuple[int, ...] = (64, 128, 256, 1024),
        head_widths: tuple[int, ...] = (512, 256, 64),
        batch_norm: bool = True,
        frequency_count: int = 0,
    ) -> None:
        super().__init__()
        layers = {}
        for index, widths in enumerate(pairwise((3 + 2 * frequency_count, *feature_widths))):
            name = f"features.{index}"
            layers[name] = LinearLayer(*widths, norm=name if batch_norm else None)
        self.feature_layer_names = list(layers)
        self.head_layer_names = []
        for index, widths in enumerate(pairwise((feature_widths[-1], *head_widths))):
            self.head_layer_names.append(f"shape.{index}")
            layers[f"shape.{index}"] = LinearLayer(*widths)
        layers["shape.out"] = LinearLayer(head_widths[-1], 1)
        if frequency_count:
            layers["critic.fourier"] = LinearLayer(3, frequency_count, bias=False)
        if point_scores:
            layers["point.local"] = LinearLayer(feature_widths[-2], 128)
            layers["point.global"] = LinearLayer(feature_widths[-1], 128, bias=False)
            layers["point.hidden"] = LinearLayer(128, 64)
            layers["point.out"] = LinearLayer(64, 1)
        # The attribute's name is a checkpoint key.
        self.ops = TorchBackend(layers)

    def forward(self, clouds: Tensor) -> DiscriminatorOutput:
        """Score (shapes, points, 3) `clouds`."""
        ops = self.ops
        x = (
            ops.encode_fourier_features("critic.fourier", clouds)
            if "critic.fourier" in ops.layers
            else clouds
        )
        *hidden_names, last_name = self.feature_layer_names
        for name in hidden_names:
            # bfloat16 would round the coordinates, and batch norm amplifies that error.
            linear = ops.apply_linear_float32 if x is clouds else ops.apply_linear
            x = ops.apply_leaky_relu(ops.apply_batch_norm(name, linear(name, x)), SLOPE)
        # LeakyReLU is monotonic, so it can follow the max pooling and run once per shape.
        pooled = ops.apply_leaky_relu(ops.pool_linear_maxima(last_name, x), SLOPE)
        point_scores = None
        if "point.out" in ops.layers:
            x = (
                ops.apply_linear("point.local", x)
                + ops.apply_linear("point.global", pooled)[:, None]
            )
            x = ops.apply_leaky_relu(
                ops.apply_linear("point.hidden", ops.apply_leaky_relu(x, SLOPE)), SLOPE
            )
            point_scores = ops.apply_linear_float32("point.out", x)[..., 0]
        for name in self.head_layer_names:
            pooled = ops.apply_leaky_relu(ops.apply_linear(name, pooled), SLOPE)
        return DiscriminatorOutput(
            ops.apply_linear_float32("shape.out", pooled)[..., 0], point_scores
        )
