"""The segments of a shape's tracks. Morph targets are computed and stored per segment."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ..common.digests import hash_items
from ..recipe import BaseShape, PartLayer, Recipe
from ..shaping.timeline import BASE_TRACK_ID, Tracks, TrackState, apply_static_layer_fields

DIGEST_LENGTH = 16


class Segment(NamedTuple):
    """The part of a track between two adjacent states. Segment 0 is only the first state.

    Attributes:
        track_id: The track.
        end_index: The index of `end` in the track.
        start: The previous state. In segment 0 it is `end`.
        end: The state at the timing `end_index`.
        digest: Identifies all that the segment's morph targets are computed from. It is unique in
            the shape, and does not depend on `end_index`.
    """

    track_id: int
    end_index: int
    start: TrackState
    end: TrackState
    digest: str


def get_field_values(state: TrackState) -> tuple[Any, ...]:
    """Return the constructor arguments of `state`. A name does not affect points and is cleared."""
    return tuple(vars(replace(state, name="") if isinstance(state, PartLayer) else state).values())


def has_dimensions(tracks: Tracks) -> bool:
    """Return whether any key of the base has exact dimensions."""
    return any(isinstance(s, BaseShape) and s.dimensions for s in tracks[BASE_TRACK_ID])


def list_synchronous_tracks(tracks: Tracks) -> list[int]:
    """Return the tracks that have as many states as the base, which is one of them."""
    state_count = len(tracks[BASE_TRACK_ID])
    return [track for track, states in tracks.items() if len(states) == state_count]


def select_active_tracks(recipe: Recipe, tracks: Tracks) -> Tracks:
    """Return the tracks that affect points, from the bottom up, with the static layer fields."""
    active: dict[int, tuple[TrackState, ...]] = {BASE_TRACK_ID: tracks[BASE_TRACK_ID]}
    for layer in recipe.layers:
        states = tuple(apply_static_layer_fields(layer, s) for s in tracks.get(layer.id, ()))
        if any(state.effective_influence for state in states):
            active[layer.id] = states
    return active


def list_influences(states: tuple[TrackState, ...]) -> list[float]:
    """Return the distinct effective influences of a layer's `states`, in ascending order."""
    return sorted({state.effective_influence for state in states if isinstance(state, PartLayer)})


def _describe_covering_layer(layer: PartLayer, states: tuple[TrackState, ...]) -> Iterator[object]:
    """Yield what the targets below `layer` depend on. See `compute_replaced_term`."""
    influences = list_influences(states)
    yield layer.id, layer.is_offset, layer.adaptive, len(influences) == 1 and influences
    yield layer.weights
    yield from (layer.latent, layer.origin) if layer.seam is None else (layer.seam,)


def list_segments(recipe: Recipe, tracks: Tracks, context: str) -> dict[int, list[Segment]]:
    """Return the segments of each of `select_active_tracks`. `context` enters every digest."""
    active_tracks = select_active_tracks(recipe, tracks)
    state_digests = {
        track: [hash_items(get_field_values(state)) for state in states]
        for track, states in active_tracks.items()
    }
    shared_items: list[object] = [context, recipe.model_hash, len(tracks) > 1]
    scaling_tracks = [BASE_TRACK_ID]
    if has_dimensions(tracks):
        # Every target has the scale of the first key, and a base target that of its own timing.
        scaling_tracks = [t for t in list_synchronous_tracks(tracks) if t in active_tracks]
        shared_items += [digests[0] for digests in state_digests.values()]
    track_digest = hash_items(shared_items)
    layers = {layer.id: layer for layer in recipe.layers}
    occurrence_counts: Counter[str] = Counter()
    segments: dict[int, list[Segment]] = {track: [] for track in active_tracks}
    for track, states in reversed(list(active_tracks.items())):
        input_tracks = scaling_tracks if track == BASE_TRACK_ID else [track]
        for index, state in enumerate(states):
            previous = max(index - 1, 0)
            inputs = [state_digests[t][previous : index + 1] for t in input_tracks]
            digest = hash_items([track_digest, inputs])[:DIGEST_LENGTH]
            occurrence_counts[digest] += 1
            unique_digest = f"{digest}-{occurrence_counts[digest]}"
            segments[track].append(Segment(track, index, states[previous], state, unique_digest))
        if track != BASE_TRACK_ID:
            layer_items = _describe_covering_layer(layers[track], states)
            track_digest = hash_items([track_digest, *layer_items])
    return segments
