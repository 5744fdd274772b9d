import numpy as np
from numpy.testing import assert_allclose

from spgan_addon.core.geometry.mesh import Mesh
from spgan_addon.core.reconstruction import binding


def test_points_near_degenerate_faces_get_valid_normal():
    vertices = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [2, 0, 0]], np.float32)
    mesh = Mesh(vertices, np.array([[0, 1, 2], [0, 3, 1]]))
    assert_allclose(binding.sample_surface_normals(mesh, vertices), [[0, 0, 1]] * 4)


def test_interpolation_weights_at_point_and_at_centroid():
    points = np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0], [9, 0, 0]], float)
    actual = binding.build_interpolation_matrix(points, np.array([points[1], [0, 0, 0]]))
    assert_allclose(actual.toarray(), [[0, 1, 0, 0, 0], [0.25, 0.25, 0.25, 0.25, 0]], atol=1e-5)
