"""Point Cloud Library (PCD) files, through pypcd4."""

import io
import re
from pathlib import Path

import numpy as np

from ..errors import ShapeDataError, translate_parser_errors
from .raw_shape import RawShape
from .tokens import decode_text, parse_columns, split_lines


def read_pcd(path: Path) -> RawShape:
    """Read the fields x, y and z of an ascii, binary or binary_compressed PCD file."""
    # Importing pypcd4 takes longer than reading most small sets.
    from pypcd4 import Encoding, MetaData, PointCloud

    data = path.read_bytes()
    data_line = re.search(rb"[\r\n][ \t]*DATA[ \t]+\w+[ \t]*(\r*\n|\r)", data, re.IGNORECASE)
    header = _normalise_header(decode_text(data[: data_line.end() if data_line else 1024]))
    if not data_line:
        raise ShapeDataError("it is truncated, or its header has no DATA line")
    body = data[data_line.end() :]
    with translate_parser_errors("PCD"):
        metadata = MetaData.parse_header(header)
        fields = metadata.build_dtype().names or ()
    if not {"x", "y", "z"} <= set(fields):
        raise ShapeDataError(f"expected the fields x, y and z, got {' '.join(metadata.fields)}")
    if metadata.data == Encoding.ASCII:
        # pypcd4 accepts only single spaces between values.
        columns = [fields.index(axis) for axis in "xyz"]
        points = parse_columns(split_lines(decode_text(body)), columns)
    else:
        stream = io.BytesIO("\n".join([*header, ""]).encode() + body)
        with translate_parser_errors("PCD"):
            records = PointCloud.from_fileobj(stream).pc_data  # type: ignore[arg-type]
        points = np.column_stack([records[axis] for axis in "xyz"])
    if len(points) < metadata.points:
        raise ShapeDataError(f"it is truncated: {len(points)} of {metadata.points} points")
    return RawShape(points)


def _normalise_header(text: str) -> list[str]:
    """Return the header lines as pypcd4 requires them: with COUNT, and with no older VERSION."""
    entries = {row[0].upper(): row[1:] for row in map(str.split, split_lines(text))}
    entries = {"COUNT": ["1"] * len(entries.get("FIELDS", ()))} | entries
    entries.pop("VERSION", None)
    return [
        f"{key} {' '.join(values) if key == 'TYPE' else ' '.join(values).lower()}"
        for key, values in entries.items()
    ]
