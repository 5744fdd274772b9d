"""The settings of the user's part libraries."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import PointerProperty, StringProperty
from bpy.types import Context

from ..base.context import ADDON_PACKAGE
from .catalogue import get_catalogue
from .paths import create_path_property
from .property_factories import create_shape_count_property

AUTOMATIC_MODEL = "Automatic"
NO_MODEL = "None"


def list_point_models() -> list[str]:
    """Return the names of the installed point models."""
    return [name for name, entry in get_catalogue().entries.items() if not entry.categories]


def create_library_model_property(**keywords: Any) -> Any:
    """Return a property for the model that a library is built for."""
    return StringProperty(
        name="For Model",
        description="The model that is to generate from these assets. Automatic chooses it by the "
        "name of the collection or folder. With None, they can only be recombined",
        default=AUTOMATIC_MODEL,
        search=lambda self, context, text: [AUTOMATIC_MODEL, NO_MODEL, *list_point_models()],
        **keywords,
    )


class LibrarySettings(bpy.types.PropertyGroup):
    """The values of `scene.spgan_library`. The property names are stored in .blend files."""

    model: create_library_model_property(options=set())
    path: create_path_property(name="Library", description="A part library of your own assets")
    count: create_shape_count_property()


def get_library_settings(context: Context) -> LibrarySettings:
    """Return the settings of the scene of `context`."""
    scene: Any = context.scene
    return scene.spgan_library


def get_user_libraries_directory() -> Path:
    """Return the default directory of new libraries, which is never that of a .blend file."""
    return Path(bpy.utils.extension_path_user(ADDON_PACKAGE), "libraries")


CLASSES = (LibrarySettings,)


def register() -> None:
    """Add the settings to scenes."""
    scene_type: Any = bpy.types.Scene
    scene_type.spgan_library = PointerProperty(type=LibrarySettings)


def unregister() -> None:
    """Undo `register`."""
    scene_type: Any = bpy.types.Scene
    del scene_type.spgan_library
