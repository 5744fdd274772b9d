"""The timing F-curves of a keyed shape: one per track, whose value is a fractional state index.

`owner` is the animated datablock: the Key of a point shape, or the Mesh of a voxel shape.
"""

import array
import math
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import bpy
from bpy.types import FCurve, Key, Mesh, Object

from ...core.shaping.timeline import (
    BASE_TRACK_ID,
    TrackState,
    are_states_equivalent,
    evaluate_track,
)
from .. import names
from ..accessors import cast_array, get_scene, require_value
from ..adapters.compatibility import get_action_curves

# Frames that differ by less than this are the same frame.
FRAME_TOLERANCE = 0.01
_KEYFRAME_SETTINGS = ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
_KEYFRAME_COORDINATES = ("co", "handle_left", "handle_right")

# By track and by property, the values of all keyframes as a flat array.
KeyframeSnapshot = dict[int, dict[str, Any]]


class TrackKey(NamedTuple):
    """A state that a track reaches. `frame` is None if it does so between two keyframes."""

    frame: float | None
    state: TrackState


def get_timing_property_name(track: int) -> str:
    """Return the name of the custom property that holds the timing of `track`."""
    return names.BASE_TIMING if track == BASE_TRACK_ID else f"{names.PART_TIMING_PREFIX}{track}"


def _get_timing_path(track: int) -> str:
    return f'["{get_timing_property_name(track)}"]'


def find_curves(owner: Key | Mesh | Object, data_path: str) -> list[FCurve]:
    """Return the F-curves in the action of `owner` that animate `data_path`."""
    return [curve for curve in get_action_curves(owner) if curve.data_path == data_path]


def get_timing_curve(owner: Key | Mesh, track: int) -> FCurve | None:
    """Return the F-curve of `track`, or None if it has none."""
    return next(iter(find_curves(owner, _get_timing_path(track))), None)


def is_driven(owner: Key | Mesh, track: int) -> bool:
    """Return whether a driver controls the timing of `track`."""
    animation = owner.animation_data
    return bool(animation and animation.drivers.find(_get_timing_path(track)))


def make_action_single_user(owner: Key | Mesh) -> None:
    """Copy the action of `owner` if a duplicate shares it, whose timing must not change."""
    animation = owner.animation_data
    if not (animation and animation.action) or animation.action.users == 1:
        return
    datablocks = bpy.data.shape_keys if owner.id_type == "KEY" else bpy.data.meshes
    others = [other.animation_data for other in datablocks if other != owner]
    if any(other and other.action == animation.action for other in others):
        animation.action = animation.action.copy()


def set_pulse(owner: Key | Mesh, data_path: str, frame: float | None) -> None:
    """Animate `data_path` to be 1 at `frame` and 0 elsewhere, without keyframes."""
    make_action_single_user(owner)
    if not find_curves(owner, data_path):
        owner.keyframe_insert(data_path)
        (curve,) = find_curves(owner, data_path)
        curve.keyframe_points.clear()
        curve.lock = True
        curve.hide = True
    (curve,) = find_curves(owner, data_path)
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    generator = cast(bpy.types.FModifierGenerator, curve.modifiers.new("GENERATOR"))
    generator.coefficients = cast_array((frame is not None, 0))
    if frame is not None:
        generator.use_restricted_range = True
        generator.frame_start = frame - 0.5
        generator.frame_end = frame + 0.5
    require_value(curve.id_data).update_tag()


def get_pulse_frame(owner: Key | Mesh, data_path: str) -> float | None:
    """Return the `frame` that `set_pulse` last received."""
    for curve in find_curves(owner, data_path):
        for modifier in curve.modifiers:
            if modifier.type == "GENERATOR" and modifier.use_restricted_range:
                return float(modifier.frame_start + 0.5)
    return None


def evaluate_timings(
    owner: Key | Mesh, tracks: Iterable[int], frame: float | None
) -> dict[int, float]:
    """Return each track's timing at `frame`, or its current value if `frame` is None."""
    timings = {track: float(owner.get(get_timing_property_name(track), 0)) for track in tracks}
    if frame is not None and frame != get_scene().frame_current:
        for track in timings:
            if (curve := get_timing_curve(owner, track)) and not is_driven(owner, track):
                timings[track] = curve.evaluate(frame)
    return timings


def configure_scripted_driver(
    curve: FCurve, expression: str, owner: Key | Mesh, variables: dict[str, str]
) -> FCurve:
    """Make the new driver `curve` evaluate `expression`, and return it.

    `variables` maps each variable of `expression` to the name of a custom property of `owner`.
    """
    curve.keyframe_points.clear()
    driver = require_value(curve.driver)
    for name, property_name in variables.items():
        variable = driver.variables.new()
        variable.name = name
        target = variable.targets[0]
        target.id_type = owner.id_type
        target.id = owner
        target.data_path = f'["{property_name}"]'
    # Blender evaluates simple expressions without Python, so they work with scripts disabled.
    driver.type = "SCRIPTED"
    driver.expression = expression
    return curve


