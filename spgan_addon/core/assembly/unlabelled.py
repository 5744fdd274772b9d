"""Dividing a user's meshes into parts that correspond, without labels.

Components are grouped with their copies. Each group takes the part that its name gives or, else,
the part that lies there on the most similar *references*: shapes whose points have parts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans, vq

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.asset_mesh import AssetMesh
from ..geometry.contacts import number_graph_components
from ..geometry.mesh import compute_lengths
from ..geometry.nearest_points import find_nearest_points, search_nearest_indices
from ..geometry.point_cloud import compute_bounds_diagonal, select_spaced_indices
from ..geometry.shading import compute_area_vectors
from ..geometry.topology import sum_by_label
from .building import index_point_sets, sample_evenly
from .cleaning import label_rows
from .library import PartLibrary
from .part_names import NO_PART, find_common_part_names, match_part_names
from .registration import Warp, register_samples
from .retrieval import Scope, rank_sources
from .source import compute_bounds_by_label
from .target import Target
from .user_analysis import label_main_components

BODY_NAME = "body"
MAX_CLUSTER_COUNT = 5
MAX_REFERENCE_COUNT = 128
VOTER_COUNT = 4
# Components whose areas differ by less than this fraction can be copies of one another.
REPEAT_AREA_TOLERANCE = 0.01
# The weight of the votes of the other components in the same object and material.
NEIGHBOUR_WEIGHT = 0.4
# Names define the parts if this fraction of the area has one, in this fraction of the assets.
MIN_NAMED_AREA = 0.6
MIN_NAMED_ASSETS = 0.25
# A group spans a part with this fraction of its own points or of the part's, and of all points.
MIN_SPANNED_GROUP_FRACTION = 0.25
MIN_SPANNED_PART_FRACTION = 0.5
MIN_SPANNED_SAMPLE_FRACTION = 0.02
# It also does with so many points at this fraction of the size from its own part.
MIN_REACHING_COUNT = 4
MIN_REACH = 0.1
# A category has a body if in most assets one group has this fraction of the area.
MIN_BODY_AREA = 0.5
FLOOR_TOLERANCE = 0.015
# Height separates the parts of most objects better than width and depth do.
AXIS_WEIGHTS = (0.7, 1, 1.3)


class PartLabels(NamedTuple):
    """The (V,) `vertex_parts` of a mesh, and (P,) `part_groups` as in `PartLibrary`."""

    vertex_parts: IntArray
    part_groups: IntArray


@dataclass(frozen=True, eq=False)
class UnlabelledMesh:
    """An aligned `mesh` whose parts are the user's objects and vertex groups."""

    mesh: AssetMesh
    sample_count: int

    @cached_property
    def components(self) -> IntArray:
        """The (V,) component of each vertex."""
        return label_main_components(self.mesh)

    @cached_property
    def samples(self) -> tuple[FloatArray, IntArray]:
        """(M, 3) points in farthest-point order, and their (M,) faces."""
        return sample_evenly(self.mesh, self.sample_count)

    @cached_property
    def face_areas(self) -> FloatArray:
        """The (F,) fraction of the area in each face."""
        areas = compute_lengths(compute_area_vectors(self.mesh.vertices, self.mesh.faces))
        return np.asarray(areas / areas.sum())

    @cached_property
    def name_areas(self) -> tuple[Sequence[str], FloatArray]:
        """The user's names, and the fraction of the area under each."""
        names = self.mesh.part_names
        labels = self.mesh.vertex_parts[self.mesh.faces[:, 0]]
        return names, np.bincount(labels, self.face_areas, len(names))

    @cached_property
    def groups(self) -> IntArray:
        """The (V,) group of each vertex. Copies of a component, such as four legs, are a group."""
        areas = np.bincount(self.components[self.mesh.faces[:, 0]], self.face_areas) + 1e-12
        counts = np.bincount(self.components)
        is_copy = np.abs(np.log(areas[:, None] / areas)) < REPEAT_AREA_TOLERANCE
        is_copy &= counts[:, None] == counts
        return number_graph_components(len(areas), np.argwhere(is_copy))[self.components]

    @cached_property
    def is_foot(self) -> BoolArray:
        """The (G,) mask of the groups that reach the floor."""
        lower, upper = compute_bounds_by_label(self.groups, self.mesh.vertices)[..., 2]
        return np.asarray(lower <= lower.min() + FLOOR_TOLERANCE * (upper.max() - lower.min()))

    @property
    def face_groups(self) -> IntArray:
        """The (F,) group of each face."""
        return self.groups[self.mesh.faces[:, 0]]

    def sum_areas(self, face_labels: IntArray, label_count: int) -> FloatArray:
        """Return the (G, label_count) area of each group with each of the (F,) `face_labels`."""
        cell_count = (self.groups.max() + 1) * label_count
        cells = self.face_groups * label_count + face_labels
        return np.bincount(cells, self.face_areas, cell_count).reshape(-1, label_count)

    def find_named_parts(self, part_names: Sequence[str]) -> IntArray:
        """Return the (G,) part that the names give to most of each group, or `NO_PART`."""
        parts = match_part_names(*self.name_areas, part_names)
        face_parts = parts[self.mesh.vertex_parts[self.mesh.faces[:, 0]]]
        return np.asarray(self.sum_areas(face_parts + 1, len(part_names) + 1).argmax(1) - 1)


