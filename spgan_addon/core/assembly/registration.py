"""Registering a source to a target by two-way iterative closest points.

The deformation maps the source's box to the target's, and adds a few polynomial terms along each
axis. Stretching along an axis is cheap; lean, taper and sweep cost more. Terms that would break a
symmetry of the target are left out.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..common.array_types import FloatArray
from ..common.blas import matmul_transposed
from ..geometry.nearest_points import PointSet, compute_squared_lengths
from .target import Target

MAX_DEGREE = 5
# For each output axis: the degrees in x, y and z of a term, and its stiffness.
STRETCH_STIFFNESS = (1e-5, 1e-4, 1e-3, 1.5e-3, 3e-3, 5e-3)
CROSS_TERMS = (
    {(0, 1, 0): 0.02, (0, 0, 1): 0.01, (1, 0, 1): 0.005, (1, 0, 2): 0.01, (1, 1, 0): 0.01},
    {(1, 0, 0): 0.02, (0, 0, 1): 0.005, (0, 1, 1): 0.005, (0, 0, 2): 0.005, (2, 0, 0): 0.02},
    {(1, 0, 0): 0.1, (0, 1, 0): 0.05, (0, 1, 1): 0.1, (0, 2, 0): 0.1, (2, 0, 0): 0.02},
)
EXCLUDED_STIFFNESS = 1e9
# Distances at which a pair has half its weight, one per iteration.
COARSE_SCALES = (0.08, 0.045, 0.03)
FINE_SCALES = (0.03, 0.025)
COARSE_POINT_COUNT = 320
FINE_POINT_COUNT = 640
# Nearest points underestimate a displacement along the surface, so each step is lengthened.
OVER_RELAXATION = 1.5
# The initial scale along an axis stays within this factor of the median over the axes.
MAX_INITIAL_ANISOTROPY = 2.5

AXES = np.arange(3)
DEGREES = np.array(
    [
        [*(np.eye(3, dtype=int)[axis] * degree for degree in range(MAX_DEGREE + 1)), *terms]
        for axis, terms in enumerate(CROSS_TERMS)
    ]
)
STIFFNESS = np.array([[*STRETCH_STIFFNESS, *terms.values()] for terms in CROSS_TERMS])
# The axes share most of their terms. The basis has each power of each coordinate, and then the
# distinct products of two of these.
POWER_COUNT = 3 * (MAX_DEGREE + 1)
PRODUCT_DEGREES = np.unique(DEGREES[np.count_nonzero(DEGREES, 2) == 2], axis=0)
PRODUCT_FACTORS = (3 * PRODUCT_DEGREES + AXES)[PRODUCT_DEGREES > 0].reshape(-1, 2).T
BASIS_DEGREES = np.concatenate(
    [*(degree * np.eye(3, dtype=int) for degree in range(MAX_DEGREE + 1)), PRODUCT_DEGREES]
)
BASIS_SIZE = len(BASIS_DEGREES)
# The (3, term_count) index of each term in the basis, and in a flattened (3, BASIS_SIZE) matrix.
TERM_INDICES = (DEGREES[:, :, None] == BASIS_DEGREES).all(3).argmax(2)
FLAT_TERM_INDICES = BASIS_SIZE * AXES[:, None] + TERM_INDICES
# The index of each pair of an axis's terms in a flattened (BASIS_SIZE, BASIS_SIZE) matrix.
FLAT_PAIR_INDICES = BASIS_SIZE * TERM_INDICES[:, :, None] + TERM_INDICES[:, None]


def _evaluate_basis(linear: FloatArray) -> FloatArray:
    """Return the (BASIS_SIZE, N) basis at the (3, N) coordinates `linear`, from -1 to 1."""
    # Terms above degree 1 vanish at the sides of the box.
    quadratic = 1 - linear * linear
    cubic = 2.6 * linear * quadratic
    basis = np.empty((BASIS_SIZE, linear.shape[1]), np.float32)
    basis[:3] = 1
    higher = quadratic * (4 - 5 * quadratic), cubic * (2.2 - 3.5 * quadratic)
    np.concatenate([linear, quadratic, cubic, *higher], out=basis[3:POWER_COUNT])
    np.multiply(*basis.take(PRODUCT_FACTORS, 0), out=basis[POWER_COUNT:])
    return basis


def _sum_terms(coefficients: FloatArray, basis: FloatArray) -> FloatArray:
    """Return the (3, N) sums of the terms in `basis`, with (3, term_count) `coefficients`."""
    matrix = np.zeros((3, BASIS_SIZE), np.float32)
    matrix.put(FLAT_TERM_INDICES, coefficients)
    return matmul_transposed(matrix, basis.T)


@lru_cache(maxsize=16)
def _build_penalty(is_symmetric: tuple[bool, ...], is_box: bool) -> FloatArray:
    """Return the (3, term_count, term_count) regularisation matrices."""
    has_wrong_parity = np.eye(3, dtype=int)[:, None] != DEGREES % 2
    is_excluded = (has_wrong_parity & is_symmetric).any(2)
    if is_box:
        is_excluded[:, :2] = True
        is_excluded[:, MAX_DEGREE + 1 :] = True
    stiffness = np.where(is_excluded, EXCLUDED_STIFFNESS, STIFFNESS)
    return np.asarray(stiffness[..., None] * np.eye(stiffness.shape[1]))


@dataclass(frozen=True, eq=False)
class Warp:
    """A smooth map from a source's space to a target's.

    Attributes:
        source_centre, source_radii: The (3,) centre and half extents of the source's box.
        centre, radii: Those of its image.
        coefficients: (3, term_count) factors of the terms, as fractions of `radii`.
    """

    source_centre: FloatArray
    source_radii: FloatArray
    centre: FloatArray
    radii: FloatArray
    coefficients: FloatArray

    @classmethod
    def from_bounds(cls, source_bounds: FloatArray, target: Target) -> "Warp":
        """Return the scaling of (2, 3) `source_bounds` to the target's."""
        sides = source_bounds[1] - source_bounds[0]
        sides = np.maximum(sides, 1e-3 * sides.max())
        scales = np.maximum(target.bounds[1] - target.bounds[0], 1e-4) / sides
        if not target.is_box:
            median = np.sort(scales)[1]
            scales = scales.clip(median / MAX_INITIAL_ANISOTROPY, median * MAX_INITIAL_ANISOTROPY)
        centre = target.bounds.sum(0) / 2
        return cls(source_bounds.sum(0) / 2, sides / 2, centre, scales * sides / 2, 0 * STIFFNESS)

    @property
    def uniform_scale(self) -> float:
        """The factor by which thicknesses change."""
        return float(np.sort(self.radii / self.source_radii)[1])

    def transform_points(self, points: FloatArray) -> FloatArray:
        """Return the float32 images of (N, 3) `points`."""
        coordinates = self.normalise_points(points)
        coordinates += _sum_terms(self.coefficients, _evaluate_basis(coordinates.clip(-1, 1)))
        return np.ascontiguousarray(self.denormalise_coordinates(coordinates).T)

    def normalise_points(self, points: FloatArray) -> FloatArray:
        """Return the float32 (3, N) coordinates of (N, 3) `points`, -1 to 1 in the source's box."""
        offsets = np.ascontiguousarray(points.T) - self.source_centre[:, None]
        return np.asarray(offsets / self.source_radii[:, None], np.float32)

    def denormalise_coordinates(self, coordinates: FloatArray) -> FloatArray:
        """Return the float32 (3, N) positions at (3, N) `coordinates` in the image of the box."""
        return np.asarray(self.centre[:, None] + self.radii[:, None] * coordinates, np.float32)


