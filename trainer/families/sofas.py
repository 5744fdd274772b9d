"""Sofas, with the parts "seat", "legs", "back" and "arms". A sectional is not symmetric."""

from itertools import pairwise

import numpy as np

from .chairs.arms import build_arms
from .chairs.backs import build_back
from .chairs.design import SeatingDesign, sample_cover_material
from .chairs.legs import build_legs
from .chairs.upholstery import (
    PADDED_ARMS,
    build_back_cushions,
    build_padded_arms,
    build_seat_cushion,
    build_upholstered_back,
    build_upholstered_seat,
    compute_cushion_intervals,
    compute_deck_height,
)
from .primitives import (
    FamilyShape,
    ParameterSampler,
    Parts,
    Solid,
    build_box,
    build_cushion,
    build_lathe,
    mirror_solids,
    rotate_solids,
    scale_solids,
    translate_solids,
)

# By kind: the weight, and the ranges of the half width, the half depth and the back's height.
KINDS = {
    "loveseat": (2, (0.62, 0.78), (0.37, 0.45), (0.3, 0.52)),
    "two seater": (2, (0.8, 0.98), (0.4, 0.5), (0.28, 0.48)),
    "three seater": (3, (1.0, 1.3), (0.41, 0.52), (0.28, 0.48)),
    "chesterfield": (1.3, (0.85, 1.15), (0.42, 0.48), (0.28, 0.36)),
    "sectional": (1.6, (1.1, 1.5), (0.43, 0.52), (0.28, 0.44)),
    "settee": (1.4, (0.6, 1.0), (0.33, 0.39), (0.36, 0.48)),
    "daybed": (1, (0.95, 1.08), (0.4, 0.5), (0.2, 0.3)),
}


