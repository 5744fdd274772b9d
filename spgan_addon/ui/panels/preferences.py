"""The add-on's page in Blender's preferences."""

import bpy
from bpy.types import Context

from ..base.context import (
    ADDON_PACKAGE,
)
from ..base.widgets import draw_operator_button
from ..settings.catalogue import get_catalogue
from ..settings.preferences import (
    PreferenceProperties,
    get_trainer_python,
)
from .trainer_setup import draw_trainer_setup


class Preferences(PreferenceProperties, bpy.types.AddonPreferences):
    """The stored preferences, and their layout."""

    bl_idname = ADDON_PACKAGE

    def draw(self, context: Context) -> None:
        layout = self.layout
        for index, search_path in enumerate(self.locations):
            row = layout.row(align=True)
            row.prop(search_path, "path", text="")
            draw_operator_button(row, "remove_models", {"text": "", "icon": "X"}, index=index)
        draw_operator_button(
            layout, "add_models", {"text": "Add Model File or Folder", "icon": "FILE_FOLDER"}
        )
        for message in get_catalogue().errors:
            layout.label(text=message, icon="ERROR")
        draw_trainer_setup(layout, context)
        row = layout.row(align=True)
        row.prop(self, "python")
        row.operator("spgan.test_python")
        row = layout.row()
        row.active = bool(get_trainer_python())
        row.prop(self, "device", expand=True)


CLASSES = (Preferences,)
