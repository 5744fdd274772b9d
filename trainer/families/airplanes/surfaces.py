"""An airplane's wings and tail, which are lofts of aerofoil sections."""

import numpy as np
from numpy.typing import ArrayLike

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.geometry.mesh import normalise_vectors

from ..primitives import (
    END_CAP,
    ParameterSampler,
    Solid,
    assign_material,
    build_ellipse,
    build_loft,
    build_rod,
    mirror_solids,
    translate_solids,
)
from .layout import SINGLE_ENGINE_KINDS, AirplaneLayout

# Rows of a fraction of the chord and a fraction of the thickness, around a symmetric section.
AEROFOIL = np.array(
    [
        (0, 0.04, 0.16, 0.38, 0.72, 1, 0.72, 0.38, 0.16, 0.04),
        (0, 0.26, 0.45, 0.5, 0.29, 0, -0.29, -0.5, -0.45, -0.26),
    ]
).T
BIPLANE_STAGGER = 0.05


def build_aerofoil(
    sections: ArrayLike, material: str, tip_material: str | None = None, thickness: float = 0.11
) -> Solid:
    """Loft a wing, fin or pylon.

    Args:
        sections: (R, 4) rows of the leading edge's x, y and z and the chord, from the root.
        material: The material role.
        tip_material: The role beyond the third section, if it differs from `material`.
        thickness: The ratio of the thickness to the chord.
    """
    rows = np.asarray(sections, float)
    tangents = np.gradient(rows[:, :3], axis=0)
    if rows[0, 0] == 0 and rows[1, 0] > 0:
        # The root lies in x = 0, where it meets its reflection.
        tangents[0] = 1, 0, 0
    normals = normalise_vectors(np.cross(tangents, (0, 1, 0)))
    offsets = AEROFOIL[:, :1] * (0, 1, 0) + thickness * AEROFOIL[:, 1:] * normals[:, None]
    solid = build_loft(rows[:, None, :3] + rows[:, None, 3:] * offsets, material)
    bands = np.asarray(solid.face_bands)
    return assign_material(solid, (bands >= 2) | (bands == END_CAP), tip_material or material)


def _compute_sections(root: FloatArray, tip: FloatArray, rounding: float) -> FloatArray:
    """Return sections from `root` to `tip`, where the chord shrinks by the fraction `rounding`."""
    sections = root + np.outer([0, 0.4, 0.86, 0.95, 1], tip - root)
    losses = rounding * np.array([0, 0, 0, 0.3, 1]) * sections[:, 3]
    return np.asarray(sections + np.outer(losses, (0, 0.55, 0, -1)))


def build_wings(sampler: ParameterSampler, layout: AirplaneLayout) -> list[Solid]:
    root, tip = layout.compute_wing_section(0), layout.compute_wing_section(1)
    is_jetliner = layout.wing_kind == "swept" and layout.kind != "fighter"
    if is_jetliner:
        sections = np.array([layout.compute_wing_section(fraction) for fraction in (0, 0.36, 0.97)])
        sections[1, 3] *= 0.88
        height = sampler.sample_uniform(0.035, 0.06) * sampler.sample_bool(0.75)
        winglet = [
            (0, 0.005, 0.15 * height, -0.15 * tip[3]),
            (0.016, 0.035, height, -0.65 * tip[3]),
        ]
        sections = np.vstack([sections, tip + winglet])
    else:
        sections = _compute_sections(root, tip, 0.55 if layout.kind == "biplane" else 0.3)
    thickness = 0.05 if layout.kind == "fighter" else 0.11 if is_jetliner else 0.13
    solids = [build_aerofoil(sections, layout.paint, layout.accent, thickness)]
    if layout.kind == "biplane":
        offset = np.array([0, -BIPLANE_STAGGER, sampler.sample_uniform(2.3, 2.7) * layout.radius])
        solids += translate_solids(solids, offset)
        for chord_fraction in 0.2, 0.65:
            foot = _compute_wing_point(layout, 0.68, chord_fraction)
            head = _compute_wing_point(layout, 0.15, chord_fraction) + offset
            solids += [
                _build_strut(foot, foot + offset),
                _build_strut((0.5 * layout.radius, head[1], 0.5 * layout.radius), head),
            ]
    elif layout.kind == "light" and layout.wing_root[2] > 0:
        head = _compute_wing_point(layout, 0.45, 0.35)
        solids.append(_build_strut((0.6 * layout.radius, head[1], -0.6 * layout.radius), head))
    return mirror_solids(solids)


