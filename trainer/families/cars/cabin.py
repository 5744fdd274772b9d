"""A car's cabin: a shell with windows, pillars and a roof, and its mirrors and roof rails."""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import ParameterSampler, Solid, build_box, build_sweep, mirror_solids
from .layout import CarLayout
from .shells import build_mirrored_shell

# The rows of the shell's grid. A band of faces has the index of the row below it.
BASE, LOWER_GLASS, UPPER_GLASS, HEADER, EDGE, ROOF = range(6)
# The column at which the side windows start, and the index from the end at which they stop.
FIRST_SIDE_COLUMN = 2
LAST_SIDE_COLUMN = -4
MAX_WINDOW_HEIGHT = 0.62
PILLAR_WIDTH = 0.09


def build_cabin(sampler: ParameterSampler, layout: CarLayout) -> list[Solid]:
    grid = _compute_grid(layout, *_sample_columns(sampler, layout))
    has_contrast_roof = layout.kind not in ("van", "pickup") and sampler.sample_bool(0.25)
    contrast = "white_paint" if layout.style == "classic" else "plastic"
    roof = contrast if has_contrast_roof else layout.paint
    roles = np.full((ROOF, grid.shape[1] + 1), roof, object)
    roles[BASE] = layout.paint
    roles[BASE, :2] = "rubber"
    windows = roles[LOWER_GLASS:HEADER]
    side = windows[:, FIRST_SIDE_COLUMN + 1 : LAST_SIDE_COLUMN]
    if layout.cabin_kind == "cargo":
        side[:, 0] = "tinted_glass"
    else:
        side[:, ::2] = "tinted_glass"
        if layout.style == "modern":
            side[:, 1::2] = "plastic"
    windows[:, [0, 1, -2, -1]] = "tinted_glass"
    solids = [build_mirrored_shell(grid, roles, roof), *_build_mirrors(layout, grid)]
    if layout.kind in ("suv", "estate") and sampler.sample_bool(0.7):
        solids += _build_roof_rails(grid)
    return solids


def _sample_columns(sampler: ParameterSampler, layout: CarLayout) -> tuple[FloatArray, FloatArray]:
    """Return the (C,) relative half widths of the columns, and their (2, C) lower and upper y."""
    front, rear = layout.cabin_ys[:2], layout.cabin_ys[:1:-1]
    bow = np.array([1, 0.55]) * (0.08 + 0.16 * layout.roundness)
    rear_bow = bow * (0.8 if layout.kind in ("sedan", "sports") else 0.45)
    rear_pillar = sampler.sample_uniform(0.8, 1.3) * np.array(
        {"sedan": (0.26, 0.14), "sports": (0.5, 0.12), "hatchback": (0.3, 0.16)}.get(
            layout.kind, (0.13, 0.11)
        )
    )
    side_start = front + bow + 0.075
    side_end = rear - rear_bow - rear_pillar
    pillar_ys = [layout.door_seam_y + np.array([0, 0.04])]
    if layout.kind in ("estate", "suv", "van"):
        pillar_ys.append(0.45 * pillar_ys[0] + 0.55 * side_end)
    elif layout.kind == "pickup" and side_end[1] - side_start[1] > 0.9:
        pillar_ys = [np.full(2, (side_start[1] + side_end[1]) / 2)]
    elif layout.kind in ("pickup", "sports"):
        pillar_ys = []
    pillars = [y + offset * PILLAR_WIDTH for y in pillar_ys for offset in (-0.5, 0.5)]
    ys = [
        *(front, front + 0.8 * bow, side_start),
        *pillars,
        *(side_end, rear - rear_bow, rear - 0.5 * rear_bow, rear),
    ]
    widths = np.array([0.42, 0.93, 1, *[1] * len(pillars), 0.99, 0.95, 0.8, 0.38])
    return widths, np.array(ys).T


def _compute_grid(layout: CarLayout, widths: FloatArray, ys: FloatArray) -> FloatArray:
    """Return the (R, C, 3) points of the right half of the shell."""
    height = layout.cabin_height
    window_top = min(1 - 0.075 / height, MAX_WINDOW_HEIGHT / height)
    levels = np.array([-0.04 / height, 0.03 / height, window_top / 2, window_top, 0.97, 1])[:, None]
    # The quadratic term makes the pillars convex.
    fractions = levels - 0.2 * layout.roundness * levels * (1 - levels)
    y = ys[0] + fractions * (ys[1] - ys[0])
    roof_centre = ys[1, [0, -1]].mean()
    roof_reach = ys[1, -1] - roof_centre
    y[EDGE:] = roof_centre + (y[EDGE:] - roof_centre) * (1 - [[0.02], [0.2]] / roof_reach)
    tumblehome = 0.1 + 0.1 * layout.roundness
    x = (layout.half_width - 0.085 - 0.016 * layout.roundness - tumblehome * fractions) * widths
    x[EDGE] *= 0.96
    x[ROOF] *= 0.66
    camber = (0.01 + 0.035 * layout.roundness) * ((y - roof_centre) / roof_reach).clip(-1, 1) ** 2
    z = layout.belt_z + levels * (height - camber)
    z[ROOF] += 0.02
    z[BASE] -= 0.03
    z[LOWER_GLASS] += 0.04 * (1 - widths**2)
    if layout.kind in ("sedan", "sports"):
        z[LOWER_GLASS, -2:] += 0.02
    return np.stack([x, y, z], -1)


def _build_mirrors(layout: CarLayout, grid: FloatArray) -> list[Solid]:
    x, y, z = grid[LOWER_GLASS, FIRST_SIDE_COLUMN]
    height = 0.17 if layout.kind in ("van", "pickup", "suv") else 0.115
    role = "plastic" if layout.kind in ("van", "pickup") else layout.paint
    housing = build_box((x + 0.05, x + 0.23), (y + 0.1, y + 0.19), (z, z + height), role, 0.025)
    arm = build_box((x - 0.03, x + 0.1), (y + 0.12, y + 0.17), (z + 0.01, z + 0.04), "plastic", 0)
    return mirror_solids([housing, arm])


def _build_roof_rails(grid: FloatArray) -> list[Solid]:
    front, rear = (0.4 * grid[EDGE] + 0.6 * grid[ROOF])[[FIRST_SIDE_COLUMN, LAST_SIDE_COLUMN]]
    x = front[0]
    top = grid[ROOF, :, 2].max() + 0.04
    path = [
        (x, front[1], front[2] - 0.02),
        (x, front[1] + 0.16, top),
        (x, rear[1] - 0.12, top),
        (x, rear[1], rear[2] - 0.02),
    ]
    return mirror_solids(build_sweep(path, (0.04, 0.03), "plastic", bevel=0))
