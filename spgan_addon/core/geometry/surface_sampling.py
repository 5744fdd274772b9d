"""Deterministic samples of a mesh's surface."""

import numpy as np

from ..common.array_types import FloatArray, IntArray
from .asset_mesh import AssetMesh
from .mesh import compute_lengths

# The two steps of the R2 low-discrepancy sequence.
SEQUENCE_STEPS = (0.7548776662466927, 0.5698402909980532)


def sample_surface(mesh: AssetMesh, count: int) -> tuple[FloatArray, IntArray]:
    """Return (count, 3) points spread over `mesh` by area, and the (count,) face of each."""
    triangles, triangle_faces = mesh.triangulate_faces()
    origins, second, third = (mesh.vertices.take(triangles[:, corner], 0) for corner in range(3))
    first_edges = second - origins
    second_edges = third - origins
    areas = compute_lengths(np.cross(first_edges, second_edges)).cumsum(dtype=float)
    steps = np.arange(count) + 0.5
    indices = areas.searchsorted(steps / count * areas[-1])
    weights = np.modf(np.outer(SEQUENCE_STEPS, steps))[0].astype(np.float32)
    first_weights, second_weights = np.where(weights.sum(0) > 1, 1 - weights, weights)[..., None]
    offsets = first_weights * first_edges.take(indices, 0)
    offsets += second_weights * second_edges.take(indices, 0)
    return origins.take(indices, 0) + offsets, triangle_faces[indices]
