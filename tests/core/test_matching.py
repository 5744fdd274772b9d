import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from spgan_addon.core import matching
from spgan_addon.core.shaping import points_of


def test_match_recovers_rotated_and_scaled_shape_far_from_origin(chair):
    rotation = np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]])
    scale = 40
    offset = 1e7
    expected = chair.generate(987) @ rotation
    match = matching.match(chair, scale * expected + offset)
    world_points = points_of(chair, match.recipe) @ match.matrix[:3, :3].T + match.matrix[:3, 3]
    assert np.allclose(world_points, match.points, atol=1e-2)
    actual = (world_points - offset) / scale
    distances = KDTree(expected).query(actual)[0], KDTree(actual).query(expected)[0]
    chamfer_distance = np.square(distances).mean(1).sum()
    assert chamfer_distance < 1.5e-3


def test_match_is_independent_of_the_thread_count(chair):
    latents = []
    for thread_count in 1, 3:
        with threadpool_limits(thread_count, "blas"):
            latents.append(matching.match(chair, chair.generate(5)).recipe.base.latent)
    assert np.array_equal(*latents)
