"""Whether clouds and voxel grids form one connected component."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from spgan_addon.core.common.array_types import BoolArray, FloatArray, IntArray
from spgan_addon.core.geometry.point_cloud import (
    CONNECTION_DISTANCE,
    MIN_CONNECTED_FRACTION,
    is_connected,
    normalise_to_unit_ball,
)

from .chamfer import CPU

_STRUCTURE_26 = np.ones((3, 3, 3))
CLOUD_BATCH_SIZE = 16


def compute_connected_percentage(clouds: FloatArray, device: torch.device = CPU) -> float:
    """Return the percentage of the (clouds, points, 3) `clouds` that are connected."""
    return 100 * float(find_connected_clouds(clouds, device).mean())


def compute_reachability(is_adjacent: Tensor) -> Tensor:
    """Return the transitive closure of (clouds, points, points) `is_adjacent`, as 0 or 1."""
    reachable = is_adjacent.to(torch.float32 if is_adjacent.device.type == "cpu" else torch.float16)
    # Each squaring of the adjacency matrix doubles the length of the paths that it holds.
    for _ in range((is_adjacent.shape[1] - 1).bit_length()):
        reachable = (reachable @ reachable).clamp_(max=1)
    return reachable


def find_connected_clouds(clouds: FloatArray, device: torch.device) -> BoolArray:
    """Return `is_connected` of each of the (clouds, points, 3) `clouds`, batched on CUDA."""
    if device.type != "cuda":
        return np.array([is_connected(cloud) for cloud in clouds])
    points = torch.tensor(normalise_to_unit_ball(clouds), dtype=torch.float32, device=device)
    sizes = [
        compute_reachability(torch.cdist(batch, batch) <= CONNECTION_DISTANCE)
        .sum(-1, dtype=torch.float32)
        .amax(1)
        for batch in points.split(CLOUD_BATCH_SIZE)
    ]
    return (torch.cat(sizes) >= MIN_CONNECTED_FRACTION * clouds.shape[1]).cpu().numpy()


def label_grid_components(grid: BoolArray) -> tuple[IntArray, int]:
    """Return each voxel's 26-connected component, from 1 or 0 if empty, and their number."""
    labels, count = ndimage.label(grid, _STRUCTURE_26)
    return labels, count


def is_grid_connected(grid: BoolArray) -> bool:
    """Return whether `grid` has exactly one 26-connected component."""
    return label_grid_components(grid)[1] == 1
