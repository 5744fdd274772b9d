"""Digests that tell whether a surface was edited, and whether its shape has changed.

The checksum of a surface must survive Edit Mode, saving, and opening in another Blender version.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from bpy.types import HookModifier, Key, Mesh, Modifier, Object

from ...core.common.digests import hash_items
from ...core.common.errors import SpganError
from .. import names
from ..accessors import cast_array, get_elements, get_mesh
from ..adapters import mesh_conversion
from ..adapters.vertices import Vertices, read_key_positions
from ..display import point_nodes
from ..shapes import shape_keys, storage, timing_curves
from ..shapes.state import get_state
from .morphs import timing
from .records import SurfaceRecord, read_record

NORMAL_MOMENT_TOLERANCE = 0.05
# Blender drops these when all their values are 0, and versions differ in the leading dot.
_OPTIONAL_ATTRIBUTES = ("material_index", "sharp_edge", "sharp_face", "uv_seam")
_HASHED_INTERNAL_PREFIXES = (".sculpt", ".uv_seam")
# By attribute data type: the name of its value property, its width, and its dtype.
_VALUE_LAYOUTS: dict[str, tuple[str, int, type]] = {
    "BOOLEAN": ("value", 1, bool),
    "INT": ("value", 1, np.int32),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
}


def _describe_attributes(mesh: Mesh) -> Iterator[object]:
    """Yield the attributes. The add-on writes no other data types, so a name marks those."""
    attributes = {
        name.lstrip("."): attribute
        for name, attribute in mesh.attributes.items()
        if name.startswith(_HASHED_INTERNAL_PREFIXES) or not name.startswith((".", "custom_normal"))
    }
    for name in sorted(attributes):
        attribute = attributes[name]
        if attribute.data_type not in _VALUE_LAYOUTS:
            yield name
            continue
        field, width, dtype = _VALUE_LAYOUTS[attribute.data_type]
        values: np.ndarray = np.empty(len(get_elements(attribute)) * width, dtype)
        get_elements(attribute).foreach_get(field, values)
        if name not in _OPTIONAL_ATTRIBUTES or values.any():
            yield from (name, values)


def _describe_shape_keys(mesh: Mesh, include_generated: bool = True) -> Iterator[object]:
    keys = mesh.shape_keys
    blocks = keys.key_blocks if keys and include_generated else shape_keys.list_user_blocks(mesh)
    for block in blocks:
        yield block.name, block.mute, block.vertex_group
        yield read_key_positions(block)
    yield from _describe_animation(keys, include_generated)


def _describe_animation(owner: Key | Mesh | None, include_generated: bool) -> Iterator[object]:
    if owner and (animation := owner.animation_data):
        excluded = () if include_generated else names.GENERATED_DRIVER_PREFIXES
        curves = (curve for curve in animation.drivers if not curve.data_path.startswith(excluded))
        yield [(curve.data_path, curve.driver and curve.driver.expression) for curve in curves]
        yield [len(track.strips) for track in animation.nla_tracks]


def _describe_groups(obj: Object) -> Iterator[object]:
    if obj.vertex_groups:
        weight_matrix = Vertices(get_mesh(obj)).read_weight_matrix(len(obj.vertex_groups))
        for name, weights in zip(obj.vertex_groups.keys(), weight_matrix, strict=True):
            if weights.any():
                yield from (name, weights)


def _describe_mesh(obj: Object) -> Iterator[object]:
    mesh = get_mesh(obj)
    yield len(mesh.edges), len(mesh.polygons)
    yield mesh_conversion.read_corner_vertices(mesh)
    yield from _describe_attributes(mesh)
    yield from _describe_shape_keys(mesh)
    yield from _describe_groups(obj)


def compute_checksum(objects: Sequence[Object]) -> tuple[str, float]:
    """Return the digest and the normal moment of the meshes of `objects`. Needs Object Mode."""
    moment = 0.0
    for obj in objects:
        normals = np.empty(3 * len(get_mesh(obj).loops), np.float32)
        get_mesh(obj).corner_normals.foreach_get("vector", normals)
        # The weights vary with the index, so that changes of opposite sign do not cancel.
        moment += float((normals * (np.arange(len(normals)) * 7919 % 101 / 50 - 1)).sum())
    return hash_items(item for obj in objects for item in _describe_mesh(obj)), moment


def is_topology_dependent(modifier: Modifier) -> bool:
    if isinstance(modifier, HookModifier):
        return bool(len(cast_array(modifier.vertex_indices)))
    is_bound = getattr(modifier, "is_bound", False) or getattr(modifier, "is_bind", False)
    return bool(is_bound or modifier.type in ("MULTIRES", "MESH_CACHE"))


def _matches_checksum(objects: Sequence[Object], checksum: str, normal_moment: float) -> bool:
    actual_checksum, actual_moment = compute_checksum(objects)
    return (
        actual_checksum == checksum
        and abs(actual_moment - normal_moment) <= NORMAL_MOMENT_TOLERANCE
    )


def is_surface_edited(
    surface: Object, record: SurfaceRecord, outdated_objects: Collection[Object] | None = None
) -> bool:
    """Return whether a new build of `surface` would lose the user's work. Needs Object Mode.

    Of a morph's meshes, only those of `outdated_objects` are compared, if that is given.
    """
    if not (record.checksum or record.sections):
        return False
    objects = {"": surface, **names.find_part_objects(surface)}
    if not objects.keys() >= set(record.part_objects):
        return True
    recorded_objects = [objects[part] for part in ("", *record.part_objects)]
    for obj in recorded_objects:
        if obj.particle_systems or any(map(is_topology_dependent, obj.modifiers)):
            return True
    if not record.sections:
        return not _matches_checksum(recorded_objects, record.checksum, record.normal_moment)
    return not all(
        _matches_checksum([objects[item.part]], item.checksum, item.normal_moment)
        for item in record.sections
        if outdated_objects is None or objects[item.part] in outdated_objects
    )


def get_cached_edit_status(surface: Object) -> bool:
    """Return `is_surface_edited` for a panel. In Edit Mode it is the last known result."""
    statuses = get_state().surface_edit_statuses
    if surface.session_uid not in statuses:
        if any(get_mesh(obj).is_editmode for obj in names.list_surface_objects(surface)):
            return False
        try:
            statuses[surface.session_uid] = is_surface_edited(surface, read_record(surface))
        except SpganError:
            return False
    return statuses[surface.session_uid]


def describe_mesh_inputs(shape: Object, record: SurfaceRecord) -> Iterator[object]:
    """Yield what the geometry and the materials of a surface depend on, apart from the recipe."""
    mesh = get_mesh(shape)
    yield record.options, record.library_name, record.size
    material = shape.material_slots[0].material if shape.material_slots else None
    yield material and material.name_full
    if names.is_voxel_shape(shape):
        yield point_nodes.get_display_input(shape, "Threshold")
        return
    yield Vertices(mesh).read_positions()
    yield len(mesh.polygons), point_nodes.get_display_input(shape, "Part Colours")
    if part_materials := point_nodes.get_part_materials(shape):
        yield [(part, m and m.name_full) for part, m in part_materials.items()]
        yield from _describe_groups(shape)


def describe_bound_inputs(shape: Object) -> Iterator[object]:
    """Yield the user's vertex groups, shape keys, drivers and NLA tracks on `shape`."""
    mesh = get_mesh(shape)
    if names.is_voxel_shape(shape):
        yield from _describe_animation(mesh, include_generated=False)
    else:
        yield from _describe_shape_keys(mesh, include_generated=False)
        yield from _describe_groups(shape)


def _describe_inputs(shape: Object, record: SurfaceRecord) -> Iterator[object]:
    yield storage.get_recipe_digest(get_mesh(shape))
    yield from describe_mesh_inputs(shape, record)
    yield from describe_bound_inputs(shape)
    if timing.is_keyed_shape(shape):
        is_voxel_morph = names.is_voxel_shape(shape)
        owner = timing.get_timing_owner(shape, is_voxel_morph)
        animation = owner.animation_data
        yield animation and animation.action and animation.action.name_full
        path = f'["{names.UNKEYED_PROPERTY}"]' if is_voxel_morph else shape_keys.UNKEYED_PATH
        yield timing_curves.get_pulse_frame(owner, path)
        yield from timing.read_key_timings(shape)
        yield timing.read_key_sizes(shape)


def compute_input_digest(shape: Object, record: SurfaceRecord) -> str:
    """Return a digest of all that the surface of `shape` is built from, except for the frame."""
    return hash_items(_describe_inputs(shape, record))
