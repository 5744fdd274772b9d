"""Runs inside Blender's GUI: browses, repeats clicks, cancels operators and draws every panel."""

import bpy
import gui_driver as gui
from bl_ext.user_default.spgan.ui.base.state import get_ui_state


def list_subclasses(cls):
    return [cls, *(c for subclass in cls.__subclasses__() for c in list_subclasses(subclass))]


def open_all_panels():
    panels = [c for c in list_subclasses(bpy.types.Panel) if c.__name__.startswith("SPGAN_PT")]
    bpy.ops.preferences.addon_disable(module=gui.ADDON_PACKAGE)
    for panel in panels:
        panel.bl_options = set()
    bpy.ops.preferences.addon_enable(module=gui.ADDON_PACKAGE)


def list_object_names():
    return sorted(bpy.data.objects.keys())


def list_thumbnail_seeds():
    return [candidate.seed for candidate in get_ui_state().gallery.candidates]


def click_thumbnails(observed):
    yield from gui.enter_description("dining chair")
    observed["pages"] = []
    for _ in range(2):
        yield from gui.click_control("browse_description", column=0.8)
        observed["pages"].append(list_thumbnail_seeds())
    observed["objects_after_browsing"] = list_object_names()
    yield from gui.click_control("pick_thumbnail", "index=0")
    yield from gui.click_control("pick_thumbnail", "index=4", column=0.5)
    observed["picked_seeds"] = [obj.spgan.seed for obj in bpy.context.scene.objects]
    gui.set_view(2.2)
    yield from gui.save_screenshot("browse")
    # This is the last of the main controls, and it must be visible without scrolling.
    yield from gui.find_control("match_style", column=0.8)
    yield from gui.click_control("more_like_this")
    observed["similar_seeds"] = list_thumbnail_seeds()


def cancel_operator(operator, **values):
    """Press Esc once the operator shows progress. Return the data before and after it."""
    states = [list_object_names()]
    gui.run_in_viewport(operator, **values)
    while get_ui_state().operator_progress[1] == 0:
        yield
    states.append(list_object_names())
    yield from gui.send_key("ESC")
    yield from gui.wait_until_idle()
    states.append(list_object_names())
    if bpy.ops.ed.redo.poll():
        bpy.ops.ed.redo()
    return [*states, list_object_names()]


def cancel_operators(observed):
    yield from gui.clear_scene()
    gui.run_in_viewport(bpy.ops.spgan.generate, model="table", count=25, surface=False)
    yield from gui.wait_until_idle()
    observed["cancelled"] = {
        "generate": (yield from cancel_operator(bpy.ops.spgan.generate, count=25)),
        "make_collection": (yield from cancel_operator(bpy.ops.spgan.make_collection)),
        "make_surface": (yield from cancel_operator(bpy.ops.spgan.make_surface, embed=True)),
        "fill_box": (yield from cancel_operator(bpy.ops.spgan.fill_box, model="table")),
    }
    observed["collection_count"] = len(bpy.data.collections)
    yield from gui.clear_scene()
    gui.run_in_viewport(bpy.ops.spgan.make_collection, description="eight vases")
    yield from gui.wait_until_idle()
    observed["undo_counts"] = [len(bpy.context.scene.objects)]
    bpy.ops.ed.undo()
    observed["undo_counts"].append(len(bpy.context.scene.objects))


def repeat_clicks(observed):
    """An operator's properties keep their values from one click to the next."""
    yield from gui.clear_scene()
    bpy.context.scene.spgan.seed = 0
    observed["generated"] = []
    for text in "", "", "table":
        bpy.context.scene.spgan.description = text
        yield from gui.wait_for_redraw()
        yield from gui.click_control("spgan.generate")
        obj = bpy.context.view_layer.objects.active
        observed["generated"].append([obj.name.partition(".")[0], obj.spgan.seed])
    gui.run_in_viewport(bpy.ops.spgan.select_part, part="legs")
    layers = obj["spgan_shape"].data.spgan.layers
    observed["resampled"] = []
    for _ in range(3):
        gui.run_in_viewport(bpy.ops.spgan.resample_part)
        observed["resampled"].append([layer.seed for layer in layers])


def draw_every_panel():
    """These states have panels and rows of their own, which must draw without an error."""
    open_all_panels()
    yield from gui.open_sidebar()
    gui.run_in_viewport(bpy.ops.spgan.key_shape)
    bpy.context.view_layer.objects.active.spgan.seed = 7
    yield from gui.wait_until_idle()
    bpy.context.scene.frame_set(9)
    yield from gui.wait_until_idle()
    for operator, values in (
        (bpy.ops.spgan.show_shape, {}),
        (bpy.ops.spgan.add_sphere, {}),
        (bpy.ops.spgan.generate, {"model": "furniture-voxels"}),
    ):
        gui.run_in_viewport(operator, **values)
        yield from gui.wait_until_idle()


def run_steps():
    observed = {}
    yield from gui.clear_scene()
    yield from gui.open_sidebar()
    yield from click_thumbnails(observed)
    yield from cancel_operators(observed)
    yield from repeat_clicks(observed)
    yield from draw_every_panel()
    return observed


gui.run_scenario(run_steps())