def read_track_keys(
    owner: Key | Mesh | None, track: int, states: tuple[TrackState, ...]
) -> list[TrackKey]:
    """Return the states of `track` in playback order, after any edits of its F-curve."""
    curve = get_timing_curve(owner, track) if owner else None
    if not (curve and curve.keyframe_points):
        return [TrackKey(None, state) for state in states]
    keys: list[TrackKey] = []
    previous_timing = None
    for point in curve.keyframe_points:
        timing = min(max(point.co.y, 0), len(states) - 1)
        if previous_timing is not None:
            low, high = sorted((previous_timing, timing))
            crossed_indices = range(math.floor(low) + 1, math.ceil(high))
            if previous_timing >= timing:
                crossed_indices = crossed_indices[::-1]
            keys += [TrackKey(None, states[index]) for index in crossed_indices]
        keys.append(TrackKey(point.co.x, evaluate_track(states, timing)))
        previous_timing = timing
    return keys


def insert_track_key(keys: list[TrackKey], frame: float, state: TrackState) -> list[TrackKey]:
    """Return `keys` with the key at `frame` replaced, or one inserted before the next keyframe."""
    new_key = TrackKey(frame, state)
    for index, key in enumerate(keys):
        if key.frame is not None and key.frame >= frame - FRAME_TOLERANCE:
            is_replaced = key.frame < frame + FRAME_TOLERANCE
            return [*keys[:index], new_key, *keys[index + is_replaced :]]
    return [*keys, new_key]


def index_track_states(keys: list[TrackKey]) -> tuple[tuple[TrackState, ...], dict[float, int]]:
    """Return the states of `keys` without consecutive repeats, and each frame's state index."""
    states: list[TrackState] = []
    timings = {}
    for frame, state in keys:
        if not states or not are_states_equivalent(states[-1], state):
            states.append(state)
        if frame is not None:
            timings[frame] = len(states) - 1
    return tuple(states), timings


def write_timing_curve(
    owner: Key | Mesh, track: int, label: str, timings: dict[float, int]
) -> FCurve:
    """Key `track` with `timings`, a state index per frame, and return its F-curve.

    Existing keyframes keep their easing. A new F-curve goes in the channel group `label`.
    """
    name = get_timing_property_name(track)
    owner[name] = float(owner.get(name, 0))
    property_ui = require_value(owner.id_properties_ui(name))
    property_ui.update(min=0.0, description="0 at the first key, 1 at the next")
    curve = get_timing_curve(owner, track)
    keyed_frames = {point.co.x for point in curve.keyframe_points} if curve else set()
    for frame in set(timings) - keyed_frames:
        owner.keyframe_insert(_get_timing_path(track), frame=frame, group=label)
    curve = require_value(get_timing_curve(owner, track))
    frames = sorted(timings)
    for point in reversed(list(curve.keyframe_points)):
        index = bisect_left(frames, point.co.x - FRAME_TOLERANCE)
        if index == len(frames) or frames[index] > point.co.x + FRAME_TOLERANCE:
            curve.keyframe_points.remove(point)
        elif value_offset := timings[frames[index]] - point.co.y:
            for coordinate in _KEYFRAME_COORDINATES:
                getattr(point, coordinate).y += value_offset
    curve.update()
    return curve


def set_cyclic(curve: FCurve) -> None:
    """Give `curve` a Cycles modifier, unless it has one."""
    if not any(modifier.type == "CYCLES" for modifier in curve.modifiers):
        curve.modifiers.new("CYCLES")
    require_value(curve.id_data).update_tag()


def remove_other_tracks(owner: Key | Mesh, tracks: set[int]) -> None:
    """Remove the F-curves, drivers and timing properties of the tracks not in `tracks`."""
    kept_names = {get_timing_property_name(track) for track in tracks}
    make_action_single_user(owner)
    curves = get_action_curves(owner)
    for curve in list(curves):
        path = curve.data_path
        is_timing = path.startswith(f'["{names.ANIMATION_PREFIX}')
        is_shape_key = path.startswith(f'key_blocks["{names.ANIMATION_PREFIX}')
        if (is_timing and path[2:-2] not in kept_names) or (is_shape_key and not tracks):
            curves.remove(curve)
    for name in list(owner.keys()):
        if name.startswith(names.ANIMATION_PREFIX) and name not in kept_names:
            owner.driver_remove(f'["{name}"]')
            del owner[name]


def _read_keyframe_values(curve: FCurve, name: str) -> Any:
    """Return the property `name` of all keyframes of `curve`, as a flat array."""
    item = array.array("f", (0, 0)) if name in _KEYFRAME_COORDINATES else array.array("i", (0,))
    values = item * len(curve.keyframe_points)
    curve.keyframe_points.foreach_get(name, cast_array(values))
    return values


def capture_keyframes(owner: Key | Mesh, tracks: set[int]) -> KeyframeSnapshot:
    """Return a copy of the keyframes of `tracks`, which stays valid after undo."""
    properties = (*_KEYFRAME_SETTINGS, *_KEYFRAME_COORDINATES)
    return {
        track: {name: _read_keyframe_values(curve, name) for name in properties}
        for track in tracks
        if (curve := get_timing_curve(owner, track)) and curve.keyframe_points
    }


def restore_keyframes(
    owner: Key | Mesh, snapshot: KeyframeSnapshot, labels: dict[int, str]
) -> None:
    """Write the keyframes of `snapshot`. `labels` gives each track's channel group."""
    for track, properties in snapshot.items():
        timings = dict.fromkeys(properties["co"][::2], 0)
        curve = write_timing_curve(owner, track, labels[track], timings)
        for name, values in properties.items():
            curve.keyframe_points.foreach_set(name, values)
        curve.update()
