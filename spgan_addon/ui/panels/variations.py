"""The Variations panel: thumbnails of shapes to choose from."""

import bpy
from bpy.types import Context, Object, UILayout

from ...scene import names
from ..base.context import find_active_shape_object, get_active_shape_object
from ..base.gallery import Gallery
from ..base.panel import Panel
from ..base.state import get_ui_state
from ..base.widgets import draw_operator_button

COLUMN_COUNT = 3
# In rows of the interface.
THUMBNAIL_HEIGHT = 3.4


def _find_visible_gallery(context: Context) -> Gallery | None:
    gallery = get_ui_state().gallery
    return (
        gallery
        if gallery and gallery.is_valid_for_shape(find_active_shape_object(context))
        else None
    )


def _draw_thumbnail_button(layout: UILayout, icon_id: int, index: int, is_picked: bool) -> None:
    """Draw a button under a large icon, since a button's own icon cannot be enlarged."""
    cell = layout.column(align=True)
    # With no height of its own, this container leaves the icon at the button's position.
    container = cell.column(align=True)
    container.ui_units_y = 0.001
    row = container.row(align=True)
    row.scale_y = THUMBNAIL_HEIGHT
    draw_operator_button(row, "pick_thumbnail", {"text": " ", "depress": is_picked}, index=index)
    cell.template_icon(icon_id, scale=THUMBNAIL_HEIGHT)


def _draw_gallery(layout: UILayout, gallery: Gallery, shape: Object | None) -> None:
    picked_index = gallery.picked_index if gallery.is_showing_pick(shape) else None
    column = layout.column(align=True)
    count = len(gallery.candidates)
    for start in range(0, count, COLUMN_COUNT):
        row = column.split(align=True)
        for index in range(start, start + COLUMN_COUNT):
            if index < count:
                icon_id = gallery.get_icon_id(index)
                _draw_thumbnail_button(row, icon_id, index, index == picked_index)
            else:
                row.label(text="")


class SPGAN_MT_browse_part(bpy.types.Menu):
    """Show thumbnails of this shape with other versions of one part"""

    bl_label = "Part"

    def draw(self, context: Context | None) -> None:
        from ...scene.shapes.point_shape import PointShape

        assert self.layout is not None and context is not None
        self.layout.operator_context = "INVOKE_DEFAULT"
        for part in PointShape(get_active_shape_object(context)).model.file.parts:
            appearance = {"text": part.capitalize(), "translate": False}
            draw_operator_button(self.layout, "browse_part", appearance, part=part)
        self.layout.separator()
        self.layout.operator("spgan.browse_part")


class SPGAN_PT_variations(Panel):
    """Thumbnails of variations of the active shape, or of the description"""

    bl_label = "Variations"
    bl_order = 15

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(find_active_shape_object(context) or _find_visible_gallery(context))

    def draw_header_preset(self, context: Context) -> None:
        assert self.layout is not None
        if gallery := _find_visible_gallery(context):
            row = self.layout.row(align=True)
            row.label(text=gallery.title, translate=False)
            row.operator("spgan.close_thumbnails", text="", icon="X", emboss=False)

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        shape = find_active_shape_object(context)
        row = layout.split(factor=0.46, align=True)
        row.operator("spgan.more_like_this")
        row = row.row(align=True)
        row.operator("spgan.browse_shape", text="Others")
        if names.is_point_shape(shape):
            row.menu("SPGAN_MT_browse_part")
        if gallery := _find_visible_gallery(context):
            _draw_gallery(layout, gallery, shape)


CLASSES = (SPGAN_MT_browse_part, SPGAN_PT_variations)
