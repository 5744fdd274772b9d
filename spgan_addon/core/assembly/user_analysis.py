"""Measuring a user's mesh, which may be dense, have thousands of components, or be organic."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.asset_mesh import AssetMesh
from ..geometry.closest_points import find_closest_points
from ..geometry.contacts import label_mesh_components, number_graph_components
from ..geometry.point_cloud import compute_bounds_diagonal
from ..geometry.shading import compute_area_vectors
from ..geometry.surface_sampling import sample_surface
from ..geometry.topology import sum_by_label
from .analysis import Contact, find_contacts, measure_components
from .cleaning import label_rows
from .source import Source, compute_bounds_by_label

# Further components, such as leaves or rivets, move with the nearest of the largest ones.
MAX_COMPONENT_COUNT = 64
# Contacts of a denser mesh are found on its vertices merged in a grid with so many steps.
MAX_CONTACT_TRIANGLE_COUNT = 4000
CONTACT_GRID_STEPS = 48
GAP_SAMPLE_COUNT = 4000
# The exact contacts of a denser variation would take longer than its assembly.
MAX_CHECKED_TRIANGLE_COUNT = 30_000
# Fractions of the size: the largest gap that is closed, and what is left to keep faces apart.
MAX_CLOSED_GAP = 0.02
REMAINING_GAP = 0.0004
# Fractions of the size: the two shorter sides of a component that is neither a board nor a rod.
MIN_FLEXIBLE_SIDES = (0.1, 0.25)
# A surface is organic if less than this fraction of it faces along an axis of its box.
MAX_ORGANIC_ALIGNED_FRACTION = 0.4
MIN_ALIGNED_COSINE = 0.98


def label_main_components(mesh: AssetMesh) -> IntArray:
    """Return the (V,) component of each vertex, from 0 to below `MAX_COMPONENT_COUNT`."""
    components = label_mesh_components(len(mesh.vertices), mesh.faces)
    if components.max() < MAX_COMPONENT_COUNT:
        return components
    bounds = compute_bounds_by_label(components, mesh.vertices)
    sizes = np.linalg.norm(bounds[1] - bounds[0], axis=1)
    # The margin keeps copies of one component on the same side of the threshold.
    is_main = sizes > 1.2 * np.sort(sizes)[-MAX_COMPONENT_COUNT]
    is_main[sizes.argmax()] = True
    main_vertices = np.flatnonzero(is_main[components])
    nearest = cKDTree(mesh.vertices[main_vertices]).query(bounds.mean(0))[1]
    hosts = np.where(is_main, np.arange(len(sizes)), components[main_vertices[nearest]])
    return np.asarray((is_main.cumsum() - 1)[hosts[components]])


def _simplify_triangles(
    mesh: AssetMesh, components: IntArray
) -> tuple[FloatArray, IntArray, IntArray]:
    """Return the (V, 3) vertices, (T, 3) triangles and (V,) components to find contacts on."""
    vertices = mesh.vertices.astype(float)
    triangles = mesh.triangulate_faces()[0]
    if len(triangles) <= MAX_CONTACT_TRIANGLE_COUNT:
        return vertices, triangles, components
    lower, upper = compute_bounds_by_label(components, vertices)
    # Each component keeps several cells along each axis, so thin ones keep their thickness.
    steps = ((upper - lower) / 3).clip(
        1e-30, compute_bounds_diagonal(vertices) / CONTACT_GRID_STEPS
    )
    cells = np.rint((vertices - lower[components]) / steps[components]).astype(np.int64)
    labels = label_rows(components, *cells.T)
    triangles = labels[triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, 1)).all(1)]
    merged_components = np.zeros(labels.max() + 1, int)
    merged_components[labels] = components
    centres = sum_by_label(labels, vertices) / np.bincount(labels)[:, None]
    return centres, triangles, merged_components


def _find_gap(mesh: AssetMesh, is_inside: BoolArray) -> tuple[FloatArray, IntArray]:
    """Return the nearest (2, 3) points in and outside the (V,) mask, and a (2,) vertex at each."""
    triangles = mesh.triangulate_faces()[0]
    samples, faces = sample_surface(mesh, GAP_SAMPLE_COUNT)
    points = np.concatenate([mesh.vertices, samples]).astype(float)
    owners = np.concatenate([np.arange(len(mesh.vertices)), mesh.faces[faces, 0]])
    inside, outside = (np.flatnonzero(is_inside[owners] == side) for side in (True, False))
    inside = inside[:: 1 + len(inside) // GAP_SAMPLE_COUNT]
    distances, nearest = cKDTree(points[outside], balanced_tree=False).query(points[inside])
    ends = np.array([inside[distances.argmin()], outside[nearest[distances.argmin()]]])
    positions = points[ends]
    vertices = owners[ends]
    for side in 1, 0:
        own_triangles = triangles[is_inside[triangles[:, 0]] != bool(side)]
        corners = mesh.vertices[own_triangles].astype(float)
        closest = find_closest_points(
            positions[[1 - side]], np.zeros((1, 3)), corners, 1.01 * distances.min() + 1e-30
        )
        if np.isfinite(closest.distances[0]):
            positions[side] = closest.positions[0]
            vertices[side] = own_triangles[closest.triangles[0], 0]
    return positions, vertices


def _connect_components(
    mesh: AssetMesh, components: IntArray, contacts: list[Contact]
) -> tuple[AssetMesh, list[Contact]]:
    """Give each detached group of components a contact, and close its gap if that is small."""
    size = compute_bounds_diagonal(mesh.vertices)
    while True:
        pairs = np.array([contact.components for contact in contacts], int).reshape(-1, 2)
        groups = number_graph_components(int(components.max()) + 1, pairs)
        if not groups.any():
            return mesh, contacts
        bounds = compute_bounds_by_label(groups[components], mesh.vertices)
        is_moved = groups == np.linalg.norm(bounds[1] - bounds[0], axis=1).argmin()
        positions, ends = _find_gap(mesh, is_moved[components])
        offset = positions[1] - positions[0]
        gap = np.linalg.norm(offset) / size
        offset *= 1 - REMAINING_GAP / gap if REMAINING_GAP < gap < MAX_CLOSED_GAP else 0
        vertices = mesh.vertices + is_moved[components, None] * offset
        mesh = replace(mesh, vertices=vertices.astype(np.float32))
        contacts = [
            c._replace(position=c.position + is_moved[c.components[0]] * offset) for c in contacts
        ]
        position = positions.mean(0) + offset / 2
        contacts.append(Contact(np.sort(components[ends]), position, np.zeros((2, 3))))


def close_small_gaps(mesh: AssetMesh) -> AssetMesh:
    """Move into contact the components that a deformation has left just apart from the rest."""
    components = label_mesh_components(len(mesh.vertices), mesh.faces)
    if (
        mesh.triangle_count > MAX_CHECKED_TRIANGLE_COUNT
        or not 0 < components.max() < MAX_COMPONENT_COUNT
    ):
        return mesh
    contacts = find_contacts(mesh.vertices.astype(float), mesh.triangulate_faces()[0], components)
    return _connect_components(mesh, components, list(contacts))[0]


def _is_organic(source: Source) -> bool:
    area_vectors = compute_area_vectors(source.mesh.vertices, source.mesh.faces)
    local = np.einsum("fkc,fc->fk", source.axes[source.face_components], area_vectors)
    is_aligned = np.abs(local).max(1) > MIN_ALIGNED_COSINE * source.face_areas
    return bool(np.average(is_aligned, weights=source.face_areas) < MAX_ORGANIC_ALIGNED_FRACTION)


def measure_user_source(mesh: AssetMesh, components: IntArray) -> Source:
    """Measure `mesh`, whose (V,) `components` each lie within one part."""
    component_parts = np.zeros(components.max() + 1, int)
    component_parts[components] = mesh.vertex_parts
    # Of two components that touch, the first is the host.
    components = np.argsort(np.argsort(component_parts, kind="stable"))[components]
    contacts = list(find_contacts(*_simplify_triangles(mesh, components)))
    mesh, contacts = _connect_components(mesh, components, contacts)
    source = replace(measure_components(mesh, components, contacts), components=components)
    sides = 2 * np.sort(source.radii)[:, :2] / source.size
    is_flexible = (sides > MIN_FLEXIBLE_SIDES).all(1) | (len(sides) == 1)
    return replace(source, is_flexible=is_flexible, is_organic=_is_organic(source))
