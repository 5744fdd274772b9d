"""Digests of values in memory."""

import hashlib
from collections.abc import Iterable

import numpy as np


def hash_items(items: Iterable[object]) -> str:
    """Return the SHA-256 digest of the bytes of each array and the `repr` of each other item."""
    digest = hashlib.sha256()
    for item in items:
        digest.update(item.tobytes() if isinstance(item, np.ndarray) else repr(item).encode())
    return digest.hexdigest()
