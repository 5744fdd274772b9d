"""Convex collision hulls: a few for each part, which together enclose the mesh.

A concave component is cut by axis-aligned planes. The pieces of a part are then merged, cheapest
first, where the cost is the volume that a common hull adds.
"""

import heapq
from itertools import count, product
from typing import NamedTuple

import numpy as np
from manifold3d import Manifold
from scipy.spatial import ConvexHull, HalfspaceIntersection

from ..common.array_types import FloatArray, IntArray
from ..geometry.asset_mesh import AssetMesh
from ..geometry.contacts import label_mesh_components
from ..geometry.farthest_points import select_farthest_points
from ..geometry.mesh import Mesh
from ..geometry.point_cloud import compute_bounds_diagonal, find_nearest_indices
from ..geometry.topology import sum_by_label

MAX_HULL_COUNT = 16
# At most 36 vertices and 68 triangles. Unity's convex colliders allow 255 triangles.
MAX_HULL_PLANE_COUNT = 20
MAX_PIECES_PER_PART = 24
MAX_CUT_DEPTH = 3
CUT_FRACTIONS = (0.5, 0.25, 0.75)
# One more hull must save this fraction of the volume of the whole mesh's hull.
MIN_SAVED_VOLUME_FRACTION = 0.005
# Lengths, as fractions of the mesh's bounds diagonal.
HULL_TOLERANCE = 0.003
MIN_HULL_THICKNESS = 0.002


class _Piece(NamedTuple):
    part: int
    points: FloatArray
    volume: float


def _compute_hull_volume(points: FloatArray) -> float:
    return float(Manifold.hull_points(points.reshape(-1, 3)).volume())


def _create_piece(part: int, points: FloatArray) -> _Piece:
    """Return the piece with the hull of (..., 3) `points`. A flat piece keeps all of them."""
    points = points.reshape(-1, 3)
    hull = Manifold.hull_points(points)
    if hull.is_empty():
        return _Piece(part, np.unique(points, axis=0), 0.0)
    return _Piece(part, np.asarray(hull.to_mesh64().vert_properties), hull.volume())


def _cut_triangles(corners: FloatArray, axis: int, position: float) -> list[FloatArray]:
    """Cut (T, 3, 3) triangles at `position` on `axis`. Return those below it and those above."""
    is_above = corners[..., axis] > position
    above_counts = is_above.sum(1)
    is_cut = above_counts % 3 > 0
    is_tip_above = above_counts[is_cut] == 1
    # The tip is the corner that is alone on its side.
    tip_indices = (is_above[is_cut] == is_tip_above[:, None]).argmax(1)
    order = (tip_indices[:, None] + np.arange(3)) % 3
    rolled = np.take_along_axis(corners[is_cut], order[..., None], 1)
    edges = rolled[:, 1:] - rolled[:, :1]
    fractions = (position - rolled[:, :1, axis]) / edges[..., axis]
    points = np.hstack([rolled, rolled[:, :1] + fractions[..., None] * edges])
    return [
        np.concatenate(
            [
                corners[above_counts == 3 * side],
                points[is_tip_above == side][:, [0, 3, 4]],
                points[is_tip_above != side][:, [3, 1, 2, 3, 2, 4]].reshape(-1, 3, 3),
            ]
        )
        for side in (0, 1)
    ]


def _split_piece(
    piece: _Piece, corners: FloatArray, hull_cost: float, depth: int, cut_axes: set[int]
) -> list[_Piece]:
    """Return the pieces of up to `depth` levels of cuts, if each saves `hull_cost` of volume."""
    if not depth or piece.volume < 2 * hull_cost:
        return [piece]
    lower = piece.points.min(0)
    extents = np.ptp(piece.points, axis=0)
    # After cuts on all three axes, the hull of a solid's surface would miss the solid's interior.
    axes = [axis for axis in np.argsort(-extents) if len(cut_axes | {axis}) < 3]
    cuts = (
        (axis, _cut_triangles(corners, axis, lower[axis] + fraction * extents[axis]))
        for fraction, axis in product(CUT_FRACTIONS, axes)
    )
    # Of cuts that save about the same, the first is the best start for further cuts.
    axis, sides = min(
        cuts, key=lambda cut: round(4 * sum(map(_compute_hull_volume, cut[1])) / hull_cost)
    )
    pieces = [
        leaf
        for side in sides
        if len(side)
        for leaf in _split_piece(
            _create_piece(piece.part, side), side, hull_cost, depth - 1, cut_axes | {axis}
        )
    ]
    cost = sum(leaf.volume + hull_cost for leaf in pieces)
    return pieces if cost < piece.volume + hull_cost else [piece]


def _group_components(corners: FloatArray, components: IntArray) -> IntArray:
    """Number the (T,) `components` from 0. Nearby ones share a number if there are too many."""
    _, components, counts = np.unique(components, return_inverse=True, return_counts=True)
    if len(counts) <= MAX_PIECES_PER_PART:
        return components
    centres = sum_by_label(components, corners.mean(1)) / counts[:, None]
    seeds = centres[select_farthest_points(centres, MAX_PIECES_PER_PART)]
    return find_nearest_indices(seeds, centres)[components]


