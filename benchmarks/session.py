"""A bpy session with a temporary profile, and the actions that several benchmarks time in it."""

import os
import resource
import sys
import tempfile
from collections.abc import Callable
from typing import Any
from unittest import mock

os.environ["BLENDER_USER_RESOURCES"] = tempfile.mkdtemp()

import bpy

ADDON = "bl_ext.user_default.spgan"
ops = bpy.ops.spgan
# Takes a number that differs in each call, such as a seed.
Action = Callable[[int], Any]


def add_scene_evaluation(action: Action) -> Action:
    """Return `action` followed by the evaluation of the scene, which also runs the handlers."""
    return lambda number: (action(number), bpy.context.view_layer.update())


def generate_in_empty_scene(**values: Any) -> Any:
    """Run Generate with `values` in an empty scene, and return the active object."""
    bpy.ops.wm.read_homefile(use_empty=True)
    ops.generate(**{"seed": 2} | values)
    return bpy.context.object


def get_peak_megabytes() -> float:
    """Return the peak resident memory of this process."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def select_only(obj: Any) -> None:
    """Make `obj` the active object, and the only selected one."""
    sys.modules[f"{ADDON}.scene.adapters.selection"].select_only([obj])


def key_next_shape(seed: int) -> None:
    """Key the shape of `seed` on the active object, ten frames after the current frame."""
    scene = bpy.context.scene
    scene.frame_set(scene.frame_current + 10)
    bpy.context.object.spgan.seed = seed
    ops.key_shape()


def create_box_resizer(box: Any, is_dragged: bool = False) -> Action:
    """Return an action that gives `box` another width, as a drag does if `is_dragged`."""
    width = box.scale.x

    def resize_box(number: int) -> None:
        box.scale.x = width * (0.75 + number * 7 % 23 / 46)
        # Background mode has no modal operator, so the handler is told that one is running.
        with mock.patch(f"{ADDON}.ui.hooks.handlers.is_transforming", return_value=is_dragged):
            bpy.context.view_layer.update()

    return resize_box
