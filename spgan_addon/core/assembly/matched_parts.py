"""Dividing one mesh of the user's into a library's parts, by cutting components that span several.

The rear post of a chair, for example, is a leg below the seat and a part of the back above it.
"""

from collections.abc import Collection
from dataclasses import fields, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.asset_mesh import AssetMesh, merge_asset_meshes
from ..geometry.contacts import label_mesh_components
from ..geometry.cutting import clip_mesh
from ..geometry.point_cloud import compute_bounds_diagonal, find_nearest_indices
from ..geometry.surface_sampling import sample_surface
from .building import SAMPLE_COUNT, index_point_sets, sample_evenly
from .cleaning import clean_source_mesh
from .library import PartLibrary, SourceRecord
from .matched_library import MatchedLibrary, replace_roles
from .source import Source
from .unlabelled import UnlabelledMesh, compute_part_votes, label_parts
from .user_analysis import measure_user_source

OWN_KIND = "own"
ROOT_PART = 0
VOTE_SAMPLE_COUNT = 6000
DENSITY_SAMPLE_COUNT = 40_000
MAX_CUT_COUNT = 5
# A cut must correct the part of this fraction of its component's area, or of the part's.
MIN_COMPONENT_GAIN = 0.2
MIN_PART_GAIN = 0.12
# Fractions of the size: the shortest piece, how far a cut moves to meet its host, and its steps.
MIN_PIECE_LENGTH = 0.1
SNAP_DISTANCE = 0.08
SNAP_STEP = 0.004
# The host begins where a slab has this many times the area of one through the part alone.
HOST_DENSITY_RATIO = 3.0


class Piece(NamedTuple):
    """A component, or a portion of one, that belongs to `part`."""

    mesh: AssetMesh
    part: int


class _Cut(NamedTuple):
    """The half-space `position @ normal > offset` is `part`. `gain` counts corrected samples."""

    gain: float
    part: int
    normal: FloatArray
    offset: float


def _find_best_cut(points: FloatArray, is_in_part: BoolArray, part: int, min_length: float) -> _Cut:
    """Return the axis-aligned half-space with the most of `part`, less the other `points` in it."""
    cuts = []
    for axis, sign in product(np.eye(3), (1, -1)):
        heights = points @ (sign * axis)
        order = np.argsort(-heights)
        gains = np.cumsum(np.where(is_in_part[order], 1, -1))
        gains[heights[order] > heights.max() - min_length] = 0
        cuts.append(_Cut(gains.max(), part, sign * axis, heights[order[gains.argmax()]]))
    return max(cuts, key=lambda cut: cut.gain)


