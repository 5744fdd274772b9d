"""The controls of a voxel shape."""

from bpy.types import Context, Object, UILayout

from ...scene import names
from ...scene.adapters.compatibility import get_input_property
from ...scene.adapters.node_builder import find_modifiers
from ..base.widgets import draw_wrapped_label
from ..settings.groups import get_mesh_settings
from .surface import draw_shape_toggle


def draw_voxel_controls(layout: UILayout, context: Context, obj: Object) -> None:
    """Draw the settings of the voxel shape `obj`, and how it was fitted to its box."""
    from ...scene.shapes.voxel_shape import VoxelShape

    layout.prop(get_mesh_settings(obj), "variety")
    draw_shape_toggle(layout, context, obj)
    for modifier in find_modifiers(obj, names.VOXEL_DISPLAY_ROLE) if obj.visible_get() else ():
        layout.prop(*get_input_property(modifier, "Threshold"), text="Threshold")
        layout.prop(*get_input_property(modifier, "Smooth"), text="Smooth")
        layout.prop(obj, "active_material", text="")
    shape = VoxelShape(obj)
    nearest = shape.model.clamp_to_trained_proportions(shape.category, shape.size)
    if nearest.is_rotated:
        draw_wrapped_label(layout, context, "Rotated by 90°, to align with the box.", "INFO")
    if not nearest.is_within_range:
        text = "These proportions are unusual, so the nearest shape is stretched."
        draw_wrapped_label(layout, context, text, "INFO")
