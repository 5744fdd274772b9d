"""Choosing the kind of a part, which includes adding and removing it."""

from collections.abc import Container

import numpy as np

from ..assembly.fitting import count_detached_placements
from ..assembly.library import PartLibrary
from ..assembly.recipe_fitting import fit_recipe
from ..assembly.tags import list_part_kinds, list_source_kinds
from ..common.errors import SpganError
from ..edits.layer_edits import append_layers
from ..models.point_model import PointModel
from ..recipe import ABSENT_KIND, ANY_KIND, PartEdit, PartLayer, Recipe
from .point_offsets import has_same_part, update_point_offsets


def get_part_kinds(library: PartLibrary, model: PointModel, recipe: Recipe) -> dict[str, str]:
    """Return by name the kind that each part of `library` has in the mesh of `recipe`."""
    sources = fit_recipe(library, model, recipe).part_sources
    return {
        name: list_source_kinds(library, part)[sources[part]] if part in sources else ABSENT_KIND
        for part, name in enumerate(library.part_names)
    }


def append_part_edits(
    model: PointModel, recipe: Recipe, name: str, edits: tuple[PartEdit, ...]
) -> Recipe:
    """Append a layer with `edits`. Its points do not move until `update_point_offsets`."""
    weights = np.ones(len(model.sphere), np.float32)
    latent = recipe.base.latent
    layer = PartLayer(0, name, weights, latent, latent, is_offset=True, part_edits=edits)
    return append_layers(recipe, [layer])


def _check_kind(library: PartLibrary, model: PointModel, part: str, kind: str) -> None:
    kinds = list_part_kinds(library)
    if part not in kinds:
        names = ", ".join(kinds) or "none"
        raise SpganError(f"'{model.name}' has no part '{part}' with kinds; such parts are: {names}")
    if kind not in (*kinds[part], ANY_KIND):
        names = ", ".join(kinds[part])
        raise SpganError(f"'{part}' of '{model.name}' has no kind '{kind}'; its kinds are: {names}")


def _remove_superseded_layer(
    library: PartLibrary, model: PointModel, recipe: Recipe, part: str, keyed_ids: Container[int]
) -> Recipe:
    """Remove the last layer that chose a kind of `part`, unless another part depends on it."""
    for index, layer in reversed(list(enumerate(recipe.layers))):
        edits = layer.part_edits or ()
        if [(edit.part, edit.pin) for edit in edits] != [(part, None)]:
            continue
        if layer.id in keyed_ids or layer.effective_influence != 1:
            break
        remainder = recipe.replace_layer(index, None)
        if layer is recipe.layers[-1]:
            return remainder
        remainder = update_point_offsets(library, model, remainder, keyed_ids)
        shapes = [fit_recipe(library, model, item).shape for item in (recipe, remainder)]
        others = (other for other, name in enumerate(library.part_names) if name != part)
        if all(has_same_part(shapes[0], shapes[1], other) for other in others):
            return remainder
        break
    return recipe


def set_part_kind(
    library: PartLibrary,
    model: PointModel,
    recipe: Recipe,
    part: str,
    kind: str,
    keyed_layer_ids: Container[int] = (),
    role: str = "",
) -> Recipe:
    """Return `recipe` with a top layer that gives `part` the `kind`, also under later seeds.

    Args:
        library: The parts of the shape's mesh.
        model: The model of `recipe`.
        recipe: The shape. It is returned unchanged if `part` already has `kind`.
        part: A key of `list_part_kinds`.
        kind: One of its kinds. "none" removes the part, and "any" adds the one that fits best.
        keyed_layer_ids: Layers that are never replaced or changed.
        role: The main material role of the part. By default it takes those of the shape.
    """
    _check_kind(library, model, part, kind)
    current_kind = get_part_kinds(library, model, recipe)[part]
    if not role and (current_kind == kind or (kind == ANY_KIND and current_kind != ABSENT_KIND)):
        return recipe
    recipe = _remove_superseded_layer(library, model, recipe, part, keyed_layer_ids)
    if not role and get_part_kinds(library, model, recipe)[part] == kind:
        return recipe
    below = fit_recipe(library, model, recipe)
    lower_ids = {layer.id for layer in recipe.layers}
    name = f"{part.capitalize()}: {kind}"
    recipe = append_part_edits(model, recipe, name, (PartEdit(part, kind, role=role),))
    recipe = update_point_offsets(library, model, recipe, lower_ids)
    fitted = fit_recipe(library, model, recipe)
    if kind == ABSENT_KIND and library.part_names.index(part) in fitted.part_sources:
        raise SpganError(f"'{part}' cannot be removed, since all other parts are attached to it")
    detached_count = count_detached_placements(fitted.shape.placements)
    if detached_count and detached_count > count_detached_placements(below.shape.placements):
        raise SpganError(f"with '{part}' of the kind '{kind}', this shape's parts would not touch")
    return recipe
