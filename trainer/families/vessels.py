"""Vases, bottles and tableware, with the parts "body", "handles", "spout" and "lid"."""

from typing import NamedTuple

import numpy as np

from spgan_addon.core.common.array_types import BoolArray, FloatArray
from spgan_addon.core.geometry.mesh import normalise_vectors

from .primitives import (
    END_CAP,
    FamilyShape,
    ParameterSampler,
    Solid,
    assign_material,
    build_ellipse,
    build_lathe,
    build_sweep,
    deform_solids,
    embed_points,
    interpolate_spline,
    mirror_solids,
    rotate_solids,
    round_corners,
    simplify_path,
)

# By kind: the ranges of the height and of the diameter over the height.
DIMENSIONS = {
    "vase": ((0.2, 0.5), (0.35, 0.95)),
    "bottle": ((0.22, 0.33), (0.23, 0.45)),
    "jar": ((0.12, 0.26), (0.6, 1.05)),
    "mug": ((0.085, 0.125), (0.7, 1.05)),
    "cup": ((0.055, 0.075), (1.25, 1.7)),
    "jug": ((0.18, 0.3), (0.5, 0.8)),
    "bowl": ((0.06, 0.11), (1.9, 3.4)),
    "goblet": ((0.15, 0.22), (0.38, 0.62)),
    "amphora": ((0.4, 0.75), (0.45, 0.7)),
    "teapot": ((0.11, 0.17), (0.85, 1.5)),
}
# The kinds whose whole interior is visible. The cavity of the others ends below the neck.
OPEN_KINDS = "mug", "cup", "jug", "bowl", "goblet"
STRIPE_ROLES = {"ceramic": "paint", "roofing": "plastic", "linen": "roofing"}


class Wall(NamedTuple):
    """The (N, 2) outer `profile` of (radius, z) rows by ascending z, and the wall's `thickness`."""

    profile: FloatArray
    thickness: float

    @property
    def height(self) -> float:
        return float(self.profile[-1, 1])

    @property
    def normals(self) -> FloatArray:
        """The (N, 2) outward unit normals of `profile`."""
        edges = normalise_vectors(np.diff(self.profile, axis=0))
        tangents = np.concatenate([edges[:1], edges[:-1] + edges[1:], edges[-1:]])
        return normalise_vectors(tangents[:, ::-1] * (1, -1))

    def compute_attachment(self, fraction: float) -> tuple[FloatArray, FloatArray]:
        """Return the point in the middle of the wall at `fraction` of `height`, and its normal."""
        columns = np.column_stack([self.profile, self.normals]).T
        row = np.array([np.interp(fraction * self.height, columns[1], c) for c in columns])
        return row[:2] - 0.5 * self.thickness * row[2:], row[2:]


