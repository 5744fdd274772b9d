"""Giving the fills of several boxes one style, and one wood and metal."""

from collections.abc import Sequence
from dataclasses import replace

from ...core.assembly.material_overrides import list_matching_overrides
from ...core.common.errors import SpganError
from ...core.description.request import STYLE_KEY, ShapeRequest, TagCondition
from ...core.geometry.asset_mesh import AssetMesh, merge_asset_meshes
from ...core.palettes import UPHOLSTERY_ROLES, MaterialOverride

# The paint of these parts does not stand for wood.
UNMATCHED_PARTS = ("shade",)


def resolve_style(text: str, styles: Sequence[str]) -> str:
    """Return the one of `styles` that `text` names, ignoring case and separators, or "" for "".

    Raises:
        SpganError: `text` names none of them.
    """

    def normalise_name(name: str) -> str:
        return "".join(filter(str.isalnum, name.casefold()))

    styles_by_name = {normalise_name(style): style for style in ("", *styles)}
    if normalise_name(text) not in styles_by_name:
        raise SpganError(
            f"there is no style '{text}'; the styles are: {', '.join(styles) or 'none'}"
        )
    return styles_by_name[normalise_name(text)]


def add_style_preference(request: ShapeRequest, style: str) -> ShapeRequest:
    """Return `request` with `style` as a preference, if its subject has styles and it has none."""
    has_own_style = any(condition.key == STYLE_KEY for condition in request.tags)
    if has_own_style or not (style and STYLE_KEY in request.subject.tag_vocabulary):
        return request
    return replace(request, preferred_tags=(TagCondition(STYLE_KEY, (style,)),))


def list_shared_overrides(meshes: Sequence[AssetMesh]) -> list[tuple[MaterialOverride, ...]]:
    """Return for each of `meshes` the overrides that give it their most common wood and metal."""
    if not meshes:
        return []
    reference = merge_asset_meshes(meshes)
    return [
        tuple(
            override
            for override in list_matching_overrides(mesh, reference)
            if override.role not in UPHOLSTERY_ROLES and override.part not in UNMATCHED_PARTS
        )
        for mesh in meshes
    ]
