"""Bathtubs, toilets and washbasins."""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from .cabinets import BASE_WEIGHTS, STYLE_WEIGHTS, build_base
from .casework import Column, Section, build_carcass, sample_finish
from .plumbing import Plan, build_faucet
from .primitives import (
    FamilyShape,
    ParameterSampler,
    Solid,
    build_box,
    build_lathe,
    build_loft,
    build_rod,
    build_sweep,
    deform_solids,
    interpolate_spline,
    mirror_solids,
    rotate_solids,
)


def _sample_metal(sampler: ParameterSampler) -> str:
    return sampler.sample_choice(metal=4, brass=1.5, dark_metal=1)


def build_bathtub(seed: int) -> FamilyShape:
    """Build a bathtub whose length lies along X."""
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(**{"built in": 3}, freestanding=2, clawfoot=1.5, slipper=1.2)
    x, z = sampler.sample_uniform(0.62, 0.98), sampler.sample_uniform(0.46, 0.68)
    y = sampler.sample_uniform(0.34, 0.46)
    metal = _sample_metal(sampler)
    if kind != "built in":
        parts = _build_freestanding_bathtub(sampler, kind, (x, y, z), metal)
        return FamilyShape(parts, {"kind": kind})
    if sampler.sample_bool(0.3):
        y = sampler.sample_uniform(0.46, x)
    deck = Plan((-x, x), (-y, y), 0.03)
    bowl = Plan((0.08 - x, x - 0.08), (0.06 - y, y - 0.12), sampler.sample_uniform(0.3, 0.85) * y)
    apron = [(0.035, 0), (0.035, 0.06), (0.015, 0.061), (0.015, z - 0.046), (0, z - 0.045)]
    rings = deck.build_rings([*apron, (0, z - 0.008), (0.008, z)])
    tub = build_loft(rings + bowl.build_bowl_rings(z, z - 0.1, 0.11), "ceramic", 0.002)
    faucet = build_faucet((0, y - 0.06, z), 0.09, 0.14, metal)
    return FamilyShape({"body": [tub, bowl.build_drain(0.1), *faucet]}, {"kind": kind})


def _build_freestanding_bathtub(
    sampler: ParameterSampler, kind: str, size: tuple[float, float, float], metal: str
) -> dict[str, list[Solid]]:
    x, y, z = size
    has_feet = kind == "clawfoot" or (kind == "slipper" and sampler.sample_bool(0.6))
    bottom = 0.11 * has_feet
    plan = Plan((-x, x), (-y, y), y * sampler.sample_uniform(0.85 if has_feet else 0.4, 0.96))
    lip = 0.022 if has_feet else 0.002
    slope = sampler.sample_uniform(0.09, 0.14)
    height = z - bottom
    outside = [(lip + slope, bottom), (lip + 0.62 * slope, bottom + 0.07 * height)]
    outside += [(lip + 0.3 * slope, bottom + 0.32 * height), (lip, z - 0.04)]
    rings = plan.build_rings([*outside, (0, z - 0.026), (0, z - 0.01), (0.01, z)])
    rim = lip + 0.03
    bowl = Plan((rim - x, x - rim), (rim - y, y - rim), plan.radius - rim)
    tub = build_loft(rings + bowl.build_bowl_rings(z, height - 0.04, slope), "ceramic")
    taper = sampler.sample_uniform(0.06, 0.2)
    rise = sampler.sample_uniform(0.1, 0.2) * (kind == "slipper")

    def deform_ends(vertices: FloatArray) -> FloatArray:
        fractions = (vertices[:, 2] - bottom) / height
        vertices[:, 2] += rise * fractions * (np.abs(vertices[:, 0]) / x) ** 4
        vertices[:, 0] *= 1 - taper * (1 - fractions)
        return vertices

    parts = {"body": [*deform_solids(tub, deform_ends), bowl.build_drain(bottom + 0.04)]}
    if has_feet:
        foot_x, foot_y = (1 - taper) * (x - 0.8 * plan.radius), y - lip - slope
        knots = [(0, -0.02, bottom + 0.012), (0.02, 0.04, 0.085), (0.03, 0.05, 0.035)]
        path = interpolate_spline([*knots, (0.04, 0.07, 0.012)], 2) + np.array([foot_x, foot_y, 0])
        leg = build_sweep(path, 0.032, metal, (1, 0.95, 0.5, 0.3), bevel=0)
        pad = [(0.018, 0), (0.028, 0.014), (0.014, 0.032)]
        foot = [leg, build_lathe(pad, metal, (*path[-1, :2], 0), bevel=0)]
        parts["base"] = mirror_solids(foot, "xy")
    return parts


