"""The fast preset's augmentation: solids stretched to the proportions of other boxes."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spgan_addon.core.geometry.boxes import GRID_RESOLUTION
from spgan_addon.core.networks.voxel_generator import VoxelArchitecture, build_box_inputs

from ..data.solids import SOLID_RESOLUTION, resample_solid
from .dataset import ShapeSampler, VoxelDataset, compute_box_offsets

MAX_LOG_STRETCH = 0.5


class ResizedBatch(NamedTuple):
    """Training shapes in their boxes.

    Attributes:
        indices: (shapes,) indices into the training set.
        labels: (shapes,) class labels.
        grids: (shapes, 32, 32, 32) occupancy, 0 or 1.
        cells: (shapes, 3) cell counts of the boxes.
        corners: The first result of `build_box_inputs` for `cells`.
        slice_encodings: Its second result.
    """

    indices: Tensor
    labels: Tensor
    grids: Tensor
    cells: Tensor
    corners: Tensor
    slice_encodings: Tensor


class ResizedGrids:
    """The training solids on `device`, at 32 KB each, which are resized for every batch."""

    def __init__(
        self, dataset: VoxelDataset, architecture: VoxelArchitecture, device: torch.device
    ) -> None:
        self.has_box = architecture.box
        self.sampler = ShapeSampler(dataset, device)
        self.solids = torch.from_numpy(dataset.solids.view(np.int64)).to(device)
        self.stretch_weights = torch.from_numpy(dataset.stretch_weights).to(device)
        # Both inputs depend on each axis separately, so a table by cell count holds them all.
        cubes = np.arange(GRID_RESOLUTION + 1).repeat(3).reshape(-1, 3)
        corners, slice_encodings = build_box_inputs(architecture, cubes)
        self.corner_table = torch.from_numpy(corners).to(device)
        self.encoding_table = torch.from_numpy(slice_encodings[:, 0]).to(device)

    def sample_batch(self, batch_size: int) -> ResizedBatch:
        indices = self.sampler.sample_indices(batch_size)
        original = self.sampler.log_sizes[indices]
        log_sizes = self.sampler.sample_log_sizes(indices) if self.has_box else original
        stretches = log_sizes - original
        stretches = stretches - stretches.mean(1, keepdim=True)
        stretches = stretches.clamp(-MAX_LOG_STRETCH, MAX_LOG_STRETCH)
        widths = (stretches[..., None] * self.stretch_weights[indices]).exp()
        relative_sizes = (log_sizes - log_sizes.amax(1, keepdim=True)).exp()
        cells = (GRID_RESOLUTION * relative_sizes).round().clamp(min=1).long()
        corner_rows = cells.repeat(1, 2)[:, : self.corner_table.shape[1]]
        return ResizedBatch(
            indices,
            self.sampler.labels[indices],
            resample_solids(self.solids[indices], cells, widths),
            cells,
            self.corner_table.gather(0, corner_rows),
            self.encoding_table[cells],
        )


def resample_solids(solids: Tensor, cells: Tensor, widths: Tensor) -> Tensor:
    """Return the float (shapes, 32, 32, 32) grids of `resample_solid`, for a batch.

    Args:
        solids: (shapes, 64, 64) columns, viewed as int64.
        cells: (shapes, 3) cell counts of the boxes.
        widths: (shapes, 3, 64) relative width of each slice.
    """
    if solids.device.type != "cpu":
        return resample_solids_densely(solids, cells, widths)
    grids = map(resample_solid, solids.numpy().view(np.uint64), cells.numpy(), widths.numpy())
    return torch.from_numpy(np.array(list(grids), np.float32))


def resample_solids_densely(solids: Tensor, cells: Tensor, widths: Tensor) -> Tensor:
    """`resample_solids` by matrix products: more arithmetic, but no copy to the host."""
    centres = (widths.cumsum(-1) - widths / 2) * (cells / widths.sum(-1))[..., None]
    offsets = compute_box_offsets(cells)
    starts = torch.searchsorted(centres, offsets.float()).clamp(max=SOLID_RESOLUTION - 1)
    ends = torch.searchsorted(centres, offsets + 1.0).maximum(starts + 1)
    slices = torch.arange(SOLID_RESOLUTION, device=solids.device)
    is_inside = (offsets >= 0) & (offsets < cells[..., None])
    # (shapes, 3, 32, 64): whether each cell of an axis covers each slice.
    covers = (slices >= starts[..., None]) & (slices < ends[..., None]) & is_inside[..., None]
    dtype = torch.float32 if solids.device.type == "cpu" else torch.float16
    column_bytes = solids[..., None].view(torch.uint8)
    counts = ((column_bytes[..., None] >> slices[:8].byte()) & 1).flatten(-2).to(dtype)
    for cover in covers.to(dtype).unbind(1):
        # Each product pools the first axis and moves it to the end.
        pooled = (counts.flatten(2).mT @ cover.mT).clamp_(max=1)
        counts = pooled.unflatten(1, counts.shape[2:])
    return counts.float()
