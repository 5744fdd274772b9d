"""Writing a job's shapes to an output directory."""

import sys
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from ..common.atomic_io import (
    make_portable_file_name,
    remove_stale_temporary_files,
    write_via_temporary_path,
)
from ..common.errors import SpganError
from ..formats.export_formats import ExportFormat
from . import manifest, workers
from .encoding import FileEncoder
from .job_settings import Item, format_shape_name
from .jobs import Job

SHAPES_PER_CHUNK = 256
# A worker's task takes a fraction of a second, and its start about as long as ten tasks.
SURFACES_PER_TASK = 2
OTHER_SHAPES_PER_TASK = 16
MIN_TASKS_PER_WORKER = 10
TERMINAL_REFRESH_SECONDS = 0.2
LOG_REFRESH_SECONDS = 10


class _PlannedFile(NamedTuple):
    name: str
    items: tuple[Item, ...]


class _ProgressBar(tqdm):
    """A tqdm that starts neither a monitor thread nor, for its lock, a subprocess of Blender."""

    monitor_interval = 0


_ProgressBar.set_lock(threading.RLock())


def create_progress_bar(
    total_count: int, skipped_count: int = 0, unit: str = "file"
) -> _ProgressBar:
    """Return a bar on stderr, which a job shorter than one refresh interval does not show."""
    interval = TERMINAL_REFRESH_SECONDS if sys.stderr.isatty() else LOG_REFRESH_SECONDS
    return _ProgressBar(
        total=total_count,
        initial=skipped_count,
        unit=unit,
        mininterval=interval,
        miniters=1,
        delay=interval,
    )


def _compute_items_checksum(items: Sequence[Item]) -> str:
    """Return the 8 hex digits in the name of a file of several shapes.

    The text that they cover is part of the released file names, so it must not change.
    """
    text = ", ".join(
        f"Item(seed={item.seed}, towards={item.target_seed}, "
        f"step={item.step}, variation={item.variation})"
        for item in items
    )
    return f"{zlib.crc32(f'({text})'.encode()):08x}"


def _check_format(job: Job, export_format: ExportFormat) -> None:
    """Raise SpganError if `export_format` cannot store the shapes of `job`."""
    label = export_format.label
    is_point_cloud = job.create_output(next(job.iterate_items())).is_point_cloud
    if job.settings.surface and not export_format.supports_faces:
        raise SpganError(f"{label} holds no faces; choose another --format for --surface")
    if is_point_cloud and not export_format.supports_points:
        if export_format.supports_faces:
            raise SpganError(f"{label} holds faces and no points; add --surface")
        raise SpganError(f"{label} needs a voxel model, got the point model '{job.model.name}'")


class BatchWriter:
    """Writes the files of one job. The constructor validates the request and writes nothing."""

    def __init__(self, job: Job, output_directory: Path, encoder: FileEncoder) -> None:
        encoder.options.check_format(encoder.format)
        _check_format(job, encoder.format)
        if output_directory.exists() and not output_directory.is_dir():
            raise SpganError(f"{output_directory}: is a file; --out must be a directory")
        self._job = job
        self._directory = output_directory
        self._format = encoder.format
        self._encoder = encoder

    def write_files(
        self,
        shard_index: int,
        shard_count: int,
        *,
        overwrite: bool,
        worker_command: Sequence[str] = (),
        max_worker_count: int = 1,
    ) -> tuple[int, int]:
        """Record the whole job in the manifest, and write the files of one shard.

        Args:
            shard_index: Index of the shard's first file.
            shard_count: Stride between the shard's files.
            overwrite: Replace existing files, instead of skipping them.
            worker_command: Runs this job in another process. See `workers`.
            max_worker_count: A job that is too short for two workers runs in this process.

        Returns:
            The counts of written and of skipped files.
        """
        manifest.record_entries(self._directory, self._iterate_manifest_entries, overwrite)

        def iterate_shard() -> Iterator[_PlannedFile]:
            return islice(self._iterate_files(), shard_index, None, shard_count)

        def iterate_pending_files() -> Iterator[_PlannedFile]:
            files = iterate_shard()
            return (f for f in files if overwrite or not (self._directory / f.name).exists())

        def remove_stale_files() -> None:
            remove_stale_temporary_files(self._directory, lambda: (f.name for f in iterate_shard()))

        remove_stale_files()
        file_count = sum(1 for _ in iterate_shard())
        pending_count = sum(1 for _ in iterate_pending_files())
        shapes_per_task = SURFACES_PER_TASK if self._job.settings.surface else OTHER_SHAPES_PER_TASK
        shape_count = pending_count * self._format.shapes_per_file
        worker_count = min(
            max_worker_count, pending_count, shape_count // (shapes_per_task * MIN_TASKS_PER_WORKER)
        )
        if worker_count < 2 or not worker_command:
            worker_count = 0
            shapes_per_task = SHAPES_PER_CHUNK
        files_per_task = max(1, shapes_per_task // self._format.shapes_per_file)
        pending_files = iterate_pending_files()
        tasks = iter(lambda: list(islice(pending_files, files_per_task)), [])
        written_count = 0
        try:
            with (
                create_progress_bar(file_count, file_count - pending_count) as progress_bar,
                closing(workers.run_in_workers(worker_command, worker_count, tasks)) as results,
            ):
                for files, is_completed in results:
                    for _ in files if is_completed else self._write_each_file(files):
                        written_count += 1
                        progress_bar.update()
        finally:
            if worker_count:
                remove_stale_files()
        return written_count, file_count - written_count

    def write_task(self, task: list[Any]) -> None:
        """Write the files of a task that `write_files` sent to this worker."""
        files = [_PlannedFile(name, tuple(Item(*item) for item in items)) for name, items in task]
        for _ in self._write_each_file(files):
            continue

    def _write_each_file(self, files: Sequence[_PlannedFile]) -> Iterator[_PlannedFile]:
        """Write `files`, and yield each one after it is written."""
        shapes = self._job.generate_outputs(chain.from_iterable(file.items for file in files))
        for file in files:
            with write_via_temporary_path(self._directory / file.name) as temporary_path:
                self._encoder.write_file(list(islice(shapes, len(file.items))), temporary_path)
            yield file

    def _iterate_files(self) -> Iterator[_PlannedFile]:
        job = self._job
        remaining_items = job.iterate_items()
        while items := tuple(islice(remaining_items, self._format.shapes_per_file)):
            stem = format_shape_name(job.model.name, job.settings, items[0])
            if len(items) > 1:
                stem += f"-to-{items[-1].format_label()}-{_compute_items_checksum(items)}"
            yield _PlannedFile(make_portable_file_name(stem + self._format.suffix), items)

    def _iterate_manifest_entries(self) -> Iterator[manifest.ManifestEntry]:
        flags = self._encoder.options.encode_flags()
        files = self._iterate_files()
        return (manifest.build_entry(name, self._job, items, flags) for name, items in files)
