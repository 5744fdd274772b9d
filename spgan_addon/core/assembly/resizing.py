"""Resizing placed components, so that thicknesses and circular sections are preserved."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import FloatArray, IntArray
from ..geometry.asset_mesh import AssetMesh
from ..geometry.contacts import find_contact_points, label_mesh_components
from ..geometry.mesh import normalise_vectors
from ..geometry.topology import sum_by_label
from .analysis import CONTACT_TOLERANCE
from .bending import RecordedBend
from .constraints import Anchors, ConstraintSystem, Joints
from .placement import Placement
from .result import build_placed_mesh, clip_to_floor, compute_placed_bounds
from .source import NOT_ROUND, compute_bounds_by_label

MAX_RESIZE_ITERATIONS = 4
EXTENT_TOLERANCE = 0.003
MAX_RESIDUAL_STEP = 1.3
# The rounding errors of a scale factor, and of a vertex as a fraction of the size.
SCALE_TOLERANCE = 2e-5
VERTEX_TOLERANCE = 1e-6
# A fraction of the size.
JOINT_SPACING = 0.08
# A rigid axis that spans more of the shape, as that of a bottle does, is not a thickness.
MAX_THICKNESS_SPAN = 0.35
# Fractions of the shape's extent. A smaller component or circular section keeps its size. A larger
# section may become an ellipse, since the shape could not reach its dimensions otherwise.
MAX_RIGID_DIAMETER = 0.08
MIN_ELLIPTIC_SPAN = 0.6
MAX_ROD_ASPECT = 0.3
# A bent tube or a shell fills at most this fraction of its box, and is at most this thick
# relative to the box's diagonal.
MAX_SWEEP_FILL = 0.3
MAX_SWEEP_THICKNESS = 0.08
SECTION_RADIUS_RATIO = 1.6
JOINT_WEIGHT = 300
JOINT_FALLOFF = 10


def compute_thickness_scale(scales: FloatArray) -> float:
    """Return the factor for thicknesses: 1, unless all (3,) `scales` enlarge or all reduce."""
    return float(np.clip(1, scales.min(), scales.max()))


def resize_placement(
    placement: Placement,
    scales: FloatArray,
    offset: FloatArray,
    thickness_scale: float,
    extents: FloatArray,
) -> Placement:
    """Approximate the map `scales * position + offset`. Contacts must be joined afterwards.

    Args:
        placement: The components.
        scales, offset: The (3,) factors and the (3,) translation.
        thickness_scale: The factor for the thickness of boards and rods.
        extents: The (3,) extents of the whole shape before the map.
    """
    half_axes = placement.frames[:, 1:]
    lengths = np.linalg.norm(half_axes, axis=2).clip(1e-12)
    stretched = half_axes * scales
    factors = np.linalg.norm(stretched, axis=2) / lengths

    round_axes = placement.source.round_axes[:, None]
    is_radial = (round_axes != np.arange(3)) & (round_axes != NOT_ROUND)
    is_slender = lengths < MAX_ROD_ASPECT * lengths.max(1, keepdims=True)
    spans = 2 * np.linalg.norm(half_axes / extents.clip(1e-9), axis=2)
    is_large = spans > MAX_THICKNESS_SPAN
    is_wide = ~is_slender & (2 * lengths > MAX_RIGID_DIAMETER * extents.max())
    is_wide = is_radial & (is_wide | (is_large | ~is_radial).all(1, keepdims=True))
    is_elliptic = is_wide & ((spans > MIN_ELLIPTIC_SPAN) | ~is_radial).all(1, keepdims=True)
    radial_counts = is_radial.sum(1, keepdims=True).clip(1)
    mean_factors = (factors * is_radial).sum(1, keepdims=True) / radial_counts
    is_free = is_elliptic | (is_large & ~is_radial)
    factors = np.where(is_free, factors, np.where(is_wide, mean_factors, thickness_scale))

    # A rigid axis stays perpendicular to the other two, unless they are both rigid.
    is_rigid = placement.is_locked[:, 1:].all(2)
    directions = normalise_vectors(half_axes / scales)
    is_rigid |= (2 * lengths < MAX_RIGID_DIAMETER * extents.max()).all(1, keepdims=True)
    is_pair = is_rigid.sum(1) == 2
    long_axes = normalise_vectors((stretched * ~is_rigid[..., None]).sum(1))[:, None]
    projected = half_axes - (half_axes * long_axes).sum(2, keepdims=True) * long_axes
    directions = np.where(is_pair[:, None, None], normalise_vectors(projected), directions)
    directions = np.where(is_rigid.all(1)[:, None, None], normalise_vectors(half_axes), directions)
    rigid_axes = directions * (lengths * factors)[..., None]
    centres = placement.frames[:, :1] * scales + offset
    new_axes = np.where(is_rigid[..., None], rigid_axes, stretched)
    return replace(placement, frames=np.concatenate([centres, new_axes], 1))


def measure_component_sections(
    vertices: FloatArray, triangles: IntArray, components: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the (C,) volumes and hydraulic diameters of a mesh with (V,) `components`.

    That diameter, 4 x volume / area, is the diameter of a rod and twice the thickness of a board.
    """
    labels = components[triangles[:, 0]]
    centres = compute_bounds_by_label(components, vertices).mean(0)
    corners = vertices[triangles].astype(float) - centres[labels, None]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    volumes = np.bincount(labels, (normals * corners[:, 0]).sum(1)) / 6
    areas = np.bincount(labels, np.linalg.norm(normals, axis=1)) / 2
    return volumes, 4 * volumes / areas.clip(1e-30)


