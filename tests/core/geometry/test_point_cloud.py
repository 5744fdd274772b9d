import numpy as np
import pytest
from scipy.spatial import cKDTree

from spgan_addon.core.geometry import point_cloud


@pytest.mark.parametrize("query_count", [0, 2 * point_cloud.ROWS_PER_BLOCK + 1])
@pytest.mark.parametrize("neighbour_count", [1, 4])
def test_query_in_blocks_equals_one_query(query_count, neighbour_count):
    random = np.random.default_rng(0)
    tree = cKDTree(random.random((50, 3)))
    queries = random.random((query_count, 3))
    actual = point_cloud.query_kd_tree(tree, queries, neighbour_count)
    assert np.array_equal(actual, tree.query(queries, neighbour_count))