def compute_part_votes(
    shape: UnlabelledMesh, points: FloatArray, references: PartLibrary
) -> FloatArray:
    """Return the (N, P) fraction of the references that have each part at (N, 3) `points`."""
    size = compute_bounds_diagonal(shape.mesh.vertices)
    target = Target.from_points(shape.samples[0] / size)
    votes = np.zeros((len(points), len(references.part_names)))
    voters = rank_sources(references, Scope(), target)[:VOTER_COUNT]
    for index in voters:
        samples, parts = references.get_samples(index)
        warp = Warp.from_bounds(references.bounds[index], target)
        images = register_samples(warp, samples, target.points, target).transform_points(samples)
        nearest = search_nearest_indices((points / size).astype(np.float32), images)
        votes[np.arange(len(points)), parts[nearest]] += 1 / len(voters)
    return votes


def find_spanned_parts(point_groups: IntArray, votes: FloatArray) -> BoolArray:
    """Return the (G, P) mask of the parts of which each group has much, given (N, P) `votes`."""
    counts = sum_by_label(point_groups, votes * (votes > 0.5))
    is_spanned = counts > MIN_SPANNED_GROUP_FRACTION * np.bincount(point_groups)[:, None]
    is_spanned |= counts > MIN_SPANNED_PART_FRACTION * counts.sum(0)
    return np.asarray(is_spanned & (counts > MIN_SPANNED_SAMPLE_FRACTION * len(votes)))


def _find_reached_parts(
    points: FloatArray, point_groups: IntArray, parts: IntArray, votes: FloatArray
) -> BoolArray:
    """Return the (G, P) mask of the parts into which each group reaches far, as a post does."""
    is_far = np.zeros(len(points), bool)
    for part in np.unique(parts):
        rows = parts[point_groups] == part
        if (is_inside := votes[:, part] >= 0.5).any():
            distances = find_nearest_points(points[rows], points[is_inside])[1]
            is_far[rows] = distances > (MIN_REACH * compute_bounds_diagonal(points)) ** 2
    return np.asarray(sum_by_label(point_groups, votes * is_far[:, None]) >= MIN_REACHING_COUNT)


def _group_tied_parts(shape: UnlabelledMesh, parts: IntArray, is_spanned: BoolArray) -> IntArray:
    """Return the (P,) groups of the parts, given the (G,) `parts` of the groups of `shape`."""
    part_count = is_spanned.shape[1]
    if not np.ptp(parts):
        return np.zeros(part_count, int)
    groups, spanned_parts = np.nonzero(is_spanned)
    # A back whose posts are legs cannot stand with another source's front legs.
    feet = parts[shape.is_foot]
    edges = np.c_[np.r_[parts[groups], feet], np.r_[spanned_parts, np.roll(feet, 1)]]
    return number_graph_components(part_count, edges)


def label_parts(
    shape: UnlabelledMesh, references: PartLibrary, group_parts: IntArray | None = None
) -> PartLabels:
    """Give each group of `shape` a part of `references`, unless (G,) `group_parts` has one."""
    mesh = shape.mesh
    samples, sample_faces = shape.samples
    # The first vertex of each group stands for one that is too small to have a sample.
    first_vertices = np.unique(shape.groups, return_index=True)[1]
    points = np.concatenate([samples, mesh.vertices[first_vertices]])
    point_groups = np.append(shape.face_groups[sample_faces], np.arange(len(first_vertices)))
    votes = compute_part_votes(shape, points, references)
    scores = sum_by_label(point_groups, votes)
    sets = label_rows(mesh.vertex_parts[mesh.faces[:, 0]], mesh.face_materials)
    group_sets = shape.sum_areas(sets, int(sets.max()) + 1).argmax(1)
    set_scores = sum_by_label(group_sets, scores)[group_sets]
    scores /= scores.sum(1, keepdims=True)
    scores += NEIGHBOUR_WEIGHT * np.square(set_scores / set_scores.sum(1, keepdims=True))
    if group_parts is None:
        group_parts = shape.find_named_parts(references.part_names)
    is_spanned = find_spanned_parts(point_groups, votes)
    # A shell that is both seat and back is the seat, to which the legs of other sources attach.
    voted_parts = np.where(is_spanned[:, 0] & ~shape.is_foot, 0, scores.argmax(1))
    parts = np.where(group_parts == NO_PART, voted_parts, group_parts)
    is_spanned |= _find_reached_parts(points, point_groups, parts, votes)
    return PartLabels(parts[shape.groups], _group_tied_parts(shape, parts, is_spanned))


