"""Stylised trees and bushes, with the parts "trunk" and "crown"."""

from typing import NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from .foliage import GOLDEN_ANGLE, build_clump, build_frond
from .primitives import (
    FamilyShape,
    ParameterSampler,
    Parts,
    Solid,
    build_ellipse,
    build_loft,
    build_sphere,
    build_sweep,
    embed_points,
    interpolate_spline,
    place_on_floor,
)

# By kind: the ranges of the height and, relative to it, of the crown's radius, the crown's lowest
# level and the trunk's radius.
DIMENSIONS = {
    "broadleaf": ((4, 8), (0.32, 0.44), (0.28, 0.44), (0.03, 0.042)),
    "oak": ((7, 12), (0.48, 0.66), (0.28, 0.42), (0.05, 0.07)),
    "poplar": ((8, 14), (0.13, 0.19), (0.12, 0.22), (0.016, 0.023)),
    "conifer": ((5, 12), (0.19, 0.34), (0.1, 0.28), (0.022, 0.032)),
    "umbrella pine": ((8, 13), (0.4, 0.56), (0.62, 0.72), (0.026, 0.036)),
    "palm": ((5, 10), (0.36, 0.55), (0.8, 0.85), (0.024, 0.032)),
    "bush": ((0.8, 1.8), (0.5, 0.8), (0.02, 0.06), (0.035, 0.045)),
}
# Rows of a fraction of the trunk's height, the relative radius, and the extra radius of a root.
TRUNK_PROFILE = np.array(
    [
        (0, 0.03, 0.08, 0.17, 0.32, 0.5, 0.7, 1),
        (1.3, 1.2, 1.08, 1, 0.92, 0.82, 0.62, 0.3),
        (1.2, 0.7, 0.28, 0.1, 0.05, 0.03, 0, 0),
    ]
).T


class Habit(NamedTuple):
    """A tree's dimensions in metres. `lean` is the (x, y) offset of the top of the trunk."""

    height: float
    crown_radius: float
    crown_z: float
    trunk_radius: float
    lean: FloatArray

    def compute_axis_points(self, z: FloatArray) -> FloatArray:
        """Return the (N, 3) points of the trunk's curved axis at the (N,) levels `z`."""
        offsets = np.outer(np.sin(2 * z / self.height) ** 2, self.lean)
        return np.column_stack([offsets, z])

    def compute_axis_point(self, z: float) -> FloatArray:
        return np.asarray(self.compute_axis_points(np.array([z]))[0])


