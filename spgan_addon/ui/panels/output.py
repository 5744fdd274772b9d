"""The Export panel."""

from typing import Any

from bpy.types import Context, UILayout

from ...core.formats.export_formats import STILL_FORMATS
from ..base.panel import Panel, ShapePanel
from ..base.widgets import draw_operator_button
from ..settings.export import GAME_PROPERTY_NAMES, get_export_settings
from ..settings.groups import (
    get_scene_settings,
)


def draw_export_controls(layout: UILayout, context: Context) -> None:
    """Draw the export settings, and the buttons that pass them to the operators."""
    settings = get_export_settings(context)
    has_game_options = STILL_FORMATS[settings.format].supports_game_options
    column = layout.column(align=True)
    row = column.row(align=True)
    row.prop(settings, "format", text="")
    row.prop(settings, "separate_files", toggle=True)
    column = column.column(align=True)
    column.enabled = has_game_options
    for names in ("engine", "lod_count"), ("collision", "lightmap"), ("atlas", "atlas_size"):
        row = column.row(align=True)
        for name in names:
            row.prop(settings, name, text="" if name == "engine" else None, toggle=True)
    property_names = "format", "separate_files", *(GAME_PROPERTY_NAMES if has_game_options else ())
    values = {name: getattr(settings, name) for name in property_names}
    draw_operator_button(layout, "export", {"icon": "EXPORT"}, **values)
    menu: Any = layout.operator_menu_enum(
        "spgan.export_animation", "format", icon="RENDER_ANIMATION"
    )
    menu.engine = settings.engine


class SPGAN_PT_output(Panel):
    """Writing the selected objects to files"""

    bl_label = "Export"
    bl_order = 40
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        draw_export_controls(layout, context)


class SPGAN_PT_point_cloud(ShapePanel):
    """A dense point cloud of the active shape"""

    bl_label = "Point Cloud"
    bl_parent_id = "SPGAN_PT_output"
    bl_order = 2
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        settings = get_scene_settings(context)
        column = layout.column(align=True)
        column.prop(settings, "points")
        draw_operator_button(
            column, "make_points", {"icon": "PARTICLES"}, count=settings.points, hide_shape=True
        )


CLASSES = (SPGAN_PT_output, SPGAN_PT_point_cloud)
