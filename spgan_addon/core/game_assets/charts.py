"""Cutting a mesh into charts: flat pieces of one material that do not overlap themselves.

An island of the mesh's own UVs is a chart if it is fit for it. Other triangles are projected along
the nearest axis. Planar coordinates are complex numbers.
"""

from typing import NamedTuple

import numpy as np
from manifold3d import CrossSection

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.asset_mesh import AssetMesh
from ..geometry.contacts import number_graph_components
from ..geometry.mesh import normalise_vectors
from ..geometry.shading import compute_area_vectors
from ..geometry.topology import UV_TOLERANCE, find_shared_edges, sum_by_label

# Limits for a UV island: its mean relative error of lengths, and its fraction of its bounding box.
MAX_ISLAND_DISTORTION = 0.25
MIN_ISLAND_FILL = 0.55
MAX_OVERLAP_FRACTION = 1e-5
# A chart is projected along its mean normal if each triangle has this cosine to that normal.
MIN_PROJECTION_COSINE = 0.4
EPSILON = 1e-30


class Charts(NamedTuple):
    """C charts of a mesh of T triangles.

    Attributes:
        labels: (T,) chart of each triangle.
        corners: (T, 3, 2) positions from 0 to 1 in the chart's bounding box.
        sizes: (C, 2) width and height of each bounding box, in the units of the mesh.
    """

    labels: IntArray
    corners: FloatArray
    sizes: FloatArray


def _compute_signed_areas(corners: np.ndarray) -> FloatArray:
    return np.asarray(
        ((corners[:, 1] - corners[:, 0]).conj() * (corners[:, 2] - corners[:, 0])).imag / 2
    )


def _find_overlapping_charts(labels: IntArray, corners: np.ndarray, mask: BoolArray) -> BoolArray:
    """Return which of the charts in the (C,) `mask` have a union smaller than their triangles."""
    counts = np.bincount(labels)
    areas = np.bincount(labels, _compute_signed_areas(corners))
    blocks = np.split(corners[np.argsort(labels, kind="stable")], counts.cumsum())
    is_overlapping = np.zeros(len(counts), bool)
    for chart in np.flatnonzero(mask & (counts > 2) & (areas > EPSILON)):
        block = (blocks[chart] - blocks[chart][0, 0]) / np.sqrt(areas[chart])
        union = CrossSection(list(np.dstack([block.real, block.imag])))
        is_overlapping[chart] = union.area() < 1 - MAX_OVERLAP_FRACTION
    return is_overlapping


