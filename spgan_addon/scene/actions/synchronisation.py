"""Updating shapes after Blender has changed them: by a file load, by undo, or by an edit.

Registration imports this module, so modules that need numpy are imported inside the functions.
"""

from collections.abc import Iterable
from contextlib import suppress

import bpy
from bpy.types import Object

from ...core.common.errors import SpganError
from .. import names
from ..accessors import get_mesh, get_view_layer
from ..adapters.node_builder import find_modifiers
from ..display import point_nodes
from ..shapes.driver_paths import replace_outdated_index_paths
from ..shapes.state import get_state


def get_edit_mode_objects() -> list[Object]:
    """Return the mesh objects that are in Edit Mode."""
    if bpy.context.mode != "EDIT_MESH":
        return []
    return list(getattr(bpy.context, "objects_in_mode", ()))


def record_missing_placements() -> None:
    """Record the placement of fills from release 0.1.0, before anything can overwrite it."""
    view_layer = get_view_layer()
    fills = [
        obj
        for obj in view_layer.objects
        if (names.is_fill(obj) or names.is_voxel_shape(obj))
        and not names.has_property(obj, names.PLACEMENT)
    ]
    if fills:
        # A file stores neither world matrices nor the bounds that modifiers give.
        view_layer.update()
    for obj in fills:
        sync_placement(obj, regenerate=False)


def sync_edit_mode_recipes() -> None:
    """Match the recipe of each shape in Edit Mode to the mesh that undo or redo restored."""
    for obj in filter(names.is_point_shape, get_edit_mode_objects()):
        from ..shapes.point_shape import PointShape

        # If this fails, the next edit reports the cause.
        with suppress(SpganError):
            PointShape(obj).sync_after_undo()


def sync_updated_objects(objects: Iterable[Object], is_dragging: bool) -> None:
    """Propagate the shape keys, material slots, boxes and applied transforms of `objects`.

    With `is_dragging`, a hidden fill is not generated again. `sync_placement` does that later.
    """
    for obj in objects:
        if obj.library:
            continue
        if obj.type == "MESH" and (keys := get_mesh(obj).shape_keys):
            replace_outdated_index_paths(keys)
        if names.has_property(obj, names.SYNCED_MATERIAL):
            point_nodes.sync_material_slot(obj)
        if names.is_fill(obj) or names.is_voxel_shape(obj):
            is_deferred = is_dragging and names.is_hidden_shape(obj)
            sync_placement(obj, regenerate=not is_deferred)
        elif obj.type == "MESH" and find_modifiers(obj, names.FIT_TO_BOUNDS_ROLE):
            _sync_former_fill(obj)


def _sync_former_fill(obj: Object) -> None:
    """Update a keyed fill that has lost its box, or a surface or cloud that was made from one."""
    mesh = get_mesh(obj)
    if not mesh.is_editmode:
        point_nodes.sync_fixed_bounds(obj, mesh.shape_keys is not None)


def sync_placement(obj: Object, regenerate: bool = True) -> None:
    """Keep a fill or voxel shape in place and, with `regenerate`, adapt it to its box."""
    from ..boxes.filling import fit_to_box
    from ..shapes.voxel_shape import VoxelShape
    from ..surfaces import embedding

    embedding.restore_pose(obj)
    # A box is flat for a moment while it is dragged. The panel reports an error that persists.
    with suppress(SpganError):
        if names.is_voxel_shape(obj):
            VoxelShape(obj).restore_applied_transform()
        if names.is_fill(obj):
            fit_to_box(obj, regenerate)
    embedding.record_pose(obj)


def propagate_sphere_selections() -> None:
    """Copy each changed selection on a sphere to the shapes that are in Edit Mode with it."""
    edit_mode_objects = get_edit_mode_objects()
    for sphere in filter(names.is_sphere, edit_mode_objects):
        from ..editing import parts

        with suppress(SpganError):
            mask = parts.open_sphere_points(sphere)[0].read_selection_weights()
            previous_masks = get_state().sphere_selections
            if previous_masks.get(sphere.session_uid, bytes(mask.nbytes)) != mask.tobytes():
                previous_masks[sphere.session_uid] = mask.tobytes()
                for shape in parts.find_shapes_of_same_model(sphere, edit_mode_objects):
                    shape.select_points(mask)
