"""Fitting a recipe's base, and then each of its layers."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from ..common.array_types import FloatArray
from ..common.blas_threads import limit_blas_threads
from ..common.cache import memoise_by_content
from ..edits.segmentation import find_covered_part, find_default_part
from ..geometry.point_cloud import compute_bounds_diagonal
from ..models.point_model import PointModel
from ..recipe import ANY_KIND, NO_SEED, PartEdit, PartLayer, PartSource, Recipe, SourceChoice
from ..shaping.evaluation import apply_layer, compute_unscaled_points
from .layers import FittedShape, fit_base, fit_layer
from .library import PartLibrary
from .matched_library import MatchedLibrary, attach_new_parts, fit_matched_base
from .result import list_placed_parts
from .source_biases import compute_source_biases

# A part edit cannot be blended, so it shows in the mesh from this influence on.
MIN_PART_EDIT_INFLUENCE = 0.5


@dataclass(frozen=True, eq=False)
class FittedRecipe:
    """The parts of a recipe, before its bends and dimensions.

    Attributes:
        shape: The placements, in units of `size`.
        size: The diagonal of the base's points, in metres.
        points: The (N, 3) points that `shape` stands for, in metres.
        choice: The sources that the base and each layer chose.
    """

    shape: FittedShape
    size: float
    points: FloatArray
    choice: SourceChoice

    @property
    def part_sources(self) -> dict[int, int]:
        """The source of each placed part."""
        return self.choice.get_part_sources(list_placed_parts(self.shape.placements))


def _compute_state_key(previous_key: str, *arrays: FloatArray | float | None) -> str:
    """Return a digest of stored values, which unlike generated points are equal on any machine."""
    digest = hashlib.sha256(previous_key.encode())
    for array in arrays:
        digest.update(b"" if array is None else np.asarray(array, np.float32).tobytes())
    return digest.hexdigest()[:16]


def _find_requested_part(
    library: PartLibrary, model: PointModel, below: FittedRecipe, layer: PartLayer
) -> int | None:
    """Return the named part that `layer` covers, if the points or the mesh below it lack that."""
    region = layer.weights > 0
    name = find_default_part(model, region)
    placed_names = {library.part_names[part] for part in list_placed_parts(below.shape.placements)}
    if name is None and model.file.parts.keys() - placed_names:
        name = find_covered_part(model, below.points, region)
        name = None if name in placed_names else name
    return library.part_names.index(name) if name in library.part_names else None


@memoise_by_content(64)
def _fit_part_edits(
    library: PartLibrary,
    below: FittedShape,
    part_sources: tuple[tuple[int, int], ...],
    edits: tuple[PartEdit, ...],
    size: float,
    stored_sources: tuple[PartSource, ...] | None,
) -> FittedShape:
    from .pinning import apply_part_edits

    stored = {part: source for part, source, _ in stored_sources or ()}
    placements, sources = apply_part_edits(
        library, below.placements, dict(part_sources), edits, size, stored, below.points
    )
    entries = tuple(PartSource(part, source, True) for part, source in sorted(sources.items()))
    return FittedShape(placements, entries, below.points)


@memoise_by_content(64)
def _replace_points(shape: FittedShape, points: FloatArray) -> FittedShape:
    """Cached, because the caches of later layers compare shapes by identity."""
    return replace(shape, points=points)


def _append_state(fitted: FittedRecipe, key: str, shape: FittedShape) -> FittedRecipe:
    choice = replace(fitted.choice, sources={**fitted.choice.sources, key: shape.sources})
    return replace(fitted, shape=shape, choice=choice)


def _get_last_key(fitted: FittedRecipe) -> str:
    return list(fitted.choice.sources)[-1]


def edit_fitted_parts(
    library: PartLibrary,
    fitted: FittedRecipe,
    edits: tuple[PartEdit, ...],
    stored_choice: SourceChoice | None,
) -> FittedRecipe:
    """Return `fitted` after `edits`, with the same points. `stored_choice` is the recipe's."""
    key = _compute_state_key(_get_last_key(fitted) + repr(edits))
    part_sources = tuple(fitted.part_sources.items())
    stored_sources = library.get_chosen_sources(stored_choice, key)
    shape = _fit_part_edits(library, fitted.shape, part_sources, edits, fitted.size, stored_sources)
    return _append_state(fitted, key, shape)


def _fit_graft(
    library: PartLibrary, model: PointModel, recipe: Recipe, below: FittedRecipe, layer: PartLayer
) -> FittedRecipe:
    key = _compute_state_key(
        _get_last_key(below),
        layer.latent,
        layer.origin,
        layer.weights,
        layer.residual,
        layer.influence,
    )
    points = apply_layer(model, layer, below.points)
    part = _find_requested_part(library, model, below, layer)
    stored_sources = library.get_chosen_sources(recipe.source_choice, key)
    shape = fit_layer(library, below.shape, points / below.size, stored_sources, part)
    if isinstance(library, MatchedLibrary):
        shape = attach_new_parts(library, below.shape, shape, below.size)
    fitted = _append_state(replace(below, points=points), key, shape)
    is_new_part = (
        layer.seed != NO_SEED and layer.strength * layer.influence >= MIN_PART_EDIT_INFLUENCE
    )
    if part is None or not is_new_part or part in list_placed_parts(shape.placements):
        return fitted
    # Resampling a part that the shape lacks must add one.
    edits = (PartEdit(library.part_names[part], ANY_KIND),)
    return edit_fitted_parts(library, fitted, edits, recipe.source_choice)


@limit_blas_threads()
def fit_recipe(library: PartLibrary, model: PointModel, recipe: Recipe) -> FittedRecipe:
    """Fit parts to the base and layers of `recipe`, with its stored sources where it has them."""
    points = compute_unscaled_points(model, recipe.truncate_layers(0))
    size = float(np.float32(compute_bounds_diagonal(points) or 1))
    key = _compute_state_key(model.hash, recipe.base.latent)
    if isinstance(library, MatchedLibrary) and recipe.base.seed == NO_SEED:
        shape = fit_matched_base(library, points / size, size)
    else:
        stored_sources = library.get_chosen_sources(recipe.source_choice, key)
        biases = compute_source_biases(library, model, recipe.base, size)
        shape = fit_base(library, points / size, stored_sources, biases)
    fitted = FittedRecipe(shape, size, points, SourceChoice(library.hash, {key: shape.sources}))
    for layer in recipe.layers:
        if not layer.effective_influence:
            continue
        if layer.part_edits:
            if layer.effective_influence >= MIN_PART_EDIT_INFLUENCE:
                fitted = edit_fitted_parts(library, fitted, layer.part_edits, recipe.source_choice)
            points = apply_layer(model, layer, fitted.points)
            shape = _replace_points(fitted.shape, points / size)
            fitted = replace(fitted, shape=shape, points=points)
        elif not layer.is_offset:
            fitted = _fit_graft(library, model, recipe, fitted, layer)
    return fitted
