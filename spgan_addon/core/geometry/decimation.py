"""Reducing a mesh to a triangle budget by half-edge collapses (Garland and Heckbert 1997).

Each round applies many cheap collapses that share no face. A wedge is a vertex with one of its UVs.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.errors import SpganError
from .asset_mesh import TRIANGLE_CORNERS, AssetMesh
from .contacts import label_mesh_components
from .corner_layers import transfer_corner_layers
from .mesh import normalise_vectors
from .point_cloud import compute_bounds_diagonal
from .shading import compute_area_vectors, compute_corner_normals

# The triangles of a box. A budget that leaves fewer for each component drops the smallest ones.
MIN_COMPONENT_TRIANGLES = 12
# Errors are relative to a component's thickness, within these fractions of the bounds diagonal.
THICKNESS_RATIO_RANGE = (0.003, 0.03)
# The weight of moving a UV seam or a material border, relative to moving the surface.
SEAM_WEIGHT = 0.05
MAX_CANDIDATE_FRACTION = 0.15
MIN_PROJECTED_AREA_RATIO = 0.02


def _build_incidence(rows: IntArray, row_count: int) -> sparse.csr_matrix:
    """Return the (row_count, K) matrix that sums K values by their (K,) `rows`."""
    entries = np.ones(rows.size), (rows.ravel(), np.arange(rows.size))
    return sparse.csr_matrix(entries, (row_count, rows.size))


def _count_edge_faces(triangles: IntArray) -> IntArray:
    """Return for each (T, 3) edge, from a corner to the next, how many triangles have it."""
    starts = triangles.astype(np.int64)
    ends = np.roll(starts, -1, 1)
    keys = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray(counts[inverse].reshape(-1, 3))


def _build_plane_quadrics(
    points: FloatArray, normals: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return the (T, 3, 4, 4) weighted squared distances to planes through (T, 3, 3) `points`."""
    planes = np.dstack([normals, -(normals * points).sum(2)])
    return np.asarray(np.einsum("tki,tkj->tkij", weights[..., None] * planes, planes))


