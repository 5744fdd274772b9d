"""The shape keys and drivers that play one object of a morph, on the timing of its shape."""

import numpy as np
from bpy.types import Key, Object, ShapeKey

from ....core.common.array_types import FloatArray
from ....core.morphing.retraction import FULL_SIZE_FRACTION, ZERO_SIZE_FRACTION
from ....core.morphing.sections import MorphSection
from ... import names
from ...accessors import get_mesh, get_scene, require_value
from ...adapters.animation_copy import assign_shared_action, copy_animation, remove_unused_action
from ...adapters.vertices import Vertices, read_key_positions, write_key_positions
from ...shapes import shape_keys, timing_curves
from . import drivers, timing
from .keys import UNKEYED, MorphKeys


def convert_to_progress(keys: MorphKeys, steps: FloatArray | list[float]) -> list[float]:
    """Return the values of the morph's progress at the fractional key indices `steps`."""
    return np.interp(steps, np.arange(len(keys)), keys.key_timings.positions).tolist()


def _compute_current_progress(keys: MorphKeys) -> float:
    if keys.key_timings.is_by_frame:
        return get_scene().frame_current
    timings = keys.shape.evaluate_timings()
    return sum(timings[track] for track in timing.list_varying_tracks(keys.shape.obj))


def assign_timing(obj: Object, keys: MorphKeys) -> None:
    """Give `obj` the timing properties and the action of the shape."""
    source = require_value(keys.shape.animation_owner)
    target = timing.get_timing_owner(obj, keys.source is None)
    previous_action = target.animation_data.action if target.animation_data else None
    for track in keys.shape.stored.tracks:
        name = timing_curves.get_timing_property_name(track)
        target[name] = source.get(name, 0.0)
    if keys.source is None:
        target[names.UNKEYED_PROPERTY] = float(keys.unkeyed_frame == get_scene().frame_current)
    # An assignment makes Blender copy and evaluate all shape keys of `obj` again.
    if not source.animation_data or source.animation_data.action != previous_action:
        assign_shared_action(source, target)
        remove_unused_action(previous_action)


def _add_driven_block(
    obj: Object, name: str, positions: FloatArray, expression: str, variables: drivers.Variables
) -> ShapeKey:
    block = obj.shape_key_add(name=name, from_mix=False)
    block.value = 0
    block.lock_shape = True
    write_key_positions(block, positions)
    animation = require_value(require_value(get_mesh(obj).shape_keys).animation_data)
    curve = animation.drivers.new(block.path_from_id("value"))
    drivers.configure_driver(curve, expression, variables)
    return block


def _format_window(progress: list[float], has_rise: bool, has_fall: bool) -> str:
    """Return a weight that rises from `progress[0]` to `[1]`, and falls from `[2]` to `[3]`."""
    factors = [drivers.format_ramp(progress[0], progress[1])] if has_rise else []
    factors += [drivers.format_ramp(progress[3], progress[2])] if has_fall else []
    return "*".join([*factors, "(1-u)"])


def _write_user_blocks(
    obj: Object,
    section: MorphSection,
    keys: MorphKeys,
    interpolate: shape_keys.VertexMapping,
    variables: drivers.Variables,
) -> None:
    """Give `obj` the user's shape keys of the point shape.

    Each is an empty block that drives one block per range of keys. A single block would also move
    the collapsed components, which would then show.
    """
    shape = keys.shape.obj
    target = require_value(get_mesh(obj).shape_keys)
    rest = section.rest_positions
    key_ranges = np.unique(section.key_ranges, axis=0).tolist()
    for block in shape_keys.list_user_blocks(get_mesh(shape))[1:]:
        if block.mute:
            continue
        offsets = read_key_positions(block) - read_key_positions(require_value(block.relative_key))
        if group := shape.vertex_groups.get(block.vertex_group):
            offsets *= Vertices(get_mesh(shape)).read_group_weights(group.index)[:, None]
        offsets = interpolate(offsets)
        control = obj.shape_key_add(name=block.name, from_mix=False)
        for name in "slider_max", "slider_min", "slider_max", "value":
            setattr(control, name, getattr(block, name))
        for first, last in key_ranges:
            steps = [first - ZERO_SIZE_FRACTION, first - FULL_SIZE_FRACTION]
            steps += [last + FULL_SIZE_FRACTION, last + ZERO_SIZE_FRACTION]
            window = _format_window(
                convert_to_progress(keys, steps), first > 0, last < len(keys) - 1
            )
            is_in_range = (section.key_ranges == (first, last)).all(1, keepdims=True)
            product = _add_driven_block(
                obj,
                f"{names.ANIMATION_PREFIX}{len(target.key_blocks):04d}",
                rest + offsets * is_in_range,
                f"v*{'u' if first == UNKEYED else window}",
                {**variables, "v": (target, control.path_from_id("value"))},
            )
            product.slider_max = 10
            product.slider_min = -10


