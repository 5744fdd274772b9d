"""Bed frames, headboards and footboards."""

from itertools import pairwise

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import (
    ParameterSampler,
    Solid,
    build_box,
    build_extrusion,
    build_lathe,
    build_rod,
    build_sweep,
    mirror_solids,
    round_corners,
    translate_solids,
)
from .design import RAIL_THICKNESS, BedDesign


def _build_post(design: BedDesign, low: float, high: float) -> Solid:
    """Build a part of the post at +X and +Y."""
    x, y = design.corner
    width = design.post_width
    section = width / 2 if design.headboard == "metal" else (width, width)
    return build_rod((x, y, low), (x, y, high), section, design.material, bevel=0.005)


def _build_rails(design: BedDesign) -> list[Solid]:
    """Build four rails between the posts, and the board that carries the mattress."""
    x, y = design.corner
    z = design.bottom, design.deck
    half = RAIL_THICKNESS / 2
    side = build_box((x - half, x + half), (-y, y), z, design.material)
    end = build_box((-x, x), (y - half, y + half), z, design.material)
    board_z = design.deck - 0.04, design.deck - 0.015
    board = build_box((-x, x), (-y, y), board_z, design.material, bevel=0)
    return [*mirror_solids(side), *mirror_solids(end, "y"), board]


def build_frame(sampler: ParameterSampler, design: BedDesign) -> list[Solid]:
    is_padded = design.headboard in ("upholstered", "tufted")
    if design.kind != "platform" and not is_padded:
        return _build_rails(design) + mirror_solids(
            _build_post(design, 0, design.deck + 0.01), "xy"
        )
    ledge = sampler.sample_uniform(0.09, 0.22) if design.kind == "platform" else 0.05
    x = design.x + ledge
    y = -design.y - ledge, design.corner[1] + 0.01
    z = design.bottom, design.deck
    base = build_box((-x, x), y, z, design.material, 0.025 if is_padded else 0.006, 2)
    foot_z = 0, design.bottom + 0.004
    x, y_max = design.x - 0.03, design.y - 0.03
    if design.kind == "platform" and sampler.sample_bool(0.5):
        return [base, build_box((0.08 - x, x - 0.08), (0.08 - y_max, y_max), foot_z, "dark_wood")]
    material = "dark_wood" if is_padded else design.material
    foot = build_box(
        (x - 0.04, x + 0.04), (y_max - 0.04, y_max + 0.04), foot_z, material, taper=0.7
    )
    return [base, *mirror_solids(foot, "xy")]


def build_tall_posts(sampler: ParameterSampler, design: BedDesign) -> list[Solid]:
    z = sampler.sample_uniform(1.85, 2.2)
    posts = mirror_solids(_build_post(design, design.deck + 0.01, z), "xy")
    if design.headboard != "metal" and sampler.sample_bool(0.3):
        return posts + mirror_solids(_build_finial(design, z), "xy")
    return posts + _build_perimeter_rails(design, z - 0.05)


def _build_perimeter_rails(design: BedDesign, z: float, opening_x: float = 0) -> list[Solid]:
    """Build rails between the posts at height `z`. The foot is open within ±`opening_x`."""
    x, y = design.corner
    section = 0.013 if design.headboard == "metal" else (0.026, 0.065)
    side = build_rod((x, -y, z), (x, y, z), section, design.material)
    end = build_rod((-x, y, z), (x, y, z), section, design.material)
    if not opening_x:
        return mirror_solids(side) + mirror_solids(end, "y")
    foot = build_rod((opening_x, -y - 0.002, z), (x, -y - 0.002, z), section, design.material)
    return [end, *mirror_solids([side, foot])]


def _build_finial(design: BedDesign, z: float) -> Solid:
    profile = [(0.35, -0.1), (0.25, 0.2), (0.55, 0.5), (0.6, 0.85), (0.42, 1.2), (0.12, 1.36)]
    origin = *design.corner, z
    return build_lathe(
        design.post_width * np.array(profile), design.material, origin, bevel=0, side_count=12
    )


