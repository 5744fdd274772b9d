"""Kitchen counters, stoves and fridges."""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from .casework import (
    Column,
    Finish,
    Section,
    Span,
    build_bar_handle,
    build_carcass,
    build_drawer,
    build_framed_panel,
    expand_span,
    sample_finish,
    split_span,
)
from .plumbing import Plan, build_faucet
from .primitives import (
    END_CAP,
    FamilyShape,
    ParameterSampler,
    Solid,
    assign_material,
    build_box,
    build_extrusion,
    build_lathe,
    build_loft,
    mirror_outline,
    mirror_solids,
    rotate_solids,
    translate_solids,
)

PLINTH_HEIGHT = 0.09
SINK_DEPTH = 0.15
WALL_THICKNESS = 0.016
UNIT_SECTIONS = {
    "doors": [Section("doors")],
    "drawers": [Section("drawers", 3)],
    "both": [Section("doors"), Section("drawers", 1, 0.28)],
}


def _build_plinth(x: float, y: float, height: float, material: str) -> Solid:
    return build_box((0.008 - x, x - 0.008), (0.05 - y, y - 0.01), (0, height + 0.003), material)


def build_counter(seed: int) -> FamilyShape:
    """Build a row of base units under a worktop, which may have a sink."""
    sampler = ParameterSampler(seed)
    finish = sample_finish(sampler, sampler.sample_choice(modern=3, classic=2, rustic=1))
    x, y = sampler.sample_uniform(0.2, 1.5), sampler.sample_uniform(0.27, 0.33)
    kind = "sink" if x > 0.35 and sampler.sample_bool(0.35) else "plain"
    if kind == "plain" and x > 0.5 and sampler.sample_bool(0.25):
        kind, y = "island", sampler.sample_uniform(0.38, 0.52)
    top = sampler.sample_uniform(0.86, 0.95)
    z = PLINTH_HEIGHT, top - sampler.sample_uniform(0.025, 0.045)
    material = sampler.sample_choice(stone=3, wood=2.0 * (finish.front != "wood"), plastic=1)
    span_y = -y, y
    worktop = Plan((-x - 0.006, x + 0.006), (-y - 0.03, y + 0.006), 0.005)
    rings = worktop.build_rings([(0, z[1] - 0.002), (0, top - 0.004), (0.004, top)])
    if kind == "sink":
        sink_x = x if x < 0.65 else sampler.sample_uniform(0.3, min(0.42, x - 0.3))
        body = _build_sink_unit(sampler, finish, sink_x, y, z)
        if sink_x < x:
            body += mirror_solids(_build_units(sampler, finish, (sink_x, x), span_y, z))
        tops = _build_sink(sampler, rings, min(sink_x - 0.06, 0.36), y, material)
    else:
        body = _build_units(sampler, finish, (-x, x), span_y, z)
        tops = [build_box(worktop.x, worktop.y, (z[1] - 0.002, top), material, 0.004)]
    body.append(_build_plinth(x, y, PLINTH_HEIGHT, finish.body))
    return FamilyShape({"body": body, "top": tops}, {"kind": kind, "style": finish.style})


def _build_units(
    sampler: ParameterSampler, finish: Finish, x: Span, y: Span, z: Span
) -> list[Solid]:
    count = max(1, round((x[1] - x[0]) / sampler.sample_uniform(0.5, 0.7)))
    names = [sampler.sample_choice(doors=1, drawers=1.2, both=2) for _ in range(count)]
    columns = [
        Column(UNIT_SECTIONS[names[min(index, count - 1 - index)]]) for index in range(count)
    ]
    return build_carcass(sampler, finish, (x, y, z), columns, WALL_THICKNESS)


def _build_sink_unit(
    sampler: ParameterSampler, finish: Finish, x: float, y: float, z: Span
) -> list[Solid]:
    """Build a low carcass under a collar, which has a false drawer and surrounds the sink."""
    collar_z = z[1] - SINK_DEPTH - 0.01, z[1]
    spans = (-x, x), (-y, y), (z[0], collar_z[0])
    carcass = build_carcass(sampler, finish, spans, [Column([Section("doors")])], WALL_THICKNESS)
    profile = [(0, collar_z[0]), (0, z[1]), (0.016, z[1]), (0.016, collar_z[0])]
    rings = Plan((-x, x), (0.018 - y, y), 0.004).build_rings(profile)
    front = build_drawer(finish, (0.012 - x, x - 0.012), 0.004 - y, collar_z)
    return [*carcass, build_loft(rings, finish.body, is_closed=True), *front]


