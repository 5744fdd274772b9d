"""The settings of training from the sidebar."""

from pathlib import Path

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...core.common.errors import SpganError
from .alignment import TrainingShape
from .catalogue import get_catalogue
from .paths import create_path_property, resolve_path


def _clear_corrections(settings: "TrainingSettings", _context: bpy.types.Context) -> None:
    """Corrections are stored by name, and would apply to another source's shapes."""
    settings.shapes.clear()


class TrainingSettings(bpy.types.PropertyGroup):
    """The values of `scene.spgan_training`. The property names are stored in .blend files."""

    source: EnumProperty(
        name="Shapes From",
        items=[
            ("COLLECTION", "Collection", "Each object, with its children, is one shape"),
            ("FOLDER", "Folder", "Each mesh or point cloud file is one shape"),
        ],
        options=set(),
        update=_clear_corrections,
    )
    collection: PointerProperty(
        name="Collection",
        description="Collection of training shapes",
        type=bpy.types.Collection,
        update=_clear_corrections,
    )
    folder: create_path_property(
        "DIR_PATH",
        name="Folder",
        description="Directory of training shapes",
        update=_clear_corrections,
    )
    model_name: StringProperty(name="Name", description="Name of the new model", default="my-model")
    minutes: FloatProperty(
        name="Minutes",
        description="Duration of training",
        default=10,
        min=0.01,
        precision=0,
        options=set(),
    )
    start: StringProperty(
        name="Start From",
        description="Optional model to fine-tune. One of similar shapes helps a small data set",
        search=lambda self, context, text: list(get_catalogue().entries),
    )

    real_sizes: BoolProperty(
        name="Real Sizes",
        description="All shapes have their true size, and the model learns it. Otherwise all of "
        "the model's shapes have one typical scale",
        options=set(),
    )
    shapes: CollectionProperty(type=TrainingShape)
    page: IntProperty(name="Page", description="Page of the sheet", default=1, min=1, options=set())

    def get_rotations(self) -> dict[str, float]:
        """Return by shape name the radians that the user has added to its automatic rotation."""
        return {shape.name: shape.rotation for shape in self.shapes}

    def get_excluded_names(self) -> set[str]:
        """Return the names of the shapes that the user has left out."""
        return {shape.name for shape in self.shapes if not shape.is_used}

    def resolve_source(self) -> Path | bpy.types.Collection:
        """Return the directory or the collection that holds the training shapes."""
        if self.source == "FOLDER" and self.folder:
            return resolve_path(self.folder)
        if self.source == "COLLECTION" and self.collection:
            return self.collection
        raise SpganError(f"choose the {self.source.lower()} that holds your shapes")
