"""The construction, dimensions and materials that the parts of one piece of seating share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import ParameterSampler

Weights = dict[str, float]
Range = tuple[float, float]

# By kind, then by construction: the weights of the constructions, legs, backs and arms.
CONSTRUCTIONS: dict[str, Weights] = {
    "dining": {"joined": 5, "windsor": 1.2, "tubular": 2.6, "moulded": 2.2},
    "office": {"swivel": 5, "moulded": 0.6},
    "armchair": {"upholstered": 3, "tub": 1.4},
    "lounge": {"joined": 2, "tubular": 2, "moulded": 1, "swivel": 0.8},
    "stool": {"joined": 1, "windsor": 2, "swivel": 0.5},
    "bar stool": {"joined": 1.5, "windsor": 1.5, "moulded": 1.2, "swivel": 1.2},
    "bench": {"joined": 3, "tubular": 1},
}
LEGS: dict[str, Weights] = {
    "joined": {"straight": 3, "tapered": 3.5, "turned": 1.3, "cabriole": 1},
    "windsor": {"splayed": 1},
    "tubular": {"bent tube": 3, "sled": 2, "cantilever": 2.5, "folding": 0.8},
    "moulded": {"splayed": 3.5, "bent tube": 2.5, "sled": 1.5, "pedestal": 1, "star": 1},
    "swivel": {"pedestal": 1, "star": 1},
    "upholstered": {"tapered": 4, "splayed": 2, "turned": 1.2, "straight": 2, "star": 0.6},
    "tub": {"splayed": 3, "tapered": 2, "star": 1.5, "pedestal": 0.6},
}
BACKS: dict[str, Weights] = {
    "joined": {"ladder": 2, "slat": 2, "cross": 1, "splat": 1, "panel": 2, "oval": 1, "padded": 4},
    "windsor": {"spindle": 2, "hoop": 1.5, "panel": 1},
    "tubular": {"panel": 3, "padded": 2, "ribbed": 0.7},
    "moulded": {"shell": 3, "tub": 1.3},
    "swivel": {"floating": 3, "padded": 3, "ribbed": 1.5},
    "upholstered": {"upholstered": 3, "wing": 0.7},
    "tub": {"tub": 1},
}
ARMS: dict[str, Weights] = {
    "joined": {"none": 7, "wooden": 2.5},
    "windsor": {"none": 7, "wooden": 2},
    "tubular": {"none": 5, "bent tube": 3, "loop": 1},
    "moulded": {"none": 1},
    "swivel": {"none": 2, "loop": 4, "adjustable": 3, "bent tube": 1},
    "upholstered": {"track": 4, "rolled": 2, "sloped": 2},
    "tub": {"none": 1},
}
# By kind: the ranges of the seat's half width, half depth and height, and of the back's height
# above the seat and its slope.
DIMENSIONS: dict[str, tuple[Range, ...]] = {
    "dining": ((0.19, 0.26), (0.19, 0.26), (0.42, 0.49), (0.3, 0.56), (0.04, 0.27)),
    "office": ((0.22, 0.28), (0.21, 0.27), (0.42, 0.54), (0.4, 0.74), (0.06, 0.28)),
    "armchair": ((0.31, 0.46), (0.3, 0.41), (0.39, 0.48), (0.28, 0.6), (0.06, 0.3)),
    "lounge": ((0.25, 0.34), (0.25, 0.34), (0.33, 0.42), (0.38, 0.66), (0.28, 0.6)),
    "stool": ((0.15, 0.22), (0.15, 0.18), (0.4, 0.52), (0, 0), (0, 0)),
    "bar stool": ((0.17, 0.22), (0.17, 0.2), (0.64, 0.8), (0.2, 0.36), (0.05, 0.2)),
    "bench": ((0.5, 0.8), (0.17, 0.23), (0.42, 0.48), (0.34, 0.46), (0.1, 0.25)),
}
# By construction: the ranges of the seat's squareness and of the width of a frame member.
SECTIONS: dict[str, tuple[Range, Range]] = {
    "joined": ((12, 30), (0.032, 0.052)),
    "windsor": ((2.8, 4.5), (0.032, 0.042)),
    "tubular": ((6, 18), (0.02, 0.028)),
    "moulded": ((3, 4), (0.018, 0.024)),
    "swivel": ((4, 12), (0.022, 0.028)),
    "upholstered": ((30, 30), (0.045, 0.065)),
    "tub": ((2.6, 4), (0.035, 0.05)),
}
BACKLESS_PROBABILITIES = {"stool": 1.0, "bar stool": 0.45, "bench": 0.55}


class SeatingDesign(NamedTuple):
    """The parameters of a chair or sofa. Lengths are metres.

    Attributes:
        x: Half the seat's width at the front. `y` is half its depth.
        top: The height of the seat's upper surface. `bottom` is that of its underside.
        squareness: The exponent of the superellipse of the seat's plan.
        rear_ratio: The seat's width at the rear, relative to the front.
        back_height: The height of the back above `top`.
        back_slope: The back's displacement along Y per unit of height.
        back_concavity: The displacement along Y of the back's middle from its sides.
        back_flare: The relative gain in width from the back's bottom to its top.
        arm_height: The height of the arms above `top`.
        member_width: The width of a leg or post.
        padding: The thickness of upholstered arms and backs.
        cushion_count: The number of cushions across an upholstered seat.
    """

    kind: str
    construction: str
    legs: str
    back: str
    arms: str
    x: float
    y: float
    top: float
    bottom: float
    back_height: float
    back_slope: float
    member_width: float
    frame_material: str
    surface_material: str
    squareness: float = 30
    rear_ratio: float = 1
    back_concavity: float = 0
    back_flare: float = 0
    arm_height: float = 0.2
    padding: float = 0.15
    cushion_count: int = 1

    @property
    def is_padded(self) -> bool:
        return self.surface_material in ("fabric", "accent_fabric", "linen", "leather")

    @property
    def corner(self) -> tuple[float, float, float]:
        """The x of the front and rear posts' centres, and their distance from y = 0."""
        factor = 0.5 ** (1 / self.squareness)
        inset = 0.5 * self.member_width + 0.003
        x = factor * self.x
        return x - inset, x * self.rear_ratio - inset, factor * self.y - inset

    def compute_back_points(self, u: ArrayLike, v: ArrayLike) -> FloatArray:
        """Return (3, ...) points of the back: `u` is ±1 at the posts, and `v` 0 to 1 upwards."""
        u, v = np.broadcast_arrays(np.asarray(u, float), np.asarray(v, float))
        _, post_x, post_y = self.corner
        rise = v * self.back_height
        concavity = self.back_concavity * (1 - u**2) * (0.35 + 0.65 * v)
        y = post_y + concavity + self.back_slope * rise * (0.6 + 0.4 * v)
        return np.array([u * post_x * (1 + self.back_flare * v), y, self.top + rise])