class _Decimator:
    """The remaining triangles of a mesh. Vertices keep their indices and positions."""

    def __init__(self, mesh: AssetMesh) -> None:
        self.vertices = mesh.vertices - mesh.vertices.mean(0, dtype=float)
        self.triangles, face_indices = mesh.triangulate_faces()
        self.materials = mesh.face_materials[face_indices]
        keys = [self.triangles.ravel(), self.materials.repeat(3)]
        rows = np.column_stack([mesh.triangulate_corners(mesh.uvs).reshape(-1, 2), *keys])
        rows, wedges = np.unique(rows, axis=0, return_inverse=True)
        self.wedges = wedges.reshape(-1, 3)
        self.wedge_uvs = rows[:, :2]
        self.quadrics = self._compute_quadrics()
        self._random = np.random.RandomState(0)

    def _compute_quadrics(self) -> FloatArray:
        """Return (V, 4, 4) sums of the planes of the faces, and of planes across the seams."""
        triangles = self.triangles
        corners = self.vertices[triangles]
        area_vectors = compute_area_vectors(self.vertices, triangles[:, TRIANGLE_CORNERS])
        areas = np.linalg.norm(area_vectors, axis=1)
        normals = normalise_vectors(area_vectors)[:, None].repeat(3, 1)
        edges = np.roll(corners, -1, 1) - corners
        seam_weights = np.where(
            _count_edge_faces(triangles) == 1,
            1,
            SEAM_WEIGHT * (_count_edge_faces(self.wedges) == 1),
        )
        face_quadrics = _build_plane_quadrics(corners, normals, areas[:, None])
        edge_normals = normalise_vectors(np.cross(edges, normals))
        edge_quadrics = _build_plane_quadrics(corners, edge_normals, seam_weights * areas[:, None])
        corner_quadrics = face_quadrics + edge_quadrics + np.roll(edge_quadrics, 1, 1)
        components = label_mesh_components(len(self.vertices), triangles)[triangles[:, 0]]
        volumes = np.bincount(components, (area_vectors * corners[:, 0]).sum(1) / 3)
        thicknesses = 2 * np.abs(volumes) / (np.bincount(components, areas) + 1e-30)
        limits = np.multiply(THICKNESS_RATIO_RANGE, compute_bounds_diagonal(self.vertices) + 1e-9)
        corner_quadrics /= thicknesses.clip(*limits)[components, None, None, None] ** 2
        sums = _build_incidence(triangles, len(self.vertices)) @ corner_quadrics.reshape(-1, 16)
        return np.asarray(sums.reshape(-1, 4, 4))

    def _test_collapses(self, starts: IntArray, ends: IntArray) -> BoolArray:
        """Return for each edge whether moving its start to its end keeps topology and winding."""
        triangles = self.triangles
        vertex_count = len(self.vertices)
        face_counts = _count_edge_faces(triangles).ravel()
        edges = np.concatenate([starts, ends]), np.concatenate([ends, starts])
        adjacency = sparse.csr_matrix((np.ones(len(edges[0])), edges), (vertex_count,) * 2).sign()
        is_valid = np.asarray((adjacency @ adjacency)[starts, ends]).ravel() == face_counts
        degrees = np.diff(adjacency.indptr)
        is_valid &= degrees[starts] + degrees[ends] > 6  # A tetrahedron would become flat.
        is_border = np.bincount(starts, face_counts != 2, vertex_count) > 0
        is_valid &= ~is_border[starts] | (face_counts == 1)

        corners = self.vertices[triangles]
        area_vectors = compute_area_vectors(self.vertices, triangles[:, TRIANGLE_CORNERS])
        opposite_edges = np.roll(corners, -2, 1) - np.roll(corners, -1, 1)
        gradients = np.cross(area_vectors[:, None], opposite_edges)
        gradients /= 2 * (area_vectors**2).sum(1)[:, None, None] + 1e-300
        rows, moved = _build_incidence(triangles, vertex_count)[starts].nonzero()
        offsets = self.vertices[ends] - self.vertices[starts]
        area_ratios = 1 + np.einsum("kc,kc->k", gradients.reshape(-1, 3)[moved], offsets[rows])
        rows, moved = (values[area_ratios < MIN_PROJECTED_AREA_RATIO] for values in (rows, moved))
        is_valid[rows[(triangles[moved // 3] != ends[rows, None]).all(1)]] = False
        return np.asarray(is_valid)

    def select_collapses(self, max_count: int) -> tuple[IntArray, IntArray]:
        """Return the starts and ends of 1 to `max_count` cheap collapses that share no face."""
        starts = self.triangles.ravel()
        ends = np.roll(self.triangles, -1, 1).ravel()
        is_valid = self._test_collapses(starts, ends)
        if is_valid.any():  # Otherwise the budget requires a change of topology.
            starts, ends = (indices[is_valid] for indices in (starts, ends))
        targets = np.column_stack([self.vertices, np.ones(len(self.vertices))])
        own_costs = np.einsum("vi,vij,vj->v", targets, self.quadrics, targets)
        costs = np.einsum("ei,eij,ej->e", targets[ends], self.quadrics[starts], targets[ends])
        count = min(max_count, int(MAX_CANDIDATE_FRACTION * len(starts)) + 1)
        cheapest = np.argsort(costs + own_costs[ends], kind="stable")[:count]
        pairs = np.column_stack([starts, ends])[self._random.permutation(cheapest)]
        ranks = np.full(len(self.vertices), count)
        np.minimum.at(ranks, pairs, np.arange(count)[:, None])
        np.minimum.at(ranks, self.triangles, ranks[self.triangles].min(1, keepdims=True))
        pairs = pairs[ranks[pairs].min(1) == np.arange(count)]
        return pairs[:, 0], pairs[:, 1]

    def apply_collapses(self, starts: IntArray, ends: IntArray) -> None:
        """Merge each vertex of `starts` into that of `ends`, and drop the collapsed triangles."""
        mapping = np.arange(len(self.vertices))
        mapping[starts] = ends
        merged = mapping[self.triangles]
        rows, columns = np.nonzero(merged != self.triangles)
        corners = self.vertices[self.triangles[rows]]
        # A wedge that has no counterpart at the end vertex continues its triangle's UV mapping.
        offsets = self.vertices[merged[rows, columns]] - corners[np.arange(len(rows)), columns]
        inverses = np.linalg.pinv(corners[:, 1:] - corners[:, :1], 1e-4)
        uvs = self.wedge_uvs[self.wedges[rows]]
        shifts = np.einsum("kc,kce,ked->kd", offsets, inverses, uvs[:, 1:] - uvs[:, :1])
        self.wedge_uvs[self.wedges[rows, columns]] += shifts
        wedge_mapping = np.arange(len(self.wedge_uvs))
        matches, end_columns = np.nonzero(self.triangles[rows] == merged[rows, columns, None])
        start_wedges = self.wedges[rows[matches], columns[matches]]
        wedge_mapping[start_wedges] = self.wedges[rows[matches], end_columns]
        is_kept = (merged != np.roll(merged, 1, 1)).all(1)
        self.triangles = merged[is_kept]
        self.wedges = wedge_mapping[self.wedges[is_kept]]
        self.materials = self.materials[is_kept]
        self.quadrics[ends] += self.quadrics[starts]


def _measure_components(mesh: AssetMesh) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the (V,) components, their (C,) bounds diagonals, and their fewest triangles."""
    components = label_mesh_components(len(mesh.vertices), mesh.faces)
    bounds = np.full((components.max() + 1, 6), -np.inf)
    np.maximum.at(bounds, components, np.hstack([mesh.vertices, -mesh.vertices]))
    diagonals = np.linalg.norm(bounds[:, :3] + bounds[:, 3:], axis=1)
    triangle_counts = np.bincount(components[mesh.faces[:, 0]], 1 + mesh.is_quad, len(diagonals))
    return components, diagonals, triangle_counts.clip(max=MIN_COMPONENT_TRIANGLES)


def compute_min_budget(mesh: AssetMesh, min_size_ratio: float) -> int:
    """Return the least budget that keeps each component of at least `min_size_ratio` of `mesh`."""
    _, diagonals, triangle_counts = _measure_components(mesh)
    is_large = diagonals >= min_size_ratio * compute_bounds_diagonal(mesh.vertices)
    return int(triangle_counts[is_large].sum())


def _keep_largest_components(mesh: AssetMesh, budget: int) -> AssetMesh:
    """Return the components with the longest bounds diagonals that `budget` can represent."""
    components, diagonals, triangle_counts = _measure_components(mesh)
    order = np.argsort(-diagonals, kind="stable")
    largest = order[triangle_counts[order].cumsum() <= budget]
    return mesh.select_faces(np.isin(components[mesh.faces[:, 0]], largest))


def reduce_triangles(mesh: AssetMesh, budget: int) -> AssetMesh:
    """Return `mesh` if it has at most `budget` triangles, and otherwise that many or just fewer.

    The result has a subset of the vertices, keeps UVs, materials and parts, and has new normals.
    Closed components stay closed, unless their holes need more triangles than `budget`.

    Raises:
        SpganError: `budget` is below `MIN_COMPONENT_TRIANGLES`.
    """
    if budget < MIN_COMPONENT_TRIANGLES:
        raise SpganError(
            f"the triangle budget must be at least {MIN_COMPONENT_TRIANGLES}, got {budget}"
        )
    if mesh.triangle_count <= budget:
        return mesh
    mesh = _keep_largest_components(mesh, budget)
    decimator = _Decimator(mesh)
    while (excess := len(decimator.triangles) - budget) > 0:
        decimator.apply_collapses(*decimator.select_collapses((excess + 1) // 2))
    faces = decimator.triangles[:, TRIANGLE_CORNERS]
    reduced = replace(
        mesh,
        faces=faces,
        uvs=decimator.wedge_uvs[decimator.wedges[:, TRIANGLE_CORNERS]].astype(np.float32),
        normals=compute_corner_normals(mesh.vertices, faces),
        face_materials=decimator.materials,
    )
    return transfer_corner_layers(mesh, reduced).select_faces(np.ones(len(faces), bool))
