"""The least-squares problem that moves components until their contacts hold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ..common.array_types import BoolArray, FloatArray, IntArray
from .placement import Placement

# Stiffer contacts would distort whole components to close a fraction of a millimetre between two
# points of a rigid section.
CONTACT_WEIGHT = 12
FLOOR_WEIGHT = 1e4
AXIS_WEIGHT = 0.4
# Fractions of the size: a component stands on the floor in its source, and near it when placed.
FLOOR_TOLERANCE = 0.002
MAX_FLOOR_GAP = 0.05


class Anchors(NamedTuple):
    """K points: their (K,) `components` among all placements, and (K, 4) frame `weights`."""

    components: IntArray
    weights: FloatArray

    @property
    def frame_indices(self) -> IntArray:
        """The (K, 4) indices, into the flattened frames, of the x coordinates that they weight."""
        return 12 * self.components[:, None] + np.arange(0, 12, 3)

    def select_rows(self, mask: BoolArray) -> "Anchors":
        """Return the anchors in the (K,) `mask`."""
        return Anchors(self.components[mask], self.weights[mask])

    def compute_positions(self, frames: FloatArray) -> FloatArray:
        """Return the (K, 3) positions under the (C, 4, 3) `frames` of all placements."""
        return np.asarray(np.einsum("nk,nkc->nc", self.weights, frames.take(self.components, 0)))


# Pairs of points that must coincide.
Joints = tuple[Anchors, Anchors]


def concatenate_anchors(anchors: Sequence[Anchors]) -> Anchors:
    """Join one or more sets of `anchors`."""
    return Anchors(*map(np.concatenate, zip(*anchors, strict=True)))


class ConstraintSystem:
    """The frames of all components of `placements`. Those before `first_movable` do not move."""

    def __init__(self, placements: Sequence[Placement], first_movable: int) -> None:
        self.placements = placements
        self.offsets = np.cumsum([0, *(len(placement.frames) for placement in placements)])
        self.frames = np.concatenate([placement.frames for placement in placements])
        self.is_placed: BoolArray = np.concatenate([item.is_placed for item in placements])
        self._first_movable = first_movable
        is_movable = self.is_placed & (np.arange(len(self.frames)) >= self.offsets[first_movable])
        is_locked = np.concatenate([placement.is_locked for placement in placements])
        # The unknowns are the entries of `frames` that may change.
        self._is_free = is_movable[:, None, None] & ~is_locked
        self._unknown_indices = self._is_free.cumsum() - 1
        # A large component resists more than a small one.
        sizes = np.square(self.frames[:, 1:]).sum((1, 2)) ** 0.5
        weights = (sizes[:, None] + 0.01) * (1, *(AXIS_WEIGHT,) * 3)
        self._stiffness = weights.repeat(3)[self._is_free.ravel()]
        self._feet = self._find_standing_feet()

    def create_anchors(self, index: int, components: IntArray, points: FloatArray) -> Anchors:
        """Return anchors at source-space `points` on `components` of the placement `index`."""
        weights = self.placements[index].compute_frame_weights(components, points)
        return Anchors(components + self.offsets[index], weights)

    def _find_lowest_points(self, tolerance: float) -> tuple[Anchors, FloatArray]:
        """Return the lowest point of placed components, and those points' present heights.

        Only points within `tolerance` of their source's floor count, as a fraction of its size.
        """
        anchors = []
        for index, placement in enumerate(self.placements):
            points = placement.source.lowest_points
            is_low = points[:, 2] <= points[:, 2].min() + tolerance * placement.source.size
            components = np.flatnonzero(is_low & placement.is_placed)
            anchors.append(self.create_anchors(index, components, points[components]))
        lowest_points = concatenate_anchors(anchors)
        return lowest_points, lowest_points.compute_positions(self.frames)[:, 2]

    def _find_standing_feet(self) -> Anchors:
        """Return the feet near the floor or, if a warp has raised the shape, near its base."""
        feet, heights = self._find_lowest_points(FLOOR_TOLERANCE)
        base_height = 0.0
        if len(heights) and heights.min() >= MAX_FLOOR_GAP:
            base_height = self._find_lowest_points(np.inf)[1].min()
        return feet.select_rows(heights < base_height + MAX_FLOOR_GAP)

    def _build_equations(self, joints: Joints) -> tuple[IntArray, FloatArray]:
        """Return E linear forms that must be 0: (E, 8) indices into `frames`, and their factors."""
        first, second = joints
        pairs = first.components * len(self.frames) + second.components
        _, pair_indices, pair_counts = np.unique(pairs, return_inverse=True, return_counts=True)
        # The joints of two components share one weight.
        root_weights = np.sqrt(CONTACT_WEIGHT / pair_counts[pair_indices])
        joint_factors = np.hstack([first.weights, -second.weights]) * root_weights[:, None]
        joint_indices = np.hstack([first.frame_indices, second.frame_indices])
        # A foot's equation has four terms, and is padded with zeros.
        foot_factors = np.hstack([FLOOR_WEIGHT**0.5 * self._feet.weights, 0 * self._feet.weights])
        foot_indices = np.hstack(2 * [self._feet.frame_indices + 2])
        return (
            np.concatenate([*(joint_indices + axis for axis in range(3)), foot_indices]),
            np.concatenate([*3 * [joint_factors], foot_factors]),
        )

    def solve_frames(self, joints: Joints) -> FloatArray:
        """Return the (C, 4, 3) frames nearest to the initial ones that satisfy `joints`."""
        frames = self.frames.copy()
        unknown_count = len(self._stiffness)
        if not unknown_count:
            return frames
        indices, factors = self._build_equations(joints)
        residuals = np.einsum("ek,ek->e", factors, frames.take(indices))
        factors *= self._is_free.take(indices)
        unknowns = self._unknown_indices.take(indices).clip(0)
        gradient = np.bincount(unknowns.ravel(), (factors.T * residuals).T.ravel(), unknown_count)
        # The normal matrix is summed from its entries, as sparse products have more overhead.
        products = (factors[:, :, None] * factors[:, None]).ravel()
        entries = np.flatnonzero(products != 0)
        diagonal = np.arange(unknown_count)
        rows = np.concatenate([unknowns.take(entries // 8), diagonal])
        columns = np.concatenate([unknowns.take(entries // 64 * 8 + entries % 8), diagonal])
        values = np.concatenate([products.take(entries), self._stiffness])
        matrix = sparse.csc_matrix((values, (rows, columns)), (unknown_count, unknown_count))
        frames[self._is_free] -= spsolve(matrix, gradient.astype(float))
        return frames

    def apply_frames(self, frames: FloatArray) -> list[Placement]:
        """Return the placements with the (C, 4, 3) `frames`."""
        return [
            placement if index < self._first_movable else replace(placement, frames=own_frames)
            for index, (placement, own_frames) in enumerate(
                zip(self.placements, np.split(frames, self.offsets[1:-1]), strict=True)
            )
        ]
