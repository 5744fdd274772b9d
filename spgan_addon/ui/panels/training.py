"""The Train panel, and its sheet of aligned shapes."""

import math
from typing import Any

from bpy.types import Context, UILayout

from ..base.panel import Panel
from ..base.state import get_ui_state
from ..base.widgets import draw_operator_button, draw_source_fields, draw_wrapped_label
from ..settings.alignment import get_shape_icon
from ..settings.groups import get_training_settings
from ..settings.preferences import get_trainer_python
from .trainer_setup import draw_trainer_setup

COLUMN_COUNT = 3
PAGE_SIZE = 9
THUMBNAIL_SCALE = 3.2


def _draw_training_state(layout: UILayout, context: Context) -> None:
    state = get_ui_state()
    process = state.training_process
    if running_process := state.get_running_training():
        progress = state.training_progress
        layout.progress(factor=progress, text=running_process.format_stage(progress))
    draw_operator_button(layout, "cancel_training" if running_process else "train")
    if state.training_icon_id:
        layout.template_icon(state.training_icon_id, scale=8)
    if process and not running_process:
        draw_wrapped_label(layout, context, process.format_result_message())
        if path := process.find_written_model():
            draw_operator_button(layout, "generate", {"text": "Generate from It"}, model=path.stem)


class SPGAN_PT_train(Panel):
    """Training settings and progress"""

    bl_label = "Train"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        settings = get_training_settings(context)
        column = layout.column()
        column.enabled = not get_ui_state().get_running_training()
        draw_source_fields(column, settings)
        column.prop(settings, "model_name", text="", placeholder="Name")
        column.prop(settings, "start", text="", placeholder="Start from a model")
        row = column.row()
        row.prop(settings, "minutes")
        row.prop(settings, "real_sizes")
        if get_trainer_python():
            _draw_training_state(layout, context)
        else:
            draw_trainer_setup(layout, context)


def _draw_shape_tile(layout: UILayout, shape: Any) -> None:
    column = layout.column(align=True)
    icon_row = column.row()
    icon_row.active = shape.is_used
    icon_row.template_icon(get_shape_icon(shape.name, shape.rotation), scale=THUMBNAIL_SCALE)
    column.prop(shape, "is_used", text=shape.name, toggle=True, translate=False)
    row = column.row(align=True)
    row.prop(shape, "rotation", text="")
    appearance = {"text": "", "icon": "LOOP_BACK"}
    draw_operator_button(row, "rotate_training_shape", appearance, name=shape.name)


class SPGAN_PT_alignment(Panel):
    """The training shapes as they are aligned"""

    bl_label = "Alignment"
    bl_parent_id = "SPGAN_PT_train"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        settings = get_training_settings(context)
        row = layout.row()
        draw_operator_button(row, "align_shapes")
        page_count = math.ceil(len(settings.shapes) / PAGE_SIZE)
        if not page_count:
            return
        row.prop(settings, "page", text=f"Page (of {page_count})")
        start = (min(settings.page, page_count) - 1) * PAGE_SIZE
        grid = layout.grid_flow(row_major=True, columns=COLUMN_COUNT, even_columns=True)
        for shape in settings.shapes[start : start + PAGE_SIZE]:
            _draw_shape_tile(grid, shape)
        legend = "Fronts should face left. Green was rotated. Red may not belong."
        draw_wrapped_label(layout, context, legend)


CLASSES = (SPGAN_PT_train, SPGAN_PT_alignment)
