"""Jet and propeller airplanes, with the parts "body", "wings", "tail" and "engines".

The modules build in units of the fuselage's length, with its nose at y = 0 and its axis at z = 0.
"""

from ..primitives import FamilyShape, ParameterSampler, deform_solids, place_on_floor
from .engines import build_engines
from .fuselage import build_body
from .layout import sample_layout
from .surfaces import build_tail, build_wings


def build_airplane(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    layout = sample_layout(sampler)
    unit_parts = {
        "body": build_body(sampler, layout),
        "wings": build_wings(sampler, layout),
        "tail": build_tail(sampler, layout),
        "engines": build_engines(sampler, layout),
    }
    parts = {
        name: deform_solids(solids, lambda vertices: (vertices - (0, 0.5, 0)) * layout.length)
        for name, solids in unit_parts.items()
    }
    tags = {
        "kind": layout.kind,
        "wings": layout.wing_kind,
        "tail": layout.tail_kind,
        "engines": layout.engine_kind,
    }
    return place_on_floor(FamilyShape(parts, tags))
