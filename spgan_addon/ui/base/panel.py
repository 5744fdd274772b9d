"""Base classes of the sidebar's panels."""

import bpy
from bpy.types import Context, UILayout

from ...core.common.errors import SpganError
from .context import has_active_point_shape
from .reporting import format_error_message
from .widgets import draw_wrapped_label


class Panel(bpy.types.Panel):
    """A panel in the SP-GAN tab. An `SpganError` from `draw_contents` is drawn as a label."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "SP-GAN"
    bl_order = 100

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        """Draw the panel's widgets into `layout`."""
        raise NotImplementedError

    def draw(self, context: Context) -> None:
        layout = self.layout
        assert layout is not None
        layout.use_property_decorate = False
        try:
            self.draw_contents(context, layout)
        except SpganError as error:
            draw_wrapped_label(layout, context, format_error_message(error), "ERROR")


class ShapePanel(Panel):
    """A panel that is visible while a point shape or its surface is active."""

    @classmethod
    def poll(cls, context: Context) -> bool:
        return has_active_point_shape(context)
