"""Six kinds of desk, with the parts "top", "base" and "hutch"."""

from .cabinets import build_base
from .casework import Column, Finish, Section, build_carcass, sample_finish
from .primitives import (
    FamilyShape,
    ParameterSampler,
    Solid,
    build_box,
    build_extrusion,
    build_rectangle,
    build_rod,
    build_sweep,
    mirror_solids,
    round_corners,
    translate_solids,
)
from .tables import Base, build_four_legs, build_table_legs

# By kind: the ranges of the width and depth, and the weight of each style.
KINDS: dict[str, tuple[tuple[float, float], tuple[float, float], dict[str, float]]] = {
    "writing": ((0.9, 1.5), (0.48, 0.7), {"classic": 2, "mid century": 2.5, "rustic": 1}),
    "pedestal": ((1.1, 1.6), (0.52, 0.72), {"modern": 2, "mid century": 1, "industrial": 1}),
    "double pedestal": ((1.4, 2), (0.6, 0.88), {"classic": 3, "modern": 1, "mid century": 1}),
    "trestle": ((1.2, 1.8), (0.6, 0.8), {"rustic": 1, "modern": 1.5}),
    "metal frame": ((1, 1.8), (0.52, 0.8), {"industrial": 1}),
    "standing": ((1.1, 1.8), (0.6, 0.8), {"modern": 1}),
}


