"""Pairing the components of two keys, and finding the pairs that one mesh can play."""

import numpy as np
from scipy.spatial.distance import cdist

from ..common.array_types import BoolArray, FloatArray, IntArray
from .components import KeyMesh
from .point_motion import PointMotion, compute_bounds, map_bounds

# A cost is a squared distance of centres and extents, relative to the components' squared extents.
MAX_COST = 0.4
OTHER_PART_COST = 0.12
# As a fraction of the size. It lets small components match across larger distances.
MIN_EXTENT = 0.08
# The limit for the ratio of two components' lengths, and of their widths.
MAX_STRETCH = 3.0
# A pair is ambiguous if another pair of one of its components costs less than this much more.
AMBIGUITY_MARGIN = 0.004
MATCHING_ROUND_COUNT = 3
MAX_SHARED_RESIDUAL = 0.6
MIN_SHARED_NORMAL_COSINE = 0.5
MAX_SHADING_ERROR = np.radians(1)


def raise_matrices(matrices: FloatArray, exponent: float) -> FloatArray:
    """Return the powers of (C, 3, 3) symmetric positive definite `matrices`."""
    values, vectors = np.linalg.eigh(matrices)
    return vectors * (values.clip(1e-30) ** exponent)[:, None] @ vectors.transpose(0, 2, 1)


def _compute_costs(start: KeyMesh, end: KeyMesh, motion: PointMotion) -> FloatArray:
    """Return the (C_start, C_end) costs in the space of `end`."""
    covariances = start.covariances * np.outer(motion.scale, motion.scale), end.covariances
    centres = motion.predict_positions(start.centres), end.centres
    features = [
        np.column_stack([centre, raise_matrices(covariance, 0.5).reshape(-1, 9)])
        for centre, covariance in zip(centres, covariances, strict=True)
    ]
    floor = (MIN_EXTENT * end.size) ** 2
    first, second = (np.linalg.eigvalsh(covariance) for covariance in covariances)
    costs = cdist(*features, "sqeuclidean") / (first.sum(1)[:, None] + second.sum(1) + floor)
    log_widths = (np.log(variances[:, 1:] + floor / 100) / 2 for variances in (first, second))
    return np.where(cdist(*log_widths, "chebyshev") < np.log(MAX_STRETCH), costs, np.inf)


def match_components(
    start: KeyMesh, end: KeyMesh, forward: PointMotion, backward: PointMotion
) -> IntArray:
    """Return (K, 2) pairs of a component of `start` and one of `end` that replaces it.

    A component with two equally good partners has none, so a symmetric morph stays symmetric.
    There is at least one pair.
    """
    costs = (_compute_costs(start, end, forward) + _compute_costs(end, start, backward).T) / 2
    costs += OTHER_PART_COST * (start.part_names[:, None] != end.part_names)
    costs[costs > MAX_COST] = np.inf
    pairs = []
    for _ in range(MATCHING_ROUND_COUNT):
        is_row_best = costs < costs.min(1, keepdims=True) + AMBIGUITY_MARGIN
        is_column_best = costs < costs.min(0) + AMBIGUITY_MARGIN
        is_candidate = is_row_best & is_column_best
        is_unique = (is_candidate.sum(1, keepdims=True) == 1) & (is_candidate.sum(0) == 1)
        is_match = is_candidate & is_unique
        pairs.append(np.argwhere(is_match))
        costs[is_match.any(1)] = np.inf
        costs[:, is_match.any(0)] = np.inf
    matches = np.concatenate(pairs)
    return matches if len(matches) else np.array([[start.areas.argmax(), end.areas.argmax()]])


def map_onto_partners(start: KeyMesh, end: KeyMesh, pairs: IntArray) -> FloatArray:
    """Return the (V, 3) vertices of `start`, each paired component mapped to its partner.

    The map is affine. It is the optimal transport between the components' covariances, which does
    not twist them, followed by the scaling that makes their bounds equal.
    """
    root = raise_matrices(start.covariances[pairs[:, 0]], 0.5)
    inverse_root = np.linalg.inv(root)
    middle = raise_matrices(root @ end.covariances[pairs[:, 1]] @ root, 0.5)
    positions = start.mesh.vertices.astype(float)
    for (component, partner), matrix in zip(
        pairs, inverse_root @ middle @ inverse_root, strict=True
    ):
        indices = start.component_vertices[component]
        mapped = positions[indices] @ matrix
        bounds = compute_bounds(end.mesh.vertices[end.component_vertices[partner]])
        positions[indices] = map_bounds(mapped, compute_bounds(mapped), bounds)
    return positions


def _has_same_corner_data(start: KeyMesh, end: KeyMesh, component: int, partner: int) -> bool:
    """Return whether colours and a user's UVs, which a shape key cannot change, are the same."""
    layers = [
        dict(key.mesh.corner_layers) | ({"": key.mesh.uvs} if key.mesh.is_from_user else {})
        for key in (start, end)
    ]
    return layers[0].keys() == layers[1].keys() and all(
        np.allclose(
            values[start.component_faces[component]],
            layers[1][name][end.component_faces[partner]],
            atol=1e-3,
        )
        for name, values in layers[0].items()
    )


def _get_face_roles(key: KeyMesh, component: int) -> np.ndarray:
    materials = key.mesh.face_materials[key.component_faces[component]]
    return np.array(key.mesh.material_roles)[materials]


def find_shared_pairs(
    start: KeyMesh, end: KeyMesh, pairs: IntArray, mapped_vertices: FloatArray
) -> BoolArray:
    """Return the (K,) mask of the `pairs` whose first component can deform into the second.

    Those have the same part, faces and materials, and their vertices correspond without a twist.
    `mapped_vertices` is the result of `map_onto_partners`.
    """

    def is_shared(component: int, partner: int) -> bool:
        if (
            start.part_names[component] != end.part_names[partner]
            or not np.array_equal(
                start.component_triangles[component], end.component_triangles[partner]
            )
            or not np.array_equal(_get_face_roles(start, component), _get_face_roles(end, partner))
            or not _has_same_corner_data(start, end, component, partner)
        ):
            return False
        residuals = mapped_vertices[start.component_vertices[component]]
        residuals = residuals - end.mesh.vertices[end.component_vertices[partner]]
        cosines = np.einsum(
            "fkc,fkc->fk",
            start.mesh.normals[start.component_faces[component]],
            end.mesh.normals[end.component_faces[partner]],
        )
        extent = np.linalg.norm(end.principal_axes[0][partner])
        return bool(
            np.linalg.norm(residuals, axis=1).max() < MAX_SHARED_RESIDUAL * extent
            and np.quantile(cosines, 0.05) > MIN_SHARED_NORMAL_COSINE
        )

    return np.array([is_shared(*pair) for pair in pairs], bool)


def has_same_shading(start: KeyMesh, end: KeyMesh, component: int, partner: int) -> bool:
    """Return whether a shared `component` gets the shading normals of `partner` by deforming."""
    faces = end.component_faces[partner]
    errors = start.normal_offsets[start.component_faces[component]] - end.normal_offsets[faces]
    return np.average(np.abs(errors).mean(1), weights=end.face_areas[faces]) < MAX_SHADING_ERROR
