"""A prepared set of clouds or solids, and its .npz file. docs/formats.md describes the format."""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spgan_addon.core.common.array_types import FloatArray
from spgan_addon.core.common.atomic_io import write_via_temporary_path
from spgan_addon.core.common.container import StoredFormat
from spgan_addon.core.common.errors import SpganError

from .archives import load_npz
from .errors import ShapeDataError
from .layouts import parse_category
from .sampling import POINT_COUNT
from .solids import SOLID_RESOLUTION
from .tags import ShapeTags, check_tag_limits

Arrays = dict[str, Any]

# The stored schema. A change to any key needs a new version and a migration.
VERSION_KEY = "spgan_set_version"
KIND_KEY = "kind"
DATA_KEY = "data"
TERMS_KEY = "terms"
REAL_SIZES_KEY = "real_sizes"
# The names of the tagged shapes, the tags' keys, and a table of their values.
TAG_KEYS = ("tag_names", "tag_keys", "tag_values")
# For each kind and split: the keys of the shapes, of their sizes and of their names.
ARRAY_KEYS = {
    "points": {
        "train": ("points", "points_radii", "points_names"),
        "val": ("val", "val_radii", "val_names"),
        "test": ("test", "test_radii", "test_names"),
    },
    "voxels": {
        "train": ("solids", "solids_sizes", "solids_names"),
        "val": ("val", "val_sizes", "val_names"),
        "test": ("test", "test_sizes", "test_names"),
    },
}


def _add_sizes_and_tags(_: dict[str, Any], arrays: Arrays) -> None:
    arrays |= {REAL_SIZES_KEY: np.array(False), **_pack_tags({})}


SET_FORMAT = StoredFormat("set", 2, {1: _add_sizes_and_tags})


class Clouds(NamedTuple):
    """(N, 2048, 3) float16 clouds in the unit ball, their (N,) original radii and their names."""

    points: FloatArray
    radii: FloatArray
    names: NDArray[np.str_]

    def validate_arrays(self) -> None:
        """Raise `ShapeDataError` if an array has an invalid shape, dtype or value."""
        _validate_layout("names", self.names, (self.names.size,), "U")
        _validate_layout("points", self.points, (len(self.names), POINT_COUNT, 3), "f")
        _validate_sizes("radii", self.radii, (len(self.names),))
        if not all(np.abs(cloud).max() <= 1.01 for cloud in self.points):
            raise ShapeDataError("points must be finite and inside the unit ball")


class Solids(NamedTuple):
    """(N, 64, 64) packed solids, their (N, 3) original sizes and their names."""

    solids: NDArray[np.uint64]
    sizes: FloatArray
    names: NDArray[np.str_]

    def validate_arrays(self) -> None:
        """Raise `ShapeDataError` if an array has an invalid shape, dtype or value."""
        _validate_layout("names", self.names, (self.names.size,), "U")
        _validate_layout(
            "solids", self.solids, (len(self.names), SOLID_RESOLUTION, SOLID_RESOLUTION), "u"
        )
        _validate_sizes("sizes", self.sizes, (len(self.names), 3))
        if self.solids.dtype != np.uint64:
            raise ShapeDataError(f"solids must have dtype uint64, got {self.solids.dtype}")


SPLIT_TYPES: dict[str, type[Clouds] | type[Solids]] = {"points": Clouds, "voxels": Solids}


def _validate_layout(name: str, array: Any, shape: tuple[int, ...], dtype_kinds: str) -> None:
    if array.shape != shape:
        raise ShapeDataError(f"{name} must have shape {shape}, got {array.shape}")
    if array.dtype.kind not in dtype_kinds:
        raise ShapeDataError(f"{name} cannot have dtype {array.dtype}")


def _validate_sizes(name: str, sizes: FloatArray, shape: tuple[int, ...]) -> None:
    _validate_layout(name, sizes, shape, "fiu")
    invalid = sizes[~(np.isfinite(sizes) & (sizes > 0))]
    if invalid.size:
        raise ShapeDataError(f"{name} must be finite and positive, got {invalid[0]}")


def compute_digest(shapes: Clouds | Solids) -> str:
    """Return 16 hexadecimal digits that identify the geometry of `shapes`."""
    return hashlib.sha256(np.ascontiguousarray(shapes[0]).data).hexdigest()[:16]


