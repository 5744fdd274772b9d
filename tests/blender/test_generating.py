import json
import shutil
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from addon_helpers import (
    ADDON_PACKAGE,
    disable_addon_temporarily,
    generate_shape,
    get_evaluated_points,
    import_addon_module,
    render_image,
    run_builtin_gltf_export,
    run_operator,
    save_and_reload,
)


def test_the_zip_passes_blenders_validator(zip_path):
    validator = Path(sys.modules["bl_pkg"].__file__).parent / "cli" / "blender_ext.py"
    subprocess.run([sys.executable, validator, "validate", zip_path], check=True)
    assert zip_path.stat().st_size <= 130e6


def test_a_shape_is_placed_at_the_cursor_at_real_size():
    bpy.context.scene.cursor.location = (1, 2, 3)
    obj = generate_shape(5)
    assert obj.location[:] == (1, 2, 3)
    assert get_evaluated_points(obj)[:, 2].min() == 0
    assert 0.5 < get_evaluated_points(obj)[:, 2].max() < 1.5
    assert [item.value for item in obj.data.attributes["sphere_index"].data] == list(range(1, 2049))


def test_a_seed_generates_the_same_shape_as_in_python():
    model = import_addon_module("core").load_model("chair")
    assert np.array_equal(
        get_evaluated_points(generate_shape(7)), model.generate_grounded_points(model.latent(7))
    )


def test_setting_the_seed_or_variety_updates_the_shape():
    first = generate_shape(1)
    second = generate_shape(2)
    first.spgan.seed = 2
    assert first.data.spgan.seed == 2
    assert np.array_equal(get_evaluated_points(first), get_evaluated_points(second))
    first.spgan.variety = 0
    assert not np.allclose(get_evaluated_points(first), get_evaluated_points(second), atol=1e-3)


def test_a_grid_has_different_shapes_that_do_not_overlap():
    generate_shape(10, count=4)
    shapes = list(bpy.context.selected_objects)
    assert sorted(obj.spgan.seed for obj in shapes) == [10, 11, 12, 13]
    a, b = (get_evaluated_points(obj) + obj.location for obj in shapes[:2])
    assert a[:, 0].max() < b[:, 0].min()
    assert sum("spgan_model" in mesh for mesh in bpy.data.meshes) == 1


def test_undo_removes_a_generated_shape():
    generate_shape()
    bpy.ops.ed.undo()
    assert not bpy.data.objects
    bpy.ops.ed.redo()
    assert bpy.context.object.spgan.seed == 1


def test_an_unknown_model_is_named_in_the_error():
    with pytest.raises(RuntimeError, match=r"(?i)throne: no such model"):
        generate_shape(model="throne")
    assert not bpy.data.objects


def test_a_shape_stays_editable_when_its_model_file_is_deleted(tmp_path):
    path = tmp_path / "mein Stühlchen.safetensors"
    shutil.copy(import_addon_module("core").find_models()["chair"], path)
    bpy.ops.spgan.add_models(filepath=str(tmp_path))
    try:
        assert (
            "mein Stühlchen" in import_addon_module("ui.settings.catalogue").get_catalogue().entries
        )
        generate_shape(1, model="mein Stühlchen")
    finally:
        bpy.ops.spgan.remove_models(index=0)
    path.unlink()
    save_and_reload(tmp_path / "scene.blend")
    obj = bpy.context.object
    obj.spgan.seed = 4
    assert np.array_equal(get_evaluated_points(obj), get_evaluated_points(generate_shape(4)))


def test_cycles_renders_the_colours_without_the_addon(tmp_path):
    generate_shape()
    with disable_addon_temporarily():
        pixels = render_image(tmp_path / "a.png")
    covered = pixels[pixels[..., 3] > 0.9]
    assert len(covered) > 100
    assert np.ptp(covered[:, :3], axis=1).mean() > 0.1


def test_the_material_slot_colours_the_points(tmp_path):
    obj = generate_shape()
    obj.active_material = import_addon_module("scene.display.materials").create_material(
        "Red", (1, 0, 0, 1)
    )
    bpy.context.view_layer.update()
    pixels = render_image(tmp_path / "a.png")
    red, green, _, _ = pixels[pixels[..., 3] > 0.9].mean(0)
    assert red > 3 * green


def test_blenders_own_exporters_write_the_points(tmp_path):
    generate_shape()
    bpy.ops.wm.ply_export(filepath=str(tmp_path / "a.ply"))
    assert b"element vertex 2048" in (tmp_path / "a.ply").read_bytes()
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "a.obj"))
    assert (tmp_path / "a.obj").read_text().count("\nv ") == 2048
    run_operator("mesh.primitive_cube_add").data.vertices.add(1)
    run_builtin_gltf_export(filepath=str(tmp_path / "a.gltf"), export_format="GLTF_SEPARATE")
    document = json.loads((tmp_path / "a.gltf").read_text())
    parts = [part for mesh in document["meshes"] for part in mesh["primitives"]]
    counts = [
        document["accessors"][p["attributes"]["POSITION"]]["count"]
        for p in parts
        if p.get("mode") == 0
    ]
    assert counts == [2048]


def test_disabling_leaves_no_handler_or_property():
    def list_addon_handlers():
        lists = [value for value in bpy.app.handlers if isinstance(value, list)]
        return [f for handlers in lists for f in handlers if f.__module__.startswith(ADDON_PACKAGE)]

    before = len(list_addon_handlers())
    with disable_addon_temporarily():
        assert not list_addon_handlers()
        assert not hasattr(bpy.types.Object, "spgan")
    assert len(list_addon_handlers()) == before
    assert generate_shape(3).spgan.seed == 3


def test_no_setting_accepts_a_keyframe_that_would_do_nothing():
    for cls in import_addon_module("ui.settings.groups").CLASSES:
        keyable_properties = [
            p for p in cls.bl_rna.properties if p.type in ("INT", "FLOAT", "BOOLEAN", "ENUM")
        ]
        assert not [p.identifier for p in keyable_properties if p.is_animatable]


def test_every_operator_and_its_properties_have_a_tooltip():
    for name in dir(bpy.ops.spgan):
        rna = getattr(bpy.ops.spgan, name).get_rna_type()
        assert rna.description and not rna.description.startswith("(undocumented"), name
        visible_properties = [p for p in rna.properties if not p.is_hidden and p.type != "ENUM"]
        assert not [p.identifier for p in visible_properties if not p.description], name
