"""Potted house plants, with the parts "pot" and "leaves"."""

from collections.abc import Sequence

import numpy as np

from .foliage import GOLDEN_ANGLE, build_clump, build_frond, build_leaf
from .primitives import (
    FamilyShape,
    ParameterSampler,
    Solid,
    build_ellipse,
    build_lathe,
    build_rod,
)

# By kind: the ranges of the height, and of the pot's height relative to it.
DIMENSIONS = {
    "fern": ((0.4, 0.8), (0.34, 0.45)),
    "snake plant": ((0.35, 1), (0.26, 0.36)),
    "fig": ((0.9, 1.65), (0.2, 0.27)),
    "palm": ((0.9, 1.55), (0.21, 0.28)),
    "topiary": ((0.5, 1.5), (0.24, 0.32)),
}
LANCEOLATE_WIDTHS = np.array([0.35, 0.7, 0.95, 1, 0.9, 0.6, 0])
OVATE_WIDTHS = np.array([0.07, 0.08, 0.65, 0.96, 1, 0.85, 0.52, 0])
EMBEDDING_DEPTH = 0.01


def build_plant(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(**dict.fromkeys(DIMENSIONS, 1.0))
    height, pot_fraction = (sampler.sample_uniform(*span) for span in DIMENSIONS[kind])
    pot_height = pot_fraction * height
    radius = pot_height * sampler.sample_uniform(0.45, 0.62)
    pot = sampler.sample_choice(tapered=2, cylinder=1.5, round=1.5, square=1)
    soil_z = 0.88 * pot_height
    base_z = soil_z - EMBEDDING_DEPTH
    if kind in ("fern", "snake plant"):
        leaves = _build_rosette(sampler, kind == "fern", base_z, height, radius)
    else:
        leaves = _build_stemmed_plant(sampler, kind, base_z, height)
    parts = {"pot": [_build_pot(sampler, pot, radius, pot_height, soil_z)], "leaves": leaves}
    return FamilyShape(parts, {"kind": kind, "pot": pot})


def _build_pot(
    sampler: ParameterSampler, pot: str, radius: float, height: float, soil_z: float
) -> Solid:
    profiles: dict[str, Sequence[tuple[float, float]]] = {
        "tapered": [(0.68, 0), (0.93, 0.8), (1, 0.8), (1.02, 1)],
        "cylinder": [(0.85, 0), (0.97, 0.03), (1, 0.1), (1, 1)],
        "round": [(0.65, 0), (0.93, 0.15), (1.1, 0.38), (1.14, 0.6), (1.09, 0.82), (1, 1)],
        "square": [(0.72, 0), (1, 1)],
    }
    outside = profiles[pot]
    soil = soil_z / height
    profile = np.array([*outside, (0.9, 1), (0.89, soil), (0, soil)]) * (radius, height)
    material = sampler.sample_choice(ceramic=2, stone=1, paint=1, roofing=4 * (pot == "tapered"))
    roles = [material] * (len(profile) - 2) + ["dark_wood"]
    return build_lathe(profile, roles, side_count=24, squareness=7 if pot == "square" else 2)


def _build_rosette(
    sampler: ParameterSampler, is_fern: bool, base_z: float, height: float, pot_radius: float
) -> list[Solid]:
    """Build leaves that start in the soil, from the innermost to the outermost."""
    leaves = []
    for index, fraction in enumerate(np.linspace(0, 1, sampler.sample_integer(11, 15))):
        azimuth = GOLDEN_ANGLE * index + sampler.sample_uniform(-0.3, 0.3)
        distance = pot_radius * (0.1 + 0.35 * fraction)
        origin = distance * np.cos(azimuth), distance * np.sin(azimuth), base_z
        length = (height - base_z) * sampler.sample_uniform(0.9, 1.05)
        if is_fern:
            pitches = 1.5 - 0.5 * fraction, 0.3 - 1.4 * fraction
            leaves.append(build_frond(origin, azimuth, pitches, 1.15 * length, 0.14 * length))
        else:
            pitches = 1.55 - 0.25 * fraction, 1.5 - 0.6 * fraction
            widths = 0.075 * length * LANCEOLATE_WIDTHS
            leaves.append(
                build_leaf(origin, azimuth, pitches, length * (1 - 0.4 * fraction), widths)
            )
    return leaves


def _build_stemmed_plant(
    sampler: ParameterSampler, kind: str, base_z: float, height: float
) -> list[Solid]:
    span = height - base_z
    top_z = base_z + span * {"fig": 0.76, "palm": 0.45, "topiary": 0.65}[kind]
    section = build_ellipse(0.022 * span, side_count=8)
    solids = [build_rod((0, 0, base_z), (0, 0, top_z), section, "bark", (1, 0.6))]
    if kind == "topiary":
        radii = span * np.array([*[sampler.sample_uniform(0.28, 0.4)] * 2, 0.35])
        return [*solids, build_clump(sampler, (0, 0, top_z), radii, 7)]
    leaf_scale = sampler.sample_uniform(0.9, 1.25)
    count = sampler.sample_integer(16, 22) if kind == "fig" else sampler.sample_integer(10, 14)
    for index, fraction in enumerate(np.linspace(0, 1, count)):
        azimuth = GOLDEN_ANGLE * index + sampler.sample_uniform(-0.3, 0.3)
        length = span * leaf_scale * sampler.sample_uniform(0.9, 1.1)
        if kind == "fig":
            origin = 0, 0, top_z - span * (0.01 + 0.52 * fraction)
            pitch = 1.3 - 0.75 * fraction**0.5
            widths = 0.085 * length * OVATE_WIDTHS
            solids.append(build_leaf(origin, azimuth, (pitch, pitch - 1), 0.31 * length, widths))
        else:
            origin = 0, 0, top_z - span * (0.01 + 0.12 * fraction)
            pitches = 1.5 - 0.7 * fraction, 0.5 - 1.5 * fraction
            solids.append(build_frond(origin, azimuth, pitches, 0.58 * length, 0.075 * length))
    return solids
