"""A loaded voxel model: a seed, a category and a box to a grid."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.errors import SpganError
from ..formats.voxel_model_file import VoxelCategory, VoxelModelFile
from ..geometry import boxes
from ..networks import voxel_generator
from ..networks.voxel_condition import BOX_FIELD_COUNT, SWAP_XY, VoxelCondition
from ..runtime.device import InferenceDevice
from .shape_model import ShapeModel

DEFAULT_CATEGORY = "chair"
# Both are differences of log proportions, so approximately fractions of a side's length.
PROPORTION_TOLERANCE = 0.05
MIN_ROTATION_GAIN = 0.05
PROJECTION_ITERATION_COUNT = 20


class ClampedProportions(NamedTuple):
    """A box's proportions, limited to the range that a category was trained on.

    Attributes:
        log_proportions: (3,) logarithms of the sides, with mean 0.
        is_rotated: Whether the shape is rotated by 90 degrees, to face -X, because the box is
            closer to that range with x and y swapped.
        is_within_range: Whether the requested proportions were already in that range.
    """

    log_proportions: FloatArray
    is_rotated: bool
    is_within_range: bool


class VoxelModel(ShapeModel):
    """A 3D-BBGAN model. A recipe's base latent is a conditioning vector: see `VoxelCondition`.

    Attributes:
        threshold: The density above which a voxel is occupied.
        conditioning_size: The length of a conditioning vector.
    """

    kind = "voxels"
    file: VoxelModelFile

    def __init__(
        self, name: str, file: VoxelModelFile, device: InferenceDevice | None = None
    ) -> None:
        super().__init__(name, file, device)
        self.categories = list(file.categories)
        self.threshold = voxel_generator.OCCUPANCY_THRESHOLD
        self.conditioning_size = (
            file.architecture.latent_size + len(self.categories) + BOX_FIELD_COUNT
        )

    @property
    def base_latent_size(self) -> int:
        return self.conditioning_size

    def resolve_category(self, name: str | None) -> str:
        """Return the model's spelling of `name`. The default is chair, or else the first one."""
        if not name:
            return DEFAULT_CATEGORY if DEFAULT_CATEGORY in self.categories else self.categories[0]
        if name in self.categories:
            return name
        spellings = {_normalise_name(category): category for category in self.categories}
        if _normalise_name(name) not in spellings:
            names = ", ".join(self.categories)
            raise SpganError(f"'{self.name}' has no class '{name}'; its classes are: {names}")
        return spellings[_normalise_name(name)]

    def _get_category_record(self, name: str | None) -> VoxelCategory:
        return self.file.categories[self.resolve_category(name)]

    def latent(self, seed: int, category: str | None = None, variety: float = 1.0) -> FloatArray:
        """Return the latent of `seed` in the prior of `category`. `variety` goes from 0 to 2."""
        return self._get_category_record(category).prior.sample_latent(seed, variety)

    def sample_conditioning_vectors(
        self,
        seeds: Iterable[int],
        category: str | None = None,
        size: ArrayLike | None = None,
        variety: float = 1.0,
    ) -> FloatArray:
        """Return the (S, conditioning_size) vectors of `seeds`, for one category and box."""
        latents = self._get_category_record(category).prior.sample_latents(seeds, variety)
        template = self.build_conditioning_vector(np.zeros(latents.shape[1]), category, size)
        vectors = np.tile(template, (len(latents), 1))
        self.decode_condition(vectors).latent[:] = latents
        return vectors

    def get_default_size(self, category: str | None = None) -> FloatArray:
        return self._get_category_record(category).size

    def clamp_to_trained_proportions(
        self, category: str | None, size: ArrayLike
    ) -> ClampedProportions:
        """Return the proportions nearest to those of (3,) `size` that `category` was trained on."""
        requested = boxes.compute_log_proportions(boxes.validate_box_size(size))
        bounds = self._get_category_record(category).proportion_bounds
        clamped, error = _project_proportions(requested, bounds)
        rotated, rotated_error = _project_proportions(requested, bounds[:, SWAP_XY])
        if error > rotated_error + MIN_ROTATION_GAIN:
            return ClampedProportions(rotated, True, rotated_error < PROPORTION_TOLERANCE)
        return ClampedProportions(clamped, False, error < PROPORTION_TOLERANCE)

    def build_conditioning_vector(
        self, latent: ArrayLike | None, category: str | None, size: ArrayLike | None
    ) -> FloatArray:
        """Return the conditioning vector of `latent`. A `size` of None is the category's own."""
        category = self.resolve_category(category)
        latent = self._validate_latents(latent, (self.file.architecture.latent_size,))
        box = self.clamp_to_trained_proportions(
            category, self.get_default_size(category) if size is None else size
        )
        return VoxelCondition(
            latent=latent,
            category_weights=np.array([name == category for name in self.categories], np.float32),
            rotation_weight=np.array([box.is_rotated], np.float32),
            log_proportions=box.log_proportions,
        ).encode_vector()

    def decode_condition(self, vector: FloatArray) -> VoxelCondition:
        """Return the fields of a conditioning `vector`."""
        return VoxelCondition.decode_vector(self.file.architecture, vector)

    def decode_category(self, vector: FloatArray) -> str:
        """Return the category that has the largest weight in a conditioning `vector`."""
        return self.categories[int(self.decode_condition(vector).category_weights.argmax())]

    def compute_cell_counts(self, vector: FloatArray) -> IntArray:
        """Return the (3,) sides, in grid cells, of the box of a conditioning `vector`."""
        return self.decode_condition(vector).cell_counts

    def generate_density(self, vector: FloatArray) -> FloatArray:
        """Return the float32 (32, 32, 32) density of a conditioning `vector`."""
        return self.convert_logits_to_density(self.runner.run_batch(vector[None])[0], vector)

    def generate_batch(self, base_latents: FloatArray) -> FloatArray:
        """Return the (S, 32, 32, 32) densities of (S, conditioning_size) conditioning vectors."""
        logits = self.runner.run_batch(base_latents)
        return np.stack(list(map(self.convert_logits_to_density, logits, base_latents)))

    def convert_logits_to_density(self, logits: FloatArray, vector: FloatArray) -> FloatArray:
        """Return the density from the generator's (32, 32, 32) `logits` for `vector`."""
        self._check_finite_output(logits)
        condition = self.decode_condition(vector)
        if condition.is_rotated:
            # The rotation reverses an axis, which shifts a box of odd length by one cell.
            logits = np.roll(np.rot90(logits, -1), -(condition.cell_counts[1] % 2), 1)
        backend = self._numpy_runner.backend
        return np.asarray(voxel_generator.compute_density(self.file.architecture, backend, logits))

    def generate(
        self,
        seed: int | None = None,
        category: str | None = None,
        size: ArrayLike | None = None,
        latents: ArrayLike | None = None,
        variety: float = 1.0,
    ) -> BoolArray:
        """Return the (32, 32, 32) occupancy of cubic voxels, indexed x, y, z.

        Args:
            seed: The seed of the latent. Give either this or `latents`.
            category: One of `categories`, or None for the default.
            size: The (3,) sides of the box, or None for the category's own.
            latents: One (latent_size,) latent.
            variety: The variety of `seed`, from 0 (typical) to 2 (unusual).
        """
        self._check_seed_or_latents(seed, latents)
        latent = latents if seed is None else self.latent(seed, category, variety)
        return (
            self.generate_density(self.build_conditioning_vector(latent, category, size))
            > self.threshold
        )


def _project_proportions(requested: FloatArray, bounds: FloatArray) -> tuple[FloatArray, float]:
    """Project (3,) log proportions alternately onto (2, 3) `bounds` and onto a mean of 0.

    Returns the result, and its largest difference from `requested`.
    """
    lower, upper = bounds
    proportions = requested
    for _ in range(PROJECTION_ITERATION_COUNT):
        proportions = proportions.clip(lower, upper)
        proportions -= proportions.mean()
    return proportions, float(np.abs(proportions - requested).max())


def _normalise_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
