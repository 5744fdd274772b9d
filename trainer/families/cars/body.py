"""A car's body: a shell with wheel arches, bumpers and lights, and its fittings."""

import numpy as np
from numpy.typing import NDArray

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import (
    END_CAP,
    ParameterSampler,
    Solid,
    assign_material,
    build_box,
    build_rod,
    mirror_solids,
)
from .layout import ARCH_CLEARANCE, DECK_CROWN, FLARE_WIDTH, CarLayout
from .shells import build_mirrored_shell

# The rows of the shell's grid. A band of faces has the index of the row below it.
FLOOR, WELL, SILL, INTAKE, BUMPER, LEDGE, LIGHTS, SHOULDER, EDGE, DECK = range(10)
# The columns are those of the nose, an arch, the door seam, an arch and the tail.
END_COLUMN_COUNT = 5
ARCH_ANGLES = np.radians([0, 22, 50, 77, 103, 130, 158, 180])
SEAM_COLUMN = END_COLUMN_COUNT + len(ARCH_ANGLES)
SEAM_WIDTH = 0.014


def build_body(sampler: ParameterSampler, layout: CarLayout) -> list[Solid]:
    grid = _compute_grid(sampler, layout)
    roles = _choose_roles(sampler, layout, grid.shape[1])
    fittings = [*_build_end_fittings(sampler, grid), *_build_handles(layout, grid)]
    if layout.kind == "sports" and sampler.sample_bool(0.5):
        fittings += _build_spoiler(layout)
    if layout.kind == "pickup":
        return [_build_pickup_shell(layout, grid, roles), *fittings]
    return [build_mirrored_shell(grid, roles, layout.paint), *fittings]


def _compute_columns(layout: CarLayout, arch_radius: float) -> tuple[FloatArray, FloatArray]:
    """Return the (C,) y of the columns, and their (C,) z on arches of `arch_radius`, else 0."""
    end_y = layout.length / 2
    arch_y = -arch_radius * np.cos(ARCH_ANGLES)
    arch_z = layout.wheel_radius + arch_radius * np.sin(ARCH_ANGLES)
    arch_z[[0, -1]] = 0
    overhangs = end_y - np.abs(layout.axle_ys) - layout.wheel_radius - ARCH_CLEARANCE - FLARE_WIDTH
    corner_lengths = np.minimum(0.85 * overhangs, np.array([0.3, 0.16]) * layout.roundness + 0.12)
    front, rear = end_y - np.outer(corner_lengths, (0, 0.025, 0.24, 0.56, 1))
    seam = layout.door_seam_y + np.array([0, SEAM_WIDTH])
    y = np.r_[-front, layout.axle_ys[0] + arch_y, seam, layout.axle_ys[1] + arch_y, rear[::-1]]
    return y, np.pad(np.r_[arch_z, 0, 0, arch_z], END_COLUMN_COUNT)


def _compute_grid(sampler: ParameterSampler, layout: CarLayout) -> FloatArray:
    """Return the (R, C, 3) points of the right half of the shell."""
    arch_radius = layout.wheel_radius + ARCH_CLEARANCE
    arch_y, arch_z = _compute_columns(layout, arch_radius)
    flare_y, flare_z = _compute_columns(layout, arch_radius + FLARE_WIDTH)
    y = np.array([arch_y] * INTAKE + [flare_y] * (DECK + 1 - INTAKE))

    # Offset each row from both ends, which forms the bumpers and the slope of the nose.
    rake = 0.02 + 0.08 * layout.roundness
    setbacks = np.array([0.16, 0.14, 0.05, 0.01, 0, 0.005, 0.045, 0.045, 0.085, 0.2])
    rakes = np.array([0, 0, 0, 0, 0, 0, 0, 0.6, 1.3, 2]) * rake
    end_y = layout.length / 2
    for row in range(DECK + 1):
        front_y, rear_y = layout.axle_ys + (row < EDGE) * arch_radius * np.array([-1, 1])
        offsets = setbacks[row] + rakes[row], 0, 0, -0.7 * setbacks[row] - 0.2 * rakes[row]
        y[row] += np.interp(y[row], (-end_y, front_y, rear_y, end_y), offsets)

    deck_z = layout.compute_deck_z(y[EDGE])
    light_fraction = sampler.sample_uniform(0.6, 0.7) - 0.1 * (layout.style == "classic")
    fractions = np.array([0, 0.11, 0.33, light_fraction - 0.06, light_fraction, 0.9, 1])
    z = np.empty_like(y)
    z[SILL:DECK] = layout.sill_z + np.outer(fractions, deck_z - layout.sill_z)
    z[SILL] = np.maximum(z[SILL], arch_z)
    # Compress the rows of the side between each arch and the deck.
    min_z = flare_z + np.outer([0, 0.14, 0.28, 0.42, 0.6], deck_z - flare_z)
    z[INTAKE:EDGE] = np.maximum(z[INTAKE:EDGE], min_z * (flare_z > 0))
    z[FLOOR] = layout.sill_z - 0.03
    z[WELL] = z[SILL] - 0.005
    z[DECK] = layout.compute_deck_z(y[DECK]) + DECK_CROWN

    heights = (z - layout.sill_z) / (layout.belt_z - layout.sill_z)
    x = layout.half_width - (0.08 + 0.08 * layout.roundness) * (heights - 0.55) ** 2 - 0.012
    is_arch = np.convolve(arch_z > 0, np.ones(3), "same") > 0
    x[SILL, is_arch] = layout.half_width + 0.015
    x[INTAKE, is_arch] = layout.half_width + 0.008
    x[:SILL] = layout.half_width - layout.tyre_width - 0.04
    x[EDGE] -= 0.035
    x[DECK] = 0.6 * layout.half_width
    grille = sampler.sample_uniform(0.34, 0.5)
    plan = np.array([grille, grille + 0.07, 0.8, 0.94, 0.99])
    x[:, :END_COLUMN_COUNT] *= plan
    x[:, -END_COLUMN_COUNT:] *= plan[::-1]
    return np.stack([x, y, z], -1)


