"""Resolution of the selection to the objects that an export writes."""

from collections.abc import Sequence

from bpy.types import Context, Object

from .. import names
from ..accessors import require_value

SUPPORTED_TYPES = ("MESH", "POINTCLOUD", "CURVE", "SURFACE", "FONT", "META")
# These are drawn as geometry, so an export must refuse them and not skip them.
UNSUPPORTED_TYPES = ("CURVES", "VOLUME", "GPENCIL", "GREASEPENCIL")


def has_geometry(obj: Object) -> bool:
    """Return whether `obj` is of a type that has geometry, or instances a collection."""
    is_instancer = obj.instance_type == "COLLECTION" and obj.instance_collection is not None
    return obj.type in SUPPORTED_TYPES + UNSUPPORTED_TYPES or is_instancer


def _add_part_objects(obj: Object) -> list[Object]:
    return names.list_surface_objects(obj) if names.is_surface(obj) else [obj]


def _resolve_object(obj: Object) -> list[Object]:
    """Return the objects that are written for `obj`: a filled box resolves to its contents."""
    fill = names.find_fill(obj)
    if fill is None:
        return _add_part_objects(obj) if has_geometry(obj) else []
    if fill.visible_get():
        return [fill]
    # Make Surface hides the fill, and parents its result to the same box.
    visible_children = [child for child in obj.children if child.visible_get()]
    children = filter(has_geometry, visible_children)
    return [obj for child in children for obj in _add_part_objects(child)] or [fill]


def _get_candidates(context: Context) -> list[Object]:
    """Return the selected objects or, if there are none, the active object."""
    active = require_value(context.view_layer).objects.active
    return list(context.selected_objects) or ([active] if active else [])


def find_sources(context: Context) -> list[Object]:
    """Return the objects to export, without duplicates and sorted by name."""
    sources = {source for obj in _get_candidates(context) for source in _resolve_object(obj)}
    return sorted(sources, key=lambda source: source.name_full)


def group_sources(sources: Sequence[Object]) -> dict[Object, list[Object]]:
    """Return `sources` by their owner: a surface for its part objects, and otherwise itself."""
    groups: dict[Object, list[Object]] = {}
    for source in sources:
        groups.setdefault(names.find_surface_root(source) or source, []).append(source)
    return groups


def has_sources(context: Context) -> bool:
    """Return whether `find_sources` would return an object. This is cheap enough for `poll`."""
    return any(has_geometry(obj) or names.find_fill(obj) for obj in _get_candidates(context))