def build_upper_bunk(design: BedDesign, rise: float) -> list[Solid]:
    """Build the posts, a second set of rails `rise` metres up, guard rails and a ladder."""
    _, y = design.corner
    guard_z = design.top + rise + 0.2
    solids = mirror_solids(_build_post(design, design.deck + 0.01, guard_z + 0.06), "xy")
    solids += translate_solids(_build_rails(design), (0, 0, rise))
    solids += _build_perimeter_rails(design, guard_z, 0.19)
    ladder_y = -y - 0.026
    stile = build_rod(
        (0.2, ladder_y, 0), (0.2, ladder_y, guard_z + 0.04), (0.03, 0.04), design.material
    )
    for z in np.linspace(design.deck + 0.12, design.bottom + rise - 0.14, 4):
        solids.append(
            build_rod((-0.2, ladder_y, z), (0.2, ladder_y, z), 0.013, design.material, bevel=0)
        )
    return solids + mirror_solids(stile)


def build_end_board(design: BedDesign, top: float, arch: float) -> list[Solid]:
    """Build a board at +Y up to `top`, whose middle is a further `arch` metres higher."""
    if design.headboard in ("upholstered", "tufted"):
        return _build_padded_board(design, top, arch)
    x, y = design.corner
    material = design.material
    is_metal = design.headboard == "metal"
    arch *= design.headboard != "planks"
    bottom = design.deck - 0.02

    def compute_crest_points(u: FloatArray) -> FloatArray:
        return np.column_stack([u * x, y + 0 * u, top - 0.06 + arch * np.cos(u * np.pi / 2) ** 2])

    solids = []
    if design.kind not in ("four poster", "bunk"):
        solids += mirror_solids(
            _build_post(design, design.deck + 0.01 * (design.kind != "platform"), top)
        )
        if is_metal or (arch > 0 and design.kind != "platform"):
            solids += mirror_solids(_build_finial(design, top))
    if design.headboard == "planks":
        levels = np.linspace(bottom + 0.02, top - 0.015, max(2, round((top - bottom) / 0.19)) + 1)
        spans = [(low + 0.018, high) for low, high in pairwise(levels)]
        return solids + [build_box((-x, x), (y - 0.012, y + 0.012), z, material) for z in spans]
    crest = compute_crest_points(np.linspace(-1, 1, 13))
    solids.append(build_sweep(crest, 0.013 if is_metal else (0.04, 0.075), material))
    if design.headboard == "panel":
        edge = crest[::-1, ::2] if arch else crest[[-1, 0], ::2]
        outline = [(-x, bottom), (x, bottom), *edge]
        solids.append(build_extrusion(outline, (y - 0.008, y + 0.008), material, "y", bevel=0))
        count = round(x / 0.28) - 1
    else:
        count = min(round(x / 0.075), 9)
    section = 0.008 if is_metal else (0.065, 0.026 if design.headboard == "panel" else 0.016)
    for head in compute_crest_points(np.linspace(-1, 1, count + 2)[1:-1]):
        solids.append(
            build_rod(
                (head[0], y, bottom + 0.004), head, section, material, bevel=0.003 * (not is_metal)
            )
        )
    return solids


def _build_padded_board(design: BedDesign, top: float, arch: float) -> list[Solid]:
    x = design.x + 0.08
    y = design.y + 0.01, design.y + 0.1
    bottom = design.bottom + 0.004
    is_tufted = design.headboard == "tufted"
    u = np.linspace(1, -1, 11 if arch and not is_tufted else 2)
    edge = np.column_stack([u * x, top + arch * np.cos(u * np.pi / 2) ** 2])
    corners = np.array([(-x, bottom), (x, bottom), *edge])
    outline = round_corners(corners, 0.05 * (np.abs(corners[:, 0]) == x), 4, is_closed=True)
    solids = [build_extrusion(outline, y, design.material, "y", 0.025, 2)]
    if is_tufted:
        edges = np.linspace(0.02 - x, x - 0.02, min(round(x / 0.11), 7) + 1)
        pad_y = y[0] - 0.045, y[0] + 0.04
        z = design.deck - 0.02, top - 0.02
        solids += [build_box(span, pad_y, z, design.material, 0.035, 2) for span in pairwise(edges)]
    return solids
