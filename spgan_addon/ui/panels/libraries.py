"""The Own Assets panel: building a part library, and using it."""

from pathlib import PureWindowsPath
from typing import Any

from bpy.types import Context, UILayout

from ...core.formats.export_formats import LIBRARY_FILE_SUFFIX
from ...scene.surfaces.libraries import get_scene_libraries
from ..base.panel import Panel
from ..base.widgets import draw_operator_button, draw_source_fields
from ..settings.groups import get_scene_settings
from ..settings.libraries import get_library_settings


def _draw_scene_libraries(layout: UILayout, context: Context) -> None:
    paths = get_scene_libraries()
    for model, path in paths.items():
        row = layout.row()
        library_name = PureWindowsPath(path).name.removesuffix(LIBRARY_FILE_SUFFIX)
        row.label(text=f"{model} uses {library_name}", icon="LINKED")
        draw_operator_button(row, "use_library", {"text": "", "icon": "X"}, model=model)
    model = get_scene_settings(context).model
    path = get_library_settings(context).path
    if path and path != paths.get(model):
        appearance = {"text": f"Use for {model}", "icon": "LINKED"}
        draw_operator_button(layout, "use_library", appearance, model=model, library=path)


class SPGAN_PT_library(Panel):
    """Variations of your own assets"""

    bl_label = "Own Assets"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        scene: Any = context.scene
        settings = get_library_settings(context)
        draw_source_fields(layout, scene.spgan_training)
        layout.prop(settings, "model", text="Model")
        draw_operator_button(
            layout, "build_library", {"icon": "ASSET_MANAGER"}, model=settings.model
        )
        layout.separator()
        layout.prop(settings, "path", text="", placeholder="Library file")
        _draw_scene_libraries(layout, context)
        row = layout.row(align=True)
        row.enabled = bool(settings.path)
        row.prop(settings, "count")
        draw_operator_button(row, "recombine", {}, count=settings.count)


CLASSES = (SPGAN_PT_library,)
