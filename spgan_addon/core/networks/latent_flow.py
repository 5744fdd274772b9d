"""A rectified flow that transports noisy latents to the distribution of the training latents.

At time t a noisy latent is (1 - t) * latent + t * noise, and the network predicts noise - latent.
"""

from dataclasses import dataclass

import numpy as np

from ..common.array_types import FloatArray
from .latent_network import LatentNetwork
from .layers import check_integer_range

MAX_FLOW_STEP_COUNT = 256


@dataclass(frozen=True, eq=False)
class LatentFlow:
    """Acts on the first `network.output_width` dimensions of a latent.

    Attributes:
        network: Maps a noisy latent, followed by t / `start_time`, to its velocity.
        start_time: The highest noise level that the network was trained on, from 0 to 1.
        step_count: The number of Euler steps.
    """

    network: LatentNetwork
    start_time: float
    step_count: int

    def __post_init__(self) -> None:
        width = self.network.output_width
        self.network.check_widths("flow", width + 1, width)
        check_integer_range("the flow's 'steps'", self.step_count, 1, MAX_FLOW_STEP_COUNT)
        if not 0 < self.start_time <= 1:
            raise ValueError(f"the flow's 'start' must be in (0, 1], got {self.start_time}")

    def resample_latents(
        self, latents: FloatArray, noise: FloatArray, strength: float = 1.0
    ) -> FloatArray:
        """Mix `noise` into `latents`, and integrate the flow back to time 0.

        Args:
            latents: (S, network.output_width).
            noise: Standard normal, of the same shape.
            strength: From 0 to 1, the fraction of `start_time` at which the flow starts.
        """
        time = strength * self.start_time
        state = (1 - time) * latents + time * noise
        for remaining_count in range(self.step_count, 0, -1):
            times = np.full((len(state), 1), strength * remaining_count / self.step_count)
            velocities = self.network.compute_outputs(np.concatenate([state, times], 1))
            state = state - time / self.step_count * velocities
        return np.asarray(state)
