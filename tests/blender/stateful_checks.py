"""What the stateful test reads from a scene, and the assertions that hold after every step."""

import bpy
import numpy as np
from addon_helpers import (
    get_coordinates,
    get_evaluated_points,
    get_group_mask,
    get_world_points,
    import_addon_module,
)

USER_PREFIX = "User "
DIMENSION_NAMES = ("width", "depth", "height")
DIMENSION_TOLERANCE = 0.005


def get_shape(obj):
    return import_addon_module("scene.names").resolve_shape(obj)


def is_point_shape(obj):
    """Return whether `obj` is a point shape, or a mesh that stands for one."""
    return import_addon_module("scene.names").is_point_shape(get_shape(obj))


def is_generated(obj):
    """Return whether `obj` is a point or voxel shape, or a mesh that stands for one."""
    return import_addon_module("scene.names").is_generated_shape(get_shape(obj))


def is_following(obj):
    """Return whether `obj` is a mesh, or a part object of one, that the add-on may build again."""
    surface = import_addon_module("scene.names").find_surface_root(obj)
    if surface is None:
        return False
    record = import_addon_module("scene.surfaces.records").read_record(surface)
    return not import_addon_module("scene.surfaces.checksums").is_surface_edited(surface, record)


def has_faces(obj):
    return obj.type == "MESH" and len(obj.data.polygons) > 0


def list_objects(predicate=bool):
    """Return the objects of the view layer, which lacks those of an excluded collection."""
    bpy.context.view_layer.update()
    return sorted(filter(predicate, bpy.context.view_layer.objects), key=lambda obj: obj.name)


def list_following_surfaces():
    is_surface = import_addon_module("scene.names").is_surface
    return list_objects(lambda obj: is_surface(obj) and is_following(obj))


def list_user_data(customised_names):
    """Return one token for each thing that a rule made as the user."""
    tokens = set()
    for obj in list_objects():
        # An unchanged candidate holds copies of its source's data, and may be deleted with them.
        if "spgan_variation" in get_shape(obj) and obj.name not in customised_names:
            continue
        # A part object inherits its surface's data, and is removed with its part.
        if "spgan_part" in obj and obj.name not in customised_names:
            continue
        # A morph's fade materials are named after the materials that they copy.
        materials = [slot.material for slot in obj.material_slots if slot.material]
        materials = [item for item in materials if "spgan_key_material" not in item]
        owned = [*obj.modifiers, *obj.vertex_groups, *materials, obj]
        tokens |= {(obj.name, item.name) for item in owned if item.name.startswith(USER_PREFIX)}
        if has_faces(obj) and not is_following(obj):
            tokens.add((obj.name, len(obj.data.polygons)))
    return tokens


def read_shapes(predicate=bool):
    meshes = list_objects(lambda obj: obj.type == "MESH" and predicate(obj))
    return {obj.name: get_world_points(obj) for obj in meshes}


def read_choices():
    """Return one token for each locked part and exact dimension of a point shape."""
    read_recipe = import_addon_module("scene.shapes.storage").read_recipe
    tokens = set()
    for obj in list_objects(is_point_shape):
        if "spgan_variation" not in get_shape(obj) and "spgan_part" not in obj:
            choices = [name for name in DIMENSION_NAMES if getattr(obj.spgan, f"use_{name}")]
            choices += read_recipe(get_shape(obj).data).recipe.locked_parts
            tokens |= {(obj.name, choice) for choice in choices}
    return tokens


def list_face_materials(mesh):
    """Return the materials that have faces in `mesh`."""
    indices = np.zeros(len(mesh.polygons), np.int32)
    mesh.polygons.foreach_get("material_index", indices)
    return [item for index, item in enumerate(mesh.materials) if item and index in indices]


def read_materials():
    """Return by object name the names of the materials that its faces have."""
    return {
        obj.name: [material.name for material in list_face_materials(obj.data)]
        for obj in list_objects(has_faces)
    }


