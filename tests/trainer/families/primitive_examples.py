"""One solid for each way of using the primitives."""

import numpy as np

from trainer.families import primitives as p

VASE = p.interpolate_spline([(0.07, 0), (0.13, 0.12), (0.09, 0.26), (0.045, 0.33), (0.07, 0.4)], 3)
TURNED_LEG = [(0.015, 0), (0.03, 0.25), (0.018, 0.27), (0.035, 0.3), (0.02, 0.33), (0.03, 0.4)]
WHEEL = [(0.05, -0.1), (0.2, -0.06), (0.21, -0.1), (0.32, -0.1), (0.32, 0.1), (0.2, 0.1)]
GUITAR = [(0, 0), (0.17, 0.05), (0.18, 0.18), (0.11, 0.29), (0.14, 0.4), (0.1, 0.49), (0, 0.4)]
FRAME = [(0, -0.2, 0.4), (0, -0.25, 0), (0, 0.25, 0), (0.3, 0.25, 0.1)]
SHADE = [(0.2, 0), (0.12, 0.25), (0.116, 0.25), (0.196, 0)]
FUSELAGE = [(0, 0), (0.05, 0.04), (0.09, 0.15), (0.1, 0.3), (0.1, 0.6), (0.02, 1)]
L_OUTLINE = [(0, 0), (0.6, 0), (0.6, 0.2), (0.2, 0.2), (0.2, 0.5), (0.1, 0.6), (0, 0.5)]


def evaluate_shell(u, v):
    return 0.24 * u, 0.05 * v - 0.1 * u**2 + 0.03 * v**2, 0.2 * v


EXAMPLE_BUILDERS = {
    "board": lambda: p.build_box((0, 0.6), (0, 0.3), (0, 0.03), "wood"),
    "tapered box": lambda: p.build_box((0, 0.1), (0, 0.1), (0, 0.4), "wood", taper=0.6),
    "rounded box": lambda: p.build_box((0, 0.4), (0, 0.2), (0, 0.3), "paint", 0.04, 4),
    "cushion": lambda: p.build_cushion((0, 0.6), (0, 0.55), (0, 0.15), "fabric"),
    "pillow": lambda: p.build_cushion((0, 0.45), (0, 0.16), (0, 0.4), "accent_fabric", 0.85),
    "splayed leg": lambda: p.build_rod(
        (0.1, 0, 0), (0, 0, 0.4), 0.025, "wood", (0.6, 1), has_level_ends=True
    ),
    "tube": lambda: p.build_sweep(p.round_corners(FRAME, 0.08), 0.015, "metal"),
    "mitred loop": lambda: p.build_sweep(
        p.embed_points(p.build_rectangle(0.4, 0.3), "y", 0), (0.04, 0.02), "wood", is_closed=True
    ),
    "ring": lambda: p.build_sweep(
        p.embed_points(p.build_ellipse(0.2), "z", 0), 0.015, "brass", is_closed=True
    ),
    "turned leg": lambda: p.build_lathe(TURNED_LEG, "dark_wood"),
    "vase": lambda: p.build_lathe([*VASE, *(VASE[:0:-1] - (0.008, 0))], "ceramic"),
    "wheel": lambda: p.build_lathe(WHEEL, ["metal"] * 2 + ["rubber"] * 3, axis="x", bevel=0.02),
    "shade": lambda: p.build_lathe(SHADE, "linen", bevel=0, squareness=5, is_closed=True),
    "oval top": lambda: p.build_extrusion(p.build_ellipse(0.5, 0.3), (0, 0.03), "wood"),
    "guitar": lambda: p.build_extrusion(
        p.interpolate_spline(p.mirror_outline(GUITAR), 4, True), (0, 0.05), "paint", "y", 0.01, 2
    ),
    "odd outline": lambda: p.build_extrusion(L_OUTLINE, (0, 0.04), "wood"),
    "shell": lambda: p.build_sheet(evaluate_shell, 0.012, "accent_paint"),
    "fuselage": lambda: p.build_loft(
        [p.embed_points(p.build_ellipse(r, side_count=16), "y", y) for r, y in FUSELAGE], "paint"
    ),
    "cone": lambda: p.build_rod((0, 0, 0), (0, 0, 0.4), 0.1, "foliage", (1, 0)),
    "rock": lambda: p.build_sphere(
        np.zeros(3),
        (0.3, 0.25, 0.2),
        "stone",
        displace=lambda directions: 1 + 0.15 * p.ParameterSampler(0).sample_noise(3)(directions),
    ),
}
