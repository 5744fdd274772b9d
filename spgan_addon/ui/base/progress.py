"""The progress bar of a running operator, in the status bar and in the sidebar."""

from collections.abc import Iterable, Iterator, Sized
from typing import Any, TypeVar

import bpy
from bpy.types import Context, UILayout

from ...core.common.steps import scale_progress as scale_progress
from .state import get_ui_state

Item = TypeVar("Item")

# An operation in steps, which yields its completed fraction from 0 to 1 after each of them.
Steps = Iterator[float]


def enumerate_with_progress(items: Iterable[Item]) -> Iterator[tuple[float, Item]]:
    """Yield each item, after the completed fraction that processing it will result in."""
    items = items if isinstance(items, Sized) else list(items)
    item_count = len(items)
    for index, item in enumerate(items):
        yield (index + 1) / item_count, item


def draw_progress_bar(layout: UILayout) -> None:
    """Draw the progress of the running operator, if there is one."""
    if progress := get_ui_state().operator_progress:
        label, fraction = progress
        layout.progress(text=f"{label}: {fraction:.0%} (Esc cancels)", factor=fraction)


def _draw_status_bar(header: Any, _context: Context) -> None:
    row = header.layout.row()
    row.ui_units_x = 20
    draw_progress_bar(row)


def redraw_viewports() -> None:
    """Redraw the 3D viewports of all windows."""
    assert bpy.context.window_manager is not None
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


def set_progress(progress: tuple[str, float] | None) -> None:
    """Show an operator's label and completed fraction or, with None, hide the progress bar."""
    get_ui_state().operator_progress = progress
    if workspace := bpy.context.workspace:
        workspace.status_text_set(_draw_status_bar if progress else None)
    redraw_viewports()
