"""The data paths of the drivers of a point shape's morph targets.

Blender resolves each driver's path in every frame, by a search through the shape keys. In Blender 4
a search by index is seven times faster than one by name. Blender does not update an index when
shape keys are reordered, so indices are used only while the Key has no shape key of the user.
"""

import re
from functools import lru_cache

from bpy.types import Key

from .. import names
from ..accessors import require_value

# A search by name is fast enough for the targets before this one.
FIRST_INDEXED_TARGET = 128
# The Basis and the unkeyed shape key precede the targets.
FIRST_TARGET_INDEX = 2
MAX_CACHED_NAME_COUNT = 16_384
_INDEX_PATH_PATTERN = re.compile(r"key_blocks\[(\d+)]\.value")


@lru_cache(maxsize=MAX_CACHED_NAME_COUNT)
def format_target_name(number: int) -> str:
    """Return the name of the shape key of the morph target `number`."""
    return f"{names.ANIMATION_PREFIX}{number:04d}"


def _format_name_path(number: int) -> str:
    return f'key_blocks["{format_target_name(number)}"].value'


def _has_only_ordered_targets(keys: Key) -> bool:
    target_names = keys.key_blocks.keys()[FIRST_TARGET_INDEX:]
    return target_names == list(map(format_target_name, range(len(target_names))))


def list_target_paths(keys: Key, target_count: int) -> list[str]:
    """Return the data path of the value of each of the `target_count` morph targets of `keys`."""
    is_indexed = target_count > FIRST_INDEXED_TARGET and _has_only_ordered_targets(keys)
    return [
        f"key_blocks[{FIRST_TARGET_INDEX + number}].value"
        if is_indexed and number >= FIRST_INDEXED_TARGET
        else _format_name_path(number)
        for number in range(target_count)
    ]


def replace_outdated_index_paths(keys: Key) -> None:
    """Make the drivers of `keys` refer to names, if the user has added or removed a shape key."""
    if not (keys.animation_data and names.has_property(keys, names.BASE_TIMING)):
        return
    if keys.library or _has_only_ordered_targets(keys):
        return
    for curve in keys.animation_data.drivers:
        if match := _INDEX_PATH_PATTERN.fullmatch(curve.data_path):
            curve.data_path = _format_name_path(int(match[1]) - FIRST_TARGET_INDEX)
            # Blender has disabled the driver if its index was beyond the last shape key.
            require_value(curve.driver).is_valid = True
