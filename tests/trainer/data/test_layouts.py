import h5py
import numpy as np
import pytest
from sample_shapes import BOX, CLOUD, assert_prepared_size, load_names, write_file


def export_boxes(root, *names):
    for name in names:
        BOX.export(write_file(root / name, b""))


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [("stl", [1, 2, 4]), ("ply", [1, 2, 4]), ("obj", [1, 4, 2]), ("glb", [1, 4, 2])],
)
def test_each_format_has_a_default_up_axis(suffix, expected, tmp_path):
    export_boxes(tmp_path, f"box.{suffix}")
    assert_prepared_size(tmp_path, expected)
    assert_prepared_size(tmp_path, [1, 2, 4], up="Z")


def test_modelnet_has_splits_classes_and_headings(tmp_path):
    export_boxes(tmp_path, "sofa/train/sofa_0001.off", "chair/test/chair_0002.off")
    assert load_names(tmp_path, categories=["chair"]) == {"test": ["chair/test/chair_0002.off"]}
    assert_prepared_size(tmp_path, [2, 1, 4])


@pytest.mark.parametrize("kind", ["points", "voxels"])
def test_shapenet_has_listed_splits_and_one_shape_per_model(kind, tmp_path, caplog):
    names = [f"03001627/{model_id}/models/model_normalized.obj" for model_id in ("aa", "bb")]
    export_boxes(tmp_path, *names)
    binvox = b"#binvox 1\ndim 4 4 4\ndata\n\x01\x40"
    write_file((tmp_path / names[0]).with_suffix(".solid.binvox"), binvox)
    write_file(tmp_path / "all.csv", ["id,modelId,split", "1,aa,train", "2,bb,val"])
    assert load_names(tmp_path, kind=kind) == {"train": names[:1], "val": names[1:]}
    assert "skipped 0" in caplog.text


def test_a_shape_in_several_formats_is_read_once(tmp_path, caplog):
    export_boxes(tmp_path, "a.stl", "a.obj", "a.glb", "other/a.stl", "b.stl")
    export_boxes(tmp_path, "OBJ/c.obj", "STL format/c.stl", "stls/c.stl")
    write_file(tmp_path / "b.glb", b"glTF")
    assert sorted(load_names(tmp_path)["train"]) == ["OBJ/c.obj", "a.glb", "b.stl", "other/a.stl"]
    report = caplog.text
    assert "Skipped b.glb" in report
    assert "Ignored 4 files" in report


def test_unsupported_files_are_reported_and_auxiliary_files_are_not(tmp_path, caplog):
    export_boxes(tmp_path, "a.stl")
    for name in "b.3ds", "c.dae", "d.binvox", "a.mtl", "wood.JPG", "README.txt", "LICENSE":
        write_file(tmp_path / name, b"content")
    assert load_names(tmp_path) == {"train": ["a.stl"]}
    assert caplog.messages == [
        "Skipped b.3ds: the suffix '.3ds' is not a supported format",
        "Skipped c.dae: the suffix '.dae' is not a supported format",
        "Skipped d.binvox: it contains voxels; pass --kind voxels",
        "Read 1 shapes (1 train); skipped 3",
    ]


def test_occupancy_networks_gives_one_upright_cloud(tmp_path):
    directory = write_file(tmp_path / "04379243" / "train.lst", ["a1"]).with_name("a1")
    directory.mkdir()
    np.savez(directory / "pointcloud.npz", points=CLOUD, normals=CLOUD)
    np.savez(directory / "points.npz", points=CLOUD, occupancies=np.zeros(8, np.uint8))
    assert load_names(tmp_path) == {"train": ["04379243/a1/pointcloud.npz"]}
    assert_prepared_size(tmp_path, [1, 4, 2])


def test_modelnet40_hdf5_keeps_its_splits_and_labels(tmp_path):
    for split in "train", "test":
        with h5py.File(tmp_path / f"ply_data_{split}0.h5", "w") as file:
            file["data"] = [CLOUD, CLOUD]
            file["label"] = np.uint8([[0], [8]])
    assert load_names(tmp_path, categories=["8"]) == {
        "train": ["8/ply_data_train0.h5[1]"],
        "test": ["8/ply_data_test0.h5[1]"],
    }
    assert_prepared_size(tmp_path, [1, 4, 2])


def test_a_file_name_is_no_split_without_a_training_file(tmp_path):
    np.save(tmp_path / "test_1.npy", CLOUD)
    assert load_names(tmp_path) == {"train": ["test_1.npy"]}
