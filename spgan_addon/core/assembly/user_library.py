"""A library of a user's assets: aligning them, finding their parts, and indexing them."""

import logging
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..alignment import align_shapes
from ..common.array_types import FloatArray
from ..geometry.nearest_points import search_nearest_indices
from ..geometry.surface_sampling import sample_surface
from ..models.point_model import PointModel
from ..models.registry import load_point_model
from .building import SAMPLE_COUNT, LibraryWriter, SourceMesh, index_point_sets
from .cleaning import project_box_uvs
from .library import PartLibrary
from .lookup import find_library_path, load_library
from .target import Target
from .unlabelled import UnlabelledMesh, find_category_parts, label_parts
from .user_analysis import measure_user_source

REFERENCE_SHAPE_COUNT = 48
FRONT_REFERENCE_COUNT = 24
MAX_LISTED_OUTLIERS = 8

logger = logging.getLogger(__name__)


def load_references(model: PointModel) -> PartLibrary:
    """Return shapes of `model` with their parts: its bundled library, or else generated shapes.

    Sphere points correspond between shapes, so a named part's points are that part in all of them.
    """
    if path := find_library_path(model.name):
        return load_library(path)
    part_names = tuple(model.file.parts)
    point_sets = []
    for seed in range(REFERENCE_SHAPE_COUNT):
        points = model.generate_grounded_points(model.latent(seed))
        samples = Target.from_points(points).points[:SAMPLE_COUNT]
        masks = np.array([*model.file.parts.values()] or [np.ones(len(points), bool)])
        named = np.flatnonzero(masks.any(0))
        parts = masks.argmax(0)[named[search_nearest_indices(samples, points[named])]]
        point_sets.append((samples, parts))
    return index_point_sets(point_sets, part_names or ("",))


def load_model_references(
    model_name: str | None, locations: Sequence[Path] = ()
) -> PartLibrary | None:
    """Return `load_references` for the point model with this name or path, or None without one."""
    return load_references(load_point_model(model_name, locations)) if model_name else None


def _group_by_category(sources: Sequence[SourceMesh], has_model: bool) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for index, source in enumerate(sources):
        groups.setdefault("" if has_model else source.category, []).append(index)
    return list(groups.values())


def align_sources(
    sources: Sequence[SourceMesh],
    references: PartLibrary | None = None,
    rotations: Mapping[str, float] = {},
) -> list[FloatArray]:
    """Return the (4, 4) transform that aligns each source, and warn of those that do not belong.

    `rotations` has the radians to add to a source's heading, by its name.
    """
    reference_clouds = []
    if references is not None:
        indices = np.arange(len(references.records))[:FRONT_REFERENCE_COUNT]
        reference_clouds = list(references.get_samples(indices)[0])
    matrices = {}
    outliers = []
    for group in _group_by_category(sources, references is not None):
        clouds = [sample_surface(sources[index].mesh, SAMPLE_COUNT)[0] for index in group]
        alignments = align_shapes(clouds, reference_clouds)
        for index, cloud, alignment in zip(group, clouds, alignments, strict=True):
            heading = alignment.heading + rotations.get(sources[index].name, 0)
            matrices[index] = alignment.replace_heading(heading, cloud).matrix
            outliers += [sources[index].name] * alignment.is_outlier
    if outliers:
        names = ", ".join(outliers[:MAX_LISTED_OUTLIERS])
        logger.warning("%d of the assets resemble no other, such as: %s", len(outliers), names)
    return [matrices[index] for index in range(len(sources))]


def build_user_library(
    sources: Sequence[SourceMesh],
    matrices: Sequence[FloatArray] | None = None,
    references: PartLibrary | None = None,
    sample_count: int = SAMPLE_COUNT,
) -> Generator[float, None, bytes]:
    """Return the file of a library of `sources`. Yields the completed fraction.

    Args:
        sources: Upright meshes from `read_sources`.
        matrices: The (4, 4) transform of each. None is the result of `align_sources`.
        references: From `load_references`, for the front and the parts of a model. Without them,
            or if they have one part, the parts come from the user's names or from positions.
        sample_count: The number of surface samples of each source.
    """
    if matrices is None:
        matrices = align_sources(sources, references)
    has_model_parts = references is not None and len(references.part_names) > 1
    shapes = []
    for source, matrix in zip(sources, matrices, strict=True):
        shapes.append(UnlabelledMesh(source.mesh.apply_transform(matrix), sample_count))
        _ = shapes[-1].samples
        yield 0.3 * len(shapes) / len(sources)
    writer = LibraryWriter(is_from_user=True)
    for group in _group_by_category(sources, references is not None):
        if references is not None and has_model_parts:
            group_references = references
            group_parts: Sequence[np.ndarray | None] = [None] * len(group)
        else:
            group_references, group_parts = find_category_parts([shapes[index] for index in group])
        for index, parts in zip(group, group_parts, strict=True):
            shape = shapes[index]
            labels = label_parts(shape, group_references, parts)
            has_uvs = bool(shape.mesh.uvs.any())
            mesh = replace(
                shape.mesh if has_uvs else project_box_uvs(shape.mesh),
                vertex_parts=labels.vertex_parts,
                part_names=group_references.part_names,
            )
            measured = measure_user_source(writer.register_names(mesh), shape.components)
            measured = replace(measured, has_metric_uvs=not has_uvs)
            part_groups = dict(zip(mesh.part_names, labels.part_groups, strict=True))
            writer.add_source(sources[index], measured, shape.samples, part_groups)
            yield 0.3 + 0.7 * writer.source_count / len(sources)
    return writer.to_bytes()
