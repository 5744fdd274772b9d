"""Writing a morph to a surface and to its part objects. Unchanged sections are skipped."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Material, Object
from scipy import sparse

from ....core.common.digests import hash_items
from ....core.common.errors import SpganError
from ....core.common.steps import scale_progress
from ....core.morphing.retraction import ZERO_SIZE_FRACTION
from ....core.morphing.sections import (
    KEYS_PER_SECTION,
    MaterialFade,
    MorphSection,
    build_section,
    count_sections,
)
from ....core.reconstruction.binding import build_interpolation_matrix
from ... import names
from ...accessors import get_mesh, require_value
from ...adapters import mesh_conversion
from ...adapters.vertices import Vertices
from ...display.palette_materials import get_role_material
from ...shapes import fingerprints, shape_keys
from .. import checksums, material_slots, writing
from ..building import SurfaceContent
from ..matched_meshes import get_matched_materials
from ..records import SectionRecord, SurfaceRecord
from ..surface_source import MAX_SHAPE_KEY_VERTICES
from . import animation, materials, timing
from .keys import UNKEYED, MorphKeys

# The part of the progress for computing the sections. Writing them takes the rest.
BUILD_PROGRESS_FRACTION = 0.8

# A section's objects by part name. The surface itself has the name "".
SectionObjects = dict[str, MorphSection]


def _create_fade_role(fade: MaterialFade, keys: MorphKeys) -> materials.FadeRole:
    fractions = np.array([1 - ZERO_SIZE_FRACTION, ZERO_SIZE_FRACTION])
    previous_range = animation.convert_to_progress(keys, fade.first_key - fractions)
    next_range = animation.convert_to_progress(keys, fade.last_key + fractions)
    return materials.FadeRole(
        fade.role,
        fade.previous_role,
        tuple(previous_range) * (fade.previous_role != fade.role),
        fade.next_role,
        tuple(next_range) * (fade.next_role != fade.role),
    )


def _build_interpolation(section: MorphSection, keys: MorphKeys) -> shape_keys.VertexMapping:
    """Return a function that carries values from the point shape to the vertices of `section`."""
    mask = require_value(keys.source).bindable_vertex_mask
    first_keys = section.key_ranges[:, 0]
    matrix = sparse.vstack(
        [
            build_interpolation_matrix(
                keys.compute_key_positions(key)[mask], section.mesh.vertices[first_keys == key]
            )
            for key in dict.fromkeys(first_keys.tolist())
        ]
    )
    return lambda values: matrix @ values[mask]


class MorphWriter:
    """Brings the morph of `surface` up to date with `keys`. Needs Object Mode."""

    def __init__(self, surface: Object, keys: MorphKeys) -> None:
        self._surface = surface
        self._keys = keys
        self._record = keys.record
        self._section_count = count_sections(len(keys))
        self._objects = {"": surface, **names.find_part_objects(surface)}
        shape = keys.shape.obj
        self._shared_digest = hash_items(
            [
                timing.list_varying_tracks(shape),
                keys.key_timings.is_by_frame,
                self._record.options.palette,
                *checksums.describe_bound_inputs(shape),
            ]
        )
        self._kept_records = [
            item
            for item in self._record.sections
            if item.part in self._objects
            and max(item.section_index * KEYS_PER_SECTION, item.last_key) < len(keys)
            and item.input_digest == self._compute_digest(item.section_index, item.last_key)
        ]

    def _has_unkeyed_mesh(self, index: int) -> bool:
        """Return whether section `index` holds the unkeyed edit. New keys usually go there too."""
        return self._keys.unkeyed_frame is not None and index == self._section_count - 1

    def _compute_digest(self, index: int, last_key: int) -> str:
        keys = self._keys
        indices = range(max(index * KEYS_PER_SECTION - 1, 0), last_key + 1)
        return hash_items(
            [
                self._shared_digest,
                keys.key_timings.positions[indices],
                *map(keys.get_digest, indices),
                last_key == len(keys) - 1,
                self._has_unkeyed_mesh(index) and keys.get_digest(UNKEYED),
            ]
        )

    def list_outdated_objects(self) -> list[Object]:
        """Return the existing objects that `write_morph` would overwrite or remove."""
        kept_parts = {item.part for item in self._kept_records}
        return [obj for part, obj in self._objects.items() if part not in kept_parts]

    def _build_section_objects(self, index: int) -> SectionObjects:
        section = build_section(self._keys, index)
        if self._has_unkeyed_mesh(index):
            section = section.append_hidden_mesh(self._keys.get_key(UNKEYED).mesh, UNKEYED)
        mesh = section.mesh
        if not len(mesh.faces):
            return {}
        if section.poses.size // 3 > MAX_SHAPE_KEY_VERTICES:
            raise SpganError(
                f"the morph needs {len(section.poses)} shape keys of {len(mesh.vertices):,} "
                f"vertices, and the maximum is {MAX_SHAPE_KEY_VERTICES:,} in all; set Max Triangles"
            )
        suffix = f"from key {index * KEYS_PER_SECTION + 1}" if index else ""
        if not self._record.options.separate_parts:
            return {suffix: section}
        face_parts = mesh.vertex_parts[mesh.faces[:, 0]]
        return {
            f"{mesh.part_names[part]} {suffix}".strip() if part or index else "": (
                section.select_faces(face_parts == part)
            )
            for part in np.unique(face_parts)
        }

    def _find_role_materials(
        self, section: MorphSection, roles: list[str]
    ) -> Iterator[tuple[str, Material | None]]:
        shape_materials: dict[str, Material | None] = {
            f"material/{m.name_full}": m for m in bpy.data.materials
        }
        shape_materials |= get_matched_materials(self._keys.shape.mesh)
        steps = range(int(section.steps[0]), int(section.steps[-1]) + 1)
        meshes = [
            section.mesh,
            self._keys.get_key(steps[0]).mesh,
            self._keys.get_key(steps[-1]).mesh,
        ]
        for role in roles:
            mesh = next((mesh for mesh in meshes if role in mesh.source_materials), meshes[0])
            palette = self._record.options.palette
            yield role, shape_materials.get(role) or get_role_material(mesh, palette, role)

    def _write_geometry(self, obj: Object, section: MorphSection, keep_unused: bool) -> list[str]:
        """Write the mesh and the slots of `obj`, and return the names of its part groups."""
        used_fades, face_fades = np.unique(section.face_fades, return_inverse=True)
        fades = [_create_fade_role(section.fades[index], self._keys) for index in used_fades]
        roles = [fade.role for fade in fades]
        roles += [role for fade in fades for role in (fade.previous_role, fade.next_role)]
        defaults = dict(self._find_role_materials(section, list(dict.fromkeys(roles))))
        # Each role that a fade blends has a slot, in which the user can replace its material.
        material_slots.assign_slots(obj, defaults, {}, keep_unused)
        for name in () if keep_unused else self._record.group_names:
            if name in obj.vertex_groups:
                obj.vertex_groups.remove(obj.vertex_groups[name])
        defaults |= {fade.encode_role(): defaults[fade.role] for fade in fades}
        slot_roles, fade_slots = np.unique([f.encode_role() for f in fades], return_inverse=True)
        mesh = replace(
            section.mesh,
            face_materials=fade_slots[face_fades],
            material_roles=tuple(slot_roles.tolist()),
        )
        settings = writing.WriteSettings(SurfaceContent(mesh, defaults), self._record, {}, True)
        return writing.write_object(obj, mesh, settings)

    def _write_object(self, obj: Object, section: MorphSection, keep_unused: bool) -> list[str]:
        """Write `section` to `obj`, and return the names of the written vertex groups."""
        timing.clear_voxel_timing(obj)
        group_names = self._write_geometry(obj, section, keep_unused)
        source = self._keys.source
        is_assembled = bool(self._record.library_name)
        interpolate = None
        if source and (not is_assembled or source.has_user_deformers):
            interpolate = _build_interpolation(section, self._keys)
            for name, weights in source.interpolate_vertex_groups(interpolate).items():
                if not (is_assembled and name in group_names):
                    group = obj.vertex_groups.get(name) or obj.vertex_groups.new(name=name)
                    Vertices(get_mesh(obj)).write_group_weights(group, weights)
                    group_names.append(name)
            if not is_assembled:
                colours = interpolate(source.read_colours())
                mesh_conversion.set_colours(get_mesh(obj), names.DISPLAY_COLOUR, colours)
        animation.write_animation(obj, section, self._keys, interpolate)
        return group_names

    def _build_outdated_sections(self) -> Generator[float, None, dict[int, SectionObjects]]:
        """Return the outdated sections by index, and yield the progress after each transition."""
        kept_indices = {item.section_index for item in self._kept_records}
        key_count = len(self._keys)
        sections = {}
        for index in sorted(set(range(self._section_count)) - kept_indices):
            first_key = index * KEYS_PER_SECTION
            for key in range(max(first_key, 1), min(first_key + KEYS_PER_SECTION, key_count)):
                # `build_section` finds it in the cache.
                self._keys.get_transition(key - 1)
                yield key / key_count
            sections[index] = self._build_section_objects(index)
        return sections

    def write_morph(self, keep_unused: bool) -> Generator[float, None, SurfaceRecord]:
        """Write the outdated sections, and return the record that describes the surface.

        Yields the completed fraction. If a section cannot be computed, this raises SpganError and
        nothing has changed.
        """
        steps = self._build_outdated_sections()
        sections = yield from scale_progress(steps, 0, BUILD_PROGRESS_FRACTION)
        surface = self._surface
        records = list(self._kept_records)
        for item in records:
            animation.assign_timing(self._objects[item.part], self._keys)
        group_names = list(self._record.group_names) if keep_unused or records else []
        for index, section_objects in sections.items():
            yield 1 - (1 - BUILD_PROGRESS_FRACTION) * (1 - index / self._section_count)
            for part, section in section_objects.items():
                obj = self._objects.get(part) or writing.add_part_object(surface, part)
                group_names += self._write_object(obj, section, keep_unused)
                if part not in self._objects:
                    fingerprints.record_settings_fingerprint(obj)
                last_key = int(section.steps[-1])
                digest = self._compute_digest(index, last_key)
                checksum = checksums.compute_checksum([obj])
                records.append(SectionRecord(part, index, last_key, digest, *checksum))
        parts = [item.part for item in records]
        for part, obj in self._objects.items():
            if part not in parts:
                writing.remove_part_object(obj, surface)
        get_mesh(surface)[names.HAS_PART_OBJECTS] = len(parts) > 1
        materials.update_surface_materials(surface)
        materials.remove_unused_fade_materials()
        return replace(
            self._record,
            checksum="",
            sections=tuple(records),
            part_objects=tuple(filter(None, parts)),
            group_names=tuple(dict.fromkeys(group_names)),
        )
