"""Dining, coffee, side and console tables, with the parts "top" and "legs"."""

from typing import NamedTuple

import numpy as np

from .primitives import (
    FamilyShape,
    ParameterSampler,
    Solid,
    build_box,
    build_ellipse,
    build_extrusion,
    build_lathe,
    build_rectangle,
    build_rod,
    build_sweep,
    interpolate_spline,
    mirror_solids,
    repeat_radially,
    round_corners,
    translate_solids,
)

# By kind: the ranges of the width, depth and height, and of a round top's diameter.
DIMENSIONS = {
    "dining": ((1.3, 2.2), (0.8, 1.0), (0.72, 0.78), (0.95, 1.35)),
    "coffee": ((0.9, 1.3), (0.5, 0.7), (0.36, 0.46), (0.65, 0.95)),
    "side": ((0.48, 0.62), (0.38, 0.48), (0.5, 0.62), (0.42, 0.58)),
    "console": ((1.0, 1.5), (0.32, 0.42), (0.76, 0.86), (0, 0)),
}
STYLES = {
    "straight": "classic",
    "turned": "classic",
    "splayed": "mid century",
    "frame": "industrial",
    "crossed": "rustic",
    "trestle": "rustic",
    "panel": "modern",
    "pedestal": "modern",
    "claw": "classic",
}
# Rows of a radius relative to the leg's half width, and a fraction of the turned length.
TURNED_PROFILE = np.array(
    [
        (0.5, 0.7, 0.5, 0.8, 1, 0.85, 0.55, 0.95, 0.6, 0.8),
        (0, 0.06, 0.11, 0.45, 0.72, 0.82, 0.87, 0.92, 0.96, 1),
    ]
).T


class Base(NamedTuple):
    """What the legs fill: the half extents `x` and `y`, up to the top's underside at `z`."""

    x: float
    y: float
    z: float
    leg_width: float
    wood: str
    has_shelf: bool


