"""Keeping components in contact, and attaching parts of different sources to each other.

A contact whose one component is not placed leaves a socket on the other. Of two parts that touch,
the earlier in its source is the host. The later one's sockets move to where the new host had its
own sockets, or else to the nearest surface that faces the same way as the former host did.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..common.array_types import BoolArray, FloatArray, IntArray
from ..geometry.closest_points import find_closest_points
from ..geometry.contacts import number_graph_components
from ..geometry.mesh import compute_cross_products, normalise_vectors
from .constraints import Anchors, ConstraintSystem, Joints, concatenate_anchors
from .placement import Placement

# Fractions of the size: how far a socket may move, and the gap that it may keep.
MAX_SOCKET_GAP = 0.05
MAX_MATING_GAP = 0.03
MAX_RESIDUAL_GAP = 0.003
MAX_SLIDING_GAP = 0.015
MAX_SOCKET_RADIUS = 0.025
MIN_MATING_COSINE = 0.7
MAX_OPEN_FRACTION = 0.5


class Sockets(NamedTuple):
    """K sockets.

    Attributes:
        components, weights: Their anchors.
        normals: (K, 3) normals of the host's surface, or zero.
        parts: (K, 2) the host's part and the attached part.
        radii: (K,) half the thickness of their components.
    """

    components: IntArray
    weights: FloatArray
    normals: FloatArray
    parts: IntArray
    radii: FloatArray

    @property
    def anchors(self) -> Anchors:
        """The sockets as points on their components."""
        return Anchors(self.components, self.weights)


class JoinResult(NamedTuple):
    """The joined `placements`, and the pairs of a host and an attached part that do not meet."""

    placements: list[Placement]
    failed_pairs: set[tuple[int, int]]


def _collect_inner_joints(system: ConstraintSystem) -> Joints:
    """Return the contacts between placed components of the same placement."""
    sides: tuple[list[Anchors], list[Anchors]] = [], []
    for index, placement in enumerate(system.placements):
        contacts = placement.source.contacts
        is_kept = placement.is_placed[contacts.components].all(1)
        points = contacts.positions[is_kept].mean(1)
        for side, components in zip(sides, contacts.components[is_kept].T, strict=True):
            side.append(system.create_anchors(index, components, points))
    return concatenate_anchors(sides[0]), concatenate_anchors(sides[1])


def _collect_sockets(system: ConstraintSystem, side: int) -> Sockets:
    """Return the sockets on hosts (`side` 0) or on attached parts (`side` 1)."""
    blocks = []
    for index, placement in enumerate(system.placements):
        source = placement.source
        contacts = source.contacts
        is_placed = placement.is_placed[contacts.components]
        is_socket = is_placed[:, side] & ~is_placed[:, 1 - side]
        pairs = contacts.components[is_socket]
        anchors = system.create_anchors(index, pairs[:, side], contacts.positions[is_socket, 0])
        radii = np.linalg.norm(placement.frames[pairs[:, side], 1:], axis=2).min(1)
        normals = contacts.normals[is_socket, 0]
        blocks.append((*anchors, normals, source.component_parts[pairs], radii))
    return Sockets(*map(np.concatenate, zip(*blocks, strict=True)))


def _find_mating_positions(sockets: Sockets, hosts: Sockets, frames: FloatArray) -> FloatArray:
    """Return for each socket the host's corresponding one, if all of its part have one, or NaN."""
    positions = sockets.anchors.compute_positions(frames)
    host_positions = hosts.anchors.compute_positions(frames)
    result = np.full_like(positions, np.nan)
    for pair in set(map(tuple, sockets.parts)):
        own = np.flatnonzero((sockets.parts == pair).all(1))
        other = np.flatnonzero((hosts.parts == pair).all(1))
        if len(own) != len(other):
            continue
        distances = np.linalg.norm(positions[own, None] - host_positions[other], axis=2)
        partners = other[distances.argmin(1)]
        cosines = (sockets.normals[own] * hosts.normals[partners]).sum(1)
        is_parallel = (cosines > MIN_MATING_COSINE) | ~sockets.normals[own].any(1)
        is_one_to_one = len(set(partners)) == len(own)
        if distances.min(1).max() < MAX_MATING_GAP and is_parallel.all() and is_one_to_one:
            result[own] = host_positions[partners]
    return result


def _gather_triangles(
    system: ConstraintSystem, placements: Sequence[Placement], excluded: int, part: int
) -> tuple[FloatArray, IntArray]:
    """Return the (T, 3, 3) corners and (T,) components of `part` outside placement `excluded`."""
    corners: list[FloatArray] = [np.zeros((0, 3, 3))]
    components = [np.zeros(0, int)]
    for index, placement in enumerate(placements):
        source = placement.source
        is_host = placement.is_placed & (source.component_parts == part)
        if index != excluded and is_host.any():
            triangle_components = source.vertex_components.take(source.triangles[:, 0])
            is_selected = is_host.take(triangle_components)
            corners.append(placement.vertices.take(source.triangles.compress(is_selected, 0), 0))
            components.append(triangle_components[is_selected] + system.offsets[index])
    return np.concatenate(corners), np.concatenate(components)


