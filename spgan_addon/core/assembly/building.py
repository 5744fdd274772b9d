"""Building a part library from meshes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.errors import SpganError
from ..common.source_materials import SourceMaterial
from ..geometry.asset_mesh import AssetMesh
from ..geometry.farthest_points import select_farthest_points
from ..geometry.surface_sampling import sample_surface
from .analysis import analyse_source
from .library import (
    MAX_LIBRARY_BYTES,
    MAX_PART_COUNT,
    MAX_SOURCE_COUNT,
    MIN_SOURCE_SIZE,
    SAMPLE_STEPS,
    PartLibrary,
    SourceRecord,
)
from .source import Source
from .source_codec import MAX_SOURCE_FACES, encode_source
from .user_codec import encode_user_source

SAMPLE_COUNT = 1024
CANDIDATES_PER_SAMPLE = 6
# Leaves room for the header, the records and the shader graphs.
MAX_CONTENT_BYTES = MAX_LIBRARY_BYTES - (32 << 20)


class SourceMesh(NamedTuple):
    """A `mesh` for a library, with the attributes of its `SourceRecord`."""

    mesh: AssetMesh
    name: str
    category: str = ""
    tags: Mapping[str, str] = {}


def check_source_mesh(mesh: AssetMesh, name: str) -> None:
    """Raise SpganError, which names `name`, unless a library can hold `mesh`."""
    if not 0 < len(mesh.faces) <= MAX_SOURCE_FACES:
        raise SpganError(f"{name}: expected 1 to {MAX_SOURCE_FACES} faces, got {len(mesh.faces)}")
    corners = mesh.vertices[mesh.faces]
    if not (np.isfinite(corners).all() and np.isfinite(mesh.uvs).all()):
        raise SpganError(f"{name}: has positions or UVs that are not finite")
    diagonals = corners[:, 2:] - corners[:, :2]
    if np.abs(np.cross(diagonals[:, 0], diagonals[:, 1])).max() < MIN_SOURCE_SIZE**2:
        raise SpganError(f"{name}: all its faces have zero area")


def _register_names(names: tuple[str, ...], indices: dict[str, int]) -> IntArray:
    """Add the new `names` to `indices`, and return the index of each."""
    return np.array([indices.setdefault(name, len(indices)) for name in names])


def sample_evenly(mesh: AssetMesh, sample_count: int) -> tuple[FloatArray, IntArray]:
    """Return (sample_count, 3) points on `mesh` in farthest-point order, and the face of each."""
    points, faces = sample_surface(mesh, CANDIDATES_PER_SAMPLE * sample_count)
    indices = select_farthest_points(points, sample_count)
    return points[indices], faces[indices]


def _compute_bounds(points: FloatArray) -> FloatArray:
    return np.array([points.min(0), points.max(0)], np.float32)


def _quantise_samples(points: FloatArray, parts: IntArray, bounds: FloatArray) -> IntArray:
    """Return the (4, M) planes of `PartLibrary.samples` for (M, 3) `points` and their `parts`."""
    fractions = (points - bounds[0]) / (bounds[1] - bounds[0]).clip(MIN_SOURCE_SIZE)
    return np.vstack([np.rint(fractions.T * SAMPLE_STEPS).clip(0, SAMPLE_STEPS), parts]).astype(
        np.uint8
    )


def index_point_sets(
    point_sets: Sequence[tuple[FloatArray, IntArray]], part_names: tuple[str, ...]
) -> PartLibrary:
    """Return a library without meshes, to retrieve sets of (M, 3) points and their (M,) parts."""
    bounds = np.array([_compute_bounds(points) for points, _ in point_sets])
    planes = [_quantise_samples(*pair, box) for pair, box in zip(point_sets, bounds, strict=True)]
    records = (SourceRecord("", "", {}),) * len(bounds)
    offsets = np.zeros(len(bounds) + 1, np.int64)
    no_data = np.zeros(0, np.uint8)
    return PartLibrary("", part_names, (), records, bounds, np.stack(planes, 1), offsets, no_data)


class LibraryWriter:
    """Collects analysed sources. With `is_from_user`, it stores them exactly, with materials."""

    def __init__(self, is_from_user: bool = False) -> None:
        self._is_from_user = is_from_user
        self._part_indices: dict[str, int] = {}
        self._role_indices: dict[str, int] = {}
        self._materials: dict[str, SourceMaterial] = {}
        self._image_keys: set[str] = set()
        self._records: list[SourceRecord] = []
        self._bounds: list[FloatArray] = []
        self._samples: list[IntArray] = []
        self._blocks: list[bytes] = []
        self._part_groups: list[IntArray] = []
        self._byte_count = 0

    @property
    def source_count(self) -> int:
        """The number of sources that were added."""
        return len(self._records)

    def register_names(self, mesh: AssetMesh) -> AssetMesh:
        """Return `mesh` with the library's indices of its parts and roles, for its analysis."""
        parts = _register_names(mesh.part_names, self._part_indices)
        roles = _register_names(mesh.material_roles, self._role_indices)
        if len(self._part_indices) > MAX_PART_COUNT:
            raise SpganError(
                f"a library has at most {MAX_PART_COUNT} part names, got {len(self._part_indices)}"
            )
        for role, material in mesh.source_materials.items():
            self._materials.setdefault(role, material)
            for key in material.images.keys() - self._image_keys:
                self._image_keys.add(key)
                self._byte_count += len(material.images[key].data)
        return replace(
            mesh,
            vertex_parts=parts[mesh.vertex_parts],
            part_names=tuple(self._part_indices),
            face_materials=roles[mesh.face_materials],
        )

    def add_source(
        self,
        description: SourceMesh,
        source: Source,
        samples: tuple[FloatArray, IntArray],
        part_groups: Mapping[str, int] = {},
    ) -> None:
        """Add `source`, with a result of `sample_evenly` and the groups of its tied parts."""
        points, faces = samples
        bounds = _compute_bounds(source.mesh.vertices)
        parts = source.component_parts[source.face_components[faces]]
        block = encode_user_source(source) if self._is_from_user else encode_source(source, bounds)
        groups = np.arange(MAX_PART_COUNT, 2 * MAX_PART_COUNT, dtype=np.uint8)
        groups[[self._part_indices[name] for name in part_groups]] = list(part_groups.values())
        self._records.append(SourceRecord(*description[1:]))
        self._bounds.append(bounds)
        self._samples.append(_quantise_samples(points, parts, bounds))
        self._blocks.append(block)
        self._part_groups.append(groups)
        self._byte_count += len(block) + self._samples[-1].size
        if self.source_count > MAX_SOURCE_COUNT or self._byte_count > MAX_CONTENT_BYTES:
            raise SpganError(
                f"{description.name}: a library has at most {MAX_SOURCE_COUNT:,} sources and "
                f"{MAX_LIBRARY_BYTES >> 20} MB; reached {self.source_count:,} and "
                f"{self._byte_count >> 20} MB"
            )

    def to_bytes(self) -> bytes:
        """Return the library's file, or raise SpganError if it has no source."""
        if not self._records:
            raise SpganError("a library needs at least one mesh, got none")
        part_groups = np.array(self._part_groups)[:, : len(self._part_indices)]
        return PartLibrary(
            "",
            tuple(self._part_indices),
            tuple(self._role_indices),
            tuple(self._records),
            np.array(self._bounds),
            np.stack(self._samples, 1),
            np.cumsum([0, *map(len, self._blocks)], dtype=np.int64),
            np.frombuffer(b"".join(self._blocks), np.uint8),
            part_groups if self._is_from_user else None,
            self._materials,
        ).to_bytes()


def build_library(sources: Iterable[SourceMesh], sample_count: int = SAMPLE_COUNT) -> bytes:
    """Return the file of a library of labelled `sources`, each with `sample_count` samples.

    Raises:
        SpganError: There is no source, or a source or the library is over a limit.
    """
    writer = LibraryWriter()
    for description in sources:
        check_source_mesh(description.mesh, description.name)
        mesh = description.mesh.select_faces(np.ones(len(description.mesh.faces), bool))
        source = analyse_source(writer.register_names(mesh))
        writer.add_source(description, source, sample_evenly(mesh, sample_count))
    return writer.to_bytes()
