"""Packing charts into a square texture, in rows of padded rectangles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..geometry.asset_mesh import TRIANGLE_CORNERS
from .charts import Charts

# In texels.
MIN_CHART_SIDE = 2
LIGHTMAP_PADDING = 1
MIN_LIGHTMAP_SIZE = 256
# The padding and the smallest charts may take this fraction of a texture.
MAX_OVERHEAD_FRACTION = 0.5
SEARCH_STEP_COUNT = 14


class Layout(NamedTuple):
    """The positions of C charts in a texture.

    Attributes:
        size: The side of the texture, in texels.
        rectangles: (C, 4) left, bottom, width and height in texels, including the padding.
        padding: The margin around each chart, in texels.
    """

    size: int
    rectangles: IntArray
    padding: int

    def compute_uvs(self, charts: Charts, first_chart: int = 0) -> FloatArray:
        """Return (T, 4, 2) UVs for `charts`, whose rectangles start at index `first_chart`."""
        rectangles = self.rectangles[first_chart + charts.labels, None]
        sides = rectangles[..., 2:] - 2 * self.padding
        uvs = (rectangles[..., :2] + self.padding + charts.corners * sides) / self.size
        return uvs[:, TRIANGLE_CORNERS].astype(np.float32)


def _pack_rows(sides: IntArray, size: int) -> IntArray | None:
    """Return the (C, 2) positions of rectangles with (C, 2) `sides`, or None if they do not fit."""
    positions = np.zeros_like(sides)
    remaining = np.lexsort((-sides[:, 0], -sides[:, 1]))
    bottom = 0
    while len(remaining):
        row_height = sides[remaining[0], 1]
        if bottom + row_height > size:
            return None
        left = 0
        # A rectangle that is too wide for the rest of the row is skipped for later ones.
        while len(fitting := np.flatnonzero(sides[remaining, 0] <= size - left)):
            ends = left + sides[remaining[fitting], 0].cumsum()
            ends = ends[ends <= size]
            indices = remaining[fitting[: len(ends)]]
            positions[indices, 0] = ends - sides[indices, 0]
            positions[indices, 1] = bottom
            left = ends[-1]
            remaining = np.delete(remaining, fitting[: len(ends)])
        bottom += row_height
    return positions


def compute_min_texture_size(chart_count: int, padding: int) -> int:
    """Return the side of the smallest power-of-two texture for `chart_count` charts."""
    side = (MIN_CHART_SIDE + 2 * padding) * np.sqrt(chart_count / MAX_OVERHEAD_FRACTION)
    return int(2 ** np.ceil(np.log2(side)))


def pack_charts(chart_sizes: Sequence[FloatArray], size: int, padding: int) -> Layout:
    """Pack charts at the highest common texel density that fits.

    Args:
        chart_sizes: (C, 2) widths and heights, for each of several meshes.
        size: The side of the texture, at least `compute_min_texture_size`.
        padding: The margin around each chart, in texels.
    """
    sizes = np.concatenate(chart_sizes)

    def pack_at_density(density: float) -> IntArray | None:
        sides = np.rint(sizes * density).clip(MIN_CHART_SIDE, size - 2 * padding).astype(int)
        positions = _pack_rows(sides + 2 * padding, size)
        return None if positions is None else np.hstack([positions, sides + 2 * padding])

    rectangles = None
    lower = 0.0
    upper = size / np.sqrt(sizes.prod(1).sum() + 1e-30)
    for _ in range(SEARCH_STEP_COUNT):
        density = (lower + upper) / 2
        if (packed := pack_at_density(density)) is None:
            upper = density
        else:
            lower = density
            rectangles = packed
        if upper < 1.01 * lower:
            break
    if rectangles is None:
        rectangles = pack_at_density(0)
    assert rectangles is not None
    return Layout(size, rectangles, padding)


def compute_lightmap_uvs(charts: Charts) -> FloatArray:
    """Return (T, 4, 2) UVs in the unit square, with two texels between charts."""
    size = max(MIN_LIGHTMAP_SIZE, compute_min_texture_size(len(charts.sizes), LIGHTMAP_PADDING))
    return pack_charts([charts.sizes], size, LIGHTMAP_PADDING).compute_uvs(charts)
