"""Moving a shape's points onto its mesh, after an edit that changed only the mesh."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from ..assembly.layers import FittedShape, label_points
from ..assembly.library import PartLibrary
from ..assembly.recipe_fitting import edit_fitted_parts, fit_recipe
from ..assembly.result import list_placed_parts, select_parts
from ..common.array_types import FloatArray, IntArray
from ..geometry.point_cloud import find_nearest_indices, select_spaced_indices
from ..models.point_model import PointModel
from ..recipe import Recipe

# A part takes points from the others if it has less than this fraction of its share by area.
MIN_POINT_SHARE = 0.6


def _sort_into_cells(points: FloatArray) -> IntArray:
    """Return the order of (N, 3) `points` by slab along X, row along Y, and then height."""
    cell_count = 2 * max(1, round(len(points) ** (1 / 3) / 2))
    cells = np.zeros(len(points), int)
    for axis in range(2):
        ranks = np.lexsort((points[:, axis], cells)).argsort()
        cells = ranks * cell_count ** (axis + 1) // len(points)
    return np.lexsort((points[:, 2], cells))


def _subsample_points(points: FloatArray, count: int) -> FloatArray:
    """Return `count` evenly spread rows of (N, 3) `points`, among them the extremes of each axis.

    Exact dimensions scale the points by their own bounds, which must therefore be the mesh's.
    """
    points = points[_sort_into_cells(points)]
    indices = select_spaced_indices(len(points), count)
    for extreme_index in np.column_stack([points.argmin(0), points.argmax(0)]).ravel():
        indices[np.abs(indices - extreme_index).argmin()] = extreme_index
    return points[indices]


def has_same_part(first: FittedShape, second: FittedShape, part: int) -> bool:
    """Return whether two shapes have the same geometry for `part`, or both lack it."""
    frames = [
        [
            item.frames[item.is_placed].round(6).tolist()
            for item in select_parts(shape.placements, [part])
        ]
        for shape in (first, second)
    ]
    return frames[0] == frames[1]


def _move_points(library: PartLibrary, below: FittedShape, shape: FittedShape) -> FloatArray:
    """Return the (N, 3) points of `below`, with those of changed parts moved onto `shape`."""
    point_parts = label_points(library, below)[3].copy()
    samples, sample_parts = shape.sample_parts(library)
    points = below.points.copy()
    parts = list_placed_parts(shape.placements)
    is_orphan = ~np.isin(point_parts, list(parts))
    if is_orphan.any():
        nearest = find_nearest_indices(samples, points[is_orphan])
        points[is_orphan] = samples[nearest]
        point_parts[is_orphan] = sample_parts[nearest]
    for part in sorted(set(sample_parts.tolist())):
        if has_same_part(below, shape, part):
            continue
        targets = samples[sample_parts == part]
        indices = np.flatnonzero(point_parts == part)
        missing_count = int(MIN_POINT_SHARE * len(points) * len(targets) / len(samples)) - len(
            indices
        )
        if missing_count > 0:
            others = np.flatnonzero(point_parts != part)
            offsets = targets[find_nearest_indices(targets, points[others])] - points[others]
            nearest = others[np.argsort(np.linalg.norm(offsets, axis=1))]
            indices = np.concatenate([indices, nearest[: 3 * missing_count : 3]])
            point_parts[indices] = part
        if len(indices):
            targets = _subsample_points(targets, len(indices))
            points[indices[_sort_into_cells(points[indices])]] = targets[_sort_into_cells(targets)]
    return points


def update_point_offsets(
    library: PartLibrary, model: PointModel, recipe: Recipe, skipped_ids: Container[int] = ()
) -> Recipe:
    """Return `recipe` with the points of each layer that has part edits on that layer's mesh.

    Call this after a change below such a layer. The layers in `skipped_ids` stay as they are.
    """
    for index, layer in enumerate(recipe.layers):
        if layer.part_edits and layer.id not in skipped_ids:
            below = fit_recipe(library, model, recipe.truncate_layers(index))
            fitted = edit_fitted_parts(library, below, layer.part_edits, recipe.source_choice)
            offsets = _move_points(library, below.shape, fitted.shape) - below.shape.points
            residual = (below.size * offsets).astype(np.float32)
            recipe = recipe.replace_layer(index, replace(layer, residual=residual))
    return recipe
