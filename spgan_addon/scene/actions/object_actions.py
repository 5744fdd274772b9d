"""Operations on whole objects that operators and timers share."""

from collections.abc import Iterable
from contextlib import suppress

from bpy.types import Object

from ...core.common.errors import SpganError
from ..editing import reshaping
from ..names import is_in_scene, is_point_shape
from ..shapes import keying
from ..shapes.point_shape import open_point_shape


def hide_blockout_objects(boxes: Iterable[Object]) -> None:
    """Display the local `boxes` that have geometry as wire, and exclude them from renders."""
    for box in boxes:
        if box.type != "EMPTY" and not box.library:
            box.display_type = "WIRE"
            box.hide_render = True


def hide_local_object(obj: Object) -> None:
    """Hide `obj` in the viewport and in renders, unless it is linked from a library or embedded."""
    if not obj.library and is_in_scene(obj):
        obj.hide_set(True)
        obj.hide_render = True


def follow_edit_mode_shapes(objects: Iterable[Object]) -> int:
    """Fit each shape in Edit Mode to its moved vertices. Return the number of changed shapes."""
    changed_count = 0
    for obj in objects:
        if is_point_shape(obj) and obj.mode == "EDIT":
            # A shape without moved vertices raises an error, which needs no report here.
            with suppress(SpganError):
                shape = open_point_shape(obj)
                keying.key_displaced_edit(shape)
                reshaping.fit_to_hand_edits(shape)
                changed_count += 1
    return changed_count
