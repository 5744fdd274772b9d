"""Context managers that restore the scene after an export, whether it succeeds or fails."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import bpy
from bpy.types import ID, bpy_prop_collection

from ..accessors import get_scene, get_view_layer

TRANSFORM_PROPERTIES = (
    "location",
    "rotation_euler",
    "rotation_quaternion",
    "rotation_axis_angle",
    "scale",
)


@contextmanager
def use_object_mode() -> Iterator[None]:
    """Switch to Object Mode, then restore the mode on the same objects."""
    view_layer = get_view_layer()
    active = view_layer.objects.active
    mode = active.mode if active else "OBJECT"
    if mode == "OBJECT":
        yield
        return
    objects_in_mode = {obj for obj in view_layer.objects if obj.mode == mode}
    bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        # The operator acts on the selection, which can differ from `objects_in_mode`.
        toggled_objects = objects_in_mode ^ set(bpy.context.selected_objects)
        for obj in toggled_objects:
            obj.select_set(obj in objects_in_mode)
        bpy.ops.object.mode_set(mode=mode)
        for obj in toggled_objects:
            obj.select_set(obj not in objects_in_mode)


@contextmanager
def preserve_frame() -> Iterator[None]:
    """Restore the current frame, and the unkeyed transforms that a frame change discards."""
    scene = get_scene()
    frame = scene.frame_current
    subframe = scene.frame_subframe
    transforms = [
        (obj, name, tuple(getattr(obj, name)))
        for obj in scene.objects
        if obj.animation_data
        for name in TRANSFORM_PROPERTIES
    ]
    try:
        yield
    finally:
        scene.frame_set(frame, subframe=subframe)
        for obj, name, value in transforms:
            if tuple(getattr(obj, name)) != value:
                setattr(obj, name, value)


@contextmanager
def use_name(recipient: ID, name: str, datablocks: bpy_prop_collection) -> Iterator[None]:
    """Give `recipient` the `name` in the block, even if another of `datablocks` has it.

    Blender's exporters write datablock names, which are unique among the local datablocks.
    """
    owner = cast(Any, datablocks).get((name, None))
    if owner in (None, recipient):
        recipient.name = name
        yield
        return
    owner.name = uuid.uuid4().hex
    try:
        recipient.name = name
        yield
    finally:
        recipient.name = uuid.uuid4().hex
        owner.name = name


@contextmanager
def remove_new_datablocks() -> Iterator[None]:
    """Remove the datablocks that are created inside the block."""

    def collect_datablocks() -> set[ID]:
        data = bpy.data
        types = data.objects, data.meshes, data.collections, data.node_groups, data.materials
        other_types = data.actions, data.images, data.scenes
        return {datablock for datablocks in (*types, *other_types) for datablock in datablocks}

    existing_datablocks = collect_datablocks()
    try:
        yield
    finally:
        bpy.data.batch_remove(collect_datablocks() - existing_datablocks)