def _split_part(
    part: int, corners: FloatArray, components: IntArray, hull_cost: float
) -> list[_Piece]:
    groups = _group_components(corners, components)
    pieces = []
    concave_pieces = []
    for group in np.unique(groups):
        group_corners = corners[groups == group]
        piece = _create_piece(part, group_corners)
        enclosed_volume = np.linalg.det(group_corners - piece.points.mean(0)).sum() / 6
        if piece.volume - enclosed_volume > hull_cost:
            concave_pieces.append((piece, group_corners))
        else:
            pieces.append(piece)
    for piece, group_corners in concave_pieces:
        depth = min(MAX_CUT_DEPTH, int(np.log2(MAX_PIECES_PER_PART / len(concave_pieces))))
        pieces += _split_piece(piece, group_corners, hull_cost, depth, set())
    return pieces


def _merge_pieces(initial_pieces: list[_Piece], hull_cost: float) -> list[_Piece]:
    """Merge pieces of one part while that adds less than `hull_cost`, or there are too many."""
    pieces: dict[int, _Piece] = {}
    candidates: list[tuple[float, int, int]] = []
    keys = count()

    def add_piece(piece: _Piece) -> None:
        key = next(keys)
        for other_key, other in pieces.items():
            if other.part == piece.part:
                volume = _compute_hull_volume(np.vstack([piece.points, other.points]))
                heapq.heappush(candidates, (volume - piece.volume - other.volume, key, other_key))
        pieces[key] = piece

    for piece in initial_pieces:
        add_piece(piece)
    while candidates and (candidates[0][0] < hull_cost or len(pieces) > MAX_HULL_COUNT):
        _, *pair = heapq.heappop(candidates)
        if all(key in pieces for key in pair):
            first, second = map(pieces.pop, pair)
            add_piece(_create_piece(first.part, np.vstack([first.points, second.points])))
    return sorted(pieces.values(), key=lambda piece: (piece.part, -piece.volume))


def _build_enclosing_hull(points: FloatArray, diagonal: float) -> Mesh:
    """Return the bounding box of `points`, trimmed by those planes of their hull that cut most."""
    centre = points.mean(0)
    points = points - centre
    thinnest_axis = np.linalg.eigh(points.T @ points)[1][:, 0]
    if np.ptp(points @ thinnest_axis) < MIN_HULL_THICKNESS * diagonal:
        # The offsets span a volume, even if all points are on one line.
        offsets = np.vstack([np.eye(3), -np.eye(3)]) * MIN_HULL_THICKNESS * diagonal / 2
        points = (points[:, None] + offsets).reshape(-1, 3)
    hull_planes = ConvexHull(points, qhull_options="QJ").equations
    box_normals = np.vstack([np.eye(3), -np.eye(3)])
    planes = np.column_stack([box_normals, -(points @ box_normals.T).max(0)])
    while True:
        intersection = HalfspaceIntersection(planes, np.zeros(3), qhull_options="QJ")
        vertices = intersection.intersections
        heights = (vertices @ hull_planes[:, :3].T + hull_planes[:, 3]).max(0)
        if len(planes) == MAX_HULL_PLANE_COUNT or heights.max() < HULL_TOLERANCE * diagonal:
            break
        planes = np.vstack([planes, hull_planes[heights.argmax()]])
    # Where more than three planes meet, joggling has split one vertex into several.
    distances = np.linalg.norm(vertices[:, None] - vertices, axis=2)
    vertices = vertices[~np.tril(distances < 1e-5 * diagonal, -1).any(1)]
    hull = Manifold.hull_points(vertices + centre).to_mesh64()
    return Mesh(np.array(hull.vert_properties), np.array(hull.tri_verts, int))


def build_collision_hulls(mesh: AssetMesh) -> list[Mesh]:
    """Return closed convex triangle meshes that enclose `mesh`, in its units.

    No hull spans two parts. There are at most `MAX_HULL_COUNT`, or one for each part.
    """
    triangles, _ = mesh.triangulate_faces()
    corners = mesh.vertices.astype(float)[triangles]
    diagonal = compute_bounds_diagonal(corners.reshape(-1, 3))
    volume = max(_compute_hull_volume(corners), (diagonal / 20) ** 3)
    hull_cost = MIN_SAVED_VOLUME_FRACTION * volume
    components = label_mesh_components(len(mesh.vertices), triangles)[triangles[:, 0]]
    parts = mesh.vertex_parts[triangles[:, 0]]
    pieces = [
        piece
        for part in np.unique(parts)
        for piece in _split_part(part, corners[parts == part], components[parts == part], hull_cost)
    ]
    return [
        _build_enclosing_hull(piece.points, diagonal) for piece in _merge_pieces(pieces, hull_cost)
    ]
