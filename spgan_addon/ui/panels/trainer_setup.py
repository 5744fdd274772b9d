"""The controls of Set Up Trainer, in the Train panel and in the preferences."""

import bpy
from bpy.types import Context, UILayout

from ..base.state import get_ui_state
from ..base.widgets import draw_operator_button, draw_wrapped_label
from ..settings.preferences import get_trainer_environment


def draw_trainer_setup(layout: UILayout, context: Context) -> None:
    """Draw the button, or the state of a running set-up, and the result of the last one."""
    setup = get_ui_state().trainer_setup
    if setup and setup.is_running:
        layout.label(text=setup.stage, icon="TIME")
        layout.label(text=setup.read_last_log_line(), translate=False)
        draw_operator_button(layout, "cancel_trainer_setup")
        return
    text = "Set Up Trainer Again" if get_trainer_environment().is_complete else "Set Up Trainer"
    draw_operator_button(layout, "set_up_trainer", {"text": f"{text}...", "icon": "IMPORT"})
    if not bpy.app.online_access:
        draw_wrapped_label(layout, context, "Needs Allow Online Access, in Preferences > System.")
    if setup:
        message = setup.format_result_message()
        draw_wrapped_label(layout, context, message, "ERROR" if setup.error else "INFO")
