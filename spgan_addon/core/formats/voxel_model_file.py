"""The file of a voxel model. docs/formats.md describes the format."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..common.array_types import FloatArray
from ..common.container import NamedArrays, check_array_shape
from ..common.schema import Field, Schema
from ..networks.prior import Prior
from ..networks.voxel_condition import MAX_LOG_PROPORTION
from ..networks.voxel_generator import VoxelArchitecture
from .model_file import ModelFile, decode_common_entries, decode_prior, encode_prior

VOXEL_ARCHITECTURE_SCHEMA = Schema(
    VoxelArchitecture,
    Field("decoder", "decoder"),
    Field("code_size", "latent_size"),
    Field("classes", "classes"),
    Field("box", "box"),
    Field("width", "width", omit_none=True),
)


@dataclass(frozen=True, eq=False)
class VoxelCategory:
    """One category of a voxel model.

    Attributes:
        prior: The distribution that seeds sample their latents from.
        size: (3,) default box size in metres.
        proportion_bounds: (2, 3) minimum and maximum log proportions in the training data.
    """

    prior: Prior
    size: FloatArray
    proportion_bounds: FloatArray


@dataclass(frozen=True, eq=False)
class VoxelModelFile(ModelFile):
    """The contents of a voxel model's file. `categories` is in the order of the class input."""

    architecture: VoxelArchitecture
    categories: dict[str, VoxelCategory]

    def __post_init__(self) -> None:
        tag_input_width = self.architecture.latent_size + len(self.categories)
        self._check_array_shapes(self.architecture.build_layer_table(), tag_input_width)
        if not self.categories or self.architecture.classes not in (0, len(self.categories)):
            raise ValueError(
                f"'classes' has {len(self.categories)} names; expected "
                f"{self.architecture.classes or 'at least 1'}"
            )
        for name, category in self.categories.items():
            check_array_shape(name, category.prior.deviation, (self.architecture.latent_size,))
            check_array_shape(name, category.size, (3,))
            check_array_shape(name, category.proportion_bounds, (2, 3))
            if category.size.min() <= 0:
                raise ValueError(f"class '{name}': 'size' must be positive, got {category.size}")
            if np.abs(category.proportion_bounds).max() > MAX_LOG_PROPORTION:
                raise ValueError(
                    f"class '{name}': 'known' must be within ±{MAX_LOG_PROPORTION}, "
                    f"got {category.proportion_bounds.tolist()}"
                )

    def serialise_hashed_entries(self) -> tuple[dict[str, Any], NamedArrays]:
        fields = {
            "kind": "voxels",
            "architecture": VOXEL_ARCHITECTURE_SCHEMA.encode_record(self.architecture),
        }
        arrays = {f"generator.{name}": weight for name, weight in self.weights.items()}
        for index, category in enumerate(self.categories.values()):
            arrays |= encode_prior(category.prior, f"class.{index}.prior.")
            arrays |= {
                f"class.{index}.size": category.size,
                f"class.{index}.known": category.proportion_bounds,
            }
        return fields | {"classes": list(self.categories)}, arrays

    @classmethod
    def decode_entries(cls, fields: dict[str, Any], arrays: NamedArrays) -> Self:
        """Build and validate the contents from a file's header `fields` and `arrays`."""
        categories = {
            str(name): VoxelCategory(
                decode_prior(arrays, f"class.{index}.prior."),
                arrays[f"class.{index}.size"].astype(np.float32),
                arrays[f"class.{index}.known"].astype(np.float32),
            )
            for index, name in enumerate(fields["classes"])
        }
        return cls(
            VOXEL_ARCHITECTURE_SCHEMA.decode_record(fields["architecture"]),
            categories,
            **decode_common_entries(fields, arrays),
        )
