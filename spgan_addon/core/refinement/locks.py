"""Changing the base of a shape, while its locked parts and chosen kinds stay."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from ..assembly.library import PartLibrary
from ..assembly.pinning import create_pin
from ..assembly.point_assembly import compute_fitted_scales
from ..assembly.recipe_fitting import fit_recipe
from ..assembly.resizing import bake_resized_placements
from ..assembly.tags import list_source_kinds
from ..common.errors import SpganError
from ..edits.base_edits import replace_base
from ..edits.part_edits import take_part
from ..models.point_model import PointModel
from ..recipe import ABSENT_KIND, BaseShape, PartEdit, PartLayer, Recipe
from .part_kinds import append_part_edits
from .point_offsets import update_point_offsets

# In metres.
BOUNDS_TOLERANCE = 1e-5


def list_lockable_parts(library: PartLibrary | None, model: PointModel) -> tuple[str, ...]:
    """Return the parts of `library` or, for a shape without one, those that `model` names."""
    return library.part_names if library else tuple(model.file.parts)


def set_part_lock(
    library: PartLibrary | None, model: PointModel, recipe: Recipe, part: str, is_locked: bool
) -> Recipe:
    """Return `recipe` with `part` locked or unlocked. The shape changes only with its next seed."""
    parts = list_lockable_parts(library, model)
    if is_locked and part not in parts:
        names = ", ".join(parts) or "none"
        raise SpganError(f"'{model.name}' has no part '{part}'; its parts are: {names}")
    locked_parts = set(recipe.locked_parts) - {part} | ({part} if is_locked else set())
    return replace(recipe, locked_parts=tuple(sorted(locked_parts)))


def _record_locked_parts(
    library: PartLibrary, model: PointModel, recipe: Recipe
) -> tuple[PartEdit, ...]:
    """Return the edits that restore the locked parts of `recipe`, and the root that they fit."""
    fitted = fit_recipe(library, model, recipe)
    sources = fitted.part_sources
    scales = compute_fitted_scales(model, recipe, fitted)[0]
    placements = bake_resized_placements(fitted.shape.placements, fitted.size, scales)
    dimensions = recipe.base.dimensions
    edits = []
    for part, name in enumerate(library.part_names):
        is_locked = name in recipe.locked_parts
        if part in sources and (is_locked or part == min(sources)):
            pin = create_pin(library, placements, part, sources[part], fitted.size, dimensions)
            kind = list_source_kinds(library, part)[sources[part]]
            edits.append(PartEdit(name, kind, pin, is_locked))
        elif is_locked:
            edits.append(PartEdit(name, ABSENT_KIND))
    # The first root stays the reference, or each seed would depend on all earlier ones.
    previous = (layer.part_edits for layer in recipe.layers if layer.is_lock and layer.part_edits)
    return next((item for item in previous if _has_same_locks(item, edits)), tuple(edits))


def _is_same_lock(first: PartEdit, second: PartEdit) -> bool:
    """Return whether two edits are equal, apart from rounding errors in their pins' bounds."""
    if not (first.pin and second.pin and first.pin.bounds and second.pin.bounds):
        return first == second
    has_same_bounds = np.allclose(first.pin.bounds, second.pin.bounds, atol=BOUNDS_TOLERANCE)
    return has_same_bounds and first == second._replace(
        pin=second.pin._replace(bounds=first.pin.bounds)
    )


def _has_same_locks(first: Sequence[PartEdit], second: Sequence[PartEdit]) -> bool:
    required = [[edit for edit in edits if edit.is_required] for edits in (first, second)]
    return len(required[0]) == len(required[1]) and all(map(_is_same_lock, *required))


def _format_layer_name(parts: Sequence[str]) -> str:
    return f"Locked {', '.join(parts)}"


def _clear_offsets(layer: PartLayer) -> PartLayer:
    return replace(layer, residual=None) if layer.part_edits else layer


def set_base(
    library: PartLibrary | None,
    model: PointModel,
    recipe: Recipe,
    base: BaseShape,
    keyed_layer_ids: Container[int] = (),
) -> Recipe:
    """Return `replace_base(model, recipe, base, keyed_layer_ids)`, with its locked parts restored.

    With a `library`, they keep their exact geometry and materials, and the other parts are fitted
    to them. Without one, their points are grafted on the new base.
    """
    parts = [part for part in list_lockable_parts(library, model) if part in recipe.locked_parts]
    top_layers = recipe.layers[len(recipe.layers) - len(parts) :]
    top_names = [layer.name for layer in top_layers if layer.is_lock and layer.effective_influence]
    if not library and parts and top_names == [_format_layer_name([part]) for part in parts]:
        # Grafting these again from their own donors keeps them from drifting with each seed.
        return replace_base(model, recipe, base, keyed_layer_ids)
    # A keyed lock still shows at its other keys.
    layers = tuple(
        replace(layer, influence=0.0) if layer.is_lock else layer
        for layer in recipe.layers
        if not layer.is_lock or layer.id in keyed_layer_ids
    )
    if library:
        layers = tuple(map(_clear_offsets, layers))
    result = replace_base(model, replace(recipe, layers=layers), base, keyed_layer_ids)
    lower_count = len(result.layers)
    if library and parts:
        edits = _record_locked_parts(library, model, recipe)
        result = append_part_edits(model, result, _format_layer_name(parts), edits)
    elif not library:
        for part in parts:
            result = take_part(model, result, part, recipe, name=_format_layer_name([part]))
    lock_layers = (replace(layer, is_lock=True) for layer in result.layers[lower_count:])
    result = replace(result, layers=(*result.layers[:lower_count], *lock_layers))
    return update_point_offsets(library, model, result) if library else result
