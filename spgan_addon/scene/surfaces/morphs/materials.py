"""Materials that fade from and to those of the adjacent keys.

The role of such a slot describes the fade, so its material can be made again from the slots alone.
"""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import bpy
from bpy.types import Key, Material, Object

from ... import names
from ...accessors import get_mesh, require_value
from ...shapes.state import get_state
from .. import material_slots
from ..material_slots import FADE_ROLE_PREFIX
from . import drivers

_SHADER_INPUTS = (
    *("Base Color", "Metallic", "Roughness", "Transmission Weight"),
    *("Emission Color", "Emission Strength"),
)
# A smaller difference of a channel gets no driver, since each costs time in every frame.
MIN_DIFFERENCE = 0.01


class FadeRole(NamedTuple):
    """Faces of `role`, which have other roles beyond two ranges of the morph's progress.

    Each range is the progress at which the other role starts to show, and that at which it is all
    that shows. It is empty if that role is `role`.
    """

    role: str
    previous_role: str
    previous_range: tuple[float, ...]
    next_role: str
    next_range: tuple[float, ...]

    def encode_role(self) -> str:
        """Return the role of the slot. Without a fade, that is `role`."""
        is_constant = not self.previous_range and not self.next_range
        return self.role if is_constant else FADE_ROLE_PREFIX + json.dumps(self)


def _list_channels(material: Material) -> Iterator[tuple[str, Any, str]]:
    """Yield the name, the owner and the property of each value that no texture overrides."""
    yield "Viewport Color", material, "diffuse_color"
    nodes = material.node_tree.nodes if material.node_tree else ()
    shaders = [node for node in nodes if node.type == "BSDF_PRINCIPLED"]
    for name in _SHADER_INPUTS if len(shaders) == 1 else ():
        if not shaders[0].inputs[name].is_linked:
            yield name, shaders[0].inputs[name], "default_value"


def _read_channels(material: Material | None) -> dict[str, list[float]]:
    channels = _list_channels(material) if material else ()
    values = {name: getattr(owner, path) for name, owner, path in channels}
    return {name: [v] if isinstance(v, float) else v[:3] for name, v in values.items()}


def _create_fade_material(
    material: Material, fades: list[tuple[dict[str, list[float]], list[float]]], keys: Key
) -> Material:
    """Return a copy of `material` that reaches the channels of each of `fades` over its range."""
    copy = require_value(material.copy())
    copy.name = f"{material.name} morph"
    copy.use_fake_user = False
    for name in list(copy.keys()):
        del copy[name]
    copy[names.KEY_MATERIAL] = material
    own_channels = _read_channels(material)
    variables = {"t": (keys, drivers.PROGRESS_PATH)}
    for name, owner, path in list(_list_channels(copy)):
        values = own_channels[name]
        for index, value in enumerate(values):
            terms = [
                f"{channels[name][index] - value:+.6g}*{drivers.format_ramp(*progress_range)}"
                for channels, progress_range in fades
                if name in channels and abs(channels[name][index] - value) > MIN_DIFFERENCE
            ]
            if terms:
                curve = owner.driver_add(path, index if len(values) > 1 else -1)
                drivers.configure_driver(curve, f"{value:.9g}{''.join(terms)}", variables)
    return copy


def _describe_shader(material: Material) -> list[object]:
    """Return what identifies the nodes of `material`, apart from the values of its channels."""
    tree = material.node_tree
    return [material.name_full, tree and (len(tree.nodes), len(tree.links))]


def _is_driven_by(material: Material, keys: Key) -> bool:
    animations = (owner.animation_data for owner in (material, material.node_tree) if owner)
    curves = (animation.drivers[-1] for animation in animations if animation and animation.drivers)
    return all(
        variable.targets[0].id == keys
        for curve in curves
        for variable in require_value(curve.driver).variables
        if variable.targets[0].data_path == drivers.PROGRESS_PATH
    )


def _update_fade_materials(obj: Object) -> bool:
    """Replace each fade material of `obj` whose sources have changed. Return whether any had."""
    keys = get_mesh(obj).shape_keys
    defaults = material_slots.read_default_materials(obj)
    if keys is None or not any(role.startswith(FADE_ROLE_PREFIX) for role in defaults):
        return False
    materials = defaults | material_slots.read_user_materials(obj)
    channels = {
        role: _read_channels(material)
        for role, material in materials.items()
        if not role.startswith(FADE_ROLE_PREFIX)
    }
    replacements = {}
    for encoded, current in defaults.items():
        if not encoded.startswith(FADE_ROLE_PREFIX):
            continue
        fade: Any = FadeRole(*json.loads(encoded.removeprefix(FADE_ROLE_PREFIX)))
        material = materials.get(fade.role)
        if material is None:
            continue
        fades = [(channels.get(fade.previous_role, {}), fade.previous_range)]
        fades += [(channels.get(fade.next_role, {}), fade.next_range)]
        fades = [item for item in fades if item[1]]
        signature = repr([_describe_shader(material), channels[fade.role], fades])
        is_current = current and current.get(names.FADE_SIGNATURE) == signature
        # A duplicate of `obj` starts with materials that read the original's progress.
        if not (current and is_current and _is_driven_by(current, keys)):
            replacement = replacements[encoded] = _create_fade_material(material, fades, keys)
            replacement[names.FADE_SIGNATURE] = signature
    if replacements:
        material_slots.assign_slots(obj, replacements, {}, keep_unused=True)
    return bool(replacements)


def _assign_surface_materials(obj: Object, materials: dict[str, Material | None]) -> None:
    """Make `materials`, those of a surface by role, the defaults of its part object `obj`."""
    inherited = {
        role: materials[role]
        for role, default in material_slots.read_default_materials(obj).items()
        if not role.startswith(FADE_ROLE_PREFIX) and materials.get(role, default) != default
    }
    if inherited:
        material_slots.assign_slots(obj, inherited, {}, keep_unused=True)


def _hash_material(material: Material | None) -> int:
    """Return a hash of what a fade material takes from `material`, or of a fade's identity."""
    if material is None or names.has_property(material, names.KEY_MATERIAL):
        return material.session_uid if material else 0
    return hash(repr([material.session_uid, _describe_shader(material), _read_channels(material)]))


def update_surface_materials(surface: Object) -> None:
    """Update the fade materials of `surface`, and pass its user's materials on to its objects."""
    materials = material_slots.read_default_materials(surface)
    materials |= material_slots.read_user_materials(surface)
    surface_hash = hash(tuple((role, m and m.session_uid) for role, m in materials.items()))
    get_material_hash = cache(_hash_material)

    def hash_inputs(obj: Object) -> int:
        keys = get_mesh(obj).shape_keys
        slot_hashes = (get_material_hash(slot.material) for slot in obj.material_slots)
        return hash((surface_hash, keys and keys.session_uid, *slot_hashes))

    previous_hashes = get_state().fade_input_hashes
    is_changed = False
    for obj in names.list_surface_objects(surface):
        if previous_hashes.get(obj.session_uid) != hash_inputs(obj):
            if obj != surface:
                _assign_surface_materials(obj, materials)
            is_changed |= _update_fade_materials(obj)
            previous_hashes[obj.session_uid] = hash_inputs(obj)
    if is_changed:
        remove_unused_fade_materials()


def remove_unused_fade_materials() -> None:
    """Delete the fade materials that nothing uses."""
    unused = [
        m for m in bpy.data.materials if not m.users and names.has_property(m, names.KEY_MATERIAL)
    ]
    # An empty list would also make Blender rebuild its dependency graph.
    if unused:
        bpy.data.batch_remove(unused)
