"""The files of every release open whole, and give the results that it recorded."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from stored.file_summaries import summarise_file
from support.stored_releases import (
    RELEASES,
    SUMMARISED_RELEASES,
    assert_summary_matches,
    extract_release,
)

from spgan_addon.core import load_model
from spgan_addon.core.formats.model_file import MODEL_FORMAT
from trainer.cli import main
from trainer.data.prepare import load_set

every_release = pytest.mark.parametrize("release", RELEASES)
summarised_releases = pytest.mark.parametrize("release", SUMMARISED_RELEASES)
# The `commands.json` that the zip of 0.1.0 lacks.
FIRST_RELEASE_COMMANDS = {
    "runs": {"train points.npz --init points.safetensors --steps 4 --out mine.safetensors": 1},
    "batches": ["generate --model points.safetensors --seeds 0-1 --format npy --out batch"],
}


@pytest.fixture(autouse=True)
def enter_release_directory(release, tmp_path, monkeypatch):
    extract_release(release, tmp_path)
    monkeypatch.chdir(tmp_path)


def read_commands(release):
    if release in SUMMARISED_RELEASES:
        return json.loads(Path("commands.json").read_bytes())
    return FIRST_RELEASE_COMMANDS


@every_release
def test_models_lose_no_entry_and_give_the_same_shapes():
    for path in Path("points.safetensors"), Path("voxels.safetensors"):
        expected_fields, expected_arrays = MODEL_FORMAT.unpack_content(path.read_bytes(), "stored")
        fields, arrays = MODEL_FORMAT.unpack_content(load_model(path).file.to_bytes(), "rewritten")
        assert {key: fields[key] for key in expected_fields} == expected_fields
        np.testing.assert_equal(arrays, expected_arrays)
    model = load_model("points.safetensors")
    assert np.allclose(model.generate(1), np.load("batch/points-000001.npy"), atol=1e-5)
    entry = json.loads(Path("batch/manifest.jsonl").read_bytes().splitlines()[0])
    assert model.hash == entry["model_hash"]
    model = load_model("voxels.safetensors")
    grid = model.generate(1, model.categories[-1])
    assert (grid.ravel() == np.unpackbits(np.load("grid.npy"))).mean() > 0.999


@every_release
def test_sets_lose_no_array():
    for kind in "points", "voxels":
        load_set(Path(f"{kind}.npz"), kind=kind).write_file(Path("rewritten.npz"))
        with np.load(f"{kind}.npz") as expected, np.load("rewritten.npz") as actual:
            for key in set(expected) - {"spgan_set_version"}:
                np.testing.assert_array_equal(actual[key], expected[key], key)


@summarised_releases
def test_files_match_their_recorded_summaries():
    expected = json.loads(Path("files.json").read_bytes())
    assert_summary_matches({name: summarise_file(name) for name in expected}, expected)


@every_release
def test_runs_resume(release, capsys):
    for command, step_count in read_commands(release)["runs"].items():
        assert main(shlex.split(command)) == 0
        assert f"Resuming from {step_count / 4:.0%}" in capsys.readouterr().err


@every_release
def test_batches_resume(release, capsys):
    for command in read_commands(release)["batches"]:
        arguments = shlex.split(command)
        manifest_path = Path(arguments[-1], "manifest.jsonl")
        expected_lines = manifest_path.read_bytes().splitlines()
        deleted_path = manifest_path.with_name(json.loads(expected_lines[-1])["file"])
        deleted_path.unlink()
        assert main(arguments) == 0
        assert "Wrote 1 " in capsys.readouterr().out and deleted_path.exists()
        lines = manifest_path.read_bytes().splitlines()
        assert list(map(json.loads, lines)) == list(map(json.loads, expected_lines))
