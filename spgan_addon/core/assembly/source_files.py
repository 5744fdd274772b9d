"""Reading a directory of mesh files as the sources of a library."""

import logging
import os
import re
from collections.abc import Callable, Generator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ..common.errors import SpganError
from ..geometry.asset_mesh import AssetMesh
from ..geometry.axes import compute_upright_rotation
from .building import SourceMesh
from .cleaning import clean_source_mesh
from .library import MAX_SOURCE_COUNT

# The role of faces without a material.
DEFAULT_ROLE = "paint"
# In order of preference for an asset that is saved in several formats: quads and materials first.
MESH_SUFFIXES = (
    *(".blend", ".fbx", ".usd", ".usdc", ".usda", ".usdz"),
    *(".obj", ".glb", ".gltf", ".ply", ".stl", ".off"),
)
Y_UP_SUFFIXES = (".obj", ".glb", ".gltf")
MAX_FILE_BYTES = 1 << 30
MIN_CATEGORY_SIZE = 3
_SPLIT_OR_FORMAT_DIRECTORY = re.compile(
    r"train|test|val|(blend|fbx|usd.?|obj|glb|gltf|ply|stl|off)s?([-_ ]?(format|files))?",
    re.IGNORECASE,
)

# Returns a file's mesh in the file's own axes, or raises SpganError with the cause.
MeshReader = Callable[[Path], AssetMesh]
SourceSteps = Generator[float, None, list[SourceMesh]]

logger = logging.getLogger(__name__)


def _list_asset_directories(name: str) -> list[str]:
    return [part for part in name.split("/")[:-1] if not _SPLIT_OR_FORMAT_DIRECTORY.fullmatch(part)]


def find_asset_files(directory: Path) -> list[list[Path]]:
    """Return the files of each asset under `directory`, in the order of `MESH_SUFFIXES`."""
    if not directory.is_dir():
        raise SpganError(f"{directory}: no such directory")
    assets: dict[tuple[str, ...], list[Path]] = {}
    for parent, subdirectories, file_names in os.walk(directory):
        subdirectories[:] = sorted(
            name for name in subdirectories if not name.startswith((".", "__MACOSX"))
        )
        for path in (Path(parent, name) for name in sorted(file_names) if name[0] != "."):
            if path.suffix.lower() in MESH_SUFFIXES:
                parts = _list_asset_directories(path.relative_to(directory).as_posix())
                assets.setdefault((*parts, path.stem), []).append(path)
    return [
        sorted(paths, key=lambda path: MESH_SUFFIXES.index(path.suffix.lower()))
        for paths in assets.values()
    ]


def read_sources(
    origin: str, assets: Sequence[Mapping[str, Callable[[], AssetMesh]]]
) -> SourceSteps:
    """Read and clean one asset in each step, and skip unusable ones with a warning.

    Args:
        origin: Names the directory or the collection in errors.
        assets: For each asset, its names with their readers. The first that succeeds is used.
    """
    if len(assets) > MAX_SOURCE_COUNT:
        raise SpganError(f"{origin}: has {len(assets):,} assets; the limit is {MAX_SOURCE_COUNT:,}")
    sources = []
    for index, readers in enumerate(assets):
        errors = []
        for name, read_mesh in readers.items():
            try:
                sources.append(SourceMesh(clean_source_mesh(read_mesh(), name), name))
                break
            except SpganError as error:
                errors.append(f"{name}: {str(error).removeprefix(name + ': ')}")
        else:
            logger.warning("skipped %s", errors[-1])
        yield (index + 1) / len(assets)
    if not sources:
        raise SpganError(f"{origin}: no usable meshes found")
    return sources


def _read_with_trimesh(path: Path) -> AssetMesh:
    try:
        from . import trimesh_reader
    except ImportError as error:
        raise SpganError(f"reading {path.suffix} needs the package {error.name}") from None
    if path.suffix.lower() not in trimesh_reader.SUFFIXES:
        raise SpganError(f"{path.suffix} needs Blender; use `blender -b --command spgan`")
    return trimesh_reader.read_mesh_file(path)


def _assign_categories(sources: list[SourceMesh]) -> list[SourceMesh]:
    """Make each subdirectory a category, unless some hold only an asset or two."""
    categories = [[*_list_asset_directories(source.name), ""][0] for source in sources]
    counts = [categories.count(category) for category in set(categories)]
    if "" in categories or len(counts) < 2 or min(counts) < MIN_CATEGORY_SIZE:
        return sources
    return [s._replace(category=name) for s, name in zip(sources, categories, strict=True)]


def read_directory_sources(
    directory: Path,
    readers: Mapping[str, MeshReader] = {},
    up: str | None = None,
    front: str | None = None,
) -> SourceSteps:
    """Read the assets under `directory` with Z up. Yields the completed fraction.

    Args:
        directory: Holds one file for each asset, at any depth.
        readers: The readers by lower-case suffix. trimesh reads the other formats.
        up, front: The axes of the files, such as "Y" and "-Z". None is the format's convention.
    """
    compute_upright_rotation(up or "Z", front if up else None)

    def read_upright_mesh(path: Path) -> AssetMesh:
        suffix = path.suffix.lower()
        try:
            byte_count = path.stat().st_size
        except OSError as error:
            raise SpganError(f"it cannot be read ({error.strerror})") from None
        if not byte_count:
            raise SpganError("it is empty")
        if byte_count > MAX_FILE_BYTES:
            raise SpganError(f"it is over the limit of {MAX_FILE_BYTES >> 30} GB for one asset")
        matrix = np.eye(4)
        matrix[:3, :3] = compute_upright_rotation(up or "ZY"[suffix in Y_UP_SUFFIXES], front)
        return readers.get(suffix, _read_with_trimesh)(path).apply_transform(matrix)

    assets = [
        {path.relative_to(directory).as_posix(): partial(read_upright_mesh, path) for path in paths}
        for paths in find_asset_files(directory)
    ]
    return _assign_categories((yield from read_sources(str(directory), assets)))
