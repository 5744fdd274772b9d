"""Giving a shape the leg style of another, which may be of another model."""

from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from ..assembly.library import PartLibrary
from ..assembly.recipe_fitting import fit_recipe
from ..assembly.replacement import find_main_role
from ..assembly.result import select_parts
from ..assembly.tags import list_part_kinds, list_source_kinds
from ..models.point_model import PointModel
from ..recipe import ABSENT_KIND, Recipe
from .part_kinds import set_part_kind

SUPPORT_PART_NAMES = ("legs", "base")
# Kinds that look alike. A kind is replaced by the first available one of its first group.
SIMILAR_KINDS = (
    ("turned", "cabriole", "claw", "bun", "bracket", "stepped"),
    ("splayed", "tapered", "sawhorses", "tripod"),
    ("straight", "legs", "block", "square"),
    ("panel", "plinth", "block", "two pedestals", "straight", "square"),
    ("sled", "frame", "metal frame", "bent tube", "cantilever", "square"),
    ("pedestal", "star", "wheels", "lifting columns", "disc", "domed", "plinth", "block"),
    ("crossed", "folding", "trestle", "trestles", "splayed", "tripod"),
)
# A desk's pedestal is a stack of drawers, and not the column of a chair or a table.
_QUALIFIED_KINDS = {("base", "pedestal"): "two pedestals"}


class LegStyle(NamedTuple):
    """The `kind` of a shape's legs, the `style` tag of their source, and their main `role`."""

    kind: str
    style: str
    role: str


def find_support_part(library: PartLibrary) -> str | None:
    """Return the name of the part that the shapes of `library` stand on, if it has kinds."""
    return next((name for name in SUPPORT_PART_NAMES if name in list_part_kinds(library)), None)


def _normalise_kind(part: str, kind: str) -> str:
    return _QUALIFIED_KINDS.get((part, kind), kind.removesuffix(" legs").removesuffix(" feet"))


def get_leg_style(library: PartLibrary, model: PointModel, recipe: Recipe) -> LegStyle | None:
    """Return the style of the legs or the base in the mesh of `recipe`, or None without those."""
    name = find_support_part(library)
    if name is None:
        return None
    part = library.part_names.index(name)
    fitted = fit_recipe(library, model, recipe)
    if (source := fitted.part_sources.get(part)) is None:
        return None
    return LegStyle(
        _normalise_kind(name, list_source_kinds(library, part)[source]),
        library.records[source].tags.get("style", ""),
        library.material_roles[find_main_role(select_parts(fitted.shape.placements, [part])[0])],
    )


def list_similar_kinds(library: PartLibrary, part: str, style: LegStyle) -> list[str]:
    """Return the kinds of `part` that look like the kind of `style`, the nearest first."""
    kinds = {_normalise_kind(part, kind): kind for kind in list_part_kinds(library)[part]}
    similar_kinds = (kind for group in SIMILAR_KINDS if style.kind in group for kind in group)
    return [kinds[kind] for kind in dict.fromkeys((style.kind, *similar_kinds)) if kind in kinds]


def find_similar_kind(library: PartLibrary, part: str, style: LegStyle) -> str | None:
    """Return the kind of `part` that is nearest to `style`, or None if none is related."""
    if similar_kinds := list_similar_kinds(library, part, style):
        return similar_kinds[0]
    source_kinds = list_source_kinds(library, library.part_names.index(part))
    counts = Counter(
        kind
        for kind, record in zip(source_kinds, library.records, strict=True)
        if kind != ABSENT_KIND and record.tags.get("style") == style.style
    )
    return counts.most_common(1)[0][0] if counts else None


def apply_leg_style(
    library: PartLibrary,
    model: PointModel,
    recipe: Recipe,
    style: LegStyle,
    keyed_layer_ids: Container[int] = (),
) -> Recipe:
    """Return `recipe` with legs like `style`. It is unchanged if they are absent or locked."""
    part = find_support_part(library)
    if part is None or part in recipe.locked_parts:
        return recipe
    kind = find_similar_kind(library, part, style)
    own_style = get_leg_style(library, model, recipe)
    if kind is None or own_style is None:
        return recipe
    if (own_style.kind, own_style.role) == (_normalise_kind(part, kind), style.role):
        return recipe
    return set_part_kind(library, model, recipe, part, kind, keyed_layer_ids, style.role)