def _sample_part_kinds(sampler: ParameterSampler, kind: str, construction: str) -> list[str]:
    """Return the kinds of the legs, the back and the arms."""
    legs, backs, arms = LEGS[construction], BACKS[construction], ARMS[construction]
    if kind == "office":
        legs = {"wheels": 8, "star": 1.2, "cantilever": 0.8 * (construction == "swivel")}
    elif kind == "lounge" and construction == "joined":
        legs = {"tapered": 2, "straight": 1}
        backs = {"padded": 3, "slat": 1}
        arms = {"wooden": 4, "none": 1}
    elif kind == "lounge":
        legs = legs | {"folding": 0}
        backs = backs | {"floating": 0, "panel": 0}
        arms = arms | {"adjustable": 0}
    elif kind == "bench":
        legs = legs | {"folding": 0, "cantilever": 0}
        backs = backs | {"oval": 0, "splat": 0, "cross": 0}
    elif "stool" in kind:
        legs = legs | {"star": 0, "cabriole": 0}
        backs = backs | {"oval": 0, "splat": 0, "ribbed": 0, "hoop": 0}
        arms = {"none": 1}
    if construction != "moulded" and sampler.sample_bool(BACKLESS_PROBABILITIES.get(kind, 0)):
        backs = arms = {"none": 1}
    return [sampler.sample_choice(**weights) for weights in (legs, backs, arms)]


