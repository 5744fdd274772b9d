"""Keeping surfaces up to date: around operators and setters, and after Blender's own changes.

Registration imports this module, so modules that need numpy are imported inside the functions.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import bpy
from bpy.types import Object

from ...core.common.errors import SpganError
from .. import names
from ..accessors import get_mesh
from ..shapes.state import get_state
from ..surfaces.records import read_record
from .object_updates import ObjectUpdates
from .synchronisation import sync_placement

logger = logging.getLogger(__name__)


def _repair_surfaces(objects: Iterable[Object]) -> dict[Object, list[Object]]:
    """Return the surfaces by shape of the shapes that `objects` stand for, with valid links.

    Duplicates get shapes of their own, and embedded shapes a valid parent.
    """
    shapes = dict.fromkeys(filter(names.is_generated_shape, map(names.resolve_shape, objects)))
    surfaces_by_shape = names.group_surfaces_by_shape(shapes) if shapes else {}
    result = {}
    for shape in shapes:
        surfaces = [obj for obj in surfaces_by_shape.get(shape, ()) if not obj.library]
        if surfaces:
            from ..surfaces import embedding

            with suppress(SpganError):
                result[shape] = embedding.split_duplicates(shape, surfaces)
                embedding.repair_embedding(shape, result[shape])
                for duplicate in set(surfaces) - set(result[shape]):
                    result[names.resolve_shape(duplicate)] = [duplicate]
    return result


def _select_points_behind_faces(surface: Object) -> None:
    from ..shapes.point_shape import PointShape
    from ..surfaces import face_selection

    shape = names.resolve_shape(surface)
    if names.is_point_shape(shape) and not get_mesh(shape).library:
        # An error of the shape is reported by the operation that follows.
        with suppress(SpganError):
            point_shape = PointShape(shape)
            if face_selection.has_selected_vertices(surface):
                face_selection.FaceSelection(surface, point_shape).select_points_behind_faces()
            elif (weights := point_shape.read_selection_weights()).any():
                point_shape.select_points(0 * weights)


def _read_point_selection(shape: Object) -> bytes:
    from ..adapters.vertices import Vertices

    return Vertices(get_mesh(shape)).read_selection().tobytes()


def _finish_surface_edit(shape: Object, surface: Object, selection_before: bytes | None) -> None:
    from ..shapes.point_shape import PointShape
    from ..surfaces import updating
    from ..surfaces.face_selection import FaceSelection

    get_state().pending_surfaces.discard(surface.session_uid)
    try:
        updating.update_surface(surface)
        if names.is_point_shape(shape) and selection_before not in (
            None,
            _read_point_selection(shape),
        ):
            FaceSelection(surface, PointShape(shape)).show_selected_points()
    except SpganError as error:
        logger.warning("'%s' was not updated: %s", surface.name, error)


@contextmanager
def edit_through_surfaces(
    list_objects: Callable[[], list[Object]], defer_slow: bool = False
) -> Iterator[None]:
    """Let the block work on shapes while the user works on their surfaces.

    Before the block, each surface passes its selected faces on to its shape. After it, the
    surfaces show their shapes and selected points again.

    Args:
        list_objects: Returns the shapes and surfaces concerned. It is called before and after.
        defer_slow: Leave slow builds in Object Mode to `update_pending_surfaces`.
    """
    state = get_state()
    if state.is_surface_sync_suspended:
        yield
        return
    objects = list_objects()
    shapes = _repair_surfaces(objects)
    for surface in dict.fromkeys(filter(None, map(names.find_surface_root, objects))):
        if names.resolve_shape(surface) not in objects:
            _select_points_behind_faces(surface)
    selections = {shape.session_uid: _read_point_selection(shape) for shape in shapes}
    state.is_surface_sync_suspended = True
    try:
        yield
        for shape, surfaces in _repair_surfaces(list_objects()).items():
            for surface in surfaces:
                if defer_slow and surface.mode == "OBJECT" and read_record(surface).is_slow:
                    state.pending_surfaces.add(surface.session_uid)
                else:
                    _finish_surface_edit(shape, surface, selections.get(shape.session_uid))
    finally:
        state.is_surface_sync_suspended = False


def _follow_face_selection(surface: Object) -> None:
    """Pass on a changed selection at once if the points are visible. Operators do so anyway."""
    from ..surfaces.face_selection import read_selection_key

    objects = names.list_surface_objects(surface)
    shape = names.resolve_shape(surface)
    if any(obj.mode == "EDIT" for obj in objects) and shape.mode != "EDIT" and shape.visible_get():
        key = read_selection_key(objects)
        previous_keys = get_state().sphere_selections
        if previous_keys.get(surface.session_uid) != key:
            previous_keys[surface.session_uid] = key
            _select_points_behind_faces(surface)


def _sync_surface(surface: Object, is_dragging: bool) -> None:
    from ..surfaces import updating

    pending = get_state().pending_surfaces
    _follow_face_selection(surface)
    if updating.needs_mode_change(surface):
        return
    if is_dragging:
        pending.add(surface.session_uid)
        record = read_record(surface)
        # Any other surface stretches with its box until the drag ends.
        if record.size and not record.is_slow:
            updating.update_surface(surface, is_draft=True)
    elif surface.session_uid not in pending:
        updating.update_surface(surface)


def sync_updated_surfaces(updates: ObjectUpdates, is_dragging: bool) -> None:
    """Update the surfaces of the objects in `updates`."""
    state = get_state()
    for obj in updates.reshaped:
        if obj.mode != "EDIT" and (root := names.find_surface_root(obj)):
            state.surface_edit_statuses.pop(root.session_uid, None)
    if state.is_surface_sync_suspended:
        return
    for surfaces in _repair_surfaces(updates.changed).values():
        for surface in surfaces:
            # The panel reports an error that persists.
            with suppress(SpganError):
                _sync_surface(surface, is_dragging)


def update_pending_surfaces() -> None:
    """Build the surfaces that a drag has left stale or as drafts."""
    state = get_state()
    surfaces = [obj for obj in bpy.data.objects if obj.session_uid in state.pending_surfaces]
    state.pending_surfaces.clear()
    for surface in filter(names.is_surface, surfaces):
        if names.is_fill(shape := names.resolve_shape(surface)):
            sync_placement(shape)
        with suppress(SpganError):
            _sync_surface(surface, is_dragging=False)


def restore_surfaces_after_undo(edit_mode_objects: Iterable[Object]) -> None:
    """Match the shapes of the surfaces among `edit_mode_objects` to what undo or redo restored."""
    get_state().surface_edit_statuses.clear()
    for obj in filter(names.find_surface_root, edit_mode_objects):
        from ..surfaces import updating

        with suppress(SpganError):
            updating.restore_after_undo(obj)
