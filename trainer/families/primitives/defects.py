"""Validation of a family's shape."""

import numpy as np
from scipy.spatial import KDTree

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.geometry.contacts import find_contact_points
from spgan_addon.core.geometry.mesh import normalise_vectors
from spgan_addon.core.geometry.shading import compute_area_vectors
from spgan_addon.core.geometry.topology import label_graph_components
from spgan_addon.core.palettes import MATERIAL_ROLES

from .solid import FamilyShape, Solid, merge_solids

CONTACT_TOLERANCE = 5e-4
PLANE_TOLERANCE = 1e-4
MIN_FACE_AREA = 1e-10
MIN_Z_FIGHTING_AREA = 1e-5
SAMPLE_WEIGHTS = np.random.RandomState(0).dirichlet((1, 1, 1), 48)


def _find_solid_defect(solid: Solid) -> str | None:
    if not np.isfinite(solid.vertices).all():
        return "has coordinates that are not finite"
    if unknown_roles := set(solid.face_materials.tolist()) - set(MATERIAL_ROLES):
        return f"has the unknown material roles {sorted(unknown_roles)}"
    vertex_count = len(solid.vertices)
    start, end = solid.faces.ravel(), np.roll(solid.faces, -1, 1).ravel()
    start, end = start[start != end], end[start != end]
    keys = np.unique(start * vertex_count + end)
    if len(keys) < len(start) or not np.array_equal(keys, np.sort(end * vertex_count + start)):
        return "is open or non-manifold"
    if label_graph_components(vertex_count, start, end).any():
        return "is not connected"
    areas = np.linalg.norm(compute_area_vectors(solid.vertices, solid.faces), axis=1)
    if areas.min() < MIN_FACE_AREA or KDTree(solid.vertices).query_pairs(1e-7):
        return "has degenerate faces or duplicate vertices"
    return "is inverted" if solid.volume <= 0 else None


def _test_inside(corners: FloatArray, point: FloatArray) -> bool:
    """Return whether closed meshes with (T, 3, 3) `corners` wind around `point`."""
    a, b, c = normalise_vectors(corners - point).transpose(1, 0, 2)
    angles = np.arctan2((a * np.cross(b, c)).sum(1), 1 + (a * b + b * c + c * a).sum(1))
    return bool(angles.sum() > np.pi)


def _find_z_fighting(corners: FloatArray, components: IntArray) -> list[tuple[int, int]]:
    """Return the pairs of components with visible coplanar triangles that overlap."""
    edges = np.roll(corners, -1, 1) - corners
    area_vectors = np.cross(edges[:, 0], edges[:, 1]) / 2
    normals = normalise_vectors(area_vectors)
    planes = np.column_stack([0.1 * normals, (normals * corners[:, 0]).sum(1)])
    pairs = KDTree(planes).query_pairs(PLANE_TOLERANCE, output_type="ndarray")
    is_above_floor = corners[..., 2].max(1) > CONTACT_TOLERANCE
    pairs = pairs[
        (components[pairs[:, 0]] != components[pairs[:, 1]]) & is_above_floor[pairs[:, 0]]
    ]
    lower, upper = corners.min(1)[pairs], corners.max(1)[pairs]
    pairs = pairs[(lower.max(1) <= upper.min(1) + PLANE_TOLERANCE).all(1)]
    areas = np.linalg.norm(area_vectors, axis=1)
    small, large = np.take_along_axis(pairs, areas[pairs].argsort(1), 1).T
    samples = SAMPLE_WEIGHTS @ corners[small]
    inward = np.cross(normals[large, None], edges[large])
    margins = samples @ inward.transpose(0, 2, 1) - (corners[large] * inward).sum(2)[:, None]
    is_covered = (margins > 0).all(2)
    found = set()
    for index in np.flatnonzero(is_covered.mean(1) * areas[small] > MIN_Z_FIGHTING_AREA):
        first, second = sorted(components[[small[index], large[index]]].tolist())
        point = samples[index, is_covered[index]].mean(0)
        point += CONTACT_TOLERANCE * normals[small[index]]
        if (first, second) not in found and not _test_inside(corners, point):
            found.add((first, second))
    return sorted(found)


def find_shape_defects(shape: FamilyShape) -> list[str]:
    """Return a description of each defect of `shape`, which names components as "legs[2]"."""
    names = [f"{name}[{index}]" for name, part in shape.parts.items() for index in range(len(part))]
    solids = shape.solids
    defects = [f"{name} has no components" for name, part in shape.parts.items() if not part]
    for name, solid in zip(names, solids, strict=True):
        if defect := _find_solid_defect(solid):
            defects.append(f"{name} {defect}")
    if defects:
        return defects

    vertices, triangles = merge_solids(solids)
    if abs(lowest_z := vertices[:, 2].min()) > CONTACT_TOLERANCE:
        defects.append(f"the lowest point is at z = {lowest_z:.4f}")
    components = np.repeat(np.arange(len(solids)), [len(solid.vertices) for solid in solids])
    triangle_components = components[triangles[:, 0]]
    contacts = find_contact_points(vertices, triangles, components, CONTACT_TOLERANCE)
    groups = label_graph_components(len(solids), *triangle_components[contacts.triangles].T)
    if groups.any():
        detached_names = np.array(names)[groups != np.bincount(groups).argmax()]
        defects.append(f"detached or fully enclosed: {', '.join(detached_names)}")
    for first, second in _find_z_fighting(vertices[triangles], triangle_components):
        defects.append(f"{names[first]} z-fights with {names[second]}")
    return defects
