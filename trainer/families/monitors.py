"""Computer monitors and televisions."""

import numpy as np

from .casework import build_framed_panel
from .primitives import (
    END_CAP,
    FamilyShape,
    ParameterSampler,
    Solid,
    assign_material,
    build_box,
    build_ellipse,
    build_extrusion,
    build_lathe,
    build_rectangle,
    build_sweep,
    mirror_solids,
    rotate_solids,
    translate_solids,
)

# By kind: the ranges of the width and of the ratio of width to height.
DIMENSIONS = {
    "desktop": ((0.38, 0.72), (1.25, 1.8)),
    "ultrawide": ((0.7, 1.1), (2.2, 3)),
    "television": ((0.75, 1.65), (1.7, 1.8)),
    "crt": ((0.34, 0.5), (1.1, 1.3)),
}


def build_monitor(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(desktop=4, ultrawide=1.2, television=3, crt=0.8)
    width, aspect_ratio = (sampler.sample_uniform(*span) for span in DIMENSIONS[kind])
    material = sampler.sample_choice(plastic=4, metal=1, white_paint=1)
    x, height = width / 2, width / aspect_ratio
    if kind == "crt":
        bottom, bezel, depth = 0.04, 0.035, sampler.sample_uniform(0.7, 0.95) * width
        rear = [(0.22 * height, depth), (0.02, 0.35 * depth), (0.016, 0.09), (0, 0.085)]
        swivel = [(0.7 * x, 0), (0.7 * x, 0.015), (0.4 * x, 0.025), (0.4 * x, 0.09)]
        base = [build_lathe(swivel, material, (0, 0.12, 0))]
        stand = "disc"
    else:
        bottom = sampler.sample_uniform(*((0.04, 0.08) if kind == "television" else (0.07, 0.18)))
        bezel, depth = sampler.sample_uniform(0.008, 0.02), sampler.sample_uniform(0.04, 0.06)
        rear = [(0.25 * height, depth), (0.2 * height, 0.026), (0.004, 0.02), (0, 0.016)]
        stand = sampler.sample_choice(
            plate=2, disc=1.2, fork=1.2, feet=6.0 * (kind == "television")
        )
        base = _build_stand(sampler, stand, x, depth, (bottom, bottom + height), material)
    profile = [*rear, (0, 0.002), (0.002, 0), (bezel, 0), (bezel + 0.0005, 0.002)]
    housing = build_framed_panel((-x, x), (bottom, bottom + height), profile, material)
    housing = assign_material(housing, np.asarray(housing.face_bands) == END_CAP, "tinted_glass")
    is_tilted = kind == "desktop" and sampler.sample_bool(0.5)
    body = rotate_solids(housing, "x", -0.08 * is_tilted, (0, depth, bottom + height / 2))
    return FamilyShape({"body": body, "base": base}, {"kind": kind, "base": stand})


def _build_stand(
    sampler: ParameterSampler, stand: str, x: float, y: float, z: tuple[float, float], material: str
) -> list[Solid]:
    """Build the stand of a screen that spans ±`x` and `z`, and whose back is at `y`."""
    reach = sampler.sample_uniform(0.07, 0.1) + 0.08 * x
    if stand == "feet":
        foot_x = x * sampler.sample_uniform(0.6, 0.85)
        head, toe = (foot_x, 0.011, z[0] + 0.006), (foot_x + 0.03, reach, 0.006)
        leg = build_sweep([(toe[0], 0.022 - reach, toe[2]), head, toe], (0.016, 0.012), material)
        return mirror_solids(translate_solids(leg, (0, 0, -leg.bounds[0, 2])))
    half = sampler.sample_uniform(0.07, 0.14) * x
    neck_z = 0.005, sum(z) / 2 + 0.02
    neck = build_box((-half, half), (y - 0.008, y + 0.02), neck_z, material, 0.005)
    foot_x = reach * sampler.sample_uniform(1.1, 1.3) + 0.1 * x
    if stand == "fork":
        outline = [(foot_x, -reach), (foot_x + 0.02, 0.02 - reach), (half + 0.02, 0.05)]
        plan = np.array([(0, -0.012), *outline, *(np.array(outline[::-1]) * (-1, 1))])
        plan[:, 1] += y - 0.01
    elif stand == "disc":
        plan = build_ellipse(foot_x, reach, 24) + np.array([0, 0.4 * y])
    else:
        plan = build_rectangle(2 * foot_x, 2 * reach, 0.02, 3) + np.array([0, 0.4 * y])
    return [neck, build_extrusion(plan, (0, 0.012), material)]
