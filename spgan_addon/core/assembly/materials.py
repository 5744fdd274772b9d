"""Giving a part of one source the finishes of the source that it is attached to."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..common.array_types import BoolArray, FloatArray
from .placement import Placement

# The roles of a group are finishes of one kind of material.
ROLE_GROUPS = (
    ("wood", "dark_wood"),
    ("metal", "dark_metal", "brass"),
    ("fabric", "accent_fabric", "leather"),
    ("paint", "accent_paint", "white_paint"),
)
# Wider groups, for a part that the user chooses: a frame, fittings and upholstery.
INTERCHANGEABLE_ROLES = (
    (*ROLE_GROUPS[0], *ROLE_GROUPS[3]),
    ROLE_GROUPS[1],
    (*ROLE_GROUPS[2], "linen"),
)


def _measure_role_areas(placement: Placement, component_mask: BoolArray) -> FloatArray:
    """Return the area that each material role has on the components in `component_mask`."""
    source = placement.source
    areas = source.face_areas * component_mask[source.face_components]
    return np.bincount(placement.face_materials, areas, len(source.mesh.material_roles))


def _find_plain_roles(placement: Placement, host: Placement) -> list[int]:
    """Return the user's materials of both that need neither UVs nor colours of their own."""
    mesh = placement.source.mesh
    if mesh.corner_layers or host.source.mesh.corner_layers:
        return []
    return [
        index
        for index in np.union1d(placement.face_materials, host.face_materials)
        if not getattr(mesh.source_materials.get(mesh.material_roles[index]), "images", None)
    ]


def match_materials(placement: Placement, host: Placement) -> Placement:
    """Replace the main role of each group in each placed part by that of the host's source.

    That is the role of the same part of that source, or else of the whole source.
    """
    source = placement.source
    roles = source.mesh.material_roles
    if source.mesh.is_from_user:
        groups = [_find_plain_roles(placement, host)]
    else:
        groups = [[roles.index(role) for role in group if role in roles] for group in ROLE_GROUPS]
    face_materials = placement.face_materials.copy()
    host_areas = _measure_role_areas(host, np.ones_like(host.is_placed))
    for part in np.unique(source.component_parts[placement.is_placed]):
        is_in_part = source.component_parts == part
        own_areas = _measure_role_areas(placement, is_in_part)
        # The factor makes any area of the same part outweigh the rest of the source.
        areas = host_areas + 1e6 * _measure_role_areas(host, host.source.component_parts == part)
        for group in groups:
            if areas[group].any() and own_areas[group].any():
                is_replaced = placement.face_materials == group[own_areas[group].argmax()]
                is_replaced &= is_in_part[source.face_components]
                face_materials[is_replaced] = group[areas[group].argmax()]
    return replace(placement, face_materials=face_materials)


def adopt_materials(placement: Placement, others: Sequence[Placement]) -> Placement:
    """Replace the main role of each of the `INTERCHANGEABLE_ROLES` by that of the placed `others`.

    The part that `placement` replaces, if `others` have it, takes precedence.
    """
    roles = placement.source.mesh.material_roles
    parts = placement.source.component_parts[placement.is_placed]
    areas = np.zeros(len(roles))
    for other in others:
        is_same_part = np.isin(other.source.component_parts, parts)
        areas += _measure_role_areas(other, other.is_placed)
        areas += 1e6 * _measure_role_areas(other, other.is_placed & is_same_part)
    own_areas = _measure_role_areas(placement, placement.is_placed)
    new_roles = np.arange(len(roles))
    for names in INTERCHANGEABLE_ROLES:
        group = [roles.index(name) for name in names if name in roles]
        if areas[group].any():
            new_roles[group[own_areas[group].argmax()]] = group[areas[group].argmax()]
    return replace(placement, face_materials=new_roles[placement.face_materials])
