"""Upsampling an edited shape to many more points than its sphere has.

Each new point has an anchor: a nearby sphere point in the shape of the latent that is visible
there. It keeps its offset from the anchor, so it follows seams, blends and manual edits.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.errors import SpganError
from ..common.limits import MAX_POINT_COUNT
from ..geometry.point_cloud import (
    compute_bounds_diagonal,
    find_nearest_indices,
    query_kd_tree,
    select_spaced_indices,
)
from ..geometry.sphere import build_sphere
from ..models.point_model import PointModel
from ..recipe import Recipe, interpolate_linearly

# Ratios are fractions of the bounds diagonal. A point further than this from its anchor is a stray
# point between two parts.
MAX_ANCHOR_DISTANCE_RATIO = 0.022
MAX_EDGE_LENGTH_RATIO = 0.045
INTERPOLATION_NEIGHBOUR_COUNT = 8
MIN_PRESENT_POINT_COUNT = 16
# Compensates for the stray points that are discarded.
OVERSAMPLING_FACTOR = 1.1


class DenseCloud(NamedTuple):
    """(M, 3) positions, and for each the index of its anchor among the sphere points."""

    points: FloatArray
    anchors: IntArray


class DuplicatedPoints(NamedTuple):
    """Further vertices of a shape: their (M, 3) positions and the (M,) sphere points they copy."""

    positions: FloatArray
    indices: IntArray


def _copy_points_to_duplicates(
    cloud: DenseCloud, points: FloatArray, duplicates: DuplicatedPoints
) -> DenseCloud:
    """Give each duplicate a copy of the dense points that are anchored at its sphere point."""
    order = np.argsort(cloud.anchors, kind="stable")
    starts = np.searchsorted(cloud.anchors[order], duplicates.indices)
    counts = np.bincount(cloud.anchors, minlength=len(points))[duplicates.indices]
    copied = order[np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())]
    offsets = np.repeat(duplicates.positions - points[duplicates.indices], counts, axis=0)
    return DenseCloud(
        np.concatenate([cloud.points, cloud.points[copied] + offsets]),
        np.concatenate([cloud.anchors, cloud.anchors[copied]]),
    )


@lru_cache(maxsize=4)
def _build_dense_sphere(model: PointModel, count: int) -> tuple[FloatArray, IntArray]:
    """Return about `count` sphere points, and the index of the nearest model point to each."""
    sphere = build_sphere(count + count % 2, model.file.architecture.mirror)
    return sphere, find_nearest_indices(model.sphere, sphere)


def _generate_dense_points(
    model: PointModel, recipe: Recipe, points: FloatArray, count: int
) -> DenseCloud:
    """Evaluate the generator on a dense sphere, once for each visible latent."""
    sphere, coarse_indices = _build_dense_sphere(model, count)
    identity: IntArray = np.arange(len(points))
    donors = [(recipe.base.latent, identity)]
    visible_donors = np.zeros(len(points), int)
    for layer in recipe.layers:
        if layer.effective_influence and not layer.is_offset:
            visible_donors[layer.weights > 0.5] = len(donors)
            sources = identity
            if layer.sources is not None and layer.effective_influence >= 0.5:
                sources = layer.sources % len(points)
            donors.append(
                (
                    interpolate_linearly(layer.origin, layer.latent, layer.effective_influence),
                    sources,
                )
            )
    # A part has the size of the shape that it is grafted on.
    scale = np.float32(model.predict_scale(recipe.base.latent))
    positions = []
    anchors = []
    for donor_index in np.unique(visible_donors):
        latent, sources = donors[donor_index]
        members = np.flatnonzero(visible_donors == donor_index)
        coarse = model.generate(latents=latent) * scale
        tree = cKDTree(coarse[sources[members]])
        # A graft may have fewer points than its donor's part, so those between them count too.
        radius = (
            0
            if sources is identity
            else MAX_ANCHOR_DISTANCE_RATIO * compute_bounds_diagonal(coarse)
        )
        used_mask = tree.query(coarse)[0] <= radius
        fine = model.generate_at_sphere_points(latent, sphere[used_mask[coarse_indices]]) * scale
        member_indices = query_kd_tree(tree, fine)[1]
        anchors.append(members[member_indices])
        positions.append(points[anchors[-1]] + (fine - tree.data[member_indices]))
    return DenseCloud(np.concatenate(positions).astype(np.float32), np.concatenate(anchors))


def _interpolate_dense_points(points: FloatArray, count: int) -> DenseCloud:
    """Sample small triangles between neighbours, for a model with a fixed set of sphere points."""
    random = np.random.RandomState(0)
    distances, neighbours = cKDTree(points).query(points, INTERPOLATION_NEIGHBOUR_COUNT + 1)
    is_short = distances < MAX_EDGE_LENGTH_RATIO * compute_bounds_diagonal(points)
    neighbours = np.where(is_short, neighbours, neighbours[:, :1])
    anchors = np.arange(count) % len(points)
    ranks = random.randint(1, INTERPOLATION_NEIGHBOUR_COUNT + 1, (count, 2))
    corners = points[neighbours[anchors[:, None], ranks]]
    barycentric = random.dirichlet(np.ones(3), count)[:, 1:, None]
    positions = points[anchors] + (barycentric * (corners - points[anchors, None])).sum(1)
    return DenseCloud(positions.astype(np.float32), anchors)


def upsample_points(
    model: PointModel,
    recipe: Recipe,
    points: FloatArray,
    count: int,
    present_mask: BoolArray | None = None,
    duplicates: DuplicatedPoints | None = None,
) -> DenseCloud:
    """Upsample an edited shape, and discard the stray points between its parts.

    Args:
        model: The model of `recipe`.
        recipe: The latents and layers of the shape.
        points: (N, 3) positions of the model's sphere points, in metres.
        count: Number of samples before stray points are discarded and duplicates added.
        present_mask: (N,) False for the points that the user deleted.
        duplicates: Points that the user copied. Each gets a copy of its samples.
    """
    if present_mask is None:
        present_mask = np.ones(len(points), bool)
    present_points = points[present_mask]
    if len(present_points) < MIN_PRESENT_POINT_COUNT:
        raise SpganError(
            f"the shape has too few generated points left: expected at least "
            f"{MIN_PRESENT_POINT_COUNT}, got {len(present_points)}"
        )
    diagonal = compute_bounds_diagonal(present_points)
    if not diagonal:
        raise SpganError("the shape has no size: all its points are at one position")
    if model.supports_arbitrary_sphere_points:
        positions, anchors = _generate_dense_points(model, recipe, points, count)
    else:
        positions, anchors = _interpolate_dense_points(points, count)
    # A bulky shape has its points further apart, and a fixed radius would leave holes.
    spacing = np.percentile(cKDTree(present_points).query(present_points, 5)[0][:, 4], 85)
    ratio = np.clip(spacing / diagonal, MAX_ANCHOR_DISTANCE_RATIO, 1.5 * MAX_ANCHOR_DISTANCE_RATIO)
    squared_distances = ((positions - points[anchors]) ** 2).sum(1)
    keep_mask = present_mask[anchors] & (squared_distances < (ratio * diagonal) ** 2)
    result = DenseCloud(positions[keep_mask], anchors[keep_mask])
    return result if duplicates is None else _copy_points_to_duplicates(result, points, duplicates)


def sample_exact_count(
    model: PointModel,
    recipe: Recipe,
    points: FloatArray,
    count: int,
    present_mask: BoolArray | None = None,
    duplicates: DuplicatedPoints | None = None,
) -> DenseCloud:
    """Upsample a shape to exactly `count` points. The arguments are those of `upsample_points`."""
    if not 1 <= count <= MAX_POINT_COUNT:
        raise SpganError(f"the point count must be from 1 to {MAX_POINT_COUNT:,}, got {count}")
    sample_count = int(OVERSAMPLING_FACTOR * count) + 64
    cloud = upsample_points(model, recipe, points, sample_count, present_mask, duplicates)
    if len(cloud.points) < count:
        required_count = OVERSAMPLING_FACTOR * sample_count * count / max(len(cloud.points), 1)
        sample_count = min(int(required_count), 8 * MAX_POINT_COUNT)
        cloud = upsample_points(model, recipe, points, sample_count, present_mask, duplicates)
    indices = select_spaced_indices(len(cloud.points), count)
    return DenseCloud(cloud.points[indices], cloud.anchors[indices])