def _snap_cut(cut: _Cut, dense_points: FloatArray, size: float) -> _Cut:
    """Move `cut` to just before its host, where the area of the whole mesh's sections rises."""
    distances = cut.offset + SNAP_DISTANCE * size - dense_points @ cut.normal
    step_count = round(2 * SNAP_DISTANCE / SNAP_STEP)
    counts = np.histogram(distances, step_count, (0, 2 * SNAP_DISTANCE * size))[0]
    part_count = max(np.median(counts[: step_count // 4]), 1)
    is_host = counts > HOST_DENSITY_RATIO * part_count
    if not is_host.any():
        return cut
    return cut._replace(offset=cut.offset + (SNAP_DISTANCE - SNAP_STEP * is_host.argmax()) * size)


class _ComponentCutter:
    """Cuts the components of a mesh. `part_counts` has the number of all samples in each part."""

    def __init__(self, mesh: AssetMesh, part_counts: IntArray) -> None:
        self._size = compute_bounds_diagonal(mesh.vertices)
        self._dense_points = sample_surface(mesh, DENSITY_SAMPLE_COUNT)[0]
        self._part_counts = part_counts

    def _list_cuts(self, points: FloatArray, parts: IntArray, total_count: int) -> list[_Cut]:
        cuts = [
            _find_best_cut(points, parts == part, part, MIN_PIECE_LENGTH * self._size)
            for part in set(parts.tolist()) - {ROOT_PART}
        ]
        return [
            cut
            for cut in cuts
            if cut.gain
            > min(MIN_COMPONENT_GAIN * total_count, MIN_PART_GAIN * self._part_counts[cut.part])
        ]

    def cut_component(self, component: Piece, points: FloatArray, parts: IntArray) -> list[Piece]:
        """Return the pieces of `component`, given (N, 3) `points` on it and their voted parts."""
        total_count = len(points)
        cuts = self._list_cuts(points, parts, total_count)
        root_count = np.count_nonzero(parts == ROOT_PART)
        has_root = root_count > MIN_PART_GAIN * self._part_counts[ROOT_PART]
        if len(cuts) + has_root < 2:
            return [component]
        pieces: list[Piece] = []
        remainder: AssetMesh | None = component.mesh
        while len(cuts) + has_root > 1 and remainder and len(pieces) < MAX_CUT_COUNT:
            # Legs go first, since the half-space of a back would include the rear ones.
            cut = max(cuts, key=lambda cut: (-cut.normal[2] > 0, cut.gain))
            cut = _snap_cut(cut, self._dense_points, self._size)
            if not (piece := clip_mesh(remainder, cut.normal, cut.offset)):
                break
            pieces.append(Piece(piece, cut.part))
            remainder = clip_mesh(remainder, -cut.normal, -cut.offset)
            is_remaining = points @ cut.normal <= cut.offset
            points = points[is_remaining]
            parts = parts[is_remaining]
            cuts = self._list_cuts(points, parts, total_count)
        part = cuts[0].part if cuts and not has_root else ROOT_PART
        return [*pieces, Piece(remainder, part)] if remainder else pieces


def _split_into_pieces(mesh: AssetMesh, library: PartLibrary) -> list[Piece]:
    """Return all faces of the aligned `mesh`, in pieces that each lie in one part of `library`.

    Its parts are the names of the user's objects and vertex groups, which serve as hints.
    """
    # Only the labels come from the welded mesh. Its polygon labels lead back to the faces.
    numbered = replace(mesh, face_polygons=np.arange(len(mesh.faces)))
    shape = UnlabelledMesh(clean_source_mesh(numbered, "the matched mesh"), SAMPLE_COUNT)
    welded = shape.mesh
    islands = label_mesh_components(len(mesh.vertices), mesh.faces)[mesh.faces[:, 0]]
    island_components = np.zeros(islands.max() + 1, int)
    island_components[islands[welded.face_polygons]] = shape.components[welded.faces[:, 0]]
    face_components = island_components[islands]
    component_parts = np.zeros(shape.components.max() + 1, int)
    component_parts[shape.components] = label_parts(shape, library).vertex_parts

    points, point_faces = sample_surface(mesh, VOTE_SAMPLE_COUNT)
    samples = shape.samples[0]
    sample_parts = compute_part_votes(shape, samples, library).argmax(1)
    point_parts = sample_parts[find_nearest_indices(samples, points)]
    cutter = _ComponentCutter(mesh, np.bincount(point_parts, minlength=len(library.part_names)))
    pieces = []
    for component in np.unique(face_components):
        is_own = face_components[point_faces] == component
        whole = Piece(mesh.select_faces(face_components == component), component_parts[component])
        pieces += cutter.cut_component(whole, points[is_own], point_parts[is_own])
    return pieces


def _build_source(mesh: AssetMesh, library: PartLibrary, roles: tuple[str, ...]) -> Source:
    pieces = _split_into_pieces(mesh, library)
    components = np.arange(len(pieces)).repeat([len(piece.mesh.vertices) for piece in pieces])
    divided_mesh = replace(
        replace_roles(merge_asset_meshes([piece.mesh for piece in pieces]), roles),
        vertex_parts=np.array([piece.part for piece in pieces], np.int32)[components],
        part_names=library.part_names,
    )
    # The analysis moves components to close small gaps, which must stay as the user made them.
    source = measure_user_source(divided_mesh, components)
    return replace(source, mesh=divided_mesh, has_metric_uvs=False)


def add_matched_mesh(
    library: PartLibrary, mesh: AssetMesh, points: FloatArray, plain_roles: Collection[str] = ()
) -> MatchedLibrary:
    """Return `library` with the user's `mesh`, in the space of its match's (N, 3) `points`.

    It stands on z = 0. New parts take those of its materials that are among `plain_roles`.
    """
    mesh = replace(mesh, is_from_user=True)
    roles = tuple(dict.fromkeys(library.material_roles + mesh.material_roles))
    source = _build_source(mesh, library, roles)
    samples, faces = sample_evenly(source.mesh, library.samples.shape[2])
    sample_parts = source.component_parts[source.face_components[faces]]
    # A stored choice is valid only if each of its parts has a sample.
    missing_parts = np.setdiff1d(source.component_parts, sample_parts)
    sample_parts[len(sample_parts) - len(missing_parts) :] = missing_parts
    index = index_point_sets([(samples, sample_parts)], library.part_names)
    record = SourceRecord(OWN_KIND, "", dict.fromkeys(library.part_names, OWN_KIND))
    values: dict[str, Any] = {
        item.name: getattr(library, item.name) for item in fields(PartLibrary)
    }
    values |= {
        "material_roles": roles,
        "records": (*library.records, record),
        "bounds": np.concatenate([library.bounds, index.bounds]),
        "samples": np.concatenate([library.samples, index.samples], 1),
    }
    if library.part_groups is not None:
        values["part_groups"] = np.vstack([library.part_groups, np.arange(len(library.part_names))])
    parts = source.mesh.vertex_parts[find_nearest_indices(source.mesh.vertices, mesh.vertices)]
    return MatchedLibrary(
        **values,
        matched_source=source,
        whole_mesh=replace(mesh, vertex_parts=parts, part_names=library.part_names),
        matched_points=points,
        plain_roles=plain_roles,
    )
