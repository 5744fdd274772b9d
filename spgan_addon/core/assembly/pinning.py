"""Recording the placement of parts, and fitting another shape's remaining parts to them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..common.array_types import FloatArray
from ..recipe import ABSENT_KIND, ANY_KIND, Dimensions, PartEdit, PartPin
from .bending import RecordedBend
from .fitting import FORCED_SOCKET_GAP
from .library import PartLibrary
from .materials import match_materials
from .mounting import compute_root_map, list_host_parts, map_part
from .pinned_bounds import resize_around_pinned_parts
from .placement import Placement
from .replacement import (
    OPEN_SOCKET_COST,
    PartReplacer,
    assign_main_role,
    attach_part,
    join_new_part,
    place_source,
)
from .result import compute_placed_bounds, list_placed_parts, select_parts
from .tags import list_source_kinds

FRAME_DECIMALS = 6


def create_pin(
    library: PartLibrary,
    placements: Sequence[Placement],
    part: int,
    source: int,
    size: float,
    dimensions: Dimensions | None = None,
) -> PartPin:
    """Record `part` of `placements`, which are in units of `size` metres and use `source`.

    `dimensions` are those that `placements` already have.
    """
    placement = select_parts(placements, [part])[0]
    is_own_face = placement.is_placed[placement.source.face_components]
    roles = np.arange(len(library.material_roles))
    original_roles = placement.source.mesh.face_materials
    roles[original_roles[is_own_face]] = placement.face_materials[is_own_face]
    frames = (size * placement.frames[placement.is_placed]).round(FRAME_DECIMALS)
    pin = PartPin(library.hash, source, tuple(frames.ravel().tolist()), tuple(roles.tolist()))
    if dimensions:
        bounds = size * compute_placed_bounds(placements) * (np.array(dimensions.weights) > 0)
        pin = pin._replace(bounds=tuple(bounds.ravel().tolist()))
    if placement.bend:
        offsets = (placement.bend.vertices - placement.source.mesh.vertices)[placement.vertex_mask]
        pin = pin._replace(offsets=offsets.astype("<f4").tobytes() if offsets.any() else None)
    return pin


def restore_pin(library: PartLibrary, pin: PartPin, part: int, size: float) -> Placement | None:
    """Return the placement of `pin` in units of `size` metres, or None if `library` lacks it."""
    if pin.library_hash != library.hash or not 0 <= pin.source < len(library.records):
        return None
    source = library.get_source(pin.source)
    is_placed = source.component_parts == part
    roles = np.array(pin.roles, int)
    role_count = len(library.material_roles)
    if not is_placed.any() or len(pin.frames) != 12 * is_placed.sum() or len(roles) != role_count:
        return None
    placement = place_source(source, size)
    frames = placement.frames.copy()
    frames[is_placed] = np.reshape(pin.frames, (-1, 4, 3)) / size
    face_materials = (roles % role_count)[source.mesh.face_materials]
    placement = replace(
        placement, is_placed=is_placed, face_materials=face_materials, frames=frames, bend=None
    )
    if pin.offsets is None:
        return placement
    offsets = np.frombuffer(pin.offsets, "<f4")
    if len(offsets) != 3 * placement.vertex_mask.sum() or not np.isfinite(offsets).all():
        return None
    vertices = source.mesh.vertices.astype(float)
    vertices[placement.vertex_mask] += offsets.reshape(-1, 3)
    return replace(placement, bend=RecordedBend(source, vertices))


def fit_to_pinned_parts(
    library: PartLibrary,
    placements: Sequence[Placement],
    part_sources: Mapping[int, int],
    pinned: Sequence[Placement],
    previous_root: Placement,
    previous_root_source: int,
    size: float,
) -> tuple[list[Placement], dict[int, int]]:
    """Mount the parts of `placements` on the `pinned` ones, which replace theirs and do not move.

    A part that does not meet the others is replaced by another of its kind. One that a pinned
    part is attached to is added if `placements` lack it.

    Args:
        library: The parts.
        placements: A fitted shape, in units of `size` metres.
        part_sources: The index in `library` of the source of each of its parts.
        pinned: The placements that stay.
        previous_root: The root of the shape that they are from. It is used if the new root
            does not meet them.
        previous_root_source: The index of its source.
        size: Metres per unit.

    Returns:
        The placements of the new shape, and the sources of the replaced parts.
    """
    pinned_parts = list_placed_parts(pinned)
    remaining_parts = list_placed_parts(placements) - pinned_parts
    root = min(list_placed_parts([previous_root]))
    result = list(pinned)
    new_sources = {}
    placements = [match_materials(item, pinned[0]) for item in placements]
    if root in remaining_parts:
        root_map = compute_root_map(placements, [previous_root, *pinned], root, pinned_parts)
        new = map_part(placements, root, root_map)
        result, cost = join_new_part(pinned, new, FORCED_SOCKET_GAP)
        if cost >= OPEN_SOCKET_COST:
            result = [*pinned, previous_root]
            new_sources[root] = previous_root_source
    hosts = {host for part in pinned_parts for host in list_host_parts(pinned, part)}
    for part in sorted((remaining_parts | hosts) - pinned_parts - {root}):
        mounted = result
        kind = ANY_KIND
        cost = OPEN_SOCKET_COST
        if part in remaining_parts:
            mounted, cost = attach_part(placements, result, part, can_lift=False)
        if part in part_sources:
            kind = list_source_kinds(library, part)[part_sources[part]]
        if cost >= OPEN_SOCKET_COST:
            replacer = PartReplacer(library, result, part_sources, size, can_lift=False)
            if attempt := replacer.fit_kind(part, kind):
                mounted = attempt.placements
                new_sources[part] = attempt.source
        result = mounted
    return result, new_sources


def apply_part_edits(
    library: PartLibrary,
    placements: Sequence[Placement],
    part_sources: Mapping[int, int],
    edits: Sequence[PartEdit],
    size: float,
    stored_sources: Mapping[int, int],
    points: FloatArray,
) -> tuple[list[Placement], dict[int, int]]:
    """Return `placements` after `edits`, and the sources of the parts that those replace.

    A part whose pin is not in `library` gets another of its kind. An edit of a part or a kind that
    `library` lacks has no effect. `stored_sources` are the sources of an earlier result, and
    `points` are the (N, 3) points of `placements`. Pins with bounds give those to the result. The
    other arguments are those of `fit_to_pinned_parts`.
    """
    edits_by_part = {
        library.part_names.index(edit.part): edit
        for edit in edits
        if edit.part in library.part_names
    }
    pins = {part: edit.pin for part, edit in edits_by_part.items() if edit.pin}
    restored = {part: restore_pin(library, pin, part, size) for part, pin in pins.items()}
    pinned = {part: item for part, item in restored.items() if item}
    result = list(placements)
    new_sources = {part: pins[part].source for part in pinned if edits_by_part[part].is_required}
    pinned_parts = list(new_sources)
    root = min(list_placed_parts(placements))
    if new_sources and root in pinned:
        required = [pinned[part] for part in new_sources]
        result, replaced_sources = fit_to_pinned_parts(
            library, placements, part_sources, required, pinned[root], pins[root].source, size
        )
        new_sources |= replaced_sources
    else:
        new_sources = {}
        pinned_parts = []
    for part, edit in edits_by_part.items():
        if part in new_sources or not edit.is_required:
            continue
        replacer = PartReplacer(library, result, {**part_sources, **new_sources}, size)
        if edit.kind == ABSENT_KIND:
            result = replacer.remove_part(part)
        elif attempt := replacer.fit_kind(part, edit.kind, stored_sources.get(part)):
            result = attempt.placements
            new_sources[part] = attempt.source
            if edit.role in library.material_roles:
                result = assign_main_role(result, part, library.material_roles.index(edit.role))
    if pinned_parts and pins[root].bounds:
        bounds = np.reshape(pins[root].bounds, (2, 3)) / size
        result = resize_around_pinned_parts(result, pinned_parts, bounds, points)
    return result, new_sources
