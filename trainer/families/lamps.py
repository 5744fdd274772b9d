"""Desk, table and floor lamps, with the parts "stem", "base" and "shade"."""

from typing import NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from .primitives import (
    FamilyShape,
    ParameterSampler,
    Solid,
    build_arc,
    build_lathe,
    build_rod,
    build_sweep,
    interpolate_spline,
    mirror_solids,
    repeat_radially,
    rotate_points,
    rotate_solids,
    translate_solids,
)

OVERLAP = 0.004
WALL_THICKNESS = 0.004
# By stem: the kind, the style, and the ranges of the stem's height and the shade's radius.
STEMS = {
    "articulated": ("desk", "industrial", (0.36, 0.58), (0.065, 0.105)),
    "gooseneck": ("desk", "mid century", (0.32, 0.5), (0.06, 0.1)),
    "turned": ("table", "classic", (0.26, 0.44), (0.12, 0.19)),
    "ceramic": ("table", "rustic", (0.24, 0.42), (0.14, 0.22)),
    "column": ("table", "modern", (0.2, 0.38), (0.12, 0.2)),
    "straight": ("floor", "modern", (1.15, 1.5), (0.16, 0.27)),
    "arc": ("floor", "modern", (1.6, 2.1), (0.16, 0.25)),
    "tripod": ("floor", "mid century", (1.1, 1.35), (0.19, 0.29)),
}
# Relative radii at even heights, from the bottom to the top.
VASE_RADII = {
    "urn": (0.5, 0.7, 0.92, 1, 0.72, 0.3),
    "teardrop": (0.65, 1, 0.92, 0.58, 0.3, 0.22),
    "gourd": (0.55, 1, 0.88, 0.45, 0.68, 0.55, 0.22),
    "ovoid": (0.5, 0.88, 1, 0.95, 0.72, 0.25),
}
# Rows of a relative radius and a relative height.
BALUSTER_PROFILE = np.array(
    [
        (0.9, 0.45, 0.4, 0.7, 0.45, 0.85, 1, 0.85, 0.5, 0.35, 0.65, 0.35, 0.3),
        (0, 0.06, 0.12, 0.16, 0.2, 0.29, 0.38, 0.48, 0.66, 0.83, 0.88, 0.93, 1),
    ]
).T
BULB_PROFILE = np.array([(0.45, 0.55, 0.92, 1, 0.75, 0.3), (0, 0.5, 1.2, 1.75, 2.35, 2.65)]).T


class Stem(NamedTuple):
    """A stem's components, its end, and the rotation about X of a shade that hangs from it."""

    solids: list[Solid]
    end: FloatArray
    tilt: float | None = None


