"""Farthest-point sampling, batched so that matrix products do most of the work."""

import numpy as np

from ..common.array_types import FloatArray, IntArray

POOL_SIZE = 256
SLAB_SIZE = 2048
# Squared distances below this many rounding errors are too inexact to rank.
MIN_ROUNDING_ERRORS = 100


def select_farthest_points(points: FloatArray, count: int) -> IntArray:
    """Select points one at a time, each the farthest from those already selected.

    Args:
        points: (N, 3) finite positions.
        count: Number of points to select, from 1 to N.

    Returns:
        (count,) distinct indices into `points`, in selection order, starting with 0.
    """
    coordinates = np.array(points.T, np.float64, order="C")
    coordinates -= coordinates.mean(1, keepdims=True)
    coordinates /= np.abs(coordinates).max() or 1
    # Along a diagonal, the axis-aligned faces of a shape do not collapse into one thin slab.
    diagonal = coordinates.std(1)
    keys = diagonal @ coordinates / (np.linalg.norm(diagonal) or 1)
    order = keys.argsort()
    coordinates = coordinates.take(order, 1)
    first_index = int(order.argmin())
    for dtype in np.float32, np.float64:
        indices = order[_select_sorted(coordinates.astype(dtype), keys[order], first_index, count)]
        if len(indices) == count:
            return indices
    # The remaining points coincide with selected ones.
    unselected = np.delete(np.arange(len(points)), indices)
    return np.concatenate([indices, unselected[: count - len(indices)]])


def _select_sorted(
    coordinates: FloatArray, keys: FloatArray, first_index: int, count: int
) -> list[int]:
    """Select from (3, N) `coordinates`, which are sorted by their (N,) projections `keys`.

    Each round selects within a pool of the farthest points, for as long as no point outside the
    pool can be farther. It then updates the distances in each slab of consecutive points, against
    only the new points that are within reach of that slab.

    Returns:
        `count` indices, or fewer if the dtype of `coordinates` cannot separate the other points.
    """
    resolution = MIN_ROUNDING_ERRORS * np.finfo(coordinates.dtype).eps
    norms = np.square(coordinates).sum(0)
    ones = np.ones_like(norms)
    # rows[i] @ columns[:, j] is the squared distance between points i and j.
    rows = np.vstack([-2 * coordinates, norms, ones]).T
    columns = np.vstack([coordinates, ones, norms])
    distances = rows[first_index] @ columns
    slabs = [slice(start, start + SLAB_SIZE) for start in range(0, len(norms), SLAB_SIZE)]
    slab_bounds = np.array([keys[slab][[0, -1]] for slab in slabs])
    selected = [first_index]
    while len(selected) < count and (max_distance := distances.max()) > resolution:
        pool = _find_largest(distances, max_distance)
        pool_distances = distances[pool]
        threshold = max(pool_distances.min(), resolution)
        pairwise = rows[pool] @ columns.take(pool, 1)
        picks = []
        for _ in range(count - len(selected)):
            farthest = pool_distances.argmax()
            if pool_distances[farthest] < threshold:
                break
            picks.append(farthest)
            np.minimum(pool_distances, pairwise[farthest], out=pool_distances)
        new_indices = pool[np.array(picks)]
        selected += new_indices.tolist()

        new_indices.sort()
        new_rows = rows[new_indices]
        reach = np.sqrt(max_distance)
        ranges = keys[new_indices].searchsorted(slab_bounds + np.array([-reach, reach]))
        for slab, (start, stop) in zip(slabs, ranges.tolist(), strict=True):
            if start < stop:
                nearest = (new_rows[start:stop] @ columns[:, slab]).min(0)
                np.minimum(distances[slab], nearest, out=distances[slab])
    return selected


def _find_largest(distances: FloatArray, max_distance: float) -> IntArray:
    """Return the indices of up to POOL_SIZE largest `distances`, of those over half the maximum."""
    candidates = np.flatnonzero(distances > 0.5 * max_distance)
    excess = max(len(candidates) - POOL_SIZE, 0)
    return candidates[distances[candidates].argpartition(excess)[excess:]]
