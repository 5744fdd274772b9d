"""Voxel grids in binvox, NPY and NPZ files."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from spgan_addon.core.common.array_types import BoolArray

from ..archives import load_npy, load_npz
from ..errors import ShapeDataError
from ..layouts import SPLIT_ALIASES
from ..limits import MAX_GRID_SIDE
from .raw_shape import RawGrid


def read_grids(path: Path) -> Iterator[RawGrid]:
    """Yield the occupancy grids in `path`. Values above 0.5 are occupied."""
    suffix = path.suffix.lower()
    if not path.stat().st_size:
        raise ShapeDataError("it is empty")
    if suffix == ".binvox":
        yield RawGrid(_parse_binvox(path.read_bytes()))
        return
    arrays = load_npz(path) if suffix == ".npz" else {"": load_npy(path)}
    stacks = {
        key: array
        for key, array in arrays.items()
        if array.ndim >= 3 and array.dtype.kind in "bfiu"
    }
    if not stacks:
        raise ShapeDataError("expected numbers shaped (x, y, z) or (shapes, x, y, z)")
    for key, stack in stacks.items():
        stack = stack.squeeze() if stack.ndim > 3 else stack
        sides = stack.shape[-3:]
        if stack.ndim not in (3, 4) or min(sides) < 4 or max(sides) > MAX_GRID_SIDE:
            raise ShapeDataError(
                f"expected sides of 4 to {MAX_GRID_SIDE} voxels, got {stack.shape}"
            )
        for index, grid in enumerate(stack.reshape(-1, *sides)):
            if not (np.isfinite(grid).all() and grid.min() >= 0):
                raise ShapeDataError("expected occupancy values that are finite and not negative")
            subscript = f"[{key} {index}]" if stack.ndim == 4 else ""
            yield RawGrid(grid > 0.5, subscript, SPLIT_ALIASES.get(key))


def _parse_binvox(data: bytes) -> BoolArray:
    """Decode the run-length encoding. trimesh does not check that the runs fill the grid."""
    header = re.match(rb"#binvox.*?dim +(\d+) +(\d+) +(\d+).*?\ndata\r?\n", data[:1024], re.DOTALL)
    if not header:
        raise ShapeDataError("it does not start with a binvox header")
    sides = tuple(map(int, header.groups()))
    if min(sides) < 1 or max(sides) > MAX_GRID_SIDE:
        raise ShapeDataError(f"expected sides of 1 to {MAX_GRID_SIDE} voxels, got {sides}")
    runs = np.frombuffer(data[header.end() :], np.uint8)
    if len(runs) % 2 or runs[1::2].sum() != np.prod(sides):
        raise ShapeDataError(f"it is truncated: its runs do not fill a grid of {sides}")
    # In binvox, y varies fastest, then z, then x.
    return np.repeat(runs[::2] > 0, runs[1::2]).reshape(sides).swapaxes(1, 2)