def build_toilet(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(**{"two piece": 3, "one piece": 2.5}, tankless=1.2)
    x, z = sampler.sample_uniform(0.17, 0.2), sampler.sample_uniform(0.38, 0.44)
    front, back = -sampler.sample_uniform(0.42, 0.53), sampler.sample_uniform(0.15, 0.22)
    radius = x * sampler.sample_uniform(0.96 if kind == "two piece" else 0.6, 0.96)
    if kind == "tankless":
        back *= 0.3
    deck = Plan((-x, x), (front, back), radius)
    waist = sampler.sample_uniform(0.07, 0.09) if kind == "two piece" else 0.045
    foot = Plan((waist - x, x - waist), (front + 1.7 * waist, back - 0.02), radius - waist)
    rings = foot.build_rings([(-0.012, 0), (-0.01, 0.03), (0, 0.3 * z), (-0.012, 0.48 * z)])
    rings += deck.build_rings([(0.02, 0.72 * z), (0.004, 0.88 * z), (0.004, z)])
    bowl = Plan((0.045 - x, x - 0.045), (front + 0.045, -0.07), radius - 0.045)
    is_open = sampler.sample_bool(0.4) and kind != "tankless"
    if is_open:
        rings += bowl.build_bowl_rings(z, 0.16, 0.085)
    material = sampler.sample_choice(white_paint=5, wood=float(kind == "two piece"))
    body = [build_loft(rings, "ceramic"), *_build_seat(deck, z, is_open, material)]
    parts = {"body": body}
    if kind != "tankless":
        parts["top"] = _build_tank(sampler, kind, back, z - 0.01)
    return FamilyShape(parts, {"kind": kind, "lid": "open" if is_open else "closed"})


def _build_seat(plan: Plan, z: float, is_open: bool, material: str) -> list[Solid]:
    plan = plan._replace(y=(plan.y[0], -0.03))
    profile = [(0.004, z - 0.002), (0, z + 0.012), (0.008, z + 0.02)]
    profile += [(0.05, z + 0.02), (0.06, z + 0.012), (0.056, z - 0.002)]
    seat = build_loft(plan.build_rings(profile), material, is_closed=True)
    lid_profile = [(0.008, z + 0.019), (0, z + 0.026), (0.006, z + 0.036), (0.04, z + 0.042)]
    lid = build_loft(plan.build_rings(lid_profile), material)
    hinge = build_rod((-0.08, -0.036, z + 0.014), (0.08, -0.036, z + 0.014), 0.018, "metal")
    return [seat, hinge, *rotate_solids(lid, "x", -1.57 * is_open, (0, -0.04, z + 0.022))]


def _build_tank(sampler: ParameterSampler, kind: str, back: float, z: float) -> list[Solid]:
    x, top = sampler.sample_uniform(0.17, 0.25), sampler.sample_uniform(0.66, 0.9)
    plan = Plan((-x, x), (-0.012, back + 0.015), sampler.sample_uniform(0.025, 0.06))
    taper = 0.02 if kind == "two piece" else 0.006
    profile = [(taper + 0.015, z), (taper, z + 0.02), (0.006, top - 0.03)]
    lid = [(0, top - 0.029), (0, top - 0.008), (0.008, top)]
    tank = build_loft(plan.build_rings(profile + lid), "ceramic")
    button = build_lathe([(0.024, -0.002), (0.024, 0.006)], "metal", (0, back / 2, top))
    return [tank, button]


def build_washbasin(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(pedestal=3, vanity=3, console=1.3, **{"double vanity": 1.3})
    x = sampler.sample_uniform(*((0.21, 0.36) if kind == "pedestal" else (0.25, 0.56)))
    y, z = sampler.sample_uniform(0.19, 0.27), sampler.sample_uniform(0.78, 0.9)
    metal = _sample_metal(sampler)
    bottom = z - sampler.sample_uniform(0.13, 0.17)
    if kind == "double vanity":
        x = sampler.sample_uniform(0.58, 0.85)
        span = 0.03, x - 0.03
        basins = mirror_solids(_build_basin(sampler, span, y - 0.015, (bottom, z), 0.02, metal))
    else:
        taper = 0.09 if kind == "pedestal" else 0.004
        basins = _build_basin(sampler, (-x, x), y, (bottom, z), taper, metal)
    if kind == "pedestal":
        plan = Plan((-0.09, 0.09), (-0.06, 0.1), sampler.sample_uniform(0.03, 0.08))
        profile = [(-0.03, 0), (-0.025, 0.03), (0, 0.12), (0.012, 0.6 * bottom), (0, bottom + 0.01)]
        base = [build_loft(plan.build_rings(profile), "ceramic")]
    elif kind == "console":
        base = _build_console(x - 0.045, y - 0.045, bottom + 0.003, metal)
    else:
        base = _build_vanity(sampler, x, y, bottom + 0.003)
    return FamilyShape({"body": basins, "base": base}, {"kind": kind})


def _build_basin(
    sampler: ParameterSampler,
    x: tuple[float, float],
    y: float,
    z: tuple[float, float],
    taper: float,
    metal: str,
) -> list[Solid]:
    """Build a basin with a faucet, whose underside is inset by `taper`."""
    bottom, top = z
    centre = sum(x) / 2
    plan = Plan(x, (-y, y), 0.015 + taper * sampler.sample_uniform(0.5, 1.5))
    half = min((x[1] - x[0]) / 2 - 0.03, 0.3)
    bowl = Plan((centre - half, centre + half), (0.03 - y, y - 0.1), max(plan.radius, 0.07))
    profile = [(taper, bottom), (0.35 * taper, top - 0.08), (0, top - 0.04), (0, top - 0.007)]
    rings = plan.build_rings([*profile, (0.007, top)]) + bowl.build_bowl_rings(top, 0.1, 0.075)
    faucet = build_faucet((centre, y - 0.055, top), sampler.sample_uniform(0.08, 0.16), 0.12, metal)
    return [build_loft(rings, "ceramic"), bowl.build_drain(top - 0.1), *faucet]


def _build_console(x: float, y: float, z: float, metal: str) -> list[Solid]:
    leg = build_rod((x, y, 0), (x, y, z), 0.015, metal)
    shelf = build_box((-x - 0.005, x + 0.005), (-y - 0.005, y + 0.005), (0.18, 0.205), "wood")
    towel_rail = build_rod((-x, -y, z - 0.09), (x, -y, z - 0.09), 0.009, metal)
    return [*mirror_solids(leg, "xy"), shelf, towel_rail]


def _build_vanity(sampler: ParameterSampler, x: float, y: float, z: float) -> list[Solid]:
    finish = sample_finish(sampler, sampler.sample_choice(**STYLE_WEIGHTS))
    base = sampler.sample_choice(**BASE_WEIGHTS[finish.style])
    clearance = 0.18 if base in ("splayed legs", "frame", "legs") else 0.08
    section = Section("doors") if sampler.sample_bool(0.55) else Section("drawers", 2)
    columns = [Column([section])] * (1 + (x > 0.57))
    carcass = build_carcass(sampler, finish, ((-x, x), (-y, y), (clearance, z)), columns)
    return carcass + build_base(base, finish, x, y, clearance)
