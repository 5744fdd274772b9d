"""Operators that write files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import cast

import bpy
from bpy.props import BoolProperty
from bpy.types import Context, Event

from ...core.common.atomic_io import make_portable_file_name
from ...core.common.errors import SpganError
from ...core.formats.export_formats import ANIMATION_FORMATS, STILL_FORMATS, ExportFormat
from ...core.formats.game_options import ENGINES, GameOptions
from ...scene.export import sources
from ..base.context import (
    get_selected_objects,
    open_active_shape,
)
from ..base.operator import (
    OperatorMixin,
    OperatorResult,
    ShapeOperator,
    StepOperator,
)
from ..base.progress import Steps
from ..settings.export import ExportOptionsMixin, create_engine_property, create_format_property
from ..settings.paths import create_path_property, resolve_path


class _FileOutputMixin(OperatorMixin):
    """Mixin for the operators that ask for an output path."""

    bl_options = {"REGISTER"}

    filepath: create_path_property(name="File", description="Path of the output file")
    overwrite: BoolProperty(
        name="Replace Files", description="Replace files of the same name", options={"SKIP_SAVE"}
    )

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        # Blender restores the previous call's `filepath`. Only its directory applies to this call.
        if not self.properties.is_property_set("filepath"):
            obj = context.object or get_selected_objects(context)[0]
            directory = os.path.dirname(bpy.path.abspath(self.filepath))
            self.filepath = os.path.join(directory, make_portable_file_name(obj.name))
        return self.open_file_browser(context)

    def get_output_path(self) -> Path:
        """Return `filepath` as an absolute path, or raise `SpganError` if it names no file."""
        if not self.properties.is_property_set("filepath"):
            raise SpganError("filepath is not set; give the name of a file")
        path = resolve_path(self.filepath)
        if not os.path.basename(self.filepath) or path.name in ("", ".."):
            raise SpganError(f"filepath '{self.filepath}' has no file name; give one")
        return path


class _ExportMixin(_FileOutputMixin):
    """Mixin for the operators that export the selection."""

    engine: create_engine_property()

    @classmethod
    def get_poll_error(cls, context: Context) -> str | None:
        return None if sources.has_sources(context) else "Select a shape, a filled box or a mesh"

    def execute(self, context: Context) -> OperatorResult:
        # The file browser executes the operator, which then shows its progress.
        if self.options.is_invoke:
            return StepOperator.invoke(cast(StepOperator, self), context, cast(Event, None))
        return super().execute(context)

    def find_suffix_format(self, formats: Mapping[str, ExportFormat]) -> ExportFormat | None:
        """Return the one of `formats` with the suffix of `filepath`, unless `format` is set."""
        if self.properties.is_property_set("format"):
            return None
        suffix = os.path.splitext(self.filepath)[1].lower()
        return next((entry for entry in formats.values() if entry.suffix == suffix), None)

    def report_export(self, object_count: int, paths: list[Path]) -> None:
        """Report the number of exported objects and the written `paths`."""
        objects = "1 object" if object_count == 1 else f"{object_count} objects"
        other_files = f" and {len(paths) - 1} more files" if len(paths) > 1 else ""
        self.report({"INFO"}, f"Wrote {objects} to {paths[0]}{other_files}")


class Export(_ExportMixin, ExportOptionsMixin, StepOperator):
    """Write the selected shapes, point clouds and meshes at the current frame"""

    bl_idname = "spgan.export"
    bl_label = "Export"

    format: create_format_property(STILL_FORMATS)
    skip_existing: BoolProperty(
        name="Skip Existing Files",
        description="Write only the missing files, to resume an interrupted export",
        options={"SKIP_SAVE"},
    )

    def _get_output_directory(self) -> Path:
        """Return `filepath` if it names a directory, and otherwise the directory of that file."""
        if not (self.properties.is_property_set("filepath") and self.filepath):
            raise SpganError("filepath is not set; give the name of a directory")
        path = resolve_path(self.filepath)
        return path if path.is_dir() or not os.path.basename(self.filepath) else path.parent

    def run_steps(self, context: Context) -> Steps:
        from ...scene.export.files import ExportRequest, export_files

        atlas_size = self.atlas_size if self.atlas else 0
        engine = ENGINES[self.engine]
        options = GameOptions(engine, self.lod_count, self.collision, self.lightmap, atlas_size)
        is_format_implied = not (options.is_default or self.properties.is_property_set("format"))
        default_format = engine.default_format if is_format_implied else STILL_FORMATS[self.format]
        request = ExportRequest(
            self._get_output_directory() if self.separate_files else self.get_output_path(),
            self.find_suffix_format(STILL_FORMATS) or default_format,
            options,
            self.separate_files,
            self.overwrite,
            self.skip_existing,
        )
        if files := (yield from export_files(sources.find_sources(context), request)):
            self.report_export(sum(map(len, files.values())), list(files))
        else:
            self.report({"INFO"}, "Every file exists already")


class ExportAnimation(_ExportMixin, StepOperator):
    """Write the selected shapes, point clouds and meshes over the scene's frame range"""

    bl_idname = "spgan.export_animation"
    bl_label = "Export Animation"

    format: create_format_property(ANIMATION_FORMATS)

    def run_steps(self, context: Context) -> Steps:
        from ...scene.export.animations import export_animation

        objects = sources.find_sources(context)
        export_format = self.find_suffix_format(ANIMATION_FORMATS) or ANIMATION_FORMATS[self.format]
        path = self.get_output_path()
        paths = yield from export_animation(
            objects, path, export_format, self.overwrite, ENGINES[self.engine]
        )
        self.report_export(len(objects), paths)


class SaveModel(_FileOutputMixin, ShapeOperator):
    """Write a copy of the shape's model, with the shape's vertex groups as named parts"""

    bl_idname = "spgan.save_model"
    bl_label = "Save Model with Parts"

    def run_operation(self, context: Context) -> None:
        from ...scene.export.models import export_model

        path = export_model(open_active_shape(context), self.get_output_path(), self.overwrite)
        self.report({"INFO"}, f"Wrote {path}")


CLASSES = (Export, ExportAnimation, SaveModel)
