"""The dimensions and material that the parts of one bed share."""

from typing import NamedTuple

from ..primitives import (
    ParameterSampler,
)

# By kind: the weight, and the range of the mattress's half width.
KINDS = {
    "single": (2, (0.43, 0.56)),
    "double": (2.5, (0.66, 0.8)),
    "king": (2, (0.85, 1.0)),
    "platform": (1.5, (0.7, 0.95)),
    "four poster": (1.1, (0.7, 0.95)),
    "bunk": (1.1, (0.43, 0.52)),
}
RAIL_THICKNESS = 0.03


class BedDesign(NamedTuple):
    """A mattress of half extents `x` and `y`, from `deck` to `top`, on rails from `bottom` up."""

    kind: str
    headboard: str
    x: float
    y: float
    bottom: float
    deck: float
    top: float
    post_width: float
    material: str

    @property
    def corner(self) -> tuple[float, float]:
        """The x and y of a post's centre."""
        return self.x + RAIL_THICKNESS / 2, self.y + RAIL_THICKNESS + 0.008


def sample_bed_design(sampler: ParameterSampler) -> BedDesign:
    sample_uniform = sampler.sample_uniform
    kind = sampler.sample_choice(**{name: row[0] for name, row in KINDS.items()})
    weights: dict[str, float] = {"panel": 2, "planks": 1}
    if kind != "platform":
        weights |= {"slatted": 2, "metal": 1.6}
    if kind not in ("four poster", "bunk"):
        weights |= {"upholstered": 1.5, "tufted": 1.7}
    headboard = sampler.sample_choice(**weights)
    material = sampler.sample_choice(wood=3, dark_wood=2, white_paint=1)
    post_width = sample_uniform(0.055, 0.085)
    bottom = sample_uniform(0.12, 0.26)
    rail_height = sample_uniform(0.11, 0.19)
    if headboard == "metal":
        material = sampler.sample_choice(dark_metal=3, brass=1, white_paint=1)
        post_width = sample_uniform(0.034, 0.044)
        bottom = sample_uniform(0.22, 0.3)
        rail_height = 0.07
    elif headboard in ("upholstered", "tufted"):
        material = sampler.sample_choice(fabric=3, leather=1.5, linen=1)
        bottom = sample_uniform(0.04, 0.15)
        rail_height = sample_uniform(0.2, 0.28)
    if kind == "platform":
        bottom = sample_uniform(0.08, 0.15)
        rail_height = sample_uniform(0.07, 0.15)
    deck = bottom + rail_height
    top = deck + (0.14 if kind == "bunk" else sample_uniform(0.17, 0.28))
    x = sample_uniform(*KINDS[kind][1])
    y = sample_uniform(0.95, 1.05)
    return BedDesign(kind, headboard, x, y, bottom, deck, top, post_width, material)
