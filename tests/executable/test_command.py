"""The batch command in a real Blender executable, with the built zip installed."""

import numpy as np
import pytest

from spgan_addon.core import load_model


@pytest.fixture
def run_spgan(run_blender):
    return lambda *arguments: run_blender("-b", "--command", "spgan", *arguments)


def test_models_lists_open_models_only(run_spgan):
    output = run_spgan("models").stdout
    assert "chair" in output
    assert "modelnet" not in output


def test_generate_matches_python_api(run_spgan, tmp_path):
    process = run_spgan("generate", "--seeds", "4-5", "--format", "npy", "--out", tmp_path)
    assert process.returncode == 0, process.stderr
    expected = load_model("chair").generate(5)
    np.testing.assert_allclose(np.load(tmp_path / "chair-000005.npy"), expected, atol=1e-4)


def test_generate_writes_gltf_surface(run_spgan, tmp_path):
    process = run_spgan("generate", "--faces", "900", "--format", "glb", "--out", tmp_path)
    assert process.returncode == 0, process.stderr
    assert (tmp_path / "chair-000000.glb").read_bytes().startswith(b"glTF")


def test_unknown_model_exits_with_1_and_no_traceback(run_spgan, tmp_path):
    process = run_spgan("generate", "--model", "throne", "--out", tmp_path)
    assert process.returncode == 1
    assert "throne" in process.stderr
    assert "Traceback" not in process.stderr


def test_missing_argument_exits_with_2(run_spgan):
    assert run_spgan("generate").returncode == 2
