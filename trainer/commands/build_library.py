"""The `build-library` command: a part library from a directory of meshes or from a family."""

import argparse
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from itertools import cycle

from tqdm import tqdm

from spgan_addon.core.assembly.building import SourceMesh, build_library
from spgan_addon.core.assembly.source_files import MeshReader
from spgan_addon.core.cli import library_command
from spgan_addon.core.common.errors import SpganError

# A prepared set's test shapes have lower seeds.
FIRST_SEED = 10_000


def run_command(arguments: argparse.Namespace) -> None:
    """Write the library that the command line `arguments` describe."""
    if bool(arguments.source) == bool(arguments.family):
        raise SpganError("pass either a source directory or --family")
    if arguments.source:
        library_command.build_directory_library(arguments, _create_blender_readers())
        return
    if arguments.model:
        raise SpganError("--model applies to a directory; a family has its own part names")
    library_command.check_library_path(arguments.out, arguments.overwrite)
    sources = _build_family_sources(arguments.family, arguments.count)
    data = build_library(
        tqdm(sources, "Indexing", arguments.count, leave=False, disable=None), arguments.samples
    )
    library_command.write_library(arguments.out, data, arguments.count)


def _build_family_sources(family: str, count: int) -> Iterator[SourceMesh]:
    from ..families import PROCEDURAL_FAMILIES
    from ..families.primitives import build_asset_mesh

    builders = PROCEDURAL_FAMILIES[family]
    for seed, category in zip(range(FIRST_SEED, FIRST_SEED + count), cycle(builders), strict=False):
        shape = builders[category](seed)
        yield SourceMesh(
            build_asset_mesh(shape),
            f"{category}/{seed}",
            category if len(builders) > 1 else "",
            shape.tags,
        )


def _create_blender_readers() -> Mapping[str, MeshReader]:
    """Return Blender's importers if the bpy module is installed."""
    if not find_spec("bpy"):
        return {}
    from spgan_addon.scene.surfaces.source_import import create_mesh_readers

    return create_mesh_readers()
