"""The tags that an assembled mesh has, and the kinds of parts that a library offers."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from ..geometry.shading import compute_area_vectors
from ..recipe import ABSENT_KIND
from .library import PartLibrary
from .result import Assembly


@lru_cache(maxsize=32)
def list_part_kinds(library: PartLibrary) -> dict[str, tuple[str, ...]]:
    """Return by part name the kinds to choose from, for the parts that have more than one.

    A kind is a value of the tag with the part's name. `ABSENT_KIND` is first, if some sources lack
    the part. If no tag names an optional part, its one other kind is the part's name.
    """
    result = {}
    for part, name in enumerate(library.part_names):
        kinds = set(list_source_kinds(library, part))
        if len(kinds) > 1:
            result[name] = tuple(sorted(kinds, key=lambda kind: (kind != ABSENT_KIND, kind)))
    return result


@lru_cache(maxsize=128)
def list_source_kinds(library: PartLibrary, part: int) -> tuple[str, ...]:
    """Return the kind of `part` in each source of `library`."""
    name = library.part_names[part]
    has_part = (library.samples[3] == part).any(1)
    return tuple(
        (record.tags.get(name) or name) if is_present else ABSENT_KIND
        for record, is_present in zip(library.records, has_part, strict=True)
    )


def get_part_sources(library: PartLibrary, assembly: Assembly) -> dict[str, int]:
    """Return by part name the index of the source that supplies that part of the mesh."""
    parts = (
        part for part, name in enumerate(library.part_names) if name in assembly.mesh.part_names
    )
    sources = assembly.choice.get_part_sources(parts)
    return {library.part_names[part]: source for part, source in sources.items()}


def get_mesh_tags(library: PartLibrary, assembly: Assembly) -> dict[str, str]:
    """Return by key the tags of the mesh of `assembly`, from the sources of its parts.

    A key that names a part has the value of that part's source, or `ABSENT_KIND` if the mesh lacks
    the part. Any other key, such as "style", has the value that covers the largest area.
    """
    mesh = assembly.mesh
    face_areas = np.linalg.norm(compute_area_vectors(mesh.vertices, mesh.faces), axis=1)
    part_areas = np.bincount(mesh.vertex_parts[mesh.faces[:, 0]], face_areas)
    sources = get_part_sources(library, assembly)
    areas: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for name, source in sources.items():
        for key, value in library.records[source].tags.items():
            areas[key][value] += part_areas[mesh.part_names.index(name)]
    tags = {key: max(values, key=values.__getitem__) for key, values in areas.items()}
    for name in tags.keys() & library.part_names:
        is_present = name in sources
        tags[name] = (
            library.records[sources[name]].tags.get(name, "") if is_present else ABSENT_KIND
        )
    return tags
