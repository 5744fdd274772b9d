"""Fitting a model's latent and a similarity transform to a given mesh or point cloud."""

from collections.abc import Generator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from .common.array_types import FloatArray, IntArray
from .common.blas import matmul_transposed
from .common.blas_threads import limit_blas_threads, map_in_threads
from .common.errors import SpganError
from .common.steps import run_to_completion
from .exploring import (
    compute_principal_axes,
    estimate_jacobian,
    generate_subsampled_shapes,
    sample_latent_space,
    solve_damped_least_squares,
)
from .geometry.point_cloud import (
    build_kd_tree,
    compute_kd_tree_order,
    sample_points_evenly,
    select_spaced_indices,
)
from .geometry.topology import sum_by_label
from .models.point_model import PointModel
from .recipe import BaseShape, Recipe

MIN_VERTEX_COUNT = 4
YAW_COUNT = 24
HISTOGRAM_BINS = 10
# The side of the histogram's cube, in root-mean-square radii of the cloud.
HISTOGRAM_EXTENT = 3.6
JACOBIAN_POINT_COUNT = 64
# The sphere points and the target's points that a coarse round compares.
COARSE_POINT_COUNT = 512
COARSE_TARGET_POINT_COUNT = 1024
# Nearest-neighbour residuals underestimate the distance, so a longer step is tried first.
STEP_LENGTHS = (2.0, 0.8)
# Yaw, log scale and three translations.
POSE_PARAMETER_COUNT = 5
# Keeps the latent where the model generates plausible shapes.
PRIOR_WEIGHT = 0.001


class _Round(NamedTuple):
    """The best `candidate_count` candidates each take `step_count` steps from each Jacobian."""

    candidate_count: int
    jacobian_count: int
    step_count: int
    is_coarse: bool


SCHEDULE = (_Round(6, 1, 1, True), _Round(2, 2, 2, True), _Round(1, 3, 2, False))
GRAPH_MODEL_SCHEDULE = (_Round(2, 1, 1, False), _Round(1, 1, 3, False))


class Match(NamedTuple):
    """A recipe, the (4, 4) `matrix` from its points to the target, and the transformed `points`."""

    recipe: Recipe
    matrix: FloatArray
    points: FloatArray


class _Candidate(NamedTuple):
    """`coordinates` is the latent's total displacement along the principal axes."""

    loss: float
    latent: FloatArray
    yaw: float
    scale: float
    translation: FloatArray
    coordinates: FloatArray
    damping: float = 0.1

    def transform_points(self, points: FloatArray) -> FloatArray:
        rotated = self.scale * points @ _build_rotation(self.yaw)
        return np.asarray(rotated + self.translation, np.float32)

    def apply_step(self, step: FloatArray, axes: FloatArray) -> "_Candidate":
        latent_step = step[:-POSE_PARAMETER_COUNT]
        yaw_step, log_scale_step, *translation_step = step[-POSE_PARAMETER_COUNT:]
        return self._replace(
            latent=(self.latent + latent_step @ axes).astype(np.float32),
            coordinates=self.coordinates + latent_step,
            yaw=self.yaw + yaw_step,
            scale=self.scale * np.exp(log_scale_step),
            translation=self.translation + np.array(translation_step),
        )


class _Evaluation(NamedTuple):
    """A candidate's (N, 3) untransformed points, summed residuals, (N,) weights and loss."""

    points: FloatArray
    residuals: FloatArray
    weights: FloatArray
    loss: float


def _build_rotation(yaw: float) -> FloatArray:
    """Return the (3, 3) rotation about Z that acts on row vectors."""
    cos = np.cos(yaw)
    sin = np.sin(yaw)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)


