"""Properties that hold a file or directory path."""

import os
from pathlib import Path
from typing import Any, Literal

import bpy
from bpy.props import StringProperty

from ...core.common.errors import SpganError

# Blender 4.5 and later warn about a "//" path unless its property has this option, which older
# versions reject.
BLEND_RELATIVE_OPTIONS = (
    {"PATH_SUPPORTS_BLEND_RELATIVE"}
    if "is_path_supports_blend_relative" in bpy.types.Property.bl_rna.properties
    else set()
)


def create_path_property(
    subtype: Literal["FILE_PATH", "DIR_PATH"] = "FILE_PATH",
    options: frozenset[str] | set[str] = frozenset(),
    blend_relative: bool = True,
    **keywords: Any,
) -> Any:
    """Return a `StringProperty` for a path. Read its value with `resolve_path`.

    Args:
        subtype: "FILE_PATH" or "DIR_PATH".
        options: Property options, such as "SKIP_SAVE".
        blend_relative: Whether the path may be relative to the .blend file. Pass False for a
            preference, which applies to every .blend file.
        **keywords: Other arguments of `StringProperty`.
    """
    all_options: set[Any] = {*options, *(BLEND_RELATIVE_OPTIONS if blend_relative else ())}
    return StringProperty(subtype=subtype, options=all_options, **keywords)


def resolve_path(value: str) -> Path:
    """Return the absolute path for a property value, expanding a leading "//" or "~".

    Raises:
        SpganError: `value` is relative to a .blend file that has not been saved.
    """
    if value.startswith("//") and not bpy.data.filepath:
        raise SpganError(
            f"{value}: is relative to the .blend file; save that file, or give an absolute path"
        )
    return Path(os.path.expanduser(bpy.path.abspath(value))).absolute()
