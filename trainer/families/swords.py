"""Swords and daggers with the point up, with the parts "guard", "blade" and "grip"."""

from typing import NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from .primitives import (
    FamilyShape,
    ParameterSampler,
    Solid,
    assign_material,
    build_ellipse,
    build_extrusion,
    build_lathe,
    build_loft,
    build_rectangle,
    build_sphere,
    build_sweep,
    embed_points,
    interpolate_spline,
    mirror_outline,
    place_on_floor,
    round_corners,
)

# By kind: the ranges of the blade's length and width, the grip's length and the guard's width.
DIMENSIONS = {
    "longsword": ((0.8, 0.98), (0.06, 0.085), (0.17, 0.24), (0.22, 0.32)),
    "short sword": ((0.45, 0.62), (0.06, 0.09), (0.1, 0.125), (0.16, 0.24)),
    "dagger": ((0.19, 0.3), (0.038, 0.056), (0.09, 0.11), (0.105, 0.16)),
    "greatsword": ((1.05, 1.3), (0.11, 0.17), (0.3, 0.4), (0.34, 0.5)),
    "rapier": ((0.85, 1.02), (0.026, 0.036), (0.12, 0.14), (0.22, 0.3)),
    "sabre": ((0.68, 0.85), (0.05, 0.075), (0.125, 0.15), (0.16, 0.2)),
    "katana": ((0.62, 0.78), (0.038, 0.05), (0.22, 0.29), (0.09, 0.12)),
}
# The half width of a blade, relative to its nominal one, at even distances up to the point.
BLADE_WIDTHS = {
    "straight": (1, 0.96, 0.92, 0.88, 0.84),
    "tapered": (1.15, 0.98, 0.82, 0.67, 0.5),
    "leaf": (0.95, 0.74, 0.9, 1.15, 0.95),
    "curved": (0.85, 0.87, 0.92, 1, 1),
}
# Rows of a radius and a level below the grip, relative to the pommel's radius.
POMMEL_PROFILES = {
    "ball": ((0.2, -1.9), (0.65, -1.7), (0.95, -1.25), (0.97, -0.75), (0.7, -0.3), (0.55, 0.1)),
    "pear": ((0, -2.5), (0.8, -2.05), (1, -1.7), (0.9, -1.3), (0.55, -0.4), (0.6, 0.1)),
    "cap": ((0.45, -0.55), (0.74, -0.35), (0.8, -0.1), (0.78, 0.25)),
}


class Hilt(NamedTuple):
    """The dimensions that the parts share. The guard is centred on the origin."""

    blade_half_width: float
    grip_length: float
    grip_radius: float
    guard_half_width: float
    guard_half_height: float
    metal: str


