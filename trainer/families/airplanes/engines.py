"""An airplane's engines: turbofans, turboprops, a piston engine, or a fighter's ducts."""

import numpy as np
from numpy.typing import ArrayLike

from ..primitives import (
    ParameterSampler,
    Solid,
    build_ellipse,
    build_lathe,
    build_rod,
    mirror_solids,
    repeat_radially,
    translate_solids,
)
from .layout import AirplaneLayout
from .surfaces import build_aerofoil

# Rows of a relative radius, a relative y, and the material role up to the next row. The role
# "cowling" stands for a role of the livery.
PROFILES = {
    "turbofan": [
        (0, 0.05, "metal"),
        (0.25, 0.17, "rubber"),
        (0.74, 0.17, "dark_metal"),
        (0.8, 0, "metal"),
        (0.94, 0.06, "cowling"),
        (1, 0.32, "cowling"),
        (0.8, 0.76, "dark_metal"),
        (0.58, 0.76, "metal"),
        (0.38, 1, "dark_metal"),
        (0, 1.12, ""),
    ],
    "turboprop": [
        (0.5, 0, "cowling"),
        (0.85, 0.08, "cowling"),
        (1, 0.3, "cowling"),
        (0.9, 0.65, "cowling"),
        (0.25, 1, ""),
    ],
    "piston": [
        (0, 0.1, "rubber"),
        (0.7, 0.1, "rubber"),
        (0.74, 0, "cowling"),
        (0.94, 0.22, "cowling"),
        (1, 0.6, "cowling"),
        (1, 1, ""),
    ],
    "intake": [
        (0, 0.08, "rubber"),
        (0.78, 0.08, "rubber"),
        (0.86, 0, "cowling"),
        (1, 0.2, "cowling"),
        (0.95, 0.6, "cowling"),
        (0.4, 1, ""),
    ],
    "nozzle": [
        (0.9, 0, "metal"),
        (1, 0.5, "dark_metal"),
        (0.78, 1, "rubber"),
        (0.68, 0.75, "rubber"),
        (0, 0.75, ""),
    ],
}


def build_engines(sampler: ParameterSampler, layout: AirplaneLayout) -> list[Solid]:
    if layout.kind == "fighter":
        return _build_fighter_ducts(layout)
    if layout.engine_kind == "propeller":
        return _build_piston_engine(sampler, layout)
    cowling = layout.accent if sampler.sample_bool(0.6) else layout.paint
    if layout.engine_kind == "rear jet":
        return mirror_solids(_build_rear_turbofan(sampler, layout, cowling))
    has_four = layout.kind == "cargo" or (layout.length > 50 and sampler.sample_bool(0.6))
    fractions = (0.33, 0.63) if has_four else (sampler.sample_uniform(0.32, 0.38),)
    radius = sampler.sample_uniform(0.027, 0.035) * (0.85 if has_four else 1)
    blade_count = 2 * sampler.sample_integer(2, 3)
    solids = []
    for fraction in fractions:
        x, y, z, chord = layout.compute_wing_section(fraction)
        if layout.engine_kind == "jet":
            front = np.array([x, y - 2.6 * radius, z - 1.35 * radius])
            pylon = [(x, y - 1.9 * radius, z - 0.7 * radius, 3.4 * radius), (x, y, z, 0.6 * chord)]
            solids += [
                _build_nacelle("turbofan", front, radius, 4 * radius, cowling),
                build_aerofoil(pylon, layout.paint),
            ]
        else:
            front = np.array([x, y - 0.075, z - 0.3 * radius * np.sign(layout.wing_root[2])])
            solids += [
                _build_nacelle("turboprop", front, 0.8 * radius, 0.085 + chord, cowling),
                *_build_propeller(front, 0.07 if has_four else 0.08, 0.42 * radius, blade_count),
            ]
    return mirror_solids(solids)


def _build_nacelle(
    kind: str, front: ArrayLike, radius: float, length: float, cowling: str, squareness: float = 2
) -> Solid:
    profile = [(radius * scale, length * y) for scale, y, _ in PROFILES[kind]]
    materials = [cowling if role == "cowling" else role for *_, role in PROFILES[kind][:-1]]
    side_count = 12 if kind == "turboprop" else 16
    return build_lathe(profile, materials, front, "y", 0, side_count, squareness)


def _build_propeller(
    centre: ArrayLike, radius: float, spinner_radius: float, blade_count: int
) -> list[Solid]:
    """Build a spinner that ends behind `centre`, and untwisted blades, which keep the symmetry."""
    profile = spinner_radius * np.array([(0.12, -2.2), (0.6, -1.6), (0.95, -0.7), (1, 0.6)])
    spinner = build_lathe(profile, "metal", axis="y", bevel=0, side_count=12)
    y = -0.6 * spinner_radius
    section = build_ellipse(0.095 * radius, 0.025 * radius, 4)
    start, end = (0, y, 0.5 * spinner_radius), (0, y, radius)
    blade = build_rod(start, end, section, "plastic", (0.45, 1, 0.95, 0.5), bevel=0)
    return translate_solids([spinner, *repeat_radially(blade, blade_count, "y")], centre)


def _build_piston_engine(sampler: ParameterSampler, layout: AirplaneLayout) -> list[Solid]:
    is_radial = layout.kind == "biplane"
    front = 0, 0.01, 0 if is_radial else -0.21 * layout.radius
    radius = layout.radius * (1 if is_radial else 0.56)
    cowling = _build_nacelle("piston", front, radius, 0.08, layout.accent, 2 if is_radial else 2.6)
    blade_radius = sampler.sample_uniform(0.115, 0.135) + 0.03 * is_radial
    return [cowling, *_build_propeller(front, blade_radius, 0.019, sampler.sample_integer(2, 3))]


def _build_rear_turbofan(
    sampler: ParameterSampler, layout: AirplaneLayout, cowling: str
) -> list[Solid]:
    radius = layout.radius * sampler.sample_uniform(0.48, 0.6)
    x, y, z = layout.radius + 1.2 * radius, sampler.sample_uniform(0.65, 0.69), 0.55 * layout.radius
    pylon = [(0.5 * layout.radius, y + 0.03, 0.7 * z, 0.11), (x - 0.5 * radius, y + 0.04, z, 0.07)]
    return [
        _build_nacelle("turbofan", (x, y, z), radius, 0.16, cowling),
        build_aerofoil(pylon, layout.paint, thickness=0.14),
    ]


def _build_fighter_ducts(layout: AirplaneLayout) -> list[Solid]:
    radius = layout.radius
    front = 1.25 * radius, layout.wing_root[1] - 0.05, -0.3 * radius
    is_twin = layout.tail_kind == "twin"
    intake = _build_nacelle("intake", front, 0.62 * radius, 0.48, layout.paint, 4 if is_twin else 2)
    if is_twin:
        nozzle = _build_nacelle("nozzle", (0.62 * radius, 0.86, 0), 0.6 * radius, 0.14, "")
        return mirror_solids([intake, nozzle])
    return [*mirror_solids(intake), _build_nacelle("nozzle", (0, 0.88, 0), 0.82 * radius, 0.12, "")]