def build_vessel(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(**dict.fromkeys(DIMENSIONS, 1.0) | {"vase": 3, "bottle": 1.5})
    height, aspect = (sampler.sample_uniform(*span) for span in DIMENSIONS[kind])
    radius = aspect * height / 2
    profile = _sample_profile(sampler, kind)
    profile *= radius / profile[:, 0].max(), height / profile[-1, 1]
    wall = Wall(simplify_path(profile, 0.003 * radius), 0.0022 + 0.04 * radius)
    material = _sample_material(sampler, kind)
    parts = {"body": [_build_body(sampler, kind, wall, material)]}
    handles = "none"
    if kind == "amphora" or (kind == "vase" and sampler.sample_bool(0.2)):
        handles = "pair"
        parts["handles"] = mirror_solids(_build_handle(sampler, kind, wall, material))
    elif kind in ("mug", "cup", "jug", "teapot"):
        handles = "single"
        handle = _build_handle(sampler, kind, wall, material)
        parts["handles"] = rotate_solids(handle, "z", np.pi / 2)
    if kind == "teapot":
        parts["spout"] = [_build_spout(sampler, wall, material)]
    lid = "none"
    if kind in ("jar", "teapot"):
        lid = "domed"
        parts["lid"] = [_build_lid(sampler, wall, material)]
    elif kind == "bottle" and sampler.sample_bool(0.7):
        lid = "cork"
        bore = wall.profile[-1, 0] - 0.8 * wall.thickness
        cork = [
            (bore, height - 0.008),
            (1.12 * bore, height + sampler.sample_uniform(0.012, 0.025)),
        ]
        parts["lid"] = [build_lathe(cork, "wood", bevel=0.0015, side_count=12)]
    spout = "curved" if "spout" in parts else "none"
    return FamilyShape(parts, {"kind": kind, "handles": handles, "spout": spout, "lid": lid})


def _sample_profile(sampler: ParameterSampler, kind: str) -> FloatArray:
    """Return (N, 2) rows of a radius and a height, both up to about 1, from the foot to the lip."""
    sample = sampler.sample_uniform
    if kind in ("bottle", "jar"):
        is_bottle = kind == "bottle"
        shoulder = sample(0.4, 0.64) if is_bottle else sample(0.68, 0.8)
        neck = sample(0.3, 0.4) if is_bottle else sample(0.55, 0.78)
        neck_z = shoulder + sample(0.08, 0.24) if is_bottle else 0.91
        foot = sample(0.8, 1.1) if is_bottle else sample(0.65, 1)
        corners = [(foot - 0.14, 0), (foot, 0.015), (1, shoulder), (1.1 * neck, neck_z)]
        collar = [(neck, 0.945), (neck + 0.06, 0.955), (neck + 0.06, 1)]
        return round_corners([*corners, *collar], [0, 0.06, 0.6, 0.3, 0, 0, 0])
    if kind == "mug":
        foot = sample(0.72, 1.08)
        corners = [(foot - 0.2, 0), (foot, 0.03), (sample(0.5, 0.6) * (1 + foot), 0.5), (1, 1)]
        return round_corners(corners, [0, 0.15, 4, 0], 4)
    if kind in ("cup", "bowl"):
        foot = sample(0.35, 0.55)
        foot_z = sample(0.06, 0.16)
        belly = sample(0.75, 0.9)
        knots = [(foot, foot_z), (belly, 0.4), (0.52 + 0.5 * belly, 0.72), (1, 1)]
        return np.concatenate([[(foot + 0.02, 0)], interpolate_spline(knots)])
    if kind == "goblet":
        foot = sample(0.7, 0.9)
        stem = sample(0.11, 0.17)
        bowl_z = sample(0.4, 0.52)
        knop = stem * sample(1, 2.2)
        base = [(foot, 0), (foot, 0.012), (0.35, 0.045), (stem, 0.11), (stem, 0.42 * bowl_z)]
        base += [(knop, 0.53 * bowl_z), (knop, 0.6 * bowl_z), (stem, 0.7 * bowl_z)]
        knots = [(stem, bowl_z - 0.06), (0.3, bowl_z), (0.8, bowl_z + 0.11), (1, bowl_z + 0.27)]
        return np.concatenate([base, interpolate_spline([*knots, (sample(0.8, 1.15), 1)], 3)])
    # By kind: the ranges of the foot radius, belly height, neck radius and neck height.
    spans = {
        "vase": ((0.4, 0.75), (0.25, 0.62), (0.25, 0.65), (0.8, 0.9)),
        "amphora": ((0.25, 0.4), (0.48, 0.6), (0.3, 0.45), (0.82, 0.87)),
        "jug": ((0.6, 0.85), (0.25, 0.45), (0.5, 0.7), (0.76, 0.85)),
        "teapot": ((0.55, 0.8), (0.3, 0.55), (0.45, 0.6), (0.95, 0.96)),
    }
    foot, belly_z, neck, neck_z = (sample(*span) for span in spans[kind])
    flare = 1 if kind == "teapot" else sample(1.05, 1.3 if kind == "jug" else 1.6)
    shoulder_z = belly_z + (0.8 if kind == "teapot" else sample(0.45, 0.65)) * (neck_z - belly_z)
    corners = [(1.08, 0.65 * belly_z), (1.04, shoulder_z), (0.85 * neck, neck_z), (flare * neck, 1)]
    if kind == "teapot":
        corners[2] = neck, neck_z
    controls = np.array([(foot, 0.035), *corners])
    # Chaikin subdivision, which converges to a quadratic B-spline.
    for _ in range(3):
        cuts = np.linspace(controls[:-1], controls[1:], 5, axis=1)[:, 1::2].reshape(-1, 2)
        controls = np.concatenate([controls[:1], cuts[1:-1], controls[-1:]])
    return np.concatenate([[(foot + 0.05, 0), (foot + 0.05, 0.018)], controls])


def _sample_material(sampler: ParameterSampler, kind: str) -> str:
    if kind == "bottle":
        return sampler.sample_choice(tinted_glass=3, paint=1.5, ceramic=1, roofing=1)
    if kind == "goblet":
        return sampler.sample_choice(brass=2, metal=2, paint=0.5)
    if kind == "amphora":
        return sampler.sample_choice(roofing=3, accent_paint=1, linen=1)
    return sampler.sample_choice(ceramic=3, paint=2.5, accent_paint=1.5, wood=2 * (kind == "bowl"))


def _build_body(sampler: ParameterSampler, kind: str, wall: Wall, material: str) -> Solid:
    """Revolve the outside, a rounded lip and the cavity."""
    outer, thickness = wall
    normals = wall.normals
    inner = outer - thickness * normals
    radius = outer[:, 0].max()
    # The cavity starts above the last row of the profile that is marked as solid.
    is_solid = (inner[:, 0] < thickness) | (inner[:, 1] < 1.5 * thickness)
    if kind == "goblet":
        is_solid |= (inner[:, 0] < 0.3 * radius) | (outer[:, 1] < 0.4 * wall.height)
    elif kind in ("jar", "teapot"):
        is_solid[:] = True
    elif kind not in OPEN_KINDS:
        is_solid |= outer[:, 1] < min(0.8 * wall.height, wall.height - 4 * outer[-1, 0])
    is_solid[: 1 if kind in ("cup", "bowl") else 2] = True
    cavity = inner[min(np.flatnonzero(is_solid)[-1] + 1, len(inner) - 2) :]
    cavity = simplify_path(cavity, 0.012 * radius)[::-1]
    tangent = normals[-1, ::-1] * (-1, 1)
    lip = outer[-1] + thickness * (0.4 * tangent - np.outer((0.27, 0.73), normals[-1]))
    outer_roles = [material] * len(outer)
    if kind != "goblet" and material != "wood" and sampler.sample_bool(0.6):
        low = sampler.sample_uniform(0.12, 0.18) if kind == "bottle" else 0.55
        high = low + (0.24 if kind == "bottle" else sampler.sample_uniform(0.05, 0.16))
        outer, is_stripe = _insert_stripe(outer, wall.height * np.array([low, high]))
        outer_roles = np.where(is_stripe, STRIPE_ROLES.get(material, "linen"), material).tolist()
    has_lining = material in ("paint", "accent_paint") and sampler.sample_bool(0.6)
    roles = outer_roles + ["ceramic" if has_lining else material] * (len(cavity) + 1)
    profile = np.concatenate([outer, lip, cavity])
    side_count = 32 if kind == "bowl" else 24
    body = build_lathe(profile, roles, bevel=0.001, side_count=side_count)
    return _add_pouring_lip(body, wall) if kind == "jug" else body


def _insert_stripe(profile: FloatArray, interval: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Return `profile` with rows at both ends of the z `interval`, and a mask of its edges."""
    radii, levels = profile.T
    is_distinct = np.abs(levels[:, None] - interval).min(1) > 1e-4
    new_levels = np.union1d(levels[is_distinct], interval)
    is_stripe = (new_levels >= interval[0]) & (new_levels < interval[1])
    return np.column_stack([np.interp(new_levels, levels, radii), new_levels]), is_stripe


def _add_pouring_lip(body: Solid, wall: Wall) -> Solid:
    def displace_rim(vertices: FloatArray) -> FloatArray:
        x, y, z = vertices.T
        weights = np.exp(-((np.arctan2(x, -y) / 0.45) ** 2))
        weights *= ((z / wall.height - 0.8) / 0.2).clip(0) ** 1.5
        return vertices + np.outer(weights, (0, -0.42, 0.16)) * wall.profile[-1, 0]

    return deform_solids(body, displace_rim)[0]


def _build_handle(sampler: ParameterSampler, kind: str, wall: Wall, material: str) -> Solid:
    """Build a handle at +X: a cubic Bezier curve that meets the wall along its normals."""
    low, high = {
        "amphora": (0.66, 0.9),
        "vase": (0.58, 0.86),
        "jug": (0.4, 0.87),
        "cup": (0.4, 0.84),
    }.get(kind, (0.27, 0.78))
    start, start_normal = wall.compute_attachment(high)
    end, end_normal = wall.compute_attachment(low + sampler.sample_uniform(-0.04, 0.04))
    span = start[1] - end[1]
    reach = span * sampler.sample_uniform(0.65, 0.95) * (1.3 if kind == "cup" else 1)
    upper_reach = reach * 1.15 + 0.8 * max(0, end[0] - start[0])
    controls = [
        start,
        start + upper_reach * normalise_vectors(np.add(start_normal, (1.5, 0.45))),
        end + 0.8 * reach * normalise_vectors(np.add(end_normal, (0.8, 0.2))),
        end,
    ]
    t = np.linspace(0, 1, 15)[:, None]
    path = (np.array([1, 3, 3, 1]) * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)) @ controls
    half = 0.002 + 0.05 * span
    section = build_ellipse(1.5 * half, half, 8)
    return build_sweep(embed_points(path, "y", 0), section, material, bevel=0, across=(0, 1, 0))


def _build_spout(sampler: ParameterSampler, wall: Wall, material: str) -> Solid:
    (root, z), _ = wall.compute_attachment(0.36)
    radius = wall.profile[:, 0].max()
    reach = sampler.sample_uniform(0.05, 0.075)
    rise = sampler.sample_uniform(0.9, 1) * wall.height - z
    offsets = np.array([(0.38, 0.14), (0.6, 0.52), (0.76, 0.86), (1, 1)]) * (reach, rise)
    knots = np.concatenate([[(root - 0.012, z)], np.add(offsets, (radius, z))]) * (-1, 1)
    path = embed_points(interpolate_spline(knots, 3), "x", 0)
    section = build_ellipse(0.017, side_count=12)
    spout = build_sweep(path, section, material, (1.25, 0.95, 0.68, 0.52, 0.44), bevel=0.0015)
    return assign_material(spout, np.equal(spout.face_bands, END_CAP), "rubber")


def _build_lid(sampler: ParameterSampler, wall: Wall, material: str) -> Solid:
    radius = wall.profile[-1, 0] + 0.002
    dome = sampler.sample_uniform(0.15, 0.45) * radius
    knob = 0.006 + 0.1 * radius
    rim = [(radius, 0), (radius, 0.005), (0.8 * radius, 0.005 + 0.5 * dome)]
    rim.append((0.5 * radius, 0.005 + 0.87 * dome))
    finial = np.array([(0.5, 0), (0.45, 0.4), (0.95, 0.85), (1, 1.3), (0.6, 1.75), (0, 1.9)]) * knob
    profile = np.concatenate([rim, np.add(finial, (0, 0.005 + dome))])
    return build_lathe(profile, material, (0, 0, wall.height), bevel=0, side_count=24)
