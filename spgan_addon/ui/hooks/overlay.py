"""The Edit Mode overlay, which draws large coloured points over Blender's small black ones."""

from typing import Any, cast

import bpy
from bpy.types import Object, SpaceView3D

from ...core.common.errors import SpganError
from ...scene import names
from ...scene.actions.synchronisation import get_edit_mode_objects
from ...scene.adapters.compatibility import get_point_shader_name
from ..base.state import get_ui_state

SELECTED_COLOUR = (1.0, 0.35, 0.0, 1.0)
# Unselected points are desaturated towards blue-grey, so that none looks selected.
UNSELECTED_COLOUR_WEIGHT = 0.25
UNSELECTED_COLOUR_OFFSET = (0.35, 0.45, 0.6, 0.75)
SELECTED_SIZE_PIXELS = 9
UNSELECTED_SIZE_PIXELS = 7


def _draw_overlay() -> None:
    context = bpy.context
    assert context.preferences is not None
    if cast(SpaceView3D, context.space_data).overlay.show_overlays:
        for obj in get_edit_mode_objects():
            if names.is_point_shape(obj) or names.is_sphere(obj):
                _draw_points(obj, context.preferences.system.ui_scale)


def _draw_points(obj: Object, ui_scale: float) -> None:
    import gpu
    import numpy as np
    from gpu_extras.batch import batch_for_shader

    from ...scene.adapters.vertices import Vertices, read_displayed_positions

    vertices = Vertices(cast(bpy.types.Mesh, obj.data))
    try:
        colours = vertices.read_attribute(names.SPHERE_COLOUR, "FLOAT_COLOR")
    except SpganError:
        return
    positions = read_displayed_positions(obj)
    selected_mask = vertices.read_selection()
    visible_mask = ~vertices.read_hidden_mask()
    colours = UNSELECTED_COLOUR_WEIGHT * colours + np.array(UNSELECTED_COLOUR_OFFSET, np.float32)
    colours[selected_mask] = SELECTED_COLOUR
    passes = (
        (visible_mask & ~selected_mask, UNSELECTED_SIZE_PIXELS),
        (visible_mask & selected_mask, SELECTED_SIZE_PIXELS),
    )
    shader = gpu.shader.from_builtin(get_point_shader_name())
    gpu.state.depth_test_set("NONE" if obj.show_in_front else "LESS_EQUAL")
    matrix_scope: Any = gpu.matrix.push_pop()  # The stubs omit its context manager methods.
    with matrix_scope:
        gpu.matrix.multiply_matrix(obj.matrix_world)
        for mask, point_size in passes:
            if mask.any():
                gpu.state.point_size_set(point_size * ui_scale)
                attributes: dict[str, Any] = {"pos": positions[mask], "color": colours[mask]}
                batch_for_shader(shader, "POINTS", attributes).draw(shader)
    gpu.state.depth_test_set("NONE")


def register() -> None:
    """Add the draw callback to the 3D viewport."""
    get_ui_state().overlay_handle = SpaceView3D.draw_handler_add(
        _draw_overlay, (), "WINDOW", "POST_VIEW"
    )


def unregister() -> None:
    """Remove the draw callback."""
    SpaceView3D.draw_handler_remove(get_ui_state().overlay_handle, "WINDOW")
