import numpy as np
import pytest
from PIL import Image
from sample_shapes import BOX, load_names, write_file

from trainer.cli import main
from trainer.data.prepare import load_set


@pytest.fixture(autouse=True)
def source_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "crate/a.stl", "pillar/b.stl":
        write_file(tmp_path / "shapes" / name, BOX.export(file_type="stl"))


def run_prepare(arguments):
    return main(["prepare", *arguments.split(), "--out", "set.npz"])


@pytest.mark.parametrize("kind", ["points", "voxels"])
def test_prepare_writes_a_set_and_a_preview(kind, tmp_path, capsys):
    assert run_prepare(f"shapes --kind {kind} --category crate --up -y --terms CC0") == 0
    assert "A typical shape measures 1 x 4 x 2." in capsys.readouterr().out
    shapes = load_set(tmp_path / "set.npz")
    assert (shapes.kind, shapes.terms) == (kind, "CC0")
    assert shapes.splits["train"].names.tolist() == ["crate/a.stl"]
    with Image.open("set.preview.png") as preview:
        assert len(np.unique(preview)) > 2


def test_prepare_replaces_a_set_only_with_overwrite(tmp_path, capsys):
    path = write_file(tmp_path / "set.npz", b"earlier work")
    assert run_prepare("shapes") == 1
    assert "--overwrite" in capsys.readouterr().err
    assert path.read_bytes() == b"earlier work"
    assert run_prepare("shapes --overwrite") == 0
    assert load_names(path) == {"train": ["crate/a.stl", "pillar/b.stl"]}


def test_prepare_selects_a_class_of_a_family(tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.data.prepare.FAMILY_TEST_SHAPES", 0)
    monkeypatch.setattr("trainer.data.prepare.TEST_SHAPES_PER_CLASS", 1)
    assert run_prepare("--family furniture --count 2 --category bed") == 0
    assert load_names(tmp_path / "set.npz") == {"test": ["bed/1"], "train": ["bed/20"]}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "pass a source directory or --family"),
        ("missing", "missing: no such file or directory"),
        ("shapes --up Z --front -Z", "must be perpendicular"),
        ("shapes --category sofa", "its classes are: crate, pillar"),
        ("--family animal", "takes a directory"),
    ],
)
def test_prepare_reports_an_error_and_writes_nothing(arguments, expected, tmp_path, capsys):
    assert run_prepare(arguments) == 1
    assert expected in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["shapes"]
