"""Solids: 64 x 64 x 64 occupancy bits over a shape's bounding box, resampled to fit any box.

Each vertical column is one uint64, with the lowest cell in the least significant bit.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from spgan_addon.core.common.array_types import BoolArray, FloatArray, IntArray
from spgan_addon.core.geometry import boxes

from .errors import ShapeDataError
from .sampling import validate_extent

SOLID_RESOLUTION = 64
# In cells. At this spacing, samples leave no hole in a surface and no gap in a thin part.
SAMPLE_SPACING = 0.55
SAMPLES_PER_CHUNK = 2_000_000
MIN_SIDE_RATIO = 1 / SOLID_RESOLUTION

Solid: TypeAlias = NDArray[np.uint64]


def pack_solid(occupancy: BoolArray) -> Solid:
    """Pack (..., 64, 64, 64) `occupancy` into (..., 64, 64) columns."""
    return np.packbits(np.ascontiguousarray(occupancy), -1, "little").view("<u8")[..., 0]


def unpack_solid(solid: Solid) -> BoolArray:
    """Unpack (..., 64, 64) columns into (..., 64, 64, 64) occupancy."""
    column_bytes = np.ascontiguousarray(solid)[..., None].view(np.uint8)
    return np.unpackbits(column_bytes, -1, None, "little") > 0


def _subdivide_segments(lengths: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return each sample's (N,) segment index, and its (N, 1) parameter from 0 to 1."""
    step_counts = np.ceil(lengths / SAMPLE_SPACING).astype(int).clip(1)
    segments = np.repeat(np.arange(len(step_counts)), step_counts + 1)
    first_samples = np.cumsum(step_counts + 1) - step_counts - 1
    parameters = (np.arange(len(segments)) - first_samples[segments]) / step_counts[segments]
    return segments, parameters.astype(np.float32)[:, None]


def _rasterise_triangles(triangles: FloatArray) -> BoolArray:
    """Mark the cells that (F, 3, 3) `triangles` cross, by scanlines along their longest edges."""
    edges = np.linalg.norm(np.roll(triangles, 1, 1) - np.roll(triangles, -1, 1), axis=-1)
    order = np.argsort(-edges, 1)
    triangles = np.take_along_axis(triangles, order[..., None], 1).astype(np.float32)
    apex, left, right = triangles.swapaxes(0, 1)
    bases = edges.max(1)
    heights = np.linalg.norm(np.cross(left - apex, right - apex), axis=1) / (bases + 1e-9)
    sample_counts = (heights / SAMPLE_SPACING + 2) * (bases / SAMPLE_SPACING + 2)
    chunk_indices = np.cumsum(sample_counts) // SAMPLES_PER_CHUNK
    surface = np.zeros(SOLID_RESOLUTION**3, bool)
    for chunk in np.split(np.arange(len(bases)), np.flatnonzero(np.diff(chunk_indices)) + 1):
        indices, depths = _subdivide_segments(heights[chunk])
        indices = chunk[indices]
        starts = apex[indices] + depths * (left - apex)[indices]
        spans = depths * (right - left)[indices]
        lines, parameters = _subdivide_segments(depths[:, 0] * bases[indices])
        x, y, z = (starts.take(lines, 0) + parameters * spans.take(lines, 0)).astype(np.int32).T
        surface[(x * SOLID_RESOLUTION + y) * SOLID_RESOLUTION + z] = True
    return surface.reshape((SOLID_RESOLUTION,) * 3)


def _fill_interior(surface: BoolArray) -> BoolArray:
    """Fill enclosed cells. The ground plane is a boundary, as furniture often has no underside."""
    empty = np.pad(~surface, ((1, 1), (1, 1), (0, 1)), constant_values=True)
    components = ndimage.label(empty)[0]
    return np.asarray(components[1:-1, 1:-1, :-1] != components[0, 0, -1])


def voxelise_mesh(vertices: FloatArray, faces: IntArray) -> tuple[Solid, FloatArray]:
    """Return the solid of (V, 3) `vertices` and (F, 3) `faces`, and its (3,) size."""
    if not len(faces):
        raise ShapeDataError("it has no faces; --kind voxels needs a mesh or a grid")
    triangles = vertices.astype(float)[faces]
    size = np.ptp(triangles, axis=(0, 1))
    validate_extent(size.max())
    size = size.clip(MIN_SIDE_RATIO * size.max())
    in_cells = 0.01 + (triangles - triangles.min((0, 1))) / size * (SOLID_RESOLUTION - 0.02)
    return pack_solid(_fill_interior(_rasterise_triangles(in_cells))), size


def convert_grid_to_solid(grid: BoolArray) -> tuple[Solid, FloatArray]:
    """Return the solid of an (x, y, z) occupancy `grid`, and its (3,) size in voxels."""
    grid = grid[boxes.compute_occupied_slices(grid)]
    if not grid.size:
        raise ShapeDataError("no voxel is filled")
    size = np.array(grid.shape, float)
    for axis, count in enumerate(grid.shape):
        starts = (
            (np.arange(SOLID_RESOLUTION) + 0.5 * (count <= SOLID_RESOLUTION))
            * count
            / SOLID_RESOLUTION
        ).astype(int)
        grid = np.logical_or.reduceat(grid, starts, axis)
    return pack_solid(_fill_interior(grid)), size


def resample_solid(
    solid: Solid, cells: IntArray, widths: Sequence[FloatArray] | FloatArray | None = None
) -> BoolArray:
    """Resample `solid` by max pooling, which preserves thin parts.

    Args:
        solid: (64, 64) columns.
        cells: (3,) size of the target box, in voxels.
        widths: (3, 64) relative width of each slice along each axis; equal by default.

    Returns:
        A cubic grid of side `boxes.GRID`, with the box at its centre.
    """
    starts = []
    for axis, count in enumerate(cells):
        width = np.ones(SOLID_RESOLUTION) if widths is None else widths[axis]
        centres = (np.cumsum(width) - width / 2) * count / width.sum()
        starts.append(np.searchsorted(centres, np.arange(count)).clip(max=SOLID_RESOLUTION - 1))
    columns = np.bitwise_or.reduceat(np.bitwise_or.reduceat(solid, starts[0], 0), starts[1], 1)
    layers = np.bitwise_or.reduceat(
        np.uint64(1) << np.arange(SOLID_RESOLUTION, dtype=np.uint64), starts[2]
    )
    grid = np.zeros((boxes.GRID_RESOLUTION,) * 3, bool)
    grid[boxes.compute_centred_slices(cells)] = columns[..., None] & layers
    return grid


def resample_to_original_proportions(solids: Solid, sizes: FloatArray) -> BoolArray:
    """Resample (N, 64, 64) `solids` to N grids, each in the proportions of its (3,) size."""
    return np.array(
        [
            resample_solid(*pair)
            for pair in zip(solids, boxes.compute_cell_counts(sizes), strict=True)
        ]
    )
