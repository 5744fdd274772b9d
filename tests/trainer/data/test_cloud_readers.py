import h5py
import numpy as np
import pypcd4
import pytest
from sample_shapes import (
    CLOUD,
    assert_rejected,
    encode_lines,
    format_rows,
    read_single_shape,
)

from trainer.data.readers.dispatch import read_shapes

CSV_ROWS = format_rows("{},{},{}", CLOUD)
XYZ_ROWS = format_rows("{} {} {}", CLOUD)
PCD_HEADER = ["VERSION .5", "FIELDS rgb x y z", "SIZE 4 4 4 4", "TYPE U F F F", "WIDTH 60"]
PCD = [*PCD_HEADER, "POINTS 60", "DATA ascii", *format_rows("7  {}\t{} {} ", CLOUD)]
CLOUD_FILES = {
    "vertices.obj": format_rows("v {} {} {}", CLOUD),
    "normals.xyz": format_rows("{} {} {} 0 0 1", CLOUD),
    "plain.txt": CSV_ROWS,
    "titled.txt": ["Scan 3 of 5", "", *XYZ_ROWS],
    "cloudcompare.txt": ["//X Y Z", "60", *XYZ_ROWS],
    "two_scans.pts": ["20", *XYZ_ROWS[:20], "40", *XYZ_ROWS[20:]],
    "named.csv": ["\ufeffid,Z,X,Y", "", *format_rows("7,{2},{0},{1}", CLOUD)],
    "units.csv": ["x,y,z", "m,m,m", *CSV_ROWS],
    "pandas.csv": ["0,1,2", *CSV_ROWS],
    "größe.csv": ["x;y;z", *(row.replace(",", ";").replace(".", ",") for row in CSV_ROWS)],
    "decimal_comma.xyz": [row.replace(".", ",") for row in XYZ_ROWS],
    "label.csv": ["x,y,z,label", *format_rows("{},{},{},left front leg", CLOUD)],
    "punctuated_label.csv": format_rows('{},{},{},"leg; left, front | 2"', CLOUD),
    "multiline_label.csv": format_rows('"leg #2\n3,4,5",{},{},{}', CLOUD),
    "leading_label.csv": format_rows("left leg,{},{},{}", CLOUD),
    "label.xyz": [f"{XYZ_ROWS[0]} left front leg", *(f"{row} seat" for row in XYZ_ROWS[1:])],
    "old.pcd": PCD,
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", CLOUD_FILES)
def test_irregular_text_gives_the_same_cloud(name, newline, tmp_path):
    shape = read_single_shape(tmp_path / name, encode_lines(CLOUD_FILES[name], newline))
    assert np.array_equal(shape.vertices, CLOUD)


@pytest.mark.parametrize("row", [",1.5,2.5", "#N/A,1.5,2.5", "1.5,2.5", "1.5,x,2.5", "1.5,,"])
@pytest.mark.parametrize("header", [[], ["x,y,z"], ["Scan 3", "X (m),Y (m),Z (m)"]])
def test_a_damaged_first_row_is_reported(header, row, tmp_path):
    assert_rejected(tmp_path / "a.csv", [*header, row, *CSV_ROWS], f"line {len(header) + 1} ")


INVALID_FILES = {
    "no_numbers.csv": (["x,y,z", "n/a,n/a,n/a", *CSV_ROWS], "line 2 "),
    "missing_x.csv": (["x,y,z,part", ",1,2,seat", *(f"{row},leg" for row in CSV_ROWS)], "line 2 "),
    "shifted.xyz": (["1 2 3 255"] * 9 + ["2 3 255"], "line 10 "),
    "thousands.txt": (["1\t2\t3", *["1 234\t2 345\t6"] * 9], "line 2 .*'1 234'"),
    "thousands.csv": (["1.5;2;3", "1,234.5;2;3"], "line 2 .*thousands separator"),
    "row_index.csv": ([f"{index},{row}" for index, row in enumerate(CSV_ROWS)], "row index"),
    "truncated.pts": (["61", *XYZ_ROWS], "truncated: 60 of 61"),
    "truncated.pcd": (PCD[:-1], "truncated: 59 of 60"),
    "notes.txt": (["These are scans of chairs."], "three numbers"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_files_are_rejected_with_their_cause(name, tmp_path):
    assert_rejected(tmp_path / name, *INVALID_FILES[name])


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd_in_each_encoding(encoding, tmp_path):
    points = np.tile(CLOUD, (5, 1))
    pypcd4.PointCloud.from_xyz_points(points).save(tmp_path / "a.pcd", pypcd4.Encoding(encoding))
    assert read_single_shape(tmp_path / "a.pcd").vertices == pytest.approx(points, abs=1e-6)


def test_numpy_arrays_hold_one_cloud_or_a_stack(tmp_path):
    np.save(tmp_path / "a.npy", CLOUD.T)
    np.savez(tmp_path / "b.npz", train=[CLOUD, CLOUD], test=[CLOUD])
    assert np.array_equal(read_single_shape(tmp_path / "a.npy").vertices, CLOUD)
    assert [shape.split for shape in read_shapes(tmp_path / "b.npz")] == ["train", "train", "test"]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [((256, 1024), 1024), ((1024, 2048, 4096), 2048), ((2000, 4096, 8192), 4096)],
)
def test_hdf5_uses_the_best_poisson_resolution(sizes, expected, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_group("metadata")
        for size in sizes:
            file[f"poisson_{size}"] = np.zeros((2, size, 3))
    assert [len(shape.vertices) for shape in read_shapes(tmp_path / "a.h5")] == [expected] * 2
