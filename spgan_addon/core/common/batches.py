"""Dividing the items of a long operation into steps."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

MAX_BATCH_COUNT = 200


def split_into_batches(
    items: Sequence[Item], min_size: int = 1
) -> Iterator[tuple[float, Sequence[Item]]]:
    """Yield at most `MAX_BATCH_COUNT` slices of `items`, each after the fraction up to its end.

    This is for steps that have a fixed cost, such as a pass over all objects.
    """
    size = max(min_size, math.ceil(len(items) / MAX_BATCH_COUNT))
    for start in range(0, len(items), size):
        yield min(1, (start + size) / len(items)), items[start : start + size]
