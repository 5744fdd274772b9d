import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from spgan_addon.core import edits, load_model
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal
from spgan_addon.core.reconstruction.dense_sampling import DuplicatedPoints
from spgan_addon.core.reconstruction.surfaces import reconstruct_surface
from spgan_addon.core.shaping import points_of


def assert_surface_fits_points(surface, points):
    """Require a closed, outward mesh within 3% of the diagonal of `points`, both ways."""
    mesh = trimesh.Trimesh(surface.vertices, surface.triangulate_faces(), process=False)
    assert mesh.is_volume
    assert mesh.body_count == 1
    tolerance = 0.03 * compute_bounds_diagonal(points)
    assert np.percentile(KDTree(surface.vertices).query(points)[0], 95) < tolerance
    assert np.percentile(KDTree(points).query(surface.vertices)[0], 95) < tolerance
    np.testing.assert_allclose(mesh.bounds, [points.min(0), points.max(0)], atol=tolerance)


def test_surface_of_edited_shape_is_closed_and_on_floor():
    # Unlike a padded chair, a human has no points on inner surfaces.
    human = load_model("human")
    recipe = edits.resample_part(human, edits.new_recipe(human, 2), "legs", seed=1)
    points = points_of(human, recipe)
    surface = reconstruct_surface(human, recipe, points)
    assert_surface_fits_points(surface, points)
    assert surface.vertices[:, 2].min() == pytest.approx(points[:, 2].min(), abs=1e-6)


def test_surface_omits_deleted_points_and_includes_duplicates(chair):
    recipe = edits.new_recipe(chair, 2)
    points = points_of(chair, recipe)
    present_mask = points[:, 2] < 0.7 * points[:, 2].max()
    indices = np.flatnonzero(present_mask)
    offset = np.float32([0.5 * np.ptp(points[:, 0]), 0, 0])
    duplicates = DuplicatedPoints(points[indices] + offset, indices)
    surface = reconstruct_surface(chair, recipe, points, present_mask, duplicates)
    assert_surface_fits_points(surface, np.concatenate([points[indices], duplicates.positions]))
