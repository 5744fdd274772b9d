"""Legs and bases, which end at the underside of the seat."""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import (
    ParameterSampler,
    Solid,
    build_box,
    build_ellipse,
    build_lathe,
    build_rod,
    build_sweep,
    embed_points,
    interpolate_spline,
    mirror_solids,
    repeat_radially,
    rotate_points,
    round_corners,
    translate_solids,
)
from ..tables import TURNED_PROFILE
from .design import SeatingDesign

# The depth by which a leg penetrates the seat.
PENETRATION = 0.004


def build_legs(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    builders = {
        "splayed": _build_splayed_legs,
        "bent tube": _build_tube_legs,
        "folding": _build_folding_legs,
        "sled": _build_sled,
        "cantilever": _build_cantilever,
        "pedestal": _build_pedestal,
        "star": _build_star_base,
        "wheels": _build_star_base,
    }
    return builders.get(design.legs, _build_corner_legs)(sampler, design)


def mirror_path(half: FloatArray | list[tuple[float, float, float]]) -> FloatArray:
    """Return the (N, 3) points `half`, followed by their reflection in x = 0 in reverse order."""
    points = np.asarray(half, float)
    return np.concatenate([points, points[::-1] * (-1, 1, 1)])


def _interpolate_at_height(path: FloatArray, z: float) -> FloatArray:
    return np.array([np.interp(z, path[:, 2], column) for column in path.T])


def _build_stretchers(
    sampler: ParameterSampler,
    design: SeatingDesign,
    paths: tuple[FloatArray, FloatArray],
    section: float | tuple[float, float],
) -> list[Solid]:
    """Join the front and rear legs at +X, which have the ascending `paths`, and their mirrors."""
    is_tall = design.kind == "bar stool"
    layout = "box" if is_tall else sampler.sample_choice(box=2, centre=2, sides=1)
    z = design.bottom * sampler.sample_uniform(0.28, 0.48)
    material = design.frame_material
    front, rear = (_interpolate_at_height(path, z) for path in paths)
    sides = mirror_solids(build_rod(front, rear, section, material, bevel=0.002))
    ends = []
    if layout == "centre" or design.kind == "bench":
        ends = [(front + rear) / 2 + (0, 0, 0.001)]
    elif layout == "box":
        ends = [_interpolate_at_height(path, z + (-0.05 if is_tall else 0.05)) for path in paths]
    return sides + [
        build_rod(end, end * (-1, 1, 1), section, material, bevel=0.002) for end in ends
    ]


def _build_front_leg(design: SeatingDesign, path: FloatArray, apron_z: float) -> list[Solid]:
    x, y, z = path[-1]
    width, material = design.member_width, design.frame_material
    half = width / 2
    span_x, span_y = (x - half, x + half), (y - half, y + half)
    if design.legs == "turned":
        block_z = apron_z - 0.012
        profile = TURNED_PROFILE * (half, block_z + 0.002)
        turning = build_lathe(profile, material, (x, y, 0), bevel=0, side_count=8)
        return [turning, build_box(span_x, span_y, (block_z, z), material)]
    if design.legs == "cabriole":
        scales = 0.75, 0.5, 0.6, 0.8, 1.1, 1.15, 1
        return [build_sweep(path, (width, width), material, scales, 0.007, has_level_ends=True)]
    return [
        build_box(span_x, span_y, (0, z), material, taper=0.58 if design.legs == "tapered" else 1)
    ]


def _build_corner_legs(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    front_x, rear_x, y = design.corner
    z = design.bottom + PENETRATION
    width, material = design.member_width, design.frame_material
    is_joined = design.construction == "joined"
    if not is_joined:
        front_x, rear_x, y = front_x - 0.02, rear_x - 0.02, y - 0.02
    apron_z = z - (sampler.sample_uniform(0.035, 0.065) if is_joined else 0)
    t = np.linspace(0, 1, 5)
    rake = sampler.sample_uniform(0, 0.17) * min(z, 0.45) * (design.back != "none")
    front = np.array([(front_x, -y, 0), (front_x, -y, z)])
    rear = np.column_stack([rear_x + 0 * t, y + rake * (1 - t) ** 2, t * z])
    if design.legs == "cabriole":
        bulges = np.array([(0.012, 0), (-0.004, 0.2), (0.013, 0.7), (0, 1)])
        front = interpolate_spline(bulges @ [(1, -1, 0), (0, 0, z)] + front[0], 3)
    legs = _build_front_leg(design, front, apron_z)
    if design.back == "none":
        legs = mirror_solids(legs, "y")
    else:
        scales = 1 if design.legs == "straight" else 0.65, 1
        legs.append(build_sweep(rear, (width, width), material, scales, has_level_ends=True))
    legs = mirror_solids(legs)
    if not is_joined:
        return legs
    rail_z = (apron_z + z) / 2 - 0.001
    section = 0.018, z - apron_z
    corners = np.array([(front_x, -y, rail_z), (rear_x, y, rail_z)])
    legs += mirror_solids(build_rod(corners[0], corners[1], section, material))
    legs += [build_rod(corner, corner * (-1, 1, 1), section, material) for corner in corners]
    if design.kind == "bar stool" or (design.legs != "cabriole" and sampler.sample_bool(0.45)):
        stretcher = 0.009 if design.legs == "turned" else (0.014, 0.026)
        legs += _build_stretchers(sampler, design, (front, rear), stretcher)
    return legs


def _build_splayed_legs(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    front_x, rear_x, y = design.corner
    z = design.bottom + PENETRATION
    inset = 0.035 if design.construction in ("moulded", "upholstered") else 0.012
    splay = sampler.sample_uniform(0.12, 0.22) * min(z + 0.05, 0.5)
    heads = np.array([(front_x - inset, inset - y, z), (rear_x - inset, y - inset, z)])
    feet = heads * (1, 1, 0) + splay * np.array([(0.8, -0.8, 0), (0.8, 1.2, 0)])
    front, rear = np.stack([feet, heads], 1)
    scales: tuple[float, ...] = 0.55, 1
    if design.construction == "windsor":
        scales = (0.6, 1, 1.05, 0.75) if sampler.sample_bool(0.6) else (0.7, 1)
    radius = max(design.member_width / 2, 0.017)
    legs = mirror_solids(
        build_sweep(path, radius, design.frame_material, scales, has_level_ends=True)
        for path in (front, rear)
    )
    if design.construction == "windsor" or design.kind == "bar stool":
        return legs + _build_stretchers(sampler, design, (front, rear), 0.009)
    if design.construction == "moulded":
        for head in heads - (0, 0, 0.018):
            legs.append(build_rod(head, head * (-1, 1, 1), (0.018, 0.032), design.frame_material))
    return legs


def _compute_tube_frame(design: SeatingDesign) -> tuple[float, float, float, float]:
    """Return the x, y and z of a corner of the frame under the seat, and its tube's radius."""
    _, x, y = design.corner
    radius = design.member_width / 2
    return x, y, design.bottom - radius + PENETRATION, radius


def _build_tube_legs(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    x, y, z, radius = _compute_tube_frame(design)
    splay_x = sampler.sample_uniform(0.02, 0.06)
    splay_y = sampler.sample_uniform(0.03, 0.08)
    front = np.array([(x + splay_x, -y - 0.6 * splay_y, 0), (x, 0.02 - y, z)])
    rear = np.array([(x + splay_x, y + splay_y, 0), (x, y - 0.04, z)])
    paths = [round_corners(mirror_path(path), 0.04) for path in (front, rear)]
    legs = [build_sweep(path, radius, design.frame_material, has_level_ends=True) for path in paths]
    if design.kind == "bar stool" or sampler.sample_bool(0.2):
        legs += _build_stretchers(sampler, design, (front, rear), 0.7 * radius)
    return legs


def _build_folding_legs(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    x, y, z, radius = _compute_tube_frame(design)
    reach = y + sampler.sample_uniform(0.02, 0.07)
    legs = []
    for side, leg_x in (1, x), (-1, x - 1.8 * radius):
        path = np.array([(leg_x, -side * reach, 0), (leg_x, side * (y - 0.02), z)])
        frame = round_corners(mirror_path(path), 0.03)
        end = _interpolate_at_height(path, 0.18 * z)
        legs += [
            build_sweep(frame, radius, design.frame_material, has_level_ends=True),
            build_rod(end, end * (-1, 1, 1), 0.7 * radius, design.frame_material),
        ]
    return legs


def _build_sled(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    x, y, z, radius = _compute_tube_frame(design)
    foot_x = x + sampler.sample_uniform(0, 0.05)
    foot_y = y + sampler.sample_uniform(0.01, 0.06)
    side = [(x, 0.02 - y, z), (foot_x, -foot_y, radius), (foot_x, foot_y, radius), (x, y - 0.04, z)]
    # The tube starts and ends under the seat's centre line, where it meets its reflection.
    path = round_corners([(0, *side[0][1:]), *side, (0, *side[-1][1:])], 0.04, 3)
    runner = build_sweep(path, radius, design.frame_material, bevel=0)
    legs = mirror_solids(_place_on_ground(runner))
    if design.kind == "bar stool":
        end = _interpolate_at_height(np.array(side[1::-1]), 0.4 * z)
        legs.append(build_rod(end, end * (-1, 1, 1), 0.8 * radius, design.frame_material))
    return legs


def _place_on_ground(solid: Solid) -> list[Solid]:
    return translate_solids(solid, (0, 0, -solid.bounds[0, 2]))


def _build_cantilever(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    x, y, z, radius = _compute_tube_frame(design)
    foot_y = -y - sampler.sample_uniform(-0.02, 0.05)
    rear_y = y + sampler.sample_uniform(0.02, 0.1)
    half = [(x, y, z), (x, -y - 0.01, z), (x, foot_y, radius), (x, rear_y, radius)]
    path = round_corners(mirror_path(half), sampler.sample_uniform(0.04, 0.1))
    return _place_on_ground(build_sweep(path, radius, design.frame_material))


def _build_pedestal(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    z = design.bottom + PENETRATION
    material = design.frame_material
    foot = sampler.sample_uniform(0.95, 1.15) * min(design.x, design.y)
    stem = sampler.sample_uniform(0.022, 0.034)
    rise = sampler.sample_uniform(0.06, 0.2) * z
    curve = [(foot, 0.012), (1.2 * stem, rise), (stem, 0.6 * z), (stem, 0.88 * z), (0.1, z)]
    legs = [build_lathe([(foot, 0), *round_corners(curve, 0.08, 3)], material, side_count=24)]
    if design.kind == "bar stool":
        ring = embed_points(build_ellipse(0.15, 0.11, 20) - (0, 0.1), "z", 0.4 * z)
        legs.append(build_sweep(ring, 0.01, material, is_closed=True))
    return legs


def _build_star_base(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    has_wheels = design.legs == "wheels"
    z = design.bottom + PENETRATION
    material = "plastic" if has_wheels and sampler.sample_bool(0.4) else design.frame_material
    reach = sampler.sample_uniform(0.26, 0.34) + 0.8 * max(design.x - 0.3, 0)
    tip_z = 0.078 if has_wheels else 0.026
    hub_z = tip_z + sampler.sample_uniform(0.04, 0.17) * z
    middle_z = tip_z + sampler.sample_uniform(0.5, 0.8) * (hub_z - tip_z)
    path = interpolate_spline([(0, 0, hub_z), (0, 0.55 * reach, middle_z), (0, reach, tip_z)], 2)
    spoke = build_sweep(path, (0.042, 0.034), material, (1, 0.7), bevel=0.007)
    tip_y = reach - 0.016
    pin = build_rod((0, tip_y, 0.04 * has_wheels), (0, tip_y, tip_z), 0.011, "rubber", bevel=0)
    count = 5 if has_wheels else 4
    legs = repeat_radially([spoke, pin], count)
    if has_wheels:
        profile = [(0.022, -0.022), (0.028, -0.017), (0.028, 0.017), (0.022, 0.022)]
        wheel = build_lathe(profile, "rubber", (0, 0.008, 0.028), "x", bevel=0)
        for angle in np.arange(count) * 2 * np.pi / count:
            legs += translate_solids(wheel, rotate_points((0, tip_y, 0), "z", angle))
    sleeve_z = (hub_z + z) / 2
    hub = [(0.038, hub_z - 0.03), (0.038, hub_z + 0.022), (0.027, hub_z + 0.026)]
    column = [*hub, (0.027, sleeve_z), (0.017, sleeve_z + 0.004), (0.017, z - 0.01)]
    legs.append(build_lathe(column, [material] * 4 + ["metal"], bevel=0))
    plate = build_box((-0.08, 0.08), (-0.1, 0.1), (z - 0.035, z), "plastic", 0.008, taper=0.75)
    return [*legs, plate]
