"""The training loop of the classifiers that the scores use."""

from collections.abc import Callable, Iterable

from torch import Tensor, nn

from ..training.optimisers import apply_gradients, create_muon_and_adam, scale_learning_rates

LEARNING_RATE = 3e-3


def train_classifier(
    network: nn.Module, compute_batch_loss: Callable[[], Tensor], schedule: Iterable[float]
) -> None:
    """Take a step for each progress value, from 0 to 1, of `schedule`, with linear decay."""
    optimisers = create_muon_and_adam(network, LEARNING_RATE)
    for progress in schedule:
        scale_learning_rates(optimisers, 1 - progress)
        compute_batch_loss().backward()
        apply_gradients(optimisers)
