"""The distribution of latents, and the mapping from a seed to a sample of it."""

import operator
import threading
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.blas_threads import limit_blas_threads
from ..common.container import check_array_shape
from ..common.errors import SpganError
from ..common.limits import MAX_SEED, MAX_VARIETY
from ..recipe import NO_SEED, BaseShape
from .latent_flow import LatentFlow


class _ThreadState(threading.local):
    """Creating a generator takes ten times as long as seeding it, so each thread keeps one."""

    def __init__(self) -> None:
        # numpy keeps RandomState's stream the same in every release, and not Generator's.
        self.random = np.random.RandomState(0)


_thread_state = _ThreadState()


def check_variety(variety: float) -> None:
    """Raise SpganError unless `variety` is from 0 to `MAX_VARIETY`."""
    if not 0 <= variety <= MAX_VARIETY:
        raise SpganError(f"variety must be from 0 to {MAX_VARIETY:g}, got {variety!r}")


def check_seed(seed: int) -> int:
    """Return `seed` as an int, or raise SpganError if it is not a valid seed."""
    if not hasattr(seed, "__index__") or not 0 <= seed <= MAX_SEED:
        raise SpganError(f"seed must be an integer from 0 to {MAX_SEED}, got {seed!r}")
    return operator.index(seed)


@dataclass(frozen=True, eq=False)
class Prior:
    """A mixture of C equally likely Gaussians, whose samples a learned flow may refine.

    Attributes:
        means: (M, latent_size) latents, of which the first C are the components' centres.
        neighbours: (C, K) indices of the means whose covariance each component has.
        spread: (C,) factors on the standard deviation of those neighbours.
        deviation: (latent_size,) standard deviation of further noise along each axis.
        flow: Moves each sample onto the manifold of the training latents.
    """

    means: FloatArray
    neighbours: IntArray
    spread: FloatArray
    deviation: FloatArray
    flow: LatentFlow | None = None

    def __post_init__(self) -> None:
        mean_count, latent_size = self.means.shape
        component_count = min(len(self.spread), mean_count)
        indices = self.neighbours
        check_array_shape("prior.neighbours", indices, (max(component_count, 1), indices.shape[1]))
        check_array_shape("prior.spread", self.spread, (component_count,))
        check_array_shape("prior.deviation", self.deviation, (latent_size,))
        if self.flow and self.flow.network.output_width > latent_size:
            raise ValueError(
                f"'flow' must have at most {latent_size} outputs, "
                f"got {self.flow.network.output_width}"
            )
        if indices.dtype.kind != "i" or not indices.size:
            raise ValueError(
                f"'prior.neighbours' should hold indices of means, got {indices.size} values "
                f"of type {indices.dtype}"
            )
        if indices.min() < 0 or indices.max() >= mean_count:
            raise ValueError(
                f"'prior.neighbours' should hold indices of means from 0 to {mean_count - 1}, "
                f"got {indices.min()} to {indices.max()}"
            )

    @classmethod
    def create_normal(cls, latent_size: int, sigma: float = 1.0) -> "Prior":
        """Return the isotropic Gaussian with mean 0 and standard deviation `sigma`."""
        means = np.zeros((1, latent_size), np.float32)
        deviation = np.full(latent_size, sigma, np.float32)
        return cls(means, np.zeros((1, 1), np.int16), np.zeros(1, np.float32), deviation)

    def sample_latent(self, seed: int, variety: float = 1.0) -> FloatArray:
        """Return the latent of `seed`. `variety` scales its noise: 0 is none, 1 is as trained."""
        return np.asarray(self.sample_latents([seed], variety)[0])

    def sample_latents(self, seeds: Iterable[int], variety: float = 1.0) -> FloatArray:
        """Return the float32 (S, latent_size) latents of `seeds`, each as `sample_latent` does.

        With a flow, the batch size affects float32 rounding.
        """
        check_variety(variety)
        random = _thread_state.random
        samples = []
        for seed in seeds:
            random.seed(check_seed(seed))
            component = int(random.random_sample() * len(self.spread))
            samples.append(self._sample_noise(component, random))
        return self._build_latents(samples, variety)

    def change_variety(self, base: BaseShape, variety: float) -> BaseShape:
        """Return `base` at another variety, with its offset from its seed's latent unchanged.

        A base without a seed is scaled about the centre of the prior: by a half at variety 0, so
        that every change can be reversed.
        """
        if base.seed != NO_SEED:
            offset = base.latent - self.sample_latent(base.seed, base.variety)
            return BaseShape(self.sample_latent(base.seed, variety) + offset, base.seed, variety)
        centre = self.means[: len(self.spread)].mean(0, dtype=float)
        latent = centre + (base.latent - centre) * ((1 + variety) / (1 + base.variety))
        return BaseShape(latent.astype(np.float32), NO_SEED, variety)

    def sample_components(self, components: IntArray, random: np.random.RandomState) -> FloatArray:
        """Sample (S, latent_size) latents from the Gaussians at the (S,) indices `components`."""
        return self._build_latents([self._sample_noise(index, random) for index in components], 1.0)

    def _sample_noise(self, component: int, random: np.random.RandomState) -> FloatArray:
        """Return (3, latent_size): the component's mean, an offset from it and the flow's noise."""
        neighbours = self.means[self.neighbours[component]].astype(float)
        coefficients = random.standard_normal(len(neighbours)) / np.sqrt(len(neighbours))
        offset = float(self.spread[component]) * (coefficients @ (neighbours - neighbours.mean(0)))
        offset += self.deviation * random.standard_normal(len(offset))
        return np.array([self.means[component], offset, random.standard_normal(len(offset))])

    @limit_blas_threads()
    def _build_latents(self, samples: list[FloatArray], variety: float) -> FloatArray:
        """Return the (S, latent_size) latents of S results of `_sample_noise`."""
        means, offsets, noise = np.reshape(samples, (-1, 3, len(self.deviation))).swapaxes(0, 1)
        latents = means + variety * offsets
        if self.flow:
            # Up to variety 1 a latent stays on the manifold. Above 1 its offset is extrapolated.
            strength = min(variety, 1.0)
            columns = np.s_[:, : self.flow.network.output_width]
            starts = (means + strength * offsets)[columns]
            ends = self.flow.resample_latents(starts, noise[columns], strength)
            latents[columns] = means[columns] + max(variety, 1.0) * (ends - means[columns])
        return np.asarray(latents, np.float32)
