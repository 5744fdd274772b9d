from pathlib import Path

import numpy as np
import pytest
from support.chair_meshes import build_chair, measure_back_direction

from trainer.cli import main
from trainer.data.prepare import load_set
from trainer.data.solids import unpack_solid


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("chairs").mkdir()


def write_chairs(degrees):
    for seed, angle in enumerate(degrees):
        build_chair(seed, angle).export(f"chairs/chair {seed}.stl")


def run_prepare(*arguments):
    return main(["prepare", "chairs", "--out=set.npz", "--overwrite", *arguments])


def prepare_split(*arguments):
    assert run_prepare(*arguments) == 0
    return load_set(Path("set.npz")).splits["train"]


def test_prepare_aligns_any_heading():
    write_chairs([10, 77, 140, 200, 260, 333])
    assert max(abs(measure_back_direction(cloud)) for cloud in prepare_split().points) < 5


def test_aligned_files_give_the_same_set_as_without_alignment():
    write_chairs([90] * 5)
    for actual, expected in zip(prepare_split(), prepare_split("--no-align"), strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_a_stated_front_is_trusted(capsys):
    write_chairs([0, 0, 0, 0, 180])
    assert abs(measure_back_direction(prepare_split("--front", "-Y").points[4])) > 175
    assert abs(measure_back_direction(prepare_split().points[4])) < 5
    assert "chair 4.stl by 180" in capsys.readouterr().err


def test_shapes_are_corrected_and_excluded_by_name(capsys):
    write_chairs([0, 0, 0])
    split = prepare_split("--rotate", "Chair 1=90", "--exclude", "chair 0.stl")
    assert split.names.tolist() == ["chair 1.stl", "chair 2.stl"]
    assert list(map(measure_back_direction, split.points)) == pytest.approx([90, 0], abs=5)
    assert run_prepare("--rotate", "sofa=90") == 1
    assert "--rotate: no shape is named 'sofa'" in capsys.readouterr().err


def test_real_sizes_in_another_unit_are_corrected():
    write_chairs([0, 0, 0])
    build_chair(3).apply_scale(100).export("chairs/centimetres.stl")
    assert prepare_split().radii.max() > 40
    assert prepare_split("--real-sizes").radii.max() < 1


@pytest.mark.parametrize(("degrees", "min_overlap"), [(90, 0.97), (130, 0.5)])
def test_voxel_shapes_are_rotated(degrees, min_overlap):
    write_chairs([0] * 4)
    build_chair(0, degrees).export("chairs/rotated.stl")
    solids, sizes, _ = prepare_split("--kind=voxels")
    expected, actual = unpack_solid(solids[[0, 4]])
    assert (actual & expected).sum() > min_overlap * (actual | expected).sum()
    np.testing.assert_allclose(sizes[4], sizes[0], rtol=0.08)
