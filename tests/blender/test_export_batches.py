"""The files of `spgan generate` in Blender."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import bpy
import numpy as np
import pytest
from addon_helpers import (
    import_addon_module,
)
from file_readers import read_fbx, read_file
from support.gltf_checks import validate_gltf


@pytest.mark.parametrize(
    ("options", "point_count"),
    [
        ("--format glb", 2048),
        ("--format usd", 2048),
        ("--format usd --points 300", 300),
        ("--format glb --faces 400", None),
        ("--format usd --faces 400", None),
        ("--format fbx --faces 400", None),
        ("--format obj --faces 400", None),
        ("--format ply --faces 400", None),
        ("--format stl --faces 400", None),
        ("--format glb --model furniture-voxels", None),
        ("--format usd --model furniture-voxels", None),
    ],
)
def test_a_batch_file_fills_its_box_on_the_floor(options, point_count, tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.01
    arguments = f"generate --seeds 3 --size 0.5 0.6 0.9 {options}".split()
    assert (
        import_addon_module("ui.hooks.cli_command").run_command(
            [*arguments, "--out", str(tmp_path)]
        )
        == 0
    )
    assert not bpy.data.objects and not bpy.data.meshes
    (path,) = set(tmp_path.iterdir()) - {tmp_path / "manifest.jsonl"}
    positions, colours, triangle_count = read_file(path)
    assert positions.min(0) == pytest.approx([-0.25, -0.3, 0], abs=0.02)
    assert positions.max(0) == pytest.approx([0.25, 0.3, 0.9], abs=0.02)
    if point_count:
        assert (len(positions), triangle_count) == (point_count, 0)
    else:
        assert 300 < triangle_count <= (400 if "--faces" in options else 20_000)
    if point_count or path.suffix == ".ply":
        assert np.ptp(colours, axis=1).max() > 0.1
    if path.suffix == ".glb":
        assert validate_gltf(path) == []


def test_the_command_writes_fbx_through_bpy_without_the_add_on(tmp_path):
    arguments = [
        "generate",
        "--format",
        "fbx",
        "--lods",
        "2",
        "--collision",
        "--out",
        str(tmp_path),
    ]
    script = f"import os; from trainer.cli import main; os._exit(main({arguments}))"
    wheel_directory = Path(find_spec("scipy").origin).parents[1]
    search_path = os.pathsep.join([str(Path(__file__).parents[2]), str(wheel_directory)])
    variables = {"PYTHONPATH": search_path, "BLENDER_USER_RESOURCES": str(tmp_path / "profile")}
    subprocess.run([sys.executable, "-c", script], env=os.environ | variables, check=True)
    nodes = read_fbx(tmp_path / "chair-000000.fbx")["nodes"]
    assert {"chair-000000_LOD0", "chair-000000_LOD1", "UCX_chair-000000_LOD0_00"} < nodes.keys()
