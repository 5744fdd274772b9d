"""Smooth warps of a shape's proportions, which augment the training set.

The last WARP_COUNT dimensions of a fitted latent are the parameters of the warp.
"""

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor

from spgan_addon.core.common.array_types import FloatArray

from ..metrics.chamfer import CHAMFER_SCALE, compute_chamfer_distance

# Width, depth, lean, the height of the middle, and taper in width and in depth.
WARP_STRENGTHS = (0.07, 0.07, 0.05, 0.06, 0.05, 0.04)
WARP_COUNT = len(WARP_STRENGTHS)
MAX_WARP_SIGMAS = 2.5
# The Chamfer distance between neighbouring shapes at which a set has sparsity 1.
FULL_SPARSITY_DISTANCE = 3.0
SPARSITY_PROBE_COUNT = 32


def apply_warp_augmentation(
    clouds: Tensor, subsets: Tensor, warps: Tensor
) -> tuple[Tensor, Tensor]:
    """Warp `clouds` and their `subsets` identically, and normalise them to the unit ball.

    Args:
        clouds: (shapes, points, 3).
        subsets: (shapes, subset points, 3).
        warps: (shapes, WARP_COUNT) parameters, in standard deviations.
    """
    point_count = clouds.shape[1]
    points, _ = warp_points(torch.cat([clouds, subsets], 1), warps, point_count)
    return points[:, :point_count], points[:, point_count:]


def warp_points(points: Tensor, warps: Tensor, centred_count: int) -> tuple[Tensor, Tensor]:
    """Return warped (shapes, points, 3) `points` in the unit ball, and their (shapes,) radii.

    The radii are those before normalisation. The first `centred_count` points define the centre.
    """
    columns = warps.clamp(-MAX_WARP_SIGMAS, MAX_WARP_SIGMAS).split(1, dim=1)
    width, depth, lean, middle, width_taper, depth_taper = map(torch.mul, columns, WARP_STRENGTHS)
    x, y, z = points.unbind(-1)
    x = x * (width + width_taper * z).exp()
    y = y * (depth + depth_taper * z).exp() + lean * z
    z = z + middle * z * z
    y = y - y[:, :centred_count].mean(1, keepdim=True)
    z = z - z[:, :centred_count].mean(1, keepdim=True)
    radii = (x * x + y * y + z * z).amax(1).sqrt()
    return torch.stack([x, y, z], -1) / radii[:, None, None], radii


def estimate_dataset_sparsity(clouds: FloatArray, descriptors: FloatArray) -> float:
    """Return, from 0 to 1, how far a typical shape is from its nearest neighbour.

    The prior of a sparse set warps its samples more, to cover the space between its shapes.

    Args:
        clouds: (shapes, points, 3).
        descriptors: (shapes, features), which select the candidate neighbours.
    """
    distances = []
    for index in np.unique(np.linspace(0, len(clouds) - 1, SPARSITY_PROBE_COUNT).astype(int)):
        cloud = clouds[index].astype(float)
        neighbours = np.argsort(np.linalg.norm(descriptors - descriptors[index], axis=1))[1:3]
        distance = min(compute_chamfer_distance(cloud, clouds[other]) for other in neighbours)
        sampling_error = CHAMFER_SCALE * np.mean(cKDTree(cloud).query(cloud, 2)[0][:, 1] ** 2)
        distances.append(distance - sampling_error)
    return float(np.clip(np.median(distances) / FULL_SPARSITY_DISTANCE, 0.02, 1) ** 0.5)
