"""Tokenising and number parsing that the text formats share."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from spgan_addon.core.common.array_types import FloatArray, IntArray

from ..errors import ShapeDataError

# The Microsoft C runtime prints NaN and infinity as 1.#QNAN, 1.#IND and 1.#INF.
_MSVC_NON_FINITE = re.compile(r"1\.#(?:QNAN|SNAN|IND|INF)\d*")


class NumberError(ShapeDataError):
    """The token at `token_index` is not a number."""

    def __init__(self, message: str, token_index: int) -> None:
        super().__init__(message)
        self.token_index = token_index


def decode_text(data: bytes) -> str:
    """Decode UTF-8 `data` and normalise it."""
    return normalise_text(data.decode("utf-8-sig", "replace"))


def normalise_text(text: str) -> str:
    """Convert the line endings, spaces, digits and minus signs of `text` to ASCII."""
    # Some exporters end a file with NUL bytes or with the DOS end-of-file character.
    text = text.rstrip("\0\x1a")
    if "\0" in text[:16]:
        raise ShapeDataError("it is not UTF-8 text; if it is UTF-16, save it as UTF-8")
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    text = text.replace("\N{ZERO WIDTH NO-BREAK SPACE}", "").replace("\N{ZERO WIDTH SPACE}", "")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _MSVC_NON_FINITE.sub("nan", text) if ".#" in text else text


def split_lines(text: str) -> list[str]:
    """Return the non-blank lines of `text` without `#` comments, with continuations joined."""
    text = re.sub(r"\\[ \t]*\n", " ", re.sub(r"#.*", "", text))
    return [line for line in text.split("\n") if line and not line.isspace()]


def parse_floats(tokens: Sequence[str]) -> FloatArray:
    """Convert `tokens` to float64. A comma is a decimal mark, unless another token has a point."""
    try:
        return np.array(tokens, float)
    except ValueError:
        has_decimal_point = any("." in token for token in tokens)
    values = np.empty(len(tokens))
    for index, token in enumerate(tokens):
        if has_decimal_point and "," in token:
            cause = "the numbers also have points, so either may be a thousands separator"
            raise NumberError(f"{token[:40]!r} has a comma; {cause}", index)
        try:
            values[index] = float(token.replace(",", "."))
        except ValueError:
            raise NumberError(f"expected a number, got {token[:40]!r}", index) from None
    return values


def parse_integers(tokens: Sequence[str]) -> IntArray:
    """Convert `tokens` to int64. Integral values may be written as floats."""
    try:
        return np.array(tokens, np.int64)
    except (ValueError, OverflowError):
        values = parse_floats(tokens)
    is_integral = (np.abs(values) < 2**53) & (values == np.rint(values))
    if not is_integral.all():
        raise ShapeDataError(f"expected an integer, got {tokens[int(is_integral.argmin())][:40]!r}")
    return values.astype(np.int64)


def parse_count(token: str) -> int:
    """Convert `token` to a non-negative integer."""
    count = int(token) if token.isdecimal() and len(token) < 16 else int(parse_integers([token])[0])
    if count < 0:
        raise ShapeDataError(f"expected a count, got {token!r}")
    return count


def slice_tokens(row: list[str], start: int, count: int) -> list[str]:
    """Return exactly `count` tokens of `row` from index `start`."""
    if len(row) < start + count:
        raise ShapeDataError(f"the line {' '.join(row)[:60]!r} is truncated or has too few values")
    return row[start : start + count]


def slice_list(row: list[str], start: int) -> list[str]:
    """Return the items of the list whose length is the token at index `start` of `row`."""
    return slice_tokens(row, start + 1, parse_count(slice_tokens(row, start, 1)[0]))


def parse_columns(lines: Sequence[str], columns: Sequence[int]) -> FloatArray:
    """Return the (lines, columns) numbers at the indices `columns` of space-separated `lines`."""
    if not lines:
        return np.empty((0, len(columns)))
    try:
        return np.loadtxt(lines, usecols=columns, ndmin=2)
    except ValueError:
        rows = (slice_tokens(line.split(), 0, max(columns) + 1) for line in lines)
    tokens = [row[column] for row in rows for column in columns]
    return parse_floats(tokens).reshape(-1, len(columns))


def parse_lists(lines: Sequence[str], start: int = 0) -> tuple[IntArray, IntArray]:
    """Parse a length-prefixed list of integers from token `start` of each of `lines`.

    Returns:
        The items of all lists, concatenated, and the length of each list.
    """
    if not lines:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    size = len(slice_list(lines[0].split(), start))
    try:
        table = np.loadtxt(lines, np.int64, usecols=range(start, start + size + 1), ndmin=2)
    except ValueError:
        table = None
    if table is not None and (table[:, 0] == size).all():
        return table[:, 1:].ravel(), table[:, 0]
    lists = [slice_list(line.split(), start) for line in lines]
    items = parse_integers([item for items in lists for item in items])
    return items, np.array([len(items) for items in lists])