def _move_from_edges(
    positions: FloatArray, normals: FloatArray, radii: FloatArray, corners: FloatArray
) -> FloatArray:
    """Move sockets along their host's surface until a disc of their radius lies on it."""
    first = normalise_vectors(compute_cross_products(normals, np.eye(3)[np.abs(normals).argmin(1)]))
    tangents = np.stack([first, compute_cross_products(normals, first)], 1)
    directions = np.concatenate([tangents, -tangents], 1)
    probes = positions[:, None] + directions * radii.clip(max=MAX_SOCKET_RADIUS)[:, None, None]
    closest = find_closest_points(
        probes.reshape(-1, 3), normals.repeat(4, 0), corners, MAX_SOCKET_GAP
    ).positions
    inward = ((closest.reshape(probes.shape) - probes) * directions).sum(2).clip(max=0)
    return np.asarray(positions + (inward[..., None] * directions).sum(1))


def _find_host_anchors(
    system: ConstraintSystem, frames: FloatArray, sockets: Sockets, max_gap: float
) -> tuple[Anchors, BoolArray]:
    """Return a point on a host for each socket, and the (K,) mask of those that have one."""
    placements = system.apply_frames(frames)
    queries = _find_mating_positions(sockets, _collect_sockets(system, 0), frames)
    is_mated = ~np.isnan(queries[:, 0])
    queries[~is_mated] = sockets.anchors.compute_positions(frames)[~is_mated]
    owners = system.offsets.searchsorted(sockets.components, "right") - 1
    hosts = np.zeros(len(queries), int)
    is_found = np.zeros(len(queries), bool)
    for owner, part in set(zip(owners, sockets.parts[:, 0], strict=True)):
        rows = (owners == owner) & (sockets.parts[:, 0] == part)
        corners, components = _gather_triangles(system, placements, owner, part)
        if not len(corners):
            continue
        if (free := rows & ~is_mated).any():
            normals = sockets.normals[free]
            queries[free] = _move_from_edges(queries[free], normals, sockets.radii[free], corners)
        closest = find_closest_points(queries[rows], sockets.normals[rows], corners, max_gap)
        queries[rows] = closest.positions
        hosts[rows] = components[closest.triangles]
        is_found[rows] = np.isfinite(closest.distances)
    half_axes = frames[hosts, 1:].transpose(0, 2, 1)
    local = np.linalg.solve(half_axes, (queries - frames[hosts, 0])[..., None])[..., 0]
    return Anchors(hosts, np.column_stack([np.ones(len(local)), local])), is_found


def _find_open_sockets(sockets: Sockets, gaps: FloatArray) -> BoolArray:
    """Return the (K,) mask of the sockets whose (K, 3) `gaps` from their host would be visible."""
    lengths = np.linalg.norm(gaps, axis=1)
    heights = np.where(sockets.normals.any(1), (gaps * sockets.normals).sum(1), lengths)
    is_open = np.abs(heights) > MAX_RESIDUAL_GAP
    # A long contact may be open in places, if most of it is closed.
    keys = sockets.components * (sockets.parts.max() + 1) + sockets.parts[:, 0]
    open_fractions = np.bincount(keys, is_open) / np.bincount(keys).clip(1)
    return np.asarray((open_fractions[keys] > MAX_OPEN_FRACTION) | (lengths > MAX_SLIDING_GAP))


def join_placements(
    placements: Sequence[Placement], first_movable: int = 0, max_gap: float = MAX_SOCKET_GAP
) -> JoinResult:
    """Move the placements from `first_movable` on, so that all touch and stand on the floor."""
    system = ConstraintSystem(placements, first_movable)
    joints = _collect_inner_joints(system)
    frames = system.solve_frames(joints)
    sockets = _collect_sockets(system, 1)
    # Sockets between fixed placements were joined before.
    first_component = system.offsets[first_movable]
    is_open = np.zeros(len(sockets.components), bool)
    if len(is_open):
        hosts, is_found = _find_host_anchors(system, frames, sockets, max_gap)
        found = [side.select_rows(is_found) for side in (sockets.anchors, hosts)]
        joints = (
            concatenate_anchors([joints[0], found[0]]),
            concatenate_anchors([joints[1], found[1]]),
        )
        frames = system.solve_frames(joints)
        gaps = sockets.anchors.compute_positions(frames) - hosts.compute_positions(frames)
        is_open = ~is_found | _find_open_sockets(sockets, gaps)
        is_open &= ~is_found | (np.maximum(sockets.components, hosts.components) >= first_component)
    failed_pairs = set(map(tuple, sockets.parts[is_open].tolist()))

    edges = np.column_stack([anchors.components for anchors in joints])
    groups = number_graph_components(len(frames), edges)[system.is_placed]
    if not failed_pairs and np.ptp(groups):
        parts = np.concatenate([item.source.component_parts[item.is_placed] for item in placements])
        main_group = np.bincount(groups).argmax()
        host = int(parts[groups == main_group][0])
        failed_pairs = {(host, int(part)) for part in parts[groups != main_group]}
    return JoinResult(system.apply_frames(frames), failed_pairs)
