"""Operators that build a part library from the user's assets, and make variations of them."""

import itertools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Collection, Context, Event

from ...core.common.atomic_io import make_portable_file_name, write_file_atomically
from ...core.common.errors import SpganError
from ...core.common.limits import offset_seed
from ...core.formats.export_formats import LIBRARY_FILE_SUFFIX
from ...scene.accessors import get_scene, require_value
from ..base.operator import Operator, OperatorResult, StepOperator
from ..base.progress import Steps, scale_progress
from ..settings.groups import get_scene_settings, get_training_settings
from ..settings.libraries import (
    AUTOMATIC_MODEL,
    NO_MODEL,
    create_library_model_property,
    get_library_settings,
    get_user_libraries_directory,
    list_point_models,
)
from ..settings.paths import create_path_property, resolve_path
from ..settings.property_factories import (
    create_model_property,
    create_seed_property,
    create_shape_count_property,
    create_variety_property,
)
from .descriptions import load_named_model, parse_text

if TYPE_CHECKING:
    from ...core.models.point_model import PointModel

READING_FRACTION = 0.4


def _find_unused_path(name: str) -> Path:
    """Return a new path in the user's directory, so that meshes keep their earlier library."""
    stem = make_portable_file_name(name)
    stems = itertools.chain([stem], (f"{stem} {number}" for number in itertools.count(2)))
    paths = (get_user_libraries_directory() / f"{stem}{LIBRARY_FILE_SUFFIX}" for stem in stems)
    return next(path for path in paths if not path.exists())


def _load_library_model(model_name: str, source_name: str) -> "PointModel | None":
    from ...core.models.point_model import PointModel

    if model_name.casefold() == AUTOMATIC_MODEL.casefold():
        requests = parse_text(source_name.replace("_", " ")).requests
        model_name = requests[0].subject.model_name if len(requests) == 1 else ""
        model_name *= model_name in list_point_models()
    if model_name.casefold() in ("", NO_MODEL.casefold()):
        return None
    model = load_named_model(model_name)
    if not isinstance(model, PointModel):
        raise SpganError(f"'{model_name}' is a voxel model; choose a point model, or {NO_MODEL}")
    return model


def _resolve_library_path(context: Context, value: str) -> Path:
    """Return the path in `value` or, if that is empty, the one in the sidebar."""
    if value := value or get_library_settings(context).path:
        return resolve_path(value)
    raise SpganError("build a library first, or choose its file")


class BuildLibrary(StepOperator):
    """Make a part library of your assets, with their UVs, materials and textures"""

    bl_idname = "spgan.build_library"
    bl_label = "Build Library"
    # Without REGISTER there is no redo panel, which would build a file for each change.
    bl_options = {"UNDO"}
    is_additive = True

    collection: StringProperty(
        name="Collection",
        description="The collection of the assets. By default, the source in the sidebar",
        options={"SKIP_SAVE"},
    )
    directory: create_path_property(
        "DIR_PATH", {"SKIP_SAVE"}, name="Folder", description="Has one mesh file for each asset"
    )
    model: create_library_model_property(options={"SKIP_SAVE"})
    filepath: create_path_property(
        name="Library",
        description="The file to write. By default, a new one in the add-on's user directory",
        options={"SKIP_SAVE"},
    )
    overwrite: BoolProperty(
        name="Overwrite", description="Replace the file if it exists", options={"SKIP_SAVE"}
    )

    def _resolve_source(self, context: Context) -> Path | Collection:
        if self.collection and self.directory:
            raise SpganError("pass either a collection or a directory")
        if self.directory:
            return resolve_path(self.directory)
        if not self.collection:
            scene: Any = context.scene
            return scene.spgan_training.resolve_source()
        if self.collection not in bpy.data.collections:
            raise SpganError(f"there is no collection '{self.collection}'")
        return bpy.data.collections[self.collection]

    def _resolve_output_path(self, source_name: str) -> Path:
        if not self.filepath:
            return _find_unused_path(source_name)
        path = resolve_path(self.filepath)
        if not path.name.lower().endswith(LIBRARY_FILE_SUFFIX):
            raise SpganError(f"{path}: the name of a library must end in {LIBRARY_FILE_SUFFIX}")
        if path.exists() and not self.overwrite:
            raise SpganError(f"{path}: already exists; choose another name or set Overwrite")
        return path

    def run_steps(self, context: Context) -> Steps:
        from ...core.assembly.source_files import read_directory_sources
        from ...core.assembly.user_library import align_sources, build_user_library, load_references
        from ...scene.adapters import selection
        from ...scene.surfaces.libraries import set_scene_library
        from ...scene.surfaces.source_import import create_mesh_readers
        from ...scene.surfaces.source_objects import read_collection_sources

        source = self._resolve_source(context)
        path = self._resolve_output_path(source.name)
        model = _load_library_model(self.model, source.name)
        selection.enter_object_mode()
        if isinstance(source, Path):
            reading = read_directory_sources(source, create_mesh_readers())
        else:
            reading = read_collection_sources(source)
        sources = yield from scale_progress(reading, 0, READING_FRACTION)
        rotations = {}
        if not (self.collection or self.directory):
            settings = get_training_settings(bpy.context)
            rotations = settings.get_rotations()
            excluded_names = settings.get_excluded_names()
            sources = [item for item in sources if item.name not in excluded_names]
        references = load_references(model) if model else None
        building = build_user_library(
            sources, align_sources(sources, references, rotations), references
        )
        write_file_atomically(path, (yield from scale_progress(building, READING_FRACTION, 1)))
        get_library_settings(bpy.context).path = str(path)
        usage = "No model was chosen, so use Recombine"
        if model:
            set_scene_library(model.name, path)
            usage = f"Generate now uses it for '{model.name}'"
            if model.name in list_point_models():
                get_scene_settings(bpy.context).model = model.name
        self.report({"INFO"}, f"Built a library of {len(sources)} assets. {usage}")


