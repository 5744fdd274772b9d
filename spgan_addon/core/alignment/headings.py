"""Choosing one candidate heading for each shape, so that similar shapes agree."""

import math
from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.blas import matmul_transposed
from ..geometry.point_cloud import select_spaced_indices
from .candidates import (
    CANDIDATE_COUNT,
    HISTOGRAM_RESOLUTION,
    QUARTER_TURN,
    Candidates,
    find_candidates,
    wrap_angle,
)

# Up to this many shapes are solved jointly. The others are compared with them, in linear time.
MAX_ANCHOR_COUNT = 128
START_COUNT = 6
MAX_SWEEP_COUNT = 8
NEIGHBOUR_COUNT = 4
PROPORTION_WEIGHT = 0.1
AXIS_WEIGHT = 0.2
# The weight of the mean distance to all anchors. Without it, a cluster of near duplicates could
# face another way than the rest.
MEAN_WEIGHT = 1.0
# A shape's gain is the fraction of its cost that the best candidate saves over no rotation.
MIN_GAIN = 0.03
# Gains are fractions of at least this cost, since near copies differ only by their sampling.
MIN_COST = 0.2
# A collection is unaligned if this fraction of its shapes has this gain in the joint solution,
UNALIGNED_FRACTION = 0.35
UNALIGNED_GAIN = 0.2
# or if this fraction has a mirror plane that is oblique to the file's axes.
OBLIQUE_FRACTION = 0.15
OBLIQUE_ANGLE = np.radians(15)
OBLIQUE_AXIS_COST = 0.2
MAX_ASYMMETRY = 0.25
# In any other collection, a shape is rotated only if it disagrees with the rest as they are. The
# lower gain is for quarter turns of symmetric shapes, unless they are as rare as this method's own
# errors. It is for half turns only if fronts differ from backs, unlike those of monitors.
DISAGREEMENT_GAIN = 0.1
STRONG_DISAGREEMENT_GAIN = 0.25
RARE_FRACTION = 0.03
MIN_REVERSAL_LOSS = 0.15
MIN_DISAGREEMENT_ANGLE = np.radians(20)
# Asymmetric shapes of which this fraction disagree, as rocks and trees do, have no front.
FRONTLESS_FRACTION = 0.15
# The front is that of the files if at least this fraction of them agree on it.
MIN_MAJORITY_FRACTION = 0.3


class Comparison(NamedTuple):
    """One shape against the anchors.

    Attributes:
        choice: Index of its best candidate.
        heading: That candidate's rotation, in radians.
        gain: The fraction of the cost that this rotation saves.
        reversal_loss: The fraction of the cost that it saves over the opposite heading.
        distance: The lowest mean descriptor distance to the nearest anchors at any candidate.
    """

    choice: int
    heading: float
    gain: float
    reversal_loss: float
    distance: float

    def is_disagreement(self, min_gain: float) -> bool:
        """Return whether the shape faces another way than the anchors, with over `min_gain`."""
        return self.gain > min_gain and abs(self.heading) > MIN_DISAGREEMENT_ANGLE


def _build_features(candidates: Candidates) -> FloatArray:
    proportions = PROPORTION_WEIGHT**0.5 * candidates.proportions
    return np.hstack([candidates.histograms, proportions]).astype(np.float32)


def _compute_distances(first: FloatArray, second: FloatArray) -> FloatArray:
    squared = np.square(first).sum(1)[:, None] + np.square(second).sum(1)
    return np.sqrt((squared - 2 * matmul_transposed(first, second)).clip(0))


def _average_nearest(distances: FloatArray) -> FloatArray:
    return np.sort(distances, axis=1)[:, :NEIGHBOUR_COUNT].mean(1)


def _compute_costs(distances: FloatArray, candidates: Candidates) -> FloatArray:
    """Return each candidate's cost, from its (CANDIDATE_COUNT, A) distances to other shapes."""
    costs = _average_nearest(distances) + MEAN_WEIGHT * distances.mean(1)
    return np.asarray(costs / (1 + MEAN_WEIGHT) + AXIS_WEIGHT * candidates.axis_costs)


def _add_quarter_turns(choices: IntArray, turn_count: int) -> IntArray:
    """Return the indices of the candidates that are `turn_count` quarter turns from `choices`."""
    return choices - choices % 4 + (choices + turn_count) % 4


