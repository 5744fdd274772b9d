"""Basins and faucets, for bathroom and kitchen fixtures."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from .casework import Span
from .primitives import (
    Solid,
    build_lathe,
    build_rectangle,
    build_sweep,
    embed_points,
    round_corners,
    translate_solids,
)


class Plan(NamedTuple):
    """A horizontal rectangle over the spans `x` and `y`, with corners of `radius`."""

    x: Span
    y: Span
    radius: float

    def build_rings(self, profile: Iterable[tuple[float, float]]) -> list[FloatArray]:
        """Return a (28, 3) ring for each row of `profile`: an inset and a height."""
        rings = []
        for inset, z in profile:
            width, depth = np.ptp([self.x, self.y], axis=1) - 2 * inset
            radius = max(self.radius - inset, 0.4 * self.radius)
            outline = build_rectangle(width, depth, radius, 6) + np.mean([self.x, self.y], 1)
            rings.append(embed_points(outline, "z", z))
        return rings

    def build_bowl_rings(self, top: float, depth: float, slope: float) -> list[FloatArray]:
        """Return rings from the rim at `top` down to a floor that is inset by `slope`."""
        insets = 0, 0.006, 0.006 + 0.4 * slope, 0.006 + 0.62 * slope, 0.006 + slope
        levels = top - np.array([0, 0.008, 0.72 * depth, 0.92 * depth, depth])
        return self.build_rings(zip(insets, levels, strict=True))

    def build_drain(self, z: float) -> Solid:
        """Build a drain at the centre of a floor at the height `z`."""
        origin = sum(self.x) / 2, sum(self.y) / 2, z
        return build_lathe([(0.028, -0.002), (0.024, 0.003)], "metal", origin, bevel=0)


def build_faucet(
    origin: tuple[float, float, float], height: float, reach: float, material: str
) -> list[Solid]:
    """Build a spout that extends by `reach` towards -Y, and two valves, on a deck at `origin`."""
    path = [(0, 0, -0.003), (0, 0, height), (0, -reach, height), (0, -reach, 0.55 * height)]
    bend_radius = min(0.45 * reach, 0.4 * height)
    solids = [build_sweep(round_corners(path, bend_radius, 3), 0.012, material, bevel=0)]
    profile = [(0.021, -0.003), (0.012, 0.025), (0.022, 0.034), (0.019, 0.05)]
    solids += [build_lathe(profile, material, (x, 0, 0), "z", 0, 8) for x in (-0.075, 0.075)]
    return translate_solids(solids, origin)
