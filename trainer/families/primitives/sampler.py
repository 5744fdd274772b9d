"""Seeded sampling of a shape's parameters."""

from collections.abc import Callable

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

NOISE_WAVE_COUNT = 12


class ParameterSampler:
    """Seeded sampling of the parameters of one shape."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.RandomState(seed)

    def sample_uniform(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def sample_integer(self, low: int, high: int) -> int:
        """Return an integer from `low` to `high`, both inclusive."""
        return int(self.random.randint(low, high + 1))

    def sample_bool(self, probability: float) -> bool:
        return self.sample_uniform(0, 1) < probability

    def sample_choice(self, **weights: float) -> str:
        """Return the name of one keyword argument, with a probability proportional to its value."""
        values = np.array(list(weights.values()), float)
        return str(self.random.choice(list(weights), p=values / values.sum()))

    def sample_noise(self, frequency: float) -> Callable[[FloatArray], FloatArray]:
        """Return a smooth function from (N, 3) points to (N,) values, mostly within [-1, 1].

        `frequency` is the typical number of radians of its waves per unit of length.
        """
        wave_vectors = self.random.normal(0, frequency / np.sqrt(3), (3, NOISE_WAVE_COUNT))
        phases = self.random.uniform(0, 2 * np.pi, NOISE_WAVE_COUNT)
        amplitude = 1 / np.sqrt(2 * NOISE_WAVE_COUNT)
        return lambda points: amplitude * np.sin(points @ wave_vectors + phases).sum(-1)
