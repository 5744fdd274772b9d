"""Reading and aligning the shapes that the Train panel names."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from bpy.types import Collection

from ...core.alignment import Alignment, align_shapes
from ...core.alignment.shapes import DEFAULT_SIZE_TOLERANCE, UNIT_SIZE_TOLERANCE, select_references
from ...core.assembly.building import SourceMesh
from ...core.assembly.library import PartLibrary
from ...core.assembly.source_files import SourceSteps, read_directory_sources
from ...core.assembly.user_library import FRONT_REFERENCE_COUNT, load_references
from ...core.common.array_types import FloatArray
from ...core.geometry.point_cloud import sample_points_evenly
from ...core.models.point_model import PointModel
from ...core.models.shape_model import ShapeModel
from ..surfaces.source_import import create_mesh_readers
from ..surfaces.source_objects import read_collection_sources


class AlignedSource(NamedTuple):
    """A `source`, (N, 3) samples of it before its `alignment`, and that alignment."""

    source: SourceMesh
    cloud: FloatArray
    alignment: Alignment


class AlignedSources(NamedTuple):
    """The aligned `shapes`, and the `references` that gave them their front, if any did."""

    shapes: list[AlignedSource]
    references: PartLibrary | None


def read_training_sources(source: Path | Collection) -> SourceSteps:
    """Read the meshes of a directory or a collection. Needs Object Mode."""
    if isinstance(source, Path):
        return read_directory_sources(source, create_mesh_readers())
    return read_collection_sources(source)


def align_training_sources(
    sources: Sequence[SourceMesh], initial_model: ShapeModel | None, has_real_sizes: bool
) -> AlignedSources:
    """Align `sources` with each other, and with `initial_model` if they resemble its shapes.

    Only a voxel model has classes, each of which is aligned by itself.
    """
    has_categories = initial_model is not None and not isinstance(initial_model, PointModel)
    sources = [item if has_categories else item._replace(category="") for item in sources]
    clouds = [
        sample_points_evenly(item.mesh.vertices, item.mesh.triangulate_faces()[0])
        for item in sources
    ]
    references = None
    reference_clouds: list[FloatArray] = []
    if isinstance(initial_model, PointModel):
        library = load_references(initial_model)
        indices = np.arange(min(len(library.records), FRONT_REFERENCE_COUNT))
        reference_clouds = select_references(clouds, list(library.get_samples(indices)[0]))
        references = library if reference_clouds else None
    size_tolerance = UNIT_SIZE_TOLERANCE if has_real_sizes else DEFAULT_SIZE_TOLERANCE
    shapes = []
    for category in dict.fromkeys(item.category for item in sources):
        members = [
            pair for pair in zip(sources, clouds, strict=True) if pair[0].category == category
        ]
        alignments = align_shapes([cloud for _, cloud in members], reference_clouds, size_tolerance)
        shapes += [
            AlignedSource(*pair, item) for pair, item in zip(members, alignments, strict=True)
        ]
    return AlignedSources(shapes, references)


def apply_corrections(
    shapes: Sequence[AlignedSource], rotations: Mapping[str, float], excluded_names: set[str]
) -> list[AlignedSource]:
    """Return `shapes` without `excluded_names`, and with the further `rotations` in radians."""
    return [
        AlignedSource(
            source,
            cloud,
            alignment.replace_heading(alignment.heading + rotations.get(source.name, 0), cloud),
        )
        for source, cloud, alignment in shapes
        if source.name not in excluded_names
    ]
