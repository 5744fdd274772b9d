"""Assembling the mesh of a point shape."""

from dataclasses import replace

import numpy as np

from ..common.array_types import BoolArray, FloatArray
from ..common.blas_threads import limit_blas_threads
from ..geometry.asset_mesh import AssetMesh
from ..models.point_model import PointModel
from ..recipe import NO_SEED, Dimensions, Recipe
from ..shaping.dimensions import compute_axis_scales, compute_point_scales
from ..shaping.evaluation import compute_unscaled_points, points_of
from .hand_edits import (
    add_unexplained_regions,
    displace_mesh,
    remove_deleted_components,
)
from .library import PartLibrary
from .matched_library import MatchedLibrary, apply_matched_materials, is_matched_mesh_whole
from .recipe_fitting import FittedRecipe, fit_recipe
from .resizing import build_resized_mesh
from .result import Assembly, compute_placed_bounds, count_sources
from .user_analysis import close_small_gaps

# The smallest region that is reconstructed, as a fraction of the points. Among points that the
# user has neither moved nor matched, a small region is an error of the generator.
MIN_EDITED_REGION = 0.008
MIN_GENERATED_REGION = 0.15
# Smaller moves, as a fraction of the size, are rounding errors.
MIN_HAND_EDIT = 1e-5


def compute_fitted_scales(
    model: PointModel, recipe: Recipe, fitted: FittedRecipe
) -> tuple[FloatArray, FloatArray]:
    """Return the (3,) factors that give the dimensions of `recipe` to the parts of `fitted`.

    The second result is the (N, 3) points of `fitted` at those dimensions.
    """
    dimensions = recipe.base.dimensions
    if dimensions is None:
        return np.ones(3), fitted.points
    unscaled_points = compute_unscaled_points(model, recipe)
    points = fitted.points * compute_point_scales(unscaled_points, dimensions)
    # These lengths differ from the recipe's only between keys, and under a bend.
    lengths = tuple(np.ptp(points, axis=0))
    dimensions = Dimensions(lengths, tuple(float(weight > 0) for weight in dimensions.weights))
    extents = fitted.size * np.ptp(compute_placed_bounds(fitted.shape.placements), axis=0)
    return compute_axis_scales(extents, dimensions, unscaled_points), points


def _build_fitted_mesh(
    library: PartLibrary, model: PointModel, recipe: Recipe, fitted: FittedRecipe
) -> tuple[AssetMesh, FloatArray]:
    """Return the mesh of `fitted` and its (N, 3) points, both at the dimensions of `recipe`."""
    if (
        recipe.base.dimensions is None
        and isinstance(library, MatchedLibrary)
        and is_matched_mesh_whole(library, fitted.shape, fitted.size)
    ):
        return library.whole_mesh, fitted.points
    scales, points = compute_fitted_scales(model, recipe, fitted)
    return build_resized_mesh(fitted.shape.placements, fitted.size, scales), points


@limit_blas_threads()
def assemble_point_shape(
    library: PartLibrary,
    model: PointModel,
    recipe: Recipe,
    points: FloatArray | None = None,
    present_mask: BoolArray | None = None,
) -> Assembly:
    """Assemble the mesh of `recipe` from the parts of `library`.

    The base and each layer choose their own sources, or use those in `recipe.source_choice`.

    Args:
        library: The parts.
        model: The model of `recipe`.
        recipe: The shape.
        points: Its (N, 3) points in metres with the user's moves. None is `points_of`.
        present_mask: (N,), False for the points that the user deleted.
    """
    fitted = fit_recipe(library, model, recipe)
    mesh, fitted_points = _build_fitted_mesh(library, model, recipe, fitted)
    has_matched_base = isinstance(library, MatchedLibrary) and recipe.base.seed == NO_SEED
    if isinstance(library, MatchedLibrary) and has_matched_base:
        mesh = apply_matched_materials(library, mesh)

    points = points_of(model, recipe) if points is None else points
    if present_mask is None:
        present_mask = np.ones(len(points), bool)
    elif not present_mask.all():
        mesh = remove_deleted_components(mesh, fitted_points, present_mask)
    offsets = np.where(present_mask[:, None], points - fitted_points, 0)
    offsets[np.abs(offsets).max(1) < MIN_HAND_EDIT * fitted.size] = 0
    if offsets.any():
        mesh = displace_mesh(mesh, fitted_points[present_mask], offsets[present_mask])

    # Where a match's points differ from the user's mesh, they are the ones in error.
    is_own_work = offsets.any(1) | (recipe.base.seed == NO_SEED and not has_matched_base)
    if is_own_work.any():
        mesh = add_unexplained_regions(mesh, points, is_own_work & present_mask, MIN_EDITED_REGION)
    elif not (library.is_from_user or has_matched_base):
        mesh = add_unexplained_regions(mesh, points, present_mask, MIN_GENERATED_REGION)
    elif not has_matched_base and recipe.base.dimensions is None:
        mesh = close_small_gaps(mesh)
    choice = replace(fitted.choice, placed_parts=tuple(fitted.part_sources))
    return Assembly(mesh, choice, count_sources(fitted.shape.placements))