def _refine_choices(
    choices: IntArray, distances: FloatArray, shapes: Sequence[Candidates]
) -> tuple[float, IntArray]:
    """Improve one choice at a time. `distances` is (shape, candidate, shape, candidate)."""
    choices = choices.copy()
    for _ in range(MAX_SWEEP_COUNT):
        previous_choices = choices.copy()
        total_cost = 0.0
        for index, candidates in enumerate(shapes):
            others = np.delete(np.arange(len(choices)), index)
            costs = _compute_costs(distances[index][:, others, choices[others]], candidates)
            choices[index] = costs.argmin()
            total_cost += costs.min()
        if np.array_equal(choices, previous_choices):
            break
    return total_cost, choices


def _solve_jointly(shapes: Sequence[Candidates], references: Sequence[Candidates]) -> IntArray:
    """Return the (S,) index of each shape's best candidate.

    The result is defined only up to a common quarter turn, unless there are `references`, whose
    first candidates stay fixed.
    """
    all_shapes = [*shapes, *references]
    axis_costs = np.array([candidates.axis_costs for candidates in shapes])
    features = np.concatenate(list(map(_build_features, all_shapes)))
    distances = _compute_distances(features, features).reshape(
        (len(all_shapes), CANDIDATE_COUNT) * 2
    )
    own_distances = distances[: len(shapes)]
    if references:
        reference_distances = own_distances[:, :, len(shapes) :, 0]
        start = list(map(np.argmin, map(_compute_costs, reference_distances, shapes)))
        starts = [np.array(start + [0] * len(references))]
    else:
        # The most typical shapes serve as templates.
        best_axes = axis_costs.argmin(1)
        to_templates = distances[:, :, np.arange(len(shapes)), best_axes]
        to_templates = to_templates + AXIS_WEIGHT * axis_costs[..., None]
        templates = to_templates.min(1).sum(0).argsort()[:START_COUNT]
        starts = [np.zeros_like(best_axes), *to_templates.argmin(1).T[templates]]
    results = [_refine_choices(start, distances, shapes) for start in starts]
    return min(results, key=lambda result: result[0])[1][: len(shapes)]


def _choose_front(shapes: Sequence[Candidates], choices: IntArray) -> IntArray:
    """Return `choices` after the common quarter turn that keeps the most shapes as they are.

    Without such a majority, the mirror plane becomes X = 0 and the taller end the back.
    """
    options = [_add_quarter_turns(choices, turn_count) for turn_count in range(4)]
    headings = np.array([shape.headings for shape in shapes])
    histograms = np.array([shape.histograms for shape in shapes])
    rows = np.arange(len(shapes))
    fractions = [np.mean(headings[rows, option] == 0) for option in options]
    if max(fractions) >= MIN_MAJORITY_FRACTION:
        return options[np.argmax(fractions)]
    ramp = np.linspace(-1, 1, HISTOGRAM_RESOLUTION)
    scores = []
    for option in options:
        histogram = histograms[rows, option].mean(0).reshape((HISTOGRAM_RESOLUTION,) * 3)
        asymmetry = np.abs(histogram - histogram[::-1]).sum()
        scores.append((histogram * ramp[:, None] * ramp).sum() - asymmetry)
    return options[np.argmax(scores)]


def _stack_features(shapes: Sequence[Candidates], choices: Sequence[int]) -> FloatArray:
    """Return the (S, D) features at `choices`. Shapes after the last choice take candidate 0."""
    pairs = zip(shapes, chain(choices, repeat(0)), strict=False)
    return np.array([_build_features(shape)[choice] for shape, choice in pairs])


def _compare_shape(candidates: Candidates, anchors: FloatArray, own_row: int | None) -> Comparison:
    """Compare a shape with the (A, D) features `anchors`, other than its own."""
    distances = _compute_distances(_build_features(candidates), anchors)
    if own_row is not None:
        distances = np.delete(distances, own_row, 1)
    costs = _compute_costs(distances, candidates)
    # Repeated candidates differ in cost by rounding, and the first stands for all.
    choice = int((candidates.headings == candidates.headings[costs.argmin()]).argmax())
    other_costs = costs[[0, _add_quarter_turns(np.array(choice), 2)]]
    gain, reversal_loss = ((other_costs - costs[choice]) / other_costs.clip(MIN_COST)).tolist()
    distance = _average_nearest(distances).min()
    return Comparison(
        choice, float(candidates.headings[choice]), gain, reversal_loss, float(distance)
    )


