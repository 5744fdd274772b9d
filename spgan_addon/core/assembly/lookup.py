"""Finding and loading part libraries. Finding one loads neither numpy nor scipy."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.errors import SpganError
from ..formats.export_formats import LIBRARY_FILE_SUFFIX, MODEL_FILE_SUFFIX
from ..models.registry import WEIGHTS_DIRECTORY

if TYPE_CHECKING:
    from .library import PartLibrary


def find_library_path(model_name: str, directories: Sequence[Path] = ()) -> Path | None:
    """Return the library of a model, from the first of `directories` or the bundled ones."""
    name = Path(model_name).name.removesuffix(MODEL_FILE_SUFFIX) + LIBRARY_FILE_SUFFIX
    paths = (directory / name for directory in (*directories, WEIGHTS_DIRECTORY))
    return next(filter(os.path.isfile, paths), None)


def select_library_path(
    method: str, path: Path | None, model_name: str, directories: Sequence[Path] = ()
) -> Path | None:
    """Return the library for a surface, or None if it is to be reconstructed.

    Args:
        method: "auto", "assemble" or "reconstruct", in any letter case.
        path: The library that the user named, if any.
        model_name, directories: As for `find_library_path`.
    """
    if method.lower() == "reconstruct":
        return None
    path = path or find_library_path(model_name, directories)
    if path is None and method.lower() == "assemble":
        raise SpganError(
            f"the model '{model_name}' has no part library; put {model_name}{LIBRARY_FILE_SUFFIX} "
            "beside it, name a library, or reconstruct the surface"
        )
    return path


def load_library(path: str | os.PathLike[str]) -> "PartLibrary":
    """Load a part library, or raise SpganError. The result is cached until its file changes."""
    path = Path(os.path.expanduser(path))
    try:
        status = path.stat()
        return _load_cached_library(path.absolute(), status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise SpganError(f"{path}: cannot read the part library ({error.strerror})") from error


@lru_cache(maxsize=16)
def _load_cached_library(path: Path, _modified_ns: int, byte_count: int) -> "PartLibrary":
    """Load the file at `path`. The modification time is only part of the cache key."""
    from .library import MAX_LIBRARY_BYTES, PartLibrary

    if byte_count > MAX_LIBRARY_BYTES:
        raise SpganError(
            f"{path}: a part library has at most {MAX_LIBRARY_BYTES >> 20} MB, "
            f"got {byte_count / 2**20:.1f} MB"
        )
    return PartLibrary.from_bytes(path.read_bytes(), str(path))
