"""The parts that point and voxel model files share. docs/formats.md describes the format."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.array_types import FloatArray
from ..common.container import NamedArrays, StoredFormat, check_array_shape
from ..common.schema import Field, Schema
from ..networks.latent_flow import LatentFlow
from ..networks.latent_network import LatentNetwork
from ..networks.layers import LinearLayer, check_layer_shapes
from ..networks.predictors import TagPredictor
from ..networks.prior import Prior

# Version 2 only adds optional entries, so a file of version 1 needs no change.
MODEL_FORMAT = StoredFormat("model", 2, {1: lambda fields, arrays: None}, has_checksum=True)
MAX_MODEL_FILE_BYTES = 256 << 20
THUMBNAIL_SIDE = 128
THUMBNAIL_SHAPE = (THUMBNAIL_SIDE, THUMBNAIL_SIDE, 4)
HASH_DIGIT_COUNT = 16
# Longer than a few weight rows, which pruned or dead units can leave at zero.
ZERO_FILL_BYTES = 16 << 10


@dataclass(frozen=True)
class ModelCard:
    """A model's descriptive metadata, which does not affect its output.

    Attributes:
        data: Description and credits of the training data.
        terms: Licence or terms of use.
        training: Training settings and statistics.
        scores: Evaluation results by metric name.
    """

    data: str = ""
    terms: str = ""
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        expected_types = {"data": str, "terms": str, "training": dict, "scores": dict}
        for name, expected_type in expected_types.items():
            value = getattr(self, name)
            if not isinstance(value, expected_type):
                raise TypeError(
                    f"'about' has an entry of the wrong type: '{name}' must be "
                    f"{expected_type.__name__}, got {type(value).__name__}"
                )


MODEL_CARD_SCHEMA = Schema(
    ModelCard,
    Field("data", "data"),
    Field("terms", "terms"),
    Field("training", "training"),
    Field("scores", "scores"),
)


def encode_network(network: LatentNetwork, prefix: str) -> NamedArrays:
    """Return the weights of `network`, with `prefix` before each name."""
    return {prefix + name: weight for name, weight in network.weights.items()}


def encode_prior(prior: Prior, prefix: str) -> NamedArrays:
    """Return the arrays of `prior`, with `prefix` before each name."""
    arrays: NamedArrays = {
        "means": prior.means,
        "neighbours": prior.neighbours,
        "spread": prior.spread,
        "deviation": prior.deviation,
    }
    if prior.flow:
        arrays |= encode_network(prior.flow.network, "flow.network.")
        arrays["flow.start"] = np.array([prior.flow.start_time], np.float64)
        arrays["flow.steps"] = np.array([prior.flow.step_count], np.int32)
    return {prefix + name: array for name, array in arrays.items()}


def decode_prior(arrays: NamedArrays, prefix: str) -> Prior:
    """Build and validate the prior that `encode_prior` stored in `arrays` under `prefix`."""
    flow = None
    if weights := select_by_prefix(f"{prefix}flow.network.", arrays):
        start_time = arrays[f"{prefix}flow.start"].item()
        flow = LatentFlow(LatentNetwork(weights), start_time, arrays[f"{prefix}flow.steps"].item())
    return Prior(
        arrays[f"{prefix}means"],
        arrays[f"{prefix}neighbours"],
        arrays[f"{prefix}spread"],
        arrays[f"{prefix}deviation"],
        flow,
    )


def decode_common_entries(fields: dict[str, Any], arrays: NamedArrays) -> dict[str, Any]:
    """Return the arguments of `ModelFile` from a file's header `fields` and `arrays`."""
    tag_predictor = None
    if "tags" in fields:
        vocabulary = {key: tuple(values) for key, values in fields["tags"].items()}
        network = LatentNetwork(select_by_prefix("tags.network.", arrays))
        tag_predictor = TagPredictor(network, vocabulary)
    return {
        "weights": select_by_prefix("generator.", arrays),
        "card": MODEL_CARD_SCHEMA.decode_record(fields["about"]),
        "thumbnail": arrays.get("thumbnail"),
        "tag_predictor": tag_predictor,
    }


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelFile(ABC):
    """The contents of a model file of either kind.

    Attributes:
        weights: The generator's parameters, by "<layer>.weight" and "<layer>.bias".
        card: Descriptive metadata.
        thumbnail: (128, 128, 4) RGBA preview image.
        tag_predictor: Predicts the tags of a latent, if the training set had any.
    """

    weights: Mapping[str, FloatArray]
    card: ModelCard = field(default_factory=ModelCard)
    thumbnail: NDArray[np.uint8] | None = None
    tag_predictor: TagPredictor | None = None

    def _check_array_shapes(self, layers: dict[str, LinearLayer], tag_input_width: int) -> None:
        check_layer_shapes(layers, self.weights)
        if predictor := self.tag_predictor:
            predictor.network.check_widths("tags", tag_input_width, predictor.value_count)
        if self.thumbnail is not None:
            check_array_shape("thumbnail", self.thumbnail, THUMBNAIL_SHAPE)

    @abstractmethod
    def serialise_hashed_entries(self) -> tuple[dict[str, Any], NamedArrays]:
        """Return the header fields and arrays that determine the shape of each seed."""

    def serialise_metadata(self) -> tuple[dict[str, Any], NamedArrays]:
        """Return the remaining header fields and arrays, which `hash` does not cover."""
        arrays: NamedArrays = {} if self.thumbnail is None else {"thumbnail": self.thumbnail}
        fields: dict[str, Any] = {"about": MODEL_CARD_SCHEMA.encode_record(self.card)}
        if self.tag_predictor:
            fields["tags"] = self.tag_predictor.vocabulary
            arrays |= encode_network(self.tag_predictor.network, "tags.network.")
        return fields, arrays

    @cached_property
    def hash(self) -> str:
        """16 hex digits that change with the weights, but not with the file name or metadata."""
        fields, arrays = self.serialise_hashed_entries()
        digest = hashlib.sha256(repr(fields.get("metres_per_unit")).encode())
        for name in sorted(arrays):
            digest.update(name.encode() + arrays[name].tobytes())
        return digest.hexdigest()[:HASH_DIGIT_COUNT]

    def to_bytes(self) -> bytes:
        """Serialise the whole file."""
        fields, arrays = self.serialise_hashed_entries()
        metadata_fields, metadata_arrays = self.serialise_metadata()
        return MODEL_FORMAT.pack_content(fields | metadata_fields, arrays | metadata_arrays)


def check_zero_fill(arrays: NamedArrays) -> None:
    """Raise ValueError if an array is evidently zero-filled. For files without a checksum."""
    for name, array in arrays.items():
        if name.endswith("prior.neighbours"):
            # The indices in one row are distinct.
            is_damaged = array.shape[-1] > 1 and not array.any(-1).all()
        elif name == "sphere" or name.endswith(".weight"):
            # The refiner's last layer is initialised to zero.
            is_damaged = name != "generator.refiner.out.weight" and (
                not array.any() or bytes(ZERO_FILL_BYTES) in array.tobytes()
            )
        elif name.endswith(("prior.means", "part_examples")):
            # A standard normal prior has one mean, at zero.
            is_damaged = bytes(ZERO_FILL_BYTES) in array.tobytes()
        else:
            continue
        if is_damaged:
            raise ValueError(f"'{name}' is filled with zeros; copy or download the file again")


def select_by_prefix(prefix: str, arrays: NamedArrays) -> NamedArrays:
    """Return the `arrays` whose names start with `prefix`, with that prefix removed."""
    return {
        name.removeprefix(prefix): array
        for name, array in arrays.items()
        if name.startswith(prefix)
    }
