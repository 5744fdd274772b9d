"""Getters and setters that expose the options of a surface as properties."""

from dataclasses import replace
from typing import Any

from bpy.types import Object, PropertyGroup

from ...core.common.errors import SpganError
from ...core.palettes import PALETTES
from ...scene import names
from ...scene.surfaces.records import SurfaceOptions, read_record
from .recipe_accessors import Accessors, find_owner_object, run_setter


def _find_surface(settings: PropertyGroup) -> Object:
    """Return the surface that owns `settings`, or the first surface of the shape that does."""
    owner = find_owner_object(settings)
    surface = names.find_surface_root(owner) or next(iter(names.find_surfaces(owner)), None)
    if surface is None:
        raise SpganError(f"'{owner.name}' has no mesh; use Make Surface first")
    return surface


def _read_option(settings: PropertyGroup, name: str) -> Any:
    try:
        return getattr(read_record(_find_surface(settings)).options, name)
    except SpganError:
        return getattr(SurfaceOptions(), name)


def _write_option(settings: PropertyGroup, name: str, value: object) -> None:
    def set_option() -> None:
        from ...scene.surfaces.lifecycle import set_options

        surface = _find_surface(settings)
        values: dict[str, Any] = {name: value}
        set_options(surface, replace(read_record(surface).options, **values))

    run_setter(settings, set_option)


def build_option_accessors(name: str) -> Accessors:
    """Return the accessors of the field `name` of `SurfaceOptions`."""
    return {
        "get": lambda self: _read_option(self, name),
        "set": lambda self, value: _write_option(self, name, value),
    }


def build_palette_accessors() -> Accessors:
    """Return the accessors of a surface's palette, as an index into `PALETTES`."""
    indices = {name: index for index, name in enumerate(PALETTES)}
    return {
        "get": lambda self: indices.get(_read_option(self, "palette"), 0),
        "set": lambda self, index: _write_option(self, "palette", list(PALETTES)[index]),
    }
