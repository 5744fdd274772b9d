"""The encoder of MagicaVoxel's .vox format, which is Z up."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..common.array_types import BoolArray
from ..common.errors import SpganError
from ..geometry.boxes import compute_occupied_slices
from ..palettes import VOXEL_COLOUR
from .shape_writers import encode_srgb

VOX_VERSION = 150
PALETTE_SIZE = 256
GAP_VOXEL_COUNT = 2
NO_NODE = -1


class VoxelGrid(NamedTuple):
    """A named (X, Y, Z) `occupancy` of at most 256 voxels a side, and its linear RGB `colour`."""

    name: str
    occupancy: BoolArray
    colour: Sequence[float] = VOXEL_COLOUR


def _encode_fields(*fields: int | dict[str, str]) -> bytes:
    """Encode 32-bit integers and dictionaries of strings."""
    blocks = []
    for field in fields:
        blocks.append(struct.pack("<i", field if isinstance(field, int) else len(field)))
        for pair in () if isinstance(field, int) else field.items():
            blocks += [struct.pack("<i", len(text)) + text for text in map(str.encode, pair)]
    return b"".join(blocks)


def _encode_chunk(chunk_type: bytes, content: bytes, children: bytes = b"") -> bytes:
    return chunk_type + _encode_fields(len(content), len(children)) + content + children


def _encode_transform(index: int, attributes: dict[str, str], frame: dict[str, str]) -> bytes:
    """Encode the transform node `index`, whose child is the next node."""
    return _encode_chunk(
        b"nTRN", _encode_fields(index, attributes, index + 1, NO_NODE, 0, 1, frame)
    )


def encode_vox(grids: Sequence[VoxelGrid]) -> bytes:
    """Encode `grids` as one model each, cropped to its voxels, in a row along X on the floor."""
    colours = list(dict.fromkeys(tuple(grid.colour) for grid in grids))
    if len(colours) >= PALETTE_SIZE:
        raise SpganError(f"a .vox file has at most {PALETTE_SIZE - 1} colours, got {len(colours)}")
    models = []
    transform_indices = range(2, 2 + 2 * len(grids), 2)
    nodes = [
        _encode_transform(0, {}, {}),
        _encode_chunk(b"nGRP", _encode_fields(1, {}, len(grids), *transform_indices)),
    ]
    left = 0
    for model_index, (name, occupancy, colour) in enumerate(grids):
        if not occupancy.any():
            raise SpganError(f"'{name}' has no occupied voxel")
        occupancy = occupancy[compute_occupied_slices(occupancy)]
        # Colour indices count from 1.
        voxels = np.insert(np.argwhere(occupancy), 3, 1 + colours.index(tuple(colour)), 1)
        models += [
            _encode_chunk(b"SIZE", _encode_fields(*occupancy.shape)),
            _encode_chunk(b"XYZI", _encode_fields(len(voxels)) + voxels.astype("u1").tobytes()),
        ]
        width, _, height = occupancy.shape
        index = transform_indices[model_index]
        centre = f"{left + width // 2} 0 {height // 2}"
        nodes += [
            _encode_transform(index, {"_name": name}, {"_t": centre}),
            _encode_chunk(b"nSHP", _encode_fields(index + 1, {}, 1, model_index, {})),
        ]
        left += width + GAP_VOXEL_COUNT
    palette = np.full((PALETTE_SIZE, 4), 255, np.uint8)
    palette[: len(colours), :3] = encode_srgb(np.array(colours))
    chunks = b"".join([*models, *nodes, _encode_chunk(b"RGBA", palette.tobytes())])
    return b"VOX " + _encode_fields(VOX_VERSION) + _encode_chunk(b"MAIN", b"", chunks)
