"""Inserting, replacing and deleting the keys of a shape."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from ...core.common.errors import SpganError
from ...core.recipe import PartLayer, Recipe
from ...core.shaping import timeline
from ...core.shaping.recipe_file import StoredShape
from ..accessors import get_scene, get_view_layer, require_value
from ..adapters.vertices import suspend_edit_mode
from . import timing_curves
from .base import GeneratedShape, check_key_count
from .point_shape import get_track_labels
from .timing_curves import FRAME_TOLERANCE, TrackKey

logger = logging.getLogger(__name__)

KeysByTrack = dict[int, list[TrackKey]]


def _read_keys(shape: GeneratedShape) -> KeysByTrack:
    return {
        track: timing_curves.read_track_keys(shape.animation_owner, track, states)
        for track, states in shape.stored.tracks.items()
    }


def _list_keyed_frames(track_keys: KeysByTrack) -> list[float]:
    frames = {key.frame for keys in track_keys.values() for key in keys if key.frame is not None}
    return sorted(frames)


def _insert_recipe_key(
    track_keys: KeysByTrack, recipe: Recipe, frame: float, only_track: int | None
) -> KeysByTrack:
    """Return `track_keys` with `recipe` keyed at `frame`, on all tracks or on `only_track`."""
    keyed_frames = _list_keyed_frames(track_keys)
    earlier_frames = [keyed for keyed in keyed_frames if keyed < frame]
    later_frames = [keyed for keyed in keyed_frames if keyed > frame]
    adjacent_frames = earlier_frames[-1:] + later_frames[:1]
    result = dict(track_keys)
    for track, state in timeline.get_states_by_track(recipe).items():
        is_new = track not in result
        if only_track not in (None, track) and not (is_new and track == timeline.BASE_TRACK_ID):
            continue
        if is_new and only_track is None and isinstance(state, PartLayer):
            # The existing keys predate this layer, so it must not influence them.
            inactive_layer = replace(state, influence=0.0)
            result[track] = [TrackKey(adjacent, inactive_layer) for adjacent in adjacent_frames]
        result[track] = timing_curves.insert_track_key(result.get(track, []), frame, state)
    return result


def _is_track_driven(shape: GeneratedShape, track: int) -> bool:
    owner = shape.animation_owner
    return owner is not None and timing_curves.is_driven(owner, track)


def _write_keys(
    shape: GeneratedShape, recipe: Recipe, track_keys: KeysByTrack, keep_unkeyed: bool = False
) -> None:
    """Rebuild the animation of `shape`. Driven tracks are kept; empty `track_keys` removes all."""
    tracks = dict(shape.stored.tracks) if track_keys else {}
    track_timings = {}
    for track, keys in track_keys.items():
        if not _is_track_driven(shape, track):
            tracks[track], track_timings[track] = timing_curves.index_track_states(keys)
    check_key_count(max(map(len, tracks.values()), default=0))
    unkeyed_frame = get_scene().frame_current if keep_unkeyed else None
    labels = get_track_labels(recipe)
    with suspend_edit_mode(shape.mesh):
        rebuild = shape.prepare_rebuild(StoredShape(recipe, tracks), unkeyed_frame)
        shape.begin_change()
        for track, timings in track_timings.items():
            if timings:
                owner = shape.ensure_animation_owner()
                timing_curves.make_action_single_user(owner)
                timing_curves.write_timing_curve(owner, track, labels[track], timings)
        rebuild()


def _check_not_driven(shape: GeneratedShape, tracks: Sequence[int]) -> None:
    for track in tracks:
        if _is_track_driven(shape, track):
            label = get_track_labels(shape.stored.recipe)[track]
            raise SpganError(
                f"the timing of '{label}' has a driver; remove the driver to change its keys"
            )


def _key_recipe(
    shape: GeneratedShape, recipe: Recipe, frame: float, only_track: int | None = None
) -> None:
    tracks = shape.stored.tracks
    if tracks:
        changed = timeline.find_changed_tracks(recipe, tracks, shape.evaluate_timings(frame))
        _check_not_driven(shape, [track for track in changed if only_track in (None, track)])
    keys = _insert_recipe_key(_read_keys(shape), recipe, frame, only_track if tracks else None)
    _write_keys(shape, recipe, keys, keep_unkeyed=only_track is not None)


def key_shape(shape: GeneratedShape, only_track: int | None = None) -> None:
    """Key the current recipe at the current frame: every track, or just `only_track`."""
    _key_recipe(shape, shape.recipe, get_scene().frame_current, only_track)


def key_displaced_edit(shape: GeneratedShape) -> None:
    """Key an unkeyed edit of another frame there, since a change at this frame would replace it.

    Call this before reading the recipe that is to be changed.
    """
    frame = shape.get_unkeyed_frame()
    if frame is not None and shape.has_unkeyed_edit_elsewhere():
        _key_recipe(shape, shape.stored.recipe, frame)
        get_view_layer().update()
        logger.warning("keyed the earlier edit of '%s' at frame %g", shape.obj.name, frame)


def discard_unkeyed_edit(shape: GeneratedShape) -> None:
    """Reset `shape` to the recipe that its keys give at the current frame."""
    stored = shape.stored
    if shape.get_unkeyed_frame() is None and not shape.is_unkeyed_edit_visible():
        raise SpganError(f"'{shape.obj.name}' has no unkeyed edit")
    shape.apply_recipe(
        timeline.evaluate_recipe_at(stored.recipe, stored.tracks, shape.evaluate_timings())
    )


def delete_key(shape: GeneratedShape) -> None:
    """Delete the keyframes at the current frame. Deleting the last key removes the animation."""
    frame = get_scene().frame_current
    track_keys = _read_keys(shape)

    def is_current(keyed_frame: float | None) -> bool:
        return keyed_frame is not None and abs(keyed_frame - frame) < FRAME_TOLERANCE

    if not any(map(is_current, _list_keyed_frames(track_keys))):
        raise SpganError(f"'{shape.obj.name}' has no key at frame {frame}")
    remaining_keys = {
        track: [key for key in keys if not is_current(key.frame)]
        for track, keys in track_keys.items()
    }
    remaining_frames = _list_keyed_frames(remaining_keys)
    if not remaining_frames:
        _write_keys(shape, shape.recipe, {})
        return
    for track, keys in remaining_keys.items():
        if not keys:
            # A track that loses its only keyframe is keyed at the first remaining frame.
            keys.append(TrackKey(remaining_frames[0], track_keys[track][0].state))
    _write_keys(shape, shape.recipe, remaining_keys, keep_unkeyed=shape.is_unkeyed_edit_visible())


def close_loop(shape: GeneratedShape, return_frame_count: int) -> float:
    """Repeat the first key `return_frame_count` frames after the last, and make the keys cyclic.

    Returns:
        The frame of the new last key.
    """
    track_keys = _read_keys(shape)
    frames = _list_keyed_frames(track_keys)
    if len(frames) < 2:
        raise SpganError(f"a loop needs at least two keys; '{shape.obj.name}' has {len(frames)}")
    _check_not_driven(shape, list(track_keys))
    end_frame = frames[-1] + return_frame_count
    for track, keys in track_keys.items():
        # All F-curves must span the same frames, or their cycles would differ in period.
        looped_keys = timing_curves.insert_track_key(keys, frames[0], keys[0].state)
        looped_keys = timing_curves.insert_track_key(looped_keys, frames[-1], keys[-1].state)
        track_keys[track] = timing_curves.insert_track_key(looped_keys, end_frame, keys[0].state)
    _write_keys(shape, shape.recipe, track_keys, keep_unkeyed=shape.is_unkeyed_edit_visible())
    for track in track_keys:
        timing_curves.set_cyclic(
            require_value(
                timing_curves.get_timing_curve(require_value(shape.animation_owner), track)
            )
        )
    return end_frame


def key_sequence(shape: GeneratedShape, recipes: Sequence[Recipe], frames: Sequence[int]) -> None:
    """Key each of `recipes` at its frame. Its layers have no influence at the adjacent keys."""
    base_keys = [
        TrackKey(frame, recipe.base) for frame, recipe in zip(frames, recipes, strict=True)
    ]
    track_keys: KeysByTrack = {timeline.BASE_TRACK_ID: base_keys}
    layers: list[PartLayer] = []
    for index, recipe in enumerate(recipes):
        for source_layer in recipe.layers:
            layer = replace(source_layer, id=len(layers) + 1)
            layers.append(layer)
            track_keys[layer.id] = [
                TrackKey(frame, layer if frame == frames[index] else replace(layer, influence=0.0))
                for frame in frames[max(index - 1, 0) : index + 2]
            ]
    _write_keys(shape, replace(recipes[0], layers=tuple(layers)), track_keys)


def edit_with_auto_key(shape: GeneratedShape, recipe: Recipe) -> None:
    """Apply `recipe` to `shape`, and key it if `shape` has keys and Auto Keying is enabled."""
    shape.apply_recipe(recipe)
    is_auto_keying = require_value(get_scene().tool_settings).use_keyframe_insert_auto
    if is_auto_keying and shape.stored.tracks and shape.is_unkeyed_edit_visible():
        key_shape(shape)
