"""The dimensions that the parts of a car share."""

from typing import NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import ParameterSampler

ARCH_CLEARANCE = 0.045
FLARE_WIDTH = 0.045
DECK_CROWN = 0.05
# By kind: the ranges of the length, width, belt line's height, cabin's height and wheel radius.
DIMENSIONS = {
    "sedan": ((4.3, 5.1), (1.74, 1.9), (0.9, 1.0), (0.46, 0.55), (0.32, 0.36)),
    "hatchback": ((3.4, 4.25), (1.62, 1.8), (0.88, 0.98), (0.5, 0.62), (0.29, 0.33)),
    "estate": ((4.45, 5.0), (1.74, 1.88), (0.9, 1.0), (0.48, 0.58), (0.32, 0.35)),
    "suv": ((4.1, 5.0), (1.84, 2.02), (1.1, 1.25), (0.54, 0.7), (0.38, 0.44)),
    "pickup": ((5.0, 5.8), (1.86, 2.05), (1.15, 1.3), (0.55, 0.68), (0.38, 0.44)),
    "van": ((4.6, 5.7), (1.88, 2.05), (1.1, 1.25), (0.75, 1.2), (0.33, 0.37)),
    "sports": ((4.05, 4.65), (1.84, 2.0), (0.82, 0.88), (0.35, 0.43), (0.32, 0.35)),
}
# By kind, as fractions of the length: the front and rear axles; then the windscreen's base, the
# roof's front and rear ends, and the rear window's base.
STATIONS = {
    "sedan": (0.18, 0.78, 0.27, 0.43, 0.71, 0.85),
    "hatchback": (0.2, 0.83, 0.24, 0.43, 0.84, 0.965),
    "estate": (0.18, 0.775, 0.27, 0.42, 0.89, 0.972),
    "suv": (0.185, 0.79, 0.28, 0.39, 0.915, 0.972),
    "pickup": (0.165, 0.78, 0.25, 0.35, 0.585, 0.61),
    "van": (0.165, 0.79, 0.14, 0.28, 0.965, 0.98),
    "sports": (0.205, 0.79, 0.31, 0.48, 0.66, 0.9),
}


class CarLayout(NamedTuple):
    """The tags and dimensions of one car, in metres. The front is at y = -`length` / 2.

    Attributes:
        belt_z: The height of the body's upper edge below the side windows.
        sill_z: The height of the body's lower edge.
        axle_ys: The positions of the front and rear axles.
        cabin_ys: The positions of the windscreen's base, of the roof's two ends, and of the rear
            window's base.
        nose_drop: The distance from `belt_z` down to the front end of the bonnet.
        roundness: From 0 for square corners and upright sides, to 1.
    """

    kind: str
    style: str
    cabin_kind: str
    wheel_kind: str
    paint: str
    length: float
    half_width: float
    belt_z: float
    cabin_height: float
    wheel_radius: float
    sill_z: float
    axle_ys: FloatArray
    cabin_ys: FloatArray
    nose_drop: float
    roundness: float

    @property
    def tyre_width(self) -> float:
        return 0.72 * self.wheel_radius

    @property
    def door_seam_y(self) -> float:
        """The position of the seam behind the front doors, or behind a pickup's cabin."""
        if self.kind == "pickup":
            return float(self.cabin_ys[3] + 0.02)
        fraction = {"sports": 0.7, "van": 0.43, "hatchback": 0.63}.get(self.kind, 0.6)
        return float(self.axle_ys @ (1 - fraction, fraction))

    def compute_deck_z(self, y: FloatArray | float) -> FloatArray:
        """Return the height of the body's upper edge at the positions `y`."""
        end_y = self.length / 2
        nose = np.interp(y, (-end_y, self.cabin_ys[0] + 0.3), (1, 0))
        tail = np.interp(y, (self.axle_ys[1], end_y), (0, 1))
        tail_drop = 0.07 * self.roundness * (self.kind in ("sedan", "sports"))
        return np.asarray(self.belt_z - self.nose_drop * nose**2.4 - tail_drop * tail**2)


def sample_layout(sampler: ParameterSampler) -> CarLayout:
    kind = sampler.sample_choice(**dict.fromkeys(DIMENSIONS, 1.0) | {"sedan": 1.3, "estate": 0.8})
    style = sampler.sample_choice(modern=7, classic=3)
    length, width, belt_z, cabin_height, wheel_radius = (
        sampler.sample_uniform(*span) for span in DIMENSIONS[kind]
    )
    is_modern = style == "modern"
    is_off_road = kind in ("suv", "pickup")
    roundness = sampler.sample_uniform(*((0.5, 1) if is_modern else (0, 0.4)))
    roundness *= 0.7 if is_off_road else 1
    stations = np.array(STATIONS[kind])
    stations[:2] += sampler.sample_uniform(-0.004, 0.012) * np.array([1, -1])
    stations[2:4] += sampler.sample_uniform(-0.02, 0.025)
    stations[2] += 0.035 * (0.7 - roundness)
    if kind == "pickup":
        stations[4:] += sampler.sample_uniform(-0.08, 0.035)
    elif kind != "van":
        stations[4] += sampler.sample_uniform(-0.03, 0.015)
    if kind == "sedan":
        stations[5] += 0.05 * (roundness - 0.7)
    cabin_kinds = {"sedan": "notchback", "sports": "fastback", "pickup": "cab"}
    cabin_kind = cabin_kinds.get(kind, "wagon")
    if kind == "van":
        cabin_kind = sampler.sample_choice(cargo=3, minibus=2)
    positions = (stations - 0.5) * length
    return CarLayout(
        kind,
        style,
        cabin_kind,
        wheel_kind="alloy" if is_modern and kind != "van" else "steel",
        paint=sampler.sample_choice(paint=3, accent_paint=3, white_paint=3 if kind == "van" else 1),
        length=length,
        half_width=width / 2,
        belt_z=max(belt_z, 2 * wheel_radius + 0.2),
        cabin_height=cabin_height,
        wheel_radius=wheel_radius,
        sill_z=wheel_radius * (0.85 if is_off_road else 0.45 if kind == "sports" else 0.62),
        axle_ys=positions[:2],
        cabin_ys=positions[2:],
        nose_drop=0.05 + roundness * (0.13 if is_off_road else 0.18),
        roundness=roundness,
    )
