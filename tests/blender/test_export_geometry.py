"""An export contains what the viewport displays, or is refused, and leaves the scene unchanged."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    generate_shape,
    run_operator,
)
from export_helpers import (
    STILL_FORMATS,
    assert_file_matches,
    create_morph,
    create_object,
    export_file,
    get_displayed_geometry,
)
from file_readers import read_file, validate_usd
from support.gltf_checks import read_gltf_json


@pytest.mark.parametrize(
    "kind", ["points", "dense points", "native points", "surface", "live surface", "voxels"]
)
def test_every_still_format_contains_the_displayed_geometry(kind, tmp_path):
    obj = create_object(kind)
    obj.hide_render = True
    expected_paths = set()
    for file_format in STILL_FORMATS:
        if file_format in ("STL", "FBX") and "points" in kind:
            with pytest.raises(RuntimeError, match=f"'{obj.name}' has points.*make a surface"):
                export_file(tmp_path, file_format)
            continue
        path = export_file(tmp_path, file_format)
        assert_file_matches(path, [obj])
        if file_format == "USD":
            assert validate_usd(path) == []
        expected_paths.add(path)
    assert set(tmp_path.iterdir()) == expected_paths


def test_normals_are_rotated_with_their_object(tmp_path):
    obj = create_object("dense points")
    local_normals = np.array([value.vector for value in obj.data.attributes["point_normal"].data])
    expected = local_normals @ np.array(obj.matrix_world.to_3x3()).T
    assert np.allclose(np.load(export_file(tmp_path, "NPY"))[:, 3:], expected, atol=1e-5)


@pytest.mark.parametrize("file_format", ["PLY", "GLTF", "USD", "NPY"])
def test_every_selected_object_is_written_once(file_format, tmp_path):
    generate_shape(9).location.x = -5
    points = create_object("points")
    fill = create_object("voxels")
    box_with_selected_fill = generate_shape(3, model="furniture-voxels")
    box_with_selected_fill.location.y = 4
    (selected_fill,) = box_with_selected_fill.children
    cube = run_operator("mesh.primitive_cube_add", location=(9, 0, 0))
    camera = run_operator("object.camera_add")
    activate_objects(camera, points, fill.parent, box_with_selected_fill, selected_fill, cube)
    path = export_file(tmp_path, file_format)
    assert_file_matches(path, [points, fill, selected_fill, cube])
    if file_format == "GLTF":
        actual_names = {node["name"] for node in read_gltf_json(path)["nodes"]}
        assert actual_names == {obj.name for obj in (points, fill, selected_fill, cube)}


def test_obj_refuses_points_beside_faces(tmp_path):
    activate_objects(create_object("points"), run_operator("mesh.primitive_cube_add"))
    with pytest.raises(RuntimeError, match="'chair' has points, which OBJ readers drop"):
        export_file(tmp_path, "OBJ")


@pytest.mark.parametrize("kind", ["points", "dense points"])
def test_points_with_joined_faces_keep_both(kind, tmp_path):
    obj = create_object(kind)
    activate_objects(obj, run_operator("mesh.primitive_cube_add", location=(3, 0, 0)))
    run_operator("object.join")
    for file_format in "PLY", "GLTF", "USD":
        assert_file_matches(export_file(tmp_path, file_format), [obj])
    with pytest.raises(RuntimeError, match="has points"):
        export_file(tmp_path, "STL")


def test_a_box_resolves_to_the_surface_that_replaced_its_fill(tmp_path):
    box = run_operator("add_box", model="chair")
    run_operator("fill_box", model="chair", seed=1)
    activate_objects(box.children[0])
    surface = run_operator("make_surface", faces=500, hide_shape=True)
    activate_objects(box)
    assert_file_matches(export_file(tmp_path, "STL"), [surface])


@pytest.mark.parametrize("file_format", ["PLY", "GLTF", "USD"])
def test_a_sheared_transform_is_kept(file_format, tmp_path):
    obj = create_object("points")
    obj.parent = run_operator("object.empty_add")
    obj.parent.scale = (3, 1, -1)
    activate_objects(obj)
    assert_file_matches(export_file(tmp_path, file_format), [obj])


def test_a_collection_instance_and_a_text_are_written(tmp_path):
    collection = bpy.data.collections.new("Chairs")
    collection.objects.link(generate_shape(2))
    run_operator("object.collection_instance_add", collection="Chairs", location=(5, 0, 0))
    positions = read_file(export_file(tmp_path, "PLY")).positions
    assert len(positions) == 2048 and positions[:, 0].min() > 4
    run_operator("object.text_add")
    assert read_file(export_file(tmp_path, "STL")).triangle_count > 50


@pytest.mark.parametrize("file_format", ["GLTF", "FBX", "USD"])
def test_formats_with_a_unit_are_in_metres(file_format, tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.01
    run_operator("mesh.primitive_cube_add", size=100).dimensions = (100, 100, 100)
    positions = read_file(export_file(tmp_path, file_format)).positions
    assert np.ptp(positions, axis=0) == pytest.approx([1, 1, 1])


def test_unwritable_geometry_is_refused_by_name(tmp_path):
    fill = create_object("voxels")
    fill.modifiers[0].show_viewport = False
    with pytest.raises(RuntimeError, match="voxel modifier disabled"):
        export_file(tmp_path, "PLY")
    run_operator("mesh.primitive_cube_add").data.clear_geometry()
    for operator, file_format in ("export", "USD"), ("export_animation", "ALEMBIC"):
        with pytest.raises(RuntimeError, match="'Cube' has no vertices"):
            export_file(tmp_path, file_format, operator)
    run_operator("object.volume_add")
    with pytest.raises(RuntimeError, match="'Volume' has the object type VOLUME"):
        export_file(tmp_path, "GLTF")
    assert not list(tmp_path.iterdir())


def test_a_still_export_keeps_unkeyed_edits_and_edit_mode(tmp_path):
    other = generate_shape(7)
    obj = create_morph()
    obj.keyframe_insert("location")
    obj.location.x = 2
    obj.spgan.seed = 11
    activate_objects(obj)
    expected_positions, _ = get_displayed_geometry([obj])
    activate_objects(obj, other)
    run_operator("object.editmode_toggle")
    other.select_set(False)
    for file_format in "GLTF", "USD", "PLY":
        positions = read_file(export_file(tmp_path, file_format)).positions
        assert np.allclose(positions, expected_positions, atol=1e-4)
    run_operator("object.editmode_toggle")
    assert np.allclose(get_displayed_geometry([obj])[0], expected_positions, atol=1e-5)
