"""Beds, with the parts "frame", "bedding", "headboard" and "footboard". The head is at +Y."""

import numpy as np

from ..primitives import FamilyShape, ParameterSampler, rotate_solids, translate_solids
from .bedding import build_bedding
from .design import sample_bed_design
from .frames import build_end_board, build_frame, build_tall_posts, build_upper_bunk

STYLES = {
    "panel": "classic",
    "slatted": "rustic",
    "planks": "rustic",
    "metal": "industrial",
    "upholstered": "modern",
    "tufted": "mid century",
}


def build_bed(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    design = sample_bed_design(sampler)
    head_z = design.top + sampler.sample_uniform(0.32, 0.42 if design.kind == "bunk" else 0.85)
    if design.kind == "platform":
        head_z = min(head_z, design.top + 0.55)
    arch = sampler.sample_uniform(0.06, 0.2) * design.x * sampler.sample_bool(0.45)
    parts = {
        "frame": build_frame(sampler, design),
        "bedding": build_bedding(sampler, design),
        "headboard": build_end_board(design, head_z, arch),
    }
    is_padded = design.headboard in ("upholstered", "tufted")
    if design.kind not in ("platform", "bunk") and not is_padded and sampler.sample_bool(0.6):
        foot_z = design.top + sampler.sample_uniform(0.08, 0.1 + 0.3 * (head_z - design.top))
        parts["footboard"] = rotate_solids(build_end_board(design, foot_z, 0.6 * arch), "z", np.pi)
    if design.kind == "bunk":
        offset = 0, 0, sampler.sample_uniform(0.98, 1.15)
        parts["frame"] += build_upper_bunk(design, offset[2])
        parts["bedding"] += translate_solids(parts["bedding"], offset)
    elif design.kind == "four poster":
        parts["frame"] += build_tall_posts(sampler, design)
    tags = {
        "kind": design.kind,
        "style": "modern" if design.kind == "platform" else STYLES[design.headboard],
        "headboard": design.headboard,
        "footboard": design.headboard if "footboard" in parts else "none",
    }
    return FamilyShape(parts, tags)
