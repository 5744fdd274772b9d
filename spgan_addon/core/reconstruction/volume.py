"""Converting a dense point cloud to a filled, manifold occupancy grid. Lengths are in cells."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.voxel_mesh import fill_non_manifold_voxels
from .limbs import BodyPoints, split_touching_limbs
from .morphology import fill_cavities, fill_interior

# Dense points are up to 5 cells from a shape's points, and the blur and the bridges need 4 more.
GRID_PADDING = 9
# After blurring, an isolated point is below this density and a line of points is above it.
DENSITY_THRESHOLD = 0.115
# The sum of the blur kernel: two passes of (1, 2, 1) along each of three axes.
BLUR_GAIN = 4**6
MAX_BRIDGE_LENGTH = 15
MIN_COMPONENT_VOXELS = 60
MIN_UNBRIDGED_COMPONENT_VOXELS = 5 * MIN_COMPONENT_VOXELS


class GridFrame(NamedTuple):
    """A grid of `shape` cubic cells, with the (3,) `origin` and the `cell_size` in metres."""

    origin: FloatArray
    cell_size: float
    shape: tuple[int, ...]

    @classmethod
    def create_around_points(cls, points: FloatArray, cell_size: float) -> "GridFrame":
        """Return the grid that is centred on the bounds of (N, 3) `points`, with padding."""
        counts = 2 * (np.ceil(np.ptp(points, axis=0) / (2 * cell_size)).astype(int) + GRID_PADDING)
        centre = (points.min(0) + points.max(0)) / 2
        return cls(centre - counts * cell_size / 2, cell_size, tuple(counts))

    def convert_to_cells(self, points: FloatArray) -> FloatArray:
        """Return (N, 3) `points` in cells."""
        return np.asarray((points - self.origin) / self.cell_size, np.float32)

    def convert_to_metres(self, points: FloatArray) -> FloatArray:
        """Return (N, 3) `points`, which are in cells, in metres."""
        return np.asarray(points * self.cell_size + self.origin, np.float32)


def _blur_grid(grid: IntArray) -> IntArray:
    """Apply a binomial filter with a sigma of one cell. The padding makes flat shifts safe."""
    flat = grid.ravel()
    for stride in np.array(grid.strides) // grid.itemsize:
        for _ in range(2):
            blurred = flat + flat
            blurred[stride:] += flat[:-stride]
            blurred[:-stride] += flat[stride:]
            flat = blurred
    return flat.reshape(grid.shape)


def _bridge_components(grid: BoolArray, shape_points: FloatArray) -> BoolArray:
    """Keep the largest component, and bridge to others that are large or hold `shape_points`."""
    labels, label_count = ndimage.label(grid)
    if label_count < 2:
        return grid
    cells = np.argwhere(grid)
    cell_labels = labels[grid]
    voxel_counts = np.bincount(cell_labels)
    point_counts = np.bincount(labels[tuple(shape_points.astype(int).T)], minlength=label_count + 1)
    largest = voxel_counts.argmax()
    is_significant = (voxel_counts > MIN_COMPONENT_VOXELS) | (point_counts > 2)
    pending = [label for label in np.flatnonzero(is_significant) if label not in (0, largest)]
    connected_cells = cells[cell_labels == largest][::3]
    result = labels == largest
    while pending:
        indices = np.flatnonzero(np.isin(cell_labels, pending))
        distances, neighbours = cKDTree(connected_cells, balanced_tree=False).query(cells[indices])
        closest = distances.argmin()
        label = cell_labels[indices[closest]]
        component = cells[cell_labels == label]
        pending.remove(label)
        if distances[closest] < MAX_BRIDGE_LENGTH:
            start = cells[indices[closest]]
            end = connected_cells[neighbours[closest]]
            bridge = np.rint(np.linspace(start, end, 2 * int(distances[closest]) + 2)).astype(int)
            for offset in np.ndindex(2, 2, 2):
                result[tuple((bridge + offset).T)] = True
        elif len(component) < MIN_UNBRIDGED_COMPONENT_VOXELS:
            continue
        result[tuple(component.T)] = True
        connected_cells = np.concatenate([connected_cells, component[::3]])
    return np.asarray(result)


def finish_grid(
    frame: GridFrame, grid: BoolArray, body: BodyPoints | None = None, is_symmetric: bool = False
) -> BoolArray:
    """Separate the limbs of `body`, and give `grid` a manifold boundary without inner shells.

    With `is_symmetric`, the result equals its reflection along the first axis.
    """
    if body is not None:
        body = body._replace(positions=frame.convert_to_cells(body.positions))
        # The separation may leave fragments, or cut off a foot.
        grid = _bridge_components(split_touching_limbs(grid, body), body.positions)
    if is_symmetric:
        grid = grid | grid[::-1]
    return fill_cavities(fill_non_manifold_voxels(grid))


def build_occupancy_grid(
    frame: GridFrame, dense_points: FloatArray, shape_points: FloatArray
) -> BoolArray:
    """Return the solid whose surface has the (M, 3) `dense_points`, in cells of `frame`.

    A small component is kept only if it holds some of the (N, 3) `shape_points`.
    """
    hits = np.zeros(frame.shape, np.uint16)
    hits[tuple(dense_points.astype(int).T)] = 1
    shell = _blur_grid(hits) > DENSITY_THRESHOLD * BLUR_GAIN
    return _bridge_components(fill_interior(shell), shape_points)