def _restore_sections(
    original: AssetMesh, mesh: AssetMesh, thickness_scale: float, joint_positions: FloatArray
) -> AssetMesh:
    """Give the bent tubes and shells of `mesh` the sections that they have in `original`.

    No affine map preserves those, so each vertex gets the mean displacement of its section. A
    section at one of the (K, 3) `joint_positions` of `original` follows its side that touches.
    """
    vertices = thickness_scale * original.vertices.astype(float)
    components = label_mesh_components(len(vertices), mesh.faces)
    bounds = compute_bounds_by_label(components, vertices)
    volumes, diameters = measure_component_sections(
        vertices, mesh.triangulate_faces()[0], components
    )
    sides = bounds[1] - bounds[0]
    is_sweep = (volumes > 0) & (volumes < MAX_SWEEP_FILL * sides.prod(1))
    is_sweep &= diameters < MAX_SWEEP_THICKNESS * np.linalg.norm(sides, axis=1)
    indices = np.flatnonzero(is_sweep[components])
    if not len(indices):
        return mesh
    radii = SECTION_RADIUS_RATIO * diameters[components[indices], None]
    # The fourth coordinate separates the components.
    tree = cKDTree(np.column_stack([vertices[indices] / radii, 2 * components[indices]]))
    pairs = tree.sparse_distance_matrix(tree, 1, output_type="ndarray")
    distances = cKDTree(thickness_scale * joint_positions).query(vertices[indices])[0]
    weights = (1 + JOINT_WEIGHT * np.exp(-JOINT_FALLOFF * distances[:, None] / radii))[pairs["j"]]
    offsets = mesh.vertices[indices] - vertices[indices]
    for _ in range(2):
        offsets = sum_by_label(pairs["i"], weights * offsets[pairs["j"]])
        offsets /= sum_by_label(pairs["i"], weights)
    restored = mesh.vertices.copy()
    restored[indices] = vertices[indices] + offsets
    return replace(mesh, vertices=restored)


@lru_cache(maxsize=16)
def find_joints(placements: tuple[Placement, ...]) -> Joints:
    """Return the points at which the components of `placements` touch, as they are placed."""
    system = ConstraintSystem(placements, 0)
    blocks = []
    vertex_count = 0
    for placement, offset in zip(placements, system.offsets, strict=False):
        source = placement.source
        is_placed = placement.is_placed[source.vertex_components[source.triangles[:, 0]]]
        triangles = source.triangles[is_placed] + vertex_count
        blocks.append((placement.vertices, triangles, source.vertex_components + offset))
        vertex_count += len(placement.vertices)
    vertices, triangles, components = map(np.concatenate, zip(*blocks, strict=True))
    contacts = find_contact_points(vertices, triangles, components, 2 * CONTACT_TOLERANCE)
    pairs = np.sort(components[triangles[contacts.triangles, 0]])
    # Nearby contacts of two components are merged, so that a rod can turn about its end.
    cells = np.column_stack([pairs, np.rint(contacts.positions / JOINT_SPACING).astype(int)])
    cells, labels, counts = np.unique(cells, return_inverse=True, return_counts=True, axis=0)
    positions = np.zeros((len(cells), 3))
    np.add.at(positions, labels.ravel(), contacts.positions)
    positions /= counts[:, None]

    def create_anchors(indices: IntArray) -> Anchors:
        frames = system.frames[indices]
        local = np.linalg.pinv(frames[:, 1:].swapaxes(1, 2)) @ (positions - frames[:, 0])[..., None]
        return Anchors(indices, np.column_stack([np.ones(len(local)), local[..., 0]]))

    return create_anchors(cells[:, 0]), create_anchors(cells[:, 1])


