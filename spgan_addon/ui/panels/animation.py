"""The Animate panel."""

from bpy.types import Context, UILayout

from ..base.context import (
    find_active_voxel_object,
    get_active_shape_object,
    has_active_point_shape,
)
from ..base.panel import ShapePanel
from ..base.widgets import draw_wrapped_label


class SPGAN_PT_morph(ShapePanel):
    """Keys and interpolation"""

    bl_label = "Animate"
    bl_order = 30
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return has_active_point_shape(context) or find_active_voxel_object(context) is not None

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        from ...scene.shapes import timing_curves
        from ...scene.shapes.lookup import read_generated_shape
        from ...scene.shapes.point_shape import get_track_labels

        voxel_object = find_active_voxel_object(context)
        shape = read_generated_shape(voxel_object or get_active_shape_object(context))
        stored = shape.stored
        animation_owner = shape.animation_owner
        if shape.has_unkeyed_edit_elsewhere():
            frame = shape.get_unkeyed_frame()
            text = f"An edit at frame {frame:g} is not keyed. The next change keys it there."
            draw_wrapped_label(layout, context, text, "ERROR")
            layout.operator("spgan.discard_edit", icon="X")
        elif shape.is_unkeyed_edit_visible():
            draw_wrapped_label(
                layout, context, "Not keyed yet, so it shows at this frame only.", "ERROR"
            )
            layout.operator("spgan.discard_edit", icon="X")
        column = layout.column(align=True)
        column.operator("spgan.key_shape", icon="KEY_HLT")
        if not voxel_object:
            column.operator("spgan.key_layer", icon="KEYFRAME_HLT")
        if stored.tracks:
            row = column.row(align=True)
            row.operator("spgan.delete_key")
            row.operator("spgan.loop")
            column = layout.column(align=True)
            for track, label in get_track_labels(stored.recipe).items():
                if (
                    animation_owner
                    and animation_owner.get(name := timing_curves.get_timing_property_name(track))
                    is not None
                ):
                    column.prop(animation_owner, f'["{name}"]', text=label, translate=False)
        if not voxel_object:
            column = layout.column(align=True)
            column.operator("spgan.morph_between")
            column.operator("spgan.interpolation_grid")


CLASSES = (SPGAN_PT_morph,)
