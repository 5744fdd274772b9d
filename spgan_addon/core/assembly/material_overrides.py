"""Replacing the main material role of a mesh or of one of its parts."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..common.array_types import BoolArray, FloatArray
from ..common.colour_names import split_coloured_role
from ..geometry.asset_mesh import AssetMesh
from ..geometry.shading import compute_area_vectors
from ..palettes import MATERIAL_ROLES, UPHOLSTERY_ROLES, MaterialOverride

WOOD_ROLES = ("wood", "dark_wood")
# Factors on a role's area. Undersides and trim are large, but are not seen as a shape's colour.
VISIBILITY_WEIGHTS = {
    **dict.fromkeys(("light", "signal_light", "rubber"), 0.01),
    **dict.fromkeys(("plastic", "dark_metal", "metal", "bark", "tinted_glass"), 0.3),
    **dict.fromkeys(UPHOLSTERY_ROLES, 2.0),
}
OTHER_GROUP_WEIGHT = 1e-6
# On a mesh with none of these parts, such as a vase, "linen" is only a matt finish.
COVERED_PARTS = ("seat", "bedding", "shade")
# A matching shape takes over a role within each of these groups.
MATCHED_ROLE_GROUPS = (
    (*WOOD_ROLES, "paint", "white_paint"),
    ("metal", "dark_metal", "brass"),
    UPHOLSTERY_ROLES,
)
# The role that takes a colour, for the roles whose own finish does not.
PAINTED_ROLES = {
    **dict.fromkeys((*WOOD_ROLES, "white_paint", "accent_paint", "dark_metal", "metal"), "paint"),
    "brass": "paint",
    "accent_fabric": "fabric",
}


def _get_plain_role(role: str) -> str:
    return role if role in MATERIAL_ROLES else split_coloured_role(role)[1]


def _compute_role_weight(role: str, new_role: str) -> float:
    """Return how strongly `new_role`, or a colour if that is "", prefers to replace `role`."""
    weight = VISIBILITY_WEIGHTS.get(role, 1.0)
    if new_role and (role in UPHOLSTERY_ROLES) != (new_role in UPHOLSTERY_ROLES):
        return weight * OTHER_GROUP_WEIGHT
    return weight


def _measure_role_areas(mesh: AssetMesh, part: str) -> tuple[BoolArray, FloatArray]:
    """Return the (F,) mask of the faces of `part`, or of all for "", and each role's area in it."""
    face_parts = np.array(mesh.part_names)[mesh.vertex_parts[mesh.faces[:, 0]]]
    is_in_part = (face_parts == part) | (not part)
    face_areas = np.linalg.norm(compute_area_vectors(mesh.vertices, mesh.faces), axis=1)
    role_count = len(mesh.material_roles)
    return is_in_part, np.bincount(mesh.face_materials, face_areas * is_in_part, role_count)


def _apply_override(mesh: AssetMesh, override: MaterialOverride) -> AssetMesh:
    is_in_scope, areas = _measure_role_areas(mesh, override.part)
    if not is_in_scope.any():
        return mesh
    plain_roles = [_get_plain_role(role) for role in mesh.material_roles]
    has_covers = override.role in UPHOLSTERY_ROLES or set(COVERED_PARTS) & set(mesh.part_names)
    weights = [
        _compute_role_weight(role, override.role if has_covers else "") for role in plain_roles
    ]
    main_index = np.argmax(areas * weights)
    main_role = plain_roles[main_index]
    is_replaced = np.arange(len(plain_roles)) == main_index
    if main_role in WOOD_ROLES or override.role in WOOD_ROLES:
        is_replaced |= np.isin(plain_roles, WOOD_ROLES)
    role = override.role or PAINTED_ROLES.get(main_role, main_role)
    if override.colour:
        # A role of the user's own assets has no finish that a colour could be applied to.
        role = f"{override.colour}_{role if role in MATERIAL_ROLES else 'paint'}"
    roles = tuple(dict.fromkeys((*mesh.material_roles, role)))
    indices = np.where(
        is_in_scope & is_replaced[mesh.face_materials], roles.index(role), mesh.face_materials
    )
    used_indices, face_materials = np.unique(indices, return_inverse=True)
    return replace(
        mesh,
        face_materials=face_materials.astype(np.int32),
        material_roles=tuple(roles[index] for index in used_indices),
    )


def apply_material_overrides(mesh: AssetMesh, overrides: Iterable[MaterialOverride]) -> AssetMesh:
    """Return `mesh` after each of `overrides`, in order. One for an absent part has no effect."""
    for override in overrides:
        mesh = _apply_override(mesh, override)
    return mesh


def list_matching_overrides(mesh: AssetMesh, reference: AssetMesh) -> list[MaterialOverride]:
    """Return overrides that give each part of `mesh` the wood, metal or cover of `reference`."""
    reference_areas = _measure_role_areas(reference, "")[1]
    roles_by_area = [reference.material_roles[index] for index in np.argsort(-reference_areas)]
    overrides = []
    for part in mesh.part_names:
        areas = _measure_role_areas(mesh, part)[1]
        own_roles = [mesh.material_roles[index] for index in np.argsort(-areas) if areas[index]]
        # An override replaces the main cover or the main one of the other roles.
        main_roles = {role in UPHOLSTERY_ROLES: role for role in reversed(own_roles)}
        for own_role in main_roles.values():
            group = next((group for group in MATCHED_ROLE_GROUPS if own_role in group), ())
            role = next(
                (role for role in roles_by_area if _get_plain_role(role) in group), own_role
            )
            if role != own_role:
                plain_role = _get_plain_role(role)
                colour = role.removesuffix(plain_role).rstrip("_")
                overrides.append(MaterialOverride(part, plain_role, colour))
    return overrides
