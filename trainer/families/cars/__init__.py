"""Road cars, with the parts "body", "cabin" and "wheels"."""

from ..primitives import FamilyShape, ParameterSampler
from .body import build_body
from .cabin import build_cabin
from .layout import sample_layout
from .wheels import build_wheels


def build_car(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    layout = sample_layout(sampler)
    parts = {
        "body": build_body(sampler, layout),
        "cabin": build_cabin(sampler, layout),
        "wheels": build_wheels(layout),
    }
    tags = {
        "kind": layout.kind,
        "style": layout.style,
        "cabin": layout.cabin_kind,
        "wheels": layout.wheel_kind,
    }
    return FamilyShape(parts, tags)
