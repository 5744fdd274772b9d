"""Point clouds in NPY, NPZ and HDF5 files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from ..archives import load_npy, load_npz
from ..errors import ShapeDataError, translate_parser_errors
from ..layouts import SPLIT_ALIASES
from ..limits import MAX_SHAPE_BYTES, MAX_SHAPE_COUNT
from ..sampling import POINT_COUNT
from .raw_shape import RawShape

CLOUD_KEYS = ("points", "data", "xyz", "vertices")
LABEL_KEYS = ("label", "labels")
MAX_CHANNEL_COUNT = 16


def read_npy(path: Path) -> Iterator[RawShape]:
    """Yield the clouds of an array shaped (points, 3) or (shapes, points, 3)."""
    return _split_clouds(load_npy(path))


def read_npz(path: Path) -> Iterator[RawShape]:
    """Yield the clouds of the arrays that have a conventional key or a split's name."""
    return _select_clouds(load_npz(path))


def read_hdf5(path: Path) -> Iterator[RawShape]:
    """Yield clouds as `read_npz` does, from the datasets in the file's root group."""
    with translate_parser_errors("HDF5"):
        file = h5py.File(path)
    with file:
        with translate_parser_errors("HDF5"):
            members = {key: file[key] for key in file}
            dtypes = {key: getattr(member, "dtype", None) for key, member in members.items()}
        yield from _select_clouds({key: members[key] for key in members if dtypes[key] is not None})


def _select_clouds(arrays: dict[str, Any]) -> Iterator[RawShape]:
    if "occupancies" in arrays:
        raise ShapeDataError("it contains occupancy queries, not points on a surface")
    cloud_key = _find_cloud_key(list(arrays))
    split_keys = [key for key in arrays if key in SPLIT_ALIASES]
    if not (cloud_key or split_keys):
        raise ShapeDataError(f"expected an array named 'points', got {', '.join(arrays) or 'none'}")
    if cloud_key:
        labels = next((arrays[key] for key in LABEL_KEYS if key in arrays), None)
        yield from _split_clouds(arrays[cloud_key], labels=labels)
    for key in split_keys:
        yield from _split_clouds(arrays[key], SPLIT_ALIASES[key])


def _find_cloud_key(keys: list[str]) -> str | None:
    """Prefer the smallest poisson_N with enough points, or else the largest, to CLOUD_KEYS."""
    sizes = {key: int(match[1]) for key in keys if (match := re.fullmatch(r"poisson_(\d+)", key))}
    if sizes:
        return min(sizes, key=lambda key: (sizes[key] < POINT_COUNT, abs(sizes[key] - POINT_COUNT)))
    if len(keys) == 1 and keys[0] not in SPLIT_ALIASES:
        return keys[0]
    return next((key for key in CLOUD_KEYS if key in keys), None)


def _split_clouds(array: Any, split: str | None = None, labels: Any = None) -> Iterator[RawShape]:
    shape: Any = array.shape or ()
    if len(shape) not in (2, 3) or array.dtype.kind not in "fiu":
        raise ShapeDataError(
            f"expected numbers shaped (points, 3) or (shapes, points, 3), got {array.dtype} {shape}"
        )
    is_channels_first = shape[-2] == 3 and shape[-1] > MAX_CHANNEL_COUNT
    if not is_channels_first and not 3 <= shape[-1] <= MAX_CHANNEL_COUNT:
        raise ShapeDataError(f"expected x, y and z in the last axis, got shape {shape}")
    is_stack = len(shape) == 3
    count = shape[0] if is_stack else 1
    if count > MAX_SHAPE_COUNT or 4 * shape[-1] * shape[-2] > MAX_SHAPE_BYTES:
        raise ShapeDataError(f"an array of shape {shape} is over the size limit")
    categories = _parse_labels(labels, count) if is_stack else [""]
    for index, category in enumerate(categories):
        cloud = array[index if is_stack else ...]
        subscript = f"[{split} {index}]" if split else f"[{index}]"
        yield RawShape(
            (cloud.T if is_channels_first else cloud)[:, :3],
            subscript=subscript if is_stack else "",
            split=split,
            category=category,
        )


def _parse_labels(labels: Any, count: int) -> list[str]:
    """Return a class name per shape, or empty names unless `labels` has one number per shape."""
    if (
        labels is None
        or labels.shape not in ((count,), (count, 1))
        or labels.dtype.kind not in "fiu"
    ):
        return [""] * count
    return [str(label).removesuffix(".0") for label in labels[...].ravel().tolist()]
