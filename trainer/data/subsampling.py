"""Even subsets of clouds."""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.geometry.farthest_points import select_farthest_points


def subsample_clouds(clouds: FloatArray, point_count: int) -> FloatArray:
    """At most `point_count` points of each of (shapes, points, 3), by farthest-point sampling."""
    if point_count >= clouds.shape[1]:
        return clouds
    return np.stack([cloud[select_farthest_points(cloud, point_count)] for cloud in clouds])
