"""Loading of NPY and NPZ files, without unpickling."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from .errors import ShapeDataError, translate_parser_errors
from .limits import MAX_ARCHIVE_BYTES


def load_npy(path: Path) -> Any:
    """Return the array in `path`, memory-mapped."""
    with translate_parser_errors("NPY"):
        return np.lib.format.open_memmap(path, "r")


def load_npz(path: Path) -> dict[str, Any]:
    """Return the arrays in `path` by key."""
    with translate_parser_errors("NPZ"), zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
    if sum(entry.file_size for entry in entries) > MAX_ARCHIVE_BYTES:
        raise ShapeDataError(f"it unpacks to over the limit of {MAX_ARCHIVE_BYTES >> 30} GB")
    with translate_parser_errors("NPZ"), np.load(path, allow_pickle=False) as arrays:
        members = dict(arrays)
    return {key: member for key, member in members.items() if isinstance(member, np.ndarray)}
