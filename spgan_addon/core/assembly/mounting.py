"""Mapping a part from the shape that it was made for, its donor, to another shape.

A part is mounted on its host: the first part that it touches. The first part of a shape is its
root, and has no host. Lengths are fractions of the receiving shape's size.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from .placement import Placement
from .resizing import compute_thickness_scale, resize_placement
from .result import compute_placed_bounds, list_placed_parts, list_placed_vertices, select_parts

# A host's extent determines the part's scale along an axis if it is at least these fractions of
# the part's extent, and of the host's longest extent.
MIN_HOST_TO_PART_RATIO = 0.5
MIN_HOST_ASPECT = 0.25
# Sockets within this fraction of their shape's diagonal act as one joint, as a pedestal's do.
MAX_COMPACT_SPREAD = 0.13
MAX_FLOOR_HEIGHT = 0.01
# The top of a host is this fraction of its height.
TOP_FRACTION = 0.04
# A cap is within this factor of the size of that top, and its centre at most this far below it.
MAX_CAP_RATIO = 1.8
MAX_CAP_DEPTH = 0.03
# A part that stands on the floor is stretched within these limits. Beyond them its host moves.
SUPPORT_STRETCH_LIMITS = 0.4, 2.5


class Mount(NamedTuple):
    """Where a part is, or would be, on its host.

    Attributes:
        host_bounds: The (2, 3) bounds of the host.
        part_bounds: The (2, 3) bounds of the part, or None if the shape lacks it.
        socket_bounds: The (2, 3) bounds of their contacts, or None if those are unknown.
        extents: The (3,) extents of the whole shape.
        top_extents: The (2,) width and depth of the host's top, such as the mouth of a vase.
        corner_ratio: How far the host's plan reaches into the corners of its box: 1 for a
            rectangle, and 0.71 for an ellipse.
    """

    host_bounds: FloatArray
    part_bounds: FloatArray | None
    socket_bounds: FloatArray | None
    extents: FloatArray
    top_extents: FloatArray
    corner_ratio: float

    @property
    def is_compact(self) -> bool:
        """Whether the part meets its host in one small area."""
        if self.socket_bounds is None:
            return False
        spread = np.linalg.norm(np.ptp(self.socket_bounds, axis=0))
        return bool(spread < MAX_COMPACT_SPREAD * np.linalg.norm(self.extents))


class PartMap(NamedTuple):
    """The map `scales * position + offset` of a part, and the `lift` of its host along Z."""

    scales: FloatArray
    offset: FloatArray
    thickness_scale: float
    lift: float = 0.0


def _list_contact_parts(placement: Placement) -> IntArray:
    return placement.source.component_parts[placement.source.contacts.components]


def list_host_parts(placements: Sequence[Placement], part: int) -> set[int]:
    """Return the earlier parts that the placed `part` touches in its source."""
    pairs = _list_contact_parts(select_parts(placements, [part])[0])
    return {other for other in pairs[(pairs == part).any(1)].ravel().tolist() if other < part}


def find_host_part(placements: Sequence[Placement], part: int) -> int:
    """Return the first of `list_host_parts`, or `part` if there is none."""
    return min(list_host_parts(placements, part), default=part)


def find_socket_bounds(placements: Sequence[Placement], part: int, host: int) -> FloatArray | None:
    """Return the (2, 3) bounds of the contacts of `part` and `host`, on whichever is placed."""
    for own, other in (part, host), (host, part):
        for placement in select_parts(placements, [own]):
            pairs = _list_contact_parts(placement)
            rows, sides = np.nonzero((pairs == own) & (pairs[:, ::-1] == other))
            if len(rows):
                contacts = placement.source.contacts
                positions = placement.transform_points(
                    contacts.components[rows, sides], contacts.positions[rows, sides]
                )
                return np.array([positions.min(0), positions.max(0)])
    return None


def measure_mount(placements: Sequence[Placement], part: int, host: int) -> Mount:
    """Return the mount of `part` in a shape that has the part `host`."""
    own_placements = select_parts(placements, [part])
    vertices = list_placed_vertices(select_parts(placements, [host]))
    bounds = np.array([vertices.min(0), vertices.max(0)])
    is_top = vertices[:, 2] >= bounds[1, 2] - TOP_FRACTION * (bounds[1, 2] - bounds[0, 2])
    plan_positions = (np.abs(vertices - bounds.mean(0)) / np.ptp(bounds, axis=0).clip(1e-9))[:, :2]
    return Mount(
        bounds,
        compute_placed_bounds(own_placements) if own_placements else None,
        find_socket_bounds(placements, part, host),
        np.ptp(compute_placed_bounds(placements), axis=0),
        np.ptp(vertices[is_top, :2], axis=0),
        float(plan_positions.sum(1).max()),
    )


def _find_broad_axes(*bounds: FloatArray) -> BoolArray:
    """Return the (3,) mask of the axes along which none of the (2, 3) `bounds` is thin."""
    extents = np.ptp(bounds, axis=1)
    return np.asarray((extents >= MIN_HOST_ASPECT * extents.max(1, keepdims=True)).all(0))


def _is_cap(mount: Mount) -> bool:
    """Return whether the part covers just the top of its host, as a lid does."""
    assert mount.part_bounds is not None
    ratios = np.ptp(mount.part_bounds, axis=0)[:2] / mount.top_extents.clip(1e-9)
    is_above = mount.part_bounds.mean(0)[2] > mount.host_bounds[1, 2] - MAX_CAP_DEPTH
    return bool(is_above and (np.abs(np.log(ratios.clip(1e-9))) < np.log(MAX_CAP_RATIO)).all())


def compute_part_map(donor: Mount, receiver: Mount, can_lift: bool) -> PartMap:
    """Return the map that takes a part from its mount in `donor` to that in `receiver`.

    Without `can_lift`, a part that carries its host is stretched as far as the host requires.
    """
    assert donor.part_bounds is not None
    host_extents = np.ptp(donor.host_bounds, axis=0).clip(1e-9)
    part_extents = np.ptp(donor.part_bounds, axis=0)
    ratios = np.ptp(receiver.host_bounds, axis=0) / host_extents
    is_broad = _find_broad_axes(donor.host_bounds, receiver.host_bounds)
    is_broad &= host_extents >= MIN_HOST_TO_PART_RATIO * part_extents
    uniform_scale = compute_thickness_scale(ratios[is_broad]) if is_broad.any() else 1.0
    scales = np.where(is_broad, ratios, uniform_scale)
    # Along a thin axis, the side of the host on which the part lies stays in contact.
    fractions = (donor.part_bounds.mean(0) - donor.host_bounds[0]) / host_extents
    fractions = np.where(
        is_broad, 0.5, np.where(np.abs(fractions - 0.5) > 0.3, fractions > 0.5, 0.5)
    )
    anchor, image = (
        mount.host_bounds[0] + fractions * np.ptp(mount.host_bounds, axis=0)
        for mount in (donor, receiver)
    )
    if donor.socket_bounds is not None and donor.is_compact:
        if receiver.socket_bounds is not None and receiver.is_compact:
            scales = np.full(3, uniform_scale)
            anchor = donor.socket_bounds.mean(0)
            image = receiver.socket_bounds.mean(0)
        else:
            image += scales * (donor.socket_bounds.mean(0) - anchor)
            anchor = donor.socket_bounds.mean(0)
            scales[:2] = np.sqrt(scales[:2].prod())
    if _is_cap(donor) and is_broad.all() and receiver.top_extents.min() > 0:
        scales = np.full(3, (receiver.top_extents / donor.top_extents).min())
        anchor, image = (
            np.append(mount.host_bounds.mean(0)[:2], mount.host_bounds[1, 2])
            for mount in (donor, receiver)
        )
    offset = image - scales * anchor
    if donor.part_bounds[0, 2] > MAX_FLOOR_HEIGHT:
        return PartMap(scales, offset, uniform_scale)
    offset[2] = 0
    if donor.host_bounds[0, 2] <= MAX_FLOOR_HEIGHT:
        return PartMap(scales, offset, uniform_scale)
    if not donor.is_compact and is_broad[:2].all():
        # Legs at the corners of a rectangle move inwards under a rounded host.
        scales[:2] *= min(receiver.corner_ratio / donor.corner_ratio, 1)
        offset[:2] = (image - scales * anchor)[:2]
    if is_broad[2] and not donor.is_compact:
        anchor = donor.host_bounds[0]
        image = receiver.host_bounds[0]
    scales[2] = max(image[2], MAX_FLOOR_HEIGHT) / max(anchor[2], MAX_FLOOR_HEIGHT)
    limited_scale = np.clip(scales[2], *uniform_scale * np.array(SUPPORT_STRETCH_LIMITS))
    if not can_lift or limited_scale == scales[2]:
        return PartMap(scales, offset, uniform_scale)
    scales[2] = limited_scale
    return PartMap(scales, offset, uniform_scale, float(scales[2] * anchor[2] - image[2]))


def compute_root_map(
    donor: Sequence[Placement], receiver: Sequence[Placement], root: int, kept: Collection[int]
) -> PartMap:
    """Return the map that takes the part `root` of `donor` to that of `receiver`.

    Along its thin axes the root does not grow, and meets the first of the `kept` parts.
    """
    bounds = [compute_placed_bounds(select_parts(shape, [root])) for shape in (donor, receiver)]
    ratios = np.ptp(bounds[1], axis=0) / np.ptp(bounds[0], axis=0).clip(1e-9)
    is_broad = _find_broad_axes(*bounds)
    uniform_scale = min(compute_thickness_scale(ratios[is_broad]), 1.0) if is_broad.any() else 1.0
    scales = np.where(is_broad, ratios, uniform_scale)
    anchor, image = (item.mean(0) for item in bounds)
    for part in sorted(set(kept) & list_placed_parts(donor) - {root}):
        sockets = [find_socket_bounds(shape, part, root) for shape in (donor, receiver)]
        if sockets[0] is not None and sockets[1] is not None:
            anchor = np.where(is_broad, anchor, sockets[0].mean(0))
            image = np.where(is_broad, image, sockets[1].mean(0))
            break
    offset = image - scales * anchor
    if max(item[0, 2] for item in bounds) <= MAX_FLOOR_HEIGHT:
        offset[2] = 0
    return PartMap(scales, offset, uniform_scale)


def map_part(donor: Sequence[Placement], part: int, part_map: PartMap) -> list[Placement]:
    """Return the placements of `part` in `donor` under `part_map`, not yet joined."""
    extents = np.ptp(compute_placed_bounds(donor), axis=0)
    scales, offset, thickness_scale, _ = part_map
    return [
        resize_placement(placement, scales, offset, thickness_scale, extents)
        for placement in select_parts(donor, [part])
    ]