def build_tree(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    weights = dict.fromkeys(DIMENSIONS, 1.0) | {"broadleaf": 1.6, "conifer": 1.8, "oak": 1.3}
    kind = sampler.sample_choice(**weights)
    height, *fractions = (sampler.sample_uniform(*span) for span in DIMENSIONS[kind])
    max_lean = {"palm": 0.16, "umbrella pine": 0.09, "conifer": 0.008, "poplar": 0.01}.get(
        kind, 0.04
    )
    lean = sampler.random.uniform(-1, 1, 2) * max_lean * height
    crown_radius, crown_z, trunk_radius = height * np.array(fractions)
    habit = Habit(height, crown_radius, crown_z, trunk_radius, lean)
    if kind == "conifer":
        parts, crown = _build_conifer(sampler, habit), "tiers"
    elif kind == "palm":
        parts, crown = _build_palm(sampler, habit), "fronds"
    else:
        parts, crown = _build_branched_tree(sampler, habit, kind), "clumps"
    return place_on_floor(FamilyShape(parts, {"kind": kind, "crown": crown}))


def _build_trunk(sampler: ParameterSampler, habit: Habit, top_z: float) -> Solid:
    """Build a tapering trunk up to `top_z`, which flares into five roots."""
    fractions, radii, flares = TRUNK_PROFILE.T
    root_lengths = np.zeros(10)
    root_lengths[::2] = sampler.random.uniform(0.6, 1.3, 5)
    radii = habit.trunk_radius * (radii[:, None] + np.outer(flares, root_lengths))
    circle = embed_points(build_ellipse(1, side_count=10), "z", 0)
    centres = habit.compute_axis_points(fractions * top_z)
    return build_loft(centres[:, None] + radii[..., None] * circle, "bark")


def _sample_clumps(sampler: ParameterSampler, habit: Habit, kind: str) -> FloatArray:
    """Return (N, 2, 3) centres and radii of clumps, relative to the crown. The first is central."""
    if kind == "poplar":
        rows = [(0.0, 0.62, 0.72, 0.38)]
        rows += [(0.36, z, 0.72 - 0.3 * abs(z - 0.3), 0.24) for z in np.linspace(0.17, 0.56, 5)]
    else:
        count = sampler.sample_integer(4, 5) + (kind == "oak")
        size = {"broadleaf": 0.5, "bush": 0.5}.get(kind, 0.42)
        rows = [(0, 0.6, size + 0.17, 0.42)]
        rows += [(0.96 - size, z, size, 0.3) for z in np.linspace(0.2, 0.48, count)]
    distances, levels, widths, heights = np.array(rows).T
    indices = np.arange(len(rows))
    step = GOLDEN_ANGLE if kind == "poplar" else 2 * np.pi / (len(rows) - 1)
    if kind != "poplar":
        levels[1:] = sampler.random.permutation(levels[1:])
    angles = step * indices + sampler.random.uniform(-0.2, 0.2, len(rows))
    angles += sampler.sample_uniform(0, 2 * np.pi)
    distances *= sampler.random.uniform(0.9, 1.15, len(rows))
    centres = np.column_stack([distances * np.cos(angles), distances * np.sin(angles), levels])
    radii = np.column_stack([widths, widths, heights])
    return np.stack([centres, radii * sampler.random.uniform(0.88, 1.12, (len(rows), 1))], 1)


def _build_branched_tree(sampler: ParameterSampler, habit: Habit, kind: str) -> Parts:
    crown_size = habit.crown_radius, habit.crown_radius, habit.height - habit.crown_z
    centres, radii = (_sample_clumps(sampler, habit, kind) * crown_size).transpose(1, 0, 2)
    centres[:, 2] += habit.crown_z
    centres[:, :2] += habit.compute_axis_point(centres[0, 2])[:2]
    trunk = [_build_trunk(sampler, habit, centres[0, 2])]
    section = build_ellipse(0.55 * habit.trunk_radius, side_count=6)
    # The branches of a poplar, and the upper ones of a bush, would be hidden by the foliage.
    for end in centres[1 : {"poplar": 2, "bush": 4}.get(kind)]:
        start_z = max(habit.crown_z * sampler.sample_uniform(0.6, 0.9), 2 * habit.trunk_radius)
        start = habit.compute_axis_point(start_z)
        middle = start + (end - start) * (0.6, 0.6, 0.42)
        path = interpolate_spline([start, middle, end], 2)
        trunk.append(build_sweep(path, section, "bark", (1, 0.45), bevel=0))
    crown = [
        build_clump(sampler, centre, radius, 3 if index else 4)
        for index, (centre, radius) in enumerate(zip(centres, radii, strict=True))
    ]
    return {"trunk": trunk, "crown": crown}


def _build_conifer(sampler: ParameterSampler, habit: Habit) -> Parts:
    """Build a trunk through a stack of concave cones with drooping, serrated rims."""
    count = sampler.sample_integer(4, 7)
    step = (habit.height - habit.crown_z) / (count + 0.5)
    exponent = sampler.sample_uniform(0.75, 1)
    # Rows of the relative radius, the relative height, and the weight of the serration.
    radii, levels, weights = np.array(
        [(0.1, 0.2, 0), (0.92, 0, 1), (1, 0.05, 1), (0.62, 0.36, 0.5), (0.3, 0.7, 0.3), (0, 1, 0)]
    ).T[..., None]
    tiers = []
    for index in range(count):
        radius = habit.crown_radius * (1 - index / (count + 0.5)) ** exponent
        height = step * (1.5 if index == count - 1 else 2.1)
        side_count = 2 * (12 - index)
        serration = np.resize([1, -1], side_count) * sampler.random.uniform(0.5, 1.3, side_count)
        angles = np.arange(side_count) * 2 * np.pi / side_count + GOLDEN_ANGLE * index
        distances = radius * radii * (1 + 0.12 * weights * serration)
        z = height * (levels - 0.06 * weights * serration)
        rings = np.stack([distances * np.cos(angles), distances * np.sin(angles), z], -1)
        origin = habit.compute_axis_point(habit.crown_z + index * step)
        tiers.append(build_loft(rings + origin, "foliage"))
    return {"trunk": [_build_trunk(sampler, habit, habit.crown_z + 0.9 * step)], "crown": tiers}


def _build_palm(sampler: ParameterSampler, habit: Habit) -> Parts:
    """Build a trunk of flared segments under a rosette of fronds."""
    segment_count = sampler.sample_integer(8, 11)
    fractions = np.add.outer(np.arange(segment_count), (0, 0.9)).ravel() / (segment_count - 0.1)
    radii = np.interp(fractions, (0, 0.12, 1), (1.9, 1.1, 0.75)) * np.resize(
        [0.85, 1.1], len(fractions)
    )
    circle = embed_points(build_ellipse(habit.trunk_radius, side_count=10), "z", 0)
    centres = habit.compute_axis_points(fractions * habit.crown_z)
    trunk = build_loft(centres[:, None] + radii[:, None, None] * circle, "bark")
    top = centres[-1]
    crown = [build_sphere(top, habit.trunk_radius * np.array([1.15, 1.15, 1.6]), "foliage", 2)]
    droop = sampler.sample_uniform(1.3, 1.8)
    for index, pitch in enumerate(np.linspace(0.15, 1.25, sampler.sample_integer(11, 14))):
        length = habit.crown_radius * sampler.sample_uniform(1, 1.15)
        origin = top + np.array([0, 0, 0.8 * pitch * habit.trunk_radius])
        pitches = pitch, pitch - droop
        azimuth = GOLDEN_ANGLE * index + sampler.sample_uniform(-0.15, 0.15)
        crown.append(build_frond(origin, azimuth, pitches, length, 0.16 * length))
    if sampler.sample_bool(0.6):
        for direction in build_ellipse(1, side_count=3):
            centre = top + habit.trunk_radius * np.array([*1.2 * direction, -0.9])
            crown.append(build_sphere(centre, 0.7 * habit.trunk_radius, "dark_wood", 3))
    return {"trunk": [trunk], "crown": crown}
