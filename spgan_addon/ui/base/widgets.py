"""Widgets that several panels draw."""

import textwrap
from typing import Any, Literal

from bpy.types import Context, PropertyGroup, UILayout

# Widths are in pixels, at an interface scale of 1.
CHARACTER_WIDTH = 6.6
LABEL_MARGIN = 50
ICON_WIDTH = 20
MIN_LINE_LENGTH = 12
MAX_LINE_COUNT = 12


def draw_wrapped_label(
    layout: UILayout,
    context: Context,
    text: str,
    icon: Literal["NONE", "ERROR", "INFO", "LINKED", "CHECKMARK"] = "NONE",
) -> None:
    """Draw `text` wrapped at the width of the region, since Blender's labels do not wrap."""
    assert context.region is not None and context.preferences is not None
    has_icon = icon != "NONE"
    region_width = context.region.width / context.preferences.system.ui_scale
    text_width = region_width - LABEL_MARGIN - (ICON_WIDTH if has_icon else 0)
    line_length = max(MIN_LINE_LENGTH, int(text_width / CHARACTER_WIDTH))
    column = layout.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(textwrap.wrap(text, line_length)[:MAX_LINE_COUNT]):
        column.label(text=line, icon="BLANK1" if has_icon and index > 0 else icon)


def draw_operator_button(
    layout: UILayout, operator_name: str, appearance: dict[str, Any] | None = None, **values: object
) -> None:
    """Draw a button for `bpy.ops.spgan.<operator_name>`.

    Args:
        appearance: Keyword arguments of `UILayout.operator`, such as `text` and `icon`.
        **values: Values of the operator's properties.
    """
    properties = layout.operator(f"spgan.{operator_name}", **(appearance or {}))
    for name, value in values.items():
        setattr(properties, name, value)


def draw_seed_row(layout: UILayout, settings: PropertyGroup, target: str) -> None:
    """Draw `settings.seed`, and the button that runs `random_seed` with `target`."""
    row = layout.row(align=True)
    row.prop(settings, "seed")
    draw_operator_button(row, "random_seed", {"text": "", "icon": "FILE_REFRESH"}, target=target)


def draw_source_fields(layout: UILayout, settings: Any) -> None:
    """Draw the collection or the directory of the user's assets, from the training `settings`."""
    layout.row().prop(settings, "source", expand=True)
    layout.prop(settings, settings.source.lower(), text="", placeholder=settings.source.title())
