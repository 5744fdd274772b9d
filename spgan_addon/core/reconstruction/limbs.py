"""Separating limbs that touch. Lengths in a grid are in cells.

A sphere point of an articulated model stays on the same spot of the body in every pose. Two
points are on different limbs if they are close in this shape, and far apart in most others.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..edits.segmentation import compute_part_masks
from ..geometry.point_cloud import compute_bounds_diagonal
from ..models.point_model import PointModel
from ..recipe import Recipe
from .morphology import NEIGHBOUR_OFFSETS

# Only models with this part are articulated. A point of a chair moves between its parts.
ARTICULATED_PART_NAME = "torso"
LIMB_PART_NAMES = {"arms", "legs"}
REFERENCE_POSE_COUNT = 12
# Ratios are fractions of the bounds diagonal.
MIN_SEPARATION_RATIO = 0.06
MAX_NEIGHBOUR_DISTANCE_RATIO = 0.035
MAX_LIMB_RADIUS_RATIO = 0.03
NEIGHBOUR_COUNT = 4


class BodyPoints(NamedTuple):
    """Sphere points of an articulated shape.

    Attributes:
        positions: (M, 3) positions in this shape.
        trajectories: (M, K) vectors whose distance is the RMS distance between two points over
            the reference poses, as a fraction of the bounds diagonal.
        is_limb: (M,) mask of the points in one of `LIMB_PART_NAMES`.
    """

    positions: FloatArray
    trajectories: FloatArray
    is_limb: BoolArray


@lru_cache(maxsize=4)
def _compute_trajectories(model: PointModel) -> tuple[FloatArray, FloatArray, IntArray]:
    """Return the (N, K) trajectories, and the distances and indices of each one's neighbours."""
    latents = np.stack([model.latent(seed) for seed in range(REFERENCE_POSE_COUNT)])
    poses = [pose / compute_bounds_diagonal(pose) for pose in model.generate_batch(latents)]
    trajectories = np.hstack(poses) / np.sqrt(REFERENCE_POSE_COUNT)
    distances, neighbours = cKDTree(trajectories).query(trajectories, NEIGHBOUR_COUNT + 1)
    return trajectories, distances, neighbours


def find_body_points(
    model: PointModel, recipe: Recipe, points: FloatArray, present_mask: BoolArray
) -> BodyPoints | None:
    """Return those of the (N, 3) `points` in `present_mask` that lie among their usual neighbours.

    The result is None if `model` is not articulated, or if no such point is on a limb.
    """
    if ARTICULATED_PART_NAME not in model.file.parts:
        return None
    trajectories, usual_distances, neighbours = _compute_trajectories(model)
    distances = np.linalg.norm(points[neighbours] - points[:, None], axis=-1)
    distances /= compute_bounds_diagonal(points)
    is_stable = np.maximum(distances, usual_distances).max(1) < MAX_NEIGHBOUR_DISTANCE_RATIO
    masks = compute_part_masks(model, recipe)
    is_limb = np.zeros(len(points), bool)
    for name in masks.keys() & LIMB_PART_NAMES:
        is_limb |= masks[name]
    is_stable &= present_mask
    body = BodyPoints(points[is_stable], trajectories[is_stable], is_limb[is_stable])
    return body if body.is_limb.any() else None


def split_touching_limbs(grid: BoolArray, body: BodyPoints) -> BoolArray:
    """Clear cells of `grid`, so that different limbs share no corner. `body` is in cells.

    `grid` must have an empty border.
    """
    positions, trajectories, is_limb = body
    cells = np.argwhere(grid)
    limb_distances, _ = cKDTree(positions[is_limb]).query(
        cells + 0.5, distance_upper_bound=MAX_LIMB_RADIUS_RATIO * compute_bounds_diagonal(positions)
    )
    cells = cells[np.isfinite(limb_distances)]
    distances, owners = cKDTree(positions).query(cells + 0.5)
    cell_indices = np.full(grid.shape, -1, np.int32)
    cell_indices[tuple(cells[is_limb[owners]].T)] = np.flatnonzero(is_limb[owners])
    offsets = NEIGHBOUR_OFFSETS[: len(NEIGHBOUR_OFFSETS) // 2]
    neighbours = np.column_stack([cell_indices[tuple((cells + offset).T)] for offset in offsets])
    first, columns = np.nonzero((neighbours >= 0) & is_limb[owners, None])
    second = neighbours[first, columns]
    keys = owners[first].astype(np.int64) * len(positions) + owners[second]
    unique_keys, pair_indices = np.unique(keys, return_inverse=True)
    a, b = np.divmod(unique_keys, len(positions))
    ratios = np.linalg.norm(positions[a] - positions[b], axis=1) / compute_bounds_diagonal(
        positions
    )
    usual_ratios = np.linalg.norm(trajectories[a] - trajectories[b], axis=1)
    is_conflict = (usual_ratios - ratios > MIN_SEPARATION_RATIO)[pair_indices]
    cleared = np.where(distances[first] > distances[second], first, second)[is_conflict]
    result = grid.copy()
    result[tuple(cells[cleared].T)] = False
    return result
