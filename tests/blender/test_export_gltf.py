"""Blender's own glTF exporter with the add-on's objects, and the Khronos validator."""

import bpy
from addon_helpers import (
    activate_objects,
    run_builtin_gltf_export,
    run_operator,
)
from export_helpers import (
    add_green_legs,
    compute_hausdorff_distance,
    create_morph,
    create_object,
    enable_live_surface,
    export_file,
    get_displayed_geometry,
)
from file_readers import read_file
from support.gltf_checks import validate_gltf


def test_blenders_gltf_exporter_writes_the_displayed_geometry_by_default(tmp_path):
    kinds = "points", "live surface", "dense points", "voxels"
    objects = [create_object(kind) for kind in kinds]
    for obj in bpy.data.objects:
        if obj.hide_get():
            bpy.data.objects.remove(obj)
    cube = run_operator("mesh.primitive_cube_add")
    path = tmp_path / "scene.glb"
    expected_positions, expected_triangle_count = get_displayed_geometry([*objects, cube])
    # The exporter's defaults still apply to other objects: no modifiers and no loose vertices.
    cube.modifiers.new("Array", "ARRAY")
    cube.data.vertices.add(1)
    cube.data.vertices[-1].co.z = 50
    run_builtin_gltf_export(filepath=str(path))
    actual = read_file(path)
    assert compute_hausdorff_distance(actual.positions, expected_positions) < 1e-4
    assert actual.triangle_count == expected_triangle_count


def test_the_khronos_validator_accepts_every_gltf_file(tmp_path):
    objects = [create_object(kind) for kind in ("dense points", "live surface", "voxels")]
    shape = add_green_legs(create_morph())
    surface = run_operator("make_surface", faces=300)
    activate_objects(shape, surface, *objects)
    assert validate_gltf(export_file(tmp_path, "GLTF")) == []
    assert validate_gltf(export_file(tmp_path, "GLTF", "export_animation", overwrite=True)) == []
    enable_live_surface(create_morph())
    for mode in "ACTIONS", "SCENE":
        run_builtin_gltf_export(filepath=str(tmp_path / "scene.glb"), export_animation_mode=mode)
        assert validate_gltf(tmp_path / "scene.glb") == []
