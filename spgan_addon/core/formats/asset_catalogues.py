"""The catalogue file of a Blender asset library."""

import re
import uuid
from collections.abc import Iterable
from pathlib import Path

from ..common.atomic_io import write_file_atomically
from ..common.file_lock import lock_file

CATALOGUE_FILE_NAME = "blender_assets.cats.txt"
LOCK_NAME = ".catalogues.lock"
ROOT_CATALOGUE = "SP-GAN"


def format_catalogue_path(category: str) -> str:
    """Return the catalogue of a model or a voxel `category`, such as "SP-GAN/Night Stand"."""
    return f"{ROOT_CATALOGUE}/" + (" ".join(re.findall(r"[^\W_]+", category)).title() or "Other")


def ensure_catalogues(library_directory: Path, paths: Iterable[str]) -> dict[str, str]:
    """Append the missing `paths` to a library's catalogue file, and return their UUIDs.

    The existing lines are not changed. This is safe for concurrent processes.
    """
    file_path = library_directory / CATALOGUE_FILE_NAME
    with lock_file(library_directory / LOCK_NAME):
        content = file_path.read_bytes() if file_path.exists() else b""
        entries = re.findall(
            r"(?m)^\s*([0-9a-fA-F-]{36}):([^:\r\n]+)", content.decode(errors="replace")
        )
        identifiers = {path.strip(): identifier for identifier, path in entries}
        lines = ""
        for path in sorted(set(paths) - identifiers.keys()):
            identifiers[path] = str(uuid.uuid5(uuid.NAMESPACE_URL, path))
            lines += f"{identifiers[path]}:{path}:{path.replace('/', '-')}\n"
        if lines:
            content = content if content.strip() else b"VERSION 1\n\n"
            separator = b"" if content.endswith(b"\n") else b"\n"
            write_file_atomically(file_path, content + separator + lines.encode())
    return identifiers
