"""The losses of voxel models. Grids and logits are (shapes, 32, 32, 32)."""

from collections.abc import Callable

import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from spgan_addon.core.geometry import boxes
from spgan_addon.core.networks.voxel_generator import OCCUPANCY_THRESHOLD

from .connectivity_targets import compute_connectivity_targets
from .dataset import create_box_masks

THIN_PART_WEIGHT = 2.0
THRESHOLD_LOGIT = float(logit(OCCUPANCY_THRESHOLD))
THRESHOLD_NOISE_SIGMA = 0.7
HINGE_MARGIN = 1.0
BOX_FACE_WEIGHT = 0.3


def compute_reconstruction_loss(logits: Tensor, grids: Tensor) -> Tensor:
    """Return a cross-entropy that upweights thin parts, normalised by each shape's volume."""
    indices = torch.arange(boxes.GRID_RESOLUTION, device=logits.device)
    blur = ((indices[:, None] - indices).abs() <= 1) / 3
    local_occupancy = (blur @ (blur @ grids @ blur).flatten(2)).view_as(grids)
    weights = 1 + THIN_PART_WEIGHT * grids * (1 - local_occupancy).square()
    errors = functional.softplus(logits * (1 - 2 * grids)) * weights
    return (errors.sum((1, 2, 3)) / (grids.sum((1, 2, 3)) + 100).sqrt()).mean() / 50


def compute_critic_loss(
    score_grids: Callable[[Tensor], Tensor],
    compute_gradient: Callable[[Tensor], Tensor],
    fake: Tensor,
    real: Tensor,
    penalty_weight: float,
) -> tuple[Tensor, Tensor]:
    """Return equation 3 of 3D-BBGAN, and its estimate of the Wasserstein distance.

    `score_grids` gets `real` and `fake` concatenated, and `compute_gradient` their interpolation.
    """
    interpolated = torch.lerp(fake, real, torch.rand(len(real), 1, 1, 1, device=real.device))
    penalty = (compute_gradient(interpolated).flatten(1).norm(dim=1) - 1).square().mean()
    real_scores, fake_scores = score_grids(torch.cat([real, fake])).chunk(2)
    distance = real_scores.mean() - fake_scores.mean()
    return penalty_weight * penalty - distance, distance.detach()


def compute_validity_loss(logits: Tensor, cells: Tensor | None) -> Tensor:
    """Return a hinge loss that removes or connects detached components, and fits the boxes.

    `cells` are the (shapes, 3) cell counts of the boxes, or None for a model without boxes.
    """
    # A random threshold for each shape also penalises shapes that are almost invalid.
    noise = THRESHOLD_NOISE_SIGMA * torch.randn(len(logits), 1, 1, 1, device=logits.device)
    logits = logits - (THRESHOLD_LOGIT + noise)
    # A target's sign selects filling or clearing its voxel, and its magnitude is the weight.
    targets = compute_connectivity_targets(logits.detach())
    if cells is not None:
        targets = add_box_targets(logits.detach(), cells, targets)
    return functional.relu(HINGE_MARGIN * targets.abs() - targets * logits).sum() / len(logits)


def add_box_targets(logits: Tensor, cells: Tensor, targets: Tensor) -> Tensor:
    """Return `targets`, clearing the voxels outside the box and filling one on each empty face."""
    masks = create_box_masks(cells)
    outside = (logits + HINGE_MARGIN).sign_().relu_().mul_(1 - masks)
    weights = -(outside.sum((1, 2, 3), keepdim=True) + 1).rsqrt()
    targets = targets.lerp(weights, outside).flatten(1)
    side = boxes.GRID_RESOLUTION
    voxel_indices = torch.arange(side**3, device=logits.device).view(side, side, side)
    first_cells = (side - cells) // 2
    end_cells = torch.stack([first_cells, first_cells + cells - 1], 2)
    # (shapes, 6 faces, 32 x 32): the planes of the box's faces.
    planes = [voxel_indices.movedim(axis, 0)[end_cells[:, axis]] for axis in range(3)]
    face_indices = torch.cat(planes, 1).flatten(2)
    face_logits = logits.flatten(1).gather(1, face_indices.flatten(1))
    is_inside = masks.flatten(1).gather(1, face_indices.flatten(1)) > 0
    maxima, positions = torch.where(is_inside, face_logits, -torch.inf).view_as(face_indices).max(2)
    best_indices = face_indices.gather(2, positions[..., None])[..., 0]
    fills = torch.where(maxima < 0, BOX_FACE_WEIGHT, targets.gather(1, best_indices))
    return targets.scatter_(1, best_indices, fills).view_as(logits)
