"""A part library and its file. docs/formats.md describes the format."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.container import MAX_HEADER_BYTES, NamedArrays, StoredFormat, check_array_shape
from ..common.errors import SpganError
from ..common.source_materials import SourceMaterial
from ..recipe import PartSource, SourceChoice
from .source import Source
from .source_codec import decode_source
from .user_codec import decode_materials, decode_user_source, decode_zlib_stream, encode_materials

LIBRARY_FORMAT = StoredFormat("library", 1, has_checksum=True)
MAX_LIBRARY_BYTES = 2 << 30
MAX_SOURCE_COUNT = 10_000
MAX_PART_COUNT = 64
MAX_SAMPLE_COUNT = 2048
SAMPLE_STEPS = 127
MIN_SOURCE_SIZE = 1e-9


class SourceRecord(NamedTuple):
    """A source's `name`, its `category` ("" in a library without categories) and its `tags`."""

    name: str
    category: str
    tags: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class PartLibrary:
    """S source meshes, each with M surface samples. Meshes are decompressed when first used.

    Attributes:
        name: Identifies the library in messages.
        part_names: The parts of all sources.
        material_roles: The material roles of all sources.
        records: The description of each source.
        bounds: (S, 2, 3) lower and upper corner of each source, in metres.
        samples: uint8 (4, S, M): x, y and z from 0 to `SAMPLE_STEPS` within `bounds`, and the
            part. Each source's samples are in farthest-point order.
        offsets: (S + 1,) the range of each source in `data`.
        data: The compressed sources.
        part_groups: uint8 (S, P) in a library of a user's assets, and else None. The parts of a
            source with equal values are tied: one component spans them, so they are used together.
        materials: The user's materials, by role.
    """

    name: str
    part_names: tuple[str, ...]
    material_roles: tuple[str, ...]
    records: tuple[SourceRecord, ...]
    bounds: FloatArray
    samples: IntArray
    offsets: IntArray
    data: IntArray
    part_groups: IntArray | None = None
    materials: Mapping[str, SourceMaterial] = field(default_factory=dict)

    @property
    def is_from_user(self) -> bool:
        """Whether the sources are a user's assets, and not a procedural family's."""
        return self.part_groups is not None

    @cached_property
    def hash(self) -> str:
        """Identifies the sources, so that a stored choice is used with this library only."""
        digest = hashlib.sha256(self.data.data)
        digest.update("".join(self.materials).encode())
        return digest.hexdigest()[:16]

    @cached_property
    def categories(self) -> tuple[str, ...]:
        """The names of the sources' categories."""
        return tuple(dict.fromkeys(record.category for record in self.records if record.category))

    def get_samples(self, source_indices: IntArray | int) -> tuple[FloatArray, IntArray]:
        """Return the (..., M, 3) samples of sources in metres, and their (..., M) parts."""
        planes = self.samples[:, source_indices]
        lower, upper = np.moveaxis(self.bounds[source_indices], -2, 0)[..., None, :]
        positions = lower + np.moveaxis(planes[:3], 0, -1) * (
            (upper - lower) / np.float32(SAMPLE_STEPS)
        )
        return positions, planes[3]

    def get_source(self, index: int) -> Source:
        """Return a source, or raise SpganError if it is damaged."""
        return _decode_cached_source(self, int(index))

    def find_tied_parts(self, source: int, part: int) -> list[int]:
        """Return `part`, and the parts that must come from `source` with it."""
        if self.part_groups is None:
            return [part]
        groups = self.part_groups[source]
        return list(map(int, np.flatnonzero(groups == groups[part])))

    def find_category_sources(self, category: str) -> IntArray:
        """Return the sources of `category`: all of them if it is "" or the library has none."""
        if not category or not self.categories:
            return np.arange(len(self.records))
        if category not in self.categories:
            names = ", ".join(self.categories)
            raise SpganError(f"{self.name}: has no class '{category}'; its classes are: {names}")
        return np.flatnonzero([record.category == category for record in self.records])

    def get_chosen_sources(
        self, choice: SourceChoice | None, key: str
    ) -> tuple[PartSource, ...] | None:
        """Return the sources that `choice` has for `key`, or None unless this library has them."""
        if choice is None or choice.library_hash != self.hash or not choice.sources.get(key):
            return None
        sources = choice.sources[key]
        is_valid = all(
            0 <= source < len(self.records) and part in self.samples[3, source]
            for part, source, _ in sources
        )
        return sources if is_valid else None

    def to_bytes(self) -> bytes:
        """Serialise the library."""
        fields = {
            "parts": self.part_names,
            "materials": self.material_roles,
            "sample_count": self.samples.shape[2],
        }
        arrays = {
            "records": _compress_bytes(json.dumps(self.records).encode()),
            "bounds": self.bounds,
            "samples": _compress_bytes(self.samples.tobytes()),
            "offsets": self.offsets,
            "sources": self.data,
        }
        if self.part_groups is not None:
            arrays |= {"part_groups": self.part_groups, **encode_materials(self.materials.values())}
        return LIBRARY_FORMAT.pack_content(fields, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> "PartLibrary":
        """Decode and validate `data`, or raise SpganError."""
        fields, arrays = LIBRARY_FORMAT.unpack_content(data, name)
        with LIBRARY_FORMAT.translate_decoding_errors(name):
            return cls(name, *_decode_entries(fields, arrays))


@lru_cache(maxsize=256)
def _decode_cached_source(library: PartLibrary, index: int) -> Source:
    data = library.data[library.offsets[index] : library.offsets[index + 1]].tobytes()
    with LIBRARY_FORMAT.translate_decoding_errors(library.name):
        if library.part_groups is not None:
            names = library.material_roles, library.part_names
            source = decode_user_source(data, *names, library.materials)
            return replace(source, part_groups=library.part_groups[index])
        return decode_source(
            data, library.bounds[index], library.material_roles, library.part_names
        )


def _compress_bytes(data: bytes) -> IntArray:
    return np.frombuffer(zlib.compress(data, 9), np.uint8)


def _decode_entries(fields: dict[str, Any], arrays: NamedArrays) -> tuple[Any, ...]:
    """Return the attributes of `PartLibrary` that follow its name."""
    bounds = arrays["bounds"].astype(np.float32)
    source_count = len(bounds)
    sample_count = int(fields["sample_count"])
    part_names = tuple(map(str, fields["parts"]))
    for subject, count, limit in (
        ("sources", source_count, MAX_SOURCE_COUNT),
        ("samples per source", sample_count, MAX_SAMPLE_COUNT),
        ("parts", len(part_names), MAX_PART_COUNT),
    ):
        if not 0 < count <= limit:
            raise ValueError(f"expected 1 to {limit} {subject}, got {count}")
    check_array_shape("bounds", bounds, (source_count, 2, 3))
    check_array_shape("offsets", arrays["offsets"], (source_count + 1,))
    extents = bounds[:, 1] - bounds[:, 0]
    if extents.min() < 0 or extents.max(1).min() < MIN_SOURCE_SIZE:
        raise ValueError("'bounds' has a source without a size")
    sample_bytes = decode_zlib_stream(arrays["samples"].tobytes(), 4 * source_count * sample_count)
    samples = np.frombuffer(sample_bytes, np.uint8).reshape(4, source_count, sample_count)
    if samples[3].max() >= len(part_names):
        raise ValueError(f"'samples' refers to part {samples[3].max()} of {len(part_names)}")
    records = tuple(
        SourceRecord(str(name), str(category), {str(key): str(tags[key]) for key in tags})
        for name, category, tags in json.loads(
            decode_zlib_stream(arrays["records"].tobytes(), MAX_HEADER_BYTES)
        )
    )
    if len(records) != source_count:
        raise ValueError(f"expected {source_count} records, got {len(records)}")
    material_roles = tuple(map(str, fields["materials"]))
    if has_user_sources := "part_groups" in arrays:
        check_array_shape("part_groups", arrays["part_groups"], (source_count, len(part_names)))
    return (
        part_names,
        material_roles,
        records,
        bounds,
        samples,
        arrays["offsets"],
        arrays["sources"],
        arrays.get("part_groups"),
        decode_materials(arrays) if has_user_sources else {},
    )
