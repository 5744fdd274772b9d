"""The controls that refine the active shape. Each draws nothing if it does not apply."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, Menu, UILayout

from ...core.common.errors import SpganError
from ...core.palettes import MATERIAL_ROLES
from ...scene import names
from ...scene.editing import recipe_fields
from ...scene.surfaces.records import read_record
from ..base.context import find_active_shape_object, find_selected_shapes
from ..base.widgets import draw_operator_button
from ..operators.refine import list_selected_roles
from ..settings.dimensions import DIMENSION_NAMES
from ..settings.groups import get_mesh_settings

if TYPE_CHECKING:
    from ...scene.editing.part_choices import PartChoice
    from ...scene.shapes.point_shape import PointShape

# A menu cannot take an argument, so each row of a list has a menu class of its own.
MAX_MENU_ROWS = 24
LABEL_WIDTH_FRACTION = 0.35


def _read_active_shape(context: Context) -> "PointShape | None":
    from ...scene.shapes.point_shape import PointShape

    obj = find_active_shape_object(context)
    return PointShape(obj) if obj and names.is_point_shape(obj) else None


def _list_active_parts(context: Context) -> "list[PartChoice]":
    """Return the parts of the active shape. The Refine panel reports a missing library."""
    from ...scene.editing import part_choices

    try:
        shape = _read_active_shape(context)
        return part_choices.list_part_choices(shape)[:MAX_MENU_ROWS] if shape else []
    except SpganError:
        return []


def _format_name(name: str) -> str:
    return name.rpartition("/")[2].replace("_", " ").capitalize()


def _split_row(layout: UILayout, label: str) -> UILayout:
    """Draw `label`, and return the rest of its row."""
    split = layout.split(factor=LABEL_WIDTH_FRACTION, align=True)
    split.label(text=_format_name(label))
    return split.row(align=True)


def draw_part_kinds(layout: UILayout, context: Context) -> None:
    """Draw a row for each part: the menu of its kinds, and its lock."""
    column = layout.column(align=True)
    for index, part in enumerate(_list_active_parts(context)):
        row = _split_row(column, part.name)
        if part.kinds:
            row.menu(f"SPGAN_MT_part_kinds_{index}", text=_format_name(part.kind or "choose"))
        else:
            row.label(text="")
        icon = "LOCKED" if part.is_locked else "UNLOCKED"
        appearance = {"text": "", "icon": icon, "depress": part.is_locked}
        draw_operator_button(
            row, "lock_part", appearance, part=part.name, locked=not part.is_locked
        )


def _draw_kind_menu(layout: UILayout, context: Context, index: int) -> None:
    from ...core.recipe import ABSENT_KIND, ANY_KIND

    part = _list_active_parts(context)[index]
    if part.kind == ABSENT_KIND:
        appearance = {"text": "Add Best Fit", "icon": "ADD"}
        draw_operator_button(layout, "set_part_kind", appearance, part=part.name, kind=ANY_KIND)
        layout.separator()
    for kind in part.kinds:
        icon = "CHECKMARK" if kind == part.kind else "BLANK1"
        appearance = {"text": _format_name(kind), "icon": icon}
        draw_operator_button(layout, "set_part_kind", appearance, part=part.name, kind=kind)


def draw_dimensions(layout: UILayout, context: Context) -> None:
    """Draw the width, depth and height, under toggles that show which of them are exact."""
    obj = find_active_shape_object(context)
    if obj is None or not names.is_point_shape(obj) or names.is_fill(obj):
        return
    settings = get_mesh_settings(obj)
    rows = layout.column(align=True)
    toggle_row = rows.row(align=True)
    length_row = rows.row(align=True)
    lengths = {}
    for name in DIMENSION_NAMES:
        toggle_row.prop(settings, f"use_{name}", text=name.capitalize(), toggle=True)
        length_row.prop(settings, name, text="")
        if getattr(settings, f"use_{name}"):
            lengths[name] = getattr(settings, name)
    if lengths and len(find_selected_shapes(context)) > 1:
        draw_operator_button(rows, "set_dimensions", {"text": "Copy to Selected"}, **lengths)


def draw_style_row(layout: UILayout, context: Context) -> None:
    """Draw the palette of the selected meshes, and Match Style."""
    obj = find_active_shape_object(context)
    if obj is None:
        return
    row = layout.row(align=True)
    if surfaces := names.find_surfaces(obj):
        palette = read_record(surfaces[0]).options.palette
        row.operator_menu_enum("spgan.set_palette", "palette", text=palette, icon="COLOR")
    row.operator("spgan.match_style")


def draw_role_materials(layout: UILayout, context: Context) -> None:
    """Draw a menu of materials for each role of the selected meshes."""
    column = layout.column(align=True)
    rows = list(list_selected_roles(context).items())[:MAX_MENU_ROWS]
    for index, (role, material) in enumerate(rows):
        text = material.name if material else "Default"
        _split_row(column, role).menu(f"SPGAN_MT_role_materials_{index}", text=text)


def _draw_material_menu(layout: UILayout, context: Context, index: int) -> None:
    role = list(list_selected_roles(context))[index]

    def draw_item(column: UILayout, text: str, material: str) -> None:
        appearance = {"text": text}
        draw_operator_button(column, "set_role_material", appearance, role=role, material=material)

    row = layout.row()
    palette_column = row.column()
    draw_item(palette_column, "Default", "")
    palette_column.separator()
    for name in MATERIAL_ROLES:
        draw_item(palette_column, _format_name(name), name)
    file_column = row.column()
    for material in bpy.data.materials:
        if not names.has_property(material, names.ROLE) and not material.is_grease_pencil:
            draw_item(file_column, material.name, material.name)


def draw_sliders(layout: UILayout, context: Context, layer_row: Any = None) -> None:
    """Draw the sliders of the active shape, or of its `layer_row`, labelled with their effects."""
    shape = _read_active_shape(context)
    if shape is None:
        return
    labels = recipe_fields.get_slider_labels(shape, layer_row.index if layer_row else None)
    column = layout.column(align=True)
    for index, label in enumerate(labels):
        settings = layer_row or get_mesh_settings(shape.obj)
        column.prop(settings, f"slider_{index}", text=label, slider=True)


def _create_menu_class(
    name: str, draw_items: Callable[[UILayout, Context, int], None], index: int
) -> type[Menu]:
    attributes = {
        "__doc__": "Applies to all selected shapes",
        "bl_label": "",
        "draw": lambda self, context: draw_items(self.layout, context, index),
    }
    return type(f"SPGAN_MT_{name}_{index}", (Menu,), attributes)


CLASSES = tuple(
    _create_menu_class(name, draw_items, index)
    for name, draw_items in (
        ("part_kinds", _draw_kind_menu),
        ("role_materials", _draw_material_menu),
    )
    for index in range(MAX_MENU_ROWS)
)