def _describe_groups(shape: UnlabelledMesh) -> tuple[FloatArray, FloatArray]:
    """Return the (G, 7) features and (G,) areas of the groups. All feet have the same features."""
    vertices = shape.mesh.vertices - shape.mesh.vertices.min(0)
    bounds = compute_bounds_by_label(shape.groups, vertices / vertices.max(0).clip(1e-30))
    areas = np.bincount(shape.face_groups, shape.face_areas)
    sizes = areas.copy()
    is_foot = shape.is_foot
    bounds[0, is_foot] = bounds[0, is_foot].min(0)
    bounds[1, is_foot] = bounds[1, is_foot].max(0)
    sizes[is_foot] = areas[is_foot].sum()
    return np.column_stack([*(bounds * AXIS_WEIGHTS), np.sqrt(sizes)]), areas


def _cluster_groups(shapes: Sequence[UnlabelledMesh]) -> tuple[tuple[str, ...], list[IntArray]]:
    """Return part names, and the (G,) parts of each shape's groups, by k-means on their bounds."""
    descriptions = list(map(_describe_groups, shapes))
    has_body = np.median([areas.max() for _, areas in descriptions]) >= MIN_BODY_AREA
    body_masks = [(np.arange(len(a)) == a.argmax()) & has_body for _, a in descriptions]
    features = np.concatenate([rows for rows, _ in descriptions])
    weights = np.concatenate([np.sqrt(areas) / np.sqrt(areas).sum() for _, areas in descriptions])
    weights[np.concatenate(body_masks)] = 0
    if not weights.any():
        return (BODY_NAME,), [np.zeros(len(mask), int) for mask in body_masks]
    random = np.random.RandomState(0)
    samples = features[random.choice(len(features), 1000, p=weights / weights.sum())]
    group_count = np.percentile([(~mask).sum() for mask in body_masks], 75)
    centroids = kmeans(samples, int(np.clip(group_count, 1, MAX_CLUSTER_COUNT)), 8, seed=random)[0]
    # The part nearest to the centre comes first, so that the others are attached to it.
    centres = (centroids[:, :3] + centroids[:, 3:6]) / 2
    distances = np.linalg.norm(centres - np.array(AXIS_WEIGHTS) / 2, axis=1)
    centroids = centroids[np.argsort(distances - centroids[:, 6] / 2)]
    names = (BODY_NAME,) * int(has_body) + tuple(f"part {i + 1}" for i in range(len(centroids)))
    return names, [
        np.where(mask, 0, vq(rows, centroids)[0] + has_body)
        for (rows, _), mask in zip(descriptions, body_masks, strict=True)
    ]


def _measure_named_area(shape: UnlabelledMesh, group_parts: IntArray) -> float:
    return float(shape.face_areas[group_parts[shape.face_groups] != NO_PART].sum())


def _order_part_names(shapes: Sequence[UnlabelledMesh], names: tuple[str, ...]) -> tuple[str, ...]:
    """Return `names` by the distance of their parts from the centre, so that hosts come first."""
    totals = np.zeros((len(names) + 1, 2))
    for shape in shapes:
        samples, faces = shape.samples
        parts = shape.find_named_parts(names)[shape.face_groups[faces]]
        distances = compute_lengths(samples - samples.mean(0)) / compute_bounds_diagonal(samples)
        totals += sum_by_label(parts + 1, np.c_[distances, np.ones(len(parts))], len(totals))
    return tuple(names[i] for i in np.argsort(totals[1:, 0] / totals[1:, 1].clip(1)))


def find_category_parts(shapes: Sequence[UnlabelledMesh]) -> tuple[PartLibrary, list[IntArray]]:
    """Find the parts of a category that has no model, from recurring names or else by position.

    Returns:
        The references, and for each shape the `group_parts` of `label_parts`.
    """
    names = _order_part_names(shapes, find_common_part_names([s.name_areas for s in shapes]))
    parts = [shape.find_named_parts(names) for shape in shapes]
    named_areas = np.array(list(map(_measure_named_area, shapes, parts)))
    indices = np.flatnonzero(named_areas >= MIN_NAMED_AREA)
    if len(names) < 2 or len(indices) < MIN_NAMED_ASSETS * len(shapes):
        names, parts = _cluster_groups(shapes)
        indices = np.arange(len(shapes))
    point_sets = []
    for index in indices[
        select_spaced_indices(len(indices), min(len(indices), MAX_REFERENCE_COUNT))
    ]:
        samples, faces = shapes[index].samples
        sample_parts = parts[index][shapes[index].face_groups[faces]]
        named = np.flatnonzero(sample_parts != NO_PART)
        nearest = named[search_nearest_indices(samples, samples[named])]
        point_sets.append((samples, sample_parts[nearest]))
    return index_point_sets(point_sets, names), parts
