"""The manifest of a batch's output directory: one JSON line per file, with its inputs.

A job lists its files before it writes them. Writes are atomic, so a listed file that exists is
complete, and every shard of a job writes the same manifest.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ..common.atomic_io import write_via_temporary_path
from ..common.container import StoredFormat
from ..common.errors import SpganError
from ..common.file_lock import lock_file
from ..common.schema import Field, Schema
from .job_settings import Item, Settings
from .jobs import Job

MANIFEST_NAME = "manifest.jsonl"
LOCK_NAME = ".manifest.lock"
MANIFEST_FORMAT = StoredFormat("manifest", 1)
OPTIONS_SCHEMA = Schema(
    Settings,
    Field("variety", "variety"),
    Field("real_size", "real_size"),
    Field("points", "points"),
    Field("surface", "surface"),
    Field("faces", "faces"),
    Field("category", "category"),
    Field("size", "size"),
    Field("steps", "steps"),
    Field("part", "part"),
    Field("library", "library", omit_none=True),
    Field("triangles", "triangles", omit_none=True),
    Field("watertight", "watertight", omit_none=True),
    Field("palette", "palette", omit_none=True),
    Field("description", "description", omit_none=True),
    Field("materials", "materials", omit_none=True),
)
SHAPE_SCHEMA = Schema(
    Item,
    Field("seed", "seed"),
    Field("towards", "target_seed", omit_none=True),
    Field("step", "step", omit_none=True),
    Field("variation", "variation", omit_none=True),
)
# The keys that all files of one directory share, and the types of the required keys.
_SHARED_KEYS = ("model_hash", "options")
_REQUIRED_TYPES = {"file": str, "model_hash": str, "options": dict}

ManifestEntry = dict[str, Any]
EntryFactory = Callable[[], Iterator[ManifestEntry]]


class _Update(NamedTuple):
    """The names of the files to add to the manifest, and of those to delete first."""

    unlisted_names: set[str]
    conflicting_names: list[str]


def build_entry(
    file_name: str, job: Job, items: Sequence[Item], game_flags: dict[str, object] | None = None
) -> ManifestEntry:
    """Return the manifest line of the file that holds the shapes `items` of `job`.

    `game_flags` is a result of `GameOptions.encode_flags`.
    """
    shapes = [SHAPE_SCHEMA.encode_record(item) for item in items]
    return {
        "version": MANIFEST_FORMAT.version,
        "file": file_name,
        **(shapes[0] if len(shapes) == 1 else {"shapes": shapes}),
        "model": job.model.name,
        "model_hash": job.model.hash,
        "options": OPTIONS_SCHEMA.encode_record(job.settings) | (game_flags or {}),
    }


def _read_entries(path: Path) -> Iterator[ManifestEntry]:
    if not path.exists():
        return
    wrong_format_error = SpganError(f"{path}: is not a manifest of SP-GAN; choose another --out")
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for line in filter(str.strip, lines):
            try:
                entry = json.loads(line)
            except ValueError:
                raise wrong_format_error from None
            if not isinstance(entry, dict) or "version" not in entry:
                raise wrong_format_error
            MANIFEST_FORMAT.migrate_content(entry, {}, str(path))
            if not all(isinstance(entry.get(key), kind) for key, kind in _REQUIRED_TYPES.items()):
                raise wrong_format_error
            yield entry


def read_described_seeds(directory: Path, model_hash: str, description: str) -> set[int]:
    """Return the seeds that earlier jobs in `directory` have selected for `description`."""
    return {
        shape.get("seed")
        for entry in _read_entries(directory / MANIFEST_NAME)
        if (entry["model_hash"], entry["options"].get("description")) == (model_hash, description)
        for shape in entry.get("shapes", [entry])
    }


def _compute_digest(path: Path) -> bytes | None:
    if not path.exists():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _compute_update(directory: Path, iterate_entries: EntryFactory, overwrite: bool) -> _Update:
    # The JSON round trip turns tuples into lists, as in the stored entries.
    first_entry = json.loads(json.dumps(next(iterate_entries())))
    # Before reading the manifest, since a concurrent shard lists its files before it writes any.
    existing_names = {
        entry["file"] for entry in iterate_entries() if (directory / entry["file"]).exists()
    }
    listed_names = set()
    for entry in _read_entries(directory / MANIFEST_NAME):
        if all(entry[key] == first_entry[key] for key in _SHARED_KEYS):
            listed_names.add(entry["file"])
        elif not overwrite and (directory / Path(entry["file"]).name).exists():
            keys = dict.fromkeys([*first_entry["options"], *entry["options"]])
            changed_keys = [
                key for key in keys if entry["options"].get(key) != first_entry["options"].get(key)
            ]
            raise SpganError(
                f"{directory}: holds shapes made with other settings "
                f"({', '.join(changed_keys) or 'model'}); choose another --out, or pass --overwrite"
            )
    conflicting_names = sorted(existing_names - listed_names)
    if conflicting_names and not overwrite:
        raise SpganError(
            f"{directory / conflicting_names[0]}: already exists; "
            "choose another --out, or pass --overwrite"
        )
    return _Update({entry["file"] for entry in iterate_entries()} - listed_names, conflicting_names)


def _apply_update(directory: Path, iterate_entries: EntryFactory, update: _Update) -> None:
    path = directory / MANIFEST_NAME
    for name in update.conflicting_names:
        (directory / name).unlink(missing_ok=True)
    with (
        write_via_temporary_path(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="\n") as lines,
    ):
        kept = (
            entry for entry in _read_entries(path) if entry["file"] not in update.unlisted_names
        )
        added = (entry for entry in iterate_entries() if entry["file"] in update.unlisted_names)
        lines.writelines(json.dumps(entry) + "\n" for entry in chain(kept, added))


def record_entries(directory: Path, iterate_entries: EntryFactory, overwrite: bool) -> None:
    """Add a job's files to the manifest of `directory`. Safe for concurrent processes.

    Args:
        directory: The batch's output directory.
        iterate_entries: Returns a new iterator over the job's lines on each call.
        overwrite: Delete files of the same names but other settings, instead of refusing them.
    """
    path = directory / MANIFEST_NAME
    while True:
        # Planning checks every file, so shards do it in parallel, outside the lock. The plan is
        # discarded if another process changed the manifest meanwhile.
        digest = _compute_digest(path)
        update = _compute_update(directory, iterate_entries, overwrite)
        if not update.unlisted_names:
            return
        with lock_file(directory / LOCK_NAME):
            if _compute_digest(path) == digest:
                return _apply_update(directory, iterate_entries, update)
