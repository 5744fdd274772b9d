"""Networks that predict a shape's size and tags from its latent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..common.array_types import FloatArray
from ..common.container import check_array_shape
from .latent_network import LatentNetwork

MAX_LOG_SIZE_RATIO = 20

# By tag key, its possible values. "" is the value of a key that does not apply to a shape.
TagVocabulary = dict[str, tuple[str, ...]]
# By tag key, the (S,) values of S shapes.
TagColumns = dict[str, NDArray[np.str_]]


@dataclass(frozen=True, eq=False)
class SizePredictor:
    """Predicts the ratio of a shape's scale to the model's typical scale.

    Attributes:
        network: Maps a latent to the logarithm of the ratio.
        bounds: (2,) minimum and maximum of that logarithm, which limit extrapolation.
    """

    network: LatentNetwork
    bounds: FloatArray

    def __post_init__(self) -> None:
        check_array_shape("size.bounds", self.bounds, (2,))
        if not -MAX_LOG_SIZE_RATIO <= self.bounds[0] <= self.bounds[1] <= MAX_LOG_SIZE_RATIO:
            raise ValueError(
                f"'size.bounds' must be ascending and within ±{MAX_LOG_SIZE_RATIO}, "
                f"got {self.bounds.tolist()}"
            )

    def predict_ratios(self, latents: FloatArray) -> FloatArray:
        """Return the (S,) ratios of (S, latent_size) `latents`."""
        return np.asarray(np.exp(self.network.compute_outputs(latents)[:, 0].clip(*self.bounds)))


@dataclass(frozen=True, eq=False)
class TagPredictor:
    """A classifier for each tag key. `network` outputs the logits of `vocabulary`, in order."""

    network: LatentNetwork
    vocabulary: TagVocabulary

    def __post_init__(self) -> None:
        for key, values in self.vocabulary.items():
            if not values or not all(isinstance(value, str) for value in values):
                raise ValueError(f"tag '{key}' must have a list of strings, got {values!r}")

    @property
    def value_count(self) -> int:
        """The total number of values of all keys."""
        return sum(map(len, self.vocabulary.values()))

    def predict_probabilities(self, inputs: FloatArray) -> dict[str, FloatArray]:
        """Return, by key, the (S, values) probabilities for (S, input_width) `inputs`."""
        ends = np.cumsum([len(values) for values in self.vocabulary.values()])
        key_logits = np.split(self.network.compute_outputs(inputs), ends[:-1], axis=1)
        probabilities = {}
        for key, logits in zip(self.vocabulary, key_logits, strict=True):
            weights = np.exp(logits - logits.max(1, keepdims=True))
            probabilities[key] = weights / weights.sum(1, keepdims=True)
        return probabilities
