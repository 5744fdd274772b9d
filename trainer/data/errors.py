"""The error that causes one file or shape to be skipped."""

from collections.abc import Iterator
from contextlib import contextmanager


class ShapeDataError(ValueError):
    """A file or shape is unusable. The message gives the cause; the caller adds the file name."""


@contextmanager
def translate_parser_errors(format_name: str) -> Iterator[None]:
    """Re-raise any exception from a third-party parser as `ShapeDataError`.

    Those parsers raise arbitrary types on invalid input. Enclose only the library call, so that a
    bug in this package is never reported as a damaged file.
    """
    try:
        yield
    except Exception as error:
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        raise ShapeDataError(f"invalid or truncated {format_name} data ({detail})") from error
