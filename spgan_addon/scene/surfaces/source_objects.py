"""Reading the assets of a collection as they are seen, with modifiers, instances and materials."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Object, Scene

from ...core.assembly.source_codec import MAX_SOURCE_FACES
from ...core.assembly.source_files import DEFAULT_ROLE, SourceSteps, read_sources
from ...core.common.array_types import FloatArray
from ...core.common.errors import SpganError
from ...core.geometry.asset_mesh import AssetMesh, merge_asset_meshes
from ...core.geometry.contacts import find_collapsed_vertices, number_graph_components
from .. import names
from ..accessors import get_scene
from ..adapters.asset_conversion import UV_MAP_NAME, find_main_uv_name, read_asset_mesh
from ..adapters.mesh_conversion import MESH_CONVERTIBLE_TYPES
from ..adapters.vertices import Vertices
from ..display.source_materials import MaterialReader
from ..shapes.creation import get_units_per_metre

# Fractions of an asset's diagonal: the gap between its objects, and the size of a typical one.
MAX_OBJECT_GAP = 0.02
MAX_OBJECT_SIZE = 0.8
MIN_GROUP_WEIGHT = 0.5


@contextmanager
def create_temporary_scene() -> Iterator[Scene]:
    """Yield an empty scene at the current frame, and remove it afterwards."""
    scene = bpy.data.scenes.new("SP-GAN sources")
    scene.frame_current = get_scene().frame_current
    try:
        yield scene
    finally:
        bpy.data.scenes.remove(scene)


def _get_key_material(material: Any) -> Any:
    """Return the material that a morph's fade `material` has at its key, or else `material`."""
    return material.original.get(names.KEY_MATERIAL) or material


def _check_face_count(face_count: int) -> None:
    if face_count > MAX_SOURCE_FACES:
        raise SpganError(f"it has over {MAX_SOURCE_FACES:,} faces")


def _read_object_mesh(obj: Any, material_reader: MaterialReader) -> AssetMesh | None:
    """Read an evaluated mesh object. Its parts are its vertex groups, and else its own name."""
    bpy_mesh = obj.to_mesh()
    try:
        if not len(bpy_mesh.polygons):
            return None
        # A morph also holds the components of its other keys, which do not count.
        is_morph = bool(getattr(obj.original.data, "shape_keys", None))
        if not is_morph:
            _check_face_count(len(bpy_mesh.polygons))
        materials = [
            slot.material and material_reader.read_material(_get_key_material(slot.material))
            for slot in obj.material_slots
        ] or [None]
        roles = tuple(material.role if material else DEFAULT_ROLE for material in materials)
        mesh = read_asset_mesh(bpy_mesh, roles, obj.name, keep_loose_vertices=True)
        source_materials = {material.role: material for material in materials if material}
        mesh = replace(mesh, source_materials=source_materials)
        uv_name = find_main_uv_name(bpy_mesh)
        # The main UV map is written under another name than the one that these materials use.
        if uv_name not in ("", UV_MAP_NAME) and any(
            repr(uv_name) in repr(material.graph) for material in source_materials.values()
        ):
            mesh = replace(mesh, corner_layers={**mesh.corner_layers, uv_name: mesh.uvs})
        # The groups of a rigged mesh are its bones.
        if obj.vertex_groups and not obj.find_armature():
            weights = Vertices(bpy_mesh).read_weight_matrix(len(obj.vertex_groups))
            parts = np.where(weights.max(0) >= MIN_GROUP_WEIGHT, weights.argmax(0) + 1, 0)
            mesh = replace(
                mesh, vertex_parts=parts, part_names=(obj.name, *obj.vertex_groups.keys())
            )
        if is_morph:
            is_visible = ~find_collapsed_vertices(mesh.vertices, mesh.faces)[mesh.faces[:, 0]]
            return mesh.select_faces(is_visible) if is_visible.any() else None
        return mesh
    finally:
        obj.to_mesh_clear()


