"""Shapes that are embedded in their surface, and the transforms between the two.

An embedded shape is in no collection, and only its surface refers to it. So it is not listed,
drawn or exported, it is appended with the surface, and it is gone when the surface is deleted. Its
parent is the surface or, if it is a fill, its box.
"""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.geometry.affine import invert_transform
from .. import names
from ..accessors import get_mesh, require_value
from ..adapters import layout
from ..adapters.animation_copy import assign_shared_action
from ..shapes import creation
from .records import read_record

TRANSFORM_TOLERANCE = 1e-6


def compute_shape_frame(size: Sequence[float]) -> Matrix:
    """Return the matrix from a shape's space to that of its surface, given `SurfaceRecord.size`."""
    if not size:
        return Matrix()
    return Matrix.Translation((0, 0, size[2] / 2)) @ Matrix.Diagonal([*np.divide(size, 2), 1])


def is_in_box(surface: Object, shape: Object) -> bool:
    """Return whether `shape` fills a box of which `surface` is a child."""
    return names.is_fill(shape) and surface.parent == shape.parent


def record_pose(shape: Object) -> None:
    """Store the local and the world matrix of a hidden embedded shape, for `restore_pose`."""
    if names.is_hidden_shape(shape) and not shape.library:
        local_matrix = shape.matrix_parent_inverse @ shape.matrix_basis
        shape[names.POSE] = np.ravel([local_matrix, layout.get_world_matrix(shape)]).tolist()


def restore_pose(shape: Object) -> None:
    """Put a hidden embedded shape back after Apply Transform or Set Origin on its parent.

    Blender keeps a child in place by its evaluated matrix, and does not evaluate a hidden shape.
    """
    pose = shape.get(names.POSE)
    if pose is None or shape.parent is None or shape.library or not names.is_hidden_shape(shape):
        return
    local_matrix, world_matrix = np.reshape(pose, (2, 4, 4))
    current = np.array(shape.matrix_parent_inverse @ shape.matrix_basis)
    if not np.allclose(current, local_matrix, atol=TRANSFORM_TOLERANCE):
        parent_inverse = shape.parent.matrix_world.inverted_safe() @ Matrix(world_matrix.tolist())
        creation.set_parent(shape, shape.parent, Matrix(), parent_inverse)


def _attach_shape(shape: Object, surface: Object) -> None:
    shape.pop(names.FILLS_BOX, None)
    shape.animation_data_clear()
    shape.constraints.clear()
    creation.set_parent(shape, surface, compute_shape_frame(read_record(surface).size))


def hide_embedded_shape(shape: Object) -> None:
    """Remove `shape` from every collection. Append links it again, and clears `hide_viewport`."""
    shape[names.EMBEDDED_SHAPE] = True
    shape.hide_viewport = True
    shape.hide_render = True
    for collection in shape.users_collection:
        collection.objects.unlink(shape)


def show_embedded_shape(shape: Object, surface: Object) -> None:
    """Link `shape` beside `surface`, and draw it in front."""
    shape[names.EMBEDDED_SHAPE] = False
    shape.hide_viewport = False
    shape.hide_render = False
    shape.show_in_front = True
    creation.link_to_same_collections(shape, surface)


def embed_shape(shape: Object, surface: Object) -> None:
    """Make `shape` a hidden dependant of `surface`, which has its transform and animation."""
    if not is_in_box(surface, shape):
        _attach_shape(shape, surface)
    hide_embedded_shape(shape)
    record_pose(shape)


def _copy_shape(shape: Object, surface: Object) -> None:
    """Give the duplicate `surface` an embedded copy of `shape`."""
    copy = require_value(shape.copy())
    copy.data = get_mesh(shape).copy()
    copy.pop(names.VARIATION, None)
    if (keys := get_mesh(surface).shape_keys) and (shape_keys := get_mesh(copy).shape_keys):
        assign_shared_action(keys, shape_keys)
    elif keys and names.is_voxel_shape(copy):
        assign_shared_action(get_mesh(surface), get_mesh(copy))
    box = surface.parent
    surface[names.SURFACE_SHAPE] = copy
    copy.parent = None
    if names.is_fill(shape) and box and box != shape.parent and names.find_fill(box) is None:
        creation.set_parent(copy, box, shape.matrix_basis, shape.matrix_parent_inverse)
    embed_shape(copy, surface)


