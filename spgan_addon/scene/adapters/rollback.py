"""Removing the data that an unfinished operation has added."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import ID

from ..accessors import get_view_layer

_DATA_COLLECTION_NAMES = (
    *("objects", "collections", "meshes", "pointclouds", "materials"),
    *("node_groups", "images", "texts", "actions"),
)


def _get_datablocks_by_uid() -> dict[int, ID]:
    collections = (getattr(bpy.data, name) for name in _DATA_COLLECTION_NAMES)
    return {datablock.session_uid: datablock for items in collections for datablock in items}


class AddedDataLog:
    """The datablocks that were added inside `record_additions`, and the initial selection."""

    def __init__(self) -> None:
        objects = get_view_layer().objects
        self._selected_uids = {obj.session_uid for obj in objects.selected}
        self._active_uid = objects.active.session_uid if objects.active else None
        self._added_uids: set[int] = set()

    @contextmanager
    def record_additions(self) -> Iterator[None]:
        """Record the datablocks that the block adds, also if it raises."""
        previous_uids = set(_get_datablocks_by_uid())
        try:
            yield
        finally:
            self._added_uids |= _get_datablocks_by_uid().keys() - previous_uids

    def remove_additions(self) -> None:
        """Remove the recorded datablocks, and restore the selection."""
        datablocks = _get_datablocks_by_uid()
        bpy.data.batch_remove([datablocks[uid] for uid in self._added_uids & datablocks.keys()])
        view_layer = get_view_layer()
        view_layer.update()
        for obj in view_layer.objects:
            obj.select_set(obj.session_uid in self._selected_uids)
            if obj.session_uid == self._active_uid:
                view_layer.objects.active = obj
