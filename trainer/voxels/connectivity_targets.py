"""The voxels to fill or clear so that a grid becomes one 26-connected component.

A target is positive to fill its voxel and negative to clear it, and its magnitude is a weight.
"""

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.geometry.boxes import GRID_RESOLUTION

from ..metrics.connectivity import label_grid_components

# A detached component is removed if it has fewer voxels than this per voxel of its gap.
MIN_VOXELS_PER_GAP = 8
MAX_REPAIRED_COMPONENTS = 8
# A path across a gap may start this much further from the largest component than the shortest.
GAP_TOLERANCE = 0.5

VOXEL_COUNT = GRID_RESOLUTION**3
# A component that has not merged by then has gaps of one voxel, which are already filled.
LABELLING_ROUND_COUNT = 6
POINTER_JUMP_COUNT = 3
MAX_CANDIDATE_COUNT = 128
# The grid's diagonal, and both ends.
MAX_PATH_LENGTH = int(GRID_RESOLUTION * 3**0.5) + 2


def compute_connectivity_targets(logits: Tensor) -> Tensor:
    """Return the targets of (shapes, 32, 32, 32) `logits`, which are positive where occupied."""
    if logits.device.type != "cpu":
        return compute_dense_connectivity_targets(logits)
    targets = torch.zeros(logits.shape)
    for grid_logits, grid_targets in zip(logits.numpy(), targets.numpy(), strict=True):
        _mark_connectivity_targets(grid_logits, grid_targets)
    return targets


def _mark_connectivity_targets(logits: FloatArray, targets: FloatArray) -> None:
    labels, count = label_grid_components(logits > 0)
    if count < 2:
        return
    largest_label = 1 + np.bincount(labels.ravel())[1:].argmax()
    tree = cKDTree(np.argwhere(labels == largest_label), balanced_tree=False)
    detached_labels = [label for label in range(1, count + 1) if label != largest_label]
    for label in detached_labels[:MAX_REPAIRED_COMPONENTS]:
        voxels = np.argwhere(labels == label)
        gaps, nearest = tree.query(voxels)
        if len(voxels) < MIN_VOXELS_PER_GAP * (gaps.min() - 1):
            targets[tuple(voxels.T)] = -1 / np.sqrt(len(voxels))
            continue
        # Of the shortest paths across the gap, fill the one with the highest minimum logit.
        candidates = np.flatnonzero(gaps < gaps.min() + GAP_TOLERANCE)
        starts = voxels[candidates]
        ends = tree.data[nearest[candidates]]
        fractions = np.linspace(0, 1, int(gaps.min()) + 2)[:, None, None]
        paths = np.rint(starts + fractions * (ends - starts)).astype(int)
        best_index = logits[tuple(np.moveaxis(paths, -1, 0))].min(0).argmax()
        targets[tuple(paths[:, best_index].T)] = 1 / np.sqrt(len(paths))


