import numpy as np
import pytest
from scipy.spatial import KDTree
from support.solid_meshes import convert_to_trimesh

from spgan_addon.core import edits, load_model
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal
from spgan_addon.core.geometry.topology import count_uv_islands
from spgan_addon.core.reconstruction import asset_meshes
from spgan_addon.core.shaping import points_of


def assert_mesh_is_finished(mesh):
    """Require closed outward quads, unit normals, and few UV islands with one unit per metre."""
    assert convert_to_trimesh(mesh).is_volume
    assert mesh.is_quad.all()
    assert mesh.material_roles == ("ceramic",)
    np.testing.assert_allclose(np.linalg.norm(mesh.normals, axis=-1), 1, atol=1e-4)
    assert count_uv_islands(mesh) <= 30
    uv_lengths, lengths = (
        np.linalg.norm(values - np.roll(values, 1, 1), axis=-1)
        for values in (mesh.uvs, mesh.vertices[mesh.faces])
    )
    assert np.abs(uv_lengths - lengths).sum() < 0.2 * lengths.sum()


@pytest.mark.parametrize("name", ["chair", "animal"])
def test_a_shape_gets_a_mesh_with_its_parts(name):
    model = load_model(name)
    recipe = edits.new_recipe(model, 2)
    points = points_of(model, recipe)
    mesh = asset_meshes.reconstruct_asset_mesh(model, recipe, points)
    assert_mesh_is_finished(mesh)
    assert 4000 < len(mesh.faces) < 8000
    distances = KDTree(mesh.vertices).query(points)[0]
    assert np.percentile(distances, 95) < 0.02 * compute_bounds_diagonal(points)
    assert set(mesh.part_names) <= set(model.file.parts)
    is_leg = mesh.vertex_parts == mesh.part_names.index("legs")
    assert mesh.vertices[is_leg, 2].mean() < mesh.vertices[~is_leg, 2].mean()
    if model.file.architecture.mirror:
        assert KDTree(mesh.vertices).query(mesh.vertices * (-1, 1, 1))[0].max() < 1e-5


@pytest.mark.parametrize("point_count", [1, 10, 400])
def test_a_region_covers_all_its_points(point_count):
    points = np.random.default_rng(0).random((point_count, 3)) * (0.3, 0.3, 0.01) + 5
    mesh = asset_meshes.reconstruct_region(points, size=1)
    assert_mesh_is_finished(mesh)
    assert KDTree(mesh.vertices).query(points)[0].max() < 0.03


def test_a_voxel_mesh_fills_its_box_and_has_no_inner_shell():
    occupancy = np.ones((12, 8, 10), bool)
    occupancy[2:5, 2:5, 2:5] = False
    occupancy[7:, :, 5:] = False
    mesh = asset_meshes.reconstruct_voxel_mesh(occupancy, np.array([1.2, 0.8, 1]))
    assert_mesh_is_finished(mesh)
    actual = convert_to_trimesh(mesh)
    assert actual.body_count == 1
    np.testing.assert_allclose(actual.bounds, [[-0.6, -0.4, 0], [0.6, 0.4, 1]], atol=1e-6)
