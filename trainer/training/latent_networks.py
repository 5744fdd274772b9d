"""Training the networks over the fitted latents: the prior's flow, the sizes and the tags."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spgan_addon.core.networks.latent_flow import LatentFlow
from spgan_addon.core.networks.latent_network import (
    LatentNetwork,
    apply_latent_layers,
    build_latent_layers,
)
from spgan_addon.core.networks.predictors import SizePredictor, TagPredictor

from ..networks.torch_operations import TorchBackend
from . import optimisers
from .attributes import UNKNOWN_LABEL, ShapeAttributes
from .device import DeviceContext

LEARNING_RATE = 1.5e-2
CPU_BATCH_SIZE = 256
GPU_BATCH_SIZE = 2048
FLOW_WIDTH = 256
FLOW_BLOCK_COUNT = 3
FLOW_EULER_STEP_COUNT = 6
PREDICTOR_WIDTH = 96
PREDICTOR_BLOCK_COUNT = 2
MAX_PREDICTOR_STEP_COUNT = 1000
# Noise on the inputs makes a predictor valid between the training latents.
TAG_INPUT_NOISE = 0.3
SIZE_INPUT_NOISE = 0.1
# How far a predicted log size may lie outside the range of the training set.
LOG_SIZE_MARGIN = 0.1

Network = Callable[[Tensor], Tensor]
# Maps (batch,) shape indices to their (batch, input width) network inputs.
InputSampler = Callable[[Tensor], Tensor]


class LatentNetworkTrainer:
    """Trains small networks on `context.device`, over a set of `shape_count` shapes."""

    def __init__(self, context: DeviceContext, shape_count: int) -> None:
        self.context = context
        self.shape_count = shape_count
        self.batch_size = CPU_BATCH_SIZE if context.device.type == "cpu" else GPU_BATCH_SIZE

    def _train_network(
        self,
        dimensions: tuple[int, int, int, int],
        compute_loss: Callable[[Network, Tensor], Tensor],
        step_count: int,
    ) -> LatentNetwork:
        """Minimise `compute_loss(network, shape_indices)`, with a linearly decaying rate.

        `dimensions` are the arguments of `build_latent_layers`.
        """
        device = self.context.device
        backend = TorchBackend(build_latent_layers(*dimensions)).to(device)
        torch.nn.init.zeros_(backend.get_linear("out").weight)
        torch.nn.init.zeros_(backend.get_linear("out").bias)
        network = partial(apply_latent_layers, backend, dimensions[2])
        selected = optimisers.create_muon_and_adam(backend, LEARNING_RATE)

        def train_batch() -> dict[str, Tensor]:
            indices = torch.randint(self.shape_count, (self.batch_size,), device=device)
            compute_loss(network, indices).backward()
            optimisers.apply_gradients(selected)
            return {}

        captured_step = self.context.capture_step(train_batch)
        for step in range(step_count):
            optimisers.scale_learning_rates(selected, 1 - step / step_count)
            captured_step()
        weights = backend.export_weights()
        return LatentNetwork({name: weights[name].astype(np.float16) for name in weights})

    def train_flow(self, latents: Tensor, start_time: float, step_count: int) -> LatentFlow:
        """Fit a flow to (shapes, size) `latents` by flow matching, at times up to `start_time`."""

        def compute_loss(network: Network, indices: Tensor) -> Tensor:
            targets = latents[indices]
            noise = torch.randn_like(targets)
            fractions = torch.rand_like(targets[:, :1]).sqrt()
            noisy = targets.lerp(noise, start_time * fractions)
            return functional.mse_loss(network(torch.cat([noisy, fractions], 1)), noise - targets)

        size = latents.shape[1]
        dimensions = (size + 1, FLOW_WIDTH, FLOW_BLOCK_COUNT, size)
        network = self._train_network(dimensions, compute_loss, step_count)
        return LatentFlow(network, start_time, FLOW_EULER_STEP_COUNT)

    def train_tag_predictor(
        self,
        sample_inputs: InputSampler,
        input_width: int,
        attributes: ShapeAttributes,
        step_count: int,
    ) -> TagPredictor | None:
        """Fit a classifier for each tag key, or return None if `attributes` has no tags."""
        if not attributes.vocabulary:
            return None
        labels = torch.tensor(attributes.labels, device=self.context.device)
        value_counts = [len(values) for values in attributes.vocabulary.values()]

        def compute_loss(network: Network, indices: Tensor) -> Tensor:
            key_logits = network(sample_inputs(indices)).split(value_counts, 1)
            losses = [
                functional.cross_entropy(
                    logits, targets, ignore_index=UNKNOWN_LABEL, reduction="none"
                )
                for logits, targets in zip(key_logits, labels[indices].unbind(1), strict=True)
            ]
            return torch.stack(losses).mean()

        network = self._train_predictor(input_width, sum(value_counts), compute_loss, step_count)
        return TagPredictor(network, attributes.vocabulary)

    def train_size_predictor(
        self, inputs: Tensor, log_sizes: Tensor, step_count: int
    ) -> SizePredictor:
        """Regress (shapes, variants) `log_sizes` on (shapes, variants, size) latent `inputs`."""

        def compute_loss(network: Network, indices: Tensor) -> Tensor:
            variants = torch.randint_like(indices, inputs.shape[1])
            latents = inputs[indices, variants]
            outputs = network(latents + SIZE_INPUT_NOISE * torch.randn_like(latents))
            return functional.smooth_l1_loss(outputs[:, 0], log_sizes[indices, variants], beta=0.05)

        network = self._train_predictor(inputs.shape[2], 1, compute_loss, step_count)
        bounds = [
            log_sizes.min().item() - LOG_SIZE_MARGIN,
            log_sizes.max().item() + LOG_SIZE_MARGIN,
        ]
        return SizePredictor(network, np.array(bounds, np.float32))

    def _train_predictor(
        self,
        input_width: int,
        output_width: int,
        compute_loss: Callable[[Network, Tensor], Tensor],
        step_count: int,
    ) -> LatentNetwork:
        dimensions = (input_width, PREDICTOR_WIDTH, PREDICTOR_BLOCK_COUNT, output_width)
        step_count = min(step_count, MAX_PREDICTOR_STEP_COUNT)
        return self._train_network(dimensions, compute_loss, step_count)
