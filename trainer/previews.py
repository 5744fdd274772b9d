"""Rendered previews of a model's samples."""

from collections.abc import Iterable
from pathlib import Path

from spgan_addon.core.common.atomic_io import write_file_atomically
from spgan_addon.core.formats.model_file import THUMBNAIL_SIDE
from spgan_addon.core.formats.png import encode_png
from spgan_addon.core.geometry.rasteriser import (
    ImageArray,
    build_contact_sheet,
    render_grid,
    render_points,
)
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.voxel_model import VoxelModel

DEFAULT_COLUMN_COUNT = 8
# With this many classes, a sheet has a column for each.
CLASS_COLUMN_COUNTS = range(5, 13)


def write_png(image: ImageArray, path: Path) -> None:
    """Write `image` to `path` atomically."""
    write_file_atomically(path, encode_png(image))


def render_sample(model: PointModel | VoxelModel, index: int, side: int) -> ImageArray:
    """Render sample `index`, `side` pixels square.

    For a point model `index` is the seed. A voxel model cycles through its classes for each seed.
    """
    if isinstance(model, PointModel):
        return render_points(model.generate(index), model.colours, side)
    seed, class_index = divmod(index, len(model.categories))
    return render_grid(model.generate(seed, model.categories[class_index]), side)


def render_sample_sheet(
    model: PointModel | VoxelModel, indices: Iterable[int], side: int = 200
) -> ImageArray:
    """Render a contact sheet of `render_sample` for each of `indices`."""
    class_count = len(model.categories) if isinstance(model, VoxelModel) else 1
    column_count = class_count if class_count in CLASS_COLUMN_COUNTS else DEFAULT_COLUMN_COUNT
    tiles = [render_sample(model, index, side) for index in indices]
    return build_contact_sheet(tiles, column_count)


def render_thumbnail(model: PointModel | VoxelModel) -> ImageArray:
    """Render seed 0, of the default class if the model has classes."""
    index = (
        model.categories.index(model.resolve_category(None)) if isinstance(model, VoxelModel) else 0
    )
    return render_sample(model, index, THUMBNAIL_SIDE)
