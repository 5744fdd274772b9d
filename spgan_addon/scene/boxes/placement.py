"""The transform that keeps a fill inside its box.

A fill's parent inverse is `box_frame @ box_offset @ normalisation @ mesh_offset`:

- `normalisation` maps the bounds of the generated geometry to the cube from -1 to 1.
- `box_frame` maps that cube to the box, in the box's own space.
- Both offsets start as the identity. When Apply Transform, Set Origin or parenting overwrites the
  parent inverse, they take the values that leave the fill where Blender put it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.common.array_types import FloatArray
from ...core.common.errors import SpganError
from ...core.geometry import boxes
from ...core.geometry.affine import invert_transform
from .. import names
from ..accessors import require_value

OFFSET_TOLERANCE = 1e-4
# Replaces a zero in the parent inverse. Without it, the identity that Apply All Transforms writes
# could not be told from an identity that this module wrote.
SENTINEL_SHEAR = 1e-20


class Placement(NamedTuple):
    """Three (4, 4) matrices: the parent inverse that was last written, and the two offsets."""

    parent_inverse: FloatArray
    box_offset: FloatArray
    mesh_offset: FloatArray


def compute_bounds_frame(points: FloatArray) -> FloatArray:
    """Return the (4, 4) matrix from the cube of -1 to 1 to the bounds of (N, 3) `points`."""
    low = points.min(0)
    high = points.max(0)
    frame = np.diag([*((high - low) / 2), 1.0])
    frame[:3, 3] = (low + high) / 2
    return frame


def _compute_box_frame(box: Object) -> FloatArray:
    if box.type == "EMPTY":
        return np.diag([*[box.empty_display_size] * 3, 1.0])
    return compute_bounds_frame(np.array(box.bound_box))


def compute_box_size(box: Object, fill: Object | None = None) -> FloatArray:
    """Return the (3,) side lengths of `box` in the world, along the axes of its `fill` if given."""
    frame = np.array(box.matrix_world) @ _compute_box_frame(box)
    if fill is not None and (placement := _read_placement(fill)):
        frame = frame @ placement.box_offset
    try:
        return boxes.validate_box_size(2 * np.linalg.norm(frame[:3, :3], axis=0))
    except SpganError as error:
        raise SpganError(f"'{box.name}': {error}") from None


def _read_placement(fill: Object) -> Placement | None:
    stored = fill.get(names.PLACEMENT)
    return None if stored is None else Placement(*np.array(stored, float).reshape(3, 4, 4))


def _write_placement(fill: Object, placement: Placement) -> None:
    fill[names.PLACEMENT] = np.ravel(placement).tolist()


def initialise_placement(fill: Object, previous_fill: Object | None = None) -> None:
    """Give a new fill its offsets: those in the box of the fill that it replaces, or none."""
    previous = _read_placement(previous_fill) if previous_fill else None
    box_offset = previous.box_offset if previous else np.eye(4)
    _write_placement(fill, Placement(np.array(fill.matrix_parent_inverse), box_offset, np.eye(4)))


def absorb_external_change(
    fill: Object, bounds_frame: FloatArray, get_applied_transform: Callable[[], FloatArray]
) -> None:
    """Recompute the offsets of `fill` if something else has written its parent inverse.

    Args:
        fill: An object that fills its parent.
        bounds_frame: (4, 4) matrix from the cube of -1 to 1 to the generated geometry's bounds.
        get_applied_transform: Returns the (4, 4) matrix from that geometry's space to the mesh's.
    """
    placement = _read_placement(fill)
    parent_inverse = np.array(fill.matrix_parent_inverse, float)
    if placement and np.array_equal(parent_inverse, placement.parent_inverse):
        return
    box = require_value(fill.parent)
    # Release 0.1.0 stored no placement, and left the fill's own transform as an offset.
    local = np.array(fill.matrix_basis) @ get_applied_transform() if placement else np.eye(4)
    box_offset = invert_transform(_compute_box_frame(box)) @ parent_inverse @ local @ bounds_frame
    if np.allclose(box_offset, np.eye(4), atol=OFFSET_TOLERANCE):
        box_offset = np.eye(4)
    elif placement and box.type == "EMPTY" and box.scale[:] == (1, 1, 1) and not box.library:
        box_offset = _restore_empty(box, fill, box_offset)
    _write_placement(fill, Placement(parent_inverse, box_offset, invert_transform(local)))


def _restore_empty(box: Object, fill: Object, box_offset: FloatArray) -> FloatArray:
    """Fit an empty to its fill again, since Apply Scale turns it into a cube.

    Returns:
        The box offset that remains.
    """
    frame = _compute_box_frame(box)
    previous_basis = box.matrix_basis.copy()
    correction = frame @ box_offset @ invert_transform(frame)
    box.matrix_basis = previous_basis @ Matrix(correction.tolist())
    compensation = box.matrix_basis.inverted_safe() @ previous_basis
    box.matrix_world = box.matrix_world @ compensation.inverted_safe()
    for child in box.children:
        if child != fill:
            child.matrix_parent_inverse = compensation @ child.matrix_parent_inverse
    return np.asarray(invert_transform(frame) @ np.array(compensation) @ frame @ box_offset)


def place_fill(fill: Object, bounds_frame: FloatArray) -> None:
    """Write the parent inverse of `fill`. Call `absorb_external_change` first."""
    placement = _read_placement(fill)
    assert placement is not None
    box_frame = _compute_box_frame(require_value(fill.parent)) @ placement.box_offset
    matrix = box_frame @ invert_transform(bounds_frame) @ placement.mesh_offset
    matrix[0, 1] = matrix[0, 1] or SENTINEL_SHEAR
    current = np.array(fill.matrix_parent_inverse)
    # An unconditional write would trigger the update handler that called this function.
    if not (current[0, 1] and np.allclose(current, matrix, atol=1e-6)):
        fill.matrix_parent_inverse = Matrix(matrix.tolist())
        parent_inverse = np.array(fill.matrix_parent_inverse, float)
        _write_placement(fill, placement._replace(parent_inverse=parent_inverse))
