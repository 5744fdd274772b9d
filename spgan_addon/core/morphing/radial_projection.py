"""Giving a component the profile of its partner, such as a round table top's to a square one.

Vertices move along rays from the component's centre, so the surface cannot fold. The rays are cast
where the partner's covariance is the identity, so a board is as well sampled as a ball.
"""

from itertools import product

import numpy as np
from scipy.spatial import ConvexHull

from ..common.array_types import FloatArray, IntArray
from ..common.blas import matmul_transposed
from ..geometry.mesh import normalise_vectors
from .components import KeyMesh

MAX_RADIUS_CHANGE = 2.0
# As a fraction of its width.
MAX_BOARD_THICKNESS = 0.25
# Beyond this, a component is left as it is, which bounds the time and the memory of one pair.
MAX_RAY_TEST_COUNT = 10_000_000
# A ray that ends within this fraction of the convex hull has left through an opening.
MIN_HULL_FRACTION = 0.3
# A component encloses its centre if this fraction of the rays from there hits it.
MIN_HIT_FRACTION = 0.6
TEST_DIRECTIONS = normalise_vectors(
    np.array([offset for offset in product(range(-2, 3), repeat=3) if max(map(abs, offset)) == 2])
)


def _compute_ray_distances(
    directions: FloatArray, vertices: FloatArray, triangles: IntArray
) -> FloatArray:
    """Return the distances to the last triangle along (R, 3) unit `directions`, or 0 for none."""
    corners = vertices[triangles]
    cofactors = np.cross(corners[:, [1, 2, 0]], corners[:, [2, 0, 1]])
    volumes = np.einsum("tc,tc->t", corners[:, 0], cofactors[:, 0])
    # A ray leaves a closed surface through a face that points away from the origin.
    is_outward = volumes > 1e-6
    if not is_outward.any():
        return np.zeros(len(directions))
    inverses = cofactors[is_outward] / volumes[is_outward, None, None]
    rows = np.ascontiguousarray(inverses.transpose(1, 0, 2).reshape(-1, 3), np.float32)
    weights = matmul_transposed(rows, directions.astype(np.float32)).reshape(3, -1, len(directions))
    sums = weights.sum(0)
    sums[weights.min(0) < -1e-3 * sums] = np.inf
    sums[sums <= 0] = np.inf
    return 1 / sums.min(0)


def _measure_hull_radii(directions: FloatArray, vertices: FloatArray) -> FloatArray:
    """Return the distances to the convex hull of `vertices` along `directions`, in 2D or 3D."""
    # The option perturbs the input, so that Qhull also accepts a flat one.
    planes = ConvexHull(vertices, qhull_options="QJ").equations
    inverses = planes[:, :-1] / (-planes[:, -1:]).clip(1e-6)
    return 1 / matmul_transposed(directions, inverses).max(1).clip(1e-6)


def _measure_outer_radii(
    directions: FloatArray, vertices: FloatArray, triangles: IntArray
) -> FloatArray:
    """Return the (R,) distances to the outer surface. The convex hull closes its openings."""
    distances = _compute_ray_distances(directions, vertices, triangles)
    if distances.all():
        return distances
    hull_distances = _measure_hull_radii(directions, vertices)
    return np.where(distances > MIN_HULL_FRACTION * hull_distances, distances, hull_distances)


def _get_whitening(key: KeyMesh, component: int) -> FloatArray:
    """Return the (3, 3) matrix for row vectors that gives `component` a unit covariance."""
    deviations, axes = (values[component] for values in key.principal_axes)
    # The determinant's sign keeps the faces' orientation.
    return axes / deviations * np.linalg.det(axes)


def is_centre_enclosed(key: KeyMesh, component: int) -> bool:
    """Return whether `component` hides smaller copies of itself, unlike a frame or a bent tube."""
    if component not in key.enclosure_results:
        vertices = key.mesh.vertices[key.component_vertices[component]] - key.centres[component]
        triangles = key.component_triangles[component]
        distances = _compute_ray_distances(
            TEST_DIRECTIONS, vertices @ _get_whitening(key, component), triangles
        )
        key.enclosure_results[component] = bool((distances > 0).mean() >= MIN_HIT_FRACTION)
    return key.enclosure_results[component]


def project_onto_partner(
    start: KeyMesh, end: KeyMesh, component: int, partner: int, positions: FloatArray
) -> FloatArray:
    """Move the (V_component, 3) `positions` of `component` onto the outer surface of `partner`.

    `positions` have the bounds of `partner`. An inner surface keeps its depth below the outer one.
    """
    triangles = start.component_triangles[component]
    partner_triangles = end.component_triangles[partner]
    ray_test_count = len(positions) * (len(triangles) + len(partner_triangles))
    if ray_test_count > MAX_RAY_TEST_COUNT or min(len(triangles), len(partner_triangles)) < 4:
        return positions
    centre = end.centres[partner]
    whitening = _get_whitening(end, partner)
    local = (positions - centre) @ whitening
    partner_local = (end.mesh.vertices[end.component_vertices[partner]] - centre) @ whitening
    thickness, width, _ = end.principal_axes[0][partner]
    # A ray through the edge of a board would end on the partner's face, not on its outline.
    is_board = thickness < MAX_BOARD_THICKNESS * width
    axes = slice(int(is_board), None)
    directions = normalise_vectors(local[:, axes])
    own_radii, partner_radii = (
        _measure_hull_radii(directions, vertices[:, axes])
        if is_board
        else _measure_outer_radii(directions, vertices, faces)
        for vertices, faces in ((local, triangles), (partner_local, partner_triangles))
    )
    ratios = (partner_radii / own_radii).clip(1 / MAX_RADIUS_CHANGE, MAX_RADIUS_CHANGE)
    local[:, axes] *= ratios[:, None]
    return centre + local @ np.linalg.inv(whitening)
