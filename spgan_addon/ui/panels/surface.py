"""The controls of the active shape's mesh."""

from bpy.types import Context, Object, UILayout

from ...core.common.errors import SpganError
from ...scene import names
from ...scene.accessors import require_value
from ...scene.shapes.state import get_state
from ...scene.surfaces.records import read_record
from ..base.context import find_active_shape_object
from ..base.panel import Panel
from ..base.reporting import format_error_message
from ..base.widgets import draw_operator_button, draw_wrapped_label
from ..settings.groups import get_mesh_settings, get_scene_settings


def _find_error(surface: Object) -> str | None:
    """Return why `surface` cannot follow its shape, or None."""
    from ...scene.surfaces.libraries import locate_library

    record = read_record(surface)
    try:
        if record.library_name:
            locate_library(record)
    except SpganError as error:
        return str(error)
    return get_state().surface_errors.get(surface.session_uid)


def find_active_surface(context: Context) -> Object | None:
    """Return the active surface, or else the first one of the active shape."""
    shape = find_active_shape_object(context)
    if shape is None:
        return None
    return names.find_surface_root(context.object) or next(iter(names.find_surfaces(shape)), None)


def draw_surface_status(layout: UILayout, context: Context) -> None:
    """Draw why the active shape has no mesh that follows it, and the remedy. Else draw nothing."""
    from ...scene.surfaces.checksums import get_cached_edit_status

    surface = find_active_surface(context)
    if surface is None:
        palette = get_scene_settings(context).palette
        appearance = {"icon": "MESH_DATA"}
        draw_operator_button(layout, "make_surface", appearance, palette=palette, embed=True)
    elif get_cached_edit_status(surface):
        text = "You have edited this mesh, so it no longer follows the shape."
        draw_wrapped_label(layout, context, text, "INFO")
        draw_operator_button(layout, "make_surface", {"text": "Add New Mesh", "icon": "ADD"})
    elif error := _find_error(surface):
        draw_wrapped_label(layout, context, f"{format_error_message(error)}.", "ERROR")


def draw_shape_toggle(layout: UILayout, context: Context, shape: Object) -> None:
    """Draw the button that shows or hides the points or voxels of a meshed `shape`."""
    if find_active_surface(context):
        is_shown = shape.visible_get()
        appearance = {
            "text": "Show Voxels" if names.is_voxel_shape(shape) else "Show Points",
            "icon": "HIDE_OFF" if is_shown else "HIDE_ON",
            "depress": is_shown,
        }
        draw_operator_button(layout, "show_shape", appearance, show=not is_shown)


class SPGAN_PT_surface(Panel):
    """How the mesh of the active shape is built"""

    bl_label = "Mesh Options"
    bl_parent_id = "SPGAN_PT_output"
    bl_order = 1
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return find_active_surface(context) is not None

    def draw_contents(self, context: Context, layout: UILayout) -> None:
        settings = get_mesh_settings(require_value(find_active_surface(context)))
        layout.enabled = context.mode == "OBJECT"
        layout.prop(settings, "triangles")
        layout.prop(settings, "watertight")
        layout.prop(settings, "separate_parts")
        scene_settings = get_scene_settings(context)
        column = layout.column(align=True)
        column.prop(scene_settings, "faces")
        appearance = {"icon": "MESH_DATA"}
        draw_operator_button(column, "make_surface", appearance, faces=scene_settings.faces)
        layout.operator("spgan.detach_surface", icon="UNLINKED")


CLASSES = (SPGAN_PT_surface,)
