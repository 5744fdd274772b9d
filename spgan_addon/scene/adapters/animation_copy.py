"""Copying a datablock's animation, for which Blender has no function."""

import bpy
from bpy.types import Key, Mesh, NlaStrip, Object

from ..accessors import get_mesh, require_value
from ..names import MORPH_SEGMENTS
from .compatibility import copy_action_slot

_ANIMATION_PROPERTIES = ("action_blend_type", "action_extrapolation", "action_influence", "use_nla")
_TRACK_PROPERTIES = ("name", "mute", "lock", "is_solo")
_STRIP_PROPERTIES = (
    *("action_frame_end", "action_frame_start", "scale", "repeat", "frame_start_ui"),
    *("blend_type", "extrapolation", "use_auto_blend", "blend_in", "blend_out", "use_reverse"),
    *("mute", "influence", "use_animated_influence", "use_animated_time", "use_sync_length"),
)


def _copy_properties(source: object, target: object, property_names: tuple[str, ...]) -> None:
    for name in property_names:
        setattr(target, name, getattr(source, name))


def _copy_strip(strip: NlaStrip, track: bpy.types.NlaTrack) -> None:
    # A new strip has the length of its action, which may overlap its neighbour until it is set.
    free_frame = max((int(other.frame_end) + 1 for other in track.strips), default=-1_000_000)
    copy = track.strips.new(
        strip.name, max(free_frame, int(strip.frame_start)), require_value(strip.action)
    )
    copy_action_slot(strip, copy)
    _copy_properties(strip, copy, _STRIP_PROPERTIES)
    for curve in strip.fcurves:
        if (copied_curve := copy.fcurves.find(curve.data_path)) is not None:
            copied_curve.keyframe_points.clear()
            for point in curve.keyframe_points:
                copied_point = require_value(
                    copied_curve.keyframe_points.insert(point.co.x, point.co.y)
                )
                copied_point.interpolation = point.interpolation


def assign_shared_action(source: Key | Mesh, target: Key | Mesh) -> None:
    """Make `target` use the action of `source`, so that a change of its keyframes moves both."""
    if source.animation_data and source.animation_data.action:
        animation = require_value(target.animation_data_create())
        animation.action = source.animation_data.action
        copy_action_slot(source.animation_data, animation)


def remove_unused_action(action: bpy.types.Action | None) -> None:
    """Delete `action` if nothing uses it."""
    if action and not action.users:
        bpy.data.actions.remove(action)


def clear_shape_keys(obj: Object) -> None:
    """Remove the shape keys of the mesh object `obj`, and their action if nothing else uses it."""
    keys = get_mesh(obj).shape_keys
    if keys and (animation := keys.animation_data):
        # Blender 4.2 does not decrement the action's user count when it frees the shape keys.
        action = animation.action
        animation.action = None
        remove_unused_action(action)
    obj.shape_key_clear()


def copy_animation(
    source: Key | Mesh,
    target: Key | Mesh,
    copy_action: bool = True,
    excluded_drivers: tuple[str, ...] = (),
) -> None:
    """Give `target` the custom properties, action, NLA tracks and drivers of `source`.

    Drivers that read `source` then read `target`. Without `copy_action`, it gets no action.
    Drivers whose data path starts with one of `excluded_drivers` are not copied, and neither are
    the custom properties of a mesh.
    """
    for name in source.keys() if isinstance(source, Key) else ():
        if name != MORPH_SEGMENTS:
            target[name] = source[name]
    animation = source.animation_data
    if animation is None:
        return
    copy = require_value(target.animation_data_create())
    _copy_properties(animation, copy, _ANIMATION_PROPERTIES)
    if animation.action and copy_action:
        copy.action = animation.action.copy()
        copy_action_slot(animation, copy)
    for track in animation.nla_tracks:
        copied_track = copy.nla_tracks.new()
        for strip in track.strips:
            if strip.action:
                _copy_strip(strip, copied_track)
        _copy_properties(track, copied_track, _TRACK_PROPERTIES)
    for curve in animation.drivers:
        if curve.data_path.startswith(excluded_drivers):
            continue
        copied_curve = require_value(copy.drivers.from_existing(src_driver=curve))
        for variable in require_value(copied_curve.driver).variables:
            for variable_target in variable.targets:
                if variable_target.id == source:
                    variable_target.id = target
