"""Shapes with known measurements, and functions that measure what the readers return."""

import numpy as np
import pytest
import trimesh

from trainer.data.errors import ShapeDataError
from trainer.data.prepare import load_set
from trainer.data.readers.dispatch import read_shapes

BOX_SIZE = (1, 2, 4)
BOX_AREA = 28
BOX = trimesh.creation.box(BOX_SIZE)
CORNERS = [(x, y, z) for x in (0, 1) for y in (0, 2) for z in (0, 4)]
QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
CLOUD = np.concatenate([BOX.vertices + 1e-3, trimesh.sample.sample_surface(BOX, 52, seed=0)[0]])


def format_rows(template, rows):
    return [template.format(*row) for row in rows]


def encode_lines(lines, newline="\n"):
    return newline.join(lines).encode()


def build_off(vertices, polygons):
    faces = [" ".join(map(str, (len(polygon), *polygon))) for polygon in polygons]
    return ["OFF", f"{len(vertices)} {len(faces)} 0", *format_rows("{} {} {}", vertices), *faces]


def build_obj(vertices, polygons):
    faces = ["f " + " ".join(str(index + 1) for index in polygon) for polygon in polygons]
    return [*format_rows("v {} {} {}", vertices), *faces]


def build_ply_header(vertex_count, face_count, encoding="ascii"):
    return [
        "ply",
        f"format {encoding} 1.0",
        f"element vertex {vertex_count}",
        *format_rows("property float {}", "xyz"),
        f"element face {face_count}",
        "property list uchar int vertex_indices",
        "end_header",
    ]


def build_ply(vertices, polygons):
    return [*build_ply_header(len(vertices), len(polygons)), *build_off(vertices, polygons)[2:]]


def encode_binary_ply(vertices, polygons, byte_order="<"):
    encoding = "binary_little_endian" if byte_order == "<" else "binary_big_endian"
    header = encode_lines([*build_ply_header(len(vertices), len(polygons), encoding), ""])
    faces = [bytes([len(p)]) + np.array(p, f"{byte_order}i4").tobytes() for p in polygons]
    return header + np.array(vertices, f"{byte_order}f4").tobytes() + b"".join(faces)


def write_file(path, content):
    """Write bytes, or a list of lines, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else encode_lines(content))
    return path


def read_single_shape(path, content=None):
    (shape,) = read_shapes(path if content is None else write_file(path, content))
    return shape


def assert_rejected(path, content, message):
    with pytest.raises(ShapeDataError, match=message):
        read_single_shape(path, content)


def measure_area(shape):
    return trimesh.triangles.area(shape.vertices[shape.triangles]).sum()


def measure_size(shape):
    return np.ptp(shape.vertices, axis=0)


def assert_is_box(shape):
    assert measure_size(shape) == pytest.approx(BOX_SIZE, rel=1e-3)
    assert measure_area(shape) == pytest.approx(BOX_AREA, rel=1e-3)


def assert_prepared_size(path, expected, **options):
    clouds = load_set(path, **options).splits["train"]
    assert clouds.points.shape[1:] == (2048, 3)
    actual = np.ptp(clouds.points[0].astype(float), axis=0) * clouds.radii[0]
    assert actual == pytest.approx(expected, rel=0.02)


def load_names(path, **options):
    splits = load_set(path, **options).splits
    return {split: shapes.names.tolist() for split, shapes in splits.items()}
