"""Backs, which start inside the rear of the seat."""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import (
    ParameterSampler,
    Solid,
    build_ellipse,
    build_rod,
    build_sweep,
    mirror_solids,
    round_corners,
)
from .design import SeatingDesign
from .panels import Surface, build_board, build_pad


def build_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    builders = {
        "ladder": _build_ladder_back,
        "slat": _build_framed_back,
        "cross": _build_framed_back,
        "splat": _build_framed_back,
        "spindle": _build_spindle_back,
        "hoop": _build_hoop_back,
        "panel": _build_panel_back,
        "oval": _build_oval_back,
        "padded": _build_padded_back,
        "ribbed": _build_ribbed_back,
        "floating": _build_floating_back,
        "tub": _build_tub_back,
    }
    return builders[design.back](sampler, design)


def _compute_base_level(design: SeatingDesign) -> float:
    """Return the back's coordinate v just above the underside of the seat."""
    return (design.bottom + 0.008 - design.top) / design.back_height


def _create_patch(
    design: SeatingDesign,
    low: float,
    high: float,
    width: float = 1,
    arch: float = 0,
    taper: float = 0,
    offset_y: float = 0,
) -> Surface:
    """Return the back's surface for v from `low` to `high` and u within ±`width`.

    The top's middle is raised by `arch` in v, and the top is narrowed by the fraction `taper`.
    """

    def compute_points(u: FloatArray, v: FloatArray) -> FloatArray:
        t = (v + 1) / 2
        level = low + t * (high - low + arch * (1 - u**2))
        points = design.compute_back_points(u * width * (1 - taper * t**2), level)
        points[1] += offset_y
        return points

    return compute_points


def _build_posts(design: SeatingDesign, high: float) -> list[Solid]:
    path = design.compute_back_points(1, np.linspace(_compute_base_level(design), high, 6)).T
    width, material = design.member_width, design.frame_material
    if design.construction == "joined":
        return mirror_solids(build_sweep(path, (width, width), material, (1, 0.8), 0.004))
    scale = (0.8, 0.9, 0.55) if design.construction == "windsor" else 1
    return mirror_solids(build_sweep(path, width / 2, material, scale))


def _build_rail(design: SeatingDesign, low: float, high: float, arch: float = 0) -> Solid:
    return build_board(_create_patch(design, low, high, arch=arch), 0.019, design.frame_material)


def _build_ladder_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    count = max(2, round(design.back_height / sampler.sample_uniform(0.12, 0.2)))
    pitch = sampler.sample_uniform(0.78, 0.92) / count
    height = pitch * sampler.sample_uniform(0.4, 0.62)
    arch = sampler.sample_uniform(0, 0.05)
    levels = 0.96 - pitch * np.arange(count)
    return _build_posts(design, 1) + [_build_rail(design, v - height, v, arch) for v in levels]


def _build_framed_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    """Build slats, a cross or a splat between a lower rail and a crest rail."""
    low = sampler.sample_uniform(0.12, 0.26)
    high = 0.98 - sampler.sample_uniform(0.045, 0.095) / design.back_height
    material = design.frame_material
    solids = [
        *_build_posts(design, 1),
        _build_rail(design, low - 0.035 / design.back_height, low),
        _build_rail(design, high, 0.98, sampler.sample_uniform(0, 0.08)),
    ]
    levels = np.linspace(low - 0.02, high + 0.02, 5)
    if design.back == "slat":
        count = round(2 * design.x / sampler.sample_uniform(0.08, 0.14))
        width = sampler.sample_uniform(0.3, 0.55) * 2 * design.corner[1] / (count + 1)
        for u in np.linspace(-1, 1, count + 2)[1:-1]:
            path = design.compute_back_points(u, levels[::2]).T
            solids.append(build_sweep(path, (width, 0.009), material, bevel=0.002))
    elif design.back == "cross":
        path = design.compute_back_points(np.linspace(-0.88, 0.88, 5), levels).T
        solids += mirror_solids(build_sweep(path, (0.011, 0.028), material, across=(0, 1, 0)))
    else:
        width = sampler.sample_uniform(0.3, 0.5)
        waist = sampler.sample_uniform(0, 0.35)

        def compute_splat_points(u: FloatArray, v: FloatArray) -> FloatArray:
            level = np.interp(v, (-1, 1), levels[[0, -1]])
            return design.compute_back_points(u * width * (1 + waist * np.sin(3.6 * v)), level)

        solids.append(build_board(compute_splat_points, 0.01, material, division_counts=(2, 10)))
    return solids


