"""Turning the size words and lengths of a request into conditions on the three axes."""

from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ..common.array_types import BoolArray, FloatArray
from ..common.errors import SpganError
from . import model_words
from .lexicon import get_table_name
from .request import AXIS_NAMES, RelativeSize, ShapeRequest

# Tolerances and costs are differences of logarithms, so about fractions of a length.
MIN_TOLERANCE = 0.1
# The fraction of the shapes, the nearest ones, that may be resized to exact lengths.
NEAREST_FRACTION = 0.25
# By the number of lengths without an axis: the cost of reading them in an unusual order.
UNUSUAL_ORDER_COSTS = {1: 0.15, 2: 0.3, 3: 0.5}
# That of reading the depth first, as for a bed of "200 x 160 cm".
LENGTH_FIRST_COST = 0.1
# Past this change, the free axes are scaled too. A longer table keeps its height.
MAX_FURNITURE_STRETCH = 0.6
MAX_ROUND_ELONGATION = 0.08
# The width plus the depth of a table, in metres: that for each seat, for the corners, and spare.
TABLE_LENGTH_PER_SEAT = 0.33
TABLE_CORNER_LENGTH = 0.45
TABLE_SPARE_LENGTH = 0.7
MIN_REFERENCE_COUNT = 3
MIN_EXTENT = 1e-9

Lengths = tuple[float | None, ...]


class _Range(NamedTuple):
    """Bounds of the logarithm of a measure, which `_measure_sizes` defines."""

    measure: str
    lower: float
    upper: float


def _measure_sizes(sizes: FloatArray, measure: str) -> FloatArray:
    """Return the (S,) logarithms of `measure` for (S, 3) `sizes`."""
    logarithms = np.log(sizes.clip(MIN_EXTENT))
    if measure == "size":
        return logarithms.mean(1)
    if measure == "elongation":
        return np.abs(logarithms[:, 0] - logarithms[:, 1])
    if measure == "half perimeter":
        return np.log(sizes[:, :2].sum(1))
    return logarithms[:, AXIS_NAMES.index(measure)]


@dataclass(frozen=True)
class SizePlan:
    """Which natural sizes fit a request, and what they are then resized to.

    Attributes:
        lengths: The exact width, depth and height in metres, with None for a free axis.
        ranges: The bounds from relative words.
        tolerance: How far a natural size may be from `lengths`.
        max_stretch: How far it may be before the free axes are scaled too.
        is_square: Whether the width and the depth become equal.
        has_diameter: Whether the depth follows the width, if they are about equal.
    """

    lengths: Lengths = (None, None, None)
    ranges: tuple[_Range, ...] = ()
    tolerance: float = np.inf
    max_stretch: float = MIN_TOLERANCE
    is_square: bool = False
    has_diameter: bool = False

    @property
    def has_conditions(self) -> bool:
        """Whether any size is rejected or changed."""
        return bool(self.ranges or any(self.lengths) or self.is_square)

    def compute_errors(self, sizes: FloatArray) -> FloatArray:
        """Return the (S,) largest difference between each of (S, 3) `sizes` and `lengths`."""
        targets = np.array(self.lengths, float)
        return np.abs(np.nan_to_num(np.log(sizes.clip(MIN_EXTENT) / targets))).max(1)

    def accept_sizes(self, sizes: FloatArray, margin: float = 0.0) -> BoolArray:
        """Return the (S,) mask of the (S, 3) `sizes` that fit, given an error of `margin`."""
        is_accepted = self.compute_errors(sizes) <= self.tolerance + margin
        for measure, lower, upper in self.ranges:
            values = _measure_sizes(sizes, measure)
            is_accepted &= (lower - margin <= values) & (values <= upper + margin)
        return is_accepted

    def compute_lengths(self, size: FloatArray) -> Lengths:
        """Return the exact lengths for a shape of the (3,) natural `size`."""
        lengths = np.array(self.lengths, float)
        is_round = _measure_sizes(size[None], "elongation")[0] < MAX_ROUND_ELONGATION
        if self.has_diameter and is_round:
            lengths[1] = lengths[0]
        if self.is_square and np.isnan(lengths[:2]).all():
            lengths[:2] = round(float(np.sqrt(size[0] * size[1])), 2)
        is_free = np.isnan(lengths)
        if not is_free.all():
            changes = np.log(lengths / size)[~is_free]
            if (changes > self.max_stretch).all() or (changes < -self.max_stretch).all():
                lengths[is_free] = size[is_free] * np.exp(changes.mean())
        return tuple(None if np.isnan(length) else float(length) for length in lengths)


def _find_length_axis(request: ShapeRequest, typical_size: FloatArray) -> int:
    """Return the axis that "long" refers to. It is vertical only for a slender shape."""
    if typical_size[2] > 2 * typical_size[:2].max():
        return 2
    is_along_y = get_table_name(request.subject) in model_words.LENGTHWISE_SUBJECTS
    return 1 if is_along_y else int(typical_size[1] > 1.2 * typical_size[0])


