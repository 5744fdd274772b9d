"""Keying the scale of a box together with the shape that fills it."""

from bpy.types import FCurve, Object

from .. import names
from ..accessors import get_scene, get_view_layer, require_value
from ..shapes import keying, timing_curves
from ..shapes.base import GeneratedShape
from ..shapes.voxel_shape import VoxelShape

SCALE_TOLERANCE = 1e-5


def key_shape_and_box(shape: GeneratedShape) -> None:
    """Key `shape`. A voxel fill is keyed with the proportions and the scale of its box."""
    if isinstance(shape, VoxelShape) and names.is_fill(shape.obj):
        get_view_layer().update()
        shape.apply_recipe(shape.build_recipe_for_size())
        keying.key_shape(shape)
        _key_box_scale(require_value(shape.obj.parent))
    else:
        keying.key_shape(shape)


def _key_box_scale(box: Object) -> None:
    """Key the scale of `box`, unless the user's own animation already gives that value."""
    frame = get_scene().frame_current
    scale_curves = timing_curves.find_curves(box, "scale")
    has_user_curves = scale_curves != _find_generated_curves(box)
    is_changed = any(
        abs(curve.evaluate(frame) - box.scale[curve.array_index]) > SCALE_TOLERANCE
        for curve in scale_curves
    )
    drivers = box.animation_data.drivers if box.animation_data else ()
    is_driven = any(driver.data_path == "scale" for driver in drivers)
    if (is_changed or not has_user_curves) and not is_driven and not box.library:
        box.keyframe_insert("scale", group=names.BOX_CHANNEL_GROUP)


def _find_generated_curves(box: Object) -> list[FCurve]:
    return [
        curve
        for curve in timing_curves.find_curves(box, "scale")
        if curve.group and curve.group.name == names.BOX_CHANNEL_GROUP
    ]


def delete_box_key(box: Object) -> None:
    """Delete the scale keyframes of `box` at the current frame, if the add-on inserted them."""
    frame = get_scene().frame_current
    points = (point for curve in _find_generated_curves(box) for point in curve.keyframe_points)
    if any(abs(point.co.x - frame) < timing_curves.FRAME_TOLERANCE for point in points):
        box.keyframe_delete("scale")


def close_box_loop(box: Object, end_frame: float) -> None:
    """Repeat the first generated scale key of `box` at `end_frame`, and make the keys cyclic."""
    for curve in _find_generated_curves(box):
        curve.keyframe_points.insert(end_frame, curve.keyframe_points[0].co.y)
        timing_curves.set_cyclic(curve)