def resize_placements(placements: Sequence[Placement], scales: FloatArray) -> list[Placement]:
    """Scale the extents of the joined `placements` by the (3,) `scales`, and keep all contacts."""
    extents = np.ptp(compute_placed_bounds(placements), axis=0).clip(1e-9)
    target_extents = extents * scales
    thickness_scale = compute_thickness_scale(scales)
    joints = find_joints(tuple(placements))
    for _ in range(MAX_RESIZE_ITERATIONS):
        resized = [
            resize_placement(placement, scales, np.zeros(3), thickness_scale, extents)
            for placement in placements
        ]
        system = ConstraintSystem(resized, 0)
        resized = system.apply_frames(system.solve_frames(joints))
        residuals = target_extents / np.ptp(compute_placed_bounds(resized), axis=0).clip(1e-9)
        if np.abs(residuals - 1).max() < EXTENT_TOLERANCE:
            break
        scales = scales * residuals.clip(1 / MAX_RESIDUAL_STEP, MAX_RESIDUAL_STEP)
    return resized


def _resize_shape(
    placements: Sequence[Placement], size: float, scales: FloatArray
) -> tuple[list[Placement], AssetMesh]:
    """Return the resized `placements` without restored sections, and `build_resized_mesh`."""
    original = build_placed_mesh(placements, np.full(3, size))
    if np.abs(scales - 1).max() < SCALE_TOLERANCE:
        return list(placements), original
    # The tolerances of the constraints assume that the shape's size is about 1.
    thickness_scale = compute_thickness_scale(scales)
    resized = resize_placements(placements, scales / thickness_scale)
    mesh = build_placed_mesh(resized, np.full(3, size * thickness_scale))
    frames = np.concatenate([placement.frames for placement in placements])
    joint_positions = size * find_joints(tuple(placements))[0].compute_positions(frames)
    mesh = _restore_sections(original, mesh, thickness_scale, joint_positions)
    offset = np.array([0, 0, -mesh.vertices[:, 2].min()], np.float32)
    vertices = mesh.vertices + offset
    residuals = scales * np.ptp(original.vertices, axis=0) / np.ptp(vertices, axis=0).clip(1e-12)
    return (
        [
            item.scale_frames(thickness_scale * residuals, offset * residuals / size)
            for item in resized
        ],
        replace(mesh, vertices=vertices * residuals.astype(np.float32)),
    )


def build_resized_mesh(
    placements: Sequence[Placement], size: float, scales: FloatArray
) -> AssetMesh:
    """Return the mesh of `placements`, with its extents multiplied by exactly the (3,) `scales`.

    `size` is the metres per unit of `placements`.
    """
    return _resize_shape(placements, size, scales)[1]


def bake_resized_placements(
    placements: Sequence[Placement], size: float, scales: FloatArray
) -> list[Placement]:
    """Return placements, in the same units, whose vertices are those of `build_resized_mesh`."""
    resized, mesh = _resize_shape(placements, size, scales)
    ends = np.cumsum([item.vertex_mask.sum() for item in resized])
    result = []
    for item, expected in zip(resized, np.split(mesh.vertices / size, ends[:-1]), strict=True):
        actual = item.vertices[item.vertex_mask]
        is_moved = np.abs(expected - clip_to_floor(actual)).max(1) > VERTEX_TOLERANCE
        if not is_moved.any():
            result.append(item)
            continue
        indices = np.flatnonzero(item.vertex_mask)[is_moved]
        inverses = np.linalg.pinv(item.matrices)[item.source.vertex_components[indices]]
        vertices = (item.bend or item.source.mesh).vertices.astype(float)
        vertices[indices] += np.einsum("vrc,vc->vr", inverses, (expected - actual)[is_moved])
        result.append(replace(item, bend=RecordedBend(item.source, vertices)))
    return result
