"""Transferring part labels from a family's meshes to a model, and scoring the transfer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spgan_addon.core.assembly.library import PartLibrary
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.common.array_types import BoolArray, FloatArray, IntArray
from spgan_addon.core.edits import new_recipe
from spgan_addon.core.edits.segmentation import compute_point_features, segment_points
from spgan_addon.core.geometry.point_cloud import find_nearest_indices
from spgan_addon.core.geometry.surface_sampling import sample_surface
from spgan_addon.core.matching import match
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.shaping.evaluation import points_of

from ..families.primitives import FamilyShape, merge_solids

SURFACE_SAMPLE_COUNT = 4096
MAX_EXAMPLE_COUNT = 12_000

Labels: TypeAlias = NDArray[np.str_]


class LabelledShape(NamedTuple):
    """A labelled mesh and the model's match of it.

    Attributes:
        sphere_labels: (points,) part name of each point of the match.
        sample_labels: (samples,) part name of each surface sample of the mesh.
        sample_sphere_indices: (samples,) index of the nearest point of the match.
        points: (points, 3) match, in the model's coordinates.
    """

    sphere_labels: Labels
    sample_labels: Labels
    sample_sphere_indices: IntArray
    points: FloatArray


def _transfer_labels(
    samples: FloatArray, sample_labels: Labels, aligned_points: FloatArray, points: FloatArray
) -> LabelledShape:
    """Label `points` from the nearest `samples`. `aligned_points` are they in the mesh's space."""
    return LabelledShape(
        sample_labels[find_nearest_indices(samples, aligned_points)],
        sample_labels,
        find_nearest_indices(aligned_points, samples),
        points,
    )


def label_matched_shape(model: PointModel, shape: FamilyShape) -> LabelledShape:
    """Match `model` to the mesh of `shape`, and transfer the labels by nearest neighbour."""
    # Training imports this module, and must work without the readers' libraries.
    import trimesh

    vertices, triangles = merge_solids(shape.solids)
    triangle_labels = np.array(
        [name for name, solids in shape.parts.items() for solid in solids for _ in solid.triangles]
    )
    mesh = trimesh.Trimesh(vertices, triangles, process=False)
    samples, indices = trimesh.sample.sample_surface(mesh, SURFACE_SAMPLE_COUNT, seed=0)
    sample_labels = triangle_labels[indices]
    result = match(model, vertices, triangles, any_heading=False)
    return _transfer_labels(samples, sample_labels, result.points, points_of(model, result.recipe))


def label_assembled_shape(model: PointModel, library: PartLibrary, seed: int) -> LabelledShape:
    """Assemble the mesh of `seed`, and give each point the part that is nearest to it."""
    recipe = new_recipe(model, seed)
    points = points_of(model, recipe)
    mesh = assemble_point_shape(library, model, recipe).mesh
    samples, faces = sample_surface(mesh, SURFACE_SAMPLE_COUNT)
    sample_labels = np.array(mesh.part_names)[mesh.vertex_parts[mesh.faces[faces, 0]]]
    is_named = np.isin(sample_labels, library.part_names)
    return _transfer_labels(samples[is_named], sample_labels[is_named], points, points)


def assign_parts_by_vote(
    shapes: Sequence[LabelledShape], part_names: Sequence[str]
) -> dict[str, BoolArray]:
    """Return a (points,) mask for each part that any of `shapes` has. The masks are disjoint.

    Only the shapes that have a part vote on it, or a rare part would get no points.
    """
    fractions = {}
    for name in part_names:
        votes = np.array([shape.sphere_labels == name for shape in shapes])
        if votes.any():
            fractions[name] = votes[votes.any(1)].mean(0)
    winners = np.argmax(list(fractions.values()), 0)
    # A small part that wins nowhere takes the point where its vote is highest.
    for index, part_fractions in enumerate(fractions.values()):
        if index not in winners:
            is_available = np.bincount(winners)[winners] > 1
            winners[np.argmax(part_fractions * is_available)] = index
    return {name: winners == index for index, name in enumerate(fractions)}


def build_part_examples(
    model: PointModel, shapes: Sequence[LabelledShape], part_names: Sequence[str]
) -> FloatArray:
    """Return a model file's `part_examples`: rows of a point's features and its part's index."""
    labels = np.concatenate([shape.sphere_labels for shape in shapes])
    part_indices = (labels[:, None] == np.array(part_names)).argmax(1)
    features = np.concatenate([compute_point_features(model, shape.points) for shape in shapes])
    rows = np.random.default_rng(0).permutation(np.column_stack([features, part_indices]))
    return np.asarray(rows[:MAX_EXAMPLE_COUNT], np.float16)


def predict_sphere_labels(model: PointModel, shape: LabelledShape) -> Labels:
    """Return the (points,) part names that `model` assigns to the match of `shape`."""
    masks = segment_points(model, shape.points)
    return np.array(list(masks))[np.argmax(list(masks.values()), 0)]


def compute_mean_iou(
    shapes: Sequence[LabelledShape], predict_labels: Callable[[LabelledShape], Labels]
) -> float:
    """Return the IoU of the predicted labels, averaged over each shape's parts, then `shapes`."""
    shape_ious = []
    for shape in shapes:
        actual = predict_labels(shape)[shape.sample_sphere_indices]
        mask_pairs = [
            (actual == name, shape.sample_labels == name) for name in np.unique(shape.sample_labels)
        ]
        ious = [(first & second).sum() / (first | second).sum() for first, second in mask_pairs]
        shape_ious.append(np.mean(ious))
    return float(np.mean(shape_ious))
