"""A small DGCNN (Wang et al. 2019), whose features FPD compares."""

import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.common.container import StoredFormat
from spgan_addon.core.models.registry import WEIGHTS_DIRECTORY
from spgan_addon.core.networks.layers import LinearLayer

from ..data.subsampling import subsample_clouds
from ..networks.torch_operations import TorchBackend
from .classifier_training import train_classifier

CLASSIFIER_FORMAT = StoredFormat("classifier", 1)
BUNDLED_CLASSIFIER_PATH = WEIGHTS_DIRECTORY / "research/evaluation/dgcnn-modelnet10.safetensors"
CLASSIFIER_POINT_COUNT = 256
NEIGHBOUR_COUNT = 10
BATCH_SIZE = 24
EDGE_WIDTHS = (3, 64, 64, 128)
POOLED_WIDTH = 256
FEATURE_WIDTH = 256
SLOPE = 0.2
SCALE_NOISE_SIGMA = 0.1
LABEL_SMOOTHING = 0.1


def _prepare_inputs(clouds: FloatArray) -> Tensor:
    """Return farthest-point subsets, which are insensitive to the points' order and density."""
    return torch.tensor(subsample_clouds(clouds, CLASSIFIER_POINT_COUNT), dtype=torch.float32)


def _iterate_time_budget(seconds: float) -> Iterator[float]:
    """Yield the elapsed fraction of `seconds` until it reaches 1, and show it as a progress bar."""
    start_time = time.monotonic()
    with tqdm(total=100, disable=None, leave=False) as progress_bar:
        while (progress := (time.monotonic() - start_time) / seconds) < 1:
            yield progress
            progress_bar.update(int(100 * progress) - progress_bar.n)


class PointClassifier:
    """Classifies (shapes, points, 3) clouds in the unit ball as one of `class_names`."""

    def __init__(self, class_names: list[str]) -> None:
        self.class_names = class_names
        layers = {}
        for index, widths in enumerate(pairwise(EDGE_WIDTHS)):
            layers[f"centre.{index}"] = LinearLayer(*widths)
            layers[f"neighbour.{index}"] = LinearLayer(*widths, bias=False)
        layers["points"] = LinearLayer(sum(EDGE_WIDTHS[1:]), POOLED_WIDTH)
        layers["features"] = LinearLayer(2 * POOLED_WIDTH, FEATURE_WIDTH)
        layers["classes"] = LinearLayer(FEATURE_WIDTH, len(class_names))
        self.backend = TorchBackend(layers)

    def _compute_batch_features(self, x: Tensor) -> Tensor:
        ops = self.backend
        block_outputs = []
        for index in range(len(EDGE_WIDTHS) - 1):
            # EdgeConv is a maximum of sums, so the centre's term can be added after it.
            projected = ops.apply_linear(f"neighbour.{index}", x)
            edges = ops.gather_rows(projected, ops.find_neighbours(x, x, NEIGHBOUR_COUNT))
            x = ops.apply_leaky_relu(
                edges.max(-2).values + ops.apply_linear(f"centre.{index}", x), SLOPE
            )
            block_outputs.append(x)
        x = ops.apply_leaky_relu(ops.apply_linear("points", torch.cat(block_outputs, -1)), SLOPE)
        pooled = torch.cat([x.max(1).values, x.mean(1)], -1)
        return ops.apply_leaky_relu(ops.apply_linear("features", pooled), SLOPE)

    @torch.no_grad()
    def compute_features(self, clouds: FloatArray) -> FloatArray:
        """Return the (shapes, FEATURE_WIDTH) activations of the last hidden layer."""
        device = self.backend.get_linear("classes").weight.device
        batches = _prepare_inputs(clouds).to(device).split(BATCH_SIZE)
        return torch.cat([self._compute_batch_features(batch) for batch in batches]).cpu().numpy()

    @torch.no_grad()
    def predict_labels(self, clouds: FloatArray) -> IntArray:
        """Return (shapes,) indices into `class_names`."""
        features = torch.from_numpy(self.compute_features(clouds))
        return self.backend.apply_linear("classes", features).argmax(1).numpy()

    def train_weights(self, clouds: FloatArray, labels: IntArray, seconds: float) -> None:
        """Train for `seconds` on `clouds`, whose `labels` index `class_names`."""
        inputs = _prepare_inputs(clouds)
        targets = torch.from_numpy(labels)

        def compute_batch_loss() -> Tensor:
            indices = torch.randint(len(inputs), (BATCH_SIZE,))
            scales = 1 + SCALE_NOISE_SIGMA * torch.randn(BATCH_SIZE, 1, 3)
            features = self._compute_batch_features(inputs[indices] * scales)
            logits = self.backend.apply_linear("classes", features)
            return functional.cross_entropy(
                logits, targets[indices], label_smoothing=LABEL_SMOOTHING
            )

        train_classifier(self.backend, compute_batch_loss, _iterate_time_budget(seconds))

    def encode_file(self, card: dict[str, object]) -> bytes:
        """Return the classifier's file, with the JSON-compatible `card` under `about`."""
        weights = self.backend.export_weights()
        arrays = {name: weight.astype(np.float16) for name, weight in weights.items()}
        return CLASSIFIER_FORMAT.pack_content({"classes": self.class_names, "about": card}, arrays)

    @classmethod
    def read_file(cls, path: Path) -> "PointClassifier":
        """Load the classifier in `path`. Raise `SpganError` if it is invalid."""
        fields, weights = CLASSIFIER_FORMAT.unpack_content(path.read_bytes(), str(path))
        with CLASSIFIER_FORMAT.translate_decoding_errors(str(path)):
            classifier = cls(list(fields["classes"]))
            classifier.backend.load_weights(weights)
        return classifier
