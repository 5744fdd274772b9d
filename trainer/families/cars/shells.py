"""Symmetric solids that are lofted from the grid of their right half."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from spgan_addon.core.common.array_types import FloatArray

from ..primitives import START_CAP, Solid, build_loft


def build_mirrored_shell(grid: FloatArray, roles: NDArray[np.object_], top_role: str) -> Solid:
    """Loft horizontal rings, each of which is a row of `grid` and its reflection in x = 0.

    Args:
        grid: (R, C, 3) points with x > 0, in rows from the bottom and columns from the front.
        roles: (R - 1, C + 1) material roles. Face j lies between the columns j - 1 and j, so the
            first and last faces cross x = 0.
        top_role: The material role of the upper cap.
    """
    solid = build_loft(np.concatenate([grid, grid[:, ::-1] * (-1, 1, 1)], 1), top_role)
    materials = np.where(solid.face_bands == START_CAP, "rubber", top_role).astype(object)
    side_roles = np.concatenate([roles[:, 1:], roles[:, -2::-1]], 1).ravel()
    materials[: len(side_roles)] = side_roles
    return replace(solid, material=materials.astype(str))
