"""Evenly spaced point clouds of a fixed size, from a surface or from a cloud of any size."""

from functools import cache

import numpy as np

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.geometry.farthest_points import select_farthest_points
from spgan_addon.core.geometry.point_cloud import normalise_to_unit_ball

from .errors import ShapeDataError

POINT_COUNT = 2048
MIN_POINT_COUNT = 8
SURFACE_CANDIDATE_COUNT = 8 * POINT_COUNT
MAX_CANDIDATE_COUNT = 100_000
MAX_EXTENT = 1e30


def sample_even_cloud(
    vertices: FloatArray, faces: IntArray | None = None
) -> tuple[FloatArray, float]:
    """Sample POINT_COUNT evenly spaced points from a mesh or a cloud.

    Args:
        vertices: (V, 3) positions.
        faces: (F, 3) vertex indices. If None or empty, `vertices` is a point cloud.

    Returns:
        The (POINT_COUNT, 3) float32 cloud in the unit ball, in farthest-point order if it was
        subsampled, and its radius in the units of `vertices`.
    """
    if not len(vertices):
        raise ShapeDataError("it contains no points")
    points = vertices.astype(float)
    if faces is not None and len(faces):
        corners, extent = _normalise_extent(points.T.take(faces.T, 1))
        points = _sample_triangles(corners)
    elif len(points) >= MIN_POINT_COUNT:
        coordinates, extent = _normalise_extent(np.ascontiguousarray(points.T))
        points = coordinates.T
    else:
        raise ShapeDataError(
            f"it has no faces and {len(points)} points; a cloud needs at least {MIN_POINT_COUNT}"
        )
    if len(points) > MAX_CANDIDATE_COUNT:
        points = points[np.random.default_rng(0).choice(len(points), MAX_CANDIDATE_COUNT, False)]
    if len(points) > POINT_COUNT:
        points = points[select_farthest_points(points, POINT_COUNT)]
    points = np.resize(points, (POINT_COUNT, 3))
    radius = extent * float(np.linalg.norm(points - points.mean(0), axis=1).max())
    return normalise_to_unit_ball(points), radius


def validate_extent(extent: float) -> None:
    """Raise `ShapeDataError` unless `extent`, a bounding box's longest side, is usable."""
    if not 0 < extent < MAX_EXTENT:
        raise ShapeDataError(f"its extent must be above 0 and below {MAX_EXTENT}, got {extent:g}")


def _normalise_extent(coordinates: FloatArray) -> tuple[FloatArray, float]:
    """Fit (3, ...) float64 `coordinates` in the unit cube. Return them and their former extent."""
    axes = tuple(range(1, coordinates.ndim))
    shifted = coordinates - coordinates.min(axes, keepdims=True)
    extent = float(shifted.max())
    validate_extent(extent)
    return shifted / extent, extent


@cache
def _get_sample_pattern() -> tuple[FloatArray, FloatArray]:
    """Return sorted (N,) quantiles of surface area, and (2, N) barycentric coordinates."""
    generator = np.random.default_rng(0)
    quantiles = np.sort(generator.random(SURFACE_CANDIDATE_COUNT))
    weights = generator.dirichlet(np.ones(3), SURFACE_CANDIDATE_COUNT)
    return quantiles, weights.T[:2].copy()


def _sample_triangles(corners: FloatArray) -> FloatArray:
    """Return (N, 3) uniform samples of triangles given as (axis, corner, triangle) positions."""
    origins = corners[:, 0]
    first_edges = corners[:, 1] - origins
    second_edges = corners[:, 2] - origins
    areas = np.cumsum(np.linalg.norm(np.cross(first_edges, second_edges, axis=0), axis=0)) / 2
    if areas[-1] < 1e-12:
        raise ShapeDataError("all its faces have zero area")
    quantiles, (u, v) = _get_sample_pattern()
    counts = np.diff(quantiles.searchsorted(areas / areas[-1]), prepend=0)
    samples = origins.repeat(counts, 1)
    samples += u * first_edges.repeat(counts, 1)
    samples += v * second_edges.repeat(counts, 1)
    return samples.T