def _compute_centres_and_radii(clouds: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the means and root-mean-square radii of (..., N, 3) `clouds`, with all axes kept."""
    centres = clouds.mean(-2, keepdims=True)
    squared_distances = ((clouds - centres) ** 2).sum(-1, keepdims=True)
    return centres, np.sqrt(squared_distances.mean(-2, keepdims=True))


def _compute_histograms(clouds: FloatArray) -> FloatArray:
    """Return square roots of occupancy histograms. A dot product of two is their similarity."""
    bins = HISTOGRAM_BINS
    centres, radii = _compute_centres_and_radii(clouds)
    positions = ((clouds - centres) / radii / HISTOGRAM_EXTENT + 0.5) * bins
    bin_indices = positions.astype(int).clip(0, bins - 1) @ np.array([bins**2, bins, 1])
    counts = [np.bincount(indices, minlength=bins**3) for indices in bin_indices]
    grids = np.array(counts, np.float32).reshape(-1, bins, bins, bins) / clouds.shape[1]
    return np.sqrt(ndimage.gaussian_filter(grids, (0, 0.5, 0.5, 0.5))).reshape(len(clouds), -1)


@lru_cache(maxsize=8)
def _compute_sample_histograms(model: PointModel) -> FloatArray:
    return _compute_histograms(sample_latent_space(model).shapes)


@limit_blas_threads()
def _select_initial_candidates(
    model: PointModel, target: FloatArray, count: int, yaw_count: int
) -> list[_Candidate]:
    """Return the `count` pairs of a prior sample and a yaw that are most similar to `target`."""
    latents, shapes, _ = sample_latent_space(model)
    yaws = [2 * np.pi * index / yaw_count for index in range(yaw_count)]
    rotated_targets = np.array([target @ _build_rotation(yaw).T for yaw in yaws])
    similarity = matmul_transposed(
        _compute_histograms(rotated_targets), _compute_sample_histograms(model)
    )
    target_radius = _compute_centres_and_radii(target)[1]
    candidates = []
    for rank in range(count):
        yaw_index, sample_index = np.unravel_index(similarity.argmax(), similarity.shape)
        similarity[:, sample_index] = 0
        if yaw_count > 1 and rank >= count // 2 - 1:  # The second half uses other yaws.
            similarity[np.arange(yaw_index - 2, yaw_index + 3) % yaw_count] = 0
        centre, radius = _compute_centres_and_radii(shapes[sample_index])
        candidate = _Candidate(
            loss=np.inf,
            latent=latents[sample_index],
            yaw=yaws[yaw_index],
            scale=(target_radius / radius).item(),
            translation=np.zeros(3),
            coordinates=np.zeros(len(compute_principal_axes(model))),
        )
        translation = target.mean(0) - candidate.transform_points(centre)[0]
        candidates.append(candidate._replace(translation=translation))
    return candidates


class _ChamferOptimiser:
    """Minimises the symmetric Chamfer distance between a model's shape and (M, 3) `target`."""

    def __init__(self, model: PointModel, target: FloatArray, is_coarse: bool) -> None:
        self.model = model
        self.is_coarse = is_coarse
        count = min(len(target), COARSE_TARGET_POINT_COUNT) if is_coarse else len(target)
        self.target = target[
            compute_kd_tree_order(target)[select_spaced_indices(len(target), count)]
        ]
        self._target_tree = build_kd_tree(self.target)

    def _generate_points(self, latent: FloatArray) -> FloatArray:
        if self.is_coarse:
            return np.asarray(
                generate_subsampled_shapes(self.model, latent[None], COARSE_POINT_COUNT)[0][0]
            )
        return self.model.generate(latents=latent)

    def _evaluate_candidate(self, candidate: _Candidate) -> _Evaluation:
        model_points = self._generate_points(candidate.latent)
        points = candidate.transform_points(model_points)
        (forward_distances, target_indices), (backward_distances, point_indices) = map_in_threads(
            lambda query: query(),
            (
                lambda: self._target_tree.query(points),
                lambda: build_kd_tree(points).query(self.target),
            ),
        )
        backward_weight = len(points) / len(self.target)
        backward_offsets = backward_weight * (self.target - points.take(point_indices, 0))
        residuals = self.target.take(target_indices, 0) - points
        residuals += sum_by_label(point_indices, backward_offsets, len(points))
        weights = 1 + backward_weight * np.bincount(point_indices, minlength=len(points))
        loss = (forward_distances**2).sum() + backward_weight * (backward_distances**2).sum()
        # A coarse point stands for several, so that the prior and the damping keep their weight.
        point_weight = len(self.model.sphere) / len(points)
        loss = point_weight * loss + PRIOR_WEIGHT * (candidate.coordinates**2).sum()
        return _Evaluation(
            model_points, point_weight * residuals, point_weight * weights, float(loss)
        )

    def _compute_step(
        self, candidate: _Candidate, evaluation: _Evaluation, slopes: FloatArray
    ) -> FloatArray:
        """Solve for a step in the model's frame, given the (A, N, 3) `slopes` of its points."""
        rotation = _build_rotation(candidate.yaw)
        points = evaluation.points
        translations = np.broadcast_to(rotation.T[:, None] / candidate.scale, (3, *points.shape))
        pose_rows = np.array([np.cross((0, 0, 1), points), points, *translations], np.float32)
        root_weights = np.sqrt(evaluation.weights)[:, None]
        jacobian = np.concatenate([slopes, pose_rows]).reshape(-1, points.size)
        jacobian *= (candidate.scale * root_weights).repeat(3).astype(np.float32)
        return solve_damped_least_squares(
            jacobian,
            matmul_transposed(evaluation.residuals / root_weights, rotation).ravel(),
            candidate.damping + PRIOR_WEIGHT,
            np.append(-PRIOR_WEIGHT * candidate.coordinates, np.zeros(POSE_PARAMETER_COUNT)),
        )

    @limit_blas_threads()
    def refine_candidate(self, candidate: _Candidate, schedule: _Round) -> _Candidate:
        """Run Levenberg-Marquardt over the latent, yaw, scale and translation."""
        axes = compute_principal_axes(self.model)
        evaluation = self._evaluate_candidate(candidate)
        for iteration in range(schedule.jacobian_count * schedule.step_count):
            if iteration % schedule.step_count == 0:
                jacobian = estimate_jacobian(self.model, candidate.latent, JACOBIAN_POINT_COUNT)
                slopes = jacobian.extend_slopes(evaluation.points, jacobian.points)
            step = self._compute_step(candidate, evaluation, slopes)
            for length in STEP_LENGTHS:
                trial = candidate.apply_step(length * step, axes)
                trial_evaluation = self._evaluate_candidate(trial)
                if trial_evaluation.loss < evaluation.loss:
                    candidate = trial._replace(damping=candidate.damping / 2)
                    evaluation = trial_evaluation
                    break
            else:
                candidate = candidate._replace(damping=candidate.damping * 8)
        return candidate._replace(loss=evaluation.loss)


def match(
    model: PointModel,
    vertices: ArrayLike,
    triangles: IntArray | None = None,
    any_heading: bool = True,
) -> Match:
    """Find the shape of `model` that is closest to a mesh or point cloud.

    Args:
        model: The model to search.
        vertices: (V, 3) positions with Z up, at any location and scale.
        triangles: (T, 3) vertex indices, or None for a point cloud.
        any_heading: Search all rotations about Z. If False, start with the front towards -Y.
    """
    return run_to_completion(match_in_steps(model, vertices, triangles, any_heading))


def match_in_steps(
    model: PointModel, vertices: ArrayLike, triangles: IntArray | None, any_heading: bool = True
) -> Generator[float, None, Match]:
    """Return the result of `match`, and yield the completed fraction before each step."""
    positions = np.asarray(vertices, float)
    if positions.ndim != 2 or positions.shape[1] != 3 or len(positions) < MIN_VERTEX_COUNT:
        raise SpganError(
            f"a match needs at least {MIN_VERTEX_COUNT} points: vertices must have shape (N, 3), "
            f"got {positions.shape}"
        )
    if not np.isfinite(positions).all():
        raise SpganError(f"vertices must be finite, got {positions[~np.isfinite(positions)][0]}")
    target = sample_points_evenly(positions, triangles)
    centre = target.mean(0)
    radius = float(np.linalg.norm(target - centre, axis=1).max())
    if not radius > 0:
        raise SpganError("the target has no size: all its vertices are at one position")
    target = ((target - centre) / radius).astype(np.float32)
    schedule = SCHEDULE if model.supports_arbitrary_sphere_points else GRAPH_MODEL_SCHEDULE
    yaw_count = YAW_COUNT if any_heading else 1
    candidates = _select_initial_candidates(model, target, schedule[0].candidate_count, yaw_count)
    for stage_index, stage in enumerate(schedule):
        optimiser = _ChamferOptimiser(model, target, stage.is_coarse)
        refine_candidate = partial(optimiser.refine_candidate, schedule=stage)
        del candidates[stage.candidate_count :]
        # A step refines all of a coarse round's candidates, if threads can run the model.
        is_parallel = stage.is_coarse and not model.runner.uses_worker
        step_size = len(candidates) if is_parallel else 1
        for start in range(0, len(candidates), step_size):
            yield (stage_index + start / len(candidates)) / len(schedule)
            step = slice(start, start + step_size)
            candidates[step] = map_in_threads(refine_candidate, candidates[step])
        candidates.sort(key=lambda candidate: candidate.loss)
    best = candidates[0]
    points = model.generate(latents=best.latent)
    floor_origin = best.transform_points(np.array([[0, 0, points[:, 2].min()]]))[0]
    scale = radius * best.scale / model.predict_scale(best.latent)
    matrix = np.eye(4)
    matrix[:3, :3] = _build_rotation(best.yaw).T * scale
    matrix[:3, 3] = centre + radius * floor_origin
    recipe = Recipe(model.name, model.hash, BaseShape(best.latent))
    return Match(recipe, matrix, centre + radius * best.transform_points(points))
