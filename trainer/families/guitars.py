"""Upright acoustic and electric guitars, with the parts "body", "neck" and "head"."""

from typing import NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.geometry.mesh import normalise_vectors

from .primitives import (
    FamilyShape,
    ParameterSampler,
    Solid,
    assign_material,
    build_box,
    build_ellipse,
    build_extrusion,
    build_lathe,
    build_loft,
    build_rod,
    build_sweep,
    embed_points,
    interpolate_spline,
    mirror_outline,
    place_on_floor,
    rotate_solids,
    round_corners,
    simplify_path,
    translate_solids,
)

# By kind: the ranges of the body's length, width over length and depth, and of the scale length.
DIMENSIONS = {
    "acoustic": ((0.47, 0.54), (0.72, 0.86), (0.095, 0.13), (0.63, 0.66)),
    "classical": ((0.45, 0.5), (0.68, 0.78), (0.085, 0.105), (0.62, 0.66)),
    "ukulele": ((0.24, 0.31), (0.66, 0.8), (0.055, 0.075), (0.35, 0.44)),
    "electric": ((0.39, 0.46), (0.72, 0.9), (0.04, 0.056), (0.62, 0.66)),
    "bass": ((0.42, 0.47), (0.7, 0.8), (0.04, 0.048), (0.8, 0.88)),
}
# One side of a body from the tail to the neck: rows of x in half widths and z in body lengths.
LOWER_BOUT = (0.6, 0.04), (0.97, 0.2), (0.93, 0.42), (0.66, 0.61)
OUTLINES = {
    "plain": (*LOWER_BOUT, (0.73, 0.79), (0.67, 0.92), (0.42, 0.985), (0.16, 1)),
    "scoop": (*LOWER_BOUT, (0.73, 0.78), (0.64, 0.9), (0.33, 0.89), (0.16, 1)),
    "short horn": (*LOWER_BOUT, (0.72, 0.82), (0.58, 0.93), (0.36, 0.82), (0.16, 0.87)),
    "long horn": (*LOWER_BOUT, (0.76, 0.91), (0.58, 1.07), (0.39, 0.89), (0.16, 0.91)),
}
V_OUTLINE = (0, 0.2), (1.08, -0.24), (1.25, -0.1), (0.28, 0.96)
STRING_Y = -0.0135
STRING_SECTION = build_ellipse(0.0007, side_count=4)
FRET_COUNT = 20


class Layout(NamedTuple):
    """The dimensions that the parts share. The body's front is at y = 0."""

    length: float
    half_width: float
    depth: float
    bridge_z: float
    nut_z: float
    nut_half_width: float
    string_count: int
    is_electric: bool
    neck_material: str
    metal: str


