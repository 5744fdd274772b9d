"""These tests need the bpy module, `blender` on PATH, or SPGAN_BLENDER."""

import subprocess
import sys

import pytest
from sample_shapes import assert_rejected, measure_area, measure_size, read_single_shape

from trainer.data.readers import blender

EXPORT_SCRIPT = """
import pathlib
import bpy

directory = pathlib.Path(__file__).parent
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.mesh.primitive_cube_add(size=1, scale=(1, 2, 4))
box = bpy.context.object
box.modifiers.new("Array", "ARRAY").relative_offset_displace = (2, 0, 0)
bpy.ops.export_scene.fbx(filepath=str(directory / "boxes.fbx"))
if bpy.app.build_options.usd:
    bpy.ops.wm.usd_export(filepath=str(directory / "boxes.usdc"))

collection = bpy.data.collections.new("Instanced")
collection.objects.link(box)
bpy.context.scene.collection.objects.unlink(box)
bpy.ops.object.collection_instance_add(collection="Instanced", location=(5, 5, 5))
bpy.ops.mesh.primitive_cube_add(size=50)
bpy.context.object.hide_render = True
marker_code = f"open({str(directory / 'marker')!r}, 'w').close()"
text = bpy.data.texts.new("startup.py")
text.write(marker_code)
text.use_module = True
box.driver_add("location", 0).driver.expression = f"{marker_code} or 0"
bpy.ops.wm.save_as_mainfile(filepath=str(directory / "boxes.blend"))
"""


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    command = blender.find_blender_command()
    if command is None:
        pytest.skip("Blender is not available")
    script = tmp_path_factory.mktemp("exports") / "export.py"
    script.write_text(EXPORT_SCRIPT, "utf-8")
    subprocess.run([*command[:-1], script], capture_output=True, timeout=120)
    assert script.with_name("boxes.blend").exists()
    script.with_name("marker").unlink(missing_ok=True)
    return script.parent


@pytest.mark.parametrize("suffix", ["fbx", "usdc", "blend"])
def test_the_visible_scene_is_read_and_no_script_runs(suffix, exports):
    if suffix == "usdc" and not (exports / "boxes.usdc").exists():
        pytest.skip("this build of Blender has no USD support")
    shape = read_single_shape(exports / f"boxes.{suffix}")
    assert measure_size(shape) == pytest.approx([3, 2, 4], rel=1e-4)
    assert measure_area(shape) == pytest.approx(56, rel=1e-4)
    assert not (exports / "marker").exists()


@pytest.mark.parametrize("suffix", ["fbx", "usdc", "blend"])
def test_an_invalid_file_does_not_affect_the_next(suffix, exports):
    assert_rejected(exports / f"invalid.{suffix}", b"not a scene", "Blender cannot read it")
    assert measure_area(read_single_shape(exports / "boxes.fbx")) == pytest.approx(56, rel=1e-4)


def test_blender_restarts_after_a_timeout(exports, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(blender, "TIMEOUT_SECONDS", 0)
        assert_rejected(exports / "boxes.fbx", None, "within 0 s")
    assert measure_area(read_single_shape(exports / "boxes.fbx")) == pytest.approx(56, rel=1e-4)


def test_a_missing_blender_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("SPGAN_BLENDER", str(tmp_path / "missing"))
    assert_rejected(tmp_path / "a.fbx", b"FBX", "cannot start Blender at .*missing")
    monkeypatch.delenv("SPGAN_BLENDER")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "path", [])
    monkeypatch.delitem(sys.modules, "bpy", raising=False)
    assert_rejected(tmp_path / "a.fbx", b"FBX", "needs Blender.*SPGAN_BLENDER")
