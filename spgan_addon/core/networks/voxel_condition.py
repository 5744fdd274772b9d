"""The conditioning vector of a voxel generator. Recipes store it, and the worker receives it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.boxes import compute_cell_counts
from .voxel_generator import VoxelArchitecture, build_box_inputs

SWAP_XY = [1, 0, 2]
MAX_LOG_PROPORTION = 20
# The rotation weight and the three log proportions.
BOX_FIELD_COUNT = 4


@dataclass(frozen=True, eq=False)
class VoxelCondition:
    """Everything that determines a grid. The fields may share leading batch axes.

    Its vector is the fields in order, so vectors interpolate linearly, like point latents.

    Attributes:
        latent: (latent_size,) sample of a category's prior.
        category_weights: (category_count,) one-hot category, or an interpolation of several.
        rotation_weight: (1,) above 0.5 if the shape is rotated by 90 degrees, to face -X.
        log_proportions: (3,) logarithms of the box's sides, with mean 0.
    """

    latent: FloatArray
    category_weights: FloatArray
    rotation_weight: FloatArray
    log_proportions: FloatArray

    @classmethod
    def decode_vector(cls, architecture: VoxelArchitecture, vector: FloatArray) -> Self:
        """Return views of the fields along the last axis of `vector`."""
        latent_end = architecture.latent_size
        box_start = vector.shape[-1] - BOX_FIELD_COUNT
        return cls(
            latent=vector[..., :latent_end],
            category_weights=vector[..., latent_end:box_start],
            rotation_weight=vector[..., box_start : box_start + 1],
            log_proportions=vector[..., box_start + 1 :],
        )

    def encode_vector(self) -> FloatArray:
        """Return the float32 conditioning vector."""
        fields = [self.latent, self.category_weights, self.rotation_weight, self.log_proportions]
        return np.concatenate(fields, -1).astype(np.float32)

    @property
    def is_rotated(self) -> BoolArray:
        """(1,) whether the shape is generated with x and y swapped, and then rotated."""
        return self.rotation_weight > 0.5

    @property
    def cell_counts(self) -> IntArray:
        """(3,) sides of the box, in grid cells."""
        log_proportions = self.log_proportions.clip(-MAX_LOG_PROPORTION, MAX_LOG_PROPORTION)
        return compute_cell_counts(np.exp(log_proportions))


def build_network_inputs(
    architecture: VoxelArchitecture, vectors: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the generator's latents, corners and slice encodings for (S, size) `vectors`."""
    condition = VoxelCondition.decode_vector(architecture, vectors)
    cell_counts = condition.cell_counts
    cell_counts = np.where(condition.is_rotated, cell_counts[:, SWAP_XY], cell_counts)
    # A generator without a class input has only a prior per category.
    class_weights = condition.category_weights[:, : architecture.classes]
    latents = np.concatenate([condition.latent, class_weights], 1)
    return latents, *build_box_inputs(architecture, cell_counts)
