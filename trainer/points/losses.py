"""The reconstruction and connectivity losses, and SP-GAN's adversarial ones.

Every batch of clouds is (shapes, points, 3).
"""

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor
from torch.nn import functional

from spgan_addon.core.geometry.point_cloud import label_connected_components

from ..metrics.connectivity import compute_reachability
from ..networks.discriminators import DiscriminatorOutput
from .dataset import gather_points

PROJECTION_COUNT = 16
SQUARED_COVERAGE_WEIGHT = 4
WASSERSTEIN_WEIGHT = 1.5
INTERMEDIATE_OUTPUT_WEIGHT = 0.3
# Points within this distance are connected.
MAX_LINK_LENGTH = 0.06
# The gap of a component with fewer points has a proportionally lower weight.
FULL_WEIGHT_COMPONENT_SIZE = 6


@torch.no_grad()
def _find_nearest_indices(sources: Tensor, targets: Tensor) -> Tensor:
    rows = functional.pad(sources, (0, 1), value=1)
    columns = torch.cat([targets, -0.5 * targets.square().sum(-1, keepdim=True)], -1).mT
    if sources.device.type != "cpu":
        return (rows @ columns).argmax(-1)
    # One shape's matrix fits in the cache, where numpy's argmax is several times faster.
    pairs = zip(rows, columns.contiguous(), strict=True)
    return torch.from_numpy(np.stack([(left @ right).numpy().argmax(-1) for left, right in pairs]))


def _compute_nearest_distances(sources: Tensor, targets: Tensor) -> Tensor:
    """Return the (shapes, points) distances from each source point to its nearest target point."""
    offsets = sources - gather_points(targets, _find_nearest_indices(sources, targets))
    return (offsets.square().sum(-1) + 1e-6).sqrt()


def _sort_last_axis(values: Tensor) -> Tensor:
    if values.device.type != "cpu":
        return values.sort(-1).values
    return values.gather(-1, torch.from_numpy(values.detach().numpy().argsort(-1)))


def _compute_sliced_wasserstein(first: Tensor, second: Tensor) -> Tensor:
    """Compare the distribution of the points' mass, which nearest distances do not measure."""
    directions = functional.normalize(torch.randn(PROJECTION_COUNT, 3, device=first.device), dim=1)
    differences = _sort_last_axis(directions @ first.mT) - _sort_last_axis(directions @ second.mT)
    return differences.abs().mean()


def compute_reconstruction_loss(outputs: list[Tensor], targets: Tensor, subsets: Tensor) -> Tensor:
    """Return the distance of generated clouds from their targets.

    Args:
        outputs: The generator's intermediate clouds, then its final ones.
        targets: The full target clouds.
        subsets: Subsets of `targets`, with as many points as each of `outputs`.
    """
    *intermediates, points = outputs
    coverage = _compute_nearest_distances(subsets, points)
    loss = _compute_nearest_distances(points, targets).mean() + coverage.mean()
    loss = loss + SQUARED_COVERAGE_WEIGHT * coverage.square().mean()
    loss = loss + WASSERSTEIN_WEIGHT * _compute_sliced_wasserstein(points, subsets)
    for intermediate in intermediates:
        forward = _compute_nearest_distances(intermediate, subsets).mean()
        backward = _compute_nearest_distances(subsets, intermediate).mean()
        loss = loss + INTERMEDIATE_OUTPUT_WEIGHT * (forward + backward)
    return loss


def compute_gap_loss(clouds: Tensor) -> Tensor:
    """Return the mean excess length of the links that would connect each cloud's components."""
    if clouds.device.type != "cpu":
        return compute_dense_gap_loss(clouds)
    total = clouds.new_zeros(())
    for cloud in clouds:
        points = cloud.detach().numpy()
        labels = label_connected_components(points, MAX_LINK_LENGTH)
        sizes = np.bincount(labels)
        detached = np.flatnonzero(labels != sizes.argmax())
        if not len(detached):
            continue
        distances = cdist(points[detached], points)
        distances[labels[detached, None] == labels] = np.inf
        for label in np.unique(labels[detached]):
            rows = np.flatnonzero(labels[detached] == label)
            row, column = np.unravel_index(distances[rows].argmin(), (len(rows), len(points)))
            gap = (cloud[detached[rows[row]]] - cloud[column]).norm()
            weight = min(1, sizes[label] / FULL_WEIGHT_COMPONENT_SIZE)
            total = total + weight * (gap - MAX_LINK_LENGTH)
    return total / len(clouds)


def compute_dense_gap_loss(clouds: Tensor) -> Tensor:
    """`compute_gap_loss` by matrix products alone: more arithmetic, but no copy to the host."""
    point_count = clouds.shape[1]
    with torch.no_grad():
        squared_distances = (clouds[:, :, None] - clouds[:, None]).square_().sum(-1)
        reachable = compute_reachability(squared_distances <= MAX_LINK_LENGTH**2)
        connected = reachable > 0
        labels = reachable.argmax(-1)
        sizes = connected.sum(-1)
        gaps, nearest = torch.where(connected, torch.inf, squared_distances).min(-1)
        link_starts = torch.where(connected, gaps[:, None], torch.inf).argmin(-1)
        is_link = link_starts == torch.arange(point_count, device=clouds.device)
        is_link &= labels != labels.gather(1, sizes.argmax(1, keepdim=True))
        weights = is_link * (sizes / FULL_WEIGHT_COMPONENT_SIZE).clamp(max=1)
    lengths = (clouds - gather_points(clouds, nearest)).norm(dim=-1)
    return (weights * (lengths - MAX_LINK_LENGTH)).sum() / len(clouds)


def compute_moment_loss(fake: Tensor, real: Tensor) -> Tensor:
    """Return the squared difference of two batches of clouds in mean position and in scale.

    A discriminator with batch norm is invariant to both, so no other loss determines them.
    """
    fake_variance, fake_mean = torch.var_mean(fake, (0, 1))
    real_variance, real_mean = torch.var_mean(real, (0, 1))
    scale_error = fake_variance.sum().sqrt() - real_variance.sum().sqrt()
    return (fake_mean - real_mean).square().sum() + scale_error.square()


def _compute_least_squares(
    output: DiscriminatorOutput, label: float, point_weight: float
) -> Tensor:
    loss = 0.5 * (output.shape_scores - label).square().mean()
    if output.point_scores is not None:
        loss = loss + point_weight * 0.5 * (output.point_scores - label).square().mean()
    return loss


def compute_discriminator_loss(
    fake: DiscriminatorOutput, real: DiscriminatorOutput, point_weight: float
) -> Tensor:
    """SP-GAN's equations 3 to 6; `point_weight` is lambda."""
    fake_loss = _compute_least_squares(fake, 0, point_weight)
    return fake_loss + _compute_least_squares(real, 1, point_weight)


def compute_generator_loss(fake: DiscriminatorOutput, point_weight: float) -> Tensor:
    """SP-GAN's equations 2 and 7; `point_weight` is beta."""
    return _compute_least_squares(fake, 1, point_weight)
