"""Mattresses, duvets and pillows."""

from collections.abc import Callable

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import (
    ParameterSampler,
    Solid,
    build_box,
    build_cushion,
    build_loft,
    embed_points,
    mirror_outline,
    mirror_solids,
    rotate_solids,
    translate_solids,
)
from .design import BedDesign


def _build_cover(
    design: BedDesign,
    y: tuple[float, float],
    thickness: float,
    material: str,
    noise: Callable[[FloatArray], FloatArray],
) -> Solid:
    """Build a cloth layer that hangs over both sides of the mattress along the interval `y`."""
    x, top = design.x, design.top
    hem = design.deck - 0.03 * (design.kind != "bunk") - 0.2 * thickness
    half = [
        (x + 0.015 + thickness, hem),
        (x + thickness, top - 0.06),
        (x + 0.6 * thickness - 0.01, top + 0.6 * thickness - 0.012),
        (x - 0.07, top + thickness),
        (0.6 * x, top + thickness + 0.008),
        (0.2 * x, top + thickness + 0.012),
    ]
    section = mirror_outline(half)
    levels = np.linspace(*y, 2 + round((y[1] - y[0]) / 0.2))
    rings = np.array([embed_points(section, "y", level) for level in levels])
    waves = noise(np.abs(rings * (1, 1, 0)).reshape(-1, 3)).reshape(rings.shape[:2])
    is_hem = section[:, 1] == hem
    rings[..., 0] += np.sign(section[:, 0]) * waves * np.where(is_hem, 0.014, 0.004)
    rings[..., 2] += 0.011 * waves * ~is_hem
    return build_loft(rings, material, 0.035, 2)


def build_bedding(sampler: ParameterSampler, design: BedDesign) -> list[Solid]:
    x, y, top = design.x, design.y, design.top
    roles = ["fabric", "accent_fabric", "linen"]
    weights = {role: float(role != design.material) for role in roles}
    duvet = sampler.sample_choice(**weights)
    accent = "fabric" if duvet == "accent_fabric" else "accent_fabric"
    noise = sampler.sample_noise(9)
    fold_y = y - sampler.sample_uniform(0.55, 0.8)
    fold_span = fold_y - sampler.sample_uniform(0.2, 0.35), fold_y + 0.02
    is_bunk = design.kind == "bunk"
    thickness = 0.022 if is_bunk else 0.04
    solids = [
        build_box((-x, x), (-y + 0.02, y), (design.deck - 0.02, top), "linen", 0.045, 2),
        _build_cover(design, (-y - 0.018, fold_y), thickness, duvet, noise),
        _build_cover(design, fold_span, thickness + 0.024, "linen", noise),
    ]
    if not is_bunk and sampler.sample_bool(0.45):
        runner_span = 0.12 - y, sampler.sample_uniform(0.5, 0.7) - y
        solids.append(_build_cover(design, runner_span, thickness + 0.016, accent, noise))
    is_single = x < 0.6
    half_width = min(0.75 * x if is_single else 0.45 * x, 0.38)
    tilt = sampler.sample_uniform(0.1, 0.3 if is_bunk else 0.85)
    pillow = build_cushion((-half_width, half_width), (0, 0.44), (-0.085, 0.085), "linen", 0.75)
    front_y = y - 0.44 * np.cos(tilt) - 0.03
    pillows = translate_solids(
        rotate_solids(pillow, "x", tilt), (0, front_y, top + 0.04 - 0.05 * tilt)
    )
    if not is_bunk and sampler.sample_bool(0.45):
        cushion = build_cushion(
            (-0.2, 0.2), (0, 0.33), (-0.06, 0.06), accent, 0.85, division_count=2
        )
        offset = 0, front_y - 0.11, top - 0.005
        pillows += translate_solids(rotate_solids(cushion, "x", 0.55 + 0.5 * tilt), offset)
    return solids + (
        pillows if is_single else mirror_solids(translate_solids(pillows, (x / 2, 0, 0)))
    )
