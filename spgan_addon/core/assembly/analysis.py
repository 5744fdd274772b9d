"""Measuring the structure of a source mesh: the axes, roundness and contacts of its components."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import FloatArray, IntArray
from ..geometry.asset_mesh import AssetMesh
from ..geometry.closest_points import find_closest_points
from ..geometry.contacts import find_contact_points, label_mesh_components, number_graph_components
from ..geometry.mesh import normalise_vectors
from ..geometry.point_cloud import compute_bounds_diagonal
from .source import NOT_ROUND, SPHERICAL, Contacts, Source

# Fractions of the source's size.
CONTACT_TOLERANCE = 1e-3
MAX_CONTACT_EXTENT = 0.14
MAX_CONTACT_SPLITS = 3
# A rotated bounding box is used if its volume is below this fraction of the axis-aligned one's.
ROTATED_VOLUME_RATIO = 0.85
# The largest ratio between a section's widths at which it is a circle. A hexagon has 1.15.
MAX_ROUND_WIDTH_RATIO = 1.1
# A shorter mean of unit normals describes a surface that surrounds the contact.
MIN_MEAN_NORMAL_LENGTH = 0.5


class Contact(NamedTuple):
    """The (2,) `components` that touch at the (3,) `position`, with (2, 3) `normals` or zeros."""

    components: IntArray
    position: FloatArray
    normals: FloatArray


def _compute_area_normals(corners: FloatArray) -> FloatArray:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _find_component_axes(vertices: FloatArray, area_normals: FloatArray) -> FloatArray:
    """Return the rows of the smallest box among the world's axes and two principal frames."""
    scaled_normals = area_normals / np.sqrt(np.linalg.norm(area_normals, axis=1) + 1e-30)[:, None]
    frames = [np.eye(3)]
    frames += [
        np.linalg.eigh(rows.T @ rows)[1].T for rows in (scaled_normals, vertices - vertices.mean(0))
    ]
    padding = 1e-3 * compute_bounds_diagonal(vertices)
    volumes = np.array([(np.ptp(vertices @ frame.T, axis=0) + padding).prod() for frame in frames])
    volumes[0] *= ROTATED_VOLUME_RATIO
    return frames[volumes.argmin()]


def _find_round_axis(local_vertices: FloatArray) -> int:
    """Return the axis of (V, 3) `local_vertices` about which their width is constant."""
    angles = np.linspace(0, np.pi, 12, endpoint=False)
    directions = np.stack([np.cos(angles), np.sin(angles)])
    widths = [np.ptp(np.delete(local_vertices, axis, 1) @ directions, axis=0) for axis in range(3)]
    round_axes = np.flatnonzero(np.max(widths, 1) <= MAX_ROUND_WIDTH_RATIO * np.min(widths, 1))
    if len(round_axes) > 1:
        return SPHERICAL
    return int(round_axes[0]) if len(round_axes) else NOT_ROUND


def _split_cluster(
    points: FloatArray, indices: IntArray, max_extent: float, depth: int
) -> Iterator[IntArray]:
    """Halve the `indices` of `points` along their longest side until each half is compact."""
    cluster = points[indices]
    extents = np.ptp(cluster, axis=0)
    if not depth or extents.max() <= max_extent:
        yield indices
        return
    coordinates = cluster[:, extents.argmax()]
    offsets = coordinates - (coordinates.min() + coordinates.max()) / 2
    # Points at the middle join both halves, which keeps a symmetric contact symmetric.
    for sign in -1, 1:
        half = indices[sign * offsets > -1e-3 * max_extent]
        yield from _split_cluster(points, half, max_extent, depth - 1)


def find_contacts(
    vertices: FloatArray, triangles: IntArray, components: IntArray
) -> Iterator[Contact]:
    """Yield the contacts between the (V,) `components` of a triangle mesh."""
    normals = normalise_vectors(_compute_area_normals(vertices[triangles]))
    size = compute_bounds_diagonal(vertices)
    max_extent = MAX_CONTACT_EXTENT * size
    points, point_triangles = find_contact_points(
        vertices, triangles, components, CONTACT_TOLERANCE * size
    )
    point_components = components[triangles[point_triangles, 0]]
    order = point_components.argsort(1)
    point_triangles = np.take_along_axis(point_triangles, order, 1)
    pairs, labels = np.unique(np.sort(point_components), axis=0, return_inverse=True)
    for label, pair in enumerate(pairs):
        members = np.flatnonzero(labels.ravel() == label)
        for cluster in _split_cluster(points, members, max_extent, MAX_CONTACT_SPLITS):
            centre = (points[cluster].min(0) + points[cluster].max(0)) / 2
            mean_normals = normals[point_triangles[cluster]].mean(0)
            has_normal = np.linalg.norm(mean_normals, axis=1) >= MIN_MEAN_NORMAL_LENGTH
            yield Contact(pair, centre, normalise_vectors(mean_normals) * has_normal[:, None])


def _bridge_detached_components(
    vertices: FloatArray, components: IntArray, pairs: list[IntArray]
) -> Iterator[Contact]:
    """Yield contacts between the closest vertices of groups that touch no other group."""
    groups = number_graph_components(int(components.max()) + 1, np.array(pairs, int).reshape(-1, 2))
    vertex_groups = groups[components]
    while vertex_groups.any():
        group = vertex_groups.max()
        inside = np.flatnonzero(vertex_groups == group)
        outside = np.flatnonzero(vertex_groups != group)
        distances, nearest = cKDTree(vertices[outside]).query(vertices[inside])
        ends = [inside[distances.argmin()], outside[nearest[distances.argmin()]]]
        vertex_groups[inside] = vertex_groups[ends[1]]
        yield Contact(np.sort(components[ends]), vertices[ends].mean(0), np.zeros((2, 3)))


def analyse_source(mesh: AssetMesh) -> Source:
    """Measure the components of `mesh`, every vertex of which must belong to a face."""
    vertices = mesh.vertices.astype(float)
    components = label_mesh_components(len(vertices), mesh.faces)
    contacts = list(find_contacts(vertices, mesh.triangulate_faces()[0], components))
    contacts += _bridge_detached_components(vertices, components, [pair for pair, *_ in contacts])
    return measure_components(mesh, components, contacts)


def measure_components(
    mesh: AssetMesh, components: IntArray, contacts: Sequence[Contact]
) -> Source:
    """Find the axes of the (V,) `components`, and where `contacts` lie on their surfaces."""
    vertices = mesh.vertices.astype(float)
    triangles = mesh.triangulate_faces()[0]
    triangle_components = components[triangles[:, 0]]
    corners = vertices[triangles]
    area_normals = _compute_area_normals(corners)
    pairs = np.array([pair for pair, _, _ in contacts], int).reshape(-1, 2)
    positions = np.array([[centre] * 2 for _, centre, _ in contacts]).reshape(-1, 2, 3)
    normals = np.array([normal for _, _, normal in contacts]).reshape(-1, 2, 3)

    axes = []
    round_axes = []
    search_radius = MAX_CONTACT_EXTENT * compute_bounds_diagonal(vertices) / 3
    for component in range(components.max() + 1):
        own_vertices = vertices[components == component]
        own_triangles = triangle_components == component
        axes.append(_find_component_axes(own_vertices, area_normals[own_triangles]))
        round_axes.append(_find_round_axis(own_vertices @ axes[-1].T))
        sides = pairs == component
        positions[sides] = find_closest_points(
            positions[sides], normals[sides], corners[own_triangles], search_radius
        ).positions
    return Source(mesh, np.array(axes), np.array(round_axes), Contacts(pairs, positions, normals))
