"""Data set layouts: which files are shapes, and the split, class and default axes of each."""

import csv
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from spgan_addon.core.common.errors import SpganError

from .formats import (
    HDF5_SUFFIXES,
    NUMPY_SUFFIXES,
    SUFFIXES_BY_KIND,
    Y_UP_SUFFIXES,
)

SPLIT_ALIASES = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "val": "val",
    "valid": "val",
    "validation": "val",
}
SHAPENET_TABLE = "all.csv"
# Occupancy Networks stores a shape's surface samples in this file.
ONET_CLOUD = "pointcloud.npz"
# ModelNet10's chairs, beds and toilets face -Y. These classes face -X.
MODELNET_X_FACING = ("bathtub", "desk", "dresser", "monitor", "night_stand", "sofa", "table")

# Textures, materials, documents, metadata and backups. These are ignored without a message.
_AUXILIARY_NAME = re.compile(
    r"""[^.]+
    | .*\.(png|jpe?g|webp|bmp|tga|tiff?|gif|exr|hdr|dds|ktx2?|psd|mtl)
    | .*\.(md|rst|pdf|html?|url|jsonl?|ya?ml|toml|ini|log|lst|db|blend\d+)
    | (read_?me|licen[cs]e|copying|credits|attribution)([-_ ].*)?\.(txt|csv)
    | (shape_names|filelist|synsetoffset2category|\w+_files)\.txt
    | tags\.csv
    | cameras\.npz""",
    re.IGNORECASE | re.VERBOSE,
)
_SPLIT_IN_STEM = re.compile(rf"(?:.*[-_. ])?({'|'.join(SPLIT_ALIASES)})[-_]?\d*", re.IGNORECASE)


class Source(NamedTuple):
    """A file to read. `name` is its POSIX path relative to the data set's root."""

    path: Path
    name: str
    split: str
    up: str
    front: str | None


def find_sources(root: Path) -> list[Source]:
    """List the files under `root` that may hold shapes, including those in unsupported formats.

    Args:
        root: A directory, or a single file.
    """
    if not root.exists():
        raise SpganError(f"{root}: no such file or directory")
    if not root.is_dir():
        return [Source(root, root.name, "train", *_infer_axes(root))]
    listed_splits = _read_split_lists(root)
    paths = sorted(
        path for path in _walk_files(root) if not (listed_splits and path.name == SHAPENET_TABLE)
    )
    # Without a training file, names such as test_1.npy do not denote a split.
    has_split_names = any(_parse_split_name(path) == "train" for path in paths)
    sources = []
    for path in paths:
        relative_path = path.relative_to(root)
        directories = relative_path.parts[:-1]
        splits = [listed_splits.get(part) for part in (*directories, path.stem)]
        splits += [SPLIT_ALIASES.get(directory.lower()) for directory in directories]
        splits += [_parse_split_name(path)] if has_split_names else []
        split = next(filter(None, splits), "train")
        sources.append(Source(path, relative_path.as_posix(), split, *_infer_axes(path)))
    return sources


def group_by_shape(sources: list[Source], kind: str) -> list[list[Source]]:
    """Group the files that store one shape in different formats, each group's best format first.

    Args:
        sources: The result of `find_sources`.
        kind: "points" or "voxels".
    """
    ranks = {suffix: rank for rank, suffix in enumerate(SUFFIXES_BY_KIND[kind])}
    groups: dict[tuple[str, ...], list[Source]] = {}
    for source in sources:
        groups.setdefault((source.split, *_build_shape_key(source.name)), []).append(source)
    return [
        sorted(group, key=lambda source: ranks.get(source.path.suffix.lower(), len(ranks)))
        for group in groups.values()
    ]


def parse_category(name: str) -> str:
    """Return the class in a shape's `name`: its first directory that is not a split, or ""."""
    return next((part for part in name.split("/")[:-1] if part.lower() not in SPLIT_ALIASES), "")


def _build_shape_key(name: str) -> tuple[str, ...]:
    """Return the components of `name` without those that only give its format."""
    path = PurePosixPath(name)
    # ShapeNet has model_normalized.solid.binvox and .surface.binvox beside each mesh.
    stem = re.sub(r"\.(solid|surface)$", "", path.stem) if path.suffix == ".binvox" else path.stem
    directories = [part for part in path.parts[:-1] if not _is_format_directory(part, path.suffix)]
    return (*directories, "model" if path.name == ONET_CLOUD else stem)


