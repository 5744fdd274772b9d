import numpy as np
import pytest
from scipy.spatial.distance import cdist

from spgan_addon.core.geometry.nearest_points import compute_nearest_distances


@pytest.mark.parametrize(("query_count", "point_count"), [(0, 5), (1, 1), (1, 900), (700, 900)])
def test_distances_equal_those_of_all_pairs(query_count, point_count):
    random = np.random.default_rng(0)
    queries = random.random((query_count, 3))
    points = random.random((point_count, 3))
    expected = cdist(queries, points).min(1)
    assert np.allclose(compute_nearest_distances(queries, points), expected, atol=1e-5)
