import numpy as np
import pytest
from sample_shapes import (
    BOX,
    CORNERS,
    QUADS,
    assert_is_box,
    assert_rejected,
    build_obj,
    build_off,
    build_ply,
    build_ply_header,
    encode_binary_ply,
    encode_lines,
    format_rows,
    measure_area,
    read_single_shape,
)
from scipy.spatial.transform import Rotation

OBJ = build_obj(CORNERS, QUADS)
OFF = build_off(CORNERS, QUADS)
PLY = build_ply(CORNERS, QUADS)
TEXT_STL = BOX.export(file_type="stl_ascii").splitlines()
MIXED_FACES = [(0, 1, 3), *QUADS[1:], (0, 3, 2)]
BOX_FILES = {
    "joined_header.off": ["OFF8 6 0", *OFF[2:]],
    "comments.OFF": ["# a box", "OFF", "", "8 7 0 # counts", *OFF[2:], "", "3 0 0 1 255 0 0"],
    "map_coordinates.off": build_off(np.add(CORNERS, 1e11), QUADS),
    "normals.obj": [
        *OBJ[:8],
        "vn 1.#QNAN 0",
        *format_rows("f {}//1 {}//1 {}//1 {}//1", np.add(QUADS, 1)),
    ],
    "relative.obj": ["mtllib missing.mtl", *build_obj(CORNERS, np.subtract(QUADS, 9)), "v 0 0 0"],
    "degenerate_faces.obj": [*OBJ[:8], "f 1 2", "f", "l 1 2", "f 1 1 1", *OBJ[8:], "\0\0"],
    "final_edge.obj": [*OBJ, "f 1 2", ""],
    "continued.obj": ["# C:\\models\\", *OBJ[:-1], "f 2 6 \\", "8 4"],
    "colours.obj": [*format_rows("\tv  {},0 {},0 {},0 1 0 0", CORNERS), *OBJ[8:]],
    "plain.ply": PLY,
    "comments.ply": [PLY[0], "comment größe", "", "Made by a scanner", *PLY[1:12], "", *PLY[12:]],
    "mixed_faces.ply": build_ply(CORNERS, [*MIXED_FACES, (0, 1), ()]),
    "decimal_comma.ply": [*PLY[:9], *format_rows("{},25 {},25 {},25", CORNERS), *PLY[17:]],
    "float_indices.ply": [*PLY[:17], *format_rows("4 {}.0 {}.0 {}.0 {}.0 ", QUADS)],
    "absent_edges.ply": [*PLY[:8], "element edge 2", "property int vertex1", *PLY[8:]],
    "face_properties.ply": [
        *PLY[:7],
        "property uint8 flags",
        "property list uint8 float32 texcoord",
        "property list uint8 int32 vertex_index",
        *PLY[8:17],
        *format_rows("7 2 0.5 0.5 4 {} {} {} {}", QUADS),
    ],
    "strips.ply": [
        *PLY[:6],
        "element tristrips 1",
        "property list int int vertex_indices",
        *PLY[8:17],
        "30 " + " ".join(format_rows("{0} {1} {3} {2} -1", QUADS)),
    ],
    "text.stl": TEXT_STL,
    "upper_case.stl": [line.upper() for line in TEXT_STL],
}
ARCH = [(0, 0), (1, 0), (1, 2), (3, 2), (3, 0), (4, 0), (4, 3), (2, 3), (0, 3)]
DART = [(0, 0), (2, 1), (4, 0), (2, 3)]
KEYHOLE = [(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", BOX_FILES)
def test_irregular_text_gives_the_same_box(name, newline, tmp_path):
    assert_is_box(read_single_shape(tmp_path / name, encode_lines(BOX_FILES[name], newline)))


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("faces", [QUADS, MIXED_FACES, MIXED_FACES[1:] + MIXED_FACES[:1]])
def test_binary_ply_may_mix_face_sizes_and_have_trailing_bytes(faces, byte_order, tmp_path):
    content = encode_binary_ply(CORNERS, faces, byte_order) + b"\n" * 20
    assert_is_box(read_single_shape(tmp_path / "box.ply", content))


def test_binary_stl_may_start_with_solid_and_have_trailing_bytes(tmp_path):
    content = b"solid" + BOX.export(file_type="stl")[5:] + b"\0\0"
    assert_is_box(read_single_shape(tmp_path / "box.stl", content))


@pytest.mark.parametrize(("outline", "expected_area"), [(ARCH, 8), (DART, 4), (KEYHOLE, 8)])
@pytest.mark.parametrize(
    ("suffix", "build"),
    [("obj", build_obj), ("off", build_off), ("ply", build_ply), ("ply", encode_binary_ply)],
)
def test_concave_polygons_keep_their_area(outline, expected_area, suffix, build, tmp_path):
    vertices = Rotation.from_rotvec((1, 2, 3)).apply(np.pad(outline, ((0, 0), (0, 1))))
    polygons = [np.roll(range(len(outline)), shift) for shift in range(len(outline))]
    polygons += [polygon[::-1] for polygon in polygons]
    shape = read_single_shape(tmp_path / f"outline.{suffix}", build(vertices, polygons))
    assert measure_area(shape) == pytest.approx(expected_area * len(polygons), rel=1e-5)


def test_obj_faces_with_invalid_indices_are_dropped_with_a_warning(tmp_path):
    shape = read_single_shape(tmp_path / "box.obj", [*OBJ, "f 1 2 99", "f 0 1 2"])
    assert_is_box(shape)
    assert shape.warnings == ("dropped 2 of 8 faces, with a vertex index outside 1 to 8",)


INVALID_FILES = {
    "empty.obj": (b"", "empty"),
    "truncated.obj": ([*OBJ[:-1], "f 1 2"], "truncated"),
    "short_vertex.obj": (["v 1 2", *OBJ], "'v 1 2' is truncated"),
    "zero_based.obj": (build_obj(CORNERS, np.subtract(QUADS, 1)), "start at 0"),
    "thousands.obj": (["v 1,234 0.5 0", *OBJ], "'1,234' has a comma"),
    "nurbs.obj": ([*OBJ[:8], "surf 0 1 0 1 1 2 3 4"], "free-form"),
    "utf16.obj": ("\n".join(OBJ).encode("utf-16"), "UTF-16"),
    "truncated.off": (OFF[:-2], "truncated: 12 of 14 lines"),
    "one_based.off": (build_off(CORNERS, np.add(QUADS, 1)), "vertex index 8, with 8 vertices"),
    "truncated.stl": (BOX.export(file_type="stl")[:-30], "truncated"),
    "truncated_text.stl": (TEXT_STL[:-9], "truncated"),
    "truncated.ply": (encode_binary_ply(CORNERS, QUADS)[:-3], "truncated: 5 of 6 face rows"),
    "truncated_text.ply": (PLY[:-1], "truncated: 5 of 6 face lines"),
    "misspelt.ply": ([*PLY[:6], "elment face 6", *PLY[7:]], "unknown header line"),
    "huge_count.ply": ([*build_ply_header(10**12, 0, "binary_big_endian"), ""], "truncated"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_files_are_rejected_with_their_cause(name, tmp_path):
    assert_rejected(tmp_path / name, *INVALID_FILES[name])
