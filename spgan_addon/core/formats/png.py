"""A PNG encoder, since neither the add-on nor the `spgan` command has an imaging library."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPE_BY_CHANNEL_COUNT = {3: 2, 4: 6}


def _encode_chunk(chunk_type: bytes, data: bytes) -> bytes:
    content = chunk_type + data
    return struct.pack(">I", len(data)) + content + struct.pack(">I", zlib.crc32(content))


def encode_png(image: NDArray[np.uint8]) -> bytes:
    """Encode an RGB or RGBA `image` of shape (height, width, channels)."""
    height, width, channel_count = image.shape
    colour_type = COLOUR_TYPE_BY_CHANNEL_COUNT[channel_count]
    header = struct.pack(">IIBBBBB", width, height, 8, colour_type, 0, 0, 0)
    # Each row starts with its filter type, which is 0 for none.
    rows = np.pad(image.reshape(height, -1), ((0, 0), (1, 0)))
    return (
        SIGNATURE
        + _encode_chunk(b"IHDR", header)
        + _encode_chunk(b"IDAT", zlib.compress(rows.tobytes(), 3))
        + _encode_chunk(b"IEND", b"")
    )
