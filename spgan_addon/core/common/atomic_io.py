"""Atomic file writes: a crash or a full disk never leaves a partial file at the destination."""

import hashlib
import os
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import SpganError

# ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION and ERROR_LOCK_VIOLATION.
WINDOWS_FILE_IN_USE_ERRORS = (5, 32, 33)
REPLACE_RETRY_SECONDS = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0)
_RESERVED_CHARACTER = re.compile(r'[\x00-\x1f<>:"/\\|?*]|[. ]\Z')
_DEVICE_NAME = re.compile(
    r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|\Z)", re.IGNORECASE
)


def make_portable_file_name(name: str) -> str:
    """Return `name` if Windows allows it as a file name, and otherwise a similar name that it does.

    A reserved character, or a final dot or space, becomes "_". A device name, with or without
    an extension, gets "_" before it. The result is the same on every platform.
    """
    name = _RESERVED_CHARACTER.sub("_", name)
    return f"_{name}" if _DEVICE_NAME.match(name) else name


def replace_file(source: Path, destination: Path) -> None:
    """`os.replace`, retried for about 8 s while a Windows scanner or viewer holds either file."""
    for delay_seconds in REPLACE_RETRY_SECONDS:
        try:
            return os.replace(source, destination)
        except OSError as error:
            if getattr(error, "winerror", None) not in WINDOWS_FILE_IN_USE_ERRORS:
                raise
        time.sleep(delay_seconds)
    os.replace(source, destination)


def _compute_temporary_prefix(name: str) -> str:
    """Return a fixed-length prefix for the temporary files of the destination `name`."""
    return f".{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}-"


def remove_stale_temporary_files(directory: Path, list_names: Callable[[], Iterable[str]]) -> None:
    """Delete the temporary files that a killed process left in `directory`.

    Args:
        directory: The directory of the destination files.
        list_names: Returns the destinations' names. Other temporary files may still be in use.
    """
    temporary_paths = list(directory.glob(".*.partial.*"))
    if not temporary_paths:
        return
    prefixes = set(map(_compute_temporary_prefix, list_names()))
    for path in temporary_paths:
        if path.name.partition("-")[0] + "-" in prefixes:
            path.unlink(missing_ok=True)


@contextmanager
def write_via_temporary_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds."""
    temporary_path = path.with_name(
        f"{_compute_temporary_prefix(path.name)}{uuid.uuid4().hex[:8]}.partial{path.suffix}"
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary_path
            replace_file(temporary_path, path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise SpganError(f"{path}: cannot write it ({error.strerror or error})") from error


def write_file_atomically(path: Path, data: bytes) -> None:
    """Write `data` to `path` through a temporary file, replacing any existing file."""
    with write_via_temporary_path(path) as temporary_path:
        temporary_path.write_bytes(data)


def check_output_path(path: Path, overwrite: bool) -> None:
    """Raise SpganError if `path` is a directory, or exists while `overwrite` is False."""
    if path.is_dir():
        raise SpganError(f"{path}: is a directory; expected a file path")
    if path.exists() and not overwrite:
        raise SpganError(f"{path}: already exists; choose another name or pass --overwrite")
