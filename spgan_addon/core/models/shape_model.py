"""What point models and voxel models have in common."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.array_types import FloatArray
from ..common.errors import SpganError
from ..formats.point_model_file import PointModelFile
from ..formats.voxel_model_file import VoxelModelFile
from ..networks.predictors import TagColumns, TagVocabulary
from ..runtime.backend_runner import NumpyRunner
from ..runtime.device import InferenceDevice
from ..runtime.device_runner import DeviceRunner
from ..runtime.runner import Runner


class ShapeModel(ABC):
    """A loaded model. It runs on `device`, or on numpy if that is None.

    Attributes:
        kind: The kind that its file states.
        name: Its name in lists and messages.
        file: The contents of its file.
        categories: The names of its categories. A point model has none.
        runner: Runs its generator.
    """

    kind: ClassVar[Literal["points", "voxels"]]

    def __init__(
        self, name: str, file: PointModelFile | VoxelModelFile, device: InferenceDevice | None
    ) -> None:
        self.name = name
        self.file = file
        self.categories: list[str] = []
        self._numpy_runner = NumpyRunner(file)
        self.runner: Runner = (
            self._numpy_runner if device is None else DeviceRunner(device, file, self._numpy_runner)
        )

    @property
    def hash(self) -> str:
        """The hash of the weights, which a recipe stores to identify its model."""
        return self.file.hash

    @property
    def tag_vocabulary(self) -> TagVocabulary:
        """The values of each tag key. It is empty if the model was trained without tags."""
        return self.file.tag_predictor.vocabulary if self.file.tag_predictor else {}

    def predict_tag_probabilities(self, base_latents: ArrayLike) -> dict[str, FloatArray]:
        """Return, by key, the (S, values) probabilities of the values in `tag_vocabulary`.

        Args:
            base_latents: (S, base_latent_size), as for `generate_batch`.
        """
        count = len(np.atleast_2d(base_latents))
        array = self._validate_latents(base_latents, (count, self.base_latent_size))
        predictor = self.file.tag_predictor
        if predictor is None:
            return {}
        # A voxel model's tags do not depend on the box, which ends its conditioning vector.
        return predictor.predict_probabilities(array[:, : predictor.network.input_width])

    def predict_tags(self, base_latents: ArrayLike) -> TagColumns:
        """Return, by key, the (S,) most probable values for (S, base_latent_size) `base_latents`.

        The value is "" where a key does not apply to the shape's category.
        """
        return {
            key: np.array(self.tag_vocabulary[key])[probabilities.argmax(1)]
            for key, probabilities in self.predict_tag_probabilities(base_latents).items()
        }

    @property
    @abstractmethod
    def base_latent_size(self) -> int:
        """The length of a recipe's base latent."""

    @abstractmethod
    def resolve_category(self, name: str | None) -> str:
        """Return the category `name` as the model spells it, or "" if it has no categories."""

    @abstractmethod
    def get_default_size(self, category: str | None = None) -> FloatArray:
        """Return the (3,) size of a typical shape, in metres."""

    @abstractmethod
    def latent(self, seed: int, *, variety: float = 1.0) -> FloatArray:
        """Return the latent of `seed`. `variety` goes from 0 (typical) to 2 (unusual)."""

    @abstractmethod
    def generate(
        self, seed: int | None = None, *, latents: ArrayLike | None = None, variety: float = 1.0
    ) -> NDArray[Any]:
        """Return the shape of either `seed` or `latents`."""

    @abstractmethod
    def generate_batch(self, base_latents: FloatArray) -> FloatArray:
        """Return the points or the densities of S recipes from their (S, size) base latents."""

    def _check_seed_or_latents(self, seed: int | None, latents: ArrayLike | None) -> None:
        if (seed is None) == (latents is None):
            actual = "neither" if seed is None else "both"
            raise SpganError(f"expected either a seed or latents, got {actual}")

    def _validate_latents(self, latents: ArrayLike | None, *shapes: tuple[int, ...]) -> FloatArray:
        """Return `latents` as float32 if they are finite and have one of `shapes`."""
        array = np.asarray(latents, np.float32)
        if array.shape not in shapes:
            expected = " or ".join(map(str, shapes))
            raise SpganError(
                f"latents of '{self.name}' must have the shape {expected}, got {array.shape}"
            )
        if not np.isfinite(array).all():
            raise SpganError(f"latents of '{self.name}' must be finite, got NaN or infinity")
        return array

    def _check_finite_output(self, output: FloatArray) -> None:
        if not np.isfinite(output).all():
            raise SpganError(
                f"model '{self.name}' overflowed; its weights or the latents are too large"
            )
