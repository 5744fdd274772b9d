"""Boulders, slabs, standing stones, crags and pebbles, with the parts "rock" and "rubble"."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import HalfspaceIntersection

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.geometry.mesh import normalise_vectors
from spgan_addon.core.geometry.topology import find_shared_edges, label_graph_components

from .foliage import GOLDEN_ANGLE
from .primitives import (
    START_CAP,
    FamilyShape,
    ParameterSampler,
    Solid,
    build_sphere,
    rotate_points,
    translate_solids,
)

# By kind: the ranges of the width, and of the depth and the height over the width.
DIMENSIONS = {
    "boulder": ((0.8, 2.2), (0.65, 1), (0.55, 0.95)),
    "slab": ((1.2, 2.6), (0.5, 0.9), (0.16, 0.32)),
    "standing stone": ((0.7, 1.3), (0.5, 0.85), (1.7, 3)),
    "crag": ((1.4, 2.4), (0.7, 1), (1.2, 2)),
    "cluster": ((0.8, 1.6), (0.7, 1), (0.6, 1)),
    "pebble": ((0.08, 0.2), (0.6, 0.9), (0.35, 0.6)),
}
# The width of a facet's chamfer, relative to the radius of the stone.
CHAMFER_WIDTH = 0.032


def build_rock(seed: int) -> FamilyShape:
    sampler = ParameterSampler(seed)
    kind = sampler.sample_choice(
        **dict.fromkeys(DIMENSIONS, 1.0) | {"boulder": 2, "crag": 1.3, "pebble": 0.5}
    )
    width, depth, height = (sampler.sample_uniform(*span) for span in DIMENSIONS[kind])
    size = width * np.array([1, depth, height])
    if kind == "pebble":
        solids = [_build_pebble(sampler, size)]
    elif kind in ("crag", "cluster"):
        solids = _build_group(sampler, size, kind == "crag")
    else:
        taper = sampler.sample_uniform(0.15, 0.45) * (kind == "standing stone")
        lean = sampler.sample_uniform(-0.1, 0.1)
        top_z = sampler.sample_uniform(0.6, 0.95) * (0.5 if kind == "slab" else 1)
        solids = [_build_stone(sampler, size, sampler.sample_integer(26, 42), taper, lean, top_z)]
    parts = {"rock": solids}
    if kind not in ("pebble", "cluster") and sampler.sample_bool(0.45):
        parts["rubble"] = _build_rubble(sampler, solids, size)
    vertices = np.concatenate([solid.vertices for part in parts.values() for solid in part])
    offset = (vertices.min(0) + vertices.max(0)) * (-0.5, -0.5, 0)
    parts = {name: translate_solids(part, offset) for name, part in parts.items()}
    return FamilyShape(parts, {"kind": kind, "rubble": "stones" if "rubble" in parts else "none"})


def _sample_planes(sampler: ParameterSampler, count: int, top_z: float) -> FloatArray:
    """Return (N, 4) half-spaces around the unit sphere, with an underside and a cut at `top_z`."""
    z = np.linspace(0.97, -0.55, count)
    angles = GOLDEN_ANGLE * np.arange(count) + sampler.sample_uniform(0, 2 * np.pi)
    normals = np.column_stack([np.cos(angles), np.sin(angles), z / np.sqrt(1 - z**2)])
    jitter = sampler.random.normal(0, 0.8 / np.sqrt(count), (count, 3))
    normals = normalise_vectors(normalise_vectors(normals) + jitter)
    # The support function of a superellipsoid, which is more like a block for a lower exponent.
    exponent = sampler.sample_uniform(1.35, 2)
    distances = np.linalg.norm(normals, exponent, axis=1) * sampler.random.uniform(0.84, 1, count)
    underside = 0, 0, -1, -sampler.sample_uniform(0.4, 0.62)
    top = *sampler.random.uniform(-0.17, 0.17, 2), 1, -top_z
    return np.vstack([underside, top, np.column_stack([normals, -distances])])


def _build_polyhedron(planes: FloatArray) -> Solid:
    """Return the intersection of the (N, 4) half-spaces `planes` as quads, with chamfered edges."""
    intersection = HalfspaceIntersection(planes, np.zeros(3))
    corners = intersection.intersections
    corner_planes = np.array(intersection.dual_facets)
    # The index of each vertex that facets share, by the pair of corners that it is the mean of.
    shared_indices: dict[tuple[int, ...], int] = {}
    borders = []
    interiors = []
    plane_indices = np.unique(corner_planes)
    for plane_index in plane_indices:
        loop = np.flatnonzero((corner_planes == plane_index).any(1))
        centre = corners[loop].mean(0)
        offsets = corners[loop] - centre
        sines = offsets @ np.cross(planes[plane_index, :3], offsets[0])
        loop = loop[np.arctan2(sines, offsets @ offsets[0]).argsort()].repeat(2)
        pairs = np.column_stack([loop, np.roll(loop, -1)])
        keys = [tuple(sorted(pair)) for pair in pairs.tolist()]
        borders.append([shared_indices.setdefault(key, len(shared_indices)) for key in keys])
        offsets = corners[pairs].mean(1) - centre
        scale = max(0.5, 1 - CHAMFER_WIDTH / np.linalg.norm(offsets, axis=1).mean())
        interiors.append(np.vstack([centre + scale * offsets, centre]))

    shared = np.zeros((len(shared_indices), 3))
    for border, interior in zip(borders, interiors, strict=True):
        shared[border] += interior[:-1]
    shared /= np.bincount(np.concatenate(borders))[:, None]
    blocks = []
    start = len(shared)
    for border in borders:
        ring = start + np.arange(len(border))
        following = np.roll(ring, -1)
        chamfer = np.column_stack([border, np.roll(border, -1), following, ring])
        fan = np.column_stack([np.roll(ring, 1), ring, following, np.full_like(ring, ring[-1] + 1)])
        blocks.append(np.concatenate([chamfer, fan[::2]]))
        start += len(border) + 1
    faces = np.concatenate(blocks)
    normals = planes[plane_indices, :3].repeat(list(map(len, blocks)), 0)
    return Solid(np.vstack([shared, *interiors]), faces, "stone", _assign_caps(faces, normals))


def _assign_caps(faces: IntArray, normals: FloatArray) -> IntArray:
    """Return (F,) bands with one cap for each connected region of the same dominant normal axis."""
    directions = np.hstack([normals, -normals]).argmax(1)
    first, second = (corners[:, 0] // 4 for corners in find_shared_edges(faces))
    is_joined = directions[first] == directions[second]
    return START_CAP - label_graph_components(len(faces), first[is_joined], second[is_joined])


def _fit_to_size(vertices: FloatArray, size: ArrayLike) -> FloatArray:
    """Scale `vertices` to the bounding box `size`, centred in x and y and resting on z = 0."""
    return np.asarray(
        ((vertices - vertices.min(0)) / np.ptp(vertices, axis=0) - (0.5, 0.5, 0)) * size
    )


def _build_stone(
    sampler: ParameterSampler,
    size: ArrayLike,
    facet_count: int,
    taper: float = 0,
    lean: float = 0,
    top_z: float = 0.85,
) -> Solid:
    """Build a faceted stone. Its top is narrower by the fraction `taper`, at the slope `lean`."""
    solid = _build_polyhedron(_sample_planes(sampler, facet_count, top_z))
    vertices = _fit_to_size(solid.vertices, 1)
    heights = vertices[:, 2:].copy()
    for frequency, amplitude in (4, 0.06), (13, 0.016):
        noise = np.column_stack([sampler.sample_noise(frequency)(vertices) for _ in range(3)])
        noise[:, 2:] *= np.minimum(3 * heights, 1)
        vertices += amplitude * noise
    vertices[:, :2] *= 1 - taper * heights
    vertices = _fit_to_size(vertices, size)
    vertices[:, 0] += lean * vertices[:, 2]
    return replace(solid, vertices=vertices)


def _build_pebble(sampler: ParameterSampler, size: FloatArray) -> Solid:
    noise = sampler.sample_noise(1.8)
    solid = build_sphere((0, 0, 0), 1, "stone", 8, lambda directions: 1 + 0.2 * noise(directions))
    vertices = solid.vertices
    vertices[:, 2] = np.logaddexp(8 * vertices[:, 2], -8 * 0.6) / 8
    return replace(solid, vertices=_fit_to_size(vertices, size))


def _place_beside(solid: Solid, hosts: list[Solid], angle: float, overlap: float) -> Solid:
    """Move `solid` along the floor at `angle`, until `overlap` of its radius is inside `hosts`."""
    direction = np.array([np.cos(angle), np.sin(angle), 0])
    vertices = np.concatenate([host.vertices for host in hosts])
    vertices = vertices[vertices[:, 2] < 0.4 * solid.bounds[1, 2]]
    # The penalty for a lateral offset keeps the contact near the ray.
    lateral_offsets = np.abs(np.cross(vertices, direction)[:, 2])
    contact = vertices[(vertices @ direction - 0.7 * lateral_offsets).argmax()] * (1, 1, 0)
    radius = -(solid.vertices @ direction).min()
    return translate_solids(solid, contact + (1 - overlap) * radius * direction)[0]


def _build_group(sampler: ParameterSampler, size: FloatArray, is_crag: bool) -> list[Solid]:
    """Build a main stone with smaller ones around it: parallel spires if `is_crag`."""
    taper = sampler.sample_uniform(0.35, 0.6) * is_crag
    lean = sampler.sample_uniform(0, 0.25) * is_crag
    main = _build_stone(sampler, size, 24, taper, lean)
    solids = [main]
    angle = sampler.sample_uniform(-0.4, 0.4)
    for index in range(sampler.sample_integer(2, 3)):
        scale = sampler.random.uniform(0.85, 1.1, 3) * (0.76 - 0.13 * index)
        stone = _build_stone(sampler, size * scale, 16, taper, lean)
        overlap = 1.05 if is_crag else 0.7
        solids.append(_place_beside(stone, [main], angle + GOLDEN_ANGLE * index, overlap))
    return solids


def _build_rubble(sampler: ParameterSampler, hosts: list[Solid], size: FloatArray) -> list[Solid]:
    solids = []
    angle = sampler.sample_uniform(-2.6, -0.6)
    for index in range(sampler.sample_integer(2, 4 if len(hosts) == 1 else 2)):
        width = np.cbrt(size.prod()) * sampler.sample_uniform(0.36, 0.5) * 0.85**index
        stone = _build_stone(sampler, width * np.array([1, 0.8, 0.65]), 12)
        vertices = rotate_points(stone.vertices, "z", sampler.sample_uniform(0, np.pi))
        solids.append(_place_beside(replace(stone, vertices=vertices), hosts, angle, 0.65))
        angle += sampler.sample_uniform(0.7, 1.7)
    return solids
