"""Selection of a reader by file suffix."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ..errors import ShapeDataError
from ..formats import BLENDER_SUFFIXES, GLTF_SUFFIXES, HDF5_SUFFIXES, TABLE_SUFFIXES
from ..limits import MAX_SHAPE_BYTES
from .arrays import read_hdf5, read_npy, read_npz
from .blender import read_with_blender
from .gltf import read_gltf
from .meshes import read_obj, read_off, read_stl
from .pcd import read_pcd
from .ply import read_ply
from .raw_shape import RawShape
from .text import read_table

_SINGLE_SHAPE_READERS: dict[str, Callable[[Path], RawShape]] = {
    ".obj": read_obj,
    ".off": read_off,
    ".pcd": read_pcd,
    ".ply": read_ply,
    ".stl": read_stl,
    **dict.fromkeys(GLTF_SUFFIXES, read_gltf),
    **dict.fromkeys(TABLE_SUFFIXES, read_table),
    **dict.fromkeys(BLENDER_SUFFIXES, read_with_blender),
}
_ARRAY_READERS: dict[str, Callable[[Path], Iterator[RawShape]]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    **dict.fromkeys(HDF5_SUFFIXES, read_hdf5),
}


def read_shapes(path: Path) -> Iterator[RawShape]:
    """Yield the meshes or point clouds in `path`. A scene is one shape."""
    suffix = path.suffix.lower()
    byte_count = path.stat().st_size
    if not byte_count:
        raise ShapeDataError("it is empty")
    if suffix in _ARRAY_READERS:
        yield from _ARRAY_READERS[suffix](path)
    elif suffix == ".binvox":
        raise ShapeDataError("it contains voxels; pass --kind voxels")
    elif suffix not in _SINGLE_SHAPE_READERS:
        raise ShapeDataError(f"the suffix '{suffix}' is not a supported format")
    elif byte_count > MAX_SHAPE_BYTES:
        raise ShapeDataError(f"it is over the limit of {MAX_SHAPE_BYTES >> 30} GB for one shape")
    else:
        yield _SINGLE_SHAPE_READERS[suffix](path)
