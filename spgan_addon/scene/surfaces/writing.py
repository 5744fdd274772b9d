"""Writing a built mesh to a surface and to its part objects."""

import logging
from dataclasses import replace
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Material, Object
from mathutils import Matrix

from ...core.common.array_types import FloatArray
from ...core.geometry.asset_mesh import AssetMesh
from .. import names
from ..accessors import get_mesh, get_view_layer
from ..adapters import mesh_conversion
from ..adapters.animation_copy import assign_shared_action, clear_shape_keys, copy_animation
from ..adapters.asset_conversion import write_asset_mesh
from ..adapters.vertices import Vertices
from ..display.palette_materials import get_role_material
from ..display.source_materials import remove_unused_source_materials
from ..shapes import creation, fingerprints
from . import checksums, material_slots
from .building import SurfaceContent
from .records import SurfaceRecord

logger = logging.getLogger(__name__)


class WriteSettings(NamedTuple):
    """What all objects of one surface are written with. See `material_slots.assign_slots`."""

    content: SurfaceContent
    record: SurfaceRecord
    user_materials: dict[str, Material | None]
    keep_unused: bool


def _write_geometry(obj: Object, mesh: AssetMesh, settings: WriteSettings) -> None:
    used_indices, face_roles = np.unique(mesh.face_materials, return_inverse=True)
    roles = [mesh.material_roles[index] for index in used_indices]
    palette = settings.record.options.palette
    default_materials = {
        role: settings.content.materials.get(role) or get_role_material(mesh, palette, role)
        for role in roles
    }
    slot_indices = material_slots.assign_slots(
        obj, default_materials, settings.user_materials, settings.keep_unused
    )
    face_slots = np.array([slot_indices[role] for role in roles])[face_roles]
    if get_mesh(obj).shape_keys:
        clear_shape_keys(obj)
    write_asset_mesh(get_mesh(obj), replace(mesh, face_materials=face_slots))


def write_object(obj: Object, mesh: AssetMesh, settings: WriteSettings) -> list[str]:
    """Replace the mesh data of `obj`, and return the names of the written vertex groups."""
    kept_group_names = [
        name
        for name in obj.vertex_groups.keys()  # noqa: SIM118
        if settings.keep_unused or name not in settings.record.group_names
    ]
    _write_geometry(obj, mesh, settings)
    obj.vertex_groups.clear()
    group_weights: dict[str, FloatArray] = {
        mesh.part_names[index]: (mesh.vertex_parts == index).astype(np.float32)
        for index in np.unique(mesh.vertex_parts)
    }
    source = settings.content.source
    is_assembled = settings.content.is_assembled
    if source and (
        source.shape.obj.vertex_groups or source.shape.mesh.shape_keys or not is_assembled
    ):
        interpolate = source.build_interpolation(mesh.vertices, source.bindable_vertex_mask)
        shape_weights = source.interpolate_vertex_groups(interpolate)
        if is_assembled:
            group_weights = shape_weights | group_weights
        else:
            group_weights |= shape_weights
            colours = interpolate(source.read_colours())
            mesh_conversion.set_colours(get_mesh(obj), names.DISPLAY_COLOUR, colours)
        source.transfer_shape_keys(obj, interpolate)
        if (keys := source.shape.mesh.shape_keys) and (copied_keys := get_mesh(obj).shape_keys):
            copy_animation(keys, copied_keys, copy_action=False)
            assign_shared_action(keys, copied_keys)
            # The vertices have moved to the Basis, which outdates the cached normals.
            get_mesh(obj).update()
    for name in dict.fromkeys([*kept_group_names, *group_weights]):
        group = obj.vertex_groups.new(name=name)
        if name in group_weights:
            Vertices(get_mesh(obj)).write_group_weights(group, group_weights[name])
    return list(group_weights)


def split_into_parts(mesh: AssetMesh) -> dict[str, AssetMesh]:
    """Return the mesh of each part. A face belongs to the part of its first vertex."""
    face_parts = mesh.vertex_parts[mesh.faces[:, 0]]
    return {
        mesh.part_names[index]: mesh.select_faces(face_parts == index)
        for index in np.unique(face_parts)
    }


def add_part_object(surface: Object, part: str) -> Object:
    name = f"{surface.name} {part}"
    obj = creation.copy_object(surface, name, bpy.data.meshes.new(name))
    obj.animation_data_clear()
    obj.constraints.clear()
    creation.set_parent(obj, surface, Matrix())
    obj[names.SURFACE_PART] = part
    creation.link_to_same_collections(obj, surface)
    return obj


def remove_part_object(obj: Object, surface: Object) -> None:
    """Remove the object of a part that no longer exists, unless the user has changed it."""
    del obj[names.SURFACE_PART]
    own_materials = material_slots.read_user_materials(obj)
    if (
        not fingerprints.matches_settings_fingerprint(obj)
        or own_materials.items() - material_slots.read_user_materials(surface).items()
        or fingerprints.find_referenced_objects([obj])
    ):
        logger.warning("kept '%s', which may hold your changes", obj.name)
        return
    if get_view_layer().objects.active == obj:
        get_view_layer().objects.active = surface
    # The caller may be a setter of this object's own property, so it must not be freed.
    obj.parent = None
    obj.name = ".SP-GAN removed part"
    for collection in obj.users_collection:
        collection.objects.unlink(obj)


def write_surface(
    surface: Object, content: SurfaceContent, record: SurfaceRecord, keep_unused: bool
) -> SurfaceRecord:
    """Replace the meshes of `surface` with `content`. Needs Object Mode.

    With the option `separate_parts`, `surface` holds the first part and its children the others.

    Args:
        surface: A surface that the user has not edited.
        content: The new mesh.
        record: The record of `surface`, with the options to use.
        keep_unused: Keep the material slots and vertex groups that `content` does not use.

    Returns:
        `record` with the description of what was written. The caller stores it.
    """
    settings = WriteSettings(
        content, record, material_slots.read_user_materials(surface), keep_unused
    )
    meshes = split_into_parts(content.mesh) if record.options.separate_parts else {"": content.mesh}
    part_names = list(meshes)[1:]
    part_objects = names.find_part_objects(surface)
    get_mesh(surface)[names.HAS_PART_OBJECTS] = record.options.separate_parts
    objects = [surface, *(part_objects.get(p) or add_part_object(surface, p) for p in part_names)]
    group_names: list[str] = []
    for obj, mesh in zip(objects, meshes.values(), strict=True):
        group_names += write_object(obj, mesh, settings)
    for obj in set(objects[1:]) - set(part_objects.values()):
        fingerprints.record_settings_fingerprint(obj)
    for part, obj in part_objects.items():
        if part not in part_names:
            remove_part_object(obj, surface)
    if content.mesh.source_materials:
        remove_unused_source_materials()
    checksum, normal_moment = checksums.compute_checksum(objects)
    return replace(
        record,
        checksum=checksum,
        normal_moment=normal_moment,
        part_objects=tuple(part_names),
        group_names=tuple(dict.fromkeys([*(record.group_names * keep_unused), *group_names])),
    )