def build_table(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(dining=4, coffee=3, side=2, console=1.5)
    outline = sampler.sample_choice(rectangular=6, round=2.5 * (kind != "console"), oval=1.2)
    width, depth, height, diameter = (sampler.sample_uniform(*span) for span in DIMENSIONS[kind])
    if outline == "rectangular":
        legs = sampler.sample_choice(
            straight=3, turned=1.5, splayed=2, frame=2, crossed=1, trestle=1, panel=1
        )
        corner_radius = sampler.sample_uniform(0.04, 0.09) if legs == "splayed" else 0.006
        plan = build_rectangle(width, depth, corner_radius, 5 if legs == "splayed" else 1)
        margin = sampler.sample_uniform(0.045, 0.05 + 0.06 * depth)
        x, y = width / 2 - margin, depth / 2 - margin
    else:
        is_round = outline == "round"
        legs = sampler.sample_choice(
            straight=1,
            turned=0.7,
            splayed=2.5,
            pedestal=2.5 * (kind != "console"),
            claw=2 * is_round,
        )
        if is_round:
            width = depth = diameter
        plan = build_ellipse(width / 2, depth / 2, 48, 2 if is_round else 2.4)
        x, y = 0.29 * width, 0.29 * depth

    style = STYLES[legs]
    wood = sampler.sample_choice(wood=3, dark_wood=2)
    thickness = sampler.sample_uniform(0.022, 0.032) + 0.018 * (style in ("rustic", "industrial"))
    top_material = (
        "white_paint" if legs in ("splayed", "pedestal") and sampler.sample_bool(0.3) else wood
    )
    top = build_extrusion(plan, (height - thickness, height), top_material, bevel=0.005)
    base = Base(
        x,
        y,
        height - thickness,
        leg_width=sampler.sample_uniform(0.85, 1.2) * (0.024 + 0.025 * depth + 0.016 * width),
        wood="white_paint" if style == "classic" and sampler.sample_bool(0.25) else wood,
        has_shelf=kind != "dining" and sampler.sample_bool(0.55),
    )
    parts = {"top": [top], "legs": build_table_legs(sampler, legs, base)}
    tags = {"kind": kind, "style": style, "top": outline, "legs": legs}
    return FamilyShape(parts, tags)


def build_table_legs(sampler: ParameterSampler, legs: str, base: Base) -> list[Solid]:
    """Build `legs`, which is a key of `STYLES`, with their rails and any shelf."""
    if legs in ("straight", "turned"):
        return _build_corner_legs(sampler, base, legs == "turned")
    if legs in ("crossed", "trestle"):
        return _build_trestles(sampler, base, legs == "crossed")
    builders = {
        "splayed": _build_splayed_legs,
        "frame": _build_frames,
        "panel": _build_panels,
        "pedestal": _build_pedestal,
        "claw": _build_claw,
    }
    return builders[legs](sampler, base)


def _build_apron(x: float, y: float, bottom: float, top: float, material: str) -> list[Solid]:
    """Build four rails between the centres of the legs at (±`x`, ±`y`)."""
    front = build_box((-x, x), (y - 0.01, y + 0.01), (bottom, top), material)
    side = build_box((x - 0.01, x + 0.01), (-y, y), (bottom, top), material)
    return [*mirror_solids(front, "y"), *mirror_solids(side)]


def _build_shelf(base: Base, x: float, level: float) -> list[Solid]:
    if not base.has_shelf:
        return []
    return [build_box((-x, x), (-base.y, base.y), (level, level + 0.02), base.wood)]


def _build_corner_legs(sampler: ParameterSampler, base: Base, is_turned: bool) -> list[Solid]:
    apron_z = base.z - sampler.sample_uniform(0.09, 0.14) * base.z
    legs = build_four_legs(sampler, base, apron_z, is_turned)
    apron = _build_apron(base.x, base.y, apron_z, base.z, base.wood)
    return [*legs, *apron, *_build_shelf(base, base.x, 0.28 * base.z)]


def build_four_legs(
    sampler: ParameterSampler, base: Base, apron_z: float, is_turned: bool
) -> list[Solid]:
    """Build a leg at each corner of `base`, with a square section above the height `apron_z`."""
    x, y, z, width, wood, _ = base
    half = width / 2
    span_x, span_y = (x - half, x + half), (y - half, y + half)
    if is_turned:
        block_z = apron_z - 0.02
        leg = [
            build_box(span_x, span_y, (block_z, z), wood),
            build_lathe(TURNED_PROFILE * (half, block_z), wood, (x, y, 0), bevel=0),
        ]
    else:
        leg = [build_box(span_x, span_y, (0, z), wood, taper=sampler.sample_uniform(0.6, 1))]
    return mirror_solids(leg, "xy")


def _build_splayed_legs(sampler: ParameterSampler, base: Base) -> list[Solid]:
    splay = sampler.sample_uniform(0.1, 0.17) * min(base.z, 2 * base.y)
    x, y = base.x - 0.9 * splay, base.y - 0.5 * splay
    foot = x + 1.3 * splay, y + splay, 0
    radius = 0.48 * base.leg_width
    leg = build_rod(foot, (x, y, base.z), radius, base.wood, (0.55, 1), has_level_ends=True)
    return [*mirror_solids(leg, "xy"), *_build_apron(x, y, base.z - 0.045, base.z, base.wood)]


def _build_frames(sampler: ParameterSampler, base: Base) -> list[Solid]:
    metal = sampler.sample_choice(dark_metal=4, metal=1, brass=1)
    x, y = base.x * sampler.sample_uniform(0.85, 1), base.y
    section = 0.8 * base.leg_width, 0.022
    bottom, top = 0.011, base.z - 0.011
    foot_y = y * (1 if base.has_shelf else sampler.sample_uniform(0.7, 1))
    path = [(x, -y, top), (x, y, top), (x, foot_y, bottom), (x, -foot_y, bottom)]
    frame = build_sweep(path, section, metal, is_closed=True)
    return [*mirror_solids(frame), *_build_shelf(base, x, 0.25 * base.z)]


def _build_panels(sampler: ParameterSampler, base: Base) -> list[Solid]:
    x, y, z, _, wood, has_shelf = base
    half = sampler.sample_uniform(0.014, 0.024)
    panel = build_box((x - half, x + half), (-y - 0.02, y + 0.02), (0, z), wood)
    rail = [] if has_shelf else [build_box((-x, x), (-0.012, 0.012), (0.75 * z, z), wood)]
    return [*mirror_solids(panel), *rail, *_build_shelf(base, x, 0.25 * z)]


def _build_trestles(sampler: ParameterSampler, base: Base, is_crossed: bool) -> list[Solid]:
    x, y, z, width, wood, _ = base
    x *= sampler.sample_uniform(0.75, 0.9)
    span = x - 0.55 * width, x + 0.55 * width
    bearer_z = z - 0.6 * width
    end = [build_box(span, (-y, y), (bearer_z, z), wood)]
    if is_crossed:
        rail_z = bearer_z / 2
        for reach, thickness in (y - width, 0.8 * width), (width - y, 0.74 * width):
            foot, head = (x, reach, 0), (x, -reach, bearer_z)
            end.append(build_rod(foot, head, (thickness, width), wood, has_level_ends=True))
    else:
        rail_z = sampler.sample_uniform(0.3, 0.5) * z
        post_y = sampler.sample_uniform(0.7, 1.5) * width
        foot_outline = [
            (-y, 0),
            (y, 0),
            (y, 0.5 * width),
            (post_y, width),
            (-post_y, width),
            (-y, 0.5 * width),
        ]
        end += [
            build_extrusion(foot_outline, span, wood, "x"),
            build_box(
                (x - 0.35 * width, x + 0.35 * width), (-post_y, post_y), (width, bearer_z), wood
            ),
        ]
    rail_x = x + 0.7 * width
    rail = build_rod((-rail_x, 0, rail_z), (rail_x, 0, rail_z), (0.45 * width, 0.7 * width), wood)
    return [*mirror_solids(end), rail]


def _build_pedestal(sampler: ParameterSampler, base: Base) -> list[Solid]:
    material = sampler.sample_choice(white_paint=1, dark_metal=2, brass=0.7)
    foot, stem, z = 1.05 * base.y, 0.6 * base.leg_width, base.z
    if sampler.sample_bool(0.5):
        curve = [
            (foot, 0.012),
            (1.3 * stem, 0.07 * z),
            (stem, 0.6 * z),
            (1.2 * stem, 0.9 * z),
            (0.5 * foot, z),
        ]
        profile = [(foot, 0), *round_corners(curve, 0.15, 4)]
    else:
        plate = [(stem, z - 0.012), (0.5 * foot, z - 0.012), (0.5 * foot, z)]
        profile = [(foot, 0), (foot, 0.015), (stem, 0.025), *plate]
    return [build_lathe(profile, material, side_count=32)]


def _build_claw(sampler: ParameterSampler, base: Base) -> list[Solid]:
    reach, _, z, width, wood, _ = base
    hub_z = sampler.sample_uniform(0.26, 0.34) * z
    turned = TURNED_PROFILE[2:] * (1.1 * width, z - hub_z) + (0, hub_z)
    hub = [
        (0.4 * width, hub_z - 1.1 * width),
        (0.9 * width, hub_z - 0.7 * width),
        (0.9 * width, hub_z + 0.4 * width),
    ]
    column = build_lathe([*hub, *turned[1:]], wood)
    knots = [
        (0, 0, hub_z),
        (0, -0.5 * reach, 0.8 * hub_z),
        (0, -1.05 * reach, 0.22 * hub_z),
        (0, -1.4 * reach, 0),
    ]
    leg = build_sweep(interpolate_spline(knots, 3), (0.55 * width, 0.9 * width), wood, (1, 0.6))
    grounded = translate_solids(leg, (0, 0, -leg.bounds[0, 2]))
    return [column, *repeat_radially(grounded, sampler.sample_integer(3, 4))]