def split_duplicates(shape: Object, surfaces: Sequence[Object]) -> list[Object]:
    """Give each duplicate among the `surfaces` of `shape` its own shape, and return the others.

    A linked duplicate has the mesh of its original, and keeps its shape too.
    """
    original_meshes: dict[str, object] = {}
    remaining = []
    for surface in sorted(surfaces, key=lambda obj: obj.session_uid):
        original_mesh = original_meshes.setdefault(read_record(surface).id, surface.data)
        if original_mesh == surface.data:
            remaining.append(surface)
        else:
            _copy_shape(shape, surface)
    return remaining


def repair_embedding(shape: Object, surfaces: Sequence[Object]) -> None:
    """Adapt `shape` to what the user did to it or to its `surfaces`: delete, unparent or append."""
    if shape.library:
        return
    if not names.has_property(shape, names.EMBEDDED_SHAPE):
        if not shape.users_collection:
            embed_shape(shape, surfaces[0])
        return
    if not any(shape.parent == obj or is_in_box(obj, shape) for obj in surfaces):
        _attach_shape(shape, surfaces[0])
    elif not names.is_fill(shape):
        restore_pose(shape)
    if not names.is_fill(shape):
        record_pose(shape)
    is_appended = names.is_hidden_shape(shape) and names.is_in_scene(shape)
    is_deleted = not names.is_hidden_shape(shape) and not shape.users_collection
    if is_appended or is_deleted:
        hide_embedded_shape(shape)
        record_pose(shape)


def place_in_box(surface: Object, shape: Object, size: Sequence[float]) -> None:
    """Write the parent inverse that puts a `surface` of `size` where its fill `shape` is.

    The surface stores the parent inverse that was last written, and an offset. When Blender
    overwrites the former, the offset takes the value that leaves the surface where it is.
    """
    if not is_in_box(surface, shape) or (shape.animation_data and shape.animation_data.action):
        return
    shape_matrix = np.array(shape.matrix_parent_inverse @ shape.matrix_basis)
    frame = shape_matrix @ invert_transform(np.array(compute_shape_frame(size)))
    current = np.array(surface.matrix_parent_inverse)
    stored = np.array(surface.get(names.PLACEMENT, ()), float).reshape(-1, 4, 4)
    if len(stored) and np.array_equal(stored[0], current):
        offset = stored[1]
        if np.allclose(current, frame @ offset, atol=TRANSFORM_TOLERANCE):
            return
        surface.matrix_parent_inverse = Matrix((frame @ offset).tolist())
    else:
        offset = invert_transform(frame) @ current
    surface[names.PLACEMENT] = np.ravel([np.array(surface.matrix_parent_inverse), offset]).tolist()


def initialise_transform(surface: Object, shape: Object, size: Sequence[float]) -> None:
    """Put a `surface` of `size`, which is a new copy of the object `shape`, where `shape` is."""
    from_surface = compute_shape_frame(size).inverted_safe()
    if not size and shape.animation_data and shape.animation_data.action:
        return
    if size:
        surface.animation_data_clear()
    if not names.is_fill(shape):
        if size:
            surface.matrix_basis = shape.matrix_basis @ from_surface
        return
    # As after Set Parent, the surface's own transform is its pose in the world, without scale.
    box = require_value(shape.parent)
    local_matrix = shape.matrix_parent_inverse @ shape.matrix_basis @ from_surface
    location, rotation, _ = (box.matrix_world @ local_matrix).decompose()
    pose = Matrix.LocRotScale(location[:], rotation, None)
    creation.set_parent(surface, box, pose, local_matrix @ pose.inverted())
    place_in_box(surface, shape, size)
