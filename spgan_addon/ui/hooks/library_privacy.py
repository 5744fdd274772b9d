"""Keeps the materials and textures of sources that no mesh shows out of saved files."""

import bpy
from bpy.app.handlers import persistent

from ...scene.display.source_materials import remove_unused_source_materials


@persistent
def _remove_unused_materials(*_arguments: object) -> None:
    remove_unused_source_materials(is_thorough=True)


def register() -> None:
    """Add the handler."""
    bpy.app.handlers.save_pre.append(_remove_unused_materials)


def unregister() -> None:
    """Remove the handler."""
    bpy.app.handlers.save_pre.remove(_remove_unused_materials)
