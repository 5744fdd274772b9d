"""A loaded point model: seeds to latents, and latents to points."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..common.array_types import FloatArray, IntArray
from ..formats.point_model_file import PointModelFile
from ..geometry.sphere import MIRROR_X, append_mirror_image, compute_correspondence_colours
from ..runtime.device import InferenceDevice
from .shape_model import ShapeModel

# Views a row of three float32 values as one element, which `np.unique` sorts quickly.
ROW_DTYPE = "V12"


class PointModel(ShapeModel):
    """An SP-GAN model. Its points are in model units, with Z up and the front towards -Y.

    Attributes:
        sphere: The (N, 3) sphere points, one for each output point.
        generated_sphere: Those that the generator evaluates: the first half, if it is mirrored.
        colours: The (N, 4) colours that show which points correspond between shapes.
        supports_arbitrary_sphere_points: Whether `generate_at_sphere_points` is available.
    """

    kind = "points"
    file: PointModelFile

    def __init__(
        self, name: str, file: PointModelFile, device: InferenceDevice | None = None
    ) -> None:
        super().__init__(name, file, device)
        self.sphere = file.sphere
        self.generated_sphere = file.generated_sphere
        self.colours = compute_correspondence_colours(file.sphere, file.architecture.mirror)
        # Graph blocks need the neighbours that they were trained with.
        self.supports_arbitrary_sphere_points = file.architecture.block == "mlp"

    @property
    def base_latent_size(self) -> int:
        return self.file.architecture.latent_size

    def resolve_category(self, name: str | None) -> str:
        return ""

    def get_default_size(self, category: str | None = None) -> FloatArray:
        return np.ptp(self.generate_grounded_points(self.latent(0, variety=0.0)), axis=0)

    def latent(self, seed: int, variety: float = 1.0) -> FloatArray:
        """Return the latent of `seed`. `variety` goes from 0 (typical) to 2 (unusual)."""
        return self.file.prior.sample_latent(seed, variety)

    def sample_latents(self, seeds: Iterable[int], variety: float = 1.0) -> FloatArray:
        """Return the (S, latent_size) latents of `seeds`, equal to `latent`'s up to rounding."""
        return self.file.prior.sample_latents(seeds, variety)

    def predict_scales(self, latents: FloatArray) -> FloatArray:
        """Return the (S,) metres per model unit of the shapes of (S, latent_size) `latents`."""
        scales = np.full(len(latents), self.file.metres_per_unit, np.float32)
        predictor = self.file.size_predictor
        return scales if predictor is None else scales * predictor.predict_ratios(latents)

    def predict_scale(self, latent: FloatArray) -> float:
        """Return the metres per model unit of the shape of one (latent_size,) `latent`."""
        return float(self.predict_scales(latent[None])[0])

    def generate(
        self, seed: int | None = None, latents: ArrayLike | None = None, variety: float = 1.0
    ) -> FloatArray:
        """Return float32 (N, 3) points, approximately within the unit ball.

        Args:
            seed: The seed of the latent. Give either this or `latents`.
            latents: One (latent_size,) latent, or (N, latent_size) for one per sphere point.
            variety: The variety of `seed`, from 0 (typical) to 2 (unusual).
        """
        self._check_seed_or_latents(seed, latents)
        if seed is not None:
            return self.generate_batch(self.latent(seed, variety)[None])[0]
        latent_size = self.file.architecture.latent_size
        latents = self._validate_latents(latents, (latent_size,), (len(self.sphere), latent_size))
        if latents.ndim == 1:
            return self.generate_batch(latents[None])[0]
        if not self.file.architecture.mirror:
            return self._run_generator(latents[None])[0]
        right, left = np.split(latents, 2)
        halves = self._run_generator(
            right[None] if np.array_equal(left, right) else np.stack([right, left])
        )
        return np.concatenate([halves[0], halves[-1] * MIRROR_X])

    def generate_batch(self, base_latents: FloatArray) -> FloatArray:
        """Return the (S, N, 3) points that `generate` gives for (S, latent_size) latents."""
        points = self._run_generator(np.asarray(base_latents, np.float32)[:, None])
        return append_mirror_image(points) if self.file.architecture.mirror else points

    def _run_generator(self, inputs: FloatArray) -> FloatArray:
        points = self.runner.run_batch(inputs)
        self._check_finite_output(points)
        return points

    def generate_grounded_points(self, latents: ArrayLike) -> FloatArray:
        """Return the (N, 3) points of `latents` in metres, with the lowest at z = 0.

        With one latent per sphere point, the shape has the size of their mean.
        """
        points = self.generate(latents=latents)
        return self.convert_to_grounded_points(points, np.atleast_2d(latents).mean(0))

    def convert_to_grounded_points(self, points: FloatArray, latent: FloatArray) -> FloatArray:
        """Return generated (N, 3) `points` at the size of `latent`, with the lowest at z = 0."""
        points = points * np.float32(self.predict_scale(latent))
        points[:, 2] -= points[:, 2].min()
        return points

    def generate_at_sphere_points(
        self, latent: FloatArray, sphere_points: FloatArray
    ) -> FloatArray:
        """Map any float32 (M, 3) `sphere_points` to (M, 3) points on the shape of `latent`."""
        if not len(sphere_points):
            return sphere_points.copy()
        is_reflected = (sphere_points[:, :1] < 0) & self.file.architecture.mirror
        signs = np.where(is_reflected, MIRROR_X, np.float32(1))
        # A point and its mirror image are evaluated once.
        rows = np.ascontiguousarray(sphere_points * signs)
        _, unique_indices, inverse_indices = np.unique(
            rows.view(ROW_DTYPE), return_index=True, return_inverse=True
        )
        statistics = self.runner.compute_statistics(latent)
        points = self.runner.run_at_points(latent, rows[unique_indices], statistics)
        return points[inverse_indices.ravel()] * signs

    def generate_point_subset(self, latents: FloatArray, indices: IntArray) -> FloatArray:
        """Approximate the (S, M, 3) points of (S, latent_size) `latents`.

        The (M,) `indices` into `generated_sphere` must cover it evenly.
        """
        if self.supports_arbitrary_sphere_points:
            return self.runner.run_on_subset(latents, indices)
        return self.runner.run_batch(latents[:, None])[:, indices]
