"""Proof that an object is still as the add-on wrote it. Only then may the add-on delete it."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from typing import cast

import bpy
import numpy as np
from bpy.types import Object

from .. import names
from ..accessors import get_elements, get_mesh
from ..adapters.compatibility import get_inputs

# Selection state, values that Blender derives, and what the callers compare themselves.
_IGNORED_PROPERTIES = frozenset(
    {
        *("name", "tag", "data", "parent", "dimensions", "use_extra_user", "is_runtime_data"),
        *("matrix_world", "matrix_local", "matrix_parent_inverse", "texspace_location"),
        *("texspace_size", "active_material", "active_material_index", "is_active"),
        *("show_expanded", "persistent_uid", "is_missing"),
    }
)
# What the add-on sets on a shape when it embeds or shows it.
_EMBEDDING_PROPERTIES = ("hide_viewport", "hide_render", "show_in_front")
# Attributes that follow from the recipe, or that change with the selection.
_IGNORED_ATTRIBUTE_PREFIXES = (".select", ".spgan", "position", names.FIELDS)


def _describe_value(value: object) -> object:
    if isinstance(value, bpy.types.ID):
        return value.get(names.ROLE) or value.name
    if isinstance(value, set):
        return sorted(value)
    if value is None or isinstance(value, str):
        return value
    # Loading a file can turn an integer into a boolean. Adding 0 turns -0 into 0.
    return (np.array(value, float).round(5) + 0.0).tolist()


def _describe_settings(struct: bpy.types.bpy_struct) -> Iterator[object]:
    """Yield every editable property of `struct` that holds a plain value or a datablock."""
    is_embedded = isinstance(struct, Object) and names.has_property(struct, names.EMBEDDED_SHAPE)
    for prop in struct.bl_rna.properties:
        name = prop.identifier
        if prop.is_readonly or name in _IGNORED_PROPERTIES or name.startswith("open_"):
            continue
        value = False if is_embedded and name in _EMBEDDING_PROPERTIES else getattr(struct, name)
        if prop.type != "POINTER" or isinstance(value, bpy.types.ID):
            yield name, _describe_value(value)


def _describe_object_settings(obj: Object) -> Iterator[object]:
    for datablock in obj, get_mesh(obj):
        yield from _describe_settings(datablock)
        yield [key for key in datablock.keys() if not key.startswith(("spgan", "cycles"))]  # noqa: SIM118
        yield bool(datablock.animation_data), bool(datablock.asset_data)
    for modifier in obj.modifiers:
        yield from _describe_settings(modifier)
        if isinstance(modifier, bpy.types.NodesModifier) and modifier.node_group:
            yield [_describe_value(value) for value in get_inputs(modifier)]
    for constraint in obj.constraints:
        yield from _describe_settings(constraint)


def _describe_object(obj: Object) -> Iterator[object]:
    yield from _describe_object_settings(obj)
    yield [(slot.link, _describe_value(slot.material)) for slot in obj.material_slots]
    yield obj.vertex_groups.keys(), bool(obj.rigid_body)
    yield from _describe_mesh(obj)


def _describe_mesh(obj: Object) -> Iterator[object]:
    mesh = get_mesh(obj)
    yield len(mesh.edges), len(mesh.polygons)
    for block in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        yield from _describe_settings(block)
        yield _hash_collection(block.points, "co", 3)
    if obj.vertex_groups:
        yield [(g.group, g.weight) for vertex in mesh.vertices for g in vertex.groups]
    for name, attribute in sorted(mesh.attributes.items()):
        if name.startswith(_IGNORED_ATTRIBUTE_PREFIXES) or not len(
            elements := get_elements(attribute)
        ):
            continue
        yield name
        for prop in elements[0].bl_rna.properties:
            if prop.type in ("FLOAT", "INT", "BOOLEAN") and prop.identifier != "color_srgb":
                yield _hash_collection(elements, prop.identifier, prop.array_length or 1)


def _hash_collection(collection: bpy.types.bpy_prop_collection, field: str, width: int) -> str:
    values = np.empty(len(collection) * width, np.float32)
    collection.foreach_get(field, values)
    return hashlib.sha256(values.tobytes()).hexdigest()


def compute_fingerprint(obj: Object, extra: object = None) -> str:
    """Hash the settings, modifiers, materials, groups and attributes of the mesh object `obj`.

    Its name, parent, recipe and vertex positions are left out, because the add-on changes some of
    them itself. Pass those that matter as `extra`, whose `repr` is hashed too.
    """
    description = [extra, *_describe_object(obj)]
    return hashlib.sha256(repr(description).encode()).hexdigest()


def record_fingerprint(obj: Object, extra: object = None) -> None:
    """Store the fingerprint of `obj` on it."""
    obj[names.FINGERPRINT] = compute_fingerprint(obj, extra)


def matches_fingerprint(obj: Object, extra: object = None) -> bool:
    """Return whether `obj` is unchanged since `record_fingerprint`, and has its mesh to itself."""
    if obj.library or get_mesh(obj).users != 1 or get_mesh(obj).is_editmode:
        return False
    return bool(obj.get(names.FINGERPRINT) == compute_fingerprint(obj, extra))


def _compute_settings_fingerprint(obj: Object) -> str:
    return hashlib.sha256(repr([*_describe_object_settings(obj)]).encode()).hexdigest()


def record_settings_fingerprint(obj: Object) -> None:
    """Store a hash of the settings, modifiers and constraints of `obj`, but not of its geometry."""
    obj[names.SETTINGS_FINGERPRINT] = _compute_settings_fingerprint(obj)


def matches_settings_fingerprint(obj: Object) -> bool:
    """Return whether the settings of `obj` are unchanged since `record_settings_fingerprint`."""
    return bool(obj.get(names.SETTINGS_FINGERPRINT) == _compute_settings_fingerprint(obj))


def find_referenced_objects(
    objects: Iterable[Object], ignored_users: Collection[Object] = ()
) -> set[Object]:
    """Return those of `objects` that a child, constraint, modifier, driver or node refers to.

    The link from a surface to its shape does not count, nor does any from `ignored_users`.
    """
    containers = bpy.types.Scene, bpy.types.Collection
    return {
        cast(Object, obj)
        for obj, users in bpy.data.user_map(subset=set(objects)).items()
        if any(
            user != obj
            and user not in ignored_users
            and not isinstance(user, containers)
            and user.get(names.SURFACE_SHAPE) != obj
            for user in users
        )
    }
