"""The connected components of a mesh, and the points at which they touch."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from .mesh import NEXT_AXES, compute_cross_products, normalise_vectors
from .shading import compute_area_vectors
from .topology import label_graph_components

MAX_BOX_TESTS_PER_BLOCK = 1 << 20
OPPOSITE_SIDES = np.array([3, 4, 5, 0, 1, 2])
# A morph's absent components are points, apart from rounding errors.
MAX_COLLAPSED_AREA = 1e-10


class ContactPoints(NamedTuple):
    """(K, 3) `positions` on the surfaces of two components, and the (K, 2) `triangles` of these."""

    positions: FloatArray
    triangles: IntArray


def number_graph_components(node_count: int, edges: IntArray) -> IntArray:
    """Number the components of the graph with (E, 2) `edges` from 0, and return each node's."""
    roots = label_graph_components(node_count, edges[:, 0], edges[:, 1])
    return np.asarray((np.cumsum(roots == np.arange(node_count)) - 1)[roots])


def label_mesh_components(vertex_count: int, faces: IntArray) -> IntArray:
    """Return the (vertex_count,) component labels of a mesh with (F, 3) or (F, 4) `faces`."""
    edges = np.column_stack([faces[:, :-1].ravel(), faces[:, 1:].ravel()])
    return number_graph_components(vertex_count, edges)


def find_collapsed_vertices(vertices: FloatArray, faces: IntArray) -> BoolArray:
    """Return the (V,) mask of the vertices whose component has no area. `faces` is (F, 4)."""
    areas = np.linalg.norm(compute_area_vectors(vertices, faces), axis=1)
    components = label_mesh_components(len(vertices), faces)
    component_areas = np.bincount(components[faces[:, 0]], areas, components.max() + 1)
    return np.asarray((component_areas < MAX_COLLAPSED_AREA)[components])


def _test_box_overlap(first: FloatArray, second: FloatArray) -> BoolArray:
    """Return the (A, B) overlap matrix of (6, A) and (6, B) boxes.

    A box is its lower corner and then its negated upper corner, so one comparison tests all sides.
    """
    limits = -second.take(OPPOSITE_SIDES, 0)
    return np.asarray((first[:, :, None] <= limits[:, None]).all(0))


def _find_triangle_pairs(boxes: FloatArray, components: IntArray) -> IntArray:
    """Return the (K, 2) triangles of different components whose (6, T) `boxes` overlap."""
    order = np.argsort(components, kind="stable")
    starts = np.flatnonzero(np.diff(components[order], prepend=-1))
    boxes = boxes.take(order, 1)
    group_boxes = np.minimum.reduceat(boxes, starts, 1)
    group_pairs = np.triu(_test_box_overlap(group_boxes, group_boxes), 1)
    # By two groups: the triangles of the first that overlap the box of the second.
    near_triangles = {}
    for group, (start, end) in enumerate(pairwise([*starts, len(order)])):
        others = np.flatnonzero(group_pairs[group] | group_pairs[:, group])
        block_size = max(1, MAX_BOX_TESTS_PER_BLOCK // (end - start))
        for offset in range(0, len(others), block_size):
            block = others[offset : offset + block_size]
            masks = _test_box_overlap(group_boxes[:, block], boxes[:, start:end])
            for other, mask in zip(block.tolist(), masks, strict=True):
                near_triangles[group, other] = start + mask.nonzero()[0]
    pairs = [np.zeros((2, 0), int)]
    for first, second in np.argwhere(group_pairs).tolist():
        rows = near_triangles[first, second]
        columns = near_triangles[second, first]
        if not len(columns):
            continue
        block_size = max(1, MAX_BOX_TESTS_PER_BLOCK // len(columns))
        for offset in range(0, len(rows), block_size):
            block = rows[offset : offset + block_size]
            overlaps = _test_box_overlap(boxes.take(block, 1), boxes.take(columns, 1))
            row_indices, column_indices = np.divmod(overlaps.ravel().nonzero()[0], len(columns))
            pairs.append(np.array([block[row_indices], columns[column_indices]]))
    return np.asarray(order[np.concatenate(pairs, 1).T])


def find_contact_points(
    vertices: FloatArray, triangles: IntArray, vertex_components: IntArray, tolerance: float
) -> ContactPoints:
    """Find where an edge crosses another component, or a vertex is within `tolerance` of one."""
    coordinates = vertices.T.astype(float).take(triangles.T, 1)
    boxes = np.concatenate([coordinates.min(1), -coordinates.max(1)]) - tolerance / 2
    pairs = _find_triangle_pairs(boxes, vertex_components[triangles[:, 0]])
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    corners = np.ascontiguousarray(coordinates.T)
    edges = corners.take(NEXT_AXES, 1) - corners
    normals = normalise_vectors(compute_cross_products(edges[:, 0], edges[:, 1]))
    inward_normals = normalise_vectors(compute_cross_products(normals[:, None], edges))

    # The pairs are on the last axis, along which numpy is fastest.
    offsets = coordinates.take(pairs[:, 0], 2) - coordinates[:, :1].take(pairs[:, 1], 2)
    heights = np.einsum("ckp,cp->kp", offsets, normals.T.take(pairs[:, 1], 1)).T
    next_heights = heights[:, NEXT_AXES]
    is_near = np.abs(heights) <= tolerance
    rows, columns = np.nonzero(is_near | (heights * next_heights < 0))
    height = heights[rows, columns]
    is_crossing = ~is_near[rows, columns]
    fractions = (
        is_crossing * height / np.where(is_crossing, height - next_heights[rows, columns], 1)
    )
    first = 3 * pairs[rows, 0] + columns
    positions = corners.reshape(-1, 3).take(first, 0)
    positions += fractions[:, None] * edges.reshape(-1, 3).take(first, 0)
    second = pairs[rows, 1]
    offsets = positions[:, None] - corners.take(second, 0)
    margins = np.einsum("pkc,pkc->pk", offsets, inward_normals.take(second, 0))
    is_inside = (margins >= -1e-3 * tolerance).all(1) & normals.any(1)[second]
    return ContactPoints(positions[is_inside], pairs[rows[is_inside]])


def count_detached_groups(vertices: FloatArray, triangles: IntArray, tolerance: float) -> int:
    """Return the number of groups of components that touch no other group, minus one."""
    components = label_mesh_components(len(vertices), triangles)
    contacts = find_contact_points(vertices, triangles, components, tolerance)
    edges = components[triangles[contacts.triangles, 0]]
    return int(number_graph_components(int(components.max()) + 1, edges).max())