def compute_dense_connectivity_targets(logits: Tensor) -> Tensor:
    """`compute_connectivity_targets` with tensors of fixed shapes, and no copy to the host."""
    is_occupied = logits > 0
    labels = _label_components(is_occupied)
    is_occupied = is_occupied.flatten(1)
    # Tensors that are indexed by label hold a component's value at its first voxel.
    sizes = torch.zeros_like(labels).scatter_add_(1, labels, is_occupied.long())
    largest_label = sizes.argmax(1, keepdim=True)
    squared_gaps, nearest = _find_nearest_voxels((labels == largest_label).view_as(logits))
    gaps = squared_gaps.sqrt()
    is_detached = (sizes > 0).scatter(1, largest_label, False)
    is_detached &= is_detached.cumsum(1) <= MAX_REPAIRED_COMPONENTS
    is_detached = is_detached.gather(1, labels)
    voxel_indices = torch.arange(VOXEL_COUNT, device=logits.device)
    groups = torch.where(is_detached, labels, voxel_indices)
    component_gaps = gaps.scatter_reduce(1, groups, gaps, "amin").gather(1, labels)
    component_sizes = sizes.gather(1, labels)
    is_removed = is_detached & (component_sizes < MIN_VOXELS_PER_GAP * (component_gaps - 1))
    targets = torch.where(is_removed, -component_sizes.rsqrt(), 0)

    is_candidate = is_detached & ~is_removed & (gaps < component_gaps + GAP_TOLERANCE)
    # The first candidates in index order. Surplus slots get the last voxel, which is masked.
    ranks = torch.arange(1, MAX_CANDIDATE_COUNT + 1, device=logits.device).repeat(len(logits), 1)
    starts = torch.searchsorted(is_candidate.cumsum(1), ranks).clamp(max=VOXEL_COUNT - 1)
    path_lengths = component_gaps.gather(1, starts).floor() + 2
    paths = _rasterise_segments(starts, nearest.gather(1, starts), path_lengths)
    scores = logits.flatten(1).gather(1, paths.flatten(1)).view_as(paths).amin(2)
    is_valid = is_candidate.gather(1, starts)
    start_labels = labels.gather(1, starts)
    is_rival = (start_labels[..., None] == start_labels[:, None]) & is_valid[:, None]
    winners = torch.where(is_rival, scores[:, None], -torch.inf).argmax(2)
    weights = torch.where(is_valid & (winners == ranks - 1), path_lengths.rsqrt(), 0)
    path_weights = weights.repeat_interleave(MAX_PATH_LENGTH, 1)
    fills = torch.zeros_like(targets).scatter_reduce_(1, paths.flatten(1), path_weights, "amax")
    return torch.where(fills > 0, fills, targets).view_as(logits)


def _label_components(is_occupied: Tensor) -> Tensor:
    """Return (shapes, voxels): the lowest flat index in each voxel's component.

    This is the Shiloach-Vishkin algorithm. An empty voxel is a component of its own.
    """
    voxel_indices = torch.arange(VOXEL_COUNT, device=is_occupied.device)
    labels = voxel_indices.repeat(len(is_occupied), 1)
    for _ in range(LABELLING_ROUND_COUNT):
        negated = torch.where(is_occupied, -labels.view_as(is_occupied).float(), -torch.inf)
        lowest = -torch.max_pool3d(negated, 3, 1, 1)
        lowest = torch.where(is_occupied.flatten(1), lowest.flatten(1), labels).long()
        # Only voxels at a boundary write to their root, since atomic writes to one are serial.
        roots = torch.where(lowest < labels, labels, voxel_indices)
        labels = labels.scatter_reduce(1, roots, lowest, "amin")
        for _ in range(POINTER_JUMP_COUNT):
            labels = labels.gather(1, labels)
    return labels


def _find_nearest_voxels(mask: Tensor) -> tuple[Tensor, Tensor]:
    """Return each voxel's squared distance to the nearest one in `mask`, and that one's index.

    Both are (shapes, voxels). This is a separable distance transform, of keys that hold the
    distance in their high bits and the index in their low bits.
    """
    voxel_indices = torch.arange(VOXEL_COUNT, dtype=torch.int32, device=mask.device)
    positions = voxel_indices[:GRID_RESOLUTION]
    costs = (positions[:, None] - positions).square() * VOXEL_COUNT
    keys = torch.where(mask, voxel_indices.view(mask.shape[1:]), 2**30)
    for _ in range(3):
        # Each pass reduces the first axis and moves it to the end.
        keys = (keys[..., None] + costs[:, None, None]).amin(1)
    return (keys.flatten(1) // VOXEL_COUNT).float(), (keys.flatten(1) % VOXEL_COUNT).long()


def _rasterise_segments(starts: Tensor, ends: Tensor, lengths: Tensor) -> Tensor:
    """Return (..., MAX_PATH_LENGTH) flat indices: `lengths` even steps, then the end repeated."""
    steps = torch.arange(MAX_PATH_LENGTH, device=starts.device)
    fractions = (steps / (lengths[..., None] - 1)).clamp(max=1)
    indices = torch.zeros_like(fractions)
    for stride in GRID_RESOLUTION**2, GRID_RESOLUTION, 1:
        start = starts[..., None] // stride % GRID_RESOLUTION
        end = ends[..., None] // stride % GRID_RESOLUTION
        indices += stride * (start + fractions * (end - start)).round()
    return indices.long()
