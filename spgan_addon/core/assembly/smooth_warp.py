"""A warp with local freedom, for a user's sources, which may differ much from a shape.

Gaussian radial basis functions displace the image of a polynomial warp, as in coherent point drift
(Myronenko and Song 2010), with nearest points in place of soft assignments.
"""

from dataclasses import dataclass

import numpy as np

from ..common.array_types import FloatArray
from ..common.blas import matmul_transposed
from ..geometry.nearest_points import PointSet
from .registration import Warp, compute_normal_equations, match_points
from .target import Target

CENTRE_COUNT = 40
POINT_COUNT = 768
# Fractions of the target's size.
KERNEL_WIDTH = 0.16
MATCH_SCALES = (0.06, 0.05, 0.04, 0.03, 0.03)
STIFFNESS = 0.002


def _evaluate_kernels(points: FloatArray, centres: FloatArray) -> FloatArray:
    """Return the (N, K) values at (N, 3) `points` of the Gaussians around (K, 3) `centres`."""
    squared = np.square(points).sum(1)[:, None] + np.square(centres).sum(1)
    squared -= 2 * matmul_transposed(points, centres)
    return np.exp(squared * np.float32(-0.5 / KERNEL_WIDTH**2))


@dataclass(frozen=True, eq=False)
class SmoothWarp(Warp):
    """The polynomial warp, and then (K, 3) `displacements` around (K, 3) `kernel_centres`."""

    kernel_centres: FloatArray
    displacements: FloatArray

    def transform_points(self, points: FloatArray) -> FloatArray:
        images = super().transform_points(points)
        kernels = _evaluate_kernels(images, self.kernel_centres)
        return images + matmul_transposed(kernels, self.displacements.T)


def register_smoothly(
    warp: Warp, samples: FloatArray, points: FloatArray, target: Target
) -> SmoothWarp:
    """Add to `warp` the displacement that takes (M, 3) `samples` to (N, 3) `points` of `target`."""
    point_set = PointSet(points[:POINT_COUNT])
    initial = warp.transform_points(samples[:POINT_COUNT])
    centres = initial[:CENTRE_COUNT]
    kernels = _evaluate_kernels(initial, centres)
    penalty = STIFFNESS * (_evaluate_kernels(centres, centres) + 0.01 * np.eye(len(centres)))
    positions = initial
    for scale in MATCH_SCALES:
        sums = match_points(PointSet(positions), point_set, scale)
        sums[:3] += sums[3] * (positions - initial).T
        matrix, right_sides = compute_normal_equations(kernels.T, sums)
        displacements = np.linalg.solve(matrix + penalty, right_sides.T)
        positions = initial + matmul_transposed(kernels, displacements.T)
    for axis in np.flatnonzero(target.is_symmetric):
        signs = np.where(np.arange(3) == axis, np.float32(-1), np.float32(1))
        mirrored = (centres - warp.centre) * signs + warp.centre
        centres = np.concatenate([centres, mirrored], dtype=np.float32)
        displacements = np.concatenate([displacements, displacements * signs]) / 2
    fields = warp.source_centre, warp.source_radii, warp.centre, warp.radii, warp.coefficients
    return SmoothWarp(*fields, centres, displacements)
