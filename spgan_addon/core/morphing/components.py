"""The connected components of a key's mesh: their moments, bounds and contacts."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.asset_mesh import AssetMesh
from ..geometry.contacts import label_mesh_components
from ..geometry.mesh import normalise_vectors
from ..geometry.point_cloud import compute_bounds_diagonal
from ..geometry.surface_sampling import sample_surface
from ..geometry.topology import sum_by_label

SAMPLE_COUNT = 3000
MAX_SAMPLED_FACE_COUNT = 700
# Fractions of the mesh's size.
CONTACT_DISTANCE = 0.02
MIN_CONTACT_EXTENT = 0.06
MIN_DEVIATION = 1e-4
SYMMETRY_TOLERANCE = 0.015
MIN_SYMMETRIC_FRACTION = 0.95


class ComponentContacts(NamedTuple):
    """Each contact, in both directions.

    Attributes:
        components: (K, 2) indices of a component and of its neighbour.
        positions: (K, 3) the centre of the contact on the neighbour's surface.
        weights: (K,) a measure of the contact's area.
        extents: (K, 3) the vector from the centre to one end of a long contact, or zero.
    """

    components: IntArray
    positions: FloatArray
    weights: FloatArray
    extents: FloatArray


@dataclass(frozen=True, eq=False)
class KeyMesh:
    """The mesh of one key of a morph, with V vertices, F faces and C connected components.

    Attributes:
        mesh: The geometry.
        is_flexible: Whether the mesh is reconstructed, so that it may bend. The components of any
            other mesh undergo only affine maps.
        enclosure_results: The cache of `is_centre_enclosed`, by component.
    """

    mesh: AssetMesh
    is_flexible: bool = False
    enclosure_results: dict[int, bool] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def size(self) -> float:
        """The diagonal of the bounding box."""
        return compute_bounds_diagonal(self.mesh.vertices) or 1.0

    @cached_property
    def vertex_components(self) -> IntArray:
        """The (V,) component of each vertex."""
        return label_mesh_components(len(self.mesh.vertices), self.mesh.faces)

    @cached_property
    def face_components(self) -> IntArray:
        """The (F,) component of each face."""
        return self.vertex_components[self.mesh.faces[:, 0]]

    @cached_property
    def component_vertices(self) -> list[IntArray]:
        """The ascending vertex indices of each component."""
        return _group_indices(self.vertex_components)

    @cached_property
    def component_faces(self) -> list[IntArray]:
        """The ascending face indices of each component."""
        return _group_indices(self.face_components)

    @cached_property
    def component_triangles(self) -> list[IntArray]:
        """The (T, 3) triangles of each component, as indices into its own vertices."""
        triangles, faces = self.mesh.triangulate_faces()
        groups = _group_indices(self.face_components[faces])
        return [
            np.searchsorted(vertices, triangles[group])
            for vertices, group in zip(self.component_vertices, groups, strict=True)
        ]

    @property
    def component_count(self) -> int:
        """The number of components."""
        return len(self.component_vertices)

    @cached_property
    def part_names(self) -> np.ndarray:
        """The (C,) part name of each component."""
        first_vertices = [indices[0] for indices in self.component_vertices]
        return np.array(self.mesh.part_names)[self.mesh.vertex_parts[first_vertices]]

    @cached_property
    def _triangles(self) -> tuple[FloatArray, FloatArray, IntArray]:
        """The (T, 3, 3) corners, the (T,) areas and the (T,) faces of the triangles."""
        triangles, faces = self.mesh.triangulate_faces()
        corners = self.mesh.vertices[triangles].astype(float)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        return corners, np.linalg.norm(normals, axis=1) / 2 + 1e-15 * self.size**2, faces

    @cached_property
    def face_areas(self) -> FloatArray:
        """The (F,) area of each face."""
        _, areas, faces = self._triangles
        return np.bincount(faces, areas)

    @cached_property
    def areas(self) -> FloatArray:
        """The (C,) area of each component."""
        return np.bincount(self.face_components, self.face_areas)

    @cached_property
    def centres(self) -> FloatArray:
        """The (C, 3) centroid of each component's surface."""
        corners, areas, faces = self._triangles
        sums = sum_by_label(self.face_components[faces], corners.mean(1) * areas[:, None])
        return sums / self.areas[:, None]

    @cached_property
    def principal_axes(self) -> tuple[FloatArray, FloatArray]:
        """The (C, 3) ascending standard deviations, and the (C, 3, 3) columns of their axes."""
        corners, areas, faces = self._triangles
        components = self.face_components[faces]
        corners = corners - self.centres[components, None]
        rows = np.concatenate([corners, corners.sum(1, keepdims=True)], 1)
        moments = rows.transpose(0, 2, 1) @ rows * (areas / 12)[:, None, None]
        covariances = sum_by_label(components, moments) / self.areas[:, None, None]
        variances, axes = np.linalg.eigh(covariances)
        return np.sqrt(variances.clip((MIN_DEVIATION * self.size) ** 2)), axes

    @cached_property
    def covariances(self) -> FloatArray:
        """The (C, 3, 3) covariance of each component's surface. None is singular."""
        deviations, axes = self.principal_axes
        return axes * np.square(deviations)[:, None] @ axes.transpose(0, 2, 1)

    @cached_property
    def samples(self) -> tuple[FloatArray, IntArray]:
        """(M, 3) points on the surface, and their (M,) faces. Each component has some."""
        points, faces = sample_surface(self.mesh, SAMPLE_COUNT)
        step = -(-len(self.mesh.faces) // MAX_SAMPLED_FACE_COUNT)
        extra_faces = np.concatenate([indices[::step] for indices in self.component_faces])
        centres = self.mesh.vertices[self.mesh.faces[extra_faces]].mean(1)
        return np.concatenate([points, centres]), np.concatenate([faces, extra_faces])

    @cached_property
    def sample_tree(self) -> cKDTree:
        """The k-d tree of `samples`."""
        return cKDTree(self.samples[0], balanced_tree=False, compact_nodes=False)

    @cached_property
    def contacts(self) -> ComponentContacts:
        """The pairs of components that are within `CONTACT_DISTANCE` of each other."""
        points, faces = self.samples
        components = self.face_components[faces]
        max_distance = CONTACT_DISTANCE * self.size
        pairs = self.sample_tree.query_pairs(max_distance, output_type="ndarray")
        pairs = pairs[components[pairs[:, 0]] != components[pairs[:, 1]]]
        if not len(pairs):
            return ComponentContacts(pairs, np.zeros((0, 3)), np.zeros(0), np.zeros((0, 3)))
        first, second = np.concatenate([pairs, pairs[:, ::-1]]).T
        distances = np.linalg.norm(points[first] - points[second], axis=1)
        weights = np.square(1.01 - distances / max_distance)
        codes, labels = np.unique(
            components[first].astype(np.int64) * self.component_count + components[second],
            return_inverse=True,
        )
        totals = np.bincount(labels, weights)
        positions = sum_by_label(labels, points[second] * weights[:, None]) / totals[:, None]
        offsets = points[second] - positions[labels]
        moments = sum_by_label(labels, offsets[:, None] * (offsets * weights[:, None])[..., None])
        variances, axes = np.linalg.eigh(moments / totals[:, None, None])
        # A uniform distribution of variance v extends sqrt(3 v) to each side.
        lengths = np.sqrt(3 * variances[:, 2:].clip(0))
        extents = axes[..., 2] * lengths * (lengths > MIN_CONTACT_EXTENT * self.size)
        pairs = np.stack(np.divmod(codes, self.component_count), 1)
        return ComponentContacts(pairs, positions, totals, extents)

    @cached_property
    def normal_offsets(self) -> FloatArray:
        """The (F, 4) angles between the shading normals and the angle-weighted vertex normals.

        Blender stores a custom normal as such an offset, so a shape key cannot change it.
        """
        corners, _, _ = self._triangles
        edges = normalise_vectors(np.roll(corners, -1, 1) - corners)
        angles = np.arccos((-edges * np.roll(edges, 1, 1)).sum(2).clip(-1, 1))
        face_normals = normalise_vectors(np.cross(edges[:, 0], edges[:, 1]))
        weighted = (angles[..., None] * face_normals[:, None]).reshape(-1, 3)
        normals = normalise_vectors(
            sum_by_label(self.mesh.triangulate_faces()[0].ravel(), weighted)
        )
        return np.arccos((normals[self.mesh.faces] * self.mesh.normals).sum(2).clip(-1, 1))

    @cached_property
    def is_symmetric(self) -> BoolArray:
        """The (2,) mask of the horizontal axes along which the mesh is mirror symmetric."""
        vertices = self.mesh.vertices
        tree = cKDTree(vertices, balanced_tree=False)
        result = np.zeros(2, bool)
        for axis in 0, 1:
            probes = vertices[:: 1 + len(vertices) // 200].copy()
            probes[:, axis] = vertices[:, axis].min() + vertices[:, axis].max() - probes[:, axis]
            is_matched = tree.query(probes)[0] < SYMMETRY_TOLERANCE * self.size
            result[axis] = is_matched.mean() >= MIN_SYMMETRIC_FRACTION
        return result


def _group_indices(labels: IntArray) -> list[IntArray]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
