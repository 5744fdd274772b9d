"""Six kinds of cabinet, with the parts "body" and "base"."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .casework import Column, Finish, Section, build_carcass, sample_finish
from .primitives import (
    FamilyShape,
    ParameterSampler,
    Solid,
    build_box,
    build_extrusion,
    build_lathe,
    build_loft,
    build_rectangle,
    build_rod,
    build_sweep,
    embed_points,
    mirror_outline,
    mirror_solids,
)

# By kind: the ranges of the width, depth and height, and of the length of legs.
DIMENSIONS = {
    "dresser": ((0.6, 1.7), (0.4, 0.54), (0.72, 1.35), (0.12, 0.24)),
    "sideboard": ((1.1, 2.2), (0.38, 0.52), (0.7, 0.98), (0.14, 0.32)),
    "wardrobe": ((0.75, 2.2), (0.5, 0.66), (1.75, 2.3), (0.12, 0.2)),
    "bookshelf": ((0.5, 1.8), (0.27, 0.4), (0.85, 2.15), (0.1, 0.2)),
    "night stand": ((0.36, 0.64), (0.32, 0.46), (0.44, 0.72), (0.12, 0.36)),
    "tv stand": ((1.0, 2.2), (0.34, 0.48), (0.4, 0.62), (0.1, 0.22)),
}
STYLE_WEIGHTS = {"modern": 3, "classic": 2.5, "mid century": 2.5, "rustic": 1.5, "industrial": 1.5}
BASE_WEIGHTS: dict[str, dict[str, float]] = {
    "modern": {"plinth": 3, "legs": 1, "frame": 1.5},
    "classic": {"plinth": 1.5, "bracket feet": 2, "bun feet": 1.5, "legs": 1.5},
    "mid century": {"splayed legs": 1},
    "rustic": {"plinth": 1, "legs": 2, "bracket feet": 1},
    "industrial": {"frame": 1},
}
BUN_PROFILE = np.array([(0.55, 0), (0.95, 0.22), (1, 0.48), (0.6, 0.8), (0.8, 1.03)])

Layout = Callable[[ParameterSampler, float, float], list[Column]]


def _count_cells(sampler: ParameterSampler, length: float, low: float, high: float) -> int:
    """Return the number of cells in `length`, for a cell size between `low` and `high`."""
    return max(1, round(length / sampler.sample_uniform(low, high)))


def _sample_dresser_layout(sampler: ParameterSampler, width: float, height: float) -> list[Column]:
    drawers = Section("drawers", min(5, _count_cells(sampler, height, 0.19, 0.26)))
    if width < 1.05:
        return [Column([drawers])]
    if width < 1.35 or sampler.sample_bool(0.6):
        return [Column([drawers])] * 2
    side = Column([drawers], sampler.sample_uniform(0.7, 1))
    return [side, Column([drawers]), side]


def _sample_sideboard_layout(sampler: ParameterSampler, width: float, _: float) -> list[Column]:
    doors = Column([Section("doors")])
    if sampler.sample_bool(0.35):
        doors = Column([Section("doors"), Section("drawers", 1, 0.3)])
    if sampler.sample_bool(0.3):
        return [doors] * (2 + (width > 1.9))
    centre = Section("drawers", 3) if sampler.sample_bool(0.65) else Section("shelves", 2)
    return [doors, Column([centre], sampler.sample_uniform(0.8, 1.4)), doors]


def _sample_wardrobe_layout(sampler: ParameterSampler, width: float, _: float) -> list[Column]:
    sections = [Section("doors")]
    extra = sampler.sample_choice(none=2, drawers=2, doors=0.7)
    if extra == "drawers":
        row_count = sampler.sample_integer(1, 2)
        sections.insert(0, Section("drawers", row_count, 0.15 * row_count))
    elif extra == "doors":
        sections.append(Section("doors", 1, 0.25))
    side = Column(sections)
    if width < 1.3:
        return [side]
    if sampler.sample_bool(0.6):
        return [side] * 2
    return [side, Column([Section("drawers", 3, 0.55), Section("shelves", 3)]), side]


def _sample_bookshelf_layout(
    sampler: ParameterSampler, width: float, height: float
) -> list[Column]:
    row_count = max(2, _count_cells(sampler, height, 0.32, 0.42))
    column_count = min(_count_cells(sampler, width, 0.38, 0.95), 14 // row_count)
    content = sampler.sample_choice(books=3, shelves=2)
    sections = [Section(content, row_count)]
    if row_count > 3 and sampler.sample_bool(0.35):
        lower = Section("doors", 1, 1.7) if sampler.sample_bool(0.7) else Section("drawers", 2, 1.3)
        sections = [lower, Section(content, row_count - 1 - (row_count > 4), 3.3)]
    return [Column(sections)] * column_count


def _sample_night_stand_layout(sampler: ParameterSampler, _: float, height: float) -> list[Column]:
    if height < 0.3 or sampler.sample_bool(0.4):
        return [Column([Section("drawers", _count_cells(sampler, height, 0.16, 0.22))])]
    lower = Section(sampler.sample_choice(shelves=3, doors=1))
    sections = [lower, Section("drawers", 1, sampler.sample_uniform(0.5, 0.8))]
    return [Column(sections[::-1] if sampler.sample_bool(0.25) else sections)]


def _sample_tv_stand_layout(sampler: ParameterSampler, width: float, height: float) -> list[Column]:
    row_count = 1 + (height > 0.33)
    if row_count == 2 and sampler.sample_bool(0.4):
        return [Column([Section("drawers"), Section("shelves", 1, 0.8)])] * (2 + (width > 1.7))
    side = Column([Section("doors") if sampler.sample_bool(0.6) else Section("drawers", row_count)])
    return [side, Column([Section("shelves", row_count)], sampler.sample_uniform(1, 1.9)), side]


LAYOUTS: dict[str, Layout] = {
    "dresser": _sample_dresser_layout,
    "sideboard": _sample_sideboard_layout,
    "wardrobe": _sample_wardrobe_layout,
    "bookshelf": _sample_bookshelf_layout,
    "night stand": _sample_night_stand_layout,
    "tv stand": _sample_tv_stand_layout,
}


def build_cabinet(seed: int, kind: str | None = None) -> FamilyShape:
    """Build a cabinet of `kind`, which is a key of `DIMENSIONS`, or by default of any kind."""
    sampler = ParameterSampler(seed)
    kind = kind or sampler.sample_choice(**dict.fromkeys(DIMENSIONS, 1))
    finish = sample_finish(sampler, sampler.sample_choice(**STYLE_WEIGHTS))
    base = sampler.sample_choice(**BASE_WEIGHTS[finish.style])
    width, depth, height, clearance = (sampler.sample_uniform(*span) for span in DIMENSIONS[kind])
    if kind == "dresser":
        height = min(height, 1.75 - 0.5 * width)
    if base in ("plinth", "bun feet", "bracket feet"):
        clearance = sampler.sample_uniform(0.06, 0.09) + 0.025 * (base == "bracket feet")
    clearance = min(clearance, height - 0.2)

    x, y = width / 2, depth / 2
    top = _build_top(finish, x, y, height)
    carcass_z = clearance, (top[0].bounds[0, 2] + 0.002 if top else height)
    columns = LAYOUTS[kind](sampler, width, carcass_z[1] - clearance)
    contents = {section.content for column in columns for section in column.sections}
    is_open = contents <= {"shelves", "books"}
    has_back = not (is_open and finish.style in ("modern", "industrial") and len(columns) > 1)
    spans = (-x, x), (-y, y), carcass_z
    body = build_carcass(sampler, finish, spans, columns, has_back=has_back)
    parts = {"body": body + top, "base": build_base(base, finish, x, y, clearance)}
    front = "open shelves" if is_open else "doors" if "doors" in contents else "drawers"
    return FamilyShape(parts, {"kind": kind, "style": finish.style, "body": front, "base": base})


build_dresser = partial(build_cabinet, kind="dresser")
build_wardrobe = partial(build_cabinet, kind="wardrobe")
build_bookshelf = partial(build_cabinet, kind="bookshelf")
build_night_stand = partial(build_cabinet, kind="night stand")
build_tv_stand = partial(build_cabinet, kind="tv stand")


def _build_moulding(x: float, y: float, profile: list[tuple[float, float]], material: str) -> Solid:
    """Build a slab from `profile` rows of an overhang beyond (±`x`, ±`y`) and a height."""
    rings = [
        embed_points(build_rectangle(2 * (x + overhang), 2 * (y + overhang), 0.003), "z", z)
        for overhang, z in profile
    ]
    return build_loft(rings, material, 0.003)


def _build_top(finish: Finish, x: float, y: float, z: float) -> list[Solid]:
    """Build the cornice or the overhanging top that ends at `z`, if the style has one."""
    if finish.style == "classic" and z > 1.5:
        profile = [(0.006, z - 0.09), (0.012, z - 0.055), (0.045, z - 0.02), (0.045, z)]
        return [_build_moulding(x, y, profile, finish.body)]
    if finish.style == "classic":
        profile = [(0.005, z - 0.036), (0.022, z - 0.02), (0.022, z)]
        return [_build_moulding(x, y, profile, finish.wood)]
    if finish.style == "rustic":
        return [_build_moulding(x, y, [(0.022, z - 0.036), (0.022, z)], finish.wood)]
    return []


def build_base(base: str, finish: Finish, x: float, y: float, z: float) -> list[Solid]:
    """Build a `base` of `BASE_WEIGHTS` under a carcass that spans ±`x` and ±`y` at height `z`."""
    top = z + 0.003
    if base == "plinth" and finish.style == "modern":
        return [build_box((0.025 - x, x - 0.025), (0.04 - y, y - 0.02), (0, top), finish.body)]
    if base == "plinth":
        return [_build_moulding(x, y, [(0.016, 0), (0.016, z - 0.015), (0.005, top)], finish.body)]
    if base == "bracket feet":
        return _build_bracket_feet(x + 0.008, y + 0.008, top, finish.body)
    if base == "frame":
        return _build_frame(x - 0.02, y - 0.02, top - 0.011, finish.metal)
    if base == "bun feet":
        leg = build_lathe(BUN_PROFILE * (0.04, z), finish.body, (x - 0.045, y - 0.045, 0), bevel=0)
    elif base == "splayed legs":
        head = 0.84 * x - 0.03, y - 0.07, top
        foot = head[0] + 0.24 * z, head[1] + 0.14 * z, 0
        leg = build_rod(foot, head, 0.022, finish.wood, (0.55, 1), has_level_ends=True)
    else:
        taper = 1 if finish.style == "rustic" else 0.6
        leg_x, leg_y = (x - 0.056, x - 0.004), (y - 0.056, y - 0.004)
        leg = build_box(leg_x, leg_y, (0, top), finish.body, taper=taper)
    return mirror_solids(leg, "xy")


def _build_bracket_feet(x: float, y: float, z: float, material: str) -> list[Solid]:
    def build_outline(end: float) -> list[np.ndarray]:
        half = [(end, z), (end, 0), (end - 0.06, 0), (end - 0.075, 0.4 * z), (end - 0.12, 0.6 * z)]
        return list(mirror_outline(half))

    front = build_extrusion(build_outline(x), (y - 0.024, y), material, "y")
    side = build_extrusion(build_outline(y - 0.002), (x - 0.026, x - 0.002), material, "x")
    return [*mirror_solids(front, "y"), *mirror_solids(side)]


def _build_frame(x: float, y: float, z: float, material: str) -> list[Solid]:
    path = [(x, -y, z), (x, y, z), (x, y, 0.011), (x, -y, 0.011)]
    runner = build_sweep(path, (0.026, 0.022), material, is_closed=True)
    rail = build_rod((-x, y, z - 0.002), (x, y, z - 0.002), (0.018, 0.02), material)
    return [*mirror_solids(runner), *mirror_solids(rail, "y")]
