"""Point clouds with known parts, in metres, with Z up."""

import numpy as np

POINT_SPACING = 0.025
LEG_POINT_COUNT = 28


def build_table(height=0.7, leg_offset=0.4):
    """Return the (N, 3) points of a 1 m square top on four thin legs, and their (N,) labels.

    The top has label 0. Legs 1 and 2 are at -X, and their mirror images 3 and 4 at +X.
    """
    x, y = np.mgrid[-20:21, -20:21].reshape(2, -1) * POINT_SPACING
    parts = [np.column_stack([x, y, np.full_like(x, height)])]
    for leg_x in -leg_offset, leg_offset:
        for leg_y in -leg_offset, leg_offset:
            z = np.linspace(0, height, LEG_POINT_COUNT, endpoint=False)
            parts.append(np.column_stack([np.full_like(z, leg_x), np.full_like(z, leg_y), z]))
    labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return np.concatenate(parts).astype(np.float32), labels