def _assign_unnamed_lengths(
    metres: list[float], free_axes: list[int], references: FloatArray
) -> dict[int, float]:
    """Return `metres` by axis: in the usual order, unless another suits the `references` better."""
    typical_size = np.median(references, 0)
    usual_axes = tuple(free_axes[: len(metres)])
    if len(metres) == 1:
        usual_axes = (max(free_axes, key=lambda axis: typical_size[axis]),)

    def compute_cost(axes: tuple[int, ...]) -> float:
        errors = np.abs(np.log(references[:, axes] / metres)).sum(1)
        order_cost = UNUSUAL_ORDER_COSTS[len(metres)] * (axes != usual_axes)
        if axes[:2] == (1, 0):
            order_cost = LENGTH_FIRST_COST
        return float(errors.min() + np.median(errors)) / 2 + order_cost

    best_axes = min(permutations(free_axes, len(metres)), key=compute_cost)
    return dict(zip(best_axes, metres, strict=True))


def _assign_lengths(request: ShapeRequest, references: FloatArray) -> dict[int, float]:
    """Return the exact lengths by axis index."""
    length_axis = _find_length_axis(request, np.median(references, 0))
    axes = dict(zip(AXIS_NAMES, range(3), strict=True)) | {"diameter": 0, "length": length_axis}
    named = {axis: metres for axis, metres in request.dimensions if axis}
    if "length" in named and length_axis == 0:
        # A table that is 2 m long and 90 cm wide is 90 cm deep.
        axes["width"] = 1
    lengths = {axes[axis]: metres for axis, metres in named.items()}
    if len(lengths) < len(named):
        raise SpganError(
            f"two of {', '.join(named)} are the same axis of the {request.subject.name}"
        )
    if unnamed := [metres for axis, metres in request.dimensions if not axis]:
        free_axes = [axis for axis in range(3) if axis not in lengths]
        lengths |= _assign_unnamed_lengths(unnamed, free_axes, references)
    if request.is_square and len(lengths.keys() & {0, 1}) == 1:
        lengths[0] = lengths[1] = lengths.get(0) or lengths[1]
    return lengths


def _build_range(size: RelativeSize, length_axis: int, references: FloatArray) -> _Range:
    measure = AXIS_NAMES[length_axis] if size.axis == "length" else size.axis
    lower, upper = np.quantile(
        _measure_sizes(references, measure), [size.min_quantile, size.max_quantile]
    )
    return _Range(
        measure,
        lower if size.min_quantile > 0 else -np.inf,
        upper if size.max_quantile < 1 else np.inf,
    )


def build_size_plan(request: ShapeRequest, references: FloatArray) -> SizePlan:
    """Return the conditions of `request` on sizes, or raise SpganError if they conflict.

    Args:
        request: A request.
        references: The (R, 3) sizes in metres of typical shapes that have its tags.
    """
    references = references.clip(MIN_EXTENT)
    lengths = _assign_lengths(request, references)
    length_axis = _find_length_axis(request, np.median(references, 0))
    sizes = [*request.relative_sizes, *[RelativeSize("elongation", 0, 0.3)] * request.is_square]
    exact_names = [AXIS_NAMES[axis] for axis in lengths] + ["size", "elongation"] * bool(lengths)
    ranges = [_build_range(size, length_axis, references) for size in sizes]
    ranges = [item for item in ranges if item.measure not in exact_names]
    if request.seat_count and not lengths.keys() & {0, 1} and not ranges:
        required = TABLE_LENGTH_PER_SEAT * request.seat_count + TABLE_CORNER_LENGTH
        seating = _Range("half perimeter", np.log(required), np.log(required + TABLE_SPARE_LENGTH))
        if SizePlan(ranges=(seating,)).accept_sizes(references).sum() >= MIN_REFERENCE_COUNT:
            ranges.append(seating)
        elif required > np.median(references[:, :2].sum(1)):
            width, depth, lengths[2] = np.median(references, 0).tolist()
            lengths[0] = round(required / 2 if width < 1.1 * depth else required - depth, 1)
    name = get_table_name(request.subject)
    is_furniture = bool(request.subject.category) or name in model_words.FURNITURE_SUBJECTS
    plan = SizePlan(
        tuple(lengths.get(axis) for axis in range(3)),
        tuple(ranges),
        max_stretch=MAX_FURNITURE_STRETCH if is_furniture else MIN_TOLERANCE,
        is_square=request.is_square,
        has_diameter=any(dimension.axis == "diameter" for dimension in request.dimensions),
    )
    references = references[plan.accept_sizes(references)]
    if not len(references):
        words = " and ".join(size.text for size in request.relative_sizes)
        raise SpganError(f"no such {request.subject.name} is {words}; give exact lengths instead")
    tolerance = np.quantile(plan.compute_errors(references), NEAREST_FRACTION, method="higher")
    return replace(plan, tolerance=max(MIN_TOLERANCE, 1.001 * float(tolerance)))
