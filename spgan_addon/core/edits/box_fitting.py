"""Optimising a point model's latent so that its shape has the proportions of a box."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..common.array_types import FloatArray
from ..common.cache import memoise_by_content
from ..geometry.boxes import compute_log_proportions
from ..models.point_model import PointModel
from ..recipe import NO_SEED, BaseShape
from ..shaping.evaluation import generate_cached_points

JACOBIAN_SAMPLE_COUNT = 24
MAX_ITERATIONS = 3
PROPORTION_TOLERANCE = 0.02
# In standard deviations of the prior. Larger steps give disconnected shapes.
MAX_STEP_SIGMAS = 3.5


def _measure_proportions(points: FloatArray) -> FloatArray:
    return compute_log_proportions(np.ptp(points, axis=0).clip(1e-9))


@lru_cache(maxsize=16)
def _compute_inverse_jacobian(model: PointModel) -> tuple[FloatArray, FloatArray]:
    """Estimate the minimum-norm latent step per unit of log proportion, by central differences.

    Only axes with a non-zero deviation change. In a fitted model they warp a shape and keep its
    structure. Returns the (3, latent_size) steps in sigmas, and the (latent_size,) sigmas.
    """
    prior = model.file.prior
    # A fitted model was trained on warps of size 1, however small the deviation of its prior.
    sigmas = (prior.deviation if len(prior.means) == 1 else prior.deviation > 0).astype(float)
    random = np.random.RandomState(0)
    steps = []
    differences = []
    for seed in range(JACOBIAN_SAMPLE_COUNT):
        latent = model.latent(seed, 0.0)
        step = random.standard_normal(len(sigmas)) * (sigmas > 0)
        forward = model.generate(latents=latent + step * sigmas)
        backward = model.generate(latents=latent - step * sigmas)
        steps.append(2 * step)
        differences.append(_measure_proportions(forward) - _measure_proportions(backward))
    jacobian = np.linalg.lstsq(np.array(steps), np.array(differences), rcond=1e-3)[0]
    return np.linalg.pinv(jacobian, rcond=0.05), sigmas


@memoise_by_content(256)
def fit_latent_to_proportions(
    model: PointModel, latent: FloatArray, target: FloatArray
) -> FloatArray:
    """Return `latent` after the smallest step towards the (3,) log proportions `target`."""
    inverse_jacobian, sigmas = _compute_inverse_jacobian(model)
    fitted_latent = latent
    step = np.zeros(len(latent))
    for _ in range(MAX_ITERATIONS):
        residual = target - _measure_proportions(generate_cached_points(model, fitted_latent))
        if np.abs(residual).max() < PROPORTION_TOLERANCE:
            break
        step += residual @ inverse_jacobian
        step *= min(1.0, MAX_STEP_SIGMAS / (float(np.linalg.norm(step)) + 1e-9))
        fitted_latent = (latent + step * sigmas).astype(np.float32)
    return fitted_latent


def refit_base(
    model: PointModel, base: BaseShape, previous: FloatArray | None, target: FloatArray
) -> BaseShape:
    """Fit `base` to another box, and keep the offset that the user added to its latent.

    Args:
        model: The model of `base`.
        base: A base whose latent was fitted to the proportions `previous`, if those are given.
        previous: (3,) log proportions, or None for a latent that has not been fitted.
        target: (3,) log proportions of the new box.
    """
    anchor = base.latent if base.seed == NO_SEED else model.latent(base.seed, base.variety)
    start = anchor if previous is None else fit_latent_to_proportions(model, anchor, previous)
    return replace(
        base, latent=fit_latent_to_proportions(model, anchor, target) + (base.latent - start)
    )
