"""OFF, OBJ and STL meshes.

OFF and OBJ are parsed here, because trimesh triangulates concave polygons as fans and accepts a
truncated OFF file.
"""

import io
import re
from pathlib import Path

import numpy as np

from spgan_addon.core.common.array_types import FloatArray, IntArray

from ..errors import ShapeDataError, translate_parser_errors
from .polygons import triangulate_polygons
from .raw_shape import RawShape
from .tokens import (
    decode_text,
    parse_columns,
    parse_count,
    parse_integers,
    parse_lists,
    slice_tokens,
    split_lines,
)

STL_HEADER_BYTES = 84
STL_TRIANGLE_BYTES = 50


def read_off(path: Path) -> RawShape:
    """Read a text OFF file. Colours, normals and texture coordinates are ignored."""
    first_line, *lines = split_lines(decode_text(path.read_bytes())) or [""]
    # In ModelNet, the counts often follow the keyword on the same line.
    header = re.fullmatch(r"\s*(?:ST)?C?N?OFF(.*)", first_line, re.IGNORECASE)
    if not header:
        raise ShapeDataError(f"expected the keyword OFF, got {first_line[:40]!r}")
    counts = header[1].split() or (lines.pop(0).split() if lines else ["OFF"])
    vertex_count, face_count = map(parse_count, slice_tokens(counts, 0, 2))
    line_count = vertex_count + face_count
    if len(lines) < line_count:
        raise ShapeDataError(f"it is truncated: {len(lines)} of {line_count} lines")
    vertices = parse_columns(lines[:vertex_count], (0, 1, 2))
    indices, sizes = parse_lists(lines[vertex_count:line_count])
    return RawShape(vertices, triangulate_polygons(vertices, indices, sizes))


def read_obj(path: Path) -> RawShape:
    """Read the `v` and `f` statements of an OBJ file. With no faces, it is a point cloud."""
    vertex_lines: list[str] = []
    index_tokens: list[str] = []
    sizes: list[int] = []
    preceding_counts: list[int] = []
    other_keywords = set()
    text = decode_text(path.read_bytes()).lower()
    lines = split_lines(text)
    for line in lines:
        keyword, *values = line.split()
        if keyword == "v":
            vertex_lines.append(line)
        elif keyword == "f":
            index_tokens += [value.partition("/")[0] for value in values]
            sizes.append(len(values))
            preceding_counts.append(len(vertex_lines))
        else:
            other_keywords.add(keyword)
    vertices = parse_columns(vertex_lines, (1, 2, 3))
    if not sizes:
        if "surf" in other_keywords:
            raise ShapeDataError("it has only free-form surfaces; export it as polygons")
        return RawShape(vertices)
    # Exporters write faces of two vertices, but an unterminated one means a truncated file.
    if keyword == "f" and not text.endswith("\n"):
        slice_tokens(lines[-1].split(), 1, 3)
    indices = parse_integers(index_tokens)
    if indices.min() == 0 and indices.max() == len(vertices) - 1:
        raise ShapeDataError("its vertex indices start at 0; in OBJ they must start at 1")
    # A negative index is relative to the vertices that precede its face.
    indices = np.where(indices < 0, indices + np.repeat(preceding_counts, sizes), indices - 1)
    return _build_obj_shape(vertices, indices, np.array(sizes))


def _build_obj_shape(vertices: FloatArray, indices: IntArray, sizes: IntArray) -> RawShape:
    """Triangulate the faces. As in Blender, those with an index out of range are dropped."""
    face_indices = np.repeat(np.arange(len(sizes)), sizes)
    is_valid = np.ones(len(sizes), bool)
    is_valid[face_indices[(indices < 0) | (indices >= len(vertices))]] = False
    triangles = triangulate_polygons(vertices, indices[is_valid[face_indices]], sizes[is_valid])
    if is_valid.all():
        return RawShape(vertices, triangles)
    description = f"{(~is_valid).sum()} of {len(sizes)} faces"
    cause = f"a vertex index outside 1 to {len(vertices)}"
    if not len(triangles):
        raise ShapeDataError(f"{description} have {cause}")
    return RawShape(vertices, triangles, warnings=(f"dropped {description}, with {cause}",))


def read_stl(path: Path) -> RawShape:
    """Read a binary or text STL file."""
    # Importing trimesh takes longer than reading most small sets.
    from trimesh.exchange.stl import load_stl_binary

    data = path.read_bytes()
    triangle_count = int.from_bytes(data[STL_HEADER_BYTES - 4 : STL_HEADER_BYTES], "little")
    byte_count = STL_HEADER_BYTES + STL_TRIANGLE_BYTES * triangle_count
    # Read as a count, four characters of text exceed the size of any accepted file.
    if triangle_count and len(data) >= byte_count:
        with translate_parser_errors("STL"):
            vertices = load_stl_binary(io.BytesIO(data[:byte_count]))["vertices"]
    elif b"endsolid" in data[-1024:].lower():
        lines = re.findall(r"\n[ \t]*(vertex\s.*)", decode_text(data).lower())
        vertices = parse_columns(lines, (1, 2, 3))
    else:
        raise ShapeDataError("it is truncated, or not an STL file in binary or UTF-8")
    if len(vertices) % 3:
        raise ShapeDataError(f"expected 3 vertices per facet, got {len(vertices)} in all")
    return RawShape(vertices, np.arange(len(vertices)).reshape(-1, 3))