def build_sword(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(**dict.fromkeys(DIMENSIONS, 1.0) | {"longsword": 1.6})
    length, width, grip_length, guard_width = (sampler.sample_uniform(*s) for s in DIMENSIONS[kind])
    hilt = Hilt(
        blade_half_width=width / 2,
        grip_length=grip_length,
        grip_radius=0.0095 + 0.008 * length + 0.035 * width,
        guard_half_width=guard_width / 2,
        guard_half_height=0.005 if kind == "katana" else 0.004 + 0.04 * guard_width,
        metal=sampler.sample_choice(brass=3, dark_metal=2, metal=1.5),
    )
    guard = {"rapier": "cup", "sabre": "knuckle bow", "katana": "disc"}.get(kind)
    guard = guard or sampler.sample_choice(cross=2, crescent=2, winged=1.5)
    if kind in ("sabre", "katana"):
        blade = "curved"
        pommel = "cap"
    else:
        leaf_weight = 2 * (kind in ("short sword", "dagger"))
        blade = sampler.sample_choice(straight=2, tapered=2, leaf=leaf_weight)
        pommel = sampler.sample_choice(ball=1, pear=1, wheel=1.3 * (kind != "rapier"))
    parts = {
        "guard": _build_guard(sampler, hilt, guard),
        "blade": [_build_blade(sampler, hilt, kind, blade, length)],
        "grip": [_build_grip(sampler, hilt, kind), _build_pommel(sampler, hilt, pommel)],
    }
    tags = {"kind": kind, "guard": guard, "blade": blade, "pommel": pommel}
    return place_on_floor(FamilyShape(parts, tags))


def _build_blade_section(is_single_edged: bool, fuller_depth: float) -> FloatArray:
    """Return a unit outline, with a narrow chamfer on each crease. A single edge is at -X."""
    floor = 1 - fuller_depth
    half = np.array([(0.04, floor), (0.24, 1), (0.27, 1), (0.5, 1), (0.53, 0.95)])
    front = mirror_outline(half[::-1])
    if is_single_edged:
        front[:, 0] = np.interp(front[:, 0], (-0.53, -0.5, 0.53), (-0.2, -0.17, 0.94))
    return np.concatenate([[(1, 0)], front, [(-1, 0)], front[::-1] * (1, -1)])


def _build_blade(
    sampler: ParameterSampler, hilt: Hilt, kind: str, blade: str, length: float
) -> Solid:
    half_width = hilt.blade_half_width
    is_curved = blade == "curved"
    point_length = max(0.04, half_width * sampler.sample_uniform(2.4, 4))
    widths = interpolate_spline(BLADE_WIDTHS[blade], 2)
    if kind == "katana":
        widths = widths[::-1]
    levels = np.linspace(0, length - point_length, len(widths))
    levels = np.r_[levels, length - point_length * np.array([0.9, 0.4, 0])]
    point_scales = np.array([0.96, 0.55, 0])
    widths = half_width * np.r_[widths, widths[-1] * point_scales]
    thicknesses = (0.003 + 0.1 * half_width) * np.r_[np.linspace(1, 0.75, 9), 0.75 * point_scales]
    offsets = np.zeros(len(levels))
    if is_curved:
        curvature = sampler.sample_uniform(0.09, 0.2) * (0.55 if kind == "katana" else 1)
        offsets = curvature * levels**2 / length + (widths[8] - widths) * (levels > levels[8])
    fuller_count = sampler.sample_integer(5, 8) * (kind != "rapier")
    rings = []
    for index, z in enumerate(levels):
        section = _build_blade_section(is_curved, 0.6 if index < fuller_count else -0.1)
        ring = section * (widths[index], thicknesses[index])
        rings.append(embed_points(np.add(ring, (offsets[index], 0)), "z", z))
    solid = build_loft(rings, "metal")
    columns = np.arange(len(solid.faces)) % len(rings[0]) % (len(rings[0]) // 2)
    bands = np.asarray(solid.face_bands)
    is_fuller = np.isin(columns, (4, 5, 6)) & (bands >= 0) & (bands < fuller_count)
    return assign_material(solid, is_fuller, sampler.sample_choice(metal=2, dark_metal=1))


def _build_grip(sampler: ParameterSampler, hilt: Hilt, kind: str) -> Solid:
    """Build a core with the ridges of a wrap, under a ferrule."""
    radius, length = hilt.grip_radius, hilt.grip_length + hilt.guard_half_height
    wrap = sampler.sample_choice(leather=3, dark_wood=1.5, rubber=1, accent_paint=0.7, fabric=0.7)
    ridge_count = sampler.sample_integer(5, 7) + 3 * (length > 0.2)
    fractions = (np.arange(ridge_count)[:, None] + np.array([0, 0.25, 0.75])).ravel() / ridge_count
    fractions = np.r_[fractions, 1]
    swell = sampler.sample_uniform(0, 0.2) * (kind != "katana") * np.sin(np.pi * fractions)
    radii = radius * (np.resize([0.84, 0.98, 0.98], len(fractions)) + swell)
    top = -hilt.guard_half_height - 0.012
    core = np.column_stack([radii, -length + fractions * (length + top)])
    ferrule = [(1.1 * radius, top + 0.001), (1.15 * radius, 0.002 - hilt.guard_half_height)]
    roles = [wrap] * (len(core) - 1) + [hilt.metal] * 2
    return build_lathe([*core, *ferrule], roles, bevel=0, side_count=12, depth_ratio=0.8)


def _build_pommel(sampler: ParameterSampler, hilt: Hilt, pommel: str) -> Solid:
    radius = hilt.grip_radius * (1.5 if pommel == "cap" else sampler.sample_uniform(1.45, 1.9))
    z = -hilt.grip_length - hilt.guard_half_height
    if pommel == "wheel":
        profile = np.array([(0.5, -0.62), (1.1, -0.36), (1.1, 0.36), (0.5, 0.62)]) * radius
        profile = round_corners(profile, 0.002, 1)
        return build_lathe(profile, hilt.metal, (0, 0, z - 0.85 * radius), "y", 0, 16)
    profile = radius * np.array(POMMEL_PROFILES[pommel])
    return build_lathe(profile, hilt.metal, (0, 0, z), bevel=0, side_count=12, depth_ratio=0.85)


def _build_guard(sampler: ParameterSampler, hilt: Hilt, guard: str) -> list[Solid]:
    half_width, half_height, metal = hilt.guard_half_width, hilt.guard_half_height, hilt.metal
    if guard == "disc":
        plan = build_ellipse(half_width, 0.85 * half_width, 24, sampler.sample_uniform(2, 3.5))
        collar = build_rectangle(2.15 * hilt.blade_half_width, 0.016, 0.004)
        return [
            build_extrusion(plan, (-half_height, half_height), metal, bevel=0.002),
            build_extrusion(collar, (0, 0.035), "brass", bevel=0.0015),
        ]
    half_depth = 0.95 * hilt.grip_radius + 0.002
    block_x = 1.15 * hilt.blade_half_width + 0.007
    corners = np.array([(1, -1.15), (1, 1.2), (0, sampler.sample_uniform(1.8, 3))])
    outline = mirror_outline(corners * (block_x, half_height))
    block = build_extrusion(outline, (-half_depth, half_depth), metal, "y")
    solids = [block, _build_quillons(sampler, hilt, guard)]
    if guard in ("cup", "knuckle bow"):
        solids.append(_build_knuckle_bow(sampler, hilt))
    if guard == "cup":
        radius = sampler.sample_uniform(0.06, 0.08)
        outside = np.array([(1, 0), (0.93, 0.3), (0.72, 0.58), (0.42, 0.76), (0, 0.82)]) * radius
        profile = np.concatenate([0.93 * outside[::-1], outside])
        solids.append(build_lathe(profile, metal, bevel=0, side_count=20))
    elif sampler.sample_bool(0.4):
        radii = 0.85 * half_height, half_depth + 0.005, 1.05 * half_height
        gem = sampler.sample_choice(accent_paint=1, paint=1)
        solids.append(build_sphere((0, 0, 0.4 * half_height), radii, gem, 3))
    return solids


def _build_quillons(sampler: ParameterSampler, hilt: Hilt, guard: str) -> Solid:
    """Build the bar across the guard, which bends towards the point or the pommel."""
    # The bar's scale at even distances from its centre to each end.
    scales = np.array(
        {
            "crescent": (1, 1, 1, 0.97, 0.9, 0.75, 0.55, 0.2),
            "winged": (0.9, 0.9, 0.85, 0.85, 1.05, 1.5, 1.15, 0.15),
            "cross": (1, 0.95, 0.85, 0.75, 0.75, 0.85, 1.05, 1.3),
        }.get(guard, (0.8, 0.7, 0.6, 0.55, 0.5, 0.5, 0.9, 0.6))
    )
    bend = {"crescent": (0.3, 0.55), "winged": (-0.35, 0.35)}.get(guard, (0, 0.1))
    t = np.linspace(-1, 1, 15)
    z = sampler.sample_uniform(*bend) * np.abs(t) ** 2.5
    path = embed_points(hilt.guard_half_width * np.column_stack([t, z]), "y", 0)
    depth = min(1.4 * hilt.grip_radius, 2 * hilt.guard_half_height)
    section = build_rectangle(depth, 1.9 * hilt.guard_half_height, 0.25 * depth)
    scales = np.r_[scales[:0:-1], scales]
    return build_sweep(path, section, hilt.metal, scales, 0.002, (0, 1, 0))


def _build_knuckle_bow(sampler: ParameterSampler, hilt: Hilt) -> Solid:
    """Build a bar at -X from the quillons to the level of the pommel."""
    reach = sampler.sample_uniform(0.062, 0.075)
    length = hilt.grip_length + hilt.guard_half_height + 0.003
    knots = np.array([(0.8, -0.01), (1.05, 0.3), (0.95, 0.68), (0.55, 0.95), (0.15, 1)])
    path = embed_points(interpolate_spline(knots, 3) * (-reach, -length), "y", 0)
    section = build_ellipse(0.009, 0.0045, 8)
    return build_sweep(path, section, hilt.metal, (0.5, 1.2, 1.1, 0.8), 0, (0, 1, 0))
