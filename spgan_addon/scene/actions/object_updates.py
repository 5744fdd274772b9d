"""Finding the objects that an evaluation of the scene has changed in a way that concerns shapes.

Blender reports far more: the shading of every object whenever one is added or removed, and the
geometry of every user of a changed material. Those are left out, or each such edit would take time
in proportion to the number of shapes.
"""

from typing import NamedTuple

from bpy.types import Depsgraph, DepsgraphUpdate, Material, Object, Scene

from .. import names
from ..shapes.state import get_state


class ObjectUpdates(NamedTuple):
    """The `changed` objects with the fills of changed boxes, and all with new geometry."""

    changed: list[Object]
    reshaped: list[Object]


def _record_display_size(box: Object) -> bool:
    """Store the display size of `box`, and return whether it differs from the stored one."""
    sizes = get_state().box_display_sizes
    is_changed = sizes.get(box.session_uid) != box.empty_display_size
    sizes[box.session_uid] = box.empty_display_size
    return is_changed


def _has_deleted_shape(obj: Object) -> bool:
    """Return whether `obj` is a surface whose visible shape has left all collections."""
    shape = obj.get(names.SURFACE_SHAPE)
    return isinstance(shape, Object) and not (
        names.is_hidden_shape(shape) or shape.users_collection
    )


def _is_changed(obj: Object, update: DepsgraphUpdate, has_material_update: bool) -> bool:
    if names.has_property(obj, names.CATEGORY) and _record_display_size(obj):
        return True
    if update.is_updated_transform or not update.is_updated_shading or obj.mode != "OBJECT":
        return True
    # A change of its shape is an update of that shape, so a surface needs none of its own.
    is_recoloured = has_material_update and names.has_property(obj, names.SURFACE_SHAPE)
    return (update.is_updated_geometry and not is_recoloured) or _has_deleted_shape(obj)


def list_object_updates(scene: Scene, depsgraph: Depsgraph) -> ObjectUpdates:
    """Return the original objects that `depsgraph` updated."""
    updates = {update.id.original: update for update in depsgraph.updates if update.id}
    has_material_update = any(isinstance(datablock, Material) for datablock in updates)
    objects = {obj: update for obj, update in updates.items() if isinstance(obj, Object)}
    changed = [
        obj for obj, update in objects.items() if _is_changed(obj, update, has_material_update)
    ]
    # A change of a box's display size does not count as an update of its children.
    if boxes := {obj for obj in changed if names.has_property(obj, names.CATEGORY)}:
        changed += [names.resolve_shape(obj) for obj in scene.objects if obj.parent in boxes]
    reshaped = [obj for obj, update in objects.items() if update.is_updated_geometry]
    return ObjectUpdates(list(dict.fromkeys(changed)), reshaped)