def measure_reference_distances(
    clouds: Sequence[FloatArray], references: Sequence[FloatArray]
) -> list[float]:
    """Return each cloud's descriptor distance to the nearest `references`, at its best heading."""
    anchors = _stack_features(list(map(find_candidates, references)), [])
    return [_compare_shape(find_candidates(cloud), anchors, None).distance for cloud in clouds]


def _measure_disagreement(comparisons: Sequence[Comparison], min_gain: float) -> float:
    return sum(item.is_disagreement(min_gain) for item in comparisons) / len(comparisons)


def _is_unaligned(shapes: Sequence[Candidates], comparisons: Sequence[Comparison]) -> bool:
    """Return whether the files' headings are arbitrary, given the joint solution's comparisons."""
    is_oblique = [
        shape.asymmetry <= MAX_ASYMMETRY
        and shape.axis_costs[0] > OBLIQUE_AXIS_COST
        and abs(wrap_angle(shape.headings[shape.axis_costs.argmin()], QUARTER_TURN)) > OBLIQUE_ANGLE
        for shape in shapes
    ]
    return bool(
        _measure_disagreement(comparisons, UNALIGNED_GAIN) >= UNALIGNED_FRACTION
        or np.mean(is_oblique) >= OBLIQUE_FRACTION
    )


def _select_min_gains(
    shapes: Sequence[Candidates], comparisons: Sequence[Comparison]
) -> FloatArray:
    """Return for each candidate the gain above which a mostly aligned collection takes it."""
    fraction = _measure_disagreement(comparisons, DISAGREEMENT_GAIN)
    min_gains = np.full(CANDIDATE_COUNT, STRONG_DISAGREEMENT_GAIN)
    if np.median([shape.asymmetry for shape in shapes]) > MAX_ASYMMETRY:
        min_gains[:] = STRONG_DISAGREEMENT_GAIN if fraction < FRONTLESS_FRACTION else math.inf
    elif fraction >= RARE_FRACTION:
        min_gains[[1, 3]] = DISAGREEMENT_GAIN
        if np.median([item.reversal_loss for item in comparisons]) >= MIN_REVERSAL_LOSS:
            min_gains[2] = DISAGREEMENT_GAIN
    return min_gains


def estimate_headings(
    clouds: Sequence[FloatArray], references: Sequence[FloatArray], has_known_front: bool
) -> tuple[FloatArray, FloatArray]:
    """Return each cloud's rotation about Z in radians, and its distance to the most similar others.

    Args:
        clouds: (N, 3) even samples of each upright shape.
        references: Samples of shapes that define the front. The total with `clouds` is at least 2.
        has_known_front: Rotate no shape of a mostly aligned collection.
    """
    anchor_indices = select_spaced_indices(len(clouds), min(len(clouds), MAX_ANCHOR_COUNT))
    shapes = [find_candidates(clouds[index]) for index in anchor_indices]
    reference_shapes = list(map(find_candidates, references))

    def compare_anchors(choices: Sequence[int]) -> tuple[FloatArray, list[Comparison]]:
        features = _stack_features([*shapes, *reference_shapes], choices)
        return features, [_compare_shape(shape, features, row) for row, shape in enumerate(shapes)]

    choices = _solve_jointly(shapes, reference_shapes)
    if not references:
        choices = _choose_front(shapes, choices)
    anchors, comparisons = compare_anchors(choices.tolist())
    is_unaligned = _is_unaligned(shapes, comparisons)
    min_gains = np.full(CANDIDATE_COUNT, math.inf)
    if not is_unaligned:
        anchors, comparisons = compare_anchors([])
        if not has_known_front:
            # Shapes that disagree in the same way support each other, until some are corrected.
            anchors, comparisons = compare_anchors(
                [item.choice * item.is_disagreement(DISAGREEMENT_GAIN) for item in comparisons]
            )
            min_gains = _select_min_gains(shapes, comparisons)
    known_comparisons = dict(zip(anchor_indices.tolist(), comparisons, strict=True))
    headings = np.zeros(len(clouds))
    distances = np.zeros(len(clouds))
    for index, cloud in enumerate(clouds):
        item = known_comparisons.get(index) or _compare_shape(find_candidates(cloud), anchors, None)
        if item.gain > MIN_GAIN if is_unaligned else item.is_disagreement(min_gains[item.choice]):
            headings[index] = item.heading
        distances[index] = item.distance
    return headings, distances
