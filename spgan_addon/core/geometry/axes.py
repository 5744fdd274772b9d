"""Rotation from a source's axes to the project's: Z up, front towards -Y."""

import numpy as np

from ..common.array_types import FloatArray
from ..common.errors import SpganError

# For each up axis, the front axis that Blender's exporters use.
DEFAULT_FRONT = {"X": "-Y", "Y": "Z", "Z": "-Y", "-X": "-Y", "-Y": "-Z", "-Z": "Y"}
_DIRECTIONS = dict(
    zip(("X", "Y", "Z", "-X", "-Y", "-Z"), np.concatenate([np.eye(3), -np.eye(3)]), strict=True)
)


def compute_upright_rotation(up: str, front: str | None = None) -> FloatArray:
    """Return the (3, 3) matrix R for which `points @ R.T` has Z up and faces -Y.

    Args:
        up: The source's up axis, such as "Y" or "-Z".
        front: The source's front axis, or None for `DEFAULT_FRONT[up]`.
    """
    z = _DIRECTIONS[up]
    y = -_DIRECTIONS[front or DEFAULT_FRONT[up]]
    if z @ y:
        raise SpganError(f"--front ({front}) must be perpendicular to the up axis ({up})")
    return np.stack([np.cross(y, z), y, z])