def _build_spindle(design: SeatingDesign, bottom_u: float, top_u: float, high: float) -> Solid:
    start = design.compute_back_points(bottom_u, 0) - (0, 0, 0.012)
    end = design.compute_back_points(top_u, high)
    return build_rod(start, end, 0.008, design.frame_material, (0.9, 1.15, 0.85, 0.7), bevel=0)


def _build_spindle_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    design = design._replace(back_flare=design.back_flare + 0.15)
    low = 1 - sampler.sample_uniform(0.05, 0.1) / design.back_height
    patch = _create_patch(design, low, 1, 1.18, sampler.sample_uniform(0, 0.06))
    crest = build_board(patch, 0.026, design.frame_material, 8, (8, 4))
    positions = np.linspace(-1, 1, sampler.sample_integer(5, 8))[1:-1]
    spindles = [_build_spindle(design, u, u, low + 0.04) for u in positions]
    return [*_build_posts(design, low + 0.07), crest, *spindles]


def _build_hoop_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    design = design._replace(back_flare=design.back_flare + 0.25)
    shoulder = sampler.sample_uniform(0.52, 0.68)
    angles = np.linspace(0, np.pi, 15)
    base = _compute_base_level(design)
    u = np.r_[1, 1, np.cos(angles), -1, -1]
    v = np.r_[base, 0.3, shoulder + (1 - shoulder) * np.sin(angles), 0.3, base]
    hoop = build_sweep(design.compute_back_points(u, v).T, 0.013, design.frame_material)
    positions = np.linspace(-0.72, 0.72, sampler.sample_integer(5, 7))
    levels = shoulder + (1 - shoulder) * np.sqrt(1 - positions**2)
    rows = zip(positions, levels, strict=True)
    return [hoop, *(_build_spindle(design, 0.85 * u, u, level) for u, level in rows)]


def _compute_covering_width(design: SeatingDesign, margin: float) -> float:
    """Return the u that lies `margin` metres beyond the outer side of a post."""
    return 1 + (design.member_width / 2 + margin) / design.corner[1]


def _build_panel_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    low = sampler.sample_uniform(0.55 if design.construction == "windsor" else 0.25, 0.68)
    arch = sampler.sample_uniform(0, 0.06)
    if design.construction == "joined" and not design.is_padded:
        return [*_build_posts(design, 1), _build_rail(design, low, 0.98, arch)]
    width = _compute_covering_width(design, sampler.sample_uniform(0.015, 0.035))
    squareness = sampler.sample_uniform(4, 10) * max(1, design.x / 0.25)
    offset_y = -0.35 * design.member_width - 0.004
    patch = _create_patch(design, low, 1, width, arch, offset_y=offset_y)
    if design.is_padded:
        panel = build_pad(patch, (0, 0.04, 0), design.surface_material, squareness)
    else:
        panel = build_board(patch, 0.014, design.surface_material, squareness, (8, 6))
    return [*_build_posts(design, 0.7 + 0.3 * low), panel]


def _build_oval_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    low = sampler.sample_uniform(0.14, 0.24)
    squareness = sampler.sample_uniform(2, 3)
    patch = _create_patch(design, low, 1, sampler.sample_uniform(1, 1.2))
    outline = build_ellipse(1, 1, 24, squareness)
    ring = patch(*outline.T).T
    material = design.frame_material
    frame = build_sweep(ring, 0.013, material, 1.3, is_closed=True)
    foot = design.compute_back_points(1, _compute_base_level(design))
    knee = design.compute_back_points(0.95, 0.08)
    section = 0.8 * design.member_width, 0.024
    post = build_sweep([foot, knee, ring[21]], section, material, (1, 0.75))
    pad = build_pad(patch, (0, 0.045, 0), design.surface_material, squareness)
    return [frame, pad, *mirror_solids(post)]


