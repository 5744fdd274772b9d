"""Approximating the points' paths between two keys by a polyline."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..common.array_types import FloatArray
from ..common.blas_threads import map_in_threads
from ..common.cache import memoise_by_content
from ..geometry.mesh import compute_lengths
from ..models.point_model import PointModel
from ..recipe import PartLayer
from ..shaping.evaluation import compute_added_term, generate_cached_points
from ..shaping.timeline import TrackState, interpolate_states
from .segments import Segment, get_field_values


class ErrorLimit(NamedTuple):
    """A percentile of the points' errors, and its maximum as a fraction of the bounds diagonal."""

    percentile: int
    ratio: float


# The errors of tracks add up, so the limit is stricter for a shape that has layers.
SINGLE_TRACK_LIMIT = ErrorLimit(95, 0.007)
MULTI_TRACK_LIMIT = ErrorLimit(99, 0.006)
MIN_KNOT_SPACING = 1 / 64
# The knots of a shape without layers are found from so many of its points.
PROBE_POINT_COUNT = 128
# A segment takes about 200 kB.
MAX_CACHED_SEGMENT_COUNT = 512


def compute_shape_diagonal(model: PointModel, state: TrackState) -> float:
    """Return the diagonal of the bounds of the points of the latent of `state`, in metres."""
    # That module imports scipy.spatial, which is slow and which an unkeyed shape does not need.
    from ..geometry.point_cloud import compute_bounds_diagonal

    return compute_bounds_diagonal(generate_cached_points(model, state.latent))


def _compute_contribution(model: PointModel, state: TrackState) -> FloatArray:
    if isinstance(state, PartLayer):
        return compute_added_term(model, state)
    return generate_cached_points(model, state.latent)


def _generate_probe_points(model: PointModel, states: list[TrackState]) -> FloatArray:
    """Approximate (S, PROBE_POINT_COUNT, 3) of the grounded points of S base `states`."""
    from ..exploring import select_sphere_indices

    latents = np.array([state.latent for state in states])
    points = model.generate_point_subset(latents, select_sphere_indices(model, PROBE_POINT_COUNT))
    points *= model.predict_scales(latents)[:, None, None]
    points[..., 2] -= points[..., 2].min(1, keepdims=True)
    return points


def compute_knots(
    model: PointModel, segments: list[Segment], limit: ErrorLimit
) -> dict[str, list[tuple[float, FloatArray]]]:
    """Return by digest the (fraction, (N, 3) points) knots of `segments`, at fractions in (0, 1].

    The points are those of the base, or those that a layer adds. Their polyline follows the
    generator within `limit`.
    """

    def get_knots(segment: Segment) -> list[tuple[float, FloatArray]]:
        if not segment.end_index:
            return [(1.0, _compute_contribution(model, segment.end))]
        values = (*get_field_values(segment.start), *get_field_values(segment.end))
        return _compute_segment_knots(model, limit, type(segment.start), *values)

    map_function = map if model.runner.uses_worker else map_in_threads
    results = map_function(get_knots, segments)
    return {segment.digest: knots for segment, knots in zip(segments, results, strict=True)}


@memoise_by_content(MAX_CACHED_SEGMENT_COUNT)
def _compute_segment_knots(
    model: PointModel, limit: ErrorLimit, state_type: type[TrackState], *values: Any
) -> list[tuple[float, FloatArray]]:
    """Return the knots of the segment between two states.

    `values` holds the fields of the first state and then of the second. States compare by
    identity, so only their fields let the cache recognise a segment that was decoded again.
    """
    first_state = state_type(*values[: len(values) // 2])
    last_state = state_type(*values[len(values) // 2 :])
    tolerance = limit.ratio * compute_shape_diagonal(model, first_state)

    @cache
    def evaluate_at(t: float) -> FloatArray:
        return _compute_contribution(model, interpolate_states(first_state, last_state, t))

    probes: dict[float, FloatArray] = {}

    def add_probes(timings: list[float]) -> None:
        # A subset is too small for a higher percentile.
        if limit == SINGLE_TRACK_LIMIT and model.supports_arbitrary_sphere_points:
            states = [interpolate_states(first_state, last_state, t) for t in timings]
            probes.update(zip(timings, _generate_probe_points(model, states), strict=True))
        else:
            probes.update({t: evaluate_at(t) for t in timings})

    def is_linear(start: float, end: float, samples: list[float]) -> bool:
        for t in samples:
            fraction = (t - start) / (end - start)
            errors = probes[t] - (1 - fraction) * probes[start] - fraction * probes[end]
            accurate_count = np.count_nonzero(compute_lengths(errors) <= tolerance)
            if 100 * accurate_count < limit.percentile * len(errors):
                return False
        return True

    add_probes([0.0, 0.25, 0.5, 0.75, 1.0])
    middles = [0.25, 0.75]
    radius = 0.25
    while radius > MIN_KNOT_SPACING:
        curved = [t for t in middles if not is_linear(t - radius, t + radius, [t])]
        if not curved:
            break
        radius /= 2
        middles = [t + offset for t in curved for offset in (-radius, radius)]
        add_probes(middles)

    # Bisection oversamples. A sample becomes a knot only where one line cannot fit those skipped.
    knots = [0.0]
    skipped: list[float] = []
    for t in sorted(probes)[1:]:
        if not is_linear(knots[-1], t, skipped):
            knots.append(skipped[-1])
            skipped = []
        skipped.append(t)
    return [(t, evaluate_at(t)) for t in (*knots[1:], 1.0)]
