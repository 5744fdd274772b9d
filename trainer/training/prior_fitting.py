"""Fitting, pruning and sampling a mixture prior over the latents of the training shapes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor

from spgan_addon.core.common.array_types import BoolArray, FloatArray
from spgan_addon.core.networks.prior import Prior

MAX_COMPONENT_COUNT = 4096
MAX_NEIGHBOUR_COUNT = 24
# The fraction by which a component's mean moves towards the mean of its neighbours.
MEAN_SHRINKAGE = 0.1
PRUNING_BATCH_SIZE = 32


class PriorSampler:
    """Draws latents on `device`, from the mixture of each class's prior, without its flow."""

    def __init__(self, priors: Sequence[Prior], device: torch.device) -> None:
        def copy_to_device(arrays: Sequence[FloatArray]) -> Tensor:
            return torch.tensor(np.concatenate(arrays), dtype=torch.float32, device=device)

        rank = max(prior.neighbours.shape[1] for prior in priors)
        factors = []
        for prior in priors:
            neighbours = prior.means[prior.neighbours].astype(np.float32)
            scales = prior.spread.astype(np.float32) / np.sqrt(neighbours.shape[1])
            factor = scales[:, None, None] * (neighbours - neighbours.mean(1, keepdims=True))
            factors.append(np.pad(factor, ((0, 0), (0, rank - factor.shape[1]), (0, 0))))
        self.covariance_factors = copy_to_device(factors)
        self.means = copy_to_device([prior.means[: len(prior.spread)] for prior in priors])
        self.deviations = copy_to_device([prior.deviation[None] for prior in priors])
        self.component_counts = torch.tensor([len(prior.spread) for prior in priors], device=device)
        self.first_components = self.component_counts.cumsum(0) - self.component_counts

    def sample_latents(self, count: int) -> Tensor:
        """Return (count, latent size) samples of the first prior."""
        return self.sample_class_latents(self.component_counts.new_zeros(count))

    def sample_class_latents(self, labels: Tensor) -> Tensor:
        """Return (len(labels), latent size) samples, each of the prior that its label indexes."""
        offsets = torch.randint_like(labels, 2**31) % self.component_counts[labels]
        components = self.first_components[labels] + offsets
        factors = self.covariance_factors[components]
        means = self.means[components]
        correlated = (torch.randn_like(factors[:, :, :1]) * factors).sum(1)
        return means + correlated + self.deviations[labels] * torch.randn_like(means)


def pack_prior(prior: Prior) -> list[Tensor]:
    """Return `prior` as a checkpoint stores it."""
    return list(map(torch.tensor, (prior.means, prior.neighbours, prior.spread, prior.deviation)))


def unpack_prior(tensors: Sequence[Tensor]) -> Prior:
    means, neighbours, spread, deviation = (tensor.numpy() for tensor in tensors)
    return Prior(means=means, neighbours=neighbours, spread=spread, deviation=deviation)


def fit_neighbourhood_prior(
    latents: FloatArray, spread: float, warp_count: int = 0, warp_sigma: float = 1.0
) -> Prior:
    """Fit a mixture with a Gaussian near each latent, with the covariance of its neighbours.

    A few broad Gaussians would sample between clusters of shapes, where thin parts break.

    Args:
        latents: (shapes, latent size).
        spread: Scales each component's standard deviation.
        warp_count: The number of independent dimensions that are appended to each latent.
        warp_sigma: Their standard deviation.
    """
    latents = latents[np.random.default_rng(0).permutation(len(latents))[:MAX_COMPONENT_COUNT]]
    neighbour_count = max(1, min(MAX_NEIGHBOUR_COUNT, len(latents) // 4))
    neighbours = cKDTree(latents).query(latents, range(2, neighbour_count + 2))[1]
    neighbours = neighbours.clip(max=len(latents) - 1)
    means = latents + MEAN_SHRINKAGE * (latents[neighbours].mean(1) - latents)
    deviation = np.append(np.zeros(latents.shape[1]), np.full(warp_count, warp_sigma))
    return Prior(
        np.pad(means, ((0, 0), (0, warp_count))).astype(np.float16),
        neighbours.astype(np.int16),
        np.full(len(latents), spread, np.float16),
        deviation.astype(np.float16),
    )


def prune_failing_components(
    prior: Prior,
    validate_latents: Callable[[FloatArray], BoolArray],
    trial_count: int,
    max_failures: int,
    timeout_seconds: float,
) -> Prior:
    """Remove the components, at most half, whose samples fail more than `max_failures` times.

    Such components surround training shapes that the generator has not learned to reconstruct.

    Args:
        validate_latents: Whether each of (count, latent size) latents gives an acceptable shape.
        trial_count: The number of samples of each component.
        timeout_seconds: Samples that are not tested within this time count as valid.
    """
    random = np.random.RandomState(0)
    deadline = time.monotonic() + timeout_seconds
    failures = np.zeros(len(prior.spread), int)
    remaining_trials = np.full(len(failures), trial_count)
    while time.monotonic() < deadline:
        undecided = (failures <= max_failures) & (failures + remaining_trials > max_failures)
        if not undecided.any():
            break
        # Components that have already failed come first, so that a timeout wastes few trials.
        order = np.lexsort((-remaining_trials, -failures))
        batch = order[undecided[order]][:PRUNING_BATCH_SIZE]
        failures[batch] += ~validate_latents(prior.sample_components(batch, random))
        remaining_trials[batch] -= 1
    removed = np.flatnonzero(failures > max_failures)[: len(failures) // 2]
    kept = np.setdiff1d(np.arange(len(failures)), removed)
    # The means of removed components move to the end, where they still serve as neighbours.
    order = np.concatenate([kept, np.setdiff1d(np.arange(len(prior.means)), kept)])
    neighbours = np.argsort(order)[prior.neighbours[kept]].astype(np.int16)
    return replace(
        prior, means=prior.means[order], neighbours=neighbours, spread=prior.spread[kept]
    )
