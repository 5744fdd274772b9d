"""The `spgan` program that `pip install .` gives, without extras, run outside the repository."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from scripts.environments import get_executable
from spgan_addon.core import load_model


def run_spgan(working_directory, arguments):
    command = [get_executable(Path(sys.prefix), "spgan"), *arguments.split()]
    return subprocess.run(command, cwd=working_directory, capture_output=True, encoding="utf-8")


def test_wheel_has_open_models_only(tmp_path):
    output = run_spgan(tmp_path, "models").stdout
    assert "furniture-voxels" in output
    assert "modelnet" not in output


def test_generate_writes_expected_points(tmp_path):
    process = run_spgan(tmp_path, "generate --seeds 3 --format npy --out .")
    assert (process.returncode, process.stderr) == (0, "")
    expected = load_model("chair").generate(3)
    np.testing.assert_allclose(np.load(tmp_path / "chair-000003.npy"), expected, atol=1e-4)


def test_train_names_missing_extra(tmp_path):
    process = run_spgan(tmp_path, "train shapes --out model.safetensors")
    assert process.returncode == 1
    assert ".[train]" in process.stderr
    assert "Traceback" not in process.stderr
