"""How a point model's shapes depend on the latent: samples, principal axes and Jacobians."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .common.array_types import FloatArray, IntArray
from .common.blas import matmul_transposed
from .common.blas_threads import limit_blas_threads
from .common.cache import memoise_by_content
from .common.limits import SLIDER_COUNT
from .geometry.nearest_points import search_nearest_indices
from .geometry.point_cloud import compute_kd_tree_order, find_nearest_indices, select_spaced_indices
from .geometry.sphere import append_mirror_image
from .models.point_model import PointModel

SUBSAMPLE_POINT_COUNT = 160
LATENT_SAMPLE_COUNT = 384
AXIS_COUNT = 40
# For a graph model, a subset of the points costs as much as the full shape.
GRAPH_MODEL_SAMPLE_COUNT = 24
GRAPH_MODEL_AXIS_COUNT = 8
# In standard deviations. A long step averages out the generator's high-frequency variation.
FINITE_DIFFERENCE_STEP = 0.12


class LatentSamples(NamedTuple):
    """Samples of a model's prior.

    Attributes:
        latents: (S, latent_size).
        shapes: (S, M, 3) points of each latent at `indices`.
        indices: (M,) sphere indices.
    """

    latents: FloatArray
    shapes: FloatArray
    indices: IntArray


def _generate_at_indices(
    model: PointModel, latents: FloatArray, indices: IntArray
) -> tuple[FloatArray, IntArray]:
    """Return the points at `indices` and any mirror images, and the sphere indices of both."""
    shapes = model.generate_point_subset(latents, indices)
    if not model.file.architecture.mirror:
        return shapes, indices
    mirror_indices = indices + len(model.generated_sphere)
    return append_mirror_image(shapes), np.concatenate([indices, mirror_indices])


def generate_subsampled_shapes(
    model: PointModel, latents: FloatArray, count: int = SUBSAMPLE_POINT_COUNT
) -> tuple[FloatArray, IntArray]:
    """Approximate the shapes of (S, latent_size) `latents` at `count` even sphere points.

    Returns (S, M, 3) points and their (M,) sphere indices. M is 2 * `count` for a mirrored model.
    """
    return _generate_at_indices(model, latents, select_sphere_indices(model, count))


@lru_cache(maxsize=32)
def select_sphere_indices(model: PointModel, count: int) -> IntArray:
    """Return (count,) indices that cover `model.generated_sphere` evenly."""
    order = compute_kd_tree_order(model.generated_sphere)
    return order[select_spaced_indices(len(order), count)]


@lru_cache(maxsize=8)
def _sample_fixed_latents(model: PointModel) -> FloatArray:
    return model.sample_latents(range(LATENT_SAMPLE_COUNT))


@lru_cache(maxsize=8)
@limit_blas_threads()
def compute_principal_axes(model: PointModel) -> FloatArray:
    """Return the prior's (A, latent_size) principal axes, each one standard deviation long."""
    latents = _sample_fixed_latents(model)
    _, singular_values, axes = np.linalg.svd(latents - latents.mean(0), full_matrices=False)
    count = AXIS_COUNT if model.supports_arbitrary_sphere_points else GRAPH_MODEL_AXIS_COUNT
    return np.asarray((axes * singular_values[:, None] / np.sqrt(len(latents)))[:count], np.float32)


@lru_cache(maxsize=8)
def sample_latent_space(model: PointModel) -> LatentSamples:
    """Sample the prior at fixed seeds, and generate a subset of each shape's points."""
    latents = _sample_fixed_latents(model)
    if not model.supports_arbitrary_sphere_points:
        latents = latents[:GRAPH_MODEL_SAMPLE_COUNT]
    return LatentSamples(latents, *generate_subsampled_shapes(model, latents))


