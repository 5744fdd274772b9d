"""Runs inside Blender's GUI: operates the sidebar with simulated mouse and key events.

The functions that wait for Blender are generators, which `run_scenario` advances from a timer.
The command line ends with the directory that receives the screenshots and `observed.json`.
"""

import json
import shutil
import sys
import traceback
from pathlib import Path

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d

ADDON_PACKAGE = "bl_ext.user_default.spgan"
OUTPUT_DIRECTORY = Path(sys.argv[-1])
TICK_SECONDS = 0.02
SCAN_STEP_PIXELS = 17
# The margins of the sidebar that hold no controls.
TOP_MARGIN_PIXELS = 46
LEFT_MARGIN_PIXELS = 12
RIGHT_MARGIN_PIXELS = 34
window = bpy.context.window_manager.windows[0]
area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
sidebar = next(region for region in area.regions if region.type == "UI")
viewport = next(region for region in area.regions if region.type == "WINDOW")
# What the simulated user has done: each click, each typed text and each key.
actions = []


def wait_for_redraw():
    area.tag_redraw()
    yield
    yield


def wait_until_idle():
    yield
    while window.modal_operators:
        yield
    yield from wait_for_redraw()


def open_sidebar():
    area.spaces.active.show_region_ui = True
    yield from wait_for_redraw()
    sidebar.active_panel_category = "SP-GAN"
    yield from wait_for_redraw()


def clear_scene():
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.collections])
    bpy.context.scene.spgan.description = ""
    bpy.ops.ed.undo_push()
    actions.clear()
    yield from wait_for_redraw()


def run_in_viewport(operator, **values):
    with bpy.context.temp_override(window=window, area=area, region=viewport):
        return operator("INVOKE_DEFAULT", True, **values)


def move_mouse(x, y):
    # The first event only leaves the previous button.
    for offset in 1, 0:
        window.event_simulate("MOUSEMOVE", "NOTHING", x=x + offset, y=y)
    yield


def send_key(key, x=0, y=0, **modifiers):
    for value in "PRESS", "RELEASE":
        window.event_simulate(key, value, x=x, y=y, **modifiers)
        yield


def describe_hovered_control():
    """Return the Python command of the hovered button, or the data path of the hovered field."""
    with bpy.context.temp_override(window=window, area=area, region=sidebar):
        if bpy.ops.ui.copy_python_command_button.poll():
            bpy.ops.ui.copy_python_command_button()
            return bpy.context.window_manager.clipboard
        return bpy.context.property[1] if bpy.context.property else ""


def get_sidebar_x(column):
    width = sidebar.width - LEFT_MARGIN_PIXELS - RIGHT_MARGIN_PIXELS
    return sidebar.x + LEFT_MARGIN_PIXELS + round(column * width)


def find_control(*substrings, column=0.2):
    """Hover down the sidebar, and return the position of the first control with `substrings`.

    `column` is a fraction of the sidebar's width. The sidebar is never scrolled.
    """
    x = get_sidebar_x(column)
    seen = []
    for y in range(sidebar.y + sidebar.height - TOP_MARGIN_PIXELS, sidebar.y, -SCAN_STEP_PIXELS):
        yield from move_mouse(x, y)
        seen.append(describe_hovered_control())
        if all(substring in seen[-1] for substring in substrings):
            return x, y
    raise LookupError(f"no control with {substrings} among {seen}")


def click_at(position):
    actions.append("click")
    yield from move_mouse(*position)
    yield from send_key("LEFTMOUSE", *position)
    yield


def click_control(*substrings, **scan_options):
    yield from click_at((yield from find_control(*substrings, **scan_options)))
    yield from wait_until_idle()


def choose_menu_item(menu_position, accelerator):
    """Open the menu at `menu_position`, and press the underlined letter of an item."""
    yield from click_at(menu_position)
    actions.append("key")
    yield from send_key(accelerator, *menu_position)
    yield from wait_until_idle()


def click_in_viewport(location):
    x, y = location_3d_to_region_2d(viewport, area.spaces.active.region_3d, location)
    yield from click_at((viewport.x + round(x), viewport.y + round(y)))


def enter_description(text):
    """Click the description field, type `text`, and confirm it. These are two actions."""
    position = yield from find_control("description")
    yield from click_at(position)
    actions.append("type")
    x, y = position
    for character in text:
        window.event_simulate("A", "PRESS", unicode=character, x=x, y=y)
    window.event_simulate("A", "RELEASE", x=x, y=y)
    yield from send_key("RET", x, y)
    yield from wait_until_idle()


def set_view(distance, height=0.4):
    """Look at the origin, which then is in the middle of the area left of the sidebar."""
    view = area.spaces.active.region_3d
    right = view.view_rotation.to_matrix().col[0] * distance * 0.1
    view.view_location = (right.x, right.y, height)
    view.view_distance = distance


def save_screenshot(name):
    """Copy the framebuffer file of Xvfb. Blender's own screenshot is black on a virtual display."""
    yield from move_mouse(viewport.x + 100, viewport.y + 100)
    yield from wait_for_redraw()
    shutil.copy(OUTPUT_DIRECTORY / "Xvfb_screen0", OUTPUT_DIRECTORY / f"{name}.xwd")


def run_scenario(steps):
    """Advance the generator `steps` to its end, write its result as JSON, and quit Blender."""

    def advance_steps():
        try:
            next(steps)
            return TICK_SECONDS
        except StopIteration as stop:
            (OUTPUT_DIRECTORY / "observed.json").write_text(json.dumps(stop.value), "utf-8")
        except Exception:
            traceback.print_exc()
        bpy.ops.wm.quit_blender()
        return None

    preferences = bpy.context.preferences.view
    preferences.show_splash = False
    preferences.show_tooltips = False
    preferences.use_save_prompt = False
    preferences.smooth_view = 0
    bpy.context.preferences.system.viewport_aa = "OFF"
    bpy.app.timers.register(advance_steps, first_interval=0.5)
