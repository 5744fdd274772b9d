"""A car's wheels and axles."""

import numpy as np

from ..primitives import (
    END_CAP,
    Solid,
    assign_material,
    build_lathe,
    build_loft,
    mirror_solids,
    translate_solids,
)
from .layout import CarLayout

SIDE_COUNT = 20
SPOKE_COUNT = 5
RIM_BAND = 3
SPOKE_BAND = 4


def build_wheel(layout: CarLayout) -> Solid:
    """Build a tyre, rim and hub about the X axis, with the outer side at x = 0, facing +X."""
    is_alloy = layout.wheel_kind == "alloy"
    rim = {"sports": 0.76, "suv": 0.64, "pickup": 0.62}.get(layout.kind, 0.7) - 0.07 * (
        not is_alloy
    )
    radii = layout.wheel_radius * np.array([1, 1, 0.92, rim, 0.88 * rim, 0.36 * rim])
    if not is_alloy:
        radii[-1] *= 1.7
    levels = np.array([-layout.tyre_width, -0.04, 0, 0, -0.025, 0.004])
    steps = np.arange(SIDE_COUNT)
    phases = steps % (SIDE_COUNT // SPOKE_COUNT)
    angles = np.tile(steps * 2 * np.pi / SIDE_COUNT, (len(radii), 1))
    if is_alloy:
        # Widen each spoke's angle at the hub, so that its edges are nearly parallel.
        angles[-1] += np.array([-0.3, 0.3, 0.1, -0.1])[phases]
    coordinates = levels[:, None], radii[:, None] * np.sin(angles), -radii[:, None] * np.cos(angles)
    wheel = build_loft(np.stack(np.broadcast_arrays(*coordinates), -1), "rubber")
    bands = np.asarray(wheel.face_bands)
    is_spoke = np.resize(phases == 0, len(bands))
    wheel = assign_material(wheel, (bands >= RIM_BAND) | (bands == END_CAP), "metal")
    if is_alloy:
        return assign_material(wheel, (bands == SPOKE_BAND) & ~is_spoke, "rubber")
    return assign_material(wheel, bands == SPOKE_BAND, "dark_metal")


def build_wheels(layout: CarLayout) -> list[Solid]:
    outer_x = layout.half_width + 0.005
    axle_x = outer_x - layout.tyre_width + 0.005
    axle = build_lathe([(0.04, -axle_x), (0.04, axle_x)], "dark_metal", (0, 0, 0), "x", 0, 4)
    solids = [*mirror_solids(translate_solids(build_wheel(layout), (outer_x, 0, 0))), axle]
    offsets = [(0, y, layout.wheel_radius) for y in layout.axle_ys]
    return [solid for offset in offsets for solid in translate_solids(solids, offset)]