class Jacobian(NamedTuple):
    """A shape's derivatives along the A principal axes, at M of its points.

    Attributes:
        indices: The (M,) sphere indices of those points.
        points: Their (M, 3) positions, in model units.
        slopes: (A, M, 3), in model units per standard deviation.
    """

    indices: IntArray
    points: FloatArray
    slopes: FloatArray

    def extend_slopes(self, points: FloatArray, samples: FloatArray) -> FloatArray:
        """Return the (A, N, 3) slopes of the nearest of (M, 3) `samples` to (N, 3) `points`."""
        return self.slopes.take(search_nearest_indices(points, samples), 1)


def estimate_jacobian(
    model: PointModel, latent: FloatArray, sample_count: int, exact_indices: IntArray | None = None
) -> Jacobian:
    """Take forward differences at `sample_count` even sphere points, and at `exact_indices`."""
    indices = select_sphere_indices(model, sample_count)
    if exact_indices is not None:
        indices = np.union1d(indices, exact_indices % len(model.generated_sphere))
    stepped_latents = latent + FINITE_DIFFERENCE_STEP * compute_principal_axes(model)
    shapes, indices = _generate_at_indices(model, np.vstack([latent, stepped_latents]), indices)
    return Jacobian(indices, shapes[0], (shapes[1:] - shapes[0]) / FINITE_DIFFERENCE_STEP)


def solve_damped_least_squares(
    jacobian: FloatArray, residuals: FloatArray, damping: float, bias: FloatArray
) -> FloatArray:
    """Solve (J J^T + damping I) x = J residuals + bias, for J of (unknowns, equations)."""
    jacobian = np.ascontiguousarray(jacobian, np.float32)
    normal_matrix = matmul_transposed(jacobian, jacobian) + damping * np.eye(len(jacobian))
    right_side = matmul_transposed(jacobian, residuals[None].astype(np.float32))[:, 0] + bias
    return np.linalg.solve(normal_matrix, right_side)


class Sliders(NamedTuple):
    """Independent linear coordinates of a latent. Values are derived from it and need no storage.

    Attributes:
        centre: (latent_size,) latent at which every slider is 0.
        directions: (slider_count, latent_size) change of the latent per standard deviation.
        projection: (latent_size, slider_count) pseudo-inverse of `directions`.
    """

    centre: FloatArray
    directions: FloatArray
    projection: FloatArray

    def get_value(self, latent: FloatArray, index: int) -> float:
        """Return the value of slider `index` for `latent`, in standard deviations."""
        return float((latent - self.centre) @ self.projection[:, index])

    def with_value(self, code: FloatArray, number: int, value: float) -> FloatArray:
        """Return the latent `code` with slider `number` at `value` and the others unchanged."""
        difference = value - self.get_value(code, number)
        return np.asarray(code + difference * self.directions[number], np.float32)


@memoise_by_content(64)
@limit_blas_threads()
def sliders(model: PointModel, weights: FloatArray | None = None) -> Sliders:
    """Return the principal directions of variation of the shape, or of (N,) region `weights`."""
    latents, shapes, indices = sample_latent_space(model)
    if weights is not None:
        sample_weights = np.zeros(len(indices), np.float32)
        np.maximum.at(
            sample_weights, find_nearest_indices(model.sphere[indices], model.sphere), weights
        )
        shapes = shapes * sample_weights[:, None]
    centred = (shapes - shapes.mean(0)).reshape(len(latents), -1)
    eigenvectors = np.linalg.eigh(matmul_transposed(centred, centred))[1]
    scores = eigenvectors[:, : -SLIDER_COUNT - 1 : -1] * np.sqrt(len(latents))
    directions = scores.T @ (latents - latents.mean(0)) / len(latents)
    # An eigenvector's sign is arbitrary, and a slider needs the same direction on every machine.
    largest_indices = np.abs(directions).argmax(1)[:, None]
    directions *= np.sign(np.take_along_axis(directions, largest_indices, 1))
    return Sliders(latents.mean(0), directions, np.linalg.pinv(directions))
