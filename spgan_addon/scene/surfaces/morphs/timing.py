"""When the keys of a shape's surface are reached, and the size of a keyed box at each."""

import numpy as np
from bpy.types import Key, Mesh, Object
from mathutils import Matrix

from ....core.morphing.key_timings import KeyTimings, find_key_timings
from ....core.shaping.timeline import BASE_TRACK_ID
from ... import names
from ...accessors import get_mesh, require_value
from ...adapters.animation_copy import remove_unused_action
from ...shapes import shape_keys, storage, timing_curves

Size = tuple[float, ...]
# Sizes are rounded to this many significant digits, so that rounding errors cause no new build.
SIZE_DIGIT_COUNT = 5


def is_keyed_shape(shape: Object) -> bool:
    """Return whether the point or voxel `shape` has keys."""
    mesh = get_mesh(shape)
    can_play = names.is_voxel_shape(shape) or shape_keys.has_generated_keys(mesh)
    return can_play and bool(storage.read_recipe(mesh).tracks)


def get_timing_owner(obj: Object, is_voxel_morph: bool) -> Key | Mesh:
    """Return the datablock of a keyed shape, or of its surface, that has the timing properties."""
    return get_mesh(obj) if is_voxel_morph else require_value(get_mesh(obj).shape_keys)


def clear_voxel_timing(obj: Object) -> None:
    """Remove from the mesh of `obj` the timing that it shares with a voxel shape.

    Call this before `Mesh.clear_geometry`, which drops the action without decrementing its users.
    """
    mesh = get_mesh(obj)
    if names.has_property(mesh, names.UNKEYED_PROPERTY):
        if animation := mesh.animation_data:
            action = animation.action
            animation.action = None
            remove_unused_action(action)
        mesh.animation_data_clear()
        for name in names.UNKEYED_PROPERTY, names.BASE_TIMING:
            mesh.pop(name, None)


def list_varying_tracks(shape: Object) -> list[int]:
    """Return the tracks of the keyed `shape` that have more than one state."""
    tracks = storage.read_recipe(get_mesh(shape)).tracks
    return sorted(track for track, states in tracks.items() if len(states) > 1)


def read_key_timings(shape: Object) -> KeyTimings:
    """Return the keys of the surface of `shape`. The columns are `list_varying_tracks`."""
    tracks = list_varying_tracks(shape)
    states = storage.read_recipe(get_mesh(shape)).tracks
    owner = get_timing_owner(shape, names.is_voxel_shape(shape))
    curves = [timing_curves.get_timing_curve(owner, track) for track in tracks if len(tracks) > 1]
    frames = sorted({point.co.x for curve in curves if curve for point in curve.keyframe_points})
    timings = np.array(
        [[curve.evaluate(frame) if curve else 0 for curve in curves] for frame in frames], float
    )
    return find_key_timings(
        [len(states[track]) for track in tracks],
        np.array(frames),
        timings.reshape(len(frames), len(curves)),
    )


def measure_size_at_frame(fill: Object, frame: float | None) -> Size:
    """Return the side lengths in the world of a voxel `fill`, with its box's scale at `frame`.

    With None, that is the scale which the box has now, also if it is not keyed.
    """
    box = require_value(fill.parent)
    scale = box.scale.copy()
    if frame is not None:
        for curve in timing_curves.find_curves(box, "scale"):
            scale[curve.array_index] = curve.evaluate(frame)
    box_matrix = Matrix.LocRotScale(
        None, box.matrix_basis.to_quaternion(), (scale * box.delta_scale)[:]
    )
    if box.parent:
        box_matrix = box.parent.matrix_world @ box.matrix_parent_inverse @ box_matrix
    matrix = np.array(box_matrix @ fill.matrix_parent_inverse @ fill.matrix_basis)
    sides = 2 * np.linalg.norm(matrix[:3, :3], axis=0)
    return tuple(float(f"{side:.{SIZE_DIGIT_COUNT}g}") for side in sides)


def read_key_sizes(shape: Object) -> dict[int, Size]:
    """Return by key the size of the box that the voxel `shape` fills. Other shapes have none."""
    if not (names.is_voxel_shape(shape) and names.is_fill(shape)):
        return {}
    curve = timing_curves.get_timing_curve(get_mesh(shape), BASE_TRACK_ID)
    points = reversed(curve.keyframe_points) if curve else ()
    return {round(point.co.y): measure_size_at_frame(shape, point.co.x) for point in points}
