"""Which files an export writes, and when it replaces one."""

import warnings

import bpy
import pytest
from addon_helpers import (
    ADDON_PACKAGE,
    activate_objects,
    generate_shape,
    run_operator,
)
from export_helpers import (
    assert_file_matches,
    create_morph,
    export_file,
)
from file_readers import read_file


@pytest.mark.parametrize(
    ("operator", "name"), [("export", "shape.ply"), ("export_animation", "shape-0003.ply")]
)
def test_a_file_is_replaced_only_on_request(operator, name, tmp_path):
    create_morph()
    (tmp_path / name).write_bytes(b"user data")
    with pytest.raises(RuntimeError, match="already exists"):
        export_file(tmp_path, "PLY", operator)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"user data"]
    export_file(tmp_path, "PLY", operator, overwrite=True)
    assert len(read_file(tmp_path / name).positions) == 2048


def test_paths_may_be_relative_to_a_saved_blend_file(tmp_path):
    generate_shape(2)
    with pytest.raises(RuntimeError, match="save that file"):
        run_operator("export", filepath="//chair")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run_operator("export", filepath="//chair.v2")
        run_operator("save_model", filepath="//model")
        run_operator("add_models", filepath="//model.safetensors")
        bpy.context.scene.spgan_training.folder = "//shapes"
    (location,) = bpy.context.preferences.addons[ADDON_PACKAGE].preferences.locations
    assert location.path == str(tmp_path / "model.safetensors")
    run_operator("remove_models", index=0)
    assert (tmp_path / "chair.v2.ply").exists()
    with pytest.raises(RuntimeError, match="has no file name"):
        run_operator("export", filepath="//")


def test_each_object_gets_a_file_and_an_interrupted_export_resumes(tmp_path):
    cubes = [run_operator("mesh.primitive_cube_add", location=(x, 0, 0)) for x in (3, 6, 9)]
    for cube, name in zip(cubes, ["a/b", "A_b", "c"], strict=True):
        cube.name = name
    activate_objects(*cubes)
    (tmp_path / "c.ply").write_bytes(b"user data")
    options = {"filepath": str(tmp_path), "separate_files": True}
    with pytest.raises(RuntimeError, match=r"c\.ply: already exists"):
        run_operator("export", **options)
    assert len(list(tmp_path.iterdir())) == 1
    run_operator("export", skip_existing=True, **options)
    assert {path.name for path in tmp_path.iterdir()} == {"A_b.ply", "a_b_2.ply", "c.ply"}
    assert (tmp_path / "c.ply").read_bytes() == b"user data"
    assert_file_matches(tmp_path / "a_b_2.ply", cubes[:1])


@pytest.mark.parametrize(
    ("operator", "name", "options", "expected_name"),
    [
        ("export", "m.glb", {}, "m.glb"),
        ("export", "m.OBJ", {}, "m.obj"),
        ("export", "m.glb", {"engine": "UNREAL"}, "m.glb"),
        ("export", "m.glb", {"format": "STL"}, "m.stl"),
        ("export", "m.v2", {}, "m.v2.ply"),
        ("export_animation", "m.ply", {}, "m-0001.ply"),
    ],
)
def test_a_known_suffix_chooses_the_format_unless_one_is_passed(
    operator, name, options, expected_name, tmp_path
):
    bpy.context.scene.frame_end = 1
    run_operator("mesh.primitive_cube_add")
    run_operator(operator, filepath=str(tmp_path / name), **options)
    assert [path.name for path in tmp_path.iterdir()] == [expected_name]
