"""The tags and sizes of the training shapes, encoded as training targets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.networks.predictors import TagVocabulary

from ..data.layouts import parse_category
from ..data.tags import ShapeTags

UNKNOWN_LABEL = -1
# A difference in log size that separates two latents as much as a different tag value does.
LOG_SIZE_UNIT = 0.35


class ShapeAttributes(NamedTuple):
    """What a model learns to predict from a latent, besides the geometry.

    Attributes:
        vocabulary: The values of each tag key.
        labels: (shapes, keys) indices into those values, or UNKNOWN_LABEL.
        log_sizes: (shapes,) logarithms of each size over the median, or None for one scale.
    """

    vocabulary: TagVocabulary
    labels: IntArray
    log_sizes: FloatArray | None

    def compute_features(self) -> Tensor:
        """Return centred (shapes, features): one-hot tags, and the size."""
        columns: list[FloatArray] = [np.zeros((len(self.labels), 0))]
        for labels, values in zip(self.labels.T, self.vocabulary.values(), strict=True):
            columns.append(labels[:, None] == np.arange(len(values)))
        if self.log_sizes is not None:
            columns.append(self.log_sizes[:, None] / LOG_SIZE_UNIT)
        features = torch.tensor(np.concatenate(columns, 1), dtype=torch.float32)
        return features - features.mean(0)


def encode_attributes(
    names: Sequence[str], tags: ShapeTags, sizes: FloatArray | None = None
) -> ShapeAttributes:
    """Encode the `tags` and (shapes,) `sizes` of the shapes with `names`.

    A missing tag is unknown, unless no shape of that class has its key. Its value is then "".
    """
    categories = np.array([parse_category(name) for name in names])
    keys = dict.fromkeys(key for name in names for key in tags.get(name, {}))
    vocabulary = {}
    labels = np.full((len(names), len(keys)), UNKNOWN_LABEL)
    for index, key in enumerate(keys):
        values = np.array([tags.get(name, {}).get(key, "") for name in names])
        is_known = (values != "") | ~np.isin(categories, categories[values != ""])
        known_values, labels[is_known, index] = np.unique(values[is_known], return_inverse=True)
        vocabulary[key] = tuple(known_values.tolist())
    log_sizes = None if sizes is None else np.log(sizes / np.median(sizes))
    return ShapeAttributes(vocabulary, labels, log_sizes)
