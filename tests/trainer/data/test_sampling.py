import numpy as np
import pytest
import trimesh
from sample_shapes import BOX, BOX_SIZE
from scipy.spatial import cKDTree

from spgan_addon.core.geometry import boxes
from spgan_addon.core.geometry.farthest_points import select_farthest_points
from trainer.data import solids
from trainer.data.sampling import sample_even_cloud
from trainer.metrics.connectivity import is_grid_connected

RANDOM_POINTS = np.random.default_rng(0).random((5000, 3))
CLOUDS = {
    "volume": RANDOM_POINTS,
    "small": RANDOM_POINTS[:300],
    "plane": RANDOM_POINTS * (1, 1, 0),
    "line": RANDOM_POINTS * (0, 0, 1),
    "ties": np.indices((15, 15, 15)).reshape(3, -1).T.astype(float),
    "outlier": np.concatenate([RANDOM_POINTS, [(1e4, 0, 0)]]),
    "two_clusters": RANDOM_POINTS + np.arange(5000)[:, None] % 2 * 1000,
    "duplicates": np.tile(RANDOM_POINTS[:100], (30, 1)),
    "one_position": np.ones((400, 3)),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_each_selected_point_is_the_farthest_from_its_predecessors(name):
    points = CLOUDS[name]
    indices = select_farthest_points(points, 300)
    assert indices[0] == 0
    assert len(set(indices)) == 300
    distances = np.linalg.norm(points - points[0], axis=1)
    for index in indices[1:]:
        assert distances[index] >= 0.99 * distances.max()
        distances = np.minimum(distances, np.linalg.norm(points - points[index], axis=1))


def test_surface_samples_are_on_the_surface_and_evenly_spaced():
    points, radius = sample_even_cloud(BOX.vertices + 1e9, BOX.faces)
    points = (points - (points.min(0) + points.max(0)) / 2) * radius
    assert np.abs(2 * points / BOX_SIZE).max(1) == pytest.approx(1, abs=1e-4)
    spacings = cKDTree(points).query(points, 2)[0][:, 1]
    assert spacings.max() < 2 * spacings.min()


def test_voxelising_fills_solids_and_keeps_thin_parts():
    solid, size = solids.voxelise_mesh(BOX.vertices, BOX.faces)
    assert solids.resample_solid(solid, boxes.compute_cell_counts(size)).sum() == 8 * 16 * 32
    wire = trimesh.creation.cylinder(1e-4, segment=[(0, 0, 0), (1, 0.7, 0.4)])
    solid, _ = solids.voxelise_mesh(wire.vertices, wire.faces)
    grid = solids.resample_solid(solid, np.array([32, 22, 13]))
    assert is_grid_connected(grid)
    assert 32 <= grid.sum() < 150
