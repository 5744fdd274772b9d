"""The files of an export at the current frame: one for the selection, or one for each object."""

import logging
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

from bpy.types import Object

from ...core.common.atomic_io import (
    make_portable_file_name,
    remove_stale_temporary_files,
    write_via_temporary_path,
)
from ...core.formats import export_formats
from ...core.formats.export_formats import ExportFormat
from ...core.formats.game_options import NO_ENGINE, UNREAL, GameOptions, make_names_unique
from ..accessors import get_scene
from . import asset_library, game_assets, scene_state, stills, voxels
from .sources import group_sources

logger = logging.getLogger(__name__)


class ExportRequest(NamedTuple):
    """What to write, and where.

    Attributes:
        path: The output file, which receives the format's suffix, or with `has_separate_files`
            the output directory.
        format: A value of `export_formats.STILL_FORMATS`.
        options: What to add for a game engine.
        has_separate_files: Write a file for each object, named after it.
        overwrite: Replace existing files.
        skip_existing: Leave existing files as they are, instead of refusing the export.
    """

    path: Path
    format: ExportFormat
    options: GameOptions
    has_separate_files: bool
    overwrite: bool
    skip_existing: bool


def _list_files(sources: Sequence[Object], request: ExportRequest) -> dict[Path, Sequence[Object]]:
    suffix = request.format.suffix
    if not request.has_separate_files:
        return {export_formats.apply_suffix(request.path, suffix): sources}
    groups = group_sources(sources)
    engine = request.options.engine
    stems = make_names_unique(
        [
            make_portable_file_name(obj.name)
            if engine == NO_ENGINE
            else engine.format_asset_name(obj.name)
            for obj in groups
        ]
    )
    paths = [request.path / make_portable_file_name(stem + suffix) for stem in stems]
    return dict(zip(paths, groups.values(), strict=True))


def _write_file(
    sources: Sequence[Object], path: Path, request: ExportRequest
) -> Generator[float, None, None]:
    if not request.options.is_default:
        yield from game_assets.write_game_file(sources, path, request.options)
        return
    with scene_state.use_object_mode():
        if request.format == export_formats.VOX:
            voxels.write_vox(sources, path)
        elif request.format == export_formats.BLEND:
            asset_library.write_selection(sources, path)
        else:
            stills.write_objects(sources, path, get_scene().unit_settings.scale_length)


def export_files(
    sources: Sequence[Object], request: ExportRequest
) -> Generator[float, None, dict[Path, Sequence[Object]]]:
    """Write `sources`, and leave the scene unchanged. Each file is written atomically.

    Yields:
        The completed fraction, at times when the scene holds no temporary data.

    Returns:
        The objects of each file that was written.
    """
    options = request.options
    options.check_format(request.format)
    files = _list_files(sources, request)
    remove_stale_temporary_files(next(iter(files)).parent, lambda: (path.name for path in files))
    if request.skip_existing and not request.overwrite:
        files = {path: objects for path, objects in files.items() if not path.is_file()}
    export_formats.check_output_paths(list(files), request.overwrite)
    options.warn_of_unused_lods()
    has_shared_file = any(len(objects) > 1 for objects in files.values())
    if options.engine == UNREAL and options.has_collision and has_shared_file:
        logger.warning("Unreal imports the collision of only the first mesh in a file")
    for index, (path, objects) in enumerate(files.items()):
        with write_via_temporary_path(path) as temporary_path:
            for fraction in _write_file(objects, temporary_path, request):
                yield (index + fraction) / len(files)
        yield (index + 1) / len(files)
    return files
