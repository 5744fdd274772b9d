"""The corrections to each training shape's alignment, and the thumbnails of the latest Align."""

from typing import TYPE_CHECKING, NamedTuple

import bpy
import bpy.utils.previews
from bpy.props import BoolProperty, FloatProperty

from ..base.previews import load_thumbnail

if TYPE_CHECKING:
    from ...core.alignment import Alignment
    from ...core.common.array_types import FloatArray

THUMBNAIL_SIDE = 128


class TrainingShape(bpy.types.PropertyGroup):
    """The user's corrections to the alignment of the training shape `name`."""

    rotation: FloatProperty(
        name="Rotation",
        description="Added to the automatic rotation, anticlockwise as seen from above",
        subtype="ANGLE",
        step=500,
        precision=0,
        options=set(),
    )
    is_used: BoolProperty(
        name="Use", description="Train on this shape", default=True, options=set()
    )


class SheetEntry(NamedTuple):
    """The (N, 3) samples of a shape before its automatic `alignment`."""

    cloud: "FloatArray"
    alignment: "Alignment"


class _Sheet(NamedTuple):
    entries: dict[str, SheetEntry]
    previews: bpy.utils.previews.ImagePreviewCollection


_sheet: _Sheet | None = None


def set_sheet_entries(entries: dict[str, SheetEntry]) -> None:
    """Replace the shapes of the sheet, by name."""
    global _sheet
    unregister()
    _sheet = _Sheet(entries, bpy.utils.previews.new())


def get_shape_icon(name: str, rotation: float) -> int:
    """Return the icon of the shape `name` after the further `rotation`, or 0 if it has none."""
    if _sheet is None or name not in _sheet.entries:
        return 0
    key = f"{rotation:.3f} {name}"
    if key in _sheet.previews:
        return _sheet.previews[key].icon_id
    from ...core.alignment import rotate_about_z
    from ...core.alignment.colours import select_colour
    from ...core.geometry.rasteriser import render_points

    for old_key in [item for item in _sheet.previews if item.partition(" ")[2] == name]:
        del _sheet.previews[old_key]
    cloud, alignment = _sheet.entries[name]
    heading = alignment.heading + rotation
    colour = select_colour(abs(heading) > 1e-4, alignment.is_outlier)
    image = render_points(rotate_about_z(cloud, heading), colour[None], THUMBNAIL_SIDE)
    return load_thumbnail(_sheet.previews, key, image)


CLASSES = (TrainingShape,)


def unregister() -> None:
    """Release the thumbnails."""
    global _sheet
    if _sheet is not None:
        bpy.utils.previews.remove(_sheet.previews)
    _sheet = None
