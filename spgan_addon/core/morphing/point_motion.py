"""The motion of a shape's points between two keys, as smooth fields that a mesh can follow."""

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..common.array_types import FloatArray
from ..common.blas import matmul_transposed
from .components import KeyMesh

MAX_FIELD_POINT_COUNT = 512
# The standard deviation of the kernel, as a fraction of the size.
KERNEL_RADIUS = 0.06
# The number of points that a vertex of a flexible mesh follows.
NEIGHBOUR_COUNT = 12


def compute_bounds(points: FloatArray) -> FloatArray:
    """Return the (2, 3) lower and upper bounds of (N, 3) `points`."""
    # numpy reduces contiguous rows ten times faster than columns.
    rows = np.ascontiguousarray(points.T)
    return np.array([rows.min(1), rows.max(1)], float)


def map_bounds(points: FloatArray, bounds: FloatArray, new_bounds: FloatArray) -> FloatArray:
    """Scale and move (..., 3) `points` so that the (2, 3) `bounds` become `new_bounds`."""
    scale = (new_bounds[1] - new_bounds[0] + 1e-9) / (bounds[1] - bounds[0] + 1e-9)
    return (points - (bounds[0] + bounds[1]) / 2) * scale + (new_bounds[0] + new_bounds[1]) / 2


def _add_mirror_images(path: FloatArray, start: KeyMesh, end: KeyMesh) -> FloatArray:
    """Return the (S, N, 3) `path` with its image in each mirror plane that both meshes have."""
    for axis in np.flatnonzero(start.is_symmetric & end.is_symmetric):
        centres = [compute_bounds(key.mesh.vertices).mean(0)[axis] for key in (start, end)]
        image = path.copy()
        image[..., axis] = 2 * np.linspace(*centres, len(path))[:, None] - path[..., axis]
        path = np.concatenate([path, image], 1)
    return path


class PointMotion:
    """How the space around the mesh `start` moves on the way to the mesh `end`.

    Args:
        start: The mesh at the first step.
        end: The mesh at the last step.
        path: (S, N, 3) corresponding points at S evenly spaced steps. With N = 0, space is only
            scaled from the bounds of `start` to those of `end`, at a constant rate.

    Attributes:
        fractions: (S,) how much of their total displacement the points have covered, from 0 to 1.
    """

    def __init__(self, start: KeyMesh, end: KeyMesh, path: FloatArray) -> None:
        self._size = start.size
        self._bounds = [compute_bounds(key.mesh.vertices) for key in (start, end)]
        self._full_path = path
        step = 1 + (path.shape[1] - 1) // MAX_FIELD_POINT_COUNT or 1
        self._path = _add_mirror_images(path[:, ::step], start, end)
        self.scale = map_bounds(np.ones(3), *self._bounds) - map_bounds(np.zeros(3), *self._bounds)
        self.fractions = np.linspace(0, 1, len(path))
        offsets = (path - path[0]).astype(float)
        if (total := np.square(offsets[-1]).sum()) > 0:
            self.fractions = (np.einsum("snc,nc->s", offsets, offsets[-1]) / total).clip(0, 1)
            self.fractions[-1] = 1

    def _compute_kernel_means(self, positions: FloatArray, values: FloatArray) -> FloatArray:
        """Return the Gaussian-weighted means of the (N, K) `values` at (M, 3) `positions`."""
        if not len(values):
            return np.zeros((len(positions), values.shape[1]))
        distances = cdist(positions, self._path[0], "sqeuclidean").astype(np.float32)
        distances -= distances.min(1, keepdims=True)
        weights = np.exp((distances * (-0.5 / (KERNEL_RADIUS * self._size) ** 2)).clip(-30))
        sums = matmul_transposed(weights, np.ascontiguousarray(values.T, np.float32))
        return sums / weights.sum(1, keepdims=True)

    def predict_positions(self, positions: FloatArray) -> FloatArray:
        """Return where (M, 3) `positions` of the first step are at the last."""
        residuals = self._path[-1] - map_bounds(self._path[0], *self._bounds)
        return map_bounds(positions, *self._bounds) + self._compute_kernel_means(
            positions, residuals
        )

    def predict_deviations(self, positions: FloatArray) -> FloatArray:
        """Return the (S, M, 3) deviations of the paths of `positions` from straight lines."""
        path = self._path
        deviations = path - path[0] - self.fractions[:, None, None] * (path[-1] - path[0])
        columns = deviations.transpose(1, 0, 2).reshape(path.shape[1], 3 * len(path))
        return (
            self._compute_kernel_means(positions, columns)
            .reshape(len(positions), -1, 3)
            .swapaxes(0, 1)
        )

    def follow_nearest_points(self, positions: FloatArray) -> FloatArray:
        """Return the (S, M, 3) paths of `positions`, each of which follows its nearest points."""
        path = self._full_path
        if path.shape[1] < NEIGHBOUR_COUNT:
            offsets = map_bounds(positions, *self._bounds) - positions
            return positions + self.fractions[:, None, None] * offsets
        distances, indices = cKDTree(path[0]).query(positions, NEIGHBOUR_COUNT)
        weights = np.square(1.001 - distances / (distances[:, -1:] + 1e-30))
        weights /= weights.sum(1, keepdims=True)
        return positions + np.einsum("mk,smkc->smc", weights, (path - path[0])[:, indices])
