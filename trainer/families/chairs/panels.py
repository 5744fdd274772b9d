"""Curved boards and pads, and the seats that are made of them."""

from collections.abc import Callable

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import (
    ParameterSampler,
    Solid,
    build_cushion,
    build_ellipse,
    build_extrusion,
    build_lathe,
    build_sheet,
    deform_solids,
)
from .design import SeatingDesign

# Maps arrays u and v in [-1, 1] to (3, ...) points.
Surface = Callable[[FloatArray, FloatArray], FloatArray]

# The squareness of a sheet whose corners are not rounded.
RECTANGULAR = 200


def build_board(
    surface: Surface,
    thickness: float,
    material: str,
    squareness: float = RECTANGULAR,
    division_counts: tuple[int, int] = (6, 1),
) -> Solid:
    """Call `build_sheet` with a `surface` that returns one array."""

    def compute_coordinates(
        u: FloatArray, v: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        x, y, z = surface(u, v)
        return x, y, z

    return build_sheet(compute_coordinates, thickness, material, squareness, division_counts)


def build_pad(
    surface: Surface, offset: tuple[float, ...], material: str, squareness: float
) -> Solid:
    """Build a cushion around `surface`, whose thickness is the vector `offset`."""
    half_thickness = float(np.linalg.norm(offset)) / 2
    corners = surface(np.array([-1.0, 1, 0, 0]), np.array([0.0, 0, -1, 1])).T
    x, y = np.maximum(
        np.linalg.norm(corners[1::2] - corners[::2], axis=1) / 2, 1.1 * half_thickness
    )
    z = -half_thickness, half_thickness
    cushion = build_cushion((-x, x), (-y, y), z, material, 0.25, 0.02, 2, 6)

    def map_to_surface(vertices: FloatArray) -> FloatArray:
        grid = vertices[:, :2] / (x, y)
        grid *= (1 - np.abs(grid[:, ::-1]) ** squareness / 2) ** (1 / squareness)
        return np.asarray(
            surface(*grid.T).T + np.outer(vertices[:, 2] / half_thickness / 2, offset)
        )

    return deform_solids(cushion, map_to_surface)[0]


def build_seat(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    """Build a board, or a pad on a board, between `design.bottom` and `design.top`."""
    bottom, top, material = design.bottom, design.top, design.surface_material
    if design.squareness == 2:
        return [_build_round_seat(design)]

    def create_plane(z: float, scale: float = 1) -> Surface:
        def compute_points(u: FloatArray, v: FloatArray) -> FloatArray:
            ratio = 1 + (design.rear_ratio - 1) * (v + 1) / 2
            return np.array([scale * design.x * ratio * u, scale * design.y * v, z + 0 * u])

        return compute_points

    if not design.is_padded:
        plane = create_plane((bottom + top) / 2, 1.03)
        return [build_board(plane, top - bottom, material, design.squareness, (8, 8))]
    is_joined = design.construction == "joined"
    base_top = bottom + 0.018
    if design.back == "tub":
        base_top = max(base_top, top - sampler.sample_uniform(0.09, 0.12))
        outline = create_plane(0)(*build_ellipse(1, 1, 32, design.squareness).T)[:2].T
        base = build_extrusion(outline, (bottom, base_top), material, bevel=0.008)
    else:
        plane = create_plane((bottom + base_top) / 2, 1.02 if is_joined else 0.98)
        base_material = design.frame_material if is_joined else "plastic"
        base = build_board(plane, base_top - bottom, base_material, design.squareness, (6, 6))
    pad_bottom = base_top - 0.25 * (top - base_top)
    pad_plane = create_plane((pad_bottom + top) / 2)
    offset = 0, 0, top - pad_bottom
    return [base, build_pad(pad_plane, offset, material, min(design.squareness, 12))]


def _build_round_seat(design: SeatingDesign) -> Solid:
    radii = np.array([0.92, 0.98, 1, 0.98, 0.92, 0.6])
    levels = np.array(
        [0, 0.15, 0.45, 0.75, 0.9, 1] if design.is_padded else [0, 0.2, 0.6, 0.9, 1, 0.85]
    )
    profile = np.column_stack(
        [radii * design.x, design.bottom + levels * (design.top - design.bottom)]
    )
    return build_lathe(profile, design.surface_material, bevel=0, side_count=32)


def build_shell(sampler: ParameterSampler, design: SeatingDesign) -> tuple[Solid, Solid]:
    """Build a moulded seat and back, which meet in a seam at the start of the bend."""
    thickness = design.top - design.bottom
    z = design.bottom + thickness / 2
    radius = sampler.sample_uniform(0.07, 0.12)
    dish = sampler.sample_uniform(0.005, 0.035)
    waist = sampler.sample_uniform(0, 0.18)
    rounding = sampler.sample_uniform(0.08, 0.3)
    seam_y = design.y - radius
    seam_x = design.x * design.rear_ratio
    bend_angle = np.pi / 2 - np.arctan(design.back_slope)
    straight_length = design.back_height / np.sin(bend_angle) - 0.8 * radius

    def compute_seat_points(u: FloatArray, v: FloatArray) -> FloatArray:
        t = (1 - v) / 2
        x = u * (seam_x + (design.x - seam_x) * np.sin(t * np.pi / 2)) * (1 - 0.12 * t**12)
        y = seam_y - t * (seam_y + design.y) * (1 - 0.07 * u**4)
        return np.array([x, y, z + dish * u**4 * (1 - t**3) - 0.022 * t**8])

    def compute_back_points(u: FloatArray, v: FloatArray) -> FloatArray:
        angle = bend_angle * np.minimum((v + 1) / 0.8, 1)
        t = np.maximum((v + 0.2) / 1.2, 0)
        length = t * straight_length * (1 - 0.5 * rounding * u**4)
        inner_radius = radius - dish * u**4 - design.back_concavity * u**2 * t
        width = 1 - waist * np.sin((v + 1) * np.pi / 2) ** 2 + design.back_flare * t
        y = seam_y - 0.1 * thickness + inner_radius * np.sin(angle) + length * np.cos(angle)
        rise = radius - inner_radius * np.cos(angle) + length * np.sin(angle)
        return np.array([u * seam_x * width * (1 - 0.6 * rounding * t**10), y, z + rise])

    material = design.surface_material
    return (
        build_board(compute_seat_points, thickness, material, division_counts=(8, 8)),
        build_board(compute_back_points, thickness, material, division_counts=(8, 16)),
    )