def list_orphans():
    """Return the datablocks without users, except those that the add-on keeps on purpose."""
    names = "objects", "meshes", "materials", "images", "node_groups", "actions", "collections"
    return {
        repr(datablock)
        for name in names
        for datablock in getattr(bpy.data, name)
        if not datablock.users
        and not datablock.name.startswith((".SP-GAN removed part", USER_PREFIX))
        and "spgan_model" not in datablock
        # The default materials and node groups are shared, and may hold the user's changes.
        and not ("spgan_role" in datablock and not is_library_copy(datablock))
    }


def is_library_copy(datablock):
    prefix = import_addon_module("core.common.source_materials").SOURCE_ROLE_PREFIX
    return datablock.get("spgan_role", "").startswith(prefix)


def assert_no_library_is_stored(path):
    """Assert that the open file `path` has only the textures of a library that faces show."""
    materials = {item for mesh in bpy.data.meshes for item in list_face_materials(mesh)}
    materials |= {item.get("spgan_key_material", item) for item in materials}
    nodes = [node for item in materials if item.node_tree for node in item.node_tree.nodes]
    shown_images = {getattr(node, "image", None) for node in nodes}
    assert set(filter(is_library_copy, bpy.data.images)) <= shown_images, path


def assert_meshes_follow_shapes(surfaces):
    is_stale = import_addon_module("scene.surfaces.updating").is_surface_stale
    errors = import_addon_module("scene.shapes.state").get_state().surface_errors
    meshes_by_shape = {}
    for obj in surfaces:
        shape = get_shape(obj)
        if is_point_shape(obj) or not shape.data.animation_data:
            assert not is_stale(obj) or obj.session_uid in errors, obj.name
        if "spgan_embedded" in shape:
            assert meshes_by_shape.setdefault(shape, obj.data) == obj.data, obj.name
            assert not (shape["spgan_embedded"] and shape.users_collection), obj.name


def _has_only_recipe_geometry(surface):
    """Return whether `surface` shows a key of its recipe, with no hand edit and no decimation."""
    shape = import_addon_module("scene.shapes.point_shape").PointShape(get_shape(surface))
    state = import_addon_module("scene.shapes.state").get_state()
    return (
        surface.session_uid not in state.surface_errors
        and surface.parent is None
        and not surface.spgan.triangles
        and np.array_equal(shape.sphere_indices, np.arange(shape.point_count))
        and not shape.compute_hand_edits().offsets.any()
        and all(timing == round(timing) for timing in shape.evaluate_timings().values())
    )


def read_locked_parts():
    """Return the local vertices of each locked part, by object name and part.

    Exact dimensions resize a locked part, and a morph's vertex groups span all its keys.
    """
    positions = {}
    for obj in filter(is_point_shape, list_following_surfaces()):
        stored = import_addon_module("scene.shapes.storage").read_recipe(get_shape(obj).data)
        is_excluded = stored.tracks or stored.recipe.base.dimensions or obj.spgan.separate_parts
        if not is_excluded and stored.recipe.locked_parts and _has_only_recipe_geometry(obj):
            for part in set(stored.recipe.locked_parts) & set(obj.vertex_groups.keys()):
                vertices = get_coordinates(obj.data.vertices)
                positions[obj.name, part] = vertices[get_group_mask(obj, part)]
    return positions


def assert_dimensions_hold(surfaces):
    list_surface_objects = import_addon_module("scene.names").list_surface_objects
    for surface in filter(is_point_shape, surfaces):
        names = [name for name in DIMENSION_NAMES if getattr(surface.spgan, f"use_{name}")]
        if not (names and _has_only_recipe_geometry(surface)):
            continue
        corners = []
        for obj in list_surface_objects(surface):
            triangles = np.array([item.vertices for item in obj.data.loop_triangles], int)
            triangles = get_evaluated_points(obj)[triangles.reshape(-1, 3)]
            # A morph collapses the components of its other keys to points.
            corners.append(triangles[np.ptp(triangles, axis=1).max(1) > 1e-6].reshape(-1, 3))
        extents = np.ptp(np.vstack(corners), axis=0) * surface.matrix_world.to_scale()
        for name in names:
            actual = extents[DIMENSION_NAMES.index(name)]
            expected = getattr(surface.spgan, name)
            assert abs(actual / expected - 1) < DIMENSION_TOLERANCE, (surface.name, name, actual)
