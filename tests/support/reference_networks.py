"""A direct PyTorch implementation of SP-GAN: the oracle of parity tests, and a speed baseline.

Layers are named as in the authors' checkpoints, so the importer converts these weights too.
"""

from itertools import pairwise

import torch
from torch import nn


def build_batch_norm_mlp(*widths, spatial_rank):
    """Return pointwise layers with batch norm, for features with `spatial_rank` trailing axes."""
    layer_type = (nn.Linear, nn.Conv1d, nn.Conv2d)[spatial_rank]
    norm_type = nn.BatchNorm2d if spatial_rank == 2 else nn.BatchNorm1d
    options = {"kernel_size": 1} if spatial_rank else {}
    layers = []
    for in_channels, out_channels in pairwise(widths):
        layer = layer_type(in_channels, out_channels, **options)
        layers += [layer, norm_type(out_channels), nn.LeakyReLU()]
    return nn.Sequential(*layers)


def build_mlp(*widths, activation):
    """Return pointwise 1D convolutions, of which the last is followed by `activation`."""
    layers = []
    for in_channels, out_channels in pairwise(widths):
        layers += [nn.Conv1d(in_channels, out_channels, 1), nn.LeakyReLU()]
    return nn.Sequential(*layers[:-1], activation)


class GraphAttention(nn.Module):
    """Figure 5. Features are (shapes, channels, points)."""

    def __init__(self, in_channels, out_channels, neighbour_count):
        super().__init__()
        self.neighbour_count = neighbour_count
        self.conv_w = build_batch_norm_mlp(
            in_channels, out_channels // 2, out_channels, spatial_rank=2
        )
        self.conv_x = build_batch_norm_mlp(2 * in_channels, out_channels, spatial_rank=2)
        self.conv_out = nn.Conv2d(out_channels, out_channels, (1, neighbour_count))

    def forward(self, x):
        rows = x.mT
        indices = torch.cdist(rows, rows).argsort(-1)[..., 1 : self.neighbour_count + 1]
        neighbours = rows[torch.arange(len(x))[:, None, None], indices].permute(0, 3, 1, 2)
        centres = x[..., None].expand_as(neighbours)
        weights = self.conv_w(neighbours - centres).softmax(-1)
        edges = self.conv_x(torch.cat([centres, neighbours - centres], 1))
        return self.conv_out(edges * weights)[..., 0]


class AdaIN(nn.Module):
    """Equation 1."""

    def __init__(self, width):
        super().__init__()
        self.style = nn.Conv1d(128, 2 * width, 1)

    def forward(self, x, style):
        scale, shift = self.style(style).chunk(2, 1)
        return scale * nn.functional.instance_norm(x) + shift


class Generator(nn.Module):
    """Figure 4."""

    def __init__(self, neighbour_count=20):
        super().__init__()
        self.head = build_mlp(131, 128, 128, activation=nn.LeakyReLU())
        self.EdgeConv1 = GraphAttention(3, 64, neighbour_count)
        self.adain1 = AdaIN(64)
        self.EdgeConv2 = GraphAttention(64, 128, neighbour_count)
        self.adain2 = AdaIN(128)
        self.global_conv = build_batch_norm_mlp(128, 128, 512, spatial_rank=0)
        self.tail = build_mlp(640, 256, 64, 3, activation=nn.Tanh())

    def forward(self, sphere, latents):
        """Map a (N, 3) `sphere` and (B, N, 128) `latents` to (B, N, 3) points."""
        x = sphere.T.expand(len(latents), -1, -1)
        style = self.head(torch.cat([x, latents.mT], 1))
        x = self.adain1(nn.functional.leaky_relu(self.EdgeConv1(x), 0.2), style)
        x = self.adain2(nn.functional.leaky_relu(self.EdgeConv2(x), 0.2), style)
        global_features = self.global_conv(x.amax(-1))[..., None].expand(-1, -1, x.shape[-1])
        return self.tail(torch.cat([global_features, x], 1)).mT


class Discriminator(nn.Module):
    """Figure 6."""

    def __init__(self):
        super().__init__()
        self.local_mlp = build_batch_norm_mlp(3, 64, 128, 256, spatial_rank=1)
        self.global_mlp = build_batch_norm_mlp(256, 1024, spatial_rank=1)
        self.per_shape = build_mlp(1024, 512, 256, 64, 1, activation=nn.Identity())
        self.per_point = build_mlp(1280, 128, 64, 1, activation=nn.Identity())

    def forward(self, clouds):
        local = self.local_mlp(clouds.mT)
        global_features = self.global_mlp(local).amax(-1, keepdim=True)
        combined = torch.cat([local, global_features.expand(-1, -1, local.shape[-1])], 1)
        return self.per_shape(global_features)[:, 0, 0], self.per_point(combined)[:, 0]


def compute_least_squares_loss(scores, label, point_weight):
    """Equations 2 to 7, for the discriminator's (B,) shape scores and (B, N) point scores."""
    shape_loss, point_loss = (0.5 * ((values - label) ** 2).mean() for values in scores)
    return shape_loss + point_weight * point_loss
