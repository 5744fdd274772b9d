"""The names of the add-on's data in a .blend. Saved files depend on them, so they never change."""

import json
from collections.abc import Container, Iterable
from typing import TypeVar

import bpy
from bpy.types import ID, Mesh, Object

from .accessors import get_mesh, get_scene, require_value

OptionalObject = TypeVar("OptionalObject", Object, Object | None)

# Custom properties.
RECIPE = "spgan_recipe"
EMBEDDED_MODEL = "spgan_model"
SPHERE_MODEL = "spgan_sphere_of"
VARIATION = "spgan_variation"
SYNCED_MATERIAL = "spgan_material"
VOXELS = "spgan_voxels"
FILLS_BOX = "spgan_fills_box"
CATEGORY = "spgan_class"
NAMED_SUBJECT = "spgan_named_subject"
NAMED_MATERIALS = "spgan_named_materials"
ROLE = "spgan_role"
PLACEMENT = "spgan_placement"
FINGERPRINT = "spgan_fingerprint"
SETTINGS_FINGERPRINT = "spgan_settings_fingerprint"
GROUP_FINGERPRINTS = "spgan_group_fingerprints"
UNKEYED_PROPERTY = "spgan_unkeyed"
UNCOVERED_PREFIX = "spgan_uncovered_"
SURFACE_SHAPE = "spgan_shape"
SURFACE_RECORD = "spgan_surface"
SURFACE_SLOTS = "spgan_slots"
# On a scene: the library that new meshes of each model use.
SCENE_LIBRARIES = "spgan_libraries"
SURFACE_PART = "spgan_part"
POSE = "spgan_pose"
COLLECTION_DESCRIPTION = "spgan_description"
# The copy of the user's mesh that a matched shape keeps, and that copy's record and attribute.
MATCHED_MESH = "spgan_matched_mesh"
MATCHED_RECORD = "spgan_matched"
MATCHED_GROUP = "spgan_matched_group"
HAS_PART_OBJECTS = "spgan_has_parts"
# True while the shape is hidden, and False while it is shown.
EMBEDDED_SHAPE = "spgan_embedded"

# An embedded shape gives its name to its surface, and takes this suffix.
SHAPE_NAME_SUFFIX = " shape"

# Timing properties, shape keys and groups.
ANIMATION_PREFIX = "SP-GAN "
BASE_TIMING = f"{ANIMATION_PREFIX}Base"
PART_TIMING_PREFIX = f"{ANIMATION_PREFIX}Part "
UNKEYED_SHAPE_KEY = f"{ANIMATION_PREFIX}Unkeyed"
BOX_CHANNEL_GROUP = "SP-GAN Box"
PINNED_VERTEX_GROUP = "Pinned"

# Morphs: the driven progress on the Key of a surface, and the properties of a fade material.
MORPH_PROGRESS = "spgan_progress"
KEY_MATERIAL = "spgan_key_material"
FADE_SIGNATURE = "spgan_fade_signature"
# The data paths of the drivers of a point shape's own morph targets start with one of these.
GENERATED_DRIVER_PREFIXES = (
    f'key_blocks["{ANIMATION_PREFIX}',
    *(f"key_blocks[{digit}" for digit in range(1, 10)),
    f'["{UNCOVERED_PREFIX}',
)
# On the Key of a point shape: which shape keys hold which segment of its tracks.
MORPH_SEGMENTS = "spgan_segments"

# Values of the property ROLE, which identifies a node group or material. Each ends in a version.
POINT_DISPLAY_ROLE = "points 1"
VOXEL_DISPLAY_ROLE = "voxel display 2"
PART_MATERIAL_ROLE = "part material 2"
FIT_TO_BOUNDS_ROLE = "fit to bounds 1"
COLOUR_MATERIAL_ROLE = "colours 1"
VOXEL_MATERIAL_ROLE = "voxels 1"
SCATTER_ROLE = "scatter 1"

# Mesh attributes.
SPHERE_INDEX = "sphere_index"
# Each vertex's position under the last recipe, and that recipe's revision number.
REST_POSITION = ".spgan_rest"
REVISION = ".spgan_revision"
SPHERE_COLOUR = "sphere_colour"
PART_COLOUR = "part_colour"
NEAREST_POINT = "spgan_nearest"
NORMAL = "point_normal"
FIELDS = "spgan_fields"
DISPLAY_COLOUR = "spgan_colour"


def has_property(datablock: ID, name: str) -> bool:
    """Return whether `datablock` has the custom property `name`."""
    return datablock.get(name) is not None


def _get_mesh_with_property(obj: Object | None, name: str) -> Mesh | None:
    if obj is None or getattr(obj, "type", None) != "MESH":
        return None
    mesh = get_mesh(obj)
    return mesh if has_property(mesh, name) else None


def is_point_shape(obj: Object | None) -> bool:
    """Return whether `obj` is a point shape. Applying a live surface makes it a plain mesh."""
    mesh = _get_mesh_with_property(obj, RECIPE)
    return mesh is not None and not has_property(mesh, VOXELS) and SPHERE_INDEX in mesh.attributes


