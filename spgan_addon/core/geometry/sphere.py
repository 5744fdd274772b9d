"""The fixed points on the unit sphere that the generator maps to a shape."""

import numpy as np

from ..common.array_types import FloatArray

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
MIRROR_X = np.array([-1, 1, 1], np.float32)


def build_fibonacci_lattice(
    count: int, half: bool = False, offset: float = 0.5, phase: float = 0.0
) -> FloatArray:
    """Return a float32 (count, 3) Fibonacci lattice about the X axis on the unit sphere.

    `half` covers only x > 0. `offset` (0 to 1) and `phase` (radians) give other even samples.
    """
    indices = np.arange(count)
    x = 1 - (indices + offset) / count * (1 if half else 2)
    angles = indices * GOLDEN_ANGLE + phase
    radii = np.sqrt(1 - x * x)
    return np.stack([x, radii * np.cos(angles), radii * np.sin(angles)], 1).astype(np.float32)


def append_mirror_image(points: FloatArray) -> FloatArray:
    """Return (..., 2 N, 3): the (..., N, 3) `points`, then their reflections in x = 0."""
    return np.concatenate([points, points * MIRROR_X], axis=-2)


def build_sphere(count: int, mirror: bool) -> FloatArray:
    """Return (count, 3) even sphere points. With `mirror`, the second half reflects the first."""
    return (
        append_mirror_image(build_fibonacci_lattice(count // 2, half=True))
        if mirror
        else build_fibonacci_lattice(count)
    )


def compute_correspondence_colours(sphere: FloatArray, mirror: bool) -> FloatArray:
    """Return (N, 4) linear RGBA colours that identify the (N, 3) `sphere` points on any shape."""
    positions = sphere / np.abs(sphere).max()
    if mirror:
        positions[:, 0] = 2 * np.abs(positions[:, 0]) - 1
    rgb = (0.56 + 0.41 * positions) ** 2.2
    return np.column_stack([rgb, np.ones(len(sphere))]).astype(np.float32)
