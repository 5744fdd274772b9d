import io

import h5py
import numpy as np
import pytest
from sample_shapes import (
    BOX,
    CLOUD,
    CORNERS,
    QUADS,
    assert_prepared_size,
    build_obj,
    build_off,
    build_ply,
    encode_binary_ply,
    encode_lines,
    format_rows,
    write_file,
)

from trainer.data.prepare import load_set


def encode_hdf5(points):
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        file.create_dataset("points", data=points, compression="gzip")
    return stream.getvalue()


def encode_numpy(save, points):
    stream = io.BytesIO()
    save(stream, points)
    return stream.getvalue()


POINT_ROWS = format_rows("{:.2f} {:.2f} {:.2f}", CLOUD[:20])
PCD_HEADER = ["FIELDS x y z", "SIZE 4 4 4", "TYPE F F F", "WIDTH 20", "POINTS 20", "DATA ascii"]
VALID_FILES = {
    "a.off": encode_lines(build_off(CORNERS, QUADS)),
    "a.obj": encode_lines(build_obj(CORNERS, QUADS)),
    "text.ply": encode_lines(build_ply(CORNERS, QUADS)),
    "binary.ply": encode_binary_ply(CORNERS, QUADS),
    "a.stl": BOX.export(file_type="stl_ascii").encode(),
    "a.glb": BOX.export(file_type="glb"),
    "a.csv": encode_lines(["id,Z,X,Y", *format_rows("7,{2:.2f},{0:.2f},{1:.2f}", CLOUD[:20])]),
    "a.pts": encode_lines(["20", *POINT_ROWS]),
    "a.pcd": encode_lines([*PCD_HEADER, *POINT_ROWS]),
    "a.npy": encode_numpy(np.save, CLOUD[:9]),
    "a.npz": encode_numpy(np.savez, CLOUD[:9]),
    "a.h5": encode_hdf5(CLOUD),
}


@pytest.mark.parametrize("kind", ["points", "voxels"])
@pytest.mark.parametrize("name", VALID_FILES)
def test_mangled_files_are_read_or_skipped_but_never_crash(name, kind, tmp_path, caplog):
    generator = np.random.default_rng(0)
    for index in range(20):
        data = bytearray(VALID_FILES[name])
        for position in generator.integers(len(data), size=2):
            data[position] = generator.choice(list(b'09-e \n#/,"\xff'))
        write_file(tmp_path / f"{index}{name}", bytes(data))
    BOX.export(tmp_path / "valid.stl")
    shapes = load_set(tmp_path, kind=kind).splits["train"]
    shapes.validate_arrays()
    assert len(shapes.names) + caplog.text.count("Skipped ") == 21


@pytest.mark.parametrize("error_type", [NameError, ValueError, IndexError])
def test_a_bug_in_a_reader_is_not_reported_as_a_damaged_file(error_type, tmp_path, monkeypatch):
    def raise_error(text):
        raise error_type("a bug")

    monkeypatch.setattr("trainer.data.readers.text.parse_table", raise_error)
    with pytest.raises(error_type, match="a bug"):
        load_set(write_file(tmp_path / "a.csv", VALID_FILES["a.csv"]))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.ply", encode_binary_ply([*CLOUD, (np.nan, 0, 0)], []), "1 of 61 points"),
        ("a.xyz", ["-1.#IND00 0 0", "0 inf 0", *POINT_ROWS], "2 of 22 points"),
        ("a.off", build_off([*CORNERS, (np.nan, 0, 0)], [*QUADS, (0, 1, 8)]), "1 of 13 triangles"),
    ],
)
def test_non_finite_coordinates_are_dropped_with_a_warning(
    name, content, expected, tmp_path, caplog
):
    assert_prepared_size(write_file(tmp_path / name, content), [1, 2, 4])
    assert f"Warning: {name}: dropped {expected}" in caplog.text


def test_a_two_sided_face_gets_no_more_points_than_a_one_sided_face(tmp_path):
    triangles = [(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (0, 1))]
    faces = [(0, 1, 2), (3, 4, 5), *[(5, 4, 3), (4, 5, 3)] * 20]
    path = write_file(tmp_path / "a.off", build_off(triangles, faces))
    heights = load_set(path).splits["train"].points[0, :, 2]
    assert (heights > 0).mean() == pytest.approx(0.5, abs=0.03)


def test_unusable_shapes_are_named_and_counted(tmp_path, caplog):
    write_file(tmp_path / "a.xyz", ["nan 0 0"] * 20)
    write_file(tmp_path / "b.off", build_off([(0, 0, 0), (1, 1, 1), (2, 2, 2)], [(0, 1, 2)]))
    write_file(tmp_path / "c.xyz", POINT_ROWS[:3])
    np.save(tmp_path / "d.npy", [CLOUD, np.ones_like(CLOUD)])
    assert load_set(tmp_path).splits["train"].names.tolist() == ["d.npy[0]"]
    assert caplog.messages == [
        "Skipped a.xyz: 20 of 20 points have coordinates that are not finite",
        "Skipped b.off: all its faces have zero area",
        "Skipped c.xyz: it has no faces and 3 points; a cloud needs at least 8",
        "Skipped d.npy[1]: its extent must be above 0 and below 1e+30, got 0",
        "Read 1 shapes (1 train); skipped 4",
    ]
