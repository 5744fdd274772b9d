"""The candidate headings of one shape, and a descriptor of the shape at each."""

from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray
from ..common.blas import matmul_transposed
from ..geometry.point_cloud import normalise_to_unit_ball

QUARTER_TURN = np.pi / 2
# The axes of the file, of the mirror plane, and of the smallest bounding rectangle.
AXIS_COUNT = 3
CANDIDATE_COUNT = 4 * AXIS_COUNT
HISTOGRAM_RESOLUTION = 8
HARMONIC_COUNT = 16
# An estimated axis this near to an earlier one is the same axis.
AXIS_TOLERANCE = np.radians(4)
# Proportions are compared only down to this fraction of the longest side.
MIN_SIDE_FRACTION = 0.05
_ANGLES = np.radians(np.arange(0, 180, 0.5))
_HARMONICS = np.arange(1, HARMONIC_COUNT + 1)
_MIRROR_PHASES = np.exp(-2j * np.outer(_ANGLES, _HARMONICS))
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1).astype(np.float32)


class Candidates(NamedTuple):
    """Rotations of one shape. Candidate `4 * a + k` is axis `a` with `k` more quarter turns.

    Attributes:
        headings: (CANDIDATE_COUNT,) rotations about Z in radians. The first is 0.
        histograms: (CANDIDATE_COUNT, D) unit vectors: the occupancy of the bounding box.
        proportions: (CANDIDATE_COUNT, 3) centred logarithms of the bounding box's sides.
        axis_costs: (CANDIDATE_COUNT,) asymmetry and excess box area, from 0 for the best axis.
        asymmetry: About the best vertical plane, from 0 for a mirror plane to about 1.
    """

    headings: FloatArray
    histograms: FloatArray
    proportions: FloatArray
    axis_costs: FloatArray
    asymmetry: float


def rotate_about_z(points: FloatArray, heading: float) -> FloatArray:
    """Return (..., 3) `points` rotated anticlockwise, seen from above, by `heading` radians."""
    # Rounding makes quarter turns exact.
    cosine, sine = np.round([np.cos(heading), np.sin(heading)], 15).tolist()
    x, y, z = np.moveaxis(points, -1, 0)
    return np.stack([cosine * x - sine * y, sine * x + cosine * y, z], -1)


def wrap_angle(angle: FloatArray | float, period: float = 2 * np.pi) -> FloatArray:
    """Return the equivalent of `angle` that is above `-period / 2` and at most `period / 2`."""
    return np.asarray(period / 2 - (period / 2 - angle) % period)


def _compute_bin_weights(values: FloatArray, bin_count: int) -> FloatArray:
    """Return (bin_count, N) Gaussian weights of (N,) `values`, over their own range."""
    positions = (values - values.min()) * (bin_count / max(float(np.ptp(values)), 1e-6))
    centres = np.arange(bin_count, dtype=np.float32) + 0.5
    return np.exp(-np.square(positions - centres[:, None]).clip(max=20) / 0.5)


def _multiply_bin_weights(first: FloatArray, second: FloatArray) -> FloatArray:
    return (first[:, None] * second).reshape(-1, first.shape[1])


def _measure_asymmetry(points: FloatArray) -> FloatArray:
    """Return the asymmetry, from 0 to 2, of centred `points` about the plane at each angle."""
    x, y, z = points.T
    radii = np.hypot(x, y)
    rings = _multiply_bin_weights(_compute_bin_weights(z, 8), _compute_bin_weights(radii, 5))
    phases = np.outer(_HARMONICS, np.arctan2(y, x)).astype(np.float32)
    spectrum = matmul_transposed(rings, np.cos(phases)) + 1j * matmul_transposed(
        rings, np.sin(phases)
    )
    # A harmonic of a symmetric ring is real when its phase is measured from the mirror plane.
    agreement = (_MIRROR_PHASES * np.square(spectrum).sum(0)).real.sum(1)
    return np.asarray(1 - agreement / max(np.square(np.abs(spectrum)).sum(), 1e-12))


def _measure_log_areas(points: FloatArray) -> FloatArray:
    """Return the logarithm of the bounding rectangle's area at each angle below 90 degrees."""
    widths = np.ptp(matmul_transposed(_DIRECTIONS, points[:, :2]), axis=1)
    return np.log(widths.clip(MIN_SIDE_FRACTION)).reshape(2, -1).sum(0)


def _describe_quarter_turns(points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the (4, D) histograms and (4, 3) proportions of `points` at each quarter turn."""
    x, y, z = (_compute_bin_weights(values, HISTOGRAM_RESOLUTION) for values in points.T)
    histogram = np.sqrt(matmul_transposed(_multiply_bin_weights(x, y), z))
    histogram = histogram.reshape((HISTOGRAM_RESOLUTION,) * 3) / np.linalg.norm(histogram)
    sides = np.ptp(points, axis=0)
    proportions = np.log(sides.clip(max(MIN_SIDE_FRACTION * sides.max(), 1e-6)))
    proportions -= proportions.mean()
    return (
        np.array([np.rot90(histogram, turn_count).ravel() for turn_count in range(4)]),
        np.array([proportions, proportions[[1, 0, 2]]] * 2),
    )


def find_candidates(points: FloatArray) -> Candidates:
    """Return the candidates of a shape, from (N, 3) even samples of its surface."""
    points = normalise_to_unit_ball(points)
    asymmetries = _measure_asymmetry(points).reshape(2, -1).min(0)
    log_areas = _measure_log_areas(points)
    costs = asymmetries + log_areas
    angle_indices = [0]
    for index in int(asymmetries.argmin()), int(log_areas.argmin()):
        distances = np.abs(wrap_angle(_ANGLES[angle_indices] - _ANGLES[index], QUARTER_TURN))
        is_repeated = distances.min() <= AXIS_TOLERANCE
        angle_indices.append(angle_indices[distances.argmin()] if is_repeated else index)
    axes = -_ANGLES[angle_indices]
    descriptors = {axis: _describe_quarter_turns(rotate_about_z(points, axis)) for axis in {*axes}}
    return Candidates(
        wrap_angle(axes[:, None] + QUARTER_TURN * np.arange(4)).ravel(),
        np.concatenate([descriptors[axis][0] for axis in axes]),
        np.concatenate([descriptors[axis][1] for axis in axes]),
        np.repeat(costs[angle_indices] - costs[angle_indices].min(), 4),
        float(asymmetries.min()),
    )