class _ChartBuilder:
    """The adjacency and the areas of one mesh."""

    def __init__(self, mesh: AssetMesh) -> None:
        faces = mesh.faces
        self.positions = mesh.vertices.astype(float)[faces[:, :3]]
        self.area_vectors = compute_area_vectors(mesh.vertices, faces)
        self.areas = np.linalg.norm(self.area_vectors, axis=1)
        # (E, 2, 2): for each shared edge, in both of its triangles, the corners at both ends.
        edges = np.stack(find_shared_edges(faces), 1)
        materials = mesh.face_materials[edges[..., 0] // 4]
        edges = edges[materials[:, 0] == materials[:, 1]]
        self.edge_triangles = edges[..., 0] // 4
        self.edge_corners = edges // 4 * 3 + edges % 4

    def _label_charts(self, groups: IntArray, is_joinable: BoolArray | bool = True) -> IntArray:
        """Number the connected sets of triangles that have equal (T,) `groups`."""
        first, second = groups[self.edge_triangles].T
        return number_graph_components(
            len(groups), self.edge_triangles[(first == second) & is_joinable]
        )

    def _scale_to_surface(self, labels: IntArray, corners: np.ndarray) -> np.ndarray:
        """Scale each chart to the area that it has on the mesh."""
        planar_areas = np.bincount(labels, np.abs(_compute_signed_areas(corners)))
        scales = np.sqrt(np.bincount(labels, self.areas) / (planar_areas + EPSILON))
        return np.asarray(corners * scales[labels, None])

    def fit_charts_to_boxes(self, labels: IntArray, corners: np.ndarray) -> Charts:
        """Rotate each chart to align its border with the axes, with its longer side along U."""
        edges = np.roll(corners, -1, 1) - corners
        moments = (edges**4 / (np.abs(edges) ** 2 + EPSILON)).ravel()
        ends = corners.ravel()[self.edge_corners]
        inner = self.edge_corners[
            (np.diff(labels[self.edge_triangles])[:, 0] == 0) & (ends[:, 0] == ends[:, 1]).all(1)
        ]
        # In the second triangle an edge starts at the other end.
        moments[inner[:, 0, 0]] = moments[inner[:, 1, 1]] = 0
        sums = sum_by_label(labels.repeat(3), np.column_stack([moments.real, moments.imag]))
        rotated = corners * np.exp(-0.25j * np.arctan2(sums[:, 1], sums[:, 0]))[labels, None]
        points = np.dstack([rotated.real, rotated.imag])
        order = np.argsort(labels, kind="stable")
        starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
        lower = np.minimum.reduceat(points.min(1)[order], starts)
        sizes = np.maximum.reduceat(points.max(1)[order], starts) - lower
        points = (points - lower[labels, None]) / (sizes[labels, None] + EPSILON)
        is_tall = (sizes[:, 1] > sizes[:, 0])[labels]
        points[is_tall] = (0, 1) + points[is_tall][..., ::-1] * (1, -1)
        return Charts(labels, points, np.sort(sizes)[:, ::-1])

    def flatten_uv_islands(self, uvs: FloatArray) -> tuple[IntArray, np.ndarray]:
        """Return the (T,) islands of `uvs`, or -1 for an unfit one, and their (T, 3) corners."""
        corners = np.nan_to_num(uvs.astype(float)) @ (1, 1j)
        is_mirrored = _compute_signed_areas(corners) < 0
        ends = corners.ravel()[self.edge_corners]
        is_continuous = (np.abs(ends[:, 0] - ends[:, 1]) < UV_TOLERANCE).all(1)
        labels = self._label_charts(is_mirrored, is_continuous)
        corners = np.where(is_mirrored[:, None], corners.conj(), corners)
        corners = self._scale_to_surface(labels, corners)
        lengths = np.linalg.norm(self.positions - np.roll(self.positions, 1, 1), axis=2)
        length_errors = np.abs(np.abs(corners - np.roll(corners, 1, 1)) - lengths)
        area_errors = np.abs(_compute_signed_areas(corners) - self.areas) / 2
        errors = self.areas * length_errors.sum(1) / (lengths.sum(1) + EPSILON) + area_errors
        areas = np.bincount(labels, self.areas)
        is_fit = np.bincount(labels, errors) < MAX_ISLAND_DISTORTION * areas
        is_fit &= areas > MIN_ISLAND_FILL * self.fit_charts_to_boxes(labels, corners).sizes.prod(1)
        is_fit &= ~_find_overlapping_charts(labels, corners, is_fit)
        return np.where(is_fit[labels], labels, -1), corners

    def _project_charts(self, labels: IntArray, axes: FloatArray) -> np.ndarray:
        """Return (T, 3) corners, seen along each chart's mean normal or its (T, 3) `axes`."""
        normals = normalise_vectors(sum_by_label(labels, self.area_vectors))[labels]
        is_steep = (normals * self.area_vectors).sum(1) < MIN_PROJECTION_COSINE * self.areas
        normals = np.where(np.bincount(labels, is_steep)[labels, None] > 0, axes, normals)
        right = normalise_vectors(np.cross(np.roll(axes, 1, 1), normals))
        corners = np.einsum("tkc,tc->tk", self.positions, right + 1j * np.cross(normals, right))
        return self._scale_to_surface(labels, corners)

    def project_triangles(self, mask: BoolArray) -> tuple[IntArray, np.ndarray]:
        """Return (T,) charts and (T, 3) corners, which are valid for the triangles in `mask`."""
        directions = np.hstack([self.area_vectors, -self.area_vectors]).argmax(1)
        axes = np.vstack([np.eye(3), -np.eye(3)])[directions]
        depths = (self.positions.mean(1) * axes).sum(1)
        groups = np.where(mask, directions, -1)
        while True:
            labels = self._label_charts(groups)
            corners = self._project_charts(labels, axes)
            mask = _find_overlapping_charts(labels, corners, np.bincount(labels, mask) > 0)[labels]
            if not mask.any():
                return labels, corners
            # An overlapping chart is split into its nearer and its farther half.
            counts = np.bincount(labels)
            ranks = np.argsort(np.lexsort((depths, labels))) - (counts.cumsum() - counts)[labels]
            groups = 2 * labels + (mask & (2 * ranks >= counts[labels]))


def build_charts(mesh: AssetMesh) -> Charts:
    """Cut `mesh`, which has only triangles, into charts. It need be neither closed nor manifold."""
    builder = _ChartBuilder(mesh)
    labels, corners = builder.flatten_uv_islands(mesh.uvs[:, :3])
    is_projected = labels < 0
    projected_labels, projected_corners = builder.project_triangles(is_projected)
    labels = np.where(is_projected, -1 - projected_labels, labels)
    corners = np.where(is_projected[:, None], projected_corners, corners)
    return builder.fit_charts_to_boxes(np.unique(labels, return_inverse=True)[1], corners)
