"""Chairs, stools and benches, with the parts "seat", "legs", "back" and "arms"."""

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import FamilyShape, ParameterSampler, Parts, deform_solids
from .arms import build_arms
from .backs import build_back
from .design import SeatingDesign, sample_chair_design
from .legs import build_legs
from .panels import build_seat, build_shell
from .upholstery import build_padded_arms, build_upholstered_back, build_upholstered_seat


def build_chair(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    design = sample_chair_design(sampler)
    parts = _build_parts(sampler, design)
    if design.kind == "lounge":
        parts = _apply_seat_slope(parts, design, sampler.sample_uniform(0.05, 0.18))
    tags = {
        "kind": design.kind,
        "style": _classify_style(design),
        "seat": "padded" if design.is_padded else "hard",
        "legs": design.legs,
        "back": design.back,
        "arms": design.arms,
    }
    return FamilyShape(parts, tags)


def _build_parts(sampler: ParameterSampler, design: SeatingDesign) -> Parts:
    legs = build_legs(sampler, design)
    if design.construction == "upholstered":
        arch = sampler.sample_uniform(0, 0.07) * (design.arms == "rolled")
        has_cushions = design.back != "wing" and design.y > 0.34 and sampler.sample_bool(0.7)
        return {
            "seat": build_upholstered_seat(design),
            "legs": legs,
            "back": build_upholstered_back(sampler, design, arch, has_cushions),
            "arms": build_padded_arms(sampler, design),
        }
    if design.back == "shell":
        seat, back = build_shell(sampler, design)
        return {"seat": [seat], "legs": legs, "back": [back]}
    parts = {"seat": build_seat(sampler, design), "legs": legs}
    if design.back != "none":
        parts["back"] = build_back(sampler, design)
    if design.arms != "none":
        parts["arms"] = build_arms(sampler, design)
    return parts


def _apply_seat_slope(parts: Parts, design: SeatingDesign, slope: float) -> Parts:
    """Shear the seat down by `slope` towards the rear, leaving the floor contacts at z = 0."""

    def apply_shear(vertices: FloatArray) -> FloatArray:
        vertices[:, 2] -= slope * vertices[:, 1] * np.minimum(vertices[:, 2] / design.bottom, 1)
        return vertices

    return {name: deform_solids(solids, apply_shear) for name, solids in parts.items()}


def _classify_style(design: SeatingDesign) -> str:
    is_ornate = design.legs in ("turned", "cabriole") or design.back in ("oval", "splat", "wing")
    if is_ornate or design.arms == "rolled":
        return "classic"
    if design.construction == "windsor" or design.back in ("ladder", "slat", "cross"):
        return "rustic"
    if design.construction == "tubular":
        return "industrial"
    return "mid century" if design.legs in ("splayed", "tapered", "star") else "modern"
