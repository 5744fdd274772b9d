"""The parts of armchairs and sofas. The seat's base extends under the arms and the back."""

from itertools import pairwise

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import (
    ParameterSampler,
    Solid,
    build_arc,
    build_box,
    build_cushion,
    build_extrusion,
    deform_solids,
    mirror_solids,
    rotate_solids,
    round_corners,
)
from .design import SeatingDesign

PADDED_ARMS = "track", "rolled", "sloped"


def compute_cushion_intervals(design: SeatingDesign) -> list[tuple[float, float]]:
    """Return the interval along X of each seat cushion."""
    x = design.x - (design.padding - 0.015 if design.arms in PADDED_ARMS else 0)
    return list(pairwise(np.linspace(-x, x, design.cushion_count + 1).tolist()))


def compute_deck_height(design: SeatingDesign) -> float:
    """Return the height of the base under the seat cushions."""
    return design.top - min(0.14, 0.6 * (design.top - design.bottom))


def build_seat_cushion(design: SeatingDesign, x: tuple[float, float], front_y: float) -> Solid:
    y = front_y - 0.015, design.y - design.padding + 0.04
    z = compute_deck_height(design) - 0.025, design.top
    return build_cushion(x, y, z, design.surface_material, 0.25, 0.035, division_count=2)


def build_upholstered_seat(design: SeatingDesign) -> list[Solid]:
    x, y = design.x, design.y
    z = design.bottom, compute_deck_height(design)
    base = build_box((-x, x), (-y, y), z, design.surface_material, 0.016, 2)
    return [
        base,
        *(build_seat_cushion(design, span, -y) for span in compute_cushion_intervals(design)),
    ]


def build_back_cushions(design: SeatingDesign, front_y: float, height: float) -> list[Solid]:
    """Build cushions of `height` that rest on the seat, against a back at `front_y`."""
    y = front_y - 0.12, front_y + 0.035
    z = design.top - 0.03, design.top + height
    cushions = [
        build_cushion(x, y, z, design.surface_material, 0.45, 0.04, division_count=2)
        for x in compute_cushion_intervals(design)
    ]
    return rotate_solids(cushions, "x", -np.arctan(design.back_slope), (0, front_y, design.top))


def build_upholstered_back(
    sampler: ParameterSampler, design: SeatingDesign, arch: float, has_cushions: bool
) -> list[Solid]:
    """Build a padded back whose middle is `arch` metres higher than its sides."""
    x = design.x + 0.004
    front_y = design.y - design.padding
    top = design.top + design.back_height - arch - 0.05 * has_cushions
    radius = sampler.sample_uniform(0.025, 0.055)
    y = front_y, design.y + 0.025
    z = design.bottom + 0.008, top
    slab = build_cushion((-x, x), y, z, design.surface_material, 0.12, radius, 4, 6 if arch else 2)

    def apply_slope_and_arch(vertices: FloatArray) -> FloatArray:
        rise = (vertices[:, 2] - design.top) / (top - design.top)
        rear_fraction = (vertices[:, 1] - y[0]) / (y[1] - y[0])
        recline = design.back_slope * (top - design.top) * np.logaddexp(0, 6 * rise) / 6
        vertices[:, 1] += recline * (1 - 0.2 * rear_fraction)
        vertices[:, 2] += arch * rise.clip(0) * np.cos(vertices[:, 0] / x * np.pi / 2) ** 2
        return vertices

    solids = deform_solids(slab, apply_slope_and_arch)
    if has_cushions:
        solids += build_back_cushions(design, front_y, design.back_height)
    if design.back == "wing":
        solids += mirror_solids(_build_wing(design, top))
    return solids


def _build_wing(design: SeatingDesign, top: float) -> Solid:
    low = design.top + design.arm_height - 0.06
    high = top - 0.02
    low_y = design.y - 0.05 + design.back_slope * (low - design.top)
    high_y = design.y - 0.05 + design.back_slope * (high - design.top)
    reach = design.padding + 0.14
    corners = [
        (low_y, low),
        (high_y, high),
        (high_y - 1.15 * reach, high - 0.03),
        (low_y - 0.65 * reach, low),
    ]
    outline = round_corners(corners, [0.03, 0.03, 0.1, 0.03], 4, is_closed=True)
    x = design.x - 0.06, design.x + 0.008
    return build_extrusion(outline, x, design.surface_material, "x", 0.02, 2)


def build_padded_arms(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    outer_x = design.x + 0.014
    inner_x = design.x - design.padding
    y = -design.y - 0.012, design.y - 0.01
    bottom = design.bottom + 0.004
    top = design.top + design.arm_height
    material = design.surface_material
    if design.arms == "rolled":
        radius = 0.62 * (outer_x - inner_x)
        roll = build_arc((inner_x + radius, top - radius), radius, -0.9, np.pi, 10)
        outline = np.array([(inner_x, bottom), (roll[0, 0], bottom), *roll])
        return mirror_solids(build_extrusion(outline, y, material, "y", 0.015, 2))
    radius = sampler.sample_uniform(0.02, 0.05)
    if design.arms == "track":
        return mirror_solids(build_box((inner_x, outer_x), y, (bottom, top), material, radius, 4))
    front_z = design.top + 0.45 * design.arm_height
    rear_z = min(top + 0.08, design.top + design.back_height - 0.1)
    corners = [(y[0], bottom), (y[1], bottom), (y[1], max(rear_z, top)), (y[0], front_z)]
    outline = round_corners(corners, [0.025, 0.025, 0.04, 0.08], 4, is_closed=True)
    return mirror_solids(build_extrusion(outline, (inner_x, outer_x), material, "x", 0.02, 2))