def build_lamp(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    stem_kind = sampler.sample_choice(**dict.fromkeys(STEMS, 1.0) | {"ceramic": 1.4, "column": 0.7})
    kind, style, height_range, radius_range = STEMS[stem_kind]
    height = sampler.sample_uniform(*height_range)
    radius = min(sampler.sample_uniform(*radius_range), 0.6 * height)
    metal = sampler.sample_choice(brass=2, dark_metal=2, metal=1)
    paint = sampler.sample_choice(paint=2, accent_paint=2, white_paint=1, **{metal: 2})
    wood = sampler.sample_choice(wood=1, dark_wood=1)
    rod_radius = sampler.sample_uniform(0.85, 1.25) * (0.013 if kind == "floor" else 0.007)

    if stem_kind == "tripod":
        base_kind = "tripod"
        base_z = height * sampler.sample_uniform(0.62, 0.9)
        base = _build_tripod(sampler, base_z, wood, metal)
    else:
        base_kind = sampler.sample_choice(
            disc=3, domed=2 * (kind != "table"), stepped=2, square=1.5
        )
        materials = {"turned": wood, "articulated": paint, "gooseneck": paint, "arc": "stone"}
        base_radius = radius * (1.05 if kind == "desk" else 0.48 if kind == "table" else 0.75)
        base_radius *= sampler.sample_uniform(0.88, 1.12)
        base_z = sampler.sample_uniform(0.02, 0.034) * (2.2 if stem_kind == "arc" else 1)
        base_z *= 1.5 if base_kind in ("domed", "stepped") else 1
        base = [_build_base(base_kind, base_radius, base_z, materials.get(stem_kind, metal))]

    bottom = base_z - OVERLAP
    if stem_kind == "articulated":
        stem = _build_articulated_stem(sampler, bottom, height, metal, paint)
    elif stem_kind in ("gooseneck", "arc"):
        stem = _build_curved_stem(sampler, bottom, height, rod_radius, metal, stem_kind == "arc")
    elif kind == "table":
        material = {"turned": wood, "column": paint}.get(stem_kind) or sampler.sample_choice(
            ceramic=1, paint=1, accent_paint=1
        )
        profile = _sample_stem_profile(sampler, stem_kind, radius)
        stem = _build_lathed_stem(profile, bottom, height, material, metal)
    else:
        stem = _build_pole(bottom, height, rod_radius, metal)

    if stem.tilt is None:
        is_modern = style == "modern"
        shade_kind = sampler.sample_choice(
            drum=3, cone=3, bell=2 * (not is_modern), dome=2 * is_modern, globe=2 * is_modern
        )
        fabric = sampler.sample_choice(linen=6, fabric=1, accent_fabric=1)
        material = paint if shade_kind == "dome" else fabric
        shade = _build_upright_shade(sampler, shade_kind, radius, material, metal)
    else:
        shade_kind = sampler.sample_choice(dome=3, cone=2, bell=1.5, globe=0.8)
        shade = _build_hanging_shade(sampler, shade_kind, radius, paint, metal)
        shade = rotate_solids(shade, "x", stem.tilt)
    parts = {"stem": stem.solids, "base": base, "shade": translate_solids(shade, stem.end)}
    tags = {"kind": kind, "style": style, "base": base_kind, "shade": shade_kind}
    return FamilyShape(parts, tags | {"stem": "straight" if stem_kind == "tripod" else stem_kind})


def _build_base(kind: str, radius: float, height: float, material: str) -> Solid:
    profiles = {
        "domed": [(1, 0), (1, 0.25), (0.85, 0.58), (0.55, 0.87), (0.25, 1)],
        "stepped": [(1, 0), (1, 0.45), (0.8, 0.55), (0.74, 1)],
    }
    profile = np.multiply(profiles.get(kind, [(1, 0), (1, 1)]), (radius, height))
    return build_lathe(profile, material, side_count=24, squareness=12 if kind == "square" else 2)


def _build_tripod(sampler: ParameterSampler, top: float, wood: str, metal: str) -> list[Solid]:
    reach = sampler.sample_uniform(0.24, 0.38)
    radius = sampler.sample_uniform(0.014, 0.021)
    head = 0, 0.03, top - 0.03
    leg = build_rod((0, reach, 0), head, radius, wood, (0.65, 1), has_level_ends=True)
    hub = build_lathe([(0.062, top - 0.05), (0.058, top)], metal)
    return [hub, *repeat_radially(leg, 3)]


def _build_pole(bottom: float, top: float, radius: float, metal: str) -> Stem:
    collar = [(2 * radius, bottom), (1.8 * radius, bottom + 0.03), (radius, bottom + 0.045)]
    pole = build_lathe([*collar, (radius, top)], metal, side_count=12)
    return Stem([pole], np.array([0, 0, top]))


def _sample_stem_profile(sampler: ParameterSampler, kind: str, shade_radius: float) -> FloatArray:
    """Return rows of a radius in metres and a height from 0 to 1."""
    scale = shade_radius * sampler.sample_uniform(0.8, 1.2)
    if kind == "turned":
        return np.asarray(BALUSTER_PROFILE * (0.27 * scale, 1))
    if kind == "column":
        return np.array([(0.25 * scale, 0), (sampler.sample_uniform(0.1, 0.25) * scale, 1)])
    radii = VASE_RADII[sampler.sample_choice(**dict.fromkeys(VASE_RADII, 1.0))]
    knots = np.column_stack([radii, np.linspace(0, 1, len(radii))])
    return np.asarray(interpolate_spline(knots, 3) * (0.52 * scale, 1))


def _build_lathed_stem(
    profile: FloatArray, bottom: float, top: float, material: str, metal: str
) -> Stem:
    neck_z = top - 0.035
    scaled_profile = profile * (1, neck_z - bottom) + (0, bottom)
    body = build_lathe(scaled_profile, material, side_count=20)
    neck = _build_pole(neck_z - 0.02, top, 0.006, metal)
    return neck._replace(solids=[body, *neck.solids])


def _build_articulated_stem(
    sampler: ParameterSampler, bottom: float, top: float, metal: str, paint: str
) -> Stem:
    pivot = np.array([0, 0, bottom + 0.035])
    elbow = np.array([0, sampler.sample_uniform(0.1, 0.3), sampler.sample_uniform(0.55, 0.75)])
    wrist = np.array([0, -sampler.sample_uniform(0.25, 0.5), 1])
    joints = [pivot, top * elbow, top * wrist]
    tilt = -sampler.sample_uniform(0.3, 0.85)
    end = joints[2] + rotate_points((0, 0, -0.03), "x", tilt)
    solids = [
        build_rod((0, 0, bottom), pivot, 0.011, metal),
        build_rod(joints[2], end, 0.007, metal),
    ]
    for index, offset in enumerate([(0.016, 0, 0), (0.009, 0, 0)]):
        arm = build_rod(joints[index] + offset, joints[index + 1] + offset, (0.006, 0.015), paint)
        solids += mirror_solids(arm)
    solids += [
        build_lathe([(0.016, -0.024), (0.016, 0.024)], metal, joint, "x") for joint in joints
    ]
    return Stem(solids, end, tilt)


def _build_curved_stem(
    sampler: ParameterSampler, bottom: float, top: float, radius: float, metal: str, is_arc: bool
) -> Stem:
    """Build a vertical tube that continues in a circular arc towards -Y."""
    bend_radius = top * sampler.sample_uniform(*((0.26, 0.42) if is_arc else (0.18, 0.3)))
    angle = sampler.sample_uniform(*((2.1, 2.5) if is_arc else (2.2, 2.9)))
    arc = build_arc((-bend_radius, top - bend_radius), bend_radius, 0, angle, 14)
    path = np.insert(np.array([(0, bottom), *arc]), 0, 0, axis=1)
    solids = [
        build_sweep(path, radius, metal),
        *_build_pole(bottom - 0.002, 0.25 * top, 1.35 * radius, metal).solids,
    ]
    if not is_arc:
        return Stem(solids, path[-1], angle - np.pi)
    end = path[-1] - (0, 0, 0.04)
    solids.append(build_lathe([(1.6 * radius, 0), (1.6 * radius, 0.06)], metal, end))
    return Stem(solids, end, 0)


def _sample_shade_profile(sampler: ParameterSampler, kind: str, radius: float) -> FloatArray:
    """Return the rows of a radius and a height of a shade's outer surface, from its lower rim."""
    height = radius * sampler.sample_uniform(1, 1.5)
    if kind == "drum":
        return np.array([(radius, 0), (radius * sampler.sample_uniform(0.88, 1), 0.9 * height)])
    if kind == "cone":
        return np.array([(radius, 0), (radius * sampler.sample_uniform(0.38, 0.68), height)])
    if kind == "bell":
        knots = np.array([(1, 0.78, 0.62, 0.52, 0.47), (0, 0.2, 0.45, 0.73, 1)]).T
        return np.asarray(knots * (radius, height))
    if kind == "dome":
        return np.asarray(build_arc((0, 0), 1, 0, 1.36, 5) * (radius, 0.72 * height))
    arc = build_arc((0, 0), 0.85 * radius, -0.85, 1.36, 8)
    return np.asarray(arc - (0, arc[0, 1]))


def _build_shell(profile: FloatArray, material: str, is_open: bool) -> Solid:
    """Revolve `profile` into a wall with a white interior. `is_open` leaves a hole at the top."""
    inner = (profile - (WALL_THICKNESS, 0))[::-1]
    lining = "linen" if is_open else "white_paint"
    if is_open:
        materials = [material] * len(profile) + [lining] * (len(profile) - 1) + [material]
        return build_lathe([*profile, *inner], materials, bevel=0, side_count=32, is_closed=True)
    inner[:-1, 1] -= WALL_THICKNESS
    materials = [lining] * (len(profile) - 1) + [material] * len(profile)
    return build_lathe([*inner, *profile], materials, bevel=0, side_count=24)


def _build_bulb(radius: float, socket_length: float, metal: str) -> Solid:
    """Build a socket from z = -OVERLAP to `socket_length`, and a bulb of `radius` above it."""
    socket = [(0.6 * radius, -OVERLAP), (0.6 * radius, socket_length)]
    glass = BULB_PROFILE * radius + (0, socket_length)
    materials = [metal] * 2 + ["light"] * (len(glass) - 1)
    return build_lathe([*socket, *glass], materials, bevel=0, side_count=12)


def _build_upright_shade(
    sampler: ParameterSampler, kind: str, radius: float, material: str, metal: str
) -> list[Solid]:
    """Build a shade above the origin, where the stem ends."""
    if kind == "globe":
        arc = build_arc((0, 0.72 * radius + 0.02), 0.75 * radius, -1.28, 1.42, 12)
        holder = [(0.02, -OVERLAP), (0.27 * radius, 0.006), (0.27 * radius, 0.032)]
        return [build_lathe(holder, metal), build_lathe(arc, "light", side_count=24)]
    profile = _sample_shade_profile(sampler, kind, radius)
    spoke_z = 0.012
    reach = np.interp(spoke_z, profile[:, 1], profile[:, 0]) - 0.7 * WALL_THICKNESS
    spoke = build_rod((0, 0.005, spoke_z), (0, reach, spoke_z), 0.002, metal, bevel=0)
    return [
        _build_shell(profile, material, kind != "dome"),
        _build_bulb(min(0.033, 0.19 * radius), 0.2 * profile[-1, 1], metal),
        *repeat_radially(spoke, 3),
    ]


def _build_hanging_shade(
    sampler: ParameterSampler, kind: str, radius: float, material: str, metal: str
) -> list[Solid]:
    """Build a shade that opens downwards below the origin, where the stem ends."""
    profile = _sample_shade_profile(sampler, kind, radius)
    neck_length = sampler.sample_uniform(0.025, 0.055)
    height = profile[-1, 1]
    neck_radius = min(0.032, max(0.02, 0.85 * profile[-1, 0]))
    neck = [(neck_radius, -neck_length - 0.002), (neck_radius, -0.006), (0.012, OVERLAP)]
    shell = _build_shell(profile - (0, height + neck_length), material, False)
    bulb = rotate_solids(_build_bulb(min(0.04, 0.26 * radius), 0.3 * height, metal), "x", np.pi)
    return [
        shell,
        build_lathe(neck, metal),
        *translate_solids(bulb, (0, 0, -neck_length - 1.7 * OVERLAP)),
    ]
