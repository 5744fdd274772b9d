import json

import numpy as np
import pytest
import trimesh

from spgan_addon.core.description.search import ShapeSearch
from trainer.cli import main


def run_generate(output_directory, description, options=""):
    arguments = ["generate", "--out", str(output_directory), "--description", description]
    return main([*arguments, *options.split()])


def read_manifest(directory):
    lines = (directory / "manifest.jsonl").read_text("utf-8").splitlines()
    return list(map(json.loads, lines))


def test_files_have_the_described_size_and_materials(tmp_path, capsys):
    text = "red cofee table, 100 x 60 cm"
    assert run_generate(tmp_path, text, "--count 2 --seeds 50 --format obj") == 0
    assert "'cofee' is not a known word (try coffee" in capsys.readouterr().err
    entries = read_manifest(tmp_path)
    assert 50 <= entries[0]["seed"] < entries[1]["seed"]
    for entry in entries:
        assert (entry["model"], entry["options"]["description"]) == ("table", text)
        assert "red_paint" in (tmp_path / entry["file"]).read_text("utf-8")
        mesh = trimesh.load_mesh(tmp_path / entry["file"])
        assert np.sort(mesh.extents)[-1] == pytest.approx(1, rel=0.01)


def test_a_selected_seed_gives_the_file_that_it_gives_without_a_description(tmp_path):
    assert run_generate(tmp_path / "described", "armchair", "--format npy") == 0
    (entry,) = read_manifest(tmp_path / "described")
    options = f"--seeds {entry['seed']} --format npy".split()
    assert main(["generate", "--out", str(tmp_path / "plain"), *options]) == 0
    described, plain = (np.load(tmp_path / name / entry["file"]) for name in ("described", "plain"))
    np.testing.assert_array_equal(described, plain)


def test_a_resumed_job_selects_the_same_seeds_and_confirms_none_again(tmp_path, monkeypatch):
    assert run_generate(tmp_path, "three dining tables") == 0
    entries = read_manifest(tmp_path)
    missing_path = tmp_path / entries[1]["file"]
    expected_bytes = missing_path.read_bytes()
    missing_path.unlink()
    verify_match = ShapeSearch._verify_match

    def verify_unlisted_match(search, match, rejected_count):
        assert match.seed not in [entry["seed"] for entry in entries]
        return verify_match(search, match, rejected_count)

    monkeypatch.setattr(ShapeSearch, "_verify_match", verify_unlisted_match)
    assert run_generate(tmp_path, "three dining tables") == 0
    assert read_manifest(tmp_path) == entries
    assert missing_path.read_bytes() == expected_bytes


def test_a_voxel_category_gets_a_box_of_the_described_size(tmp_path):
    assert run_generate(tmp_path, "stove 60 cm wide", "--format npy") == 0
    options = read_manifest(tmp_path)[0]["options"]
    assert (options["category"], options["size"][0]) == ("stove", 0.6)


def test_a_count_without_a_description_gives_consecutive_seeds(tmp_path):
    assert main(["generate", "--out", str(tmp_path), "--seeds", "7", "--count", "2"]) == 0
    assert [entry["seed"] for entry in read_manifest(tmp_path)] == [7, 8]


@pytest.mark.parametrize(
    ("description", "options", "message"),
    [
        ("tabel", "", "try table"),
        ("a table with six chairs", "", "several objects"),
        ("sofa", "--model chair", "makes no sofa"),
        ("six chairs", "--count 2", "--count conflicts"),
        ("chair", "--count 2 --seeds 0-9", "the first seed"),
    ],
)
def test_an_invalid_request_writes_nothing(tmp_path, capsys, description, options, message):
    assert run_generate(tmp_path, description, options) != 0
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
