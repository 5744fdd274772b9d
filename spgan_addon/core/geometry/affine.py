"""Affine transforms as (4, 4) matrices that act on column vectors, and their robust estimation."""

import numpy as np

from ..common.array_types import BoolArray, FloatArray
from .mesh import NEXT_AXES, PREVIOUS_AXES, compute_cross_products

MIN_POINT_COUNT = 16
# The identity is accepted as soon as this fraction of the points has not moved.
MIN_UNMOVED_FRACTION = 0.1
MIN_INLIER_FRACTION = 0.1
HYPOTHESIS_COUNT = 512
PROBE_COUNT = 96
# A fit through four points amplifies their rounding errors by up to about this factor.
HYPOTHESIS_TOLERANCE_FACTOR = 30


def compute_cofactors(matrices: FloatArray) -> FloatArray:
    """Return the inverse transposes of (C, 3, 3) `matrices`, times their determinants."""
    return compute_cross_products(matrices.take(NEXT_AXES, 1), matrices.take(PREVIOUS_AXES, 1))


def transform_points(points: FloatArray, matrix: FloatArray) -> FloatArray:
    """Apply the (4, 4) `matrix` to (N, 3) `points`. Returns float32 (N, 3)."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3], np.float32)


def transform_vectors(vectors: FloatArray, matrix: FloatArray) -> FloatArray:
    """Apply the linear part of the (4, 4) `matrix` to (N, 3) `vectors`. Returns float32 (N, 3)."""
    return np.asarray(vectors @ matrix[:3, :3].T, np.float32)


def invert_transform(matrix: FloatArray) -> FloatArray:
    """Invert a (4, 4) affine matrix. An axis that it collapses stays collapsed."""
    inverse = np.eye(4)
    inverse[:3, :3] = np.linalg.pinv(matrix[:3, :3], rcond=1e-6)
    inverse[:3, 3] = -inverse[:3, :3] @ matrix[:3, 3]
    return inverse


def compute_rounding_tolerance(points: FloatArray) -> float:
    """Return the distance below which two float32 copies of (N, 3) `points` count as equal."""
    if not len(points):
        return 0.0
    return float(1e-5 * np.ptp(points.T.copy(), axis=1).max() + 5e-7 * np.abs(points).max())


def _fit_least_squares(source: FloatArray, target: FloatArray) -> FloatArray:
    """Fit the displacement, so that an axis along which `source` is flat keeps a scale of 1."""
    centre = source.mean(0, dtype=float)
    displacement = target.astype(float) - source
    gradient = np.linalg.lstsq(source - centre, displacement - displacement.mean(0), rcond=1e-4)[0]
    matrix = np.eye(4)
    matrix[:3, :3] += gradient.T
    matrix[:3, 3] = displacement.mean(0) - centre @ gradient
    return matrix


def _compute_errors(source: FloatArray, target: FloatArray, matrix: FloatArray) -> FloatArray:
    return np.asarray(np.abs(transform_points(source, matrix) - target).max(1))


def _find_consensus(source: FloatArray, target: FloatArray, tolerance: float) -> BoolArray:
    """Run RANSAC. Returns the (N,) inliers of the best transform through four points."""
    random = np.random.RandomState(0)
    homogeneous = np.column_stack([source, np.ones(len(source))])
    samples = random.randint(len(source), size=(HYPOTHESIS_COUNT, 4))
    samples = samples[np.abs(np.linalg.det(homogeneous[samples])) > 1e-5 * np.ptp(source) ** 3]
    if not len(samples):
        return np.zeros(len(source), bool)
    hypotheses = np.linalg.solve(homogeneous[samples], target[samples].astype(float))
    probes = random.randint(len(source), size=PROBE_COUNT)
    errors = np.abs(homogeneous[probes] @ hypotheses - target[probes]).max(2)
    best = hypotheses[(errors < tolerance).sum(1).argmax()]
    return np.asarray(np.abs(homogeneous @ best - target).max(1) < tolerance)


def estimate_transform(source: FloatArray, target: FloatArray) -> FloatArray:
    """Estimate the affine transform that was applied to all points, of which some also moved.

    Args:
        source: (N, 3) positions before the transform.
        target: (N, 3) positions after the transform and any displacement of individual points.

    Returns:
        The (4, 4) matrix that maps the largest subset of `source` exactly to `target`. If every
        point was displaced, it is the least-squares fit, or the identity if that explains little.
    """
    identity = np.eye(4)
    if len(source) < MIN_POINT_COUNT:
        return identity
    tolerance = compute_rounding_tolerance(target)
    identity_errors = np.abs(target - source).max(1)
    if (identity_errors <= tolerance).mean() > MIN_UNMOVED_FRACTION:
        return identity
    matrix = _fit_least_squares(source, target)
    errors = _compute_errors(source, target, matrix)
    if errors.max() <= tolerance:
        return matrix
    inliers = _find_consensus(source, target, HYPOTHESIS_TOLERANCE_FACTOR * tolerance)
    if inliers.mean() < MIN_INLIER_FRACTION:
        return matrix if errors.mean() < 0.5 * identity_errors.mean() else identity
    # Trimming removes the points at the edge of a proportional edit, which moved only slightly.
    for _ in range(3):
        matrix = _fit_least_squares(source[inliers], target[inliers])
        errors = _compute_errors(source, target, matrix)
        inliers = errors <= max(tolerance, float(np.median(errors[inliers])))
    return matrix
