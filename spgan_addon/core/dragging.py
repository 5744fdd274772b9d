"""Optimising a shape's latents so that handle points reach target positions."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from .common.array_types import FloatArray, IntArray
from .common.blas import matmul_transposed
from .common.blas_threads import limit_blas_threads
from .common.errors import SpganError
from .edits.layer_edits import add_offset_layer
from .exploring import (
    FINITE_DIFFERENCE_STEP,
    compute_principal_axes,
    estimate_jacobian,
    solve_damped_least_squares,
)
from .geometry.point_cloud import compute_bounds_diagonal, is_connected, select_spaced_indices
from .models.point_model import PointModel
from .recipe import Recipe
from .shaping.evaluation import generate_cached_points, points_of

ITERATION_COUNT = 3
STEP_LENGTHS = (1, 0.4)
JACOBIAN_POINT_COUNT = 64
FLOOR_POINT_COUNT = 16
MAX_HANDLE_COUNT = 32
MAX_PIN_COUNT = 96
MAX_FLOOR_PIN_COUNT = 32
FLOOR_HEIGHT_RATIO = 0.02
# Loss weights, relative to a total of 1 for the handles.
REST_WEIGHT = 0.04
LATENT_REGULARISATION = 2e-4
# Fractions of the bounds diagonal: the accepted residual, and the radius of the correcting bend.
RESIDUAL_TOLERANCE_RATIO = 0.005
BEND_RADIUS_RATIO = 0.3


def _offset_latents(recipe: Recipe, offset: FloatArray) -> Recipe:
    """Add `offset` to every latent, so that edited parts follow too."""
    offset = offset.astype(np.float32)
    base = replace(recipe.base, latent=recipe.base.latent + offset)
    layers = tuple(
        replace(layer, latent=layer.latent + offset, origin=layer.origin + offset)
        for layer in recipe.layers
    )
    return replace(recipe, base=base, layers=layers)


def _subsample_indices(indices: IntArray, max_count: int) -> IntArray:
    return indices[select_spaced_indices(len(indices), min(len(indices), max_count))]


def _estimate_grounded_slopes(
    model: PointModel, latent: FloatArray, handles: IntArray
) -> FloatArray:
    """Return the (A, N, 3) derivatives of a shape along the principal axes, in metres."""
    axes = compute_principal_axes(model)
    points = generate_cached_points(model, latent)
    jacobian = estimate_jacobian(model, latent, JACOBIAN_POINT_COUNT, handles)
    # The product rule, since the shape's size also depends on the latent.
    scales = model.predict_scales(np.vstack([latent, latent + FINITE_DIFFERENCE_STEP * axes]))
    size_slopes = (scales[1:] / scales[0] - 1) / FINITE_DIFFERENCE_STEP
    slopes = jacobian.extend_slopes(points, points[jacobian.indices])
    slopes = slopes * scales[0] + size_slopes[:, None, None] * points
    # Subtract the vertical motion of the lowest points, since the shape stays on the floor.
    lowest_indices = np.argsort(points[:, 2])[:FLOOR_POINT_COUNT]
    slopes[..., 2] -= slopes[:, lowest_indices, 2].mean(1, keepdims=True)
    return np.asarray(slopes)


def _optimise_latent_offset(
    model: PointModel, recipe: Recipe, targets: FloatArray, weights: FloatArray, handles: IntArray
) -> FloatArray:
    """Minimise the weighted distances to (N, 3) `targets`, along the principal axes.

    This is Gauss-Newton with one Jacobian, which each evaluation corrects by Broyden's update.
    """
    axes = compute_principal_axes(model)
    factors = (np.sqrt(weights) / model.predict_scale(recipe.base.latent)).repeat(3)

    def compute_residuals(coordinates: FloatArray) -> tuple[FloatArray, float]:
        points = points_of(model, _offset_latents(recipe, coordinates @ axes))
        residuals = ((targets - points).ravel() * factors).astype(np.float32)
        penalty = LATENT_REGULARISATION * (coordinates**2).sum()
        return residuals, float((residuals**2).sum() + penalty)

    slopes = _estimate_grounded_slopes(model, recipe.base.latent, handles)
    jacobian = slopes.reshape(len(axes), -1) * factors.astype(np.float32)
    coordinates = np.zeros(len(axes))
    residuals, loss = compute_residuals(coordinates)
    for _ in range(ITERATION_COUNT if model.supports_arbitrary_sphere_points else 1):
        bias = -LATENT_REGULARISATION * coordinates
        full_step = solve_damped_least_squares(jacobian, residuals, LATENT_REGULARISATION, bias)
        for length in STEP_LENGTHS:
            step = length * full_step
            new_residuals, new_loss = compute_residuals(coordinates + step)
            if new_loss < loss:
                break
        else:
            break
        errors = residuals - new_residuals - matmul_transposed(step[None], jacobian.T)[0]
        jacobian += np.outer((step / (step @ step)).astype(np.float32), errors)
        coordinates = coordinates + step
        residuals = new_residuals
        loss = new_loss
    return np.asarray(coordinates @ axes)


def _add_bend(
    recipe: Recipe, points: FloatArray, targets: FloatArray, constrained: IntArray
) -> Recipe:
    """Move the `constrained` indices to `targets` by radial basis interpolation, with fixed feet.

    This reaches targets that no latent can, such as one side of a symmetric model.
    """
    floor_indices = np.flatnonzero(points[:, 2] < FLOOR_HEIGHT_RATIO * points[:, 2].max())
    floor_pins = np.setdiff1d(floor_indices[::4], constrained)[:MAX_FLOOR_PIN_COUNT]
    residuals = targets - points
    residuals[floor_pins] = 0
    centres = np.concatenate([constrained, floor_pins])
    distances = cdist(points, points[centres]) / (
        BEND_RADIUS_RATIO * compute_bounds_diagonal(points)
    )
    kernel = (1 + 2 * distances) * np.exp(-2 * distances)
    system = kernel[centres] + 1e-3 * np.eye(len(centres))
    offsets = (kernel @ np.linalg.solve(system, residuals[centres])).astype(np.float32)
    if recipe.layers and (top := recipe.layers[-1]).is_offset and top.effective_influence == 1:
        return recipe.replace_layer(-1, replace(top, residual=top.residual + offsets))
    return add_offset_layer(recipe, offsets, "Bend")


@limit_blas_threads()
def follow(
    model: PointModel,
    recipe: Recipe,
    handles: ArrayLike,
    targets: ArrayLike,
    pinned: ArrayLike = (),
) -> Recipe:
    """Return a recipe whose shape has its `handles` at `targets`.

    Args:
        model: The model of `recipe`.
        recipe: The shape to change.
        handles: (H,) sphere indices of the points to move.
        targets: (H, 3) positions in metres.
        pinned: Sphere indices of the points that must not move.
    """
    initial_points = points_of(model, recipe)
    point_count = len(initial_points)
    handle_indices = np.asarray(handles, int).ravel()
    handle_targets = np.asarray(targets, float)
    pin_indices = np.setdiff1d(np.asarray(pinned, int), handle_indices)
    _validate_constraints(handle_indices, handle_targets, pin_indices, point_count)

    target_points = initial_points.copy()
    target_points[handle_indices] = handle_targets
    weights = np.full(point_count, REST_WEIGHT / point_count)
    weights[handle_indices] = 1 / len(handle_indices)
    weights[pin_indices] = 1 / max(len(pin_indices), 1)
    handle_indices = _subsample_indices(handle_indices, MAX_HANDLE_COUNT)
    constrained = np.concatenate([handle_indices, _subsample_indices(pin_indices, MAX_PIN_COUNT)])
    offset = _optimise_latent_offset(model, recipe, target_points, weights, handle_indices)
    was_connected = is_connected(initial_points)
    tolerance = RESIDUAL_TOLERANCE_RATIO * compute_bounds_diagonal(initial_points)

    # If the latent offset disconnects the shape, more of the motion is left to the bend.
    results = []
    for fraction in 1, 0.5, 0:
        result = _offset_latents(recipe, fraction * offset)
        points = points_of(model, result)
        if np.linalg.norm((target_points - points)[constrained], axis=1).max() > tolerance:
            result = _add_bend(result, points, target_points, constrained)
        if not was_connected or is_connected(points_of(model, result)):
            return result
        results.append(result)
    return results[0]


def _validate_constraints(
    handles: IntArray, targets: FloatArray, pins: IntArray, point_count: int
) -> None:
    if not len(handles):
        raise SpganError("handles must hold at least one sphere index, got none")
    if targets.shape != (len(handles), 3):
        raise SpganError(f"targets must have shape ({len(handles)}, 3), got {targets.shape}")
    if not np.isfinite(targets).all():
        raise SpganError(f"targets must be finite, got {targets[~np.isfinite(targets)][0]}")
    indices = np.concatenate([handles, pins])
    if indices.min() < 0 or indices.max() >= point_count:
        raise SpganError(
            f"handles and pinned must be sphere indices from 0 to {point_count - 1}, "
            f"got {indices.min()} to {indices.max()}"
        )