def sample_cover_material(sampler: ParameterSampler) -> str:
    return sampler.sample_choice(fabric=4, leather=2, linen=1.5, accent_fabric=1.5)


def _sample_materials(
    sampler: ParameterSampler, construction: str, legs: str, needs_padding: bool
) -> tuple[str, str]:
    """Return the material roles of the frame, and of the surfaces of the seat and the back."""
    wood = sampler.sample_choice(wood=3, dark_wood=2)
    cover = sample_cover_material(sampler)
    if construction in ("joined", "windsor"):
        frame = "white_paint" if sampler.sample_bool(0.15) else wood
        is_padded = needs_padding or (construction == "joined" and sampler.sample_bool(0.45))
        return frame, cover if is_padded else wood
    is_wooden = legs in ("straight", "tapered", "turned", "splayed")
    frame = wood if is_wooden else sampler.sample_choice(metal=1, dark_metal=1)
    if needs_padding or construction not in ("tubular", "moulded") or sampler.sample_bool(0.35):
        return frame, cover
    return frame, sampler.sample_choice(wood=2, white_paint=1, paint=1, accent_paint=1)


def sample_chair_design(sampler: ParameterSampler) -> SeatingDesign:
    sample_uniform = sampler.sample_uniform
    weights = {"dining": 46, "office": 17, "armchair": 14, "lounge": 9}
    kind = sampler.sample_choice(**weights, **{"stool": 4, "bar stool": 6.5, "bench": 3.5})
    construction = sampler.sample_choice(**CONSTRUCTIONS[kind])
    legs, back, arms = _sample_part_kinds(sampler, kind, construction)
    needs_padding = back in ("padded", "oval", "ribbed") or kind == "lounge"
    frame, surface = _sample_materials(sampler, construction, legs, needs_padding)
    x, y, top, back_height, slope = (sample_uniform(*span) for span in DIMENSIONS[kind])
    squareness, member_width = (sample_uniform(*span) for span in SECTIONS[construction])
    rear_ratio = sample_uniform(0.86 if construction == "joined" else 0.94, 1)
    if kind == "bench":
        rear_ratio = 1
        squareness = 40
    elif construction == "upholstered":
        rear_ratio = 1
    elif construction == "tub":
        x = 0.6 * x + 0.05
        y = 0.6 * y + 0.06
    elif back == "none":
        rear_ratio = 1
        if construction != "joined":
            squareness = 2
            y = x
    if construction == "joined" and kind == "dining":
        back_height += sample_uniform(0, 0.12)
    elif construction == "moulded" and kind != "bar stool":
        back_height = 0.6 * back_height + 0.12
    if back in ("hoop", "oval", "wing"):
        back_height = max(back_height, sample_uniform(0.46, 0.56) + 0.12 * (back == "wing"))
    design = SeatingDesign(
        kind,
        construction,
        legs,
        back,
        arms,
        x=x + 0.015 * (arms == "wooden"),
        y=y,
        top=top,
        bottom=top,
        back_height=back_height,
        back_slope=slope,
        member_width=member_width,
        frame_material=frame,
        surface_material=surface,
        squareness=squareness,
        rear_ratio=rear_ratio,
        back_concavity=sample_uniform(0.015, 0.06) * (kind != "bench"),
        back_flare=sample_uniform(-0.06, 0.12) * (kind != "bench"),
        arm_height=min(sample_uniform(0.17, 0.24), 0.6 * back_height),
        padding=sample_uniform(0.2, 0.42) * x,
    )
    return design._replace(bottom=top - _sample_seat_thickness(sampler, design))


def _sample_seat_thickness(sampler: ParameterSampler, design: SeatingDesign) -> float:
    if design.kind == "armchair":
        return sampler.sample_uniform(0.17, design.top - (0.15 if design.legs == "star" else 0.06))
    if design.back == "shell":
        return 0.028 if design.is_padded else 0.013
    if design.is_padded:
        return sampler.sample_uniform(0.045, 0.12 if design.kind == "lounge" else 0.09)
    return sampler.sample_uniform(0.02, 0.03) + 0.012 * (design.construction == "windsor")
