"""An airplane's body: a fuselage with glazing and a livery, and any fixed landing gear."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..primitives import (
    ParameterSampler,
    Solid,
    build_ellipse,
    build_lathe,
    build_loft,
    build_rod,
    mirror_outline,
    mirror_solids,
)
from .layout import AirplaneLayout

# The angles of a ring's points from its top, and the indices of three faces between them.
RING_ANGLES = np.radians([0, 24, 48, 70, 84, 102, 126, 152, 180])
COCKPIT_FACE = 2
WINDOW_FACE = 3
STRIPE_FACE = 4
# A station is a row of y, and of the top, bottom and half width in radii of the fuselage.
# The y of a transport's nose is in radii too.
TRANSPORT_NOSE = np.array(
    [
        (0, -0.22, -0.36, 0.07),
        (0.15, -0.04, -0.54, 0.26),
        (0.5, 0.16, -0.72, 0.47),
        (0.95, 0.36, -0.85, 0.66),
        (1.35, 0.68, -0.92, 0.78),
        (1.85, 0.88, -0.97, 0.89),
        (2.7, 1, -1, 1),
    ]
)
TRANSPORT_TAIL = [(0.76, 1, -0.8, 0.93), (0.84, 0.96, -0.42, 0.73), (0.93, 0.86, 0.1, 0.42)]
STATIONS = {
    "fighter": [
        (0, -0.24, -0.28, 0.02),
        (0.05, 0.06, -0.52, 0.3),
        (0.12, 0.38, -0.7, 0.58),
        (0.22, 0.68, -0.8, 0.8),
        (0.36, 1, -0.85, 1),
        (0.52, 1.05, -0.85, 1.35),
        (0.72, 0.9, -0.8, 1.35),
        (0.86, 0.75, -0.7, 1.15),
        (0.95, 0.5, -0.5, 0.85),
    ],
    "light": [
        (0.06, 0.2, -0.62, 0.54),
        (0.12, 0.3, -0.85, 0.7),
        (0.19, 0.38, -0.96, 0.8),
        (0.26, 0.95, -1, 0.84),
        (0.27, 0.98, -1, 0.84),
        (0.36, 1.02, -1, 0.84),
        (0.372, 1.02, -1, 0.84),
        (0.47, 0.88, -0.9, 0.74),
        (0.6, 0.45, -0.7, 0.54),
        (0.8, 0.36, -0.36, 0.3),
        (0.98, 0.3, -0.04, 0.08),
    ],
    "biplane": [
        (0.06, 0.82, -0.82, 0.82),
        (0.18, 0.95, -0.95, 0.88),
        (0.32, 1, -1, 0.88),
        (0.42, 0.97, -0.95, 0.84),
        (0.445, 0.62, -0.93, 0.83),
        (0.5, 0.6, -0.87, 0.78),
        (0.525, 1.05, -0.84, 0.74),
        (0.65, 0.8, -0.66, 0.58),
        (0.8, 0.55, -0.4, 0.35),
        (0.98, 0.3, -0.04, 0.08),
    ],
}
WINDOW_COUNTS = {
    "airliner": (15, 20),
    "business jet": (5, 7),
    "turboprop": (8, 12),
    "cargo": (2, 4),
}


def build_body(sampler: ParameterSampler, layout: AirplaneLayout) -> list[Solid]:
    if layout.kind in WINDOW_COUNTS:
        return [_build_transport_fuselage(sampler, layout)]
    stations = STATIONS[layout.kind]
    roles = np.full((len(stations) - 1, len(RING_ANGLES) - 1), layout.paint, object)
    if layout.kind == "fighter":
        roles[:2] = "plastic"
        return [_build_fuselage(layout, stations, roles), _build_canopy(sampler, layout)]
    roles[:, STRIPE_FACE] = layout.accent
    if layout.kind == "light":
        roles[2, :WINDOW_FACE] = "tinted_glass"
        roles[[4, 6], COCKPIT_FACE:STRIPE_FACE] = "tinted_glass"
    else:
        roles[3:6, :COCKPIT_FACE] = "leather"
        roles[4, :COCKPIT_FACE] = "rubber"
    return [_build_fuselage(layout, stations, roles), *_build_landing_gear(layout)]


def _build_fuselage(
    layout: AirplaneLayout, stations: ArrayLike, roles: NDArray[np.object_]
) -> Solid:
    """Loft (R, 4) `stations`, with the (R - 1, 8) `roles` on each side from top to bottom."""
    circle = mirror_outline(np.column_stack([np.sin(RING_ANGLES), np.cos(RING_ANGLES)]).round(9))
    exponent = 0.75 if layout.kind == "light" else 1
    across, up = (np.sign(circle) * np.abs(circle) ** exponent).T
    y, top, bottom, half_width = np.asarray(stations).T[..., None]
    x = layout.radius * half_width * across
    z = layout.radius * (top + bottom + (top - bottom) * up) / 2
    solid = build_loft(np.stack(np.broadcast_arrays(x, y, z), -1), layout.paint)
    materials = solid.face_materials.astype(object)
    materials[: 2 * roles.size] = np.hstack([roles, roles[:, ::-1]]).ravel()
    return replace(solid, material=materials.astype(str))


def _build_transport_fuselage(sampler: ParameterSampler, layout: AirplaneLayout) -> Solid:
    slenderness = {"business jet": 1.45, "cargo": 0.8}.get(layout.kind, 1.1)
    nose_scale = layout.radius * slenderness * sampler.sample_uniform(0.9, 1.1)
    nose = TRANSPORT_NOSE * (nose_scale, 1, 1, 1)
    window_count = sampler.sample_integer(*WINDOW_COUNTS[layout.kind])
    last_y = 0.58 if layout.engine_kind == "rear jet" or layout.kind == "cargo" else 0.68
    window_ys = np.linspace(nose[-1, 0] + 0.025, last_y, window_count)
    window_length = layout.radius * (0.32 if layout.kind == "business jet" else 0.2)
    cabin = [(y + offset, 1, -1, 1) for y in window_ys for offset in (0, window_length)]
    stations = [*nose, *cabin, *TRANSPORT_TAIL, (1, 0.72, 0.48, 0.12)]
    roles = np.full((len(stations) - 1, len(RING_ANGLES) - 1), layout.paint, object)
    livery = sampler.sample_choice(stripe=2, belly=2 * (layout.kind != "cargo"), tail=1)
    if livery == "stripe":
        roles[3:, STRIPE_FACE] = layout.accent
    elif livery == "belly":
        roles[:, STRIPE_FACE + 1 :] = layout.accent
    else:
        roles[-2:] = layout.accent
    roles[3, :WINDOW_FACE] = "tinted_glass"
    roles[4, COCKPIT_FACE] = "tinted_glass"
    roles[len(nose) : len(nose) + len(cabin) : 2, WINDOW_FACE] = "tinted_glass"
    return _build_fuselage(layout, stations, roles)


def _build_canopy(sampler: ParameterSampler, layout: AirplaneLayout) -> Solid:
    length = sampler.sample_uniform(0.22, 0.3)
    radii = 0.5 * layout.radius * np.array([0.1, 0.65, 0.95, 1, 0.8, 0.2])
    profile = np.column_stack([radii, length * np.array([0, 0.13, 0.3, 0.5, 0.75, 1])])
    origin = 0, 0.14, 0.38 * layout.radius
    return build_lathe(profile, "tinted_glass", origin, (0, 1, 0.1), 0, 12, depth_ratio=1.5)


def _build_landing_gear(layout: AirplaneLayout) -> list[Solid]:
    """Build two main wheels, with a nose wheel or, for a biplane, a tail wheel."""
    radius = layout.radius
    axle_z = -radius - 0.07
    if layout.kind == "biplane":
        main = _build_gear_leg((0.4 * radius, 0.2, -0.6 * radius), (0.13, 0.17, axle_z), 0.046)
        return [*mirror_solids(main), *_build_gear_leg((0, 0.9, 0), (0, 0.94, -0.045), 0.018)]
    main = _build_gear_leg((0.4 * radius, 0.38, -0.7 * radius), (0.14, 0.4, axle_z), 0.034)
    nose = _build_gear_leg((0, 0.14, -0.6 * radius), (0, 0.12, axle_z), 0.034)
    return [*mirror_solids(main), *nose]


def _build_gear_leg(start: ArrayLike, axle: ArrayLike, wheel_radius: float) -> list[Solid]:
    half = np.array([(0.45, 0.3), (0.8, 0.36), (1, 0.17)])
    profile = wheel_radius * np.concatenate([half * (1, -1), half[::-1]])
    materials = ["metal", *["rubber"] * 5, "metal"]
    wheel = build_lathe(
        [(0, profile[0, 1]), *profile, (0, profile[-1, 1])], materials, axle, "x", 0, 16
    )
    section = build_ellipse(0.004, 0.008, 6)
    return [wheel, build_rod(start, axle, section, "dark_metal", bevel=0)]
