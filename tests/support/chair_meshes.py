"""Simple chairs of boxes with random proportions, facing -Y, in metres."""

import numpy as np
import trimesh


def build_chair(seed, degrees=0):
    """Return a trimesh of a seat, a back and four legs, rotated about Z by `degrees`."""
    width, depth, height, back_height = np.random.RandomState(seed).uniform(0.38, 0.52, 4)
    x = width / 2
    y = depth / 2
    bounds = [
        [(-x, -y, height), (x, y, height + 0.04)],
        [(-x, y - 0.03, height + 0.04), (x, y, height + back_height)],
    ]
    for left in -x, x - 0.04:
        bounds += [
            [(left, front, 0), (left + 0.04, front + 0.04, height)] for front in (-y, y - 0.04)
        ]
    chair = trimesh.util.concatenate([trimesh.creation.box(bounds=box) for box in bounds])
    return chair.apply_transform(
        trimesh.transformations.rotation_matrix(np.radians(degrees), (0, 0, 1))
    )


def measure_back_direction(cloud):
    """Return the direction of the top of `cloud` from its centre, in degrees from +Y."""
    is_top = cloud[:, 2] > cloud[:, 2].max() - 0.25 * np.ptp(cloud[:, 2])
    top = cloud[is_top].astype(float)
    x, y, _ = top.min(0) + top.max(0) - cloud.min(0) - cloud.max(0)
    return np.degrees(np.arctan2(-x, y))