def _compute_wing_point(
    layout: AirplaneLayout, span_fraction: float, chord_fraction: float
) -> FloatArray:
    x, y, z, chord = layout.compute_wing_section(span_fraction)
    return np.array([x, y + chord_fraction * chord, z])


def _build_strut(start: ArrayLike, end: ArrayLike) -> Solid:
    return build_rod(start, end, build_ellipse(0.0035, 0.008, 6), "white_paint", bevel=0)


def build_tail(sampler: ParameterSampler, layout: AirplaneLayout) -> list[Solid]:
    is_fighter = layout.kind == "fighter"
    is_single_engine = layout.kind in SINGLE_ENGINE_KINDS
    rounding = 0.55 if layout.kind == "biplane" else 0.2
    sweep = min(layout.sweep, 0.75) + 0.12
    root_z = layout.radius * (0.15 if is_single_engine else 0 if is_fighter else 0.6)
    height = sampler.sample_uniform(0.16, 0.21) * (1.1 if is_fighter else 1)
    chord = sampler.sample_uniform(0.16, 0.2) * (1.4 if is_fighter else 1)
    fin_y = (0.99 if is_single_engine else 0.93 if is_fighter else 0.95) - chord
    tip_chord = chord * (0.62 if layout.tail_kind == "t tail" or is_single_engine else 0.36)
    fin_sweep = 0.3 if layout.kind == "biplane" else 0.45 + 0.6 * sweep
    fin_root = np.array([0, fin_y, root_z, chord])
    fin_tip = np.array([0, fin_y + fin_sweep * height, root_z + height, tip_chord])

    span = sampler.sample_uniform(0.16, 0.21) + 0.03 * (is_single_engine or is_fighter)
    root_chord = 0.2 if is_fighter else 0.14 if is_single_engine else 0.11
    root = np.array([0, 0.965 - root_chord, root_z - 0.008 * is_fighter, root_chord])
    if layout.tail_kind == "t tail":
        root = np.add(fin_tip, (0, 0, -0.008, 0))
        rounding = 0.1
    tip_ratio = 0.7 if sweep < 0.3 else 0.38
    tip = np.add(root, (span, sweep * span, 0.04 * span, (tip_ratio - 1) * root[3]))
    stabiliser = build_aerofoil(
        _compute_sections(root, tip, rounding), layout.paint, thickness=0.08
    )

    if layout.tail_kind == "twin" and is_fighter:
        fin_root[0] = 0.85 * layout.radius
        fin_tip[0] = fin_root[0] + height * sampler.sample_uniform(0.05, 0.4)
        fin_tip[2] -= 0.02
    elif layout.tail_kind == "twin":
        fin_root = np.add(tip, (-0.004, -0.025, -0.03, 0.045))
        fin_tip = np.add(fin_root, (0, 0.035, 0.75 * height, -0.04))
    fin_sections = _compute_sections(fin_root, fin_tip, rounding)
    fin_material = layout.paint if is_fighter else layout.accent
    fin = build_aerofoil(fin_sections, fin_material, layout.accent, 0.06 if is_fighter else 0.09)
    fins = mirror_solids(fin) if layout.tail_kind == "twin" else [fin]
    return [*fins, *([] if layout.wing_kind == "delta" else mirror_solids(stabiliser))]