@dataclass(frozen=True)
class ShapeSet:
    """Shapes of one kind, by split.

    Attributes:
        kind: "points" or "voxels".
        splits: `Clouds` or `Solids` for each non-empty split of "train", "val" and "test".
        data: Description of the shapes, with credits.
        terms: Licence or terms of use.
        has_real_sizes: Whether all shapes share one unit, so that a model can learn their sizes.
        tags: The tags of those shapes that have any, by name.
    """

    kind: str
    splits: dict[str, Any]
    data: str = ""
    terms: str = ""
    has_real_sizes: bool = False
    tags: ShapeTags = field(default_factory=dict)

    def select_categories(self, categories: Sequence[str]) -> "ShapeSet":
        """Return the subset whose class is in `categories`, all of which must occur."""
        labels = {
            split: [parse_category(name) for name in shapes.names]
            for split, shapes in self.splits.items()
        }
        available = set().union(*labels.values())
        if missing := sorted(set(categories) - available):
            listing = ", ".join(sorted(available - {""})) or "none"
            raise SpganError(f"the set has no class '{missing[0]}'; its classes are: {listing}")
        splits = {
            split: SPLIT_TYPES[self.kind](*(array[mask] for array in shapes))
            for split, shapes in self.splits.items()
            if (mask := np.isin(labels[split], categories)).any()
        }
        return replace(self, splits=splits)

    def override_attribution(self, data: str | None, terms: str | None) -> "ShapeSet":
        """Return the set with `data` and `terms` in place of its own, where they are not empty."""
        return replace(self, data=data or self.data, terms=terms or self.terms)

    def write_file(self, path: Path) -> None:
        """Write the set to `path` atomically."""
        arrays: Arrays = {
            VERSION_KEY: SET_FORMAT.version,
            KIND_KEY: self.kind,
            DATA_KEY: self.data,
            TERMS_KEY: self.terms,
            REAL_SIZES_KEY: self.has_real_sizes,
            **_pack_tags(self.tags),
        }
        for split, shapes in self.splits.items():
            arrays |= dict(zip(ARRAY_KEYS[self.kind][split], shapes, strict=True))
        with write_via_temporary_path(path) as temporary_path, temporary_path.open("wb") as stream:
            (np.savez if self.kind == "points" else np.savez_compressed)(stream, **arrays)

    @classmethod
    def read_file(cls, path: Path) -> "ShapeSet":
        """Load, migrate and validate the set in `path`. Raise `SpganError` if it is invalid."""
        try:
            arrays = load_npz(path)
            version = _get_array(arrays, VERSION_KEY)
            _validate_layout(VERSION_KEY, version, (), "iu")
            SET_FORMAT.migrate_content({"version": int(version)}, arrays, str(path))
            kind = str(arrays.get(KIND_KEY, "points"))
            splits = _unpack_splits(arrays, kind)
            data = str(_get_array(arrays, DATA_KEY))
            terms = str(_get_array(arrays, TERMS_KEY))
            has_real_sizes = _get_array(arrays, REAL_SIZES_KEY)
            _validate_layout(REAL_SIZES_KEY, has_real_sizes, (), "b")
            tags = _unpack_tags(arrays)
            check_tag_limits(tags, str(path))
            return cls(kind, splits, data, terms, bool(has_real_sizes), tags)
        except ShapeDataError as error:
            raise SpganError(f"{path}: damaged set ({error})") from None


def _get_array(arrays: Arrays, key: str) -> Any:
    if key not in arrays:
        raise ShapeDataError(f"the array '{key}' is missing")
    return arrays[key]


def _pack_tags(tags: ShapeTags) -> Arrays:
    keys = list(dict.fromkeys(key for shape_tags in tags.values() for key in shape_tags))
    rows = [[shape_tags.get(key, "") for key in keys] for shape_tags in tags.values()]
    values = np.array(rows, str).reshape(len(tags), len(keys))
    arrays = (np.array(list(tags), str), np.array(keys, str), values)
    return dict(zip(TAG_KEYS, arrays, strict=True))


def _unpack_tags(arrays: Arrays) -> ShapeTags:
    names, keys, values = (_get_array(arrays, key) for key in TAG_KEYS)
    shapes = ((names.size,), (keys.size,), (names.size, keys.size))
    for key, shape in zip(TAG_KEYS, shapes, strict=True):
        _validate_layout(key, arrays[key], shape, "U")
    return {
        name: {key: value for key, value in zip(keys.tolist(), row, strict=True) if value}
        for name, row in zip(names.tolist(), values.tolist(), strict=True)
    }


def _unpack_splits(arrays: Arrays, kind: str) -> dict[str, Any]:
    if kind not in ARRAY_KEYS:
        raise ShapeDataError(f"{KIND_KEY} must be {' or '.join(ARRAY_KEYS)}, got {kind!r}")
    splits = {
        split: SPLIT_TYPES[kind](*(_get_array(arrays, key) for key in keys))
        for split, keys in ARRAY_KEYS[kind].items()
        if any(key in arrays for key in keys)
    }
    for shapes in splits.values():
        shapes.validate_arrays()
    if not splits or not all(len(shapes.names) for shapes in splits.values()):
        raise ShapeDataError("it contains no shapes")
    return splits


def is_prepared_set(path: Path) -> bool:
    """Return whether `path` is an archive with a set's version key."""
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{VERSION_KEY}.npy" in archive.namelist()
    except (OSError, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        return False
