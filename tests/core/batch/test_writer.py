import errno
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from spgan_addon.core import load_model
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.edits import new_recipe
from spgan_addon.core.edits.part_edits import resolve_part_weights
from trainer.cli import main

VOXEL_OPTIONS = "--model furniture-voxels --category Sofa --size 2.1 0.9 0.8"
TIMEOUT_SECONDS = 120


def run_generate(output_directory, options=""):
    """Run `spgan generate` in this process, and return its exit code."""
    return main(["generate", "--out", str(output_directory), *options.split()])


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def find_single_file(directory, suffix):
    (path,) = directory.glob(f"*.{suffix}")
    return path


def generate_array(output_directory, options):
    assert run_generate(output_directory, f"{options} --format npy") == 0
    return np.load(find_single_file(output_directory, "npy"))


@pytest.mark.parametrize("suffix", ["ply", "npy"])
def test_file_and_manifest_match_seed(chair, suffix, tmp_path):
    assert run_generate(tmp_path, f"--seeds 3 --format {suffix}") == 0
    path = tmp_path / f"chair-000003.{suffix}"
    actual = np.load(path) if suffix == "npy" else trimesh.load(path).vertices
    assert_array_equal(actual, chair.generate(3))
    entry = json.loads((tmp_path / "manifest.jsonl").read_text("utf-8"))
    assert (entry["file"], entry["seed"], entry["model_hash"]) == (path.name, 3, chair.hash)


@pytest.mark.parametrize("options", ["", "--points 500", "--part legs --variations 1"])
def test_real_size_scales_to_metres_and_moves_to_floor(chair, options, tmp_path):
    unscaled = generate_array(tmp_path / "unscaled", f"--seeds 3 {options}")
    actual = generate_array(tmp_path / "metres", f"--seeds 3 {options} --real-size")
    floor_offset = 0, 0, chair.generate(3)[:, 2].min()
    expected = (unscaled[:, :3] - floor_offset) * chair.predict_scale(chair.latent(3))
    assert_allclose(actual[:, :3], expected, atol=1e-5)
    assert_allclose(actual[:, 3:], unscaled[:, 3:], atol=1e-4)  # Normals, if there are any.
    assert actual[:, 2].min() == pytest.approx(0, abs=0.03)
    assert 0.3 < actual[:, 2].max() < 1.5


@pytest.mark.parametrize("suffix", ["ply", "obj", "stl"])
@pytest.mark.parametrize("options", ["--size 2.1 0.9 0.8", VOXEL_OPTIONS])
def test_surface_is_watertight_and_fills_box(options, suffix, tmp_path):
    flag = "--surface" if suffix == "stl" else "--watertight"
    assert run_generate(tmp_path, f"{options} {flag} --format {suffix}") == 0
    mesh = trimesh.load_mesh(find_single_file(tmp_path, suffix), process=False)
    if suffix != "ply":
        mesh = trimesh.Trimesh(mesh.vertices, mesh.faces)
    assert mesh.is_watertight
    assert mesh.body_count == 1
    assert mesh.volume > 0
    expected_extents = [2.1, 0.8, 0.9] if suffix == "obj" else [2.1, 0.9, 0.8]
    assert mesh.extents == pytest.approx(expected_extents, rel=2e-3)


def test_surface_is_the_assembled_mesh_with_parts_and_materials(chair, tmp_path):
    library = load_library(find_library_path("chair"))
    expected = assemble_point_shape(library, chair, new_recipe(chair, 3)).mesh
    assert run_generate(tmp_path, "--seeds 3 --surface --real-size --format obj") == 0
    rows = [
        line.split() for line in find_single_file(tmp_path, "obj").read_text("utf-8").splitlines()
    ]
    x, y, z = np.array([row[1:] for row in rows if row[0] == "v"], float).T
    assert_allclose(np.column_stack([x, -z, y]), expected.vertices, atol=1e-6)
    assert {row[1] for row in rows if row[0] == "g"} == set(expected.part_names)
    assert {row[1] for row in rows if row[0] == "usemtl"} == set(expected.material_roles)
    assert sum(len(row) == 5 for row in rows if row[0] == "f") == expected.is_quad.sum()
    # The manifest identifies the library, so another method does not count as the same job.
    assert run_generate(tmp_path, "--seeds 3 --method reconstruct --real-size --format obj") == 1


def test_triangle_budget_is_met(tmp_path):
    assert run_generate(tmp_path, "--triangles 300") == 0
    assert 100 < len(trimesh.load(find_single_file(tmp_path, "ply")).faces) <= 300


def test_assembly_without_a_library_is_refused(tmp_path, capsys):
    assert run_generate(tmp_path / "out", "--model human --method assemble") == 1
    assert "'human' has no part library" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_grid_files_hold_generated_grid(tmp_path):
    expected = load_model("furniture-voxels").generate(0, category="sofa", size=(2.1, 0.9, 0.8))
    assert_array_equal(generate_array(tmp_path, VOXEL_OPTIONS), expected)
    assert run_generate(tmp_path, f"{VOXEL_OPTIONS} --format binvox") == 0
    y_up_grid = trimesh.load(find_single_file(tmp_path, "binvox")).matrix
    assert_array_equal(y_up_grid, expected[:, ::-1].swapaxes(1, 2))


def test_trainer_reads_written_grids(tmp_path):
    pytest.importorskip("torch")
    from trainer.data.prepare import load_set
    from trainer.data.solids import resample_to_original_proportions

    for file_format in "npy", "binvox":
        assert run_generate(tmp_path, f"{VOXEL_OPTIONS} --format {file_format}") == 0
    grid = np.load(find_single_file(tmp_path, "npy"))
    npy_grid, binvox_grid = (
        resample_to_original_proportions(
            *load_set(find_single_file(tmp_path, suffix), kind="voxels").splits["train"][:2]
        )[0]
        for suffix in ("npy", "binvox")
    )
    assert_array_equal(npy_grid, binvox_grid)
    assert (npy_grid & grid).sum() > 0.9 * (npy_grid | grid).sum()