def _choose_roles(
    sampler: ParameterSampler, layout: CarLayout, column_count: int
) -> NDArray[np.object_]:
    """Return the material roles of the shell, in the format of `build_mirrored_shell`."""
    roles = np.full((DECK, column_count + 1), layout.paint, object)
    is_classic = layout.style == "classic"
    is_utility = layout.kind in ("suv", "pickup", "van")
    roles[:SILL] = "rubber"
    roles[INTAKE:EDGE, SEAM_COLUMN + 1] = "rubber"
    if is_utility or sampler.sample_bool(0.3):
        roles[SILL] = "plastic"
    for end_roles, light in (roles, "light"), (roles[:, ::-1], "signal_light"):
        if is_classic:
            end_roles[BUMPER:LIGHTS, :END_COLUMN_COUNT] = "metal"
        elif is_utility:
            end_roles[INTAKE, :END_COLUMN_COUNT] = "plastic"
        end_roles[LIGHTS, 2 : 3 if is_classic and light == "light" else 4] = light
    roles[LIGHTS, 0] = "rubber"
    roles[INTAKE, 0] = "rubber"
    if is_classic:
        roles[LIGHTS, 1] = "rubber"
    else:
        roles[INTAKE, 2] = "rubber"
        roles[SILL : INTAKE + 1, -3:] = "plastic"
        if sampler.sample_bool(0.35):
            roles[BUMPER:LIGHTS, 0] = "rubber"
    return roles


def _build_pickup_shell(layout: CarLayout, grid: FloatArray, roles: NDArray[np.object_]) -> Solid:
    """Build the shell with a further row, which is recessed behind the door seam."""
    is_bed = np.arange(grid.shape[1]) > SEAM_COLUMN
    rim = grid[DECK].copy()
    rim[is_bed] = grid[EDGE, is_bed] * (0.92, 1, 1)
    rim[is_bed, 1] = grid[DECK, is_bed, 1]
    rim[SEAM_COLUMN, 0] = rim[SEAM_COLUMN + 1, 0]
    floor = rim * (0.96, 0.995, 1)
    floor[is_bed, 2] = 2 * layout.wheel_radius + ARCH_CLEARANCE + 0.02
    rows = np.array([*grid[:DECK], rim, floor])
    shell = build_mirrored_shell(rows, np.vstack([roles, roles[EDGE]]), layout.paint)
    is_inside = (shell.face_bands == DECK) | (shell.face_bands == END_CAP)
    return assign_material(
        shell, is_inside & (shell.face_centres[:, 1] > layout.door_seam_y), "plastic"
    )


def _build_end_fittings(sampler: ParameterSampler, grid: FloatArray) -> list[Solid]:
    """Build the grille's bars and both number plates."""
    lower, upper = grid[[LIGHTS, SHOULDER], 0]
    solids = []
    for x, y, z in np.linspace(lower, upper, sampler.sample_integer(3, 5))[1:-1]:
        solids.append(build_box((-x, x), (y - 0.014, y + 0.02), (z - 0.008, z + 0.008), "metal", 0))
    for _, y, z in grid[BUMPER, [0, -1]]:
        span_y = y - 0.018, y + 0.018
        solids.append(build_box((-0.2, 0.2), span_y, (z - 0.02, z + 0.08), "white_paint", 0))
    return solids


def _build_handles(layout: CarLayout, grid: FloatArray) -> list[Solid]:
    x, _, z = grid[SHOULDER, SEAM_COLUMN]
    ys = [layout.door_seam_y - 0.17]
    if layout.kind in ("sedan", "estate", "suv"):
        ys.append(layout.axle_ys[1] - 0.3)
    role = "metal" if layout.style == "classic" else "plastic"
    return mirror_solids(
        build_box((x - 0.02, x + 0.03), (y - 0.08, y + 0.08), (z - 0.05, z - 0.02), role, 0)
        for y in ys
    )


def _build_spoiler(layout: CarLayout) -> list[Solid]:
    x = 0.85 * layout.half_width
    y = layout.length / 2 - 0.22
    z = float(layout.compute_deck_z(y))
    wing = build_box((-x, x), (y - 0.06, y + 0.18), (z + 0.16, z + 0.19), "plastic", 0.01)
    start, end = (0.55 * x, y - 0.03, z - 0.02), (0.55 * x, y + 0.05, z + 0.17)
    strut = build_rod(start, end, (0.025, 0.09), "plastic", bevel=0, has_level_ends=True)
    return [wing, *mirror_solids(strut)]