def read_scene_mesh(scene: Scene, material_reader: MaterialReader) -> AssetMesh:
    """Merge all that `scene` renders, in world space. Raises SpganError with the cause."""
    view_layer: Any = scene.view_layers[0]
    view_layer.update()
    meshes: dict[tuple[int, str], AssetMesh | None] = {}
    pieces = []
    face_count = 0
    for instance in view_layer.depsgraph.object_instances:
        obj = instance.object
        owner = (instance.parent if instance.is_instance else obj).original
        # Curves, text and metaballs appear a second time, as instances of type MESH.
        if obj.type != "MESH" or not instance.show_self or names.is_point_shape(owner):
            continue
        if _is_helper(owner) or obj.display_type in ("WIRE", "BOUNDS"):
            continue
        key = obj.data.as_pointer(), obj.name
        if key not in meshes:
            meshes[key] = _read_object_mesh(obj, material_reader)
        if mesh := meshes[key]:
            face_count += len(mesh.faces)
            _check_face_count(face_count)
            pieces.append(mesh.apply_transform(np.array(instance.matrix_world)))
    if not pieces:
        raise SpganError("it has no faces")
    return merge_asset_meshes(pieces)


def _is_helper(obj: Object) -> bool:
    """Return whether `obj` is not meant to be seen, as a Boolean's operand is not."""
    return obj.hide_render or obj.hide_viewport


def read_objects_mesh(objects: Sequence[Object], reader: MaterialReader | None = None) -> AssetMesh:
    """Merge `objects` in world space and in metres, also if their collection is excluded."""
    scaling = np.diag([1 / get_units_per_metre()] * 3 + [1])
    with create_temporary_scene() as scene:
        for obj in objects:
            scene.collection.objects.link(obj)
        return read_scene_mesh(scene, reader or MaterialReader()).apply_transform(scaling)


def _has_geometry(obj: Object) -> bool:
    is_drawn = obj.type in MESH_CONVERTIBLE_TYPES or obj.instance_type == "COLLECTION"
    return is_drawn and not _is_helper(obj) and obj.display_type not in ("WIRE", "BOUNDS")


def _compute_world_bounds(objects: Sequence[Object]) -> FloatArray:
    corners = np.concatenate(
        [np.insert(obj.bound_box, 3, 1, axis=1) @ np.array(obj.matrix_world).T for obj in objects]
    )
    return np.array([corners.min(0), corners.max(0)])[:, :3]


def _are_pieces_of_one_asset(hierarchies: Sequence[Sequence[Object]]) -> bool:
    """Return whether they all touch, and are not whole assets at one location."""
    lower, upper = np.array(list(map(_compute_world_bounds, hierarchies))).swapaxes(0, 1)
    size = np.linalg.norm(upper.max(0) - lower.min(0))
    is_near = (lower[:, None] <= upper + MAX_OBJECT_GAP * size).all(2)
    is_connected = not number_graph_components(len(lower), np.argwhere(is_near & is_near.T)).any()
    sizes = np.linalg.norm(upper - lower, axis=1)
    overlaps = (np.minimum(upper[:, None], upper) - np.maximum(lower[:, None], lower)).clip(0)
    is_stacked = np.median(np.linalg.norm(overlaps, axis=2)) > MAX_OBJECT_SIZE / 2 * size
    return is_connected and not (is_stacked and np.median(sizes) > MAX_OBJECT_SIZE * size)


def find_assets(collection: Collection) -> dict[str, list[Object]]:
    """Return the objects of each asset in `collection`, by the asset's name.

    An asset is an object with its descendants, or a child collection whose objects all touch.
    Of an asset that is partly hidden, only the visible objects count.
    """
    members = set(collection.all_objects)
    assets: dict[str, list[Object]] = {}
    for obj in sorted(filter(_has_geometry, members), key=lambda obj: obj.name_full):
        root = obj
        while root.parent in members:
            root = root.parent
        assets.setdefault(root.name_full, []).append(obj)
    for child in reversed(collection.children_recursive):
        keys = [obj.name_full for obj in child.objects if obj.name_full in assets]
        if child.hide_render:
            for key in keys:
                del assets[key]
        elif len(keys) > 1 and _are_pieces_of_one_asset([assets[key] for key in keys]):
            assets[f"{child.name_full}/"] = [obj for key in keys for obj in assets.pop(key)]
    return {
        name: [obj for obj in objects if obj.visible_get()] or objects
        for name, objects in sorted(assets.items())
    }


def read_collection_sources(collection: Collection) -> SourceSteps:
    """Read the assets of `collection`. Yields the completed fraction. Needs Object Mode."""
    reader = MaterialReader()
    assets = [
        {name.removesuffix("/"): partial(read_objects_mesh, objects, reader)}
        for name, objects in find_assets(collection).items()
    ]
    return read_sources(f"the collection '{collection.name}'", assets)