def test_dense_cloud_has_exact_count_and_unit_normals(tmp_path):
    rows = generate_array(tmp_path, "--points 5001")
    assert rows.shape == (5001, 6)
    assert_allclose(np.linalg.norm(rows[:, 3:], axis=1), 1, atol=1e-4)


def test_steps_interpolate_latents(chair, tmp_path):
    assert run_generate(tmp_path, "--seeds 1,2 --steps 3 --format npy") == 0
    expected = chair.generate(latents=(chair.latent(1) + chair.latent(2)) / 2)
    assert_allclose(np.load(tmp_path / "chair-000001-000002-001.npy"), expected, atol=1e-4)


def test_variations_differ_only_in_part(chair, tmp_path):
    assert run_generate(tmp_path, "--part legs --variations 2 --format npy") == 0
    first, second = map(np.load, tmp_path.glob("*.npy"))
    expected_mask = resolve_part_weights(chair, new_recipe(chair, 0), "legs") > 0
    assert_array_equal((first != second).any(1), expected_mask)


def test_contact_sheet_has_ten_columns(tmp_path):
    assert run_generate(tmp_path, "--seeds 0-11 --format png") == 0
    assert Image.open(find_single_file(tmp_path, "png")).size == (2000, 400)


def test_shards_write_same_files_as_single_run(tmp_path):
    assert run_generate(tmp_path / "single", "--seeds 0-6,20") == 0
    for shard_index in 3, 1, 2:
        assert run_generate(tmp_path / "sharded", f"--seeds 0-6,20 --shard {shard_index}/3") == 0
    assert read_files(tmp_path / "sharded") == read_files(tmp_path / "single")


def test_rerun_skips_existing_files_and_refuses_other_settings(tmp_path, capsys):
    run_generate(tmp_path, "--seeds 0-2")
    assert run_generate(tmp_path, "--seeds 0-4") == 0
    assert "Wrote 2 files" in capsys.readouterr().out
    before = read_files(tmp_path)
    assert run_generate(tmp_path, "--seeds 9 --variety 0.5") == 1
    assert "other settings (variety)" in capsys.readouterr().err
    assert read_files(tmp_path) == before
    assert run_generate(tmp_path, "--seeds 0 --variety 0.5 --overwrite") == 0
    assert read_files(tmp_path)["chair-000000.ply"] != before["chair-000000.ply"]


def test_file_outside_manifest_is_not_overwritten(tmp_path):
    (tmp_path / "chair-000001.ply").write_bytes(b"user data")
    assert run_generate(tmp_path, "--seeds 0-2") == 1
    assert read_files(tmp_path) == {"chair-000001.ply": b"user data"}


def test_full_disk_leaves_no_partial_file(tmp_path, monkeypatch, capsys):
    def write_prefix_and_fail(path, data):
        with path.open("wb") as stream:
            stream.write(data[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_prefix_and_fail)
    assert run_generate(tmp_path) == 1
    assert "chair-000000.ply: cannot write it (No space left" in capsys.readouterr().err
    assert list(read_files(tmp_path)) == ["manifest.jsonl"]


def test_killed_job_resumes(tmp_path):
    process = subprocess.Popen(
        [sys.executable, "-m", "trainer", "generate", "--seeds=0-299", f"--out={tmp_path}"]
    )
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while len(list(tmp_path.glob("chair*"))) < 5 and process.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert run_generate(tmp_path, "--seeds 0-299") == 0
    files = read_files(tmp_path)
    del files["manifest.jsonl"]
    assert len(files) == 300
    assert len({len(data) for data in files.values()}) == 1


@pytest.mark.parametrize(
    ("options", "exit_code", "message"),
    [
        ("--seeds 5-1", 1, "the seed range 5-1 runs backwards"),
        ("--seeds x", 1, "cannot read the seeds 'x'"),
        ("--model none", 1, "none: no such model or file"),
        ("--format stl", 1, "STL holds faces and no points"),
        ("--variety nan", 1, "variety must be from 0 to 2, got nan"),
        ("--size 1 0 1", 1, "of the longest side, got 1 x 0 x 1"),
        ("--category bed", 1, "--category does not apply to the model 'chair'"),
        ("--part wings", 1, "'chair' has no part 'wings'"),
        ("--steps 3", 1, "--steps needs two or more seeds"),
        ("--shard 4/3", 2, "--shard: expected I/N with I up to N"),
        ("--points 0", 2, "--points: expected 1 to 250000, found 0"),
        ("--format doc", 2, "--format: invalid choice: 'doc'"),
    ],
)
def test_invalid_options_are_named_and_write_nothing(options, exit_code, message, tmp_path, capsys):
    assert run_generate(tmp_path, options) == exit_code
    assert message in capsys.readouterr().err
    assert not read_files(tmp_path)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot create the model file")
def test_file_names_are_valid_on_windows(tmp_path):
    model_path = tmp_path / "aux.v2?.safetensors"
    model_path.write_bytes(load_model("chair").file.to_bytes())
    assert main(["generate", f"--model={model_path}", f"--out={tmp_path}"]) == 0
    assert find_single_file(tmp_path, "ply").name == "_aux.v2_-000000.ply"


def test_output_is_utf8_in_a_pipe_with_another_default(tmp_path):
    output = subprocess.check_output(
        [sys.executable, "-m", "trainer", "generate", f"--out={tmp_path / '椅子'}"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert "椅子".encode() in output