def build_sofa(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(**{name: row[0] for name, row in KINDS.items()})
    design = _sample_design(sampler, kind)
    if kind == "settee":
        parts = _build_wooden_parts(sampler, design)
    else:
        parts = _build_upholstered_parts(sampler, design)
    if kind == "sectional":
        parts = _add_chaise(sampler, design, parts)
    tags = {
        "kind": kind,
        "style": _classify_style(design),
        "legs": design.legs,
        "back": design.back,
        "arms": design.arms,
    }
    return FamilyShape(parts, tags)


def _sample_part_kinds(sampler: ParameterSampler, kind: str) -> tuple[str, str, str]:
    """Return the kinds of the legs, the back and the arms."""
    sample_choice = sampler.sample_choice
    if kind == "settee":
        return sample_choice(tapered=2, straight=1), sample_choice(slat=2, ladder=1), "wooden"
    if kind == "chesterfield":
        return "bun", "tufted", "rolled"
    arms = sample_choice(track=4, rolled=1.8, sloped=1.3, none=3 if kind == "daybed" else 1.2)
    if arms == "rolled":
        legs = sample_choice(bun=1, turned=1, tapered=1, block=1)
    else:
        legs = sample_choice(block=3, tapered=2, splayed=3 * (kind != "sectional"), sled=1.5)
    if kind == "daybed":
        return legs, "upholstered", arms
    return legs, sample_choice(cushions=5, upholstered=1.2, tufted=1), arms


def _sample_design(sampler: ParameterSampler, kind: str) -> SeatingDesign:
    sample_uniform = sampler.sample_uniform
    legs, back, arms = _sample_part_kinds(sampler, kind)
    x, y, back_height = (sample_uniform(*span) for span in KINDS[kind][1:])
    top = sample_uniform(0.4, 0.48)
    bottom = sample_uniform(0.04, 0.09) if legs in ("bun", "block") else sample_uniform(0.12, 0.22)
    is_chesterfield = kind == "chesterfield"
    is_leather = is_chesterfield and sampler.sample_bool(0.6)
    cover = "leather" if is_leather else sample_cover_material(sampler)
    wood = sampler.sample_choice(wood=1, dark_wood=1)
    has_one_cushion = kind == "daybed" or (x < 0.8 and sampler.sample_bool(0.3))
    arm_height = min(sample_uniform(0.13, 0.28), back_height - 0.08)
    design = SeatingDesign(
        kind,
        "upholstered",
        legs,
        back,
        arms,
        x=x,
        y=y,
        top=top,
        bottom=bottom,
        back_height=back_height,
        back_slope=sample_uniform(0.1, 0.3),
        member_width=sample_uniform(0.045, 0.06),
        frame_material=sampler.sample_choice(metal=1, dark_metal=2) if legs == "sled" else wood,
        surface_material=cover,
        squareness=200,
        arm_height=back_height + 0.01 if is_chesterfield else arm_height,
        padding=sample_uniform(0.08, 0.12) if kind == "daybed" else sample_uniform(0.11, 0.22 * x),
        cushion_count=1 if has_one_cushion else 2 + (x > 0.99),
    )
    if kind == "settee":
        return design._replace(construction="joined", bottom=top - 0.15, padding=0.08)
    return design


def _build_wooden_parts(sampler: ParameterSampler, design: SeatingDesign) -> Parts:
    x, y, deck_z = design.x, design.y, design.bottom + 0.03
    deck = build_box((-x, x), (-y, y), (design.bottom, deck_z), design.frame_material, 0.005)
    # The back and the arms stand on the deck, and the cushions lie between the arms.
    frame = design._replace(
        top=deck_z,
        back_height=design.back_height + 0.08,
        arm_height=0.12 + min(design.arm_height, 0.2),
    )
    interior = design._replace(x=x - design.member_width, bottom=design.top - 0.17)
    cushions = [
        build_seat_cushion(interior, span, -y) for span in compute_cushion_intervals(interior)
    ]
    back_y = frame.compute_back_points(0, 0.3)[1] - 0.048
    back_cushions = build_back_cushions(interior, back_y, design.back_height)
    return {
        "seat": [deck, *cushions],
        "legs": build_legs(sampler, design),
        "back": build_back(sampler, frame) + back_cushions,
        "arms": build_arms(sampler, frame),
    }


def _build_upholstered_parts(sampler: ParameterSampler, design: SeatingDesign) -> Parts:
    has_cushions = design.back == "cushions"
    is_arched = design.back == "upholstered" and design.arms == "rolled"
    arch = sampler.sample_uniform(0.04, 0.1) * is_arched
    back = build_upholstered_back(sampler, design, arch, has_cushions)
    if design.back == "tufted":
        back += _build_channels(design)
    if design.kind == "daybed" or sampler.sample_bool(0.45):
        back += _build_throw_pillows(sampler, design)
    parts = {
        "seat": build_upholstered_seat(design),
        "legs": _build_feet(sampler, design),
        "back": back,
    }
    if design.arms in PADDED_ARMS:
        parts["arms"] = build_padded_arms(sampler, design)
    return parts


def _build_feet(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    x, y, z = design.x - 0.08, design.y - 0.08, design.bottom + 0.004
    material = design.frame_material
    if design.legs == "block":
        foot = build_box((x - 0.06, x + 0.05), (y - 0.03, y + 0.05), (0, z), material, taper=0.85)
    elif design.legs == "bun":
        profile = np.array([(0.028, 0), (0.047, 0.25), (0.05, 0.55), (0.034, 0.82), (0.042, 1)])
        foot = build_lathe(profile * (1, z), material, (x, y, 0), bevel=0, side_count=12)
    elif design.legs == "sled":
        return build_legs(sampler, design._replace(x=x - 0.04, y=y, member_width=0.024))
    else:
        return build_legs(sampler, design._replace(back="none"))
    return mirror_solids(foot, "xy")


def _build_channels(design: SeatingDesign) -> list[Solid]:
    """Build the vertical pads of a channel-tufted back."""
    x = compute_cushion_intervals(design)[-1][1]
    y = design.y - design.padding
    z = design.top - 0.04, design.top + design.back_height - 0.01
    edges = np.linspace(-x, x, min(round(x / 0.1), 9) + 1)
    channels = [
        build_box(span, (y - 0.055, y + 0.04), z, design.surface_material, 0.04, 2)
        for span in pairwise(edges)
    ]
    return rotate_solids(channels, "x", -np.arctan(design.back_slope), (0, y, design.top))


def _build_throw_pillows(sampler: ParameterSampler, design: SeatingDesign) -> list[Solid]:
    size = sampler.sample_uniform(0.34, 0.42)
    roles = {"accent_fabric": 2, "linen": 2, "fabric": 1} | {design.surface_material: 0}
    material = sampler.sample_choice(**roles)
    span = -size / 2, size / 2
    pillow = build_cushion(span, (-0.07, 0.07), (0, 0.92 * size), material, 0.85)
    is_armless = design.arms == "none"
    pillows = rotate_solids(rotate_solids(pillow, "x", -0.38), "z", -0.1 if is_armless else -0.45)
    x = compute_cushion_intervals(design)[-1][1] - (0.65 if is_armless else 0.5) * size
    clearance = {"cushions": 0.11, "tufted": 0.05}.get(design.back, 0)
    y = design.y - design.padding - clearance - (0.08 if is_armless else 0.14)
    return mirror_solids(translate_solids(pillows, (x, y, design.top - 0.03)))


def _add_chaise(sampler: ParameterSampler, design: SeatingDesign, parts: Parts) -> Parts:
    """Extend the seat's last cushion forwards, on the left or the right."""
    low, high = compute_cushion_intervals(design)[-1]
    front_y = -design.y - sampler.sample_uniform(0.5, 0.85)
    z = design.bottom + 0.002, compute_deck_height(design) - 0.002
    base = build_box(
        (low, high - 0.003), (front_y, 0.03 - design.y), z, design.surface_material, 0.016, 2
    )
    seat = [*parts["seat"][:-1], base, build_seat_cushion(design, (low, high), front_y)]
    chaise = design._replace(x=(high - low) / 2)
    feet = [foot for foot in _build_feet(sampler, chaise) if foot.bounds[0, 1] < 0]
    legs = parts["legs"] + translate_solids(feet, ((low + high) / 2, front_y + design.y, 0))
    factors = 1 if sampler.sample_bool(0.5) else -1, 1, 1
    parts = parts | {"seat": seat, "legs": legs}
    return {name: scale_solids(solids, factors) for name, solids in parts.items()}


def _classify_style(design: SeatingDesign) -> str:
    if design.arms == "rolled":
        return "classic"
    styles = {"splayed": "mid century", "tapered": "mid century", "straight": "rustic"}
    return styles.get(design.legs, "modern")