def _add_progress_driver(obj: Object, target: Key, keys: MorphKeys) -> None:
    target[names.MORPH_PROGRESS] = float(_compute_current_progress(keys))
    owner = timing.get_timing_owner(obj, keys.source is None)
    variables = {
        f"t{track}": (owner, f'["{timing_curves.get_timing_property_name(track)}"]')
        for track in timing.list_varying_tracks(keys.shape.obj)
    }
    if variables:
        curve = require_value(target.animation_data).drivers.new(drivers.PROGRESS_PATH)
        drivers.configure_driver(
            curve, "frame" if keys.key_timings.is_by_frame else None, variables
        )


def write_animation(
    obj: Object,
    section: MorphSection,
    keys: MorphKeys,
    interpolate: shape_keys.VertexMapping | None,
) -> None:
    """Make `obj`, which has the mesh of `section` and no shape keys, play its poses.

    Args:
        obj: The surface, or one of its part objects.
        section: The poses.
        keys: The keys of the shape.
        interpolate: Maps values per vertex of a point shape to `obj`, if it has user's shape keys.
    """
    mesh = get_mesh(obj)
    Vertices(mesh).write_positions(section.rest_positions)
    target = shape_keys.ensure_shape_keys(obj)
    source = require_value(keys.shape.animation_owner)
    owner = timing.get_timing_owner(obj, keys.source is None)
    copy_animation(
        source, owner, copy_action=False, excluded_drivers=names.GENERATED_DRIVER_PREFIXES
    )
    assign_timing(obj, keys)
    _add_progress_driver(obj, target, keys)
    variables = {"t": (target, drivers.PROGRESS_PATH), "u": (owner, keys.shape.UNKEYED_PATH)}

    is_unkeyed_visible = keys.unkeyed_frame == get_scene().frame_current
    unkeyed_block = target.key_blocks[names.UNKEYED_SHAPE_KEY]
    unkeyed_block.value = is_unkeyed_visible
    is_unkeyed = section.key_ranges[:, :1] == UNKEYED
    write_key_positions(
        unkeyed_block, np.where(is_unkeyed, section.mesh.vertices, section.collapse_points[-1])
    )
    if keys.source is None:
        curve = require_value(target.animation_data).drivers.new(shape_keys.UNKEYED_PATH)
        drivers.configure_driver(curve, "u", {"u": variables["u"]})

    knots = convert_to_progress(keys, section.steps)
    padded = [knots[0], *knots, knots[-1]]
    step = np.interp(target[names.MORPH_PROGRESS], knots, np.arange(len(knots)))
    for index, pose in enumerate(section.poses):
        previous, knot, following = padded[index : index + 3]
        window = _format_window(
            [previous, knot, knot, following], previous < knot, knot < following
        )
        block = _add_driven_block(
            obj, f"{names.ANIMATION_PREFIX}{index:04d}", pose, window, variables
        )
        block.value = max(0, 1 - abs(step - index)) * (not is_unkeyed_visible)
    if interpolate:
        _write_user_blocks(obj, section, keys, interpolate, variables)
    mesh.update()