def _is_format_directory(name: str, suffix: str) -> bool:
    """Return whether a directory `name` such as "OBJ" or "GLB format" denotes `suffix`."""
    format_name = re.sub(r"[-_ ]?(format|files)$|s$", "", name.lower().replace("gltf", "glb"))
    return f".{format_name}" == suffix.lower().replace("gltf", "glb").removesuffix("s")


def _walk_files(root: Path) -> Iterator[Path]:
    """Yield all but hidden and auxiliary files. Follow links, and visit each directory once."""
    visited = set()
    for directory, subdirectories, names in os.walk(root, followlinks=True):
        real_path = os.path.realpath(directory)
        subdirectories[:] = sorted(
            name for name in subdirectories if name[0] != "." and name != "__MACOSX"
        )
        if real_path in visited:
            subdirectories.clear()
            continue
        visited.add(real_path)
        has_gltf = any(name.lower().endswith(".gltf") for name in names)
        # These hold occupancy queries throughout the volume, not points on the surface.
        query_files = ("points.npz", "points_iou.npz") if ONET_CLOUD in names else ()
        for name in names:
            is_buffer = has_gltf and name.lower().endswith(".bin")
            if not (name[0] == "." or is_buffer or name in query_files or _is_auxiliary(name)):
                yield Path(directory, name)


def _is_auxiliary(name: str) -> bool:
    return bool(_AUXILIARY_NAME.fullmatch(name))


def _parse_split_name(path: Path) -> str | None:
    """Return the split that ends an array file's stem, as in ModelNet40's ply_data_test0.h5."""
    is_array_file = path.suffix.lower() in (*HDF5_SUFFIXES, *NUMPY_SUFFIXES)
    match = _SPLIT_IN_STEM.fullmatch(path.stem)
    return SPLIT_ALIASES[match[1].lower()] if is_array_file and match else None


def _parse_modelnet_category(path: Path) -> str | None:
    match = re.fullmatch(r"(\w+)_\d{4}\.off", path.name)
    return match[1] if match and path.absolute().parent.name in SPLIT_ALIASES else None


def has_known_front(source: Source) -> bool:
    """Return whether the user or the convention of a research data set gives `source` a front."""
    is_hdf5 = source.path.suffix.lower() in HDF5_SUFFIXES
    return bool(source.front or is_hdf5 or _parse_modelnet_category(source.path))


def _infer_axes(path: Path) -> tuple[str, str | None]:
    """Return the up and front axes that are conventional for the file's data set or format."""
    # ShapeNet names each class's directory by its eight-digit WordNet offset.
    in_shapenet = any(re.fullmatch(r"0\d{7}", part) for part in path.absolute().parts[-4:-1])
    if path.name.startswith("model_normalized."):
        return "Y", "-Z"
    if in_shapenet and (path.suffix in (".obj", ".npy") or path.name == ONET_CLOUD):
        return "Y", "X" if path.name == "model.obj" else "-Z"
    if modelnet_category := _parse_modelnet_category(path):
        return "Z", "-X" if modelnet_category in MODELNET_X_FACING else None
    return "Y" if path.suffix.lower() in Y_UP_SUFFIXES else "Z", None


def _read_split_lists(root: Path) -> dict[str, str]:
    """Return splits by shape id, from ShapeNet's all.csv or train.lst, val.lst and test.lst."""
    splits = {}
    for table in (root.absolute().parent / SHAPENET_TABLE, root / SHAPENET_TABLE):
        if table.is_file():
            for row in csv.DictReader(table.read_text("utf-8-sig", "replace").splitlines()):
                if row.get("modelId") and row.get("split") in SPLIT_ALIASES:
                    splits[row["modelId"]] = SPLIT_ALIASES[row["split"]]
    for path in (*root.glob("*.lst"), *root.glob("*/*.lst")):
        if path.stem in SPLIT_ALIASES:
            shape_ids = path.read_text("utf-8-sig", "replace").split()
            splits |= dict.fromkeys(shape_ids, SPLIT_ALIASES[path.stem])
    return splits
