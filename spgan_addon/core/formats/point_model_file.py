"""The file of a point model. docs/formats.md describes the format."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ..common.array_types import BoolArray, FloatArray
from ..common.container import NamedArrays, check_array_shape
from ..common.schema import Field, Schema
from ..geometry.sphere import append_mirror_image
from ..networks.latent_network import LatentNetwork
from ..networks.point_architecture import PointArchitecture
from ..networks.predictors import SizePredictor
from ..networks.prior import Prior
from .model_file import (
    ModelFile,
    decode_common_entries,
    decode_prior,
    encode_network,
    encode_prior,
    select_by_prefix,
)

MAX_SPHERE_POINTS = 16384
MIN_METRES_PER_UNIT = 1e-12
MAX_METRES_PER_UNIT = 1e12
MIN_PART_EXAMPLE_COUNT = 16
PART_EXAMPLE_WIDTH = 7

POINT_ARCHITECTURE_SCHEMA = Schema(
    PointArchitecture,
    Field("code_size", "latent_size"),
    Field("mapping", "mapping", tuple),
    Field("frequencies", "frequencies"),
    Field("block", "block"),
    Field("neighbours", "neighbours"),
    Field("feature_neighbours", "feature_neighbours"),
    Field("adain", "adain"),
    Field("pooling", "pooling"),
    Field("batch_norm", "batch_norm"),
    Field("tail", "tail", tuple),
    Field("refiner", "refiner", tuple),
    Field("mirror", "mirror"),
)


@dataclass(frozen=True, eq=False)
class PointModelFile(ModelFile):
    """The contents of a point model's file.

    Attributes:
        architecture: The generator's hyperparameters.
        sphere: (N, 3) generator inputs on the unit sphere.
        prior: The distribution that seeds sample their latents from.
        metres_per_unit: Scale from generator output to metres, for a shape of typical size.
        parts: (N,) masks of the sphere's points, by part name.
        part_examples: (M, 7) labelled examples, for segmenting a shape into those parts.
        size_predictor: Gives each shape's factor on `metres_per_unit`. Without it, that is 1.
    """

    architecture: PointArchitecture
    sphere: FloatArray
    prior: Prior
    metres_per_unit: float = 1.0
    parts: dict[str, BoolArray] = field(default_factory=dict)
    part_examples: FloatArray | None = None
    size_predictor: SizePredictor | None = None

    def __post_init__(self) -> None:
        latent_size = self.architecture.latent_size
        self._check_array_shapes(self.architecture.build_layer_table(), latent_size)
        if self.size_predictor:
            self.size_predictor.network.check_widths("size", latent_size, 1)
        self._check_sphere()
        means = self.prior.means
        check_array_shape("prior.means", means, (len(means), latent_size))
        if not MIN_METRES_PER_UNIT < self.metres_per_unit < MAX_METRES_PER_UNIT:
            raise ValueError(
                f"'metres_per_unit' must be between {MIN_METRES_PER_UNIT:g} and "
                f"{MAX_METRES_PER_UNIT:g}, got {self.metres_per_unit}"
            )
        for name, mask in self.parts.items():
            check_array_shape(f"part {name}", mask, (len(self.sphere),))
        if self.part_examples is not None:
            row_count = max(len(self.part_examples), MIN_PART_EXAMPLE_COUNT)
            check_array_shape("part_examples", self.part_examples, (row_count, PART_EXAMPLE_WIDTH))

    @property
    def generated_sphere(self) -> FloatArray:
        """The sphere points that the generator evaluates: the first half, if it is mirrored."""
        return self.sphere[: len(self.sphere) // 2] if self.architecture.mirror else self.sphere

    def _check_sphere(self) -> None:
        point_count = len(self.sphere)
        check_array_shape("sphere", self.sphere, (point_count, 3))
        min_point_count = 2 * self.architecture.neighbours + 2
        if not min_point_count <= point_count <= MAX_SPHERE_POINTS:
            raise ValueError(
                f"'sphere' must have {min_point_count} to {MAX_SPHERE_POINTS} points, "
                f"got {point_count}"
            )
        if self.architecture.mirror:
            expected = append_mirror_image(self.generated_sphere)
            if not np.array_equal(self.sphere, expected):
                raise ValueError("the second half of 'sphere' must mirror its first half")

    def serialise_hashed_entries(self) -> tuple[dict[str, Any], NamedArrays]:
        fields = {
            "kind": "points",
            "architecture": POINT_ARCHITECTURE_SCHEMA.encode_record(self.architecture),
            "metres_per_unit": float(self.metres_per_unit),
        }
        arrays = {f"generator.{name}": weight for name, weight in self.weights.items()}
        arrays |= encode_prior(self.prior, "prior.")
        if self.size_predictor:
            arrays |= encode_network(self.size_predictor.network, "size.network.")
            arrays["size.bounds"] = self.size_predictor.bounds
        return fields, arrays | {"sphere": self.sphere}

    def serialise_metadata(self) -> tuple[dict[str, Any], NamedArrays]:
        fields, arrays = super().serialise_metadata()
        arrays |= {f"part.{index}": mask for index, mask in enumerate(self.parts.values())}
        if self.part_examples is not None:
            arrays["part_examples"] = self.part_examples
        return fields | {"parts": list(self.parts)}, arrays

    @classmethod
    def decode_entries(cls, fields: dict[str, Any], arrays: NamedArrays) -> Self:
        """Build and validate the contents from a file's header `fields` and `arrays`."""
        size_predictor = None
        if weights := select_by_prefix("size.network.", arrays):
            size_predictor = SizePredictor(LatentNetwork(weights), arrays["size.bounds"])
        return cls(
            POINT_ARCHITECTURE_SCHEMA.decode_record(fields["architecture"]),
            arrays["sphere"].astype(np.float32),
            decode_prior(arrays, "prior."),
            float(fields["metres_per_unit"]),
            {str(name): arrays[f"part.{index}"] > 0 for index, name in enumerate(fields["parts"])},
            arrays.get("part_examples"),
            size_predictor,
            **decode_common_entries(fields, arrays),
        )
