"""The record of which shape keys hold which segment, so that a new key computes only its own.

The record is a cache: without it, all segments are computed and written again.
"""

import json
from collections.abc import Mapping

import numpy as np
from bpy.types import Key, ShapeKey

from ...core.animation.morph_targets import StoredSegment, StoredTarget
from ...core.common.array_types import FloatArray
from .. import names
from ..adapters.vertices import read_key_positions
from .driver_paths import format_target_name


def compute_position_checksum(positions: FloatArray) -> int:
    """Return the sum of the bit patterns of float32 `positions`, which is faster than a CRC."""
    return int(positions.view(np.uint32).sum(dtype=np.uint32))


def read_stored_segments(keys: Key) -> dict[str, StoredSegment]:
    """Return by digest the recorded segments of `keys`. Their shape keys may have changed since."""
    try:
        return {
            digest: StoredSegment(
                fractions,
                [
                    StoredTarget(number, knot, tuple(ids), total)
                    for number, knot, ids, total in rows
                ],
            )
            for digest, fractions, rows in json.loads(keys.get(names.MORPH_SEGMENTS, "[]"))
        }
    except (ValueError, TypeError):
        return {}


def read_target_positions(
    blocks: Mapping[str, ShapeKey], segment: StoredSegment
) -> list[FloatArray] | None:
    """Return the (vertex_count, 3) positions of each target of `segment`, from `blocks` by name.

    The result is None if one of these shape keys was removed or changed.
    """
    result = []
    for target in segment.targets:
        block = blocks.get(format_target_name(target.number))
        positions = None if block is None else read_key_positions(block)
        if positions is None or compute_position_checksum(positions) != target.checksum:
            return None
        result.append(positions)
    return result


def read_intact_segments(keys: Key | None) -> dict[str, StoredSegment]:
    """Return by digest the recorded segments of `keys` whose shape keys are unchanged."""
    if keys is None:
        return {}
    blocks = dict(keys.key_blocks.items())
    return {
        digest: segment
        for digest, segment in read_stored_segments(keys).items()
        if read_target_positions(blocks, segment) is not None
    }


def write_stored_segments(keys: Key, segments: Mapping[str, StoredSegment]) -> None:
    """Record `segments`, which are by digest, on `keys`."""
    keys[names.MORPH_SEGMENTS] = json.dumps([(d, *segment) for d, segment in segments.items()])