def match_points(positions: PointSet, points: PointSet, scale: float) -> FloatArray:
    """Pair each of M `positions` with the nearest of `points`, and each of those with a position.

    A pair's weight halves at a distance of `scale`.

    Returns:
        float32 (4, M) sums over the pairs of each position: the three coordinates of the weighted
        offsets to the points, and the weights.
    """
    forward = points.search_nearest_indices(positions)
    backward = positions.search_nearest_indices(points)
    count = len(forward)
    offsets = np.concatenate([points.coordinates.take(forward, 1), points.coordinates], 1)
    offsets[:, :count] -= positions.coordinates
    offsets[:, count:] -= positions.coordinates.take(backward, 1)
    weights = 0.5 * scale**2 / (scale**2 + compute_squared_lengths(offsets))
    weights[:count] /= count
    weights[count:] /= len(backward)
    pairs = np.concatenate([offsets * weights, weights[None]])
    bins = np.arange(0, 4 * count, count)[:, None] + backward
    backward_sums = np.bincount(bins.ravel(), pairs[:, count:].ravel(), 4 * count)
    return np.asarray(pairs[:, :count] + backward_sums.reshape(4, count).astype(np.float32))


def compute_normal_equations(basis: FloatArray, sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the (B, B) matrix and the (3, B) right sides that fit a (B, M) `basis` to pairs.

    `sums` are those of `match_points`.
    """
    products = matmul_transposed(np.concatenate([basis * sums[3], sums[:3]]), basis)
    return products[:-3], products[-3:]


def register_samples(
    warp: Warp, samples: FloatArray, points: FloatArray, target: Target, is_fine: bool = False
) -> Warp:
    """Improve `warp` so that it maps (M, 3) `samples` to (N, 3) `points` of `target`."""
    point_count = FINE_POINT_COUNT if is_fine else COARSE_POINT_COUNT
    point_set = PointSet(points[:point_count])
    coordinates = warp.normalise_points(samples[:point_count])
    initial = warp.denormalise_coordinates(coordinates)
    basis = _evaluate_basis(coordinates)
    penalty = _build_penalty(tuple(target.is_symmetric.tolist()), target.is_box)
    stiffness = penalty.diagonal(0, 1, 2)
    radii = warp.radii[:, None].astype(float)
    coefficients = warp.coefficients
    for scale in FINE_SCALES if is_fine else COARSE_SCALES:
        positions = initial + _sum_terms(radii * coefficients, basis)
        sums = match_points(PointSet(positions.T), point_set, scale)
        matrix, right_sides = compute_normal_equations(basis, sums)
        blocks = matrix.take(FLAT_PAIR_INDICES) * np.square(radii)[..., None] + penalty
        gradients = OVER_RELAXATION * radii * right_sides.take(FLAT_TERM_INDICES)
        gradients -= stiffness * coefficients
        coefficients = coefficients + np.linalg.solve(blocks, gradients[..., None])[..., 0]
    return replace(warp, coefficients=coefficients)
