"""Registering the poses between two keys to the shape's points at the same steps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..assembly.registration import Warp, register_samples
from ..assembly.target import Target
from ..common.array_types import FloatArray
from ..geometry.surface_sampling import sample_surface
from .components import KeyMesh
from .point_motion import compute_bounds

SAMPLE_COUNT = 320
FITTED_STEPS = range(2, 7)


def fit_poses_to_points(
    keys: Sequence[KeyMesh], poses: Sequence[FloatArray], path: FloatArray
) -> list[FloatArray]:
    """Return the offsets of one smooth warp per step, which brings both meshes to the points.

    Args:
        keys: The meshes of the first and of the last step.
        poses: The (S, V, 3) positions of each mesh's vertices at the S steps.
        path: (S, N, 3) the shape's points at those steps.
    """
    offsets = [np.zeros_like(positions) for positions in poses]
    for step in FITTED_STEPS:
        fraction = (step - FITTED_STEPS[0]) / (len(FITTED_STEPS) - 1)
        size = (1 - fraction) * keys[0].size + fraction * keys[1].size
        counts = np.rint(SAMPLE_COUNT * np.array([1 - fraction, fraction])).astype(int)
        samples = np.concatenate(
            [
                sample_surface(replace(key.mesh, vertices=positions[step] / size), count)[0]
                for key, positions, count in zip(keys, poses, counts, strict=True)
                if count
            ]
        ).astype(np.float32)
        bounds = compute_bounds(np.concatenate([positions[step] for positions in poses])) / size
        target = Target.from_points(path[step] / size)
        identity = Warp.from_bounds(bounds, replace(target, bounds=bounds))
        warp = register_samples(identity, samples, target.points, target)
        for positions, result in zip(poses, offsets, strict=True):
            result[step] = size * warp.transform_points(positions[step] / size) - positions[step]
    return offsets
