"""The export settings of the scene. The operator has the same properties."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, PointerProperty
from bpy.types import Context, PropertyGroup

from ...core.formats.export_formats import GLTF, STILL_FORMATS, ExportFormat
from ...core.formats.game_options import (
    ATLAS_SIZES,
    DEFAULT_ATLAS_SIZE,
    ENGINES,
    MAX_LOD_COUNT,
    NO_ENGINE,
)

GAME_PROPERTY_NAMES = ("engine", "lod_count", "collision", "lightmap", "atlas", "atlas_size")


def create_format_property(formats: dict[str, ExportFormat], **keywords: Any) -> Any:
    """Return a menu of `formats`. The number that a .blend stores for one is its position."""
    items = [(entry.identifier, entry.label, entry.description) for entry in formats.values()]
    return EnumProperty(name="Format", items=items, options={"SKIP_SAVE"}, **keywords)


def create_engine_property(**keywords: Any) -> Any:
    """Return a menu of the engine presets."""
    return EnumProperty(
        name="Engine",
        description="The game engine whose units, axes, pivot and names the file gets",
        items=[(engine.identifier, engine.label, "") for engine in ENGINES.values()],
        options={"SKIP_SAVE"},
        **keywords,
    )


class ExportOptionsMixin:
    """The properties that the scene's settings and `spgan.export` share.

    SKIP_SAVE keeps an operator's last values out of its next call. The scene still stores them.
    """

    lod_count: IntProperty(
        name="LODs",
        description="Levels of detail, including the full mesh. Each has half the triangles",
        default=1,
        min=1,
        max=MAX_LOD_COUNT,
        options={"SKIP_SAVE"},
    )
    collision: BoolProperty(
        name="Collision", description="Add convex hulls for each part", options={"SKIP_SAVE"}
    )
    lightmap: BoolProperty(
        name="Lightmap", description="Add a second UV set without overlap", options={"SKIP_SAVE"}
    )
    atlas: BoolProperty(
        name="Atlas",
        description="Bake each object's materials to one material with a texture atlas",
        options={"SKIP_SAVE"},
    )
    atlas_size: IntProperty(
        name="Size",
        description="The side of the atlas",
        subtype="PIXEL",
        default=DEFAULT_ATLAS_SIZE,
        min=min(ATLAS_SIZES),
        max=max(ATLAS_SIZES),
        options={"SKIP_SAVE"},
    )
    separate_files: BoolProperty(
        name="File per Object",
        description="Write a file for each object, named after it, in the chosen directory",
        options={"SKIP_SAVE"},
    )


def _select_engine_format(settings: Any, _context: Context) -> None:
    if settings.engine != NO_ENGINE.identifier:
        settings.format = ENGINES[settings.engine].default_format.identifier


class SPGAN_PG_export(ExportOptionsMixin, PropertyGroup):
    """`scene.spgan_export`: what the sidebar's Export button passes to the operator."""

    format: create_format_property(STILL_FORMATS, default=GLTF.identifier)
    engine: create_engine_property(update=_select_engine_format)


def get_export_settings(context: Context) -> Any:
    """Return the export settings of the active scene."""
    scene: Any = context.scene
    return scene.spgan_export


def register() -> None:
    """Add the settings to scenes."""
    scene_type: Any = bpy.types.Scene
    scene_type.spgan_export = PointerProperty(type=SPGAN_PG_export)


def unregister() -> None:
    """Remove the settings from scenes."""
    scene_type: Any = bpy.types.Scene
    del scene_type.spgan_export


CLASSES = (SPGAN_PG_export,)
