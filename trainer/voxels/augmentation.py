"""The paper's augmentation: every solid in several orientations about Z."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spgan_addon.core.common.array_types import BoolArray, FloatArray, IntArray
from spgan_addon.core.geometry.boxes import GRID_RESOLUTION, compute_cell_counts
from spgan_addon.core.networks.voxel_generator import VoxelArchitecture, compute_box_corners

from ..data.solids import SOLID_RESOLUTION, Solid, resample_solid
from .dataset import ShapeSampler, VoxelDataset, create_box_masks


def _rotate_solid(solid: Solid, size: FloatArray, angle: float) -> tuple[BoolArray, IntArray]:
    """Return the grid of `solid` rotated by `angle` radians about Z, and its (3,) cell counts."""
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    positions = ((np.argwhere(solid) + 0.5) * size[:2]) @ rotation / SOLID_RESOLUTION
    extent = np.ptp(positions, axis=0) + size[:2].min() / SOLID_RESOLUTION
    cells = compute_cell_counts(np.append(extent, size[2]))
    # Merge the rotated columns into the grid's cells, then upsample those to a solid.
    columns = np.zeros(cells[:2], np.uint64)
    cell_indices = ((positions - positions.min(0)) / extent * cells[:2]).astype(int)
    np.bitwise_or.at(columns, tuple(cell_indices.T), solid[solid > 0])
    centres = np.arange(SOLID_RESOLUTION) + 0.5
    source_indices = [(centres * count / SOLID_RESOLUTION).astype(int) for count in cells[:2]]
    return resample_solid(columns[np.ix_(*source_indices)], cells), cells


class GridBatch(NamedTuple):
    """(shapes, 32, 32, 32) grids and box masks, the boxes' corners, and (shapes,) class labels."""

    grids: Tensor
    masks: Tensor
    corners: Tensor
    labels: Tensor


class RotatedGrids:
    """Every shape in `orientation_count` orientations, on `device`, bit-packed at 4 KB a grid."""

    def __init__(
        self,
        dataset: VoxelDataset,
        orientation_count: int,
        architecture: VoxelArchitecture,
        device: torch.device,
    ) -> None:
        row_count = len(dataset) * orientation_count
        side = GRID_RESOLUTION
        bits = np.empty((row_count, side, side, side // 8), np.uint8)
        cells = np.empty((row_count, 3), np.int64)
        for row in range(row_count):
            index, orientation = divmod(row, orientation_count)
            angle = 2 * np.pi * orientation / orientation_count
            grid, cells[row] = _rotate_solid(dataset.solids[index], dataset.sizes[index], angle)
            bits[row] = np.packbits(grid, -1)
        self.orientation_count = orientation_count
        self.bits = torch.from_numpy(bits).to(device)
        self.cells = torch.from_numpy(cells).to(device)
        self.corners = torch.from_numpy(compute_box_corners(architecture, cells)).to(device)
        self.sampler = ShapeSampler(dataset, device)
        self.bit_shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=device)

    def sample_batch(self, batch_size: int) -> GridBatch:
        indices = self.sampler.sample_indices(batch_size)
        orientations = torch.randint_like(indices, self.orientation_count)
        rows = indices * self.orientation_count + orientations
        grids = ((self.bits[rows][..., None] >> self.bit_shifts) & 1).flatten(-2).float()
        masks = create_box_masks(self.cells[rows])
        return GridBatch(grids, masks, self.corners[rows], self.sampler.labels[indices])