def is_voxel_shape(obj: Object | None) -> bool:
    """Return whether `obj` is a voxel shape. Applying its modifier makes it a plain mesh."""
    mesh = _get_mesh_with_property(obj, RECIPE)
    return mesh is not None and has_property(mesh, VOXELS) and FIELDS in mesh.attributes


def is_sphere(obj: Object | None) -> bool:
    """Return whether `obj` is the sphere of a point model."""
    return _get_mesh_with_property(obj, SPHERE_MODEL) is not None


def is_generated_shape(obj: Object | None) -> bool:
    """Return whether `obj` is a point shape or a voxel shape."""
    return is_point_shape(obj) or is_voxel_shape(obj)


def is_fill(obj: Object | None) -> bool:
    """Return whether `obj` fills its parent. A parent that the user chose later is not a box."""
    if obj is None or not is_generated_shape(obj):
        return False
    if obj.parent is None or not has_property(obj, FILLS_BOX):
        return False
    return has_property(obj.parent, CATEGORY) or obj.parent.library is not None


def get_fitted_proportions(obj: Object) -> list[float] | None:
    """Return the log proportions of the box that the latent of a point fill was last fitted to."""
    encoded = obj[FILLS_BOX] if is_fill(obj) else ""
    # Release 0.1.0 appended the seed and the variety to the list.
    return list(json.JSONDecoder().raw_decode(encoded)[0]) if encoded else None


def find_fill(box: Object) -> Object | None:
    """Return the shape that fills `box`, or None."""
    return find_fills([box]).get(box)


def find_fills(boxes: Iterable[Object]) -> dict[Object, Object]:
    """Return the fill of each of `boxes` that has one, in one pass over the scene's objects.

    A deleted fill is in no scene, but keeps its parent for as long as something refers to it.
    """
    parents = set(boxes)
    objects = get_scene().objects[:] if parents else []
    shapes = (resolve_shape(obj) for obj in reversed(objects) if obj.parent in parents)
    return {require_value(o.parent): o for o in shapes if is_fill(o) and o.parent in parents}


def get_surface_shape(obj: Object | None) -> Object | None:
    """Return the shape that the surface `obj` follows, or None if `obj` is not a surface."""
    if obj is None or _get_mesh_with_property(obj, SURFACE_RECORD) is None:
        return None
    shape = obj.get(SURFACE_SHAPE)
    return shape if isinstance(shape, Object) and is_generated_shape(shape) else None


def is_surface(obj: Object | None) -> bool:
    """Return whether `obj` is a mesh that is linked to a shape."""
    return get_surface_shape(obj) is not None


def find_surface_root(obj: Object | None) -> Object | None:
    """Return `obj` if it is a surface, its surface if it is a part object, and otherwise None."""
    if obj is not None and has_property(obj, SURFACE_PART):
        obj = obj.parent
    return obj if is_surface(obj) else None


def resolve_shape(obj: OptionalObject) -> Object | OptionalObject:
    """Return the shape that a surface or a part object stands for. Any other `obj` is returned."""
    return get_surface_shape(find_surface_root(obj)) or obj


def group_surfaces_by_shape(shapes: Container[Object] | None = None) -> dict[Object, list[Object]]:
    """Return the surfaces of each shape that has any, in one pass over the file's objects.

    Given `shapes`, the result holds only those, and the pass is ten times quicker.
    """
    surfaces: dict[Object, list[Object]] = {}
    for obj in bpy.data.objects:
        reference = obj.get(SURFACE_SHAPE)
        if not isinstance(reference, Object) or (shapes is not None and reference not in shapes):
            continue
        if obj.users and (shape := get_surface_shape(obj)):
            surfaces.setdefault(shape, []).append(obj)
    return surfaces


def find_surfaces(shape: Object) -> list[Object]:
    """Return the surfaces that follow `shape`."""
    return group_surfaces_by_shape({shape}).get(shape, [])


def find_part_objects(surface: Object) -> dict[str, Object]:
    """Return the part objects of `surface` by part name. Of duplicates, the first by name."""
    # Blender finds an object's children by a pass over all objects.
    if not get_mesh(surface).get(HAS_PART_OBJECTS):
        return {}
    children = (obj for obj in reversed(surface.children) if obj.type == "MESH" and obj.users)
    return {obj[SURFACE_PART]: obj for obj in children if has_property(obj, SURFACE_PART)}


def list_surface_objects(surface: Object) -> list[Object]:
    """Return `surface` and its part objects."""
    return [surface, *find_part_objects(surface).values()]


def is_hidden_shape(obj: Object) -> bool:
    """Return whether `obj` is an embedded shape whose points or voxels are not shown."""
    return bool(obj.get(EMBEDDED_SHAPE))


def is_in_scene(obj: Object) -> bool:
    """Return whether `obj` is in the active scene."""
    return get_scene().objects.get(obj.name) == obj


def find_displayed_object(obj: Object) -> Object:
    """Return the visible surface of a hidden shape `obj`. Any other `obj` is returned."""
    if not is_generated_shape(obj) or obj.visible_get():
        return obj
    return next((surface for surface in find_surfaces(obj) if surface.visible_get()), obj)


def get_display_name(shape: Object) -> str:
    """Return the name by which the user knows `shape`: that of its surface if it is embedded."""
    return find_displayed_object(shape).name
