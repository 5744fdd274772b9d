"""The training solids, and the sampling of shapes and boxes."""

from functools import cached_property

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.geometry.boxes import GRID_RESOLUTION

from ..data.layouts import parse_category
from ..data.shape_set import Solids
from ..data.solids import SOLID_RESOLUTION, Solid, unpack_solid

DEFAULT_CLASS_NAME = "shape"
LOG_SIZE_SIGMA = 0.15
OTHER_SIZE_PROBABILITY = 0.4


def list_class_names(shapes: Solids) -> list[str]:
    """Return the class of each shape."""
    return [parse_category(name) or DEFAULT_CLASS_NAME for name in shapes.names]


def _compute_stretch_weights(solid: Solid) -> FloatArray:
    """Return (3, SOLID_RESOLUTION) weights per axis and slice, low where the section changes.

    So a wider table gets a longer top, and keeps the thickness of its legs.
    """
    occupancy = unpack_solid(solid)
    weights = []
    for axis in range(3):
        slices = np.moveaxis(occupancy, axis, 0).reshape(SOLID_RESOLUTION, -1)
        areas = np.count_nonzero(slices, 1)
        changes = np.count_nonzero(slices[1:] != slices[:-1], 1) / (areas[1:] + areas[:-1] + 1)
        variation = ndimage.gaussian_filter1d(np.append(changes, 0) + np.append(0, changes), 2.0)
        compliance = 1 / (variation + 0.5 * variation.mean() + 1e-6)
        weights.append(compliance / compliance.mean())
    return np.array(weights, np.float32)


class VoxelDataset:
    """The training solids and their classes.

    Attributes:
        labels: (shapes,) indices into `class_names`.
        class_members: For each class, the indices of its shapes.
        probabilities: (shapes,) sampling probabilities.
    """

    def __init__(self, shapes: Solids, class_names: list[str]) -> None:
        self.solids = shapes.solids
        self.sizes = shapes.sizes
        self.labels = np.array([class_names.index(name) for name in list_class_names(shapes)])
        self.class_members = [
            np.flatnonzero(self.labels == label) for label in range(len(class_names))
        ]
        # Small classes are oversampled, so that they are learned too.
        weights = np.bincount(self.labels)[self.labels] ** -0.5
        self.probabilities = weights / weights.sum()

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def stretch_weights(self) -> FloatArray:
        """(shapes, 3, 64): how much of a stretch along each axis each slice takes."""
        return np.array(list(map(_compute_stretch_weights, self.solids)))


class ShapeSampler:
    """Draws the shapes of `dataset`, and boxes for them, on `device`.

    Attributes:
        labels: (shapes,) class labels.
        log_sizes: (shapes, 3) logarithms of each shape's own size.
    """

    def __init__(self, dataset: VoxelDataset, device: torch.device) -> None:
        self.labels = torch.from_numpy(dataset.labels).to(device)
        self.log_sizes = torch.from_numpy(np.log(dataset.sizes)).float().to(device)
        self.thresholds = torch.from_numpy(dataset.probabilities.cumsum()[:-1]).float().to(device)
        self.members = torch.from_numpy(np.concatenate(dataset.class_members)).to(device)
        self.member_counts = torch.from_numpy(np.bincount(dataset.labels)).to(device)
        self.first_members = self.member_counts.cumsum(0) - self.member_counts

    def sample_indices(self, count: int) -> Tensor:
        return torch.searchsorted(self.thresholds, torch.rand(count, device=self.labels.device))

    def sample_log_sizes(self, indices: Tensor) -> Tensor:
        """Return (len(indices), 3) log sizes, near each shape's or that of another in its class."""
        labels = self.labels[indices]
        offsets = torch.randint_like(labels, 2**31) % self.member_counts[labels]
        others = self.members[self.first_members[labels] + offsets]
        uses_other = torch.rand(len(indices), device=indices.device) < OTHER_SIZE_PROBABILITY
        log_sizes = self.log_sizes[torch.where(uses_other, others, indices)]
        return log_sizes + LOG_SIZE_SIGMA * torch.randn_like(log_sizes)


def compute_box_offsets(cells: Tensor) -> Tensor:
    """Return (shapes, 3, 32): each slice's index within the centred box of (shapes, 3) `cells`."""
    starts = (GRID_RESOLUTION - cells[..., None]) // 2
    return torch.arange(GRID_RESOLUTION, device=cells.device) - starts


def create_box_masks(cells: Tensor) -> Tensor:
    """Return (shapes, 32, 32, 32) masks, 1 inside the centred boxes of (shapes, 3) `cells`."""
    offsets = compute_box_offsets(cells)
    x, y, z = ((offsets >= 0) & (offsets < cells[..., None])).float().unbind(1)
    return x[:, :, None, None] * y[:, None, :, None] * z[:, None, None, :]
