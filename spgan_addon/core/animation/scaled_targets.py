"""Morph targets of a keyed shape that has exact dimensions."""

from collections.abc import Mapping

from ..common.array_types import FloatArray
from ..models.point_model import PointModel
from ..recipe import Recipe
from ..shaping.dimensions import compute_point_scales
from ..shaping.evaluation import compute_unscaled_points
from ..shaping.timeline import Tracks, evaluate_recipe_at
from .morph_targets import Morph, MorphTarget, TentBasis, is_primary_target
from .segments import has_dimensions, list_synchronous_tracks


def apply_dimensions(morph: Morph, model: PointModel, recipe: Recipe, tracks: Tracks) -> Morph:
    """Return `morph` with its computed targets corrected for the dimensions of the base's keys.

    The scale depends on all tracks, which a sum of targets cannot express. The result is exact
    while the tracks with as many keys as the base move with it, or one other track moves alone.
    """
    if not has_dimensions(tracks):
        return morph

    def evaluate_scales(timings: Mapping[int, float]) -> tuple[FloatArray, FloatArray]:
        keyed_recipe = evaluate_recipe_at(recipe, tracks, timings)
        points = compute_unscaled_points(model, keyed_recipe)
        return points, compute_point_scales(points, keyed_recipe.base.dimensions)

    first_scales = evaluate_scales({})[1]

    def compute_correction(timings: Mapping[int, float]) -> FloatArray:
        points, scales = evaluate_scales(timings)
        return (scales - first_scales) * points

    synchronous_ids = list_synchronous_tracks(tracks)
    result = []
    for target in morph.targets:
        points = first_scales * target.points
        if is_primary_target(target):
            points += compute_correction(dict.fromkeys(synchronous_ids, target.basis.peak))
        result.append(target._replace(points=points))
    for track in sorted(tracks.keys() - synchronous_ids):
        key_count = len(tracks[track])
        for index in range(1, key_count):
            basis = TentBasis(track, index - 1, index, index + 1 if index + 1 < key_count else None)
            if (correction := compute_correction({track: index})).any():
                result.append(MorphTarget(correction, basis))
    return morph._replace(targets=result)
