"""PLY meshes and point clouds.

The elements are decoded with numpy. trimesh rejects binary faces of mixed sizes and triangulates
polygons as fans; plyfile is several times slower on text and on lists.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import IntArray

from ..errors import ShapeDataError
from .polygons import triangulate_polygons, triangulate_strip
from .raw_shape import NO_TRIANGLES, RawShape, validate_indices
from .tokens import (
    decode_text,
    parse_columns,
    parse_count,
    parse_lists,
    slice_list,
    slice_tokens,
    split_lines,
)

BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
TYPE_CODES = {
    name: code
    for code, names in {
        "i1": ("char", "int8"),
        "u1": ("uchar", "uint8"),
        "i2": ("short", "int16"),
        "u2": ("ushort", "uint16"),
        "i4": ("int", "int32"),
        "u4": ("uint", "uint32"),
        "i8": ("int64",),
        "u8": ("uint64",),
        "f2": ("half", "float16"),
        "f4": ("float", "float32"),
        "f8": ("double", "float64"),
    }.items()
    for name in names
}
INDEX_NAMES = ("vertex_indices", "vertex_index")


class Property(NamedTuple):
    """A scalar, or a list if it has a `length_dtype`."""

    name: str
    dtype: np.dtype
    length_dtype: np.dtype | None


class Element(NamedTuple):
    """A table that the header declares."""

    name: str
    row_count: int
    properties: list[Property]


def read_ply(path: Path) -> RawShape:
    """Read the positions, faces and triangle strips of a text or binary PLY file."""
    data = path.read_bytes()
    header_end = re.search(rb"[\r\n][ \t]*end_header[ \t]*(\r*\n|\r|\Z)", data, re.IGNORECASE)
    header = decode_text(data[: header_end.start() if header_end else 1024]).lower()
    if not (header_end and re.search(r"^\s*ply\b", header, re.MULTILINE)):
        raise ShapeDataError("it is truncated, or has no header from 'ply' to 'end_header'")
    encoding, elements = _parse_header(header)
    decode_body = _decode_text_body if encoding == "ascii" else _decode_binary_body
    tables = dict(decode_body(data[header_end.end() :], elements))
    if "vertex" not in tables:
        raise ShapeDataError("it contains no points")
    vertices = tables["vertex"]
    triangles = [NO_TRIANGLES]
    if "face" in tables:
        triangles.append(triangulate_polygons(vertices, *tables["face"]))
    if "tristrips" in tables:
        triangles.append(_triangulate_strips(*tables["tristrips"]))
        validate_indices(triangles[-1], len(vertices))
    return RawShape(vertices, np.concatenate(triangles))


def _parse_header(header: str) -> tuple[str, list[Element]]:
    """Return the encoding, and the non-empty elements up to the last one that holds geometry."""
    encoding = ""
    elements: list[Element] = []
    for row in map(str.split, split_lines(header.replace("\\", "/"))):
        if row[0] == "format":
            encoding = slice_tokens(row, 1, 1)[0]
        elif row[0] == "element":
            name, count = slice_tokens(row, 1, 2)
            elements.append(Element(name, parse_count(count), []))
        elif row[0] == "property" and elements:
            elements[-1].properties.append(_parse_property(row, BYTE_ORDERS.get(encoding, "=")))
        elif elements and row[0] not in ("comment", "obj_info"):
            raise ShapeDataError(f"unknown header line {' '.join(row)[:60]!r}")
    if encoding not in BYTE_ORDERS:
        raise ShapeDataError(f"format must be one of {', '.join(BYTE_ORDERS)}, got {encoding!r}")
    elements = [element for element in elements if element.row_count]
    while elements and not _find_geometry_columns(elements[-1]):
        elements.pop()
    if names := [element.name for element in elements if not element.properties]:
        raise ShapeDataError(f"its {names[0]} element has no properties")
    return encoding, elements


def _parse_property(row: list[str], byte_order: str) -> Property:
    is_list = row[1:2] == ["list"]
    *type_names, name = slice_tokens(row, 2, 3) if is_list else slice_tokens(row, 1, 2)
    if not all(type_name in TYPE_CODES for type_name in type_names):
        raise ShapeDataError(f"unknown type in {' '.join(row)[:60]!r}")
    dtypes = [np.dtype(byte_order + TYPE_CODES[type_name]) for type_name in type_names]
    return Property(name, dtypes[-1], dtypes[0] if is_list else None)


def _find_geometry_columns(element: Element) -> list[int]:
    """Return the indices of x, y and z, or of the vertex index list; none for other elements."""
    keys = [(name, length_dtype is not None) for name, _, length_dtype in element.properties]
    if element.name == "vertex":
        if not all((axis, False) in keys for axis in "xyz"):
            raise ShapeDataError("its vertex element lacks the property x, y or z")
        return [keys.index((axis, False)) for axis in "xyz"]
    if element.name not in ("face", "tristrips"):
        return []
    lists = [index for index, (_, is_list) in enumerate(keys) if is_list]
    if not lists:
        raise ShapeDataError(f"its {element.name} element has no list of vertex indices")
    return [next((index for index in lists if keys[index][0] in INDEX_NAMES), lists[0])]


def _decode_text_body(body: bytes, elements: list[Element]) -> Iterator[tuple[str, Any]]:
    """Yield by element name: (V, 3) positions, or concatenated vertex indices and list lengths."""
    text = decode_text(body)
    remaining_lines = split_lines(re.sub(r"comment\b.*", "", text))
    for element in elements:
        lines = remaining_lines[: element.row_count]
        del remaining_lines[: element.row_count]
        if len(lines) < element.row_count:
            raise ShapeDataError(
                f"it is truncated: {len(lines)} of {element.row_count} {element.name} lines"
            )
        if not (columns := _find_geometry_columns(element)):
            continue
        preceding = element.properties[: max(columns)]
        if any(item.length_dtype is not None for item in preceding):
            lines = [_remove_list_items(line, preceding) for line in lines]
        if element.name == "vertex":
            yield element.name, parse_columns(lines, columns)
        else:
            yield element.name, parse_lists(lines, columns[0])


def _remove_list_items(line: str, properties: list[Property]) -> str:
    """Reduce each list among the leading `properties` of `line` to one token, its length."""
    row = line.split()
    for index, item in enumerate(properties):
        if item.length_dtype is not None:
            del row[index + 1 : index + 1 + len(slice_list(row, index))]
    return " ".join(row)


def _decode_binary_body(body: bytes, elements: list[Element]) -> Iterator[tuple[str, Any]]:
    """Yield the same as `_decode_text_body`."""
    offset = 0
    for element in elements:
        columns = _find_geometry_columns(element)
        starts, lengths, offset = _locate_values(body, offset, element, columns)
        values = [
            _gather_values(body, element.properties[column].dtype, starts[index], lengths[index])
            for index, column in enumerate(columns)
        ]
        if element.name == "vertex":
            yield element.name, np.column_stack(values).astype(float)
        elif columns:
            yield element.name, (values[0].astype(np.int64), lengths[0])


def _locate_values(
    body: bytes, offset: int, element: Element, columns: list[int]
) -> tuple[IntArray, IntArray, int]:
    """Find the values of the properties `columns` in the rows that start at byte `offset`.

    Returns:
        (columns, rows) byte offsets, (columns, rows) value counts, and the element's end offset.
    """
    first_starts, first_lengths, first_end = _scan_rows(body, offset, element, 1)
    row_bytes = first_end - offset
    end = offset + row_bytes * element.row_count
    # If every list is as long as in the first row, the rows need no scan.
    if end <= len(body):
        rows = np.frombuffer(body, np.uint8, end - offset, offset).reshape(-1, row_bytes)
        prefixes = [
            rows[:, start - item.length_dtype.itemsize : start]
            for item, start in zip(element.properties, first_starts[:, 0] - offset, strict=True)
            if item.length_dtype is not None
        ]
        if all((prefix == prefix[0]).all() for prefix in prefixes):
            starts = first_starts[columns] + row_bytes * np.arange(element.row_count)
            return starts, np.broadcast_to(first_lengths[columns], starts.shape), end
    starts, lengths, end = _scan_rows(body, offset, element, element.row_count)
    return starts[columns], lengths[columns], end


def _scan_rows(
    body: bytes, offset: int, element: Element, count: int
) -> tuple[IntArray, IntArray, int]:
    """Return the same as `_locate_values` for all properties, by scanning `count` rows."""
    layouts = [
        (dtype.itemsize, 0, False)
        if length_dtype is None
        else (dtype.itemsize, length_dtype.itemsize, length_dtype.str[0] == ">")
        for _, dtype, length_dtype in element.properties
    ]
    spans = []
    for index in range(count):
        for item_bytes, prefix_bytes, is_big_endian in layouts:
            prefix = body[offset : offset + prefix_bytes]
            length = int.from_bytes(prefix, "big" if is_big_endian else "little") if prefix else 1
            spans += [offset + prefix_bytes, length]
            offset += prefix_bytes + length * item_bytes
        if offset > len(body):
            raise ShapeDataError(
                f"it is truncated: {index} of {element.row_count} {element.name} rows"
            )
    starts, lengths = np.reshape(spans, (count, len(layouts), 2)).T
    return starts, lengths, offset


def _gather_values(body: bytes, dtype: np.dtype, starts: IntArray, lengths: IntArray) -> Any:
    """Concatenate the `lengths[i]` values of `dtype` at each byte offset `starts[i]`."""
    value_at_byte: Any = np.ndarray(max(len(body) - dtype.itemsize + 1, 0), dtype, body, strides=1)
    first_indices = np.cumsum(lengths) - lengths
    offsets = np.repeat(starts - dtype.itemsize * first_indices, lengths)
    return value_at_byte[offsets + dtype.itemsize * np.arange(len(offsets))]


def _triangulate_strips(indices: IntArray, sizes: IntArray) -> IntArray:
    """Triangulate strips, in which the index -1 starts a new strip."""
    triangles = triangulate_strip(np.insert(indices, np.cumsum(sizes), -1))
    return triangles[(triangles != -1).all(1)]
