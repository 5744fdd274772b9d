"""The Refine panel, and its sub-panels for proportions and materials."""

from bpy.types import Context, UILayout

from ...scene import names
from ...scene.accessors import require_value
from ..base.context import find_active_shape_object, get_active_shape_object
from ..base.panel import Panel, ShapePanel
from ..base.widgets import draw_seed_row, draw_wrapped_label
from ..settings.groups import get_mesh_settings
from . import refine_controls
from .box import draw_voxel_controls
from .surface import draw_surface_status, find_active_surface

# In units of the interface, which are as wide as a row is high.
SEED_FIELD_WIDTH = 7


class SPGAN_PT_shape(Panel):
    """The seed, the parts, the size and the palette of the selected shapes"""

    bl_label = "Refine"
    bl_order = 20

    @classmethod
    def poll(cls, context: Context) -> bool:
        return find_active_shape_object(context) is not None

    def draw_header_preset(self, context: Context) -> None:
        row = require_value(self.layout).row()
        row.emboss = "NORMAL"
        row.ui_units_x = SEED_FIELD_WIDTH
        obj = require_value(find_active_shape_object(context))
        draw_seed_row(row, get_mesh_settings(obj), "SHAPE")

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        obj = require_value(find_active_shape_object(context))
        if obj.data and (obj.data.library or obj.data.override_library):
            draw_wrapped_label(
                layout, context, "Linked from another file; make it local to edit.", "LINKED"
            )
        if names.has_property(obj, names.VARIATION):
            row = layout.row(align=True)
            row.operator("spgan.pick_variation", icon="CHECKMARK")
            row.operator("spgan.discard_variations", icon="X")
        draw_surface_status(layout, context)
        if names.is_voxel_shape(obj):
            layout.prop(get_mesh_settings(obj), "category", text="")
        refine_controls.draw_part_kinds(layout, context)
        refine_controls.draw_dimensions(layout, context)
        refine_controls.draw_style_row(layout, context)
        if names.is_voxel_shape(obj):
            draw_voxel_controls(layout, context, obj)


class SPGAN_PT_reshape(ShapePanel):
    """Sliders that change the proportions and the character of the shape"""

    bl_label = "Sliders"
    bl_parent_id = "SPGAN_PT_shape"
    bl_order = 1
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        refine_controls.draw_sliders(layout, context)
        layout.prop(get_mesh_settings(get_active_shape_object(context)), "variety")


class SPGAN_PT_materials(Panel):
    """The material of each role, for all selected meshes"""

    bl_label = "Materials"
    bl_parent_id = "SPGAN_PT_shape"
    bl_order = 2
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return find_active_surface(context) is not None

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        refine_controls.draw_role_materials(layout, context)


CLASSES = (SPGAN_PT_shape, SPGAN_PT_reshape, SPGAN_PT_materials)