def build_desk(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    weights = dict.fromkeys(KINDS, 1.0) | {"writing": 2, "pedestal": 1.6, "double pedestal": 1.6}
    kind = sampler.sample_choice(**weights)
    width_range, depth_range, style_weights = KINDS[kind]
    finish = sample_finish(sampler, sampler.sample_choice(**style_weights))
    width, depth = sampler.sample_uniform(*width_range), sampler.sample_uniform(*depth_range)
    height = sampler.sample_uniform(*((0.95, 1.2) if kind == "standing" else (0.72, 0.78)))
    thickness = sampler.sample_uniform(0.022, 0.038)
    is_rounded = kind == "standing" or finish.style == "mid century"
    plan = build_rectangle(width, depth, *((0.035, 4) if is_rounded else (0.006, 1)))
    top_material = finish.wood if sampler.sample_bool(0.7) else finish.front
    top = build_extrusion(plan, (height - thickness, height), top_material, bevel=0.005)

    x, y, z = width / 2 - 0.02, depth / 2 - 0.02, height - thickness + 0.002
    builders = {
        "writing": _build_writing_base,
        "pedestal": _build_single_pedestal,
        "double pedestal": _build_double_pedestal,
        "trestle": _build_trestles,
        "metal frame": _build_metal_frame,
        "standing": _build_lifting_columns,
    }
    base, solids = builders[kind](sampler, finish, Base(x, y, z, 0.052, finish.body, False))
    parts = {"top": [top], "base": solids}
    hutch = "none"
    if kind not in ("standing", "trestle"):
        hutch = sampler.sample_choice(none=7, low=1.4, tall=1.6)
    if hutch != "none":
        parts["hutch"] = _build_hutch(sampler, finish, hutch, x - 0.01, y, height - 0.002)
    return FamilyShape(parts, {"kind": kind, "style": finish.style, "base": base, "hutch": hutch})


def _build_drawer_row(
    sampler: ParameterSampler, finish: Finish, x: float, y: float, top: float
) -> list[Solid]:
    """Build a carcass of shallow drawers that spans ±`x` and ±`y` below the height `top`."""
    drawer = Column([Section("drawers")])
    columns = [drawer] * 2
    if x > 0.5 and sampler.sample_bool(0.6):
        content = sampler.sample_choice(drawers=2, shelves=float(finish.panel == "flat"))
        columns = [drawer, Column([Section(content)], sampler.sample_uniform(1, 1.8)), drawer]
    bottom = top - sampler.sample_uniform(0.115, 0.135)
    return build_carcass(sampler, finish, ((-x, x), (-y, y), (bottom, top)), columns, 0.016)


def _build_writing_base(
    sampler: ParameterSampler, finish: Finish, base: Base
) -> tuple[str, list[Solid]]:
    x, y = base.x - 0.03, base.y - 0.03
    if finish.style == "mid century":
        drawers = _build_drawer_row(sampler, finish, base.x, base.y, base.z)
        leg_base = base._replace(x=x - 0.02, y=y, z=drawers[0].bounds[0, 2] + 0.002)
        return "splayed legs", drawers + build_table_legs(sampler, "splayed", leg_base)
    is_turned = finish.style == "classic" and sampler.sample_bool(0.6)
    drawers = _build_drawer_row(sampler, finish, x - 0.022, y + 0.02, base.z)
    legs = build_four_legs(sampler, base._replace(x=x, y=y), drawers[0].bounds[0, 2], is_turned)
    return "turned legs" if is_turned else "straight legs", drawers + legs


def _build_pedestal(
    sampler: ParameterSampler, finish: Finish, base: Base, width: float
) -> list[Solid]:
    """Build a chest of `width` under the +X end of the top."""
    support = {"mid century": "splayed legs", "industrial": "frame"}.get(finish.style, "plinth")
    clearance = 0.07 if support == "plinth" else sampler.sample_uniform(0.16, 0.34)
    sections = [Section("drawers", 2 if clearance > 0.24 else sampler.sample_integer(3, 4))]
    if support == "plinth" and sampler.sample_bool(0.35):
        sections = [Section(sampler.sample_choice(doors=2, shelves=1)), Section("drawers", 1, 0.3)]
    spans = (base.x - width, base.x), (-base.y, base.y), (clearance, base.z)
    chest = build_carcass(sampler, finish, spans, [Column(sections)])
    feet = build_base(support, finish, width / 2, base.y, clearance)
    return chest + translate_solids(feet, (base.x - width / 2, 0, 0))


def _build_modesty_panel(sampler: ParameterSampler, base: Base, left: float, right: float) -> Solid:
    span_z = sampler.sample_uniform(0.36, 0.6), base.z
    return build_box((left, right), (base.y - 0.06, base.y - 0.042), span_z, base.wood)


def _build_single_pedestal(
    sampler: ParameterSampler, finish: Finish, base: Base
) -> tuple[str, list[Solid]]:
    x, y, z = base[:3]
    width = sampler.sample_uniform(0.36, 0.46)
    solids = _build_pedestal(sampler, finish, base, width)
    if finish.style == "modern":
        solids.append(build_box((-x, 0.028 - x), (-y, y), (0, z), finish.body))
        solids.append(_build_modesty_panel(sampler, base, 0.02 - x, x - width + 0.005))
    elif finish.style == "industrial":
        solids.append(_build_end_frame(0.02 - x, y - 0.02, z))
    else:
        foot, head = (0.03 - x, y - 0.02, 0), (0.11 - x, y - 0.08, z)
        leg = build_rod(foot, head, 0.024, finish.wood, (0.5, 1), has_level_ends=True)
        rail = build_box((0.095 - x, 0.115 - x), (0.08 - y, y - 0.08), (z - 0.06, z), finish.wood)
        solids += [*mirror_solids(leg, "y"), rail]
    return "pedestal", solids


def _build_double_pedestal(
    sampler: ParameterSampler, finish: Finish, base: Base
) -> tuple[str, list[Solid]]:
    width = min(sampler.sample_uniform(0.38, 0.52), base.x - 0.3)
    solids = mirror_solids(_build_pedestal(sampler, finish, base, width))
    x, y = base.x - width + 0.004, base.y - 0.008
    if sampler.sample_bool(0.6):
        spans = (-x, x), (-y, y - 0.056), (base.z - 0.115, base.z)
        solids += build_carcass(sampler, finish, spans, [Column([Section("drawers")])], 0.016)
    return "two pedestals", [*solids, _build_modesty_panel(sampler, base, -x, x)]


def _build_trestles(
    sampler: ParameterSampler, finish: Finish, base: Base
) -> tuple[str, list[Solid]]:
    if finish.style == "rustic":
        legs = sampler.sample_choice(crossed=1, trestle=1)
        solids = build_table_legs(sampler, legs, base._replace(x=1.08 * base.x, leg_width=0.065))
        return "crossed legs" if legs == "crossed" else "trestles", solids
    material = sampler.sample_choice(**{finish.wood: 2}, white_paint=1, dark_metal=1)
    spread = sampler.sample_uniform(0.11, 0.18)
    x, y, z = base.x - spread - 0.03, base.y - 0.06, base.z
    foot, head = (spread, y, 0), (0.022, y, z - 0.004)
    leg = build_rod(foot, head, (0.036, 0.04), material, has_level_ends=True)
    fraction = sampler.sample_uniform(0.2, 0.4)
    shelf_x, shelf_z = spread + fraction * (0.022 - spread), fraction * z
    trestle = [
        *mirror_solids(leg, "xy"),
        build_box((-0.03, 0.03), (-y - 0.04, y + 0.04), (z - 0.06, z), material),
        build_box((-shelf_x, shelf_x), (-y - 0.01, y + 0.01), (shelf_z, shelf_z + 0.022), material),
    ]
    return "sawhorses", mirror_solids(translate_solids(trestle, (x, 0, 0)))


def _build_end_frame(x: float, y: float, z: float) -> Solid:
    path = [(x, -y, z - 0.0125), (x, y, z - 0.0125), (x, y, 0.0125), (x, -y, 0.0125)]
    return build_sweep(path, (0.04, 0.025), "dark_metal", is_closed=True)


def _build_metal_frame(
    sampler: ParameterSampler, finish: Finish, base: Base
) -> tuple[str, list[Solid]]:
    x, y, z = base.x - 0.02, base.y - 0.015, base.z
    solids = mirror_solids(_build_end_frame(x, y, z))
    has_drawers = sampler.sample_bool(0.5)
    if has_drawers:
        solids += _build_drawer_row(sampler, finish, x - 0.016, y + 0.005, z)
    rail_z = sampler.sample_uniform(0.15, 0.45)
    if has_drawers or sampler.sample_bool(0.4):
        solids.append(build_rod((-x, y, rail_z), (x, y, rail_z), (0.03, 0.018), "dark_metal"))
    else:
        start, end = (x, y, rail_z), (0.25 * x, y, z - 0.002)
        solids += mirror_solids(build_rod(start, end, 0.009, "dark_metal"))
    return "metal frame", solids


def _build_lifting_columns(
    sampler: ParameterSampler, _: Finish, base: Base
) -> tuple[str, list[Solid]]:
    material = sampler.sample_choice(dark_metal=2, white_paint=1.5, metal=1)
    x, y, z = base.x - sampler.sample_uniform(0.08, 0.2), base.y - 0.02, base.z
    column_y = sampler.sample_uniform(0, 0.4) * y
    outline = [(-y, 0), (y, 0), (y, 0.02), (column_y + 0.06, 0.04), (column_y - 0.06, 0.04)]
    outline.append((-y, 0.02))
    foot_outline = round_corners(outline, 0.004, 1, is_closed=True)
    leg = [
        build_extrusion(foot_outline, (x - 0.042, x + 0.042), material, "x"),
        build_box((x - 0.02, x + 0.02), (-0.85 * y, 0.85 * y), (z - 0.028, z), material),
    ]
    for stage in range(3):
        half = 0.034 - 0.005 * stage
        span_y = column_y - half - 0.014, column_y + half + 0.014
        span_z = 0.035 + stage * (z - 0.045) / 3, 0.04 + (stage + 1) * (z - 0.045) / 3
        leg.append(build_box((x - half, x + half), span_y, span_z, material, 0.005))
    beam = build_box((-x, x), (column_y - 0.025, column_y + 0.025), (z - 0.05, z), material)
    return "lifting columns", [*mirror_solids(leg), beam]


def _build_hutch(
    sampler: ParameterSampler, finish: Finish, hutch: str, x: float, y: float, z: float
) -> list[Solid]:
    span_y = y - sampler.sample_uniform(0.2, 0.28), y
    centre_width = sampler.sample_uniform(1.2, 2.2)
    if hutch == "low":
        row_count = sampler.sample_integer(1, 2)
        side = Column([Section("drawers", row_count)])
        columns = [side, Column([Section("shelves", row_count)], centre_width), side]
        spans = (-x, x), span_y, (z, z + 0.05 + 0.1 * row_count)
        return build_carcass(sampler, finish, spans, columns, 0.02)
    bottom = z + sampler.sample_uniform(0.34, 0.5)
    side = Column([Section(sampler.sample_choice(doors=2, shelves=1))])
    columns = [side, Column([Section("books")], centre_width), side]
    spans = (-x, x), span_y, (bottom, bottom + sampler.sample_uniform(0.28, 0.45))
    support_y, support_z = (span_y[0] + 0.03, y - 0.003), (z, bottom + 0.015)
    support = build_box((x - 0.03, x - 0.008), support_y, support_z, finish.body)
    back_z = z if finish.panel != "flat" else bottom - 0.08, bottom + 0.004
    back = build_box((0.02 - x, x - 0.02), (y - 0.022, y - 0.008), back_z, finish.body)
    return [*mirror_solids(support), back, *build_carcass(sampler, finish, spans, columns)]
