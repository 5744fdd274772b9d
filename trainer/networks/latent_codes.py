"""A latent code for each training shape, learned together with the generator."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

DESCRIPTOR_SIZE = 192
HIDDEN_WIDTH = 256
MAX_PCA_SHAPE_COUNT = 4096
HISTOGRAM_BATCH_SIZE = 256
# The squared length of a unit attribute feature, relative to the histograms' total variance.
ATTRIBUTE_WEIGHT = 0.08
# When fine-tuning: the length of a unit attribute feature in the latent.
ATTRIBUTE_OFFSET_GAIN = 1.5


class LatentAnchors(NamedTuple):
    """(N, latent size) latents of an existing model, and the N shapes that it generates."""

    latents: Tensor
    shapes: Tensor


def _normalise_components(components: Tensor) -> Tensor:
    """Partially whiten PCA `components` to unit RMS, so that minor directions still contribute."""
    whitened = components / (components.square().mean(0) + 1e-12) ** 0.25
    return whitened / (whitened.square().mean().sqrt() + 1e-12)


def _merge_attributes(components: Tensor, attributes: Tensor) -> Tensor:
    """Return the leading principal components of `components` and weighted `attributes`."""
    if not attributes.shape[1]:
        return components
    scale = (ATTRIBUTE_WEIGHT * components.square().sum(1).mean() + 1e-12).sqrt()
    features = torch.cat([components, scale * attributes], 1)
    basis = torch.linalg.svd(features, full_matrices=False).Vh
    return features @ basis[: components.shape[1]].T


def _embed_attributes(attributes: Tensor, latents: Tensor) -> Tensor:
    """Return offsets that hold `attributes` in the directions in which `latents` vary least."""
    count = min(*attributes.shape, latents.shape[1] // 2)
    components = attributes @ torch.linalg.svd(attributes, full_matrices=False).Vh[:count].T
    directions = torch.linalg.svd(latents - latents.mean(0), full_matrices=False).Vh.flip(0)
    return ATTRIBUTE_OFFSET_GAIN * components @ directions[:count]


class LatentCodes(nn.Module):
    """Initial latents from the PCA of each shape's histogram, plus a learned function of that PCA.

    Unlike a free vector per shape, a function costs the same for 20 shapes as for 50,000.
    The attribute names are checkpoint keys.

    Attributes:
        start: (shapes, latent size) initial latents.
        descriptors: (shapes, DESCRIPTOR_SIZE) principal components.
        change: Maps a descriptor to the offset from the initial latent.
    """

    start: Tensor
    descriptors: Tensor

    def __init__(self, shape_count: int, latent_size: int) -> None:
        super().__init__()
        self.register_buffer("start", torch.zeros(shape_count, latent_size))
        self.register_buffer("descriptors", torch.zeros(shape_count, DESCRIPTOR_SIZE))
        output_layer = nn.Linear(HIDDEN_WIDTH, latent_size)
        nn.init.zeros_(output_layer.weight)
        nn.init.zeros_(output_layer.bias)
        hidden_layer = nn.Linear(DESCRIPTOR_SIZE, HIDDEN_WIDTH)
        self.change = nn.Sequential(hidden_layer, nn.SiLU(), output_layer)

    def initialise_from_shapes(
        self,
        shapes: Tensor,
        compute_histograms: Callable[[Tensor], Tensor],
        anchors: LatentAnchors | None = None,
        attributes: Tensor | None = None,
    ) -> None:
        """Compute the descriptors and the initial latents.

        Args:
            shapes: The training shapes, along the first axis.
            compute_histograms: Maps a batch of shapes to (batch, bins) features.
            anchors: If given, each shape starts from the latent of the most similar anchor.
            attributes: Centred (shapes, features), which separate shapes of similar histograms.
        """
        subset = shapes[torch.randperm(len(shapes))[:MAX_PCA_SHAPE_COUNT]]
        histograms = torch.cat(list(map(compute_histograms, subset.split(HISTOGRAM_BATCH_SIZE))))
        mean = histograms.mean(0)
        basis = torch.svd_lowrank(histograms - mean, min(DESCRIPTOR_SIZE, len(histograms)))[2]

        def project_shapes(inputs: Tensor) -> Tensor:
            batches = inputs.split(HISTOGRAM_BATCH_SIZE)
            return torch.cat([(compute_histograms(batch) - mean) @ basis for batch in batches])

        components = project_shapes(shapes)
        merged = components if attributes is None else _merge_attributes(components, attributes)
        self.descriptors[:, : merged.shape[1]] = _normalise_components(merged)
        if anchors is None:
            leading = _normalise_components(merged[:, : self.start.shape[1]])
            self.start[:, : leading.shape[1]] = leading
        else:
            nearest_indices = torch.cdist(components, project_shapes(anchors.shapes)).argmin(1)
            self.start.copy_(anchors.latents[nearest_indices])
            if attributes is not None:
                self.start += _embed_attributes(attributes, anchors.latents)

    def forward(self, indices: Tensor | slice = slice(None)) -> Tensor:
        """Return the latents of the shapes at `indices`."""
        return self.start[indices] + self.change(self.descriptors[indices])