def build_guitar(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(acoustic=3, classical=1.3, ukulele=1.2, electric=5, bass=1.7)
    length, aspect, depth, scale_length = (sampler.sample_uniform(*s) for s in DIMENSIONS[kind])
    is_electric = kind in ("electric", "bass")
    if is_electric:
        body = sampler.sample_choice(single=2, double=3, v=1.3 * (kind == "electric"))
    else:
        body = sampler.sample_choice(plain=3, single=2 * (kind == "acoustic"))
    bridge_fraction = 0.33 if not is_electric or body == "v" else 0.14 if kind == "bass" else 0.27
    bridge_z = length * (bridge_fraction + sampler.sample_uniform(-0.02, 0.02))
    layout = Layout(
        length,
        half_width=aspect * length / 2,
        depth=depth,
        bridge_z=bridge_z,
        nut_z=bridge_z + scale_length,
        nut_half_width={"classical": 0.026, "ukulele": 0.018}.get(kind, 0.022),
        string_count=4 if kind in ("ukulele", "bass") else 6,
        is_electric=is_electric,
        neck_material=sampler.sample_choice(wood=3 if is_electric else 1, dark_wood=1.5),
        metal=sampler.sample_choice(metal=3, brass=1),
    )
    outline = _sample_outline(sampler, layout, body)
    is_inline = is_electric and body != "v" and sampler.sample_bool(0.6)
    build_body = _build_solid_body if is_electric else _build_hollow_body
    parts = {
        "body": build_body(sampler, layout, outline),
        "neck": _build_neck(layout),
        "head": _build_head(sampler, layout, is_inline),
    }
    tags = {
        "kind": kind,
        "body": f"{body} cutaway" if body in ("single", "double") else body,
        "head": "inline" if is_inline else "symmetric",
    }
    return place_on_floor(FamilyShape(parts, tags))


def _sample_outline(sampler: ParameterSampler, layout: Layout, body: str) -> FloatArray:
    """Return the body's anticlockwise (x, z) outline, with the treble side at +X."""
    size = np.array([layout.half_width, layout.length])
    if body == "v":
        corners = mirror_outline(V_OUTLINE * size)
        return round_corners(corners, sampler.sample_uniform(0.014, 0.028), is_closed=True)
    names = "plain", "plain"
    if body == "single":
        names = "short horn" if layout.is_electric else "scoop", "plain"
    elif body == "double":
        names = "short horn", "long horn" if sampler.sample_bool(0.7) else "short horn"
    sides = np.array([OUTLINES[name] for name in names])
    sides[:, 3, 0] *= sampler.sample_uniform(0.88, 1.1)
    sides[:, 3:6, 0] *= sampler.sample_uniform(0.93, 1.12)
    sides[:, 0, 0] *= sampler.sample_uniform(0.95, 1.12)
    knots = np.concatenate([[(0, 0)], sides[0], sides[1, ::-1] * (-1, 1)]) * size
    outline = interpolate_spline(knots, 4, is_closed=True)
    if layout.is_electric and sampler.sample_bool(0.35):
        outline[:, 1] -= sampler.sample_uniform(0.08, 0.25) * outline[:, 0]
    return outline


def _build_hollow_body(
    sampler: ParameterSampler, layout: Layout, outline: FloatArray
) -> list[Solid]:
    """Build one loft from the bottom of the sound hole, over the soundboard, to the back."""
    length, depth, bridge_z = layout.length, layout.depth, layout.bridge_z
    centre = np.array([0, 0.66 * length])
    radius = sampler.sample_uniform(0.085, 0.1) * length
    directions = normalise_vectors(outline - centre)
    edge = outline - 0.004 * directions
    sections = [
        (centre + radius * directions, 0.012),
        (centre + radius * directions, 0),
        (centre + 1.22 * radius * directions, 0),
        (edge, 0),
        (outline, 0.004),
        (outline, depth - 0.004),
        (edge, depth),
    ]
    side = sampler.sample_choice(dark_wood=3, leather=1)
    top = sampler.sample_choice(wood=6, leather=1, accent_paint=0.7, paint=0.7)
    body = build_loft([embed_points(ring, "y", y) for ring, y in sections], "rubber")
    for band, material in enumerate(["dark_wood", top, "linen", side, "linen"], 1):
        body = assign_material(body, np.equal(body.face_bands, band), material)
    body = assign_material(body, body.face_normals[:, 1] > 0.99, side)
    half = 0.16 * length
    plate_z = bridge_z - 0.05 * length, bridge_z + 0.02 * length
    saddle_x = 1.5 * layout.nut_half_width
    return [
        body,
        build_box((-half, half), (-0.007, 0.002), plate_z, "dark_wood"),
        _build_string_support(saddle_x, -0.005, bridge_z, "linen"),
    ]


def _build_string_support(half_width: float, base_y: float, z: float, material: str) -> Solid:
    """Build a saddle or nut from `base_y` to the strings."""
    span_z = z - 0.003, z + 0.003
    return build_box((-half_width, half_width), (STRING_Y, base_y), span_z, material, bevel=0)


def _build_solid_body(
    sampler: ParameterSampler, layout: Layout, outline: FloatArray
) -> list[Solid]:
    length, bridge_z, metal = layout.length, layout.bridge_z, layout.metal
    finish = sampler.sample_choice(paint=3, accent_paint=3, white_paint=1, plastic=1.5, wood=1)
    rings = [embed_points(outline, "y", y) for y in (0, layout.depth)]
    solids = [
        build_loft(rings, finish, 0.008, 2),
        build_box((-0.042, 0.042), (-0.008, 0.002), (bridge_z - 0.022, bridge_z + 0.01), metal),
        _build_string_support(0.034, -0.005, bridge_z, metal),
    ]
    if sampler.sample_bool(0.7):
        corners = [(-0.046, 0.42), (0.055, 0.4), (0.088, 0.45), (0.05, 0.78), (-0.046, 0.78)]
        guard = round_corners(np.array(corners) * (1, length), 0.025, 3, is_closed=True)
        material = "plastic" if finish == "white_paint" else "white_paint"
        solids.append(build_extrusion(guard, (-0.002, 0.002), material, "y", bevel=0))
    pickup_count = sampler.sample_integer(2, 3)
    half = 0.018 if pickup_count == 2 else 0.009
    cover = sampler.sample_choice(rubber=2, **{metal: 1})
    for z in np.linspace(bridge_z + 0.048, 0.69 * length, pickup_count):
        solids.append(build_box((-0.037, 0.037), (-0.009, 0.003), (z - half, z + half), cover))
    knob = [(0.012, 0.002), (0.012, -0.004), (0.009, -0.006), (0.008, -0.015)]
    for index in range(sampler.sample_integer(2, 3)):
        origin = 0.068 + 0.017 * index, 0, 0.35 * length - 0.036 * index
        solids.append(build_lathe(knob, metal, origin, "y", bevel=0))
    return solids


def _build_neck(layout: Layout) -> list[Solid]:
    """Build the shaft with its heel, the fretboard and the strings from the bridge to the nut."""
    length, bridge_z, nut_z = layout.length, layout.bridge_z, layout.nut_z

    def compute_half_width(z: float) -> float:
        return layout.nut_half_width * (1 + 0.5 * (nut_z - z) / (nut_z - bridge_z))

    start_z = 0.76 * length
    if layout.is_electric:
        depths = [(start_z + 0.004, 0.03), (0.95 * length, 0.03), (1.03 * length, 0.022)]
    else:
        heel = 0.85 * layout.depth
        depths = [(0.985 * length, heel), (1.03 * length, heel), (1.07 * length, 0.4 * heel)]
        depths.append((1.16 * length, 0.02))
    section = mirror_outline([(1, 0), (0.92, 0.45), (0.62, 0.82), (0.24, 1)])
    shaft = [
        embed_points(section * (compute_half_width(z), depth) - (0, 0.002), "z", z)
        for z, depth in [*depths, (nut_z, 0.018)]
    ]
    frets = bridge_z + (nut_z - bridge_z) * 2 ** (-np.arange(FRET_COUNT, 0, -1) / 12)
    levels = np.add.outer(frets[frets > start_z + 0.004], (-0.0013, 0.0013)).ravel()
    section = mirror_outline([(1, -0.002), (0.98, -0.01)])
    rings = [
        embed_points(section * (compute_half_width(z), 1), "z", z)
        for z in [start_z, *levels, nut_z]
    ]
    board = build_loft(rings, "dark_wood")
    is_fret = (np.mod(np.asarray(board.face_bands), 2) == 1) & (board.face_normals[:, 1] < -0.9)
    strings = [
        build_rod(
            (offset * compute_half_width(bridge_z), STRING_Y, bridge_z),
            (offset * layout.nut_half_width, STRING_Y, nut_z - 0.001),
            STRING_SECTION,
            "metal",
            bevel=0,
        )
        for offset in np.linspace(-0.8, 0.8, layout.string_count)
    ]
    nut = _build_string_support(layout.nut_half_width + 0.001, -0.004, nut_z, "linen")
    shaft_solid = build_loft(shaft, layout.neck_material)
    return [shaft_solid, assign_material(board, is_fret, "metal"), nut, *strings]


def _build_head(sampler: ParameterSampler, layout: Layout, is_inline: bool) -> list[Solid]:
    """Build the headstock, with a post, a key and the end of a string for each tuner."""
    half, count = layout.nut_half_width, layout.string_count
    length = sampler.sample_uniform(0.85, 1.1) * (0.05 + 0.18 * (layout.nut_z - layout.bridge_z))
    if is_inline:
        tip = sampler.sample_uniform(0.03, 0.05)
        corners = [(0.05, 0.3), (0.034, 0.68), (tip + 0.012, 0.84), (tip, 1.06), (0, 1.08)]
        corners = [(half, -0.03), (half, 0.08), *corners, (-0.036, 0.2), (-half, 0.08)]
        outline = np.array([*corners, (-half, -0.03)]) * (1, length)
        posts = np.linspace((-0.02, 0.26 * length), (0.008, 0.94 * length), count)
        sides = np.full(count, -1)
    else:
        lower, upper = half * sampler.sample_uniform(1.5, 1.75), half * 1.5
        upper *= sampler.sample_uniform(0.85, 1.35)
        crown = sampler.sample_uniform(0.97, 1.12)
        corners = [(half, -0.03), (half, 0.06), (lower, 0.24), (upper, 1), (0, crown)]
        outline = mirror_outline(np.array(corners) * (1, length))
        column = np.linspace((lower, 0.34 * length), (upper, 0.82 * length), count // 2)
        column[:, 0] -= 0.012
        posts = np.concatenate([column * (-1, 1), column[::-1]])
        sides = np.repeat([-1, 1], count // 2)
    outline = round_corners(outline, np.where(outline[:, 1] > 0, 0.014, 0), 2, is_closed=True)
    outline = simplify_path(outline, 1e-4)
    plate = build_loft(
        [embed_points(outline, "y", y) for y in (0, 0.015)], layout.neck_material, 0.002
    )
    solids = [plate]
    key_section = build_ellipse(0.008, 0.003, 6)
    for (x, z), side, offset in zip(posts, sides, np.linspace(-0.8, 0.8, count), strict=True):
        post = [(0.0055, 0.002), (0.003, -0.004), (0.003, -0.01)]
        key = (x, 0.008, z), (x + side * 0.04, 0.008, z)
        string = (offset * half, STRING_Y, 0.001), (x, -0.007, z)
        solids += [
            build_lathe(post, layout.metal, (x, 0, z), "y", bevel=0, side_count=6),
            build_rod(
                *key, key_section, layout.metal, (0.3, 0.3, 0.3, 0.3, 1, 1, 0.6), 0, (0, 0, 1)
            ),
            build_sweep(string, STRING_SECTION, "metal", bevel=0),
        ]
    angle = 0 if is_inline else -sampler.sample_uniform(0.15, 0.28)
    return translate_solids(
        rotate_solids(solids, "x", angle, (0, STRING_Y, 0)), (0, 0, layout.nut_z)
    )
