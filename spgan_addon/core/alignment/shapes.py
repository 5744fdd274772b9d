"""The transform that aligns each shape of a collection, and how well the shape belongs to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray
from ..geometry.point_cloud import compute_bounds_diagonal, select_spaced_indices
from .candidates import rotate_about_z, wrap_angle
from .headings import estimate_headings, measure_reference_distances

# A shape whose size differs from the typical one by more than this factor is rescaled.
DEFAULT_SIZE_TOLERANCE = 3.0
# Where sizes are real, only a size that is wrong by this factor, as in another unit, is corrected.
UNIT_SIZE_TOLERANCE = 20.0
MAX_COMPARED_SHAPE_COUNT = 16
# An outlier's descriptor distance exceeds both this value and this multiple of the median.
MIN_OUTLIER_DISTANCE = 0.65
MIN_OUTLIER_RATIO = 1.5


class Alignment(NamedTuple):
    """How one shape is aligned: `scale * rotate_about_z(points - origin, heading)`.

    Attributes:
        heading: Radians about Z, anticlockwise seen from above. Exactly 0 if it faces the front.
        origin: (3,) point in the shape's coordinates: the centre of its aligned box's bottom.
        scale: Exactly 1 if the shape's size is plausible.
        outlier_score: Above 1 if the shape resembles no other at any heading.
    """

    heading: float
    origin: FloatArray
    scale: float
    outlier_score: float

    @property
    def is_outlier(self) -> bool:
        """Whether the shape seems not to belong to the collection."""
        return self.outlier_score > 1

    @property
    def matrix(self) -> FloatArray:
        """The (4, 4) transform from the shape's coordinates to aligned ones."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.scale * rotate_about_z(np.eye(3), self.heading).T
        matrix[:3, 3] = -matrix[:3, :3] @ self.origin
        return matrix

    def replace_heading(self, heading: float, cloud: FloatArray) -> "Alignment":
        """Return this alignment with another `heading`, and the origin of (N, 3) `cloud` there."""
        return self._replace(
            heading=float(wrap_angle(heading)), origin=_find_origin(cloud, heading)
        )


def _find_origin(cloud: FloatArray, heading: float) -> FloatArray:
    points = rotate_about_z(cloud.astype(float), heading)
    origin = np.append((points.min(0) + points.max(0))[:2] / 2, points[:, 2].min())
    return rotate_about_z(origin, -heading)


def _compute_scales(sizes: FloatArray, target_size: float, tolerance: float) -> FloatArray:
    """Return the factors that give `target_size` to those `sizes` that are outside `tolerance`."""
    factors = target_size / sizes
    return np.where((factors > tolerance) | (factors < 1 / tolerance), factors, 1.0)


def _select_median(sizes: Sequence[float] | FloatArray) -> float:
    """Return a median that is one of `sizes`: the mean of two units would be neither."""
    return float(np.sort(sizes)[(len(sizes) - 1) // 2])


def select_references(
    clouds: Sequence[FloatArray], references: Sequence[FloatArray]
) -> list[FloatArray]:
    """Return `references` at the typical size of `clouds`, or none if the category differs."""
    indices = select_spaced_indices(len(clouds), min(len(clouds), MAX_COMPARED_SHAPE_COUNT))
    distances = measure_reference_distances([clouds[index] for index in indices], references)
    if np.median(distances) > MIN_OUTLIER_DISTANCE:
        return []
    size, reference_size = (
        _select_median(list(map(compute_bounds_diagonal, group))) for group in (clouds, references)
    )
    return [reference * (size / reference_size) for reference in references]


def align_shapes(
    clouds: Sequence[FloatArray],
    references: Sequence[FloatArray] = (),
    size_tolerance: float = DEFAULT_SIZE_TOLERANCE,
    has_known_front: bool = False,
) -> list[Alignment]:
    """Align upright shapes of one category. Shapes that already agree are not rotated or scaled.

    Args:
        clouds: For each shape, (N, 3) even samples of its surface with Z up; 1,024 are enough.
        references: Samples of shapes, such as a model's, that define the front and the typical
            size. Without any, these are the majority's.
        size_tolerance: The factor by which a size may differ from the typical one.
        has_known_front: Rotate no shape, unless so many disagree that the front cannot be known.
    """
    headings = np.zeros(len(clouds))
    scores = np.zeros(len(clouds))
    if not len(clouds):
        return []
    if len(clouds) + len(references) > 1:
        headings, distances = estimate_headings(clouds, list(references), has_known_front)
        scores = distances / max(MIN_OUTLIER_DISTANCE, MIN_OUTLIER_RATIO * np.median(distances))
    sizes = np.array(
        [
            compute_bounds_diagonal(rotate_about_z(*pair))
            for pair in zip(clouds, headings, strict=True)
        ]
    ).clip(1e-30)
    typical_size = _select_median(sizes)
    scales = _compute_scales(sizes, typical_size, size_tolerance)
    if len(references):
        reference_size = _select_median(list(map(compute_bounds_diagonal, references)))
        scales *= _compute_scales(np.array([typical_size]), reference_size, size_tolerance)
    return [
        Alignment(float(heading), _find_origin(cloud, heading), float(scale), float(score))
        for cloud, heading, scale, score in zip(clouds, headings, scales, scores, strict=True)
    ]
