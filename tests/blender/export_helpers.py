"""Objects to export, and comparisons of a file with what the viewport displays."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    generate_shape,
    import_addon_module,
    run_operator,
)
from file_readers import read_file, trimesh

SUFFIXES = {
    "PLY": ".ply",
    "OBJ": ".obj",
    "STL": ".stl",
    "GLTF": ".glb",
    "FBX": ".fbx",
    "USD": ".usd",
    "VOX": ".vox",
    "BLEND": ".blend",
    "NPY": ".npy",
    "ALEMBIC": ".abc",
}
STILL_FORMATS = ["PLY", "OBJ", "STL", "GLTF", "FBX", "USD", "NPY"]
ANIMATION_FORMATS = ["GLTF", "ALEMBIC", "PLY"]
GREEN = (0.0, 0.5, 0.0, 1.0)
LAST_FRAME = 4


def enable_live_surface(obj):
    import_addon_module("scene.adapters.compatibility").set_input(obj.modifiers[0], "Surface", True)
    return obj


def add_green_legs(obj):
    """Give the part "legs" a green material."""
    activate_objects(obj)
    run_operator("use_model_parts")
    material = bpy.data.materials.new("green")
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = GREEN
    run_operator("add_part_material", part="legs", material="green")
    return obj


def make_coloured_surface(face_count):
    """Reconstruct the active shape, and show its points' colours in place of the palette."""
    surface = run_operator("make_surface", method="RECONSTRUCT", faces=face_count, hide_shape=True)
    materials = import_addon_module("scene.display.materials")
    surface.data.materials[0] = materials.get_vertex_colour_material()
    return surface


def create_object(kind):
    """Add and select an object of `kind`, and return the object that holds its geometry."""
    if kind == "voxels":
        return generate_shape(2, model="furniture-voxels").children[0]
    obj = generate_shape(2)
    obj.location = (1, 2, 3)
    obj.rotation_euler.z = 0.5
    if kind == "surface":
        return make_coloured_surface(face_count=500)
    if kind in ("dense points", "native points"):
        if kind == "native points" and bpy.app.version < (4, 5):
            pytest.skip("point cloud objects need Blender 4.5")
        return run_operator(
            "make_points", count=500, native=kind == "native points", hide_shape=True
        )
    return enable_live_surface(obj) if kind == "live surface" else obj


def create_morph(last_seed=5):
    obj = generate_shape(2)
    run_operator("key_shape")
    bpy.context.scene.frame_set(LAST_FRAME)
    obj.spgan.seed = last_seed
    run_operator("key_shape")
    bpy.context.scene.frame_end = LAST_FRAME
    bpy.context.scene.frame_set(2)
    return obj


def get_displayed_geometry(objects, includes_collapsed=True):
    """Return the evaluated world positions and the triangle count of `objects`.

    Without `includes_collapsed`, the triangles that a morph has shrunk to a point are left out.
    """
    depsgraph = bpy.context.evaluated_depsgraph_get()
    positions = []
    triangle_count = 0
    for obj in objects:
        evaluated = obj.evaluated_get(depsgraph)
        points = evaluated.data.vertices if obj.type == "MESH" else evaluated.data.points
        local_positions = np.empty((len(points), 3), np.float32)
        points.foreach_get("co", local_positions.ravel())
        triangles = np.array([t.vertices for t in getattr(evaluated.data, "loop_triangles", ())])
        if len(triangles) and not includes_collapsed:
            triangles = triangles[np.ptp(local_positions[triangles], axis=1).max(1) > 1e-6]
            local_positions = local_positions[np.unique(triangles)]
        positions.append(
            trimesh.transform_points(local_positions, np.array(evaluated.matrix_world))
        )
        triangle_count += len(triangles)
    return np.vstack(positions), triangle_count


def find_nearest(queries, targets):
    """Return the index of the nearest of `targets` for each of `queries`, and its distance."""
    from scipy.spatial import KDTree  # The add-on's zip provides scipy.

    distances, indices = KDTree(targets).query(queries)
    return indices, distances


def compute_hausdorff_distance(first, second):
    return max(find_nearest(first, second)[1].max(), find_nearest(second, first)[1].max())


def capture_scene_state():
    """Return everything that an export might change."""
    scene = bpy.context.scene
    data = bpy.data
    datablocks = data.meshes, data.materials, data.node_groups, data.collections, data.actions
    datablocks += data.images, data.scenes
    return {
        "frame": (scene.frame_current, scene.frame_subframe),
        "active": bpy.context.view_layer.objects.active.name,
        "datablocks": [sorted(collection.keys()) for collection in (*datablocks, data.shape_keys)],
        "objects": {
            obj.name: (
                (obj.mode, obj.select_get(), obj.hide_get(), obj.hide_render, obj.location[:]),
                [(m.name, m.show_viewport, m.show_render) for m in obj.modifiers],
            )
            for obj in data.objects
        },
    }


def export_file(directory, file_format, operator="export", **options):
    """Export, check that the scene is unchanged, and return the path of the file."""
    expected_state = capture_scene_state()
    try:
        run_operator(operator, filepath=str(directory / "shape"), format=file_format, **options)
    finally:
        assert capture_scene_state() == expected_state
    return directory / f"shape{SUFFIXES[file_format]}"


def assert_file_matches(path, objects):
    expected_positions, expected_triangle_count = get_displayed_geometry(objects)
    actual = read_file(path)
    assert compute_hausdorff_distance(actual.positions, expected_positions) < 1e-4
    assert actual.triangle_count == (0 if path.suffix == ".npy" else expected_triangle_count)
    if not expected_triangle_count:
        assert len(actual.positions) == len(expected_positions)