class UseLibrary(Operator):
    """Choose the part library from which this scene's new meshes of a model are assembled"""

    bl_idname = "spgan.use_library"
    bl_label = "Use Library"
    bl_options = {"UNDO"}

    model: create_model_property("chair")
    library: create_path_property(
        name="Library",
        description="A part library file. Leave it empty for the model's own",
        options={"SKIP_SAVE"},
    )

    def run_operation(self, context: Context) -> None:
        from ...core.assembly.lookup import load_library
        from ...scene.surfaces.libraries import set_scene_library

        if not self.library:
            set_scene_library(self.model, None)
            return
        path = resolve_path(self.library)
        load_library(path)
        set_scene_library(load_named_model(self.model).name, path)


class Recombine(StepOperator):
    """Add variations of a library's assets, by deforming them and exchanging their parts"""

    bl_idname = "spgan.recombine"
    bl_label = "Recombine"
    is_additive = True

    library: create_path_property(
        name="Library",
        description="A part library file. By default, the one in the sidebar",
        options={"SKIP_SAVE"},
    )
    seed: create_seed_property("Seed of the first variation", options={"SKIP_SAVE"})
    count: create_shape_count_property()
    variety: create_variety_property()

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        self.advances_seed = not self.properties.is_property_set("seed")
        if self.advances_seed:
            self.seed = get_scene_settings(context).seed
        return super().invoke(context, event)

    def run_steps(self, context: Context) -> Steps:
        import numpy as np

        from ...core.assembly.lookup import load_library
        from ...core.assembly.recombining import build_variation, get_library_stem
        from ...scene.adapters import layout, selection
        from ...scene.shapes.creation import get_units_per_metre
        from ...scene.surfaces.plain_objects import add_mesh_object

        path = _resolve_library_path(context, self.library)
        library = load_library(path)
        palette = get_scene_settings(context).palette
        selection.enter_object_mode()
        # In the active collection, the variations could become sources of the next library.
        collection = bpy.data.collections.new(f"{get_library_stem(path)} variations")
        require_value(context.scene).collection.children.link(collection)
        scaling = np.diag([get_units_per_metre()] * 3 + [1])
        objects = []
        for index in range(self.count):
            seed = offset_seed(self.seed, index)
            mesh = build_variation(library, seed, self.variety).mesh
            mesh = mesh.apply_transform(scaling)
            name = f"{get_library_stem(path)}-{seed:06d}"
            objects.append(add_mesh_object(mesh, name, palette, collection))
            yield (index + 1) / self.count
        column_count = math.ceil(math.sqrt(self.count))
        layout.arrange_in_grid(objects, get_scene().cursor.location, column_count)
        selection.select_only(objects)
        if getattr(self, "advances_seed", False):
            get_scene_settings(bpy.context).seed = offset_seed(self.seed, self.count)


CLASSES = (BuildLibrary, UseLibrary, Recombine)
