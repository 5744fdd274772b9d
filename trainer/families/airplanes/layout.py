"""The dimensions that the parts of an airplane share."""

from typing import NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import ParameterSampler

# By kind, the ranges of: the length in metres; the fuselage's radius; the wing's half span, root
# chord and taper ratio; and the tangent of its leading edge's sweep.
DIMENSIONS = {
    "airliner": ((30, 62), (0.046, 0.064), (0.42, 0.53), (0.19, 0.24), (0.17, 0.25), (0.48, 0.72)),
    "business jet": (
        (14, 28),
        (0.05, 0.066),
        (0.42, 0.52),
        (0.19, 0.25),
        (0.25, 0.35),
        (0.3, 0.65),
    ),
    "fighter": ((14, 19), (0.042, 0.054), (0.27, 0.41), (0.34, 0.42), (0.16, 0.28), (0.55, 1)),
    "light": ((7, 9), (0.072, 0.09), (0.58, 0.76), (0.18, 0.22), (0.6, 0.95), (0, 0.05)),
    "biplane": ((6, 8), (0.07, 0.088), (0.52, 0.68), (0.17, 0.22), (0.92, 1), (0, 0.08)),
    "turboprop": ((16, 28), (0.05, 0.066), (0.48, 0.62), (0.11, 0.145), (0.45, 0.6), (0.02, 0.1)),
    "cargo": ((28, 52), (0.068, 0.086), (0.5, 0.66), (0.16, 0.2), (0.3, 0.45), (0.05, 0.5)),
}
SINGLE_ENGINE_KINDS = "light", "biplane"


class AirplaneLayout(NamedTuple):
    """The tags and dimensions of one airplane. All but `length` are relative to `length`.

    Attributes:
        wing_root: The position of the wing's leading edge at x = 0.
        sweep: The change of the leading edge's y per unit of x.
        dihedral: The change of its z per unit of x.
        paint: The main material role of the livery.
        accent: The material role of the stripes, tips and fin.
    """

    kind: str
    wing_kind: str
    tail_kind: str
    engine_kind: str
    paint: str
    accent: str
    length: float
    radius: float
    half_span: float
    chord: float
    taper: float
    sweep: float
    dihedral: float
    wing_root: FloatArray

    def compute_wing_section(self, fraction: float) -> FloatArray:
        """Return the leading edge's x, y and z, and the chord, at `fraction` of the half span."""
        offset = fraction * self.half_span * np.array([1, self.sweep, self.dihedral])
        return np.append(self.wing_root + offset, self.chord * (1 + fraction * (self.taper - 1)))


def sample_layout(sampler: ParameterSampler) -> AirplaneLayout:
    kind = sampler.sample_choice(**dict.fromkeys(DIMENSIONS, 1.0) | {"airliner": 2, "fighter": 1.4})
    length, radius, half_span, chord, taper, sweep = (
        sampler.sample_uniform(*span) for span in DIMENSIONS[kind]
    )
    is_single_engine = kind in SINGLE_ENGINE_KINDS
    is_high = sampler.sample_bool({"cargo": 1, "turboprop": 0.7, "light": 0.6}.get(kind, 0))
    wing_kind = "biplane" if kind == "biplane" else "swept" if sweep > 0.25 else "straight"
    wing_y = (0.3 if is_single_engine else 0.46) - 0.4 * (chord + sweep * half_span)
    wing_y += sampler.sample_uniform(-0.015, 0.035)
    wing_z = radius * (0.93 if is_high else -0.62)
    dihedral = sampler.sample_uniform(*((0, 0.03) if is_high else (0.05, 0.11)))
    engine_kind = "propeller" if is_single_engine else "turboprop" if sweep < 0.25 else "jet"
    if kind == "fighter":
        wing_y, wing_z, dihedral = sampler.sample_uniform(0.36, 0.42), 0, 0
        if sampler.sample_bool(0.35):
            wing_kind, chord, taper = "delta", 0.92 - wing_y, 0.07
            sweep = 0.88 * chord / half_span
        tail_kind = sampler.sample_choice(conventional=1, twin=1 * (wing_kind != "delta"))
    elif kind == "business jet":
        tail_kind, engine_kind = "t tail", "rear jet"
    elif kind in ("cargo", "turboprop"):
        tail_kind = sampler.sample_choice(conventional=1, twin=0.6, **{"t tail": 1.5})
    elif kind == "airliner" and sampler.sample_bool(0.12):
        tail_kind, engine_kind = "t tail", "rear jet"
    else:
        tail_kind = "conventional"
    wing_y += 0.04 * (engine_kind == "rear jet")
    accent = sampler.sample_choice(paint=1, accent_paint=1)
    paint = "white_paint"
    if sampler.sample_bool(
        {"fighter": 0.7, "biplane": 0.9, "cargo": 0.5, "light": 0.2}.get(kind, 0)
    ):
        paint, accent = "paint" if kind in ("fighter", "cargo") else accent, paint
    return AirplaneLayout(
        kind,
        wing_kind,
        tail_kind,
        engine_kind,
        paint,
        accent,
        length,
        radius,
        half_span,
        chord,
        taper,
        sweep,
        dihedral / 2 if kind == "biplane" else dihedral,
        wing_root=np.array([0, wing_y, wing_z]),
    )
