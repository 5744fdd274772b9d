import numpy as np
import pytest
from sample_shapes import BOX, write_file

from spgan_addon.core import SpganError
from spgan_addon.core.common.container import StoredFormat
from trainer.data import shape_set
from trainer.data.prepare import load_set

VERSION_2_KEYS = "real_sizes tag_names tag_keys tag_values"
COMMON_KEYS = f"spgan_set_version kind data terms val val_names test test_names {VERSION_2_KEYS}"
STORED_KEYS = {
    "points": f"{COMMON_KEYS} points points_radii points_names val_radii test_radii",
    "voxels": f"{COMMON_KEYS} solids solids_sizes solids_names val_sizes test_sizes",
}


def write_set(directory, kind):
    for split in "train", "val", "test":
        write_file(directory / split / "box.stl", BOX.export(file_type="stl"))
    shapes = load_set(directory, kind=kind)
    shapes.write_file(directory / "set.npz")
    return shapes, directory / "set.npz"


def replace_arrays(path, changes):
    """Rewrite the archive with `changes`, in which None deletes an array."""
    with np.load(path) as archive:
        arrays = dict(archive) | changes
    np.savez(path, **{key: array for key, array in arrays.items() if array is not None})


@pytest.mark.parametrize("kind", STORED_KEYS)
def test_a_set_has_exactly_the_released_keys_and_reads_back(kind, tmp_path):
    expected, path = write_set(tmp_path, kind)
    with np.load(path) as archive:
        assert set(archive) == set(STORED_KEYS[kind].split())
        assert archive["spgan_set_version"] == 2
    np.testing.assert_equal(load_set(path).splits, expected.splits)


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("points", {"spgan_set_version": 3}, "format 3.*upgrade"),
        ("points", {"spgan_set_version": 0}, "invalid version 0"),
        ("points", {"spgan_set_version": "one"}, "cannot have dtype"),
        ("points", {"kind": "meshes"}, "kind must be points or voxels"),
        ("points", {"points_radii": [np.nan]}, "radii must be finite and positive, got nan"),
        ("points", {"test_radii": [np.inf]}, "radii must be finite and positive, got inf"),
        ("points", {"val_radii": [0.0]}, "radii must be finite and positive, got 0"),
        ("points", {"points": np.full((1, 2048, 3), np.nan)}, "points must be finite"),
        ("points", {"points_names": ["a", "b"]}, r"points must have shape \(2, 2048, 3\)"),
        ("points", {"tag_keys": ["legs"]}, r"tag_values must have shape \(0, 1\)"),
        ("points", {"real_sizes": "no"}, "real_sizes cannot have dtype"),
        ("points", {"val": None}, "'val' is missing"),
        ("voxels", {"solids_sizes": [[1, np.nan, 1]]}, "sizes must be finite"),
        ("voxels", {"solids": np.ones((1, 64, 64), np.uint8)}, "dtype uint64"),
    ],
)
def test_an_invalid_set_is_rejected_with_its_cause(kind, changes, message, tmp_path):
    _, path = write_set(tmp_path, kind)
    replace_arrays(path, changes)
    with pytest.raises(SpganError, match=f"set.npz: .*{message}"):
        load_set(path)


def test_a_version_1_set_has_one_scale_and_no_tags(tmp_path):
    _, path = write_set(tmp_path, "points")
    replace_arrays(path, dict.fromkeys(VERSION_2_KEYS.split()) | {"spgan_set_version": 1})
    shapes = load_set(path)
    assert not shapes.has_real_sizes and shapes.tags == {}


def test_an_older_set_goes_through_each_migration_in_order(tmp_path, monkeypatch):
    assert list(shape_set.SET_FORMAT.migrations) == list(range(1, shape_set.SET_FORMAT.version))
    _, path = write_set(tmp_path, "points")
    replace_arrays(path, {"spgan_set_version": 1})
    migrations = {
        1: lambda _, arrays: arrays.update(data="first"),
        2: lambda _, arrays: arrays.update(data=arrays["data"] + " second"),
    }
    monkeypatch.setattr(shape_set, "SET_FORMAT", StoredFormat("set", 3, migrations))
    assert load_set(path).data == "first second"
