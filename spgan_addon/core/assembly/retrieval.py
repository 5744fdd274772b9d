"""Ranking a library's sources by their similarity to a target."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.blas import matmul_transposed
from ..geometry.boxes import compute_log_proportions
from .library import SAMPLE_STEPS, PartLibrary
from .target import Target

GRID_SIZE = 12
BLUR_SIGMA = 0.6
PROPORTION_WEIGHT = 0.3
MIN_PART_SAMPLE_COUNT = 8
# The weight of the cells that are not near the focus of a query.
UNFOCUSED_WEIGHT = 0.1
SOURCES_PER_CHUNK = 64
# Added to each side of a box, as a fraction of its diagonal, so that thin boxes compare stably.
SIDE_PADDING = 0.03
# Applies the blur along one axis of the grid.
BLUR_MATRIX = ndimage.gaussian_filter1d(
    np.eye(GRID_SIZE, dtype=np.float32), BLUR_SIGMA, 0, mode="nearest", truncate=2
)


class Scope(NamedTuple):
    """What is compared and registered: the `parts` of sources of a `category`. () is all parts."""

    category: str = ""
    parts: tuple[int, ...] = ()


class _SourceIndex(NamedTuple):
    """S `sources`, their (cell_count, S) `descriptors` and the (S,) `squared_norms` of these."""

    sources: IntArray
    descriptors: FloatArray
    squared_norms: FloatArray
    log_proportions: FloatArray


def get_scoped_samples(
    library: PartLibrary, source: int, parts: tuple[int, ...]
) -> tuple[FloatArray, IntArray, FloatArray]:
    """Return the (M, 3) samples of a source's `parts`, their (M,) parts and their (2, 3) bounds."""
    samples, sample_parts = library.get_samples(source)
    if not parts:
        return samples, sample_parts, library.bounds[source]
    is_in_scope = mask_parts(sample_parts, parts)
    samples = samples.compress(is_in_scope, 0)
    coordinates = np.ascontiguousarray(samples.T)
    return samples, sample_parts[is_in_scope], np.array([coordinates.min(1), coordinates.max(1)])


def mask_parts(labels: IntArray, parts: Sequence[int]) -> BoolArray:
    """Return the mask of the `labels` that are among a few `parts`, faster than `np.isin`."""
    return np.asarray(np.equal.outer(np.array(parts, labels.dtype), labels).any(0))


def _compute_descriptors(
    coordinates: FloatArray, bounds: FloatArray, mask: BoolArray | None = None
) -> FloatArray:
    """Return the (cell_count, S) square roots of the blurred histograms of S point sets.

    Args:
        coordinates: (3, S, M) positions.
        bounds: The (2, 3, S, 1) lower and upper corner of each histogram.
        mask: (S, M), True for the points that count. None is all.
    """
    set_count, point_count = coordinates.shape[1:]
    scaled = (coordinates - bounds[0]) * (GRID_SIZE / (bounds[1] - bounds[0]).clip(1e-12))
    x, y, z = scaled.clip(0, GRID_SIZE - 1).astype(np.int32)
    cells = ((np.arange(set_count)[:, None] * GRID_SIZE + x) * GRID_SIZE + y) * GRID_SIZE + z
    counts = np.bincount(
        cells.ravel() if mask is None else cells[mask], None, set_count * GRID_SIZE**3
    )
    grids = counts.astype(np.float32)
    for _ in "zyx":
        # Each product blurs the last axis, and makes it the first.
        grids = matmul_transposed(BLUR_MATRIX, grids.reshape(-1, GRID_SIZE))
    totals = np.float32(point_count if mask is None else mask.sum(1))
    return np.asarray(np.sqrt(grids.reshape(-1, set_count) / totals))


def _describe_points(points: FloatArray, bounds: FloatArray) -> FloatArray:
    """Return the (cell_count, 1) descriptor of (N, 3) `points` within (2, 3) `bounds`."""
    return _compute_descriptors(np.ascontiguousarray(points.T)[:, None], bounds[..., None, None])


def _compute_padded_proportions(bounds: FloatArray) -> FloatArray:
    sides = bounds[..., 1, :] - bounds[..., 0, :]
    padding = SIDE_PADDING * np.linalg.norm(sides, axis=-1, keepdims=True) + 1e-12
    return compute_log_proportions(sides + padding)


@lru_cache(maxsize=32)
def _build_source_index(library: PartLibrary, scope: Scope) -> _SourceIndex:
    sources = library.find_category_sources(scope.category)
    is_in_scope = np.ones(library.samples[3, sources].shape, bool)
    if scope.parts:
        is_in_scope = mask_parts(library.samples[3, sources], scope.parts)
        has_parts = is_in_scope.sum(1) >= MIN_PART_SAMPLE_COUNT
        sources = sources[has_parts]
        is_in_scope = is_in_scope[has_parts]
    descriptors = np.empty((GRID_SIZE**3, len(sources)), np.float32)
    bounds = library.bounds[sources]
    for start in range(0, len(sources), SOURCES_PER_CHUNK):
        chunk = slice(start, start + SOURCES_PER_CHUNK)
        steps = library.samples[:3, sources[chunk]]
        mask = is_in_scope[chunk]
        lower = np.where(mask, steps, SAMPLE_STEPS).min(2)
        step_bounds = np.array([lower, (steps * mask).max(2)], np.float32)
        descriptors[:, chunk] = _compute_descriptors(steps, step_bounds[..., None], mask)
        sides = np.diff(bounds[chunk], axis=1)
        bounds[chunk] = step_bounds.transpose(2, 0, 1) * sides / SAMPLE_STEPS
    squared_norms = np.einsum("cs,cs->s", descriptors, descriptors)
    return _SourceIndex(sources, descriptors, squared_norms, _compute_padded_proportions(bounds))


def rank_sources(
    library: PartLibrary,
    scope: Scope,
    target: Target,
    focus: FloatArray | None = None,
    biases: FloatArray | None = None,
) -> IntArray:
    """Return the sources in `scope`, the most similar to `target` first.

    With (M, 3) `focus` points, mostly the cells of the target's box near these are compared.
    The (S,) `biases` are added to the distances.
    """
    index = _build_source_index(library, scope)
    if not len(index.sources):
        return index.sources
    descriptor = _describe_points(target.points, target.bounds)
    # The squared distances, without a term that is the same for all sources.
    distances = index.squared_norms - 2 * matmul_transposed(descriptor.T, index.descriptors.T)[0]
    mean_weight = 1.0
    if focus is not None:
        cells = np.flatnonzero(_describe_points(focus, target.bounds))
        differences = index.descriptors.take(cells, 0) - descriptor[cells]
        distances *= UNFOCUSED_WEIGHT
        distances += (1 - UNFOCUSED_WEIGHT) * np.einsum("cs,cs->s", differences, differences)
        mean_weight = UNFOCUSED_WEIGHT + (1 - UNFOCUSED_WEIGHT) * len(cells) / GRID_SIZE**3
    proportion_errors = index.log_proportions - _compute_padded_proportions(target.bounds)
    distances += PROPORTION_WEIGHT * mean_weight * np.square(proportion_errors).sum(1)
    if biases is not None:
        distances += mean_weight * biases[index.sources]
    return index.sources[np.argsort(distances, kind="stable")]
