"""The material slots of a surface. Each stands for a role, and keeps the user's material."""

from collections.abc import Mapping
from typing import NamedTuple

from bpy.types import Material, Mesh, Object

from .. import names
from ..accessors import get_mesh

# The role of a morph's slot whose material is derived from those of other slots.
FADE_ROLE_PREFIX = "fade/"


class _Slot(NamedTuple):
    """The role of a slot, and the material that the add-on put in it. The user's has role ""."""

    role: str
    default: Material | None


def _read_slots(mesh: Mesh) -> list[_Slot]:
    stored = mesh.get(names.SURFACE_SLOTS, ())
    slots = [_Slot(entry["role"], entry.get("material")) for entry in stored]
    return (slots + [_Slot("", None)] * len(mesh.materials))[: len(mesh.materials)]


def read_default_materials(obj: Object) -> dict[str, Material | None]:
    """Return the materials that the add-on has put in the slots of `obj`, by role."""
    return {slot.role: slot.default for slot in _read_slots(get_mesh(obj)) if slot.role}


def read_user_materials(obj: Object) -> dict[str, Material | None]:
    """Return the materials that the user has put in the slots of `obj`, by role."""
    slots = zip(_read_slots(get_mesh(obj)), obj.material_slots, strict=True)
    return {
        slot.role: actual.material
        for slot, actual in slots
        if slot.role and actual.material != slot.default
    }


def assign_slots(
    obj: Object,
    default_materials: Mapping[str, Material | None],
    user_materials: Mapping[str, Material | None],
    keep_unused: bool,
) -> dict[str, int]:
    """Give `obj` a slot for each role, and return the slot indices by role.

    Args:
        obj: A surface, or one of its part objects.
        default_materials: The material of each role that the new geometry uses.
        user_materials: The materials that replace those defaults in new slots.
        keep_unused: Remove no slot. Undo in Edit Mode restores material indices, but not slots.
    """
    mesh = get_mesh(obj)
    slots = _read_slots(mesh)
    changed_roles = read_user_materials(obj)
    for index, slot in reversed(list(enumerate(slots))):
        if slot.role in default_materials:
            slots[index] = _Slot(slot.role, default_materials[slot.role])
            if slot.role not in changed_roles:
                mesh.materials[index] = default_materials[slot.role]
        elif slot.role and slot.role not in changed_roles and not keep_unused:
            mesh.materials.pop(index=index)
            del slots[index]
    for role, material in default_materials.items():
        if all(slot.role != role for slot in slots):
            mesh.materials.append(user_materials.get(role, material))
            slots.append(_Slot(role, material))
    mesh[names.SURFACE_SLOTS] = [{"role": slot.role, "material": slot.default} for slot in slots]
    return {slot.role: index for index, slot in enumerate(slots)}


def read_role_materials(obj: Object) -> dict[str, Material | None]:
    """Return the material that each role of `obj` has now. A fade between roles is left out."""
    slots = zip(_read_slots(get_mesh(obj)), obj.material_slots, strict=True)
    return {
        slot.role: actual.material
        for slot, actual in slots
        if slot.role and not slot.role.startswith(FADE_ROLE_PREFIX)
    }


def set_user_material(obj: Object, role: str, material: Material | None) -> None:
    """Put `material`, or for None the default, in the slot of `role`.

    A surface that lacks the role gets a slot, so that a later seed with that role uses `material`.
    """
    if material and names.is_surface(obj) and role not in read_role_materials(obj):
        defaults = {slot.role: slot.default for slot in _read_slots(get_mesh(obj)) if slot.role}
        assign_slots(obj, defaults | {role: None}, {role: material}, keep_unused=True)
    for slot, actual in zip(_read_slots(get_mesh(obj)), obj.material_slots, strict=True):
        if slot.role == role:
            actual.material = material or slot.default
