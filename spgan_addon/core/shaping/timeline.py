"""The keyed states of a shape, and the recipes between them (the paper's section 5.3).

The base and each layer have a track: a sequence of states. A track's timing is a number that is k
at its k-th state. Blender's animation curves map frames to timings.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..recipe import BaseShape, PartLayer, Recipe, interpolate_linearly
from .dimensions import interpolate_dimensions

BASE_TRACK_ID = 0
# The fields that affect a layer's points and cannot be animated.
STATIC_FIELDS = ("weights", "seam", "adaptive", "muted")
TrackState = BaseShape | PartLayer
# The key is `BASE_TRACK_ID` or a layer's id.
Tracks = Mapping[int, tuple[TrackState, ...]]


def get_states_by_track(recipe: Recipe) -> dict[int, TrackState]:
    """Return the base and the layers of `recipe` by track id."""
    return {BASE_TRACK_ID: recipe.base, **{layer.id: layer for layer in recipe.layers}}


def are_states_equivalent(a: TrackState, b: TrackState) -> bool:
    """Return whether two states of one track give the same points."""
    if isinstance(a, PartLayer) and isinstance(b, PartLayer):
        if a.influence != b.influence or not a.influence:
            return a.influence == b.influence
        ignores_origin = a.influence == 1 and not a.adaptive
        if not ignores_origin and not np.array_equal(a.origin, b.origin):
            return False
        if not np.array_equal(a.residual, b.residual):
            return False
    elif isinstance(a, BaseShape) and isinstance(b, BaseShape) and a.dimensions != b.dimensions:
        return False
    return np.array_equal(a.latent, b.latent)


def interpolate_states(start: TrackState, end: TrackState, fraction: float) -> TrackState:
    """Interpolate latents linearly, as in the paper. Seeds and names are the nearer state's."""
    nearer = start if fraction < 0.5 else end
    if fraction in (0, 1) or are_states_equivalent(start, end):
        return nearer
    if isinstance(start, BaseShape) and isinstance(end, BaseShape):
        return replace(
            start if fraction < 0.5 else end,
            latent=interpolate_linearly(start.latent, end.latent, fraction),
            dimensions=interpolate_dimensions(start.dimensions, end.dimensions, fraction),
        )
    assert isinstance(start, PartLayer) and isinstance(end, PartLayer)
    # The latent of a state with influence 0 is not visible, so the other state's is used.
    first = start if start.influence else end
    last = end if end.influence else start
    residual = None
    if first.residual is not None or last.residual is not None:
        zeros = np.zeros((len(start.weights), 3), np.float32)
        first_residual = zeros if first.residual is None else first.residual
        last_residual = zeros if last.residual is None else last.residual
        residual = interpolate_linearly(first_residual, last_residual, fraction)
    return replace(
        first if fraction < 0.5 else last,
        latent=interpolate_linearly(first.latent, last.latent, fraction),
        origin=interpolate_linearly(first.origin, last.origin, fraction),
        residual=residual,
        influence=(1 - fraction) * start.influence + fraction * end.influence,
    )


def evaluate_track(states: tuple[TrackState, ...], timing: float) -> TrackState:
    """Interpolate a track's `states` at `timing`, which is clamped to their range."""
    last_index = len(states) - 1
    timing = min(max(timing, 0), last_index)
    index = int(timing)
    return interpolate_states(states[index], states[min(index + 1, last_index)], timing - index)


def apply_static_layer_fields(layer: PartLayer, state: TrackState) -> PartLayer:
    """Return the keyed `state` with the name and the `STATIC_FIELDS` of `layer`."""
    assert isinstance(state, PartLayer)
    values: dict[str, Any] = {name: getattr(layer, name) for name in ("name", *STATIC_FIELDS)}
    return replace(state, **values)


def has_same_keyed_layers(a: Recipe, b: Recipe, tracks: Tracks) -> bool:
    """Return whether the keyed layers of both recipes have the same order and static fields."""
    layers_a = [layer for layer in a.layers if layer.id in tracks]
    layers_b = [layer for layer in b.layers if layer.id in tracks]
    return len(layers_a) == len(layers_b) and all(
        np.array_equal(getattr(layer_a, name), getattr(layer_b, name))
        for layer_a, layer_b in zip(layers_a, layers_b, strict=True)
        for name in ("id", *STATIC_FIELDS)
    )


def find_changed_tracks(recipe: Recipe, tracks: Tracks, timings: Mapping[int, float]) -> list[int]:
    """Return the ids of the states of `recipe` that are unkeyed or differ from `tracks`."""
    keyed_states = get_states_by_track(evaluate_recipe_at(recipe, tracks, timings))
    return [
        track
        for track, state in get_states_by_track(recipe).items()
        if track not in keyed_states or not are_states_equivalent(state, keyed_states[track])
    ]


def evaluate_recipe_at(recipe: Recipe, tracks: Tracks, timings: Mapping[int, float]) -> Recipe:
    """Return `recipe` with each track at its timing. Layers without a track are omitted."""
    base = evaluate_track(tracks[BASE_TRACK_ID], timings.get(BASE_TRACK_ID, 0))
    assert isinstance(base, BaseShape)
    layers = tuple(
        apply_static_layer_fields(layer, evaluate_track(tracks[layer.id], timings.get(layer.id, 0)))
        for layer in recipe.layers
        if layer.id in tracks
    )
    return replace(recipe, base=base, layers=layers)
