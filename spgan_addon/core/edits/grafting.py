"""Finding a donor's counterpart of a region, and assigning it to that region's sphere points.

A sphere point maps to a similar position on every shape, but part boundaries shift: the indices
of a thin leg may cover half of a thick leg and some of the seat. The counterpart is therefore found
by position, and the region's indices that lie outside it are reassigned.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..common.blas_threads import map_in_threads
from ..common.cache import memoise_by_content
from ..geometry.mesh import normalise_vectors
from ..geometry.nearest_points import compute_nearest_distances
from ..geometry.point_cloud import (
    build_kd_tree,
    compute_bounds_diagonal,
    compute_kd_tree_order,
    label_connected_components,
)

# Fractions of the bounds diagonal.
SEAM_RADIUS_RATIO = 0.05
CONTACT_DISTANCE_RATIO = 0.035
MAX_GAP_RATIO = 0.15
# A counterpart point may be this many times further from the region than from the other points.
MAX_DISTANCE_RATIO = 4.0
MIN_VOTE_FRACTION = 0.08
MIN_COUNTERPART_POINT_COUNT = 9
MAX_ALIGNMENT_SCALE = 1.35
HEIGHT_SCALES = np.exp(np.linspace(-0.3, 0.3, 13))
HEIGHT_PROBE_COUNT = 96
ASSIGNMENT_BLOCK_SIZE = 250


class Graft(NamedTuple):
    """The (N, 3) donor points arranged on the region and its seam, and their (N,) donor indices."""

    points: FloatArray
    sources: IntArray


@memoise_by_content(4)
def compute_seam_proximity(points: FloatArray, region: BoolArray) -> FloatArray:
    """Return (N,) weights: 0 in `region`, and outside it a Gaussian of the distance to it."""
    distances = compute_nearest_distances(points, points[region])
    return np.asarray(
        ~region
        * np.exp(-((distances / (SEAM_RADIUS_RATIO * compute_bounds_diagonal(points))) ** 2))
    )


def align_donors(donors: FloatArray, points: FloatArray, weights: FloatArray) -> FloatArray:
    """Match the weighted moments of (..., N, 3) `donors` to `points`, keeping the floor at 0."""
    fractions = (weights / weights.sum())[:, None]
    min_variance = 1e-4 * compute_bounds_diagonal(points) ** 2

    def compute_moments(cloud: FloatArray) -> tuple[FloatArray, FloatArray]:
        centre = (cloud * fractions).sum(-2, keepdims=True) * np.array([1, 1, 0])
        return centre, ((cloud - centre) ** 2 * fractions).sum(-2, keepdims=True) + min_variance

    target_centre, target_variance = compute_moments(points)
    donor_centres, donor_variances = compute_moments(donors)
    scales = np.sqrt(target_variance / donor_variances)
    scales = scales.clip(1 / MAX_ALIGNMENT_SCALE, MAX_ALIGNMENT_SCALE)
    return np.asarray((donors - donor_centres) * scales + target_centre, np.float32)


def _align_height(donor: FloatArray, points: FloatArray, weights: FloatArray) -> FloatArray:
    """Scale `donor` along Z to fit the weighted `points`, so that, for example, seats coincide."""
    quantiles = (np.arange(HEIGHT_PROBE_COUNT) + 0.5) / HEIGHT_PROBE_COUNT
    probes = np.searchsorted(np.cumsum(weights), quantiles * weights.sum())
    scales = np.ones((len(HEIGHT_SCALES), 1, 3), np.float32)
    scales[:, 0, 2] = HEIGHT_SCALES
    max_distance = 2 * CONTACT_DISTANCE_RATIO * compute_bounds_diagonal(points)
    tree = build_kd_tree(donor)
    distances = tree.query(points[probes] / scales, distance_upper_bound=max_distance)[0]
    distances = distances.clip(max=max_distance)
    costs = distances.mean(1) * (1 + np.abs(np.log(HEIGHT_SCALES)))
    return np.asarray(donor * scales[costs.argmin()])


def _find_counterpart(donor: FloatArray, points: FloatArray, region: BoolArray) -> BoolArray:
    """Return the (N,) mask of the donor points that correspond by position to `region`."""
    region_distances, rest_distances = map_in_threads(
        lambda mask: compute_nearest_distances(donor, points[mask]), (region, ~region)
    )
    contact_distance = CONTACT_DISTANCE_RATIO * compute_bounds_diagonal(points)
    is_nearer = region_distances <= rest_distances
    # Exclude what extends further into the rest of the shape than the region itself does.
    direction = normalise_vectors(points[region].mean(0) - points[~region].mean(0)) ** 3
    min_projection = np.percentile(points[region] @ direction, 1) - 0.3 * contact_distance
    is_in_half_space = donor @ direction > min_projection
    is_unmatched = rest_distances > 0.6 * contact_distance
    is_unmatched &= region_distances < MAX_DISTANCE_RATIO * rest_distances
    candidates = np.flatnonzero(is_in_half_space & (is_nearer | is_unmatched))
    counterpart = np.zeros(len(donor), bool)
    if len(candidates):
        labels = label_connected_components(donor[candidates], 1.4 * contact_distance)
        votes = np.bincount(labels, (is_nearer & region)[candidates]) / np.bincount(labels)
        counterpart[candidates] = votes[labels] > MIN_VOTE_FRACTION
    return counterpart


def _assign_source_indices(
    donor: FloatArray, region: BoolArray, counterpart: BoolArray
) -> IntArray:
    """Map each index in `region` to a donor index in `counterpart`. Returns (N,) indices.

    An index that is among the sampled donor indices maps to itself. The others are matched by
    linear assignment on squared distance.
    """

    def sort_spatially(indices: IntArray) -> IntArray:
        return indices[compute_kd_tree_order(donor[indices])]

    candidates = sort_spatially(np.flatnonzero(counterpart))
    ranks = (np.arange(region.sum()) + 0.5) * len(candidates) / region.sum()
    counts = np.bincount(candidates[ranks.astype(int)], minlength=len(donor))
    unassigned: IntArray = np.flatnonzero(region & (counts == 0))
    available: IntArray = np.repeat(np.arange(len(donor)), counts - (region & (counts > 0)))
    sources = np.arange(len(donor))
    if len(available):
        unassigned = sort_spatially(unassigned)
        available = sort_spatially(available)
    block_count = len(available) // ASSIGNMENT_BLOCK_SIZE + 1
    for block in np.array_split(np.arange(len(available)), block_count):
        costs = cdist(donor[unassigned[block]], donor[available[block]], "sqeuclidean")
        sources[unassigned[block]] = available[block][linear_sum_assignment(costs)[1]]
    return sources


def _stretch_detached_components(part: FloatArray, rest: FloatArray, diagonal: float) -> FloatArray:
    """Stretch each component of `part` that ends short of `rest`, such as a leg below a seat."""
    distances, nearest_indices = cKDTree(rest).query(part)
    labels = label_connected_components(part, CONTACT_DISTANCE_RATIO * diagonal)
    stretched = part.copy()
    for label in range(labels.max() + 1):
        members = np.flatnonzero(labels == label)
        gap = distances[members].min()
        if len(members) > 4 and 0.5 * CONTACT_DISTANCE_RATIO < gap / diagonal < MAX_GAP_RATIO:
            tips = members[distances[members] < gap + 0.2 * CONTACT_DISTANCE_RATIO * diagonal]
            tip_distances, tip_indices = cKDTree(part[tips]).query(part[members])
            falloff = 1 - tip_distances / (tip_distances.max() + 1e-30)
            fractions = falloff[:, None] * (1 - 0.3 * CONTACT_DISTANCE_RATIO * diagonal / gap)
            tip_offsets = rest[nearest_indices[tips]] - part[tips]
            stretched[members] += fractions * tip_offsets[tip_indices]
    return stretched


def graft_region(donor: FloatArray, points: FloatArray, region: BoolArray) -> Graft:
    """Align (N, 3) `donor` to `points`, and assign its matching part to the (N,) mask `region`."""
    diagonal = compute_bounds_diagonal(points)
    proximity = compute_seam_proximity(points, region)
    donor = align_donors(donor, points, proximity + 0.02 * ~region)
    donor = _align_height(donor, points, proximity + 0.15 * ~region)
    counterpart = _find_counterpart(donor, points, region)
    if counterpart.sum() < MIN_COUNTERPART_POINT_COUNT:
        counterpart = region
    sources = _assign_source_indices(donor, region, counterpart)
    result = np.where(region[:, None], donor[sources], points)

    # Points with the same source are displaced towards its four nearest neighbours.
    tree = cKDTree(donor)
    region_indices = np.flatnonzero(region)
    first_uses = np.unique(sources[region], return_index=True)[1]
    repeats = np.setdiff1d(region_indices, region_indices[first_uses])
    if len(repeats):
        distances, neighbours = tree.query(result[repeats], 5)
        selection = np.arange(len(repeats)), 1 + repeats % 4
        is_close = distances[selection] < CONTACT_DISTANCE_RATIO * diagonal
        offsets = donor[neighbours[selection]] - result[repeats]
        result[repeats] += 0.45 * is_close[:, None] * offsets

    result[region] = _stretch_detached_components(result[region], points[~region], diagonal)

    # Seam points move to the nearest donor point, so the seam solver pulls the part to meet them.
    seam_indices = np.flatnonzero(proximity > 0.05)
    distances, neighbours = tree.query(points[seam_indices])
    fractions = (1 - 0.3 * CONTACT_DISTANCE_RATIO * diagonal / (distances + 1e-30)).clip(0)
    fractions *= distances < 4 * CONTACT_DISTANCE_RATIO * diagonal
    result[seam_indices] += fractions[:, None] * (donor[neighbours] - points[seam_indices])
    return Graft(result, sources)


def reorder_graft(result: Graft, previous: FloatArray, region: BoolArray) -> Graft:
    """Permute the points of `region` to minimise their squared distance to (N, 3) `previous`."""
    order = np.arange(len(region))
    costs = cdist(previous[region], result.points[region], "sqeuclidean")
    order[region] = order[region][linear_sum_assignment(costs)[1]]
    return Graft(result.points[order], result.sources[order])
