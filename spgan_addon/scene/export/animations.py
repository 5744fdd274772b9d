"""Export of objects over the scene's frame range."""

import logging
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from pathlib import Path

import bpy
from bpy.types import Object

from ...core.common.atomic_io import write_via_temporary_path
from ...core.common.steps import scale_progress
from ...core.formats import export_formats
from ...core.formats.export_formats import ExportFormat
from ...core.formats.game_options import NO_ENGINE, Engine
from ..accessors import get_scene
from . import morph_animation, scene_state, stills
from .proxies import create_proxies

logger = logging.getLogger(__name__)

# The part of the progress for recording the frames. Blender's exporter takes the rest in one step.
RECORDING_PROGRESS_FRACTION = 0.5


def _write_alembic(sources: Sequence[Object], path: Path, frames: range) -> None:
    # Blender's exporter writes only byte colours of face corners.
    with create_proxies(sources, export_formats.ALEMBIC, "BYTE_COLOR") as group:
        for proxy in group.proxies:
            proxy.copy_evaluated_mesh(bpy.context.evaluated_depsgraph_get())
        group.run_exporter(
            bpy.ops.wm.alembic_export,
            filepath=str(path),
            start=frames[0],
            end=frames[-1],
            vcolors=True,
            evaluation_mode="VIEWPORT",
            export_custom_properties=False,
            as_background_job=False,
        )


def export_animation(
    sources: Sequence[Object],
    path: Path,
    export_format: ExportFormat,
    overwrite: bool,
    engine: Engine = NO_ENGINE,
) -> Generator[float, None, list[Path]]:
    """Write `sources` over the scene's frame range, and leave the scene unchanged.

    No file is created or replaced until every frame has been written.

    Args:
        sources: Objects with geometry.
        path: Output file. It receives the suffix of `export_format`, and in a sequence the frame.
        export_format: A value of `export_formats.ANIMATION_FORMATS`.
        overwrite: Whether existing files may be replaced.
        engine: Sets the units and the axes.

    Yields:
        The completed fraction. Closing the generator restores the scene, and leaves no file.

    Returns:
        The written paths, in frame order.
    """
    if engine != NO_ENGINE and not export_format.supports_game_options:
        logger.warning("the %s preset does not apply to %s", engine.label, export_format.label)
    scene = get_scene()
    frames = range(scene.frame_start, scene.frame_end + 1)
    path = export_formats.apply_suffix(path, export_format.suffix)
    paths = [path]
    if export_format.has_file_per_frame:
        paths = [path.with_stem(f"{path.stem}-{frame:04d}") for frame in frames]
    export_formats.check_output_paths(paths, overwrite)
    with scene_state.use_object_mode(), scene_state.preserve_frame(), ExitStack() as stack:
        for index, output_path in enumerate(paths):
            temporary_path = stack.enter_context(write_via_temporary_path(output_path))
            if export_format.has_file_per_frame:
                scene.frame_set(frames[index])
                stills.write_objects(sources, temporary_path, scene.unit_settings.scale_length)
            elif export_format == export_formats.ALEMBIC:
                _write_alembic(sources, temporary_path, frames)
            else:
                steps = morph_animation.write_animation(
                    sources, temporary_path, frames, export_format, engine
                )
                yield from scale_progress(steps, 0, RECORDING_PROGRESS_FRACTION)
            # This is below 1, so that Esc during the last exporter call still discards the files.
            yield (index + 0.99) / len(paths)
    return paths