def _build_padded_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    thickness = sampler.sample_uniform(0.05, 0.08) + 0.03 * (design.kind in ("lounge", "office"))
    offset = 0, thickness, 0
    material = design.surface_material
    arch = sampler.sample_uniform(0, 0.08)
    if design.construction == "joined" and sampler.sample_bool(0.4):
        low = sampler.sample_uniform(0.14, 0.32)
        patch = _create_patch(design, low - 0.02, 0.94, 0.97, arch, offset_y=-0.008)
        rails = _build_rail(design, low - 0.07, low + 0.02), _build_rail(design, 0.88, 0.98, arch)
        return [*_build_posts(design, 1), *rails, build_pad(patch, offset, material, 20)]
    width = _compute_covering_width(design, 0.012) / 0.5 ** (1 / design.squareness)
    squareness = 1.3 * min(design.squareness, 14) * max(1, design.x / 0.3)
    if design.construction == "tubular":
        patch = _create_patch(design, 0.08, 1, width, arch, offset_y=-0.4 * thickness)
        return [*_build_posts(design, 0.8), build_pad(patch, offset, material, squareness)]
    taper = sampler.sample_uniform(0, 0.2) * (design.construction == "swivel")
    patch = _create_patch(design, _compute_base_level(design), 1, width, arch, taper, 0.012)
    return [build_pad(patch, offset, material, squareness)]


def _build_ribbed_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    count = max(2, round(design.back_height / sampler.sample_uniform(0.12, 0.2)))
    levels = np.linspace(0.05, 1, count + 1)
    patches = [
        _create_patch(design, low - 0.01, low + 0.95 / count, 1.04, offset_y=-0.012)
        for low in levels[:-1]
    ]
    ribs = [build_board(patch, 0.045, design.surface_material, 24, (6, 2)) for patch in patches]
    return _build_posts(design, 0.97) + ribs


def _build_floating_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    """Build a pad on a central bracket, with a headrest if the back is tall."""
    has_headrest = design.back_height > 0.64
    low = sampler.sample_uniform(0.1, 0.28)
    high = 0.78 if has_headrest else 1
    width = design.x / design.corner[1] * sampler.sample_uniform(0.85, 1.02)
    squareness = sampler.sample_uniform(2.8, 6)
    taper = sampler.sample_uniform(0, 0.22)
    material = design.surface_material
    patch = _create_patch(design, low, high, width, taper=taper, offset_y=0.02)
    shell = _create_patch(design, low, high, width, taper=taper, offset_y=0.042)
    solids = [
        build_pad(patch, (0, 0.06, 0), material, squareness),
        build_board(shell, 0.022, "plastic", squareness, (6, 6)),
    ]
    levels = np.linspace(0.3, 0.92 if has_headrest else 0.65, 4)
    spine = design.compute_back_points(0, levels).T + np.array([0, 0.055, 0])
    z = design.bottom - 0.004
    corners = [(0, 0.6 * design.y, z), (0, max(spine[0, 1] - 0.01, design.y + 0.02), z), *spine]
    path = round_corners(corners, [0, 0.05, 0, 0, 0, 0])
    solids.append(build_sweep(path, (0.065, 0.018), "plastic"))
    if has_headrest:
        headrest = _create_patch(design, 0.82, 1.02, 0.6 * width, offset_y=0.028)
        solids.append(build_board(headrest, 0.05, material, 4, (6, 4)))
    return solids


def _build_tub_back(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    """Build a wall that follows the seat's outline and descends towards the front."""
    is_armchair = design.kind == "armchair"
    wrap_angle = (
        sampler.sample_uniform(1.95, 2.3) if is_armchair else sampler.sample_uniform(1.6, 2.2)
    )
    thickness = 0.7 * design.padding if is_armchair else 0.035 if design.is_padded else 0.016
    front_height = design.arm_height * (1 if is_armchair else sampler.sample_uniform(0.4, 1))
    flare = sampler.sample_uniform(0.1, 0.25)
    falloff = sampler.sample_uniform(0.48, 0.75)
    exponent = design.squareness
    bottom = design.bottom - 0.005

    def compute_points(u: FloatArray, v: FloatArray) -> FloatArray:
        sin, cos = np.sin(u * wrap_angle), np.cos(u * wrap_angle)
        radius = (np.abs(sin) ** exponent + np.abs(cos) ** exponent) ** (-1 / exponent)
        height = front_height + (design.back_height - front_height) * np.exp(-((u / falloff) ** 4))
        z = bottom + (design.top + height - bottom) * (v + 1) / 2
        rise = np.maximum(z - design.top, 0.1 * (z - design.top))
        outset = 0.3 * thickness - 0.004 + flare * 0.25 * np.tanh(rise / 0.25)
        ratio = 1 + (design.rear_ratio - 1) * (radius * cos + 1) / 2
        recline = 0.6 * design.back_slope * rise * (1 + cos) / 2
        x = radius * sin * (design.x * ratio + outset)
        return np.array([x, radius * cos * (design.y + outset) + recline, z])

    return [build_board(compute_points, thickness, design.surface_material, 24, (28, 4))]
