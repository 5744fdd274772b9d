"""Leaves and clumps of foliage, for trees and house plants."""

import numpy as np
from numpy.typing import ArrayLike

from .primitives import (
    END_CAP,
    START_CAP,
    ParameterSampler,
    Solid,
    build_loft,
    rotate_points,
)

# The azimuth between successive leaves or branches that spreads any number of them evenly.
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def build_clump(
    sampler: ParameterSampler, centre: ArrayLike, radii: ArrayLike, layer_count: int = 3
) -> Solid:
    """Build an ellipsoid of the (3,) `radii` from `layer_count` overlapping, serrated layers."""
    latitudes = np.linspace(-0.55, 1.25, layer_count + 1)
    step = latitudes[1] - latitudes[0]
    # Rows of the latitude, the relative radius, and the signed weight of the serration.
    rows = [(-1.05, 0.75, 0.0)]
    for index, latitude in enumerate(latitudes[:-1]):
        sign = (-1) ** index
        rows += [(latitude, 1.05, sign), (latitude + 1.1 * step, 0.92, -0.6 * sign)]
    rows[-1:] = [(latitudes[-1] - 0.25 * step, 1, 0), (1.4, 0.98, 0)]
    levels, scales, weights = np.array(rows).T[..., None]
    side_count = 8 + 4 * layer_count
    shape = len(rows), side_count
    serration = weights * np.resize([1, -1], side_count) * sampler.random.uniform(0.6, 1.3, shape)
    levels = levels - 0.2 * step * serration
    angles = np.arange(side_count) * 2 * np.pi / side_count + sampler.sample_uniform(0, np.pi)
    cosines = np.cos(levels)
    points = np.stack([cosines * np.cos(angles), cosines * np.sin(angles), np.sin(levels)], -1)
    scales = scales + 0.03 * serration + 0.12 * sampler.sample_noise(2.5)(points)
    return build_loft(points * scales[..., None] * radii + centre, "foliage")


def build_leaf(
    origin: ArrayLike, azimuth: float, pitches: ArrayLike, length: float, half_widths: ArrayLike
) -> Solid:
    """Build an arching leaf that is folded along its midrib.

    Args:
        origin: The position of the leaf's base.
        azimuth: The angle about Z from +X to the leaf.
        pitches: The midrib's angles above the horizontal at the base and at the tip.
        length: The length of the midrib.
        half_widths: The (R,) half widths at even distances. The last is 0, for a pointed tip.
    """
    widths = np.asarray(half_widths, float)
    start, end = np.asarray(pitches)
    angles = start + (end - start) * np.linspace(0, 1, len(widths)) ** 1.4
    tangents = np.column_stack([np.cos(angles), np.zeros(len(angles)), np.sin(angles)])
    normals = np.cross(tangents, (0, 1, 0))
    midrib = (tangents.cumsum(0) - (tangents + tangents[0]) / 2) * length / (len(widths) - 1)
    thickness = np.minimum(widths, 0.007 * length)[:, None] * normals
    margin = midrib + 0.3 * widths[:, None] * normals
    across = np.outer(widths, (0, 1, 0))
    rings = np.stack([midrib + thickness, margin + across, midrib - thickness, margin - across], 1)
    leaf = build_loft(rotate_points(rings, "z", azimuth) + origin, "foliage")
    # One UV chart for each side, as a serrated margin would split rings into many charts.
    bands = np.resize([START_CAP, END_CAP, END_CAP, START_CAP], len(leaf.faces))
    return Solid(leaf.vertices, leaf.faces, leaf.material, bands)


def build_frond(
    origin: ArrayLike, azimuth: float, pitches: ArrayLike, length: float, half_width: float
) -> Solid:
    """Build a leaf with a serrated margin. See `build_leaf` for the arguments."""
    fractions = np.linspace(0, 1, 17)
    widths = np.interp(fractions, (0, 0.12, 0.3, 0.5, 0.8, 1), (0.1, 0.14, 0.85, 1, 0.7, 0))
    widths[5::2] *= 0.6
    return build_leaf(origin, azimuth, pitches, length, half_width * widths)