def _build_sink(
    sampler: ParameterSampler, worktop_rings: list[FloatArray], x: float, y: float, material: str
) -> list[Solid]:
    """Build a worktop from `worktop_rings`, with a sink that spans ±`x`, and a faucet."""
    underside, top = worktop_rings[0][0, 2], worktop_rings[-1][0, 2]
    bowl = Plan((-x, x), (0.06 - y, y - 0.13), 0.06)
    exterior = bowl.build_rings([(0, top - SINK_DEPTH - 0.006), (-0.006, underside)])
    rim = bowl.build_rings([(-0.018, top), (-0.016, top + 0.003)])
    interior = bowl.build_bowl_rings(top + 0.003, SINK_DEPTH, 0.04)
    worktop = build_loft(exterior + worktop_rings + rim + interior, material)
    bands = np.asarray(worktop.face_bands)
    is_sink = (bands >= len(exterior + worktop_rings)) | (bands == END_CAP)
    worktop = assign_material(worktop, is_sink, sampler.sample_choice(metal=2, ceramic=1))
    faucet = build_faucet((0, y - 0.07, top), sampler.sample_uniform(0.14, 0.26), 0.19, "metal")
    return [worktop, bowl.build_drain(top + 0.003 - SINK_DEPTH), *faucet]


def build_stove(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(gas=3, electric=2)
    x = sampler.sample_uniform(*((0.24, 0.39) if sampler.sample_bool(0.65) else (0.42, 0.62)))
    y, z = sampler.sample_uniform(0.27, 0.35), sampler.sample_uniform(0.83, 0.93)
    material = sampler.sample_choice(white_paint=3, metal=2.5, dark_metal=1, paint=1)
    front = 0.02 - y
    body = [
        build_box((-x, x), (front, y), (0.05, z - 0.012), material, 0.006),
        _build_plinth(x, y, 0.05, "rubber"),
    ]
    door_bottom, panel_bottom = sampler.sample_uniform(0.19, 0.27), z - 0.13
    door_y = -y - 0.005, front + 0.002
    for door_x in split_span((0.008 - x, x - 0.008), [1] * (1 + (x > 0.4)), 0.008):
        centre, length = sum(door_x) / 2, 0.8 * (door_x[1] - door_x[0])
        body += [
            _build_oven_door(door_x, door_y, (door_bottom, panel_bottom), material),
            build_bar_handle((centre, door_y[0], panel_bottom - 0.04), length, "metal"),
            build_box(door_x, door_y, (0.06, door_bottom - 0.008), material, 0.005),
        ]
    body.append(build_box((0.004 - x, x - 0.004), door_y, (z - 0.122, z - 0.016), material, 0.005))
    knob_material = "metal" if material in ("dark_metal", "paint") else "rubber"
    for knob_x in np.linspace(0.08 - x, x - 0.08, 7 if x > 0.4 else 5):
        origin = knob_x, door_y[0], z - 0.07
        profile = [(0.022, -0.002), (0.017, 0.024)]
        body.append(build_lathe(profile, knob_material, origin, (0, -1, 0), 0, 10))
    top = _build_cooktop(kind, x, y, z)
    if sampler.sample_bool(0.45):
        span_z = z - 0.004, z + sampler.sample_uniform(0.05, 0.16)
        top.append(build_box((-x, x), (y - 0.035, y - 0.002), span_z, material, 0.006))
    return FamilyShape({"body": body, "top": top}, {"kind": kind})


def _build_oven_door(x: Span, y: Span, z: Span, material: str) -> Solid:
    profile = [(0, y[1]), (0, y[0] + 0.004), (0.004, y[0]), (0.075, y[0]), (0.077, y[0] + 0.005)]
    door = build_framed_panel(x, z, profile, material)
    return assign_material(door, np.asarray(door.face_bands) == END_CAP, "tinted_glass")


def _build_cooktop(kind: str, x: float, y: float, z: float) -> list[Solid]:
    material = "metal" if kind == "gas" else "tinted_glass"
    solids = [build_box(expand_span((-x, x), 0.003), (-y - 0.008, y), (z - 0.014, z), material)]
    span_y = 0.02 - y, y - 0.05
    for column_x in split_span((0.025 - x, x - 0.025), [1] * (2 + (x > 0.4)), 0.012):
        centre_x = sum(column_x) / 2
        for row_y, radius in zip(split_span(span_y, (1, 1)), (0.092, 0.072), strict=True):
            origin = centre_x, sum(row_y) / 2, z
            if kind == "gas":
                solids += _build_burner(origin, radius)
            else:
                profile = [(radius, -0.002), (radius - 0.002, 0.002), (radius - 0.008, 0.002)]
                roles = "metal", "metal", "plastic"
                solids.append(build_lathe([*profile, (0, 0.002)], roles, origin, "z", 0, 20))
    return solids


def _build_burner(origin: tuple[float, float, float], radius: float) -> list[Solid]:
    """Build a gas burner and the four-armed pan support around it."""
    z = origin[2]
    profile = [(0.85 * radius, -0.002), (0.45 * radius, 0.005), (0.45 * radius, 0.016)]
    reach = 1.12 * radius
    arch = mirror_outline(
        [
            (reach - 0.01, z + 0.014),
            (reach - 0.01, z - 0.002),
            (reach, z - 0.002),
            (reach, z + 0.027),
        ]
    )
    bar = build_extrusion(arch, (-0.005, 0.005), "rubber", "y", 0)
    crossbar = translate_solids(rotate_solids(bar, "z", np.pi / 2), (0, 0, -0.001))
    support = translate_solids([bar, *crossbar], (*origin[:2], 0))
    return [build_lathe(profile, "dark_metal", origin, "z", 0, 12), *support]


def build_fridge(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    dimensions = {
        "top freezer": ((0.27, 0.4), (1.35, 1.85)),
        "bottom freezer": ((0.27, 0.38), (1.65, 2.05)),
        "side by side": ((0.4, 0.58), (1.7, 2)),
        "french door": ((0.37, 0.52), (1.7, 1.95)),
        "retro": ((0.27, 0.36), (1.1, 1.7)),
        "mini": ((0.23, 0.31), (0.52, 1)),
    }
    kind = sampler.sample_choice(**dict.fromkeys(dimensions, 1))
    x, z = (sampler.sample_uniform(*span) for span in dimensions[kind])
    y = sampler.sample_uniform(0.22, 0.27) + 0.045 * z
    material = sampler.sample_choice(white_paint=3, metal=3, dark_metal=1)
    radius = sampler.sample_uniform(0.008, 0.018)
    if kind == "retro":
        material, radius = sampler.sample_choice(paint=1, accent_paint=1, white_paint=0.5), 0.05
    door_y = -y, 0.04 - y + 1.4 * radius
    body = [
        build_box((-x, x), (door_y[1] + 0.008, y), (0.04, z), material, 0.6 * radius, 4),
        build_box((0.03 - x, x - 0.03), (0.02 - y, y - 0.03), (0, z - 0.04), "rubber"),
    ]
    fraction = sampler.sample_uniform(0.27, 0.38)
    weights = {
        "top freezer": (1 - fraction, fraction),
        "bottom freezer": (fraction, 1 - fraction),
        "french door": (fraction, 1 - fraction),
    }.get(kind, (1,))
    for index, door_z in enumerate(split_span((0.055, z - 0.002), weights, 0.01)):
        is_drawer = kind == "french door" and index == 0
        is_pair = kind in ("side by side", "french door") and not is_drawer
        door_x = (0.004 if is_pair else 0.002 - x), x - 0.002
        door = [build_box(door_x, door_y, door_z, material, radius, 4)]
        length = min(0.6, 0.45 * (door_z[1] - door_z[0]))
        if is_drawer:
            door.append(build_bar_handle((0, -y, door_z[1] - 0.07), 1.6 * x, "metal"))
        else:
            handle_z = np.clip(1.1, *expand_span(door_z, -0.07 - length / 2))
            centre = door_x[0] + 0.03 + radius, -y, handle_z
            door.append(build_bar_handle(centre, length, "metal", is_vertical=True))
        body += mirror_solids(door) if is_pair else door
    if kind == "side by side":
        dispenser_x = -0.5 * x - 0.11, -0.5 * x + 0.07
        body.append(build_box(dispenser_x, (-y - 0.004, 0.004 - y), (1, 1.32), "tinted_glass"))
    return FamilyShape({"body": body}, {"kind": kind})
