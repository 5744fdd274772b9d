"""A keyed shape as a sum of fixed offsets, each weighted by a simple function of the timings.

Blender's shape keys can play this form without the add-on or the model.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray
from ..common.errors import SpganError
from ..models.point_model import PointModel
from ..recipe import PartLayer, Recipe
from ..shaping.evaluation import compute_replaced_term
from ..shaping.timeline import BASE_TRACK_ID, Tracks, TrackState
from .knots import (
    MULTI_TRACK_LIMIT,
    SINGLE_TRACK_LIMIT,
    ErrorLimit,
    compute_knots,
    compute_shape_diagonal,
)
from .segments import Segment, list_influences, list_segments, select_active_tracks

NEGLIGIBLE_OFFSET_RATIO = 1e-4
MAX_MORPH_TARGETS = 10_000


class TentBasis(NamedTuple):
    """A basis function of a track's timing: 1 at `peak`, and 0 at each adjacent knot, if any."""

    track_id: int
    previous_knot: float | None
    peak: float
    next_knot: float | None

    def __call__(self, timing: float) -> float:
        knots = [knot for knot in (self.previous_knot, self.next_knot) if knot is not None]
        return max(0.0, min([1.0, *((timing - knot) / (self.peak - knot) for knot in knots)]))


class MorphTarget(NamedTuple):
    """(N, 3) `points`, weighted by the basis and by 1 - influence of each covering layer.

    It belongs to the knot `knot_index` of the segment with `segment_digest`, unless that is empty.
    """

    points: FloatArray
    basis: TentBasis
    covering_layer_ids: tuple[int, ...] = ()
    segment_digest: str = ""
    knot_index: int = 0


class StoredTarget(NamedTuple):
    """A morph target whose points the caller has stored under `number`, with `checksum`."""

    number: int
    knot_index: int
    covering_layer_ids: tuple[int, ...]
    checksum: int


class StoredSegment(NamedTuple):
    """The fractions of a segment at which it has knots, and the targets of those."""

    fractions: list[float]
    targets: list[StoredTarget]


class Morph(NamedTuple):
    """The morph targets of a keyed shape.

    Attributes:
        targets: Those that were computed.
        reused_targets: The others, each with its segment's digest and its current basis.
        fractions: By segment digest, the fractions of the segment at which it has knots.
    """

    targets: list[MorphTarget]
    reused_targets: list[tuple[str, TentBasis, StoredTarget]]
    fractions: dict[str, list[float]]


def build_morph(
    model: PointModel,
    recipe: Recipe,
    tracks: Tracks,
    stored_segments: Mapping[str, StoredSegment] | None = None,
    context: str = "",
) -> Morph:
    """Return morph targets whose weighted sum approximates the keyed shape at every timing.

    Args:
        model: The model of `recipe`.
        recipe: Gives the order and the static fields of the layers.
        tracks: The keyed states.
        stored_segments: By digest, the segments of an earlier result. They are not computed again.
        context: Describes how the caller stores points. No segment of another context is reused.
    """
    limit = MULTI_TRACK_LIMIT if len(tracks) > 1 else SINGLE_TRACK_LIMIT
    layers = {layer.id: layer for layer in recipe.layers}
    active_tracks = select_active_tracks(recipe, tracks)
    morph = Morph([], [], {})
    for track, segments in list_segments(recipe, tracks, context).items():
        if track == BASE_TRACK_ID:
            _add_track_targets(morph, model, segments, limit, stored_segments or {})
        else:
            influences = list_influences(active_tracks[track])
            morph.targets[:] = _remove_replaced_terms(
                model, morph.targets, layers[track], influences
            )
            _add_track_targets(morph, model, segments, limit, stored_segments or {})
            diagonal = compute_shape_diagonal(model, tracks[BASE_TRACK_ID][0])
            morph.targets[:] = [t for t in morph.targets if _is_significant(t, diagonal)]
        _check_target_count(len(morph.targets) + len(morph.reused_targets))
    return morph


def _is_significant(target: MorphTarget, diagonal: float) -> bool:
    min_offset = NEGLIGIBLE_OFFSET_RATIO * diagonal
    return is_primary_target(target) or bool(np.abs(target.points).max() > min_offset)


def _remove_replaced_terms(
    model: PointModel, targets: list[MorphTarget], layer: PartLayer, influences: list[float]
) -> list[MorphTarget]:
    """Return `targets` without what `layer` replaces. It has the distinct keyed `influences`."""
    result = []
    for target in targets:
        replaced = compute_replaced_term(model, layer, target.points)
        if len(influences) == 1:
            result.append(target._replace(points=target.points - influences[0] * replaced))
        else:
            # x - a r = (x - r) + (1 - a) r. One of the two terms is usually zero, so layers on
            # one region, or on disjoint regions, do not each double the number of targets.
            layer_ids = (*target.covering_layer_ids, layer.id)
            result.append(target._replace(points=target.points - replaced))
            result.append(target._replace(points=replaced, covering_layer_ids=layer_ids))
    return result


def _add_track_targets(
    morph: Morph,
    model: PointModel,
    segments: list[Segment],
    limit: ErrorLimit,
    stored_segments: Mapping[str, StoredSegment],
) -> None:
    """Add to `morph` the targets of one track's `segments`. Computed ones are not yet covered."""
    missing = [segment for segment in segments if segment.digest not in stored_segments]
    knots = compute_knots(model, missing, limit)
    timings = []
    for segment in segments:
        stored = stored_segments.get(segment.digest)
        fractions = stored.fractions if stored else [t for t, _ in knots[segment.digest]]
        morph.fractions[segment.digest] = fractions
        timings += [segment.end_index - 1 + fraction for fraction in fractions]
    neighbours = zip([None, *timings[:-1]], timings, [*timings[1:], None], strict=True)
    bases = (TentBasis(segments[0].track_id, *knot_timings) for knot_timings in neighbours)
    for digest in (segment.digest for segment in segments):
        segment_bases = [next(bases) for _ in morph.fractions[digest]]
        if digest in knots:
            morph.targets.extend(
                MorphTarget(points, segment_bases[index], (), digest, index)
                for index, (_, points) in enumerate(knots[digest])
            )
        else:
            morph.reused_targets.extend(
                (digest, segment_bases[target.knot_index], target)
                for target in stored_segments[digest].targets
            )


def is_primary_target(target: MorphTarget) -> bool:
    """Return whether `target` is an uncovered base target. The weights of those sum to 1."""
    return target.basis.track_id == BASE_TRACK_ID and not target.covering_layer_ids


def _check_target_count(target_count: int) -> None:
    if target_count > MAX_MORPH_TARGETS:
        raise SpganError(
            f"this animation needs at least {target_count} shape keys, and the maximum is "
            f"{MAX_MORPH_TARGETS}; use fewer keys, or fewer overlapping layers that fade in or out"
        )


def compute_lower_layer_weights(states: tuple[TrackState, ...]) -> list[float]:
    """Return, for each state of a layer, the weight that remains for the layers below it."""
    return [1 - state.influence for state in states if isinstance(state, PartLayer)]
