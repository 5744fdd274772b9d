"""The points that an assembly is fitted to."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.nearest_points import PointSet
from ..geometry.point_cloud import compute_kd_tree_order

# A target is symmetric if this fraction of its mirror image lies within this distance of it.
MIN_SYMMETRIC_FRACTION = 0.94
SYMMETRY_TOLERANCE = 0.035
SYMMETRY_PROBE_COUNT = 256
OUTLIER_FRACTION = 0.002
GOLDEN_RATIO = (5**0.5 - 1) / 2


def compute_robust_bounds(points: FloatArray) -> FloatArray:
    """Return the (2, 3) lower and upper bounds of `points`, without a few outliers."""
    outlier_count = int(OUTLIER_FRACTION * len(points))
    coordinates = np.sort(np.ascontiguousarray(points.T))
    return np.ascontiguousarray(coordinates[:, [outlier_count, -1 - outlier_count]].T)


@lru_cache(maxsize=4)
def _compute_golden_ratio_order(count: int) -> IntArray:
    return np.argsort(np.arange(count) * GOLDEN_RATIO % 1)


def shuffle_points(points: FloatArray) -> FloatArray:
    """Return (N, 3) `points` as float32, in an order in which any prefix is an even sample."""
    # Golden-ratio steps along a k-d tree's order give a stratified sample.
    order = compute_kd_tree_order(points)[_compute_golden_ratio_order(len(points))]
    return points.take(order, 0).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Target:
    """Points on a shape's surface. Distances are fractions of the shape's size.

    Attributes:
        points: float32 (N, 3) positions, with the floor at z = 0. Any prefix is an even sample.
        bounds: Their (2, 3) lower and upper bounds.
        is_box: Whether the mesh must fill `bounds`, with no lean or taper.
    """

    points: FloatArray
    bounds: FloatArray
    is_box: bool = False

    @classmethod
    def from_points(cls, points: FloatArray, bounds: FloatArray | None = None) -> "Target":
        """Shuffle `points`. With (2, 3) `bounds`, the target is a box."""
        shuffled = shuffle_points(points)
        if bounds is None:
            return cls(shuffled, compute_robust_bounds(shuffled))
        return cls(shuffled, bounds, True)

    @cached_property
    def is_symmetric(self) -> BoolArray:
        """The (3,) mask of the horizontal axes along which the points are mirror symmetric."""
        result = np.zeros(3, bool)
        point_set = PointSet(self.points)
        for axis in 0, 1:
            probes = self.points[:SYMMETRY_PROBE_COUNT].copy()
            probes[:, axis] = self.bounds[:, axis].sum() - probes[:, axis]
            is_matched = (
                point_set.compute_squared_distances(PointSet(probes)) < SYMMETRY_TOLERANCE**2
            )
            result[axis] = is_matched.mean() >= MIN_SYMMETRIC_FRACTION
        return result
