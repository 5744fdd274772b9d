"""Point clouds in delimited text: XYZ, PTS, CSV and TXT."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..errors import ShapeDataError
from .raw_shape import RawShape
from .tokens import NumberError, normalise_text, parse_floats

MAX_HEADER_LINES = 100
DELIMITERS = (";", "|", "\t", ",", " ")
_NUMBER = re.compile(r"[-+]?([.,]*\d[\d.,]*(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_AXIS_NAME = re.compile(
    r"(?:(?:pos(?:ition)?|points?|coord(?:inate)?)[ _.:]?)?([xyz])"
    r"(?:[ _]?[(\[].*|[ _](?:[mc]?m|pos(?:ition)?|coord(?:inate)?))?",
    re.IGNORECASE,
)
# A unit or a Markdown rule, in a row below the column names.
_SUBHEADING = re.compile(r"[(\[]?([mck]?m|met(re|er)s?|in|ft)[)\]]?|:?-+:?", re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^,;|\t\n])"((?:[^"]|"")*)"(?![^,;|\t\n])')
_THOUSANDS_SPACE = re.compile(r"(?<=\d) (?=\d{3}\b)")
# Spreadsheet errors such as #N/A are values, not comments.
_COMMENT = re.compile(r"(#(?!N/A|NAME\?|(VALUE|REF|NUM|NULL|DIV/0)!)|//|^%|^```).*")


class Line(NamedTuple):
    """A line of text and its one-based number."""

    number: int
    text: str


def read_table(path: Path) -> RawShape:
    """Read a point cloud from the table in `path`."""
    return RawShape(parse_table(path.read_text("utf-8-sig", "replace")))


def parse_table(text: str) -> FloatArray:
    """Return the (N, 3) columns that a header names x, y and z, or else the first three."""
    text = normalise_text(text)
    all_lines = (_QUOTED_CELL.sub(_flatten_cell, text) if '"' in text else text).split("\n")
    lines = [
        Line(number, content)
        for number, line in enumerate(all_lines, 1)
        if (content := _COMMENT.sub("", line).strip(" ")).strip(' \t,;|"')
    ]
    if not lines:
        raise ShapeDataError("it contains no points")
    delimiter = _detect_delimiter(lines)
    start, named_columns = _find_first_point(all_lines, lines, delimiter)
    # PTS gives a point count before each scan.
    counts = [line for line in lines[:-1] if line.text.isdecimal() and len(line.text) < 16]
    has_counts = start > 0 and lines[start - 1] in counts[:1]
    count_lines = set(counts) if has_counts else set()
    rows = [line for line in lines[start:] if line not in count_lines]
    points = _parse_rows(rows, delimiter, named_columns)
    expected_count = sum(int(line.text) for line in count_lines)
    if len(points) < expected_count:
        raise ShapeDataError(f"it is truncated: {len(points)} of {expected_count} points")
    if not named_columns:
        _reject_ambiguous_columns(points, delimiter, len(_split_cells(rows[0].text, delimiter)))
    return points


def _flatten_cell(match: re.Match[str]) -> str:
    """Replace line breaks and comment marks in a quoted cell, which is at most a label."""
    return re.sub(r"\n|#|//", " ", match[0])


def _split_cells(text: str, delimiter: str) -> list[str]:
    if '"' not in text:
        return text.split() if delimiter == " " else list(map(str.strip, text.split(delimiter)))
    text = " ".join(text.split()) if delimiter == " " else text
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise ShapeDataError(f"cannot split the line {text[:60]!r} ({error})") from None
    return [cell.strip() for cell in cells]


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell.strip("()-"))) for cell in cells)


def _detect_delimiter(lines: list[Line]) -> str:
    """Return the first of DELIMITERS that gives three numbers in the most sampled lines."""
    sampled_lines = lines[:: len(lines) // 20 + 1]

    def count_point_lines(delimiter: str) -> int:
        # Between tabs, "1 234" is one cell. It must not be split into two coordinates.
        texts = (
            _THOUSANDS_SPACE.sub("", text) if delimiter == "\t" else text
            for _, text in sampled_lines
        )
        return sum(_count_numbers(_split_cells(text, delimiter)) >= 3 for text in texts)

    return max(DELIMITERS, key=count_point_lines)


def _find_named_columns(text: str, delimiter: str) -> list[int] | None:
    """Return the indices of x, y and z if `text` is a header, which may be a comment."""
    text = text.lstrip("#/% ")
    # A header's own delimiter may differ from the rows', and its names may contain spaces.
    for candidate in (delimiter, *DELIMITERS):
        cells = _split_cells(re.sub(r" ([(\[])", r"\1", text), candidate)
        axes = [match[1].lower() if (match := _AXIS_NAME.fullmatch(cell)) else "" for cell in cells]
        # In a sentence, the positions of the words x, y and z are not column indices.
        if set("xyz") <= set(axes) and (candidate == delimiter or axes[0]):
            return [axes.index(axis) for axis in "xyz"]
    return None


def _find_first_point(
    all_lines: list[str], lines: list[Line], delimiter: str
) -> tuple[int, list[int] | None]:
    """Return the index in `lines` of the first row, valid or not, and any named columns."""
    rows = [_split_cells(line.text, delimiter) for line in lines[:MAX_HEADER_LINES]]
    start = next((index for index, row in enumerate(rows) if _is_point_row(row)), None)
    if start is None:
        raise ShapeDataError(
            f"expected lines of at least three numbers, got {lines[-1].text[:60]!r}"
        )
    for number in range(lines[start].number - 1, 0, -1)[:MAX_HEADER_LINES]:
        columns = _find_named_columns(all_lines[number - 1], delimiter)
        if columns and max(columns) < max(map(len, rows[start:])):
            # Every row below the column names is data, so a damaged one is reported.
            data_indices = (
                index
                for index, line in enumerate(lines[:start])
                if line.number > number and not _is_subheading(rows[index])
            )
            return next(data_indices, start), columns
    # pandas names unnamed columns 0, 1, 2.
    if lines[start].text == "0,1,2" and all("." in row[0] for row in rows[start + 1 :]):
        return min(start + 1, len(lines) - 1), None
    while start and _is_damaged_row(rows[start - 1], len(rows[start])):
        start -= 1
    return start, None


def _is_point_row(cells: list[str]) -> bool:
    """Return whether `cells` has three numbers in adjacent columns, which a title seldom has."""
    cells = [cell for cell in cells if cell]
    return any(_count_numbers(cells[index : index + 3]) == 3 for index in range(len(cells) - 2))


def _is_subheading(cells: list[str]) -> bool:
    """Return whether `cells` is a point count, or a row of units below the column names."""
    if len(cells) == 1:
        return cells[0].isdecimal()
    return not _count_numbers(cells) and any(map(_SUBHEADING.fullmatch, cells))


def _is_damaged_row(cells: list[str], column_count: int) -> bool:
    """Return whether a line above the first valid point is a row with invalid values."""
    word_count = sum(cell.isalpha() for cell in cells[:3])
    number_count = _count_numbers(cells[:3])
    if len(cells) == column_count:
        return number_count > word_count or (number_count > 0 and not cells[0].isalpha())
    return number_count >= 2 and not word_count


def _parse_rows(rows: list[Line], delimiter: str, named_columns: list[int] | None) -> FloatArray:
    first_cells = _split_cells(rows[0].text, delimiter)
    # A leading delimiter or a text label may precede the coordinates.
    last_cells = _split_cells(rows[-1].text, delimiter)
    offset = 0
    while not (named_columns or offset >= len(first_cells) - 3):
        if _count_numbers([first_cells[offset], *last_cells[offset : offset + 1]]):
            break
        offset += 1
    x, y, z = named_columns or range(offset, offset + 3)
    # Without column names, a missing value would shift the later columns into the coordinates.
    min_cell_count = max(x, y, z) + 1
    if not named_columns and delimiter == " ":
        min_cell_count = max(min_cell_count, offset + _count_numbers(first_cells[offset:]))
    tokens: list[str] = []
    for number, text in rows:
        cells = _split_cells(text, delimiter)
        if len(cells) < min_cell_count:
            raise ShapeDataError(f"line {number} is truncated or lacks a value: {text[:60]!r}")
        tokens += cells[x], cells[y], cells[z]
    try:
        return parse_floats(tokens).reshape(-1, 3)
    except NumberError as error:
        number, text = rows[error.token_index // 3]
        raise ShapeDataError(f"line {number} is not a point ({error}): {text[:60]!r}") from None


def _reject_ambiguous_columns(points: FloatArray, delimiter: str, column_count: int) -> None:
    if column_count > 3 and len(points) > 2 and (np.diff(points[:, 0]) == 1).all():
        raise ShapeDataError("the first column is a row index; add a header that names x, y and z")
    if delimiter == "," and column_count == 6 and (points == np.rint(points)).all():
        raise ShapeDataError("commas may be decimal marks or delimiters; add a header line x,y,z")
