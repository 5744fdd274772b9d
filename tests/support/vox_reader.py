"""A reader of MagicaVoxel files, which checks the sizes of their chunks."""

import io
import struct
from collections import defaultdict
from typing import NamedTuple

import numpy as np


class VoxModel(NamedTuple):
    """An (X, Y, Z) occupancy, the position of its lowest corner, and its sRGB colour."""

    occupancy: np.ndarray
    origin: np.ndarray
    colour: tuple[int, ...]


def read_integers(stream, count):
    return struct.unpack(f"<{count}i", stream.read(4 * count))


def read_dictionary(stream):
    (count,) = read_integers(stream, 1)
    texts = [stream.read(*read_integers(stream, 1)).decode() for _ in range(2 * count)]
    return dict(zip(texts[::2], texts[1::2], strict=True))


def read_vox(data):
    """Return the models of the root group, by name."""
    assert struct.unpack_from("<4si4sii", data) == (b"VOX ", 150, b"MAIN", 0, len(data) - 20)
    stream = io.BytesIO(data[20:])
    chunks = defaultdict(list)
    while chunk_type := stream.read(4):
        size, _ = read_integers(stream, 2)
        chunks[chunk_type].append(io.BytesIO(stream.read(size)))
    nodes = {
        read_integers(chunk, 1)[0]: (read_dictionary(chunk), chunk)
        for chunk in chunks[b"nTRN"] + chunks[b"nGRP"] + chunks[b"nSHP"]
    }
    palette = np.frombuffer(chunks[b"RGBA"][0].read(), np.uint8).reshape(256, 4)
    _, group = nodes[read_integers(nodes[0][1], 1)[0]]
    models = {}
    for index in read_integers(group, *read_integers(group, 1)):
        attributes, transform = nodes[index]
        shape_index, *_ = read_integers(transform, 4)
        centre = np.array(read_dictionary(transform)["_t"].split(), int)
        _, model_index = read_integers(nodes[shape_index][1], 2)
        occupancy = np.zeros(read_integers(chunks[b"SIZE"][model_index], 3), bool)
        voxel_chunk = chunks[b"XYZI"][model_index]
        (count,) = read_integers(voxel_chunk, 1)
        x, y, z, colours = np.frombuffer(voxel_chunk.read(), np.uint8).reshape(count, 4).T
        occupancy[x, y, z] = True
        origin = centre - np.array(occupancy.shape) // 2
        models[attributes["_name"]] = VoxModel(
            occupancy, origin, tuple(palette[colours[0] - 1, :3])
        )
    return models
