"""What the operators on surfaces do to one shape."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from bpy.types import Object

from ...core.common.errors import SpganError
from .. import names
from ..accessors import get_view_layer
from ..adapters import selection
from ..shapes import storage
from ..surfaces import embedding, lifecycle
from ..surfaces.records import SurfaceOptions, read_record

logger = logging.getLogger(__name__)


def _filter_selected(surfaces: list[Object], selected_objects: Collection[Object]) -> list[Object]:
    selected_surfaces = set(map(names.find_surface_root, selected_objects))
    return [obj for obj in surfaces if obj in selected_surfaces]


def make_surface(
    shape: Object, selected_objects: Collection[Object], values: Mapping[str, Any], embed: bool
) -> Object:
    """Build and return the surface of `shape`. Needs Object Mode.

    A selected surface, or that of an embedded shape, is built again. Any other shape gets one more
    surface, unless it has one with these options.

    Args:
        shape: A point or voxel shape.
        selected_objects: The selected objects and the active one.
        values: The fields of `SurfaceOptions` to set. An existing surface keeps its others.
        embed: Embed `shape` in the surface.
    """
    get_view_layer().update()
    surfaces = names.find_surfaces(shape)
    candidates = _filter_selected(surfaces, selected_objects)
    if names.has_property(shape, names.EMBEDDED_SHAPE):
        candidates += surfaces
    options = SurfaceOptions(**values)
    candidates += [obj for obj in surfaces if read_record(obj).options == options]
    if not candidates:
        return lifecycle.add_surface(shape, options, embed)
    options = replace(read_record(candidates[0]).options, **values)
    surface = lifecycle.rebuild_surface(candidates[0], options)
    if embed and not shape.library:
        lifecycle.embed_with_name(shape, surface)
    return surface


def detach_surfaces(shape: Object, selected_objects: Collection[Object]) -> list[Object]:
    """Detach and return the surfaces of `shape` that are selected or, if none is, all of them."""
    surfaces = names.find_surfaces(shape)
    surfaces = _filter_selected(surfaces, selected_objects) or surfaces
    for surface in surfaces:
        storage.check_editable(surface)
        lifecycle.detach_surface(surface)
    return surfaces


def set_shape_visibility(shape: Object, is_visible: bool) -> Object:
    """Show the points or voxels of a meshed `shape`, or embed them. Return the object to select."""
    surfaces = names.find_surfaces(shape)
    if not surfaces:
        raise SpganError(f"'{shape.name}' has no mesh; use Make Surface first")
    surface = surfaces[0]
    if shape.library or surface.library:
        raise SpganError(f"'{surface.name}' is linked from another file; make it local first")
    selection.enter_object_mode()
    if not is_visible:
        lifecycle.embed_with_name(shape, surface)
        if names.is_voxel_shape(shape):
            surface.hide_render = False
            surface.hide_set(False)
        return surface
    if names.has_property(shape, names.EMBEDDED_SHAPE):
        embedding.show_embedded_shape(shape, surface)
    else:
        shape.hide_viewport = False
        shape.hide_render = False
    get_view_layer().update()
    shape.hide_set(False)
    return shape
