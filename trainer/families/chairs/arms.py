"""Open arms of wood, tube or plastic, which start at the sides of the seat."""

import numpy as np

from ..primitives import (
    ParameterSampler,
    Solid,
    build_box,
    build_rod,
    build_sweep,
    interpolate_spline,
    mirror_solids,
    round_corners,
)
from .design import SeatingDesign


def build_arms(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    builders = {
        "wooden": _build_wooden_arm,
        "bent tube": _build_tube_arm,
        "loop": _build_loop_arm,
        "adjustable": _build_adjustable_arm,
    }
    return mirror_solids(builders[design.arms](sampler, design))


def _build_wooden_arm(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    x, _, y = design.corner
    material = design.frame_material
    rear = design.compute_back_points(1, design.arm_height / design.back_height)
    post_y = -y * sampler.sample_uniform(0.55, 1)
    front = np.array([x + 0.012, post_y - 0.035, rear[2] - sampler.sample_uniform(-0.01, 0.025)])
    middle = (front + rear) / 2 + (sampler.sample_uniform(0, 0.02) * (design.x < 0.4), 0, 0.005)
    path = interpolate_spline([rear, middle, front], 3)
    width = design.member_width * sampler.sample_uniform(1.1, 1.5)
    rest = build_sweep(path, (width, 0.026), material, (0.65, 1, 1), bevel=0.006)
    is_joined = design.construction == "joined"
    section = (0.8 * design.member_width,) * 2 if is_joined else 0.013
    foot = x - 0.004, post_y, design.bottom + 0.01
    head = front[0], post_y, front[2] + 0.002
    return [rest, build_rod(foot, head, section, material, (1, 0.8), has_level_ends=True)]


def _build_armrest(design: SeatingDesign, x: float, y: tuple[float, float], z: float) -> Solid:
    material = "plastic" if design.kind == "office" else design.surface_material
    return build_box((x - 0.028, x + 0.028), y, (z, z + 0.026), material, 0.011, 2)


def _build_tube_arm(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    x = design.x + 0.015
    z = design.top + design.arm_height
    front_y = -design.y * sampler.sample_uniform(0.5, 0.75)
    rear = design.compute_back_points(1, design.arm_height / design.back_height)
    seat_z = design.bottom + 0.004
    corners = [(x - 0.08, front_y, seat_z), (x, front_y, seat_z), (x, front_y, z), (x, rear[1], z)]
    if x - rear[0] < 0.04:
        corners.pop()
    path = round_corners(
        np.vstack([corners, rear]), [0, 0.03, 0.06, 0.035, 0][: len(corners) + 1], 3
    )
    tube = build_sweep(path, 0.45 * design.member_width, design.frame_material)
    if sampler.sample_bool(0.3):
        return [tube]
    return [tube, _build_armrest(design, x, (front_y + 0.05, 0.55 * design.y), z + 0.002)]


def _build_loop_arm(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    z = design.top + design.arm_height
    y = design.y
    seat_z = design.bottom + 0.008
    front_y = -y * sampler.sample_uniform(0.45, 0.75)
    foot_y = y * sampler.sample_uniform(0.25, 0.45)
    x = design.x * (1 + design.rear_ratio) / 2 - 0.004
    corners = [
        (x, -foot_y, seat_z),
        (x + 0.04, front_y, z),
        (x + 0.04, 0.7 * y, z),
        (x, foot_y, seat_z),
    ]
    path = round_corners(corners, sampler.sample_uniform(0.035, 0.07), 4, is_closed=True)
    is_office = design.kind == "office"
    section = (0.042, 0.018) if is_office else (0.034, 0.012)
    material = "plastic" if is_office else design.frame_material
    return [build_sweep(path, section, material, bevel=0.004, is_closed=True)]


def _build_adjustable_arm(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    x = design.x + sampler.sample_uniform(0.015, 0.04)
    z = design.top + design.arm_height
    seat_z = design.bottom - 0.004
    path = round_corners([(0.6 * x, 0.03, seat_z), (x, 0.03, seat_z), (x, 0.03, z + 0.005)], 0.04)
    post = build_sweep(path, (0.048, 0.018), design.frame_material, across=(0, 1, 0))
    return [post, _build_armrest(design, x, (-sampler.sample_uniform(0.1, 0.15), 0.12), z)]
