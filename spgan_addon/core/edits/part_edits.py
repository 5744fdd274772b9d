"""Part edits (the paper's sections 5.2 and 5.4). Each takes a recipe and returns a new one.

Modules that need scipy.spatial are imported on use, so that unedited shapes do not load it.
"""

from collections.abc import Container
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..common.array_types import BoolArray, FloatArray
from ..common.blas_threads import limit_blas_threads
from ..common.errors import SpganError
from ..common.limits import MAX_SEED
from ..models.point_model import PointModel
from ..networks.prior import check_seed
from ..recipe import ABSENT_KIND, NO_SEED, PartLayer, Recipe, interpolate_linearly
from ..shaping.evaluation import (
    apply_layer,
    check_recipe_model,
    compute_donor_scale_factor,
    compute_unscaled_points,
    generate_cached_points,
    generate_layer_points,
)
from .layer_edits import append_layers, compute_mean_region_latent

CANDIDATE_COUNT = 10
MAX_GRAFT_ATTEMPTS = 3
# Fractions of the shape's height: the mean displacement that a resampled part should have, and
# the accepted change of the lowest point.
TARGET_DISPLACEMENT_RATIO = 0.11
MAX_FLOOR_SHIFT_RATIO = 0.04
# A shape lacks a named part that has no more points than this.
MAX_ABSENT_PART_POINTS = 8


def resolve_part_weights(model: PointModel, recipe: Recipe, part: ArrayLike | str) -> FloatArray:
    """Convert a part name, an (N,) mask or (N,) weights to validated float32 weights in [0, 1]."""
    if isinstance(part, str):
        if part not in model.file.parts:
            names = ", ".join(model.file.parts) or "none"
            raise SpganError(f"'{model.name}' has no part '{part}'; its parts are: {names}")
        from .segmentation import compute_part_masks

        mask = compute_part_masks(model, recipe)[part]
        # A shape that lacks the part gets the model's default points for it.
        part = mask if mask.sum() > MAX_ABSENT_PART_POINTS else model.file.parts[part]
    weights = np.array(part, np.float32)
    if weights.shape != (len(model.sphere),):
        raise SpganError(f"part must have shape ({len(model.sphere)},), got {weights.shape}")
    invalid_weights = weights[~((weights >= 0) & (weights <= 1))]
    if len(invalid_weights):
        raise SpganError(f"part weights must be from 0 to 1, got {invalid_weights[0]:g}")
    if not weights.any():
        raise SpganError("the selection is empty; select some of the shape's generated points")
    return weights


def _append_new_layer(recipe: Recipe, name: str, weights: FloatArray, adaptive: bool) -> Recipe:
    latent = compute_mean_region_latent(recipe, weights)
    layer = PartLayer(0, name, weights, latent, latent, adaptive=adaptive)
    return append_layers(recipe, [layer])


def add_identity_layer(
    model: PointModel, recipe: Recipe, part: ArrayLike | str, name: str = ""
) -> Recipe:
    """Append a layer on `part` that leaves the shape unchanged until its sliders are moved."""
    return take_part(model, recipe, part, recipe, name=name)


def resample_part(
    model: PointModel,
    recipe: Recipe,
    part: ArrayLike | str,
    seed: int,
    strength: float = 1.0,
    adaptive: bool = False,
    name: str = "",
    keyed_layer_ids: Container[int] = (),
) -> Recipe:
    """Resample a part as the top layer, which replaces the result of an equal earlier call.

    Args:
        model: The model of `recipe`.
        recipe: The shape to change.
        part: A part name, an (N,) mask, or (N,) weights from 0 to 1.
        seed: Selects the donor latent.
        strength: From 0 (the current latent) to 1 (the donor's).
        adaptive: Mix latents per point, as in the paper, instead of grafting.
        name: The layer's name. The default is the part name.
        keyed_layer_ids: Layers that are never replaced.
    """
    weights = resolve_part_weights(model, recipe, part)
    name = name or (part if isinstance(part, str) else "")
    layer = _append_new_layer(recipe, name, weights, adaptive).layers[-1]
    layer = replace(layer, name=name, strength=strength)
    recipe = add_resampled_layer(model, recipe, layer, keyed_layer_ids)
    return reseed_layer(model, recipe, -1, seed, strength)


def add_resampled_layer(
    model: PointModel, recipe: Recipe, layer: PartLayer, keyed_layer_ids: Container[int] = ()
) -> Recipe:
    """Put `layer` on top, and remove the resampled layer that it makes redundant, if any.

    That layer has the same region and no greater strength, and the user has not adjusted it.
    """
    outside = layer.weights == 0
    for index, previous in reversed(list(enumerate(recipe.layers))):
        if previous.is_offset or not np.array_equal(previous.weights, layer.weights):
            continue
        remainder = recipe.replace_layer(index, None)
        is_redundant = (
            previous.id not in keyed_layer_ids
            and previous.strength <= layer.strength + 1e-6
            and _is_unadjusted(model, previous)
            and (
                (previous.adaptive and layer.adaptive and previous is recipe.layers[-1])
                or np.allclose(
                    compute_unscaled_points(model, remainder)[outside],
                    compute_unscaled_points(model, recipe)[outside],
                    atol=1e-5,
                )
            )
        )
        if is_redundant:
            return append_layers(remainder, [replace(layer, name=previous.name)])
        break
    return append_layers(recipe, [layer])


@lru_cache(maxsize=16)
def _sample_candidate_latents(model: PointModel, seed: int) -> FloatArray:
    """Return the (candidate_count, latent_size) donor latents of `seed`."""
    count = CANDIDATE_COUNT if model.supports_arbitrary_sphere_points else MAX_GRAFT_ATTEMPTS
    seeds = np.random.RandomState(check_seed(seed)).randint(MAX_SEED, size=count)
    return model.sample_latents(seeds)


def _find_donor_latent(model: PointModel, layer: PartLayer) -> FloatArray:
    """Return the candidate of the layer's seed that best explains the layer's latent."""
    candidates = _sample_candidate_latents(model, layer.seed)
    errors = interpolate_linearly(layer.origin, candidates, layer.strength) - layer.latent
    return np.asarray(candidates[np.linalg.norm(errors, axis=1).argmin()])


def _is_unadjusted(model: PointModel, layer: PartLayer) -> bool:
    if layer.seed == NO_SEED or layer.effective_influence != 1:
        return False
    expected = interpolate_linearly(layer.origin, _find_donor_latent(model, layer), layer.strength)
    return np.allclose(layer.latent, expected, atol=1e-4)


def _compute_graft_reference(model: PointModel, below: Recipe, weights: FloatArray) -> FloatArray:
    """Return the (N, 3) points on which a layer with `weights` is grafted.

    Each graft moves some of the region's points into the seam. Layers that the region hides are
    therefore left out, or a part would lose points with every further layer.
    """
    hard_mask = weights == 1
    visible_layers = [layer for layer in below.layers if layer.weights[~hard_mask].any()]
    points = compute_unscaled_points(model, below)
    if len(visible_layers) < len(below.layers):
        uncovered = compute_unscaled_points(model, replace(below, layers=tuple(visible_layers)))
        points[hard_mask] = uncovered[hard_mask]
    return points


def _generate_donor_points(model: PointModel, recipe: Recipe, layer: PartLayer) -> FloatArray:
    """Return the (N, 3) points of the layer's latent, at the size of the base of `recipe`."""
    factor = compute_donor_scale_factor(model, layer.weights, recipe.base.latent, layer.latent)
    return generate_cached_points(model, layer.latent) * factor


def change_strength(
    model: PointModel, recipe: Recipe, index: int, strength: float, keep_seam: bool = False
) -> Recipe:
    """Move a resampled layer along the line to its donor, and keep what its sliders added."""
    layer = recipe.layers[index]
    if layer.seed == NO_SEED:
        raise SpganError(f"layer '{layer.name}' has no seed, so no strength; use its influence")
    if not layer.strength and _is_unadjusted(model, layer):
        return reseed_layer(model, recipe, index, layer.seed, strength, keep_seam)
    step = (strength - layer.strength) * (_find_donor_latent(model, layer) - layer.origin)
    changed = replace(layer, latent=layer.latent + step, strength=strength)
    reference = _compute_graft_reference(model, recipe.truncate_layers(index), layer.weights)
    donor = _generate_donor_points(model, recipe, changed)
    previous = None
    if layer.sources is not None and layer.residual is not None:
        previous = generate_layer_points(model, layer, layer.latent) + layer.residual
    changed = _graft_layer(model, changed, donor, reference, previous)
    return recipe.replace_layer(index, replace(changed, seam=layer.seam) if keep_seam else changed)


def _graft_layer(
    model: PointModel,
    layer: PartLayer,
    donor: FloatArray,
    reference: FloatArray,
    previous: FloatArray | None = None,
) -> PartLayer:
    """Graft the layer's region from (N, 3) `donor` on `reference`. Soft masks blend per point.

    With `previous`, the (N, 3) points of a similar graft, each point stays as near to its
    previous position as the new graft allows.
    """
    region = layer.weights > 0
    sources = None
    is_pointwise = layer.adaptive or region.all() or np.array_equal(donor, reference)
    if not is_pointwise and np.median(layer.weights[region]) == 1:
        from .grafting import graft_region, reorder_graft

        graft = graft_region(donor, reference, region)
        donor, indices = graft if previous is None else reorder_graft(graft, previous, region)
        sources = indices.astype(np.int16)
    residual = (donor - generate_layer_points(model, layer, layer.latent)).astype(np.float32)
    return replace(
        layer, seam=donor, residual=residual if residual.any() else None, sources=sources
    )


def _rank_candidate_latents(
    model: PointModel, reference: FloatArray, region: BoolArray, seed: int, scale: float
) -> list[FloatArray]:
    """Return the best donors of `seed`: close to `reference` at the seam, distant in `region`.

    `scale` is the metres per model unit of `reference`.
    """
    from ..exploring import generate_subsampled_shapes
    from .grafting import align_donors, compute_seam_proximity

    latents = _sample_candidate_latents(model, seed)
    if region.all() or len(latents) == MAX_GRAFT_ATTEMPTS:
        return list(latents[:MAX_GRAFT_ATTEMPTS])
    sample_count = len(model.generated_sphere) // len(latents)
    donors, indices = generate_subsampled_shapes(model, latents, sample_count)
    donors = donors * scale
    donors[..., 2] -= donors[..., 2].min(1, keepdims=True)
    seam_weights = compute_seam_proximity(reference, region)[indices] + 1e-6
    region_weights = region[indices] + 1e-6
    donors = align_donors(donors, reference[indices], seam_weights + 0.02)
    distances = np.linalg.norm(donors - reference[indices], axis=-1)
    seam_errors = distances @ seam_weights / seam_weights.sum()
    displacements = distances @ region_weights / region_weights.sum()
    target_displacement = TARGET_DISPLACEMENT_RATIO * np.ptp(reference[:, 2])
    costs = seam_errors + (target_displacement - displacements).clip(0)
    order = np.lexsort((costs, _find_absent_donors(model, reference, region, latents)))
    return list(latents[order[:MAX_GRAFT_ATTEMPTS]])


def _find_absent_donors(
    model: PointModel, reference: FloatArray, region: BoolArray, latents: FloatArray
) -> BoolArray:
    """Return the (S,) mask of the `latents` without the part that `region` is on `reference`."""
    from .segmentation import find_covered_part, find_default_part

    tags = model.predict_tags(latents)
    masks = {name: tags[name] == ABSENT_KIND for name in model.file.parts if name in tags}
    if any(mask.any() for mask in masks.values()):
        name = find_default_part(model, region) or find_covered_part(model, reference, region)
        if name in masks:
            return np.asarray(masks[name])
    return np.zeros(len(latents), bool)


@limit_blas_threads()
def reseed_layer(
    model: PointModel,
    recipe: Recipe,
    index: int,
    seed: int,
    strength: float | None = None,
    keep_seam: bool = False,
) -> Recipe:
    """Resample layer `index` with the first donor that keeps the shape connected and grounded.

    A `strength` of None keeps the layer's strength. `keep_seam` keeps its seam, as keys require.
    """
    from ..geometry.point_cloud import is_connected

    layer = recipe.layers[index]
    if layer.is_offset:
        raise SpganError(f"layer '{layer.name}' only moves points, and has no seed")
    strength = layer.strength if strength is None else strength
    if not 0 <= strength <= 1:
        raise SpganError(f"strength must be from 0 to 1, got {strength!r}")
    lower_recipe = recipe.truncate_layers(index)
    origin = compute_mean_region_latent(lower_recipe, layer.weights)
    reference = _compute_graft_reference(model, lower_recipe, layer.weights)
    candidates = []
    scale = model.predict_scale(recipe.base.latent)
    for donor in _rank_candidate_latents(model, reference, layer.weights > 0, seed, scale):
        latent = interpolate_linearly(origin, donor, strength)
        candidate = replace(layer, latent=latent, origin=origin, seed=int(seed), strength=strength)
        donor_points = _generate_donor_points(model, recipe, candidate)
        candidate = _graft_layer(model, candidate, donor_points, reference)
        if keep_seam:
            candidate = replace(candidate, seam=layer.seam)
        candidates.append(candidate)
        points = apply_layer(model, replace(candidate, influence=1.0, muted=False), reference)
        floor_shift = abs(points[:, 2].min() - reference[:, 2].min()) / np.ptp(reference[:, 2])
        if floor_shift < MAX_FLOOR_SHIFT_RATIO and is_connected(points):
            return recipe.replace_layer(index, candidate)
        if len(candidates) == 1 and not is_connected(reference):
            break
    return recipe.replace_layer(index, candidates[0])


def take_part(
    model: PointModel,
    recipe: Recipe,
    part: ArrayLike | str,
    source: Recipe,
    adaptive: bool = False,
    name: str = "",
    source_points: FloatArray | None = None,
) -> Recipe:
    """Append a layer that copies a part from another shape of the same model.

    Args:
        model: The model of both recipes.
        recipe: The shape to change.
        part: A part name, an (N,) mask, or (N,) weights from 0 to 1.
        source: The donor shape, including its edits.
        adaptive: Mix latents per point, as in the paper, instead of grafting.
        name: The layer's name.
        source_points: (N, 3) positions in metres that override the points of `source`.
    """
    check_recipe_model(model, source)
    weights = resolve_part_weights(model, recipe, part)
    donor = compute_unscaled_points(model, source) if source_points is None else source_points
    factor = compute_donor_scale_factor(model, weights, recipe.base.latent, source.base.latent)
    donor = donor * factor
    reference = compute_unscaled_points(model, recipe)
    if not np.array_equal(donor, reference):
        reference = _compute_graft_reference(model, recipe, weights)
    result = _append_new_layer(recipe, name, weights, adaptive)
    layer = replace(result.layers[-1], latent=compute_mean_region_latent(source, weights))
    return result.replace_layer(-1, _graft_layer(model, layer, donor, reference))


def assign_layer_region(
    model: PointModel, recipe: Recipe, index: int, part: ArrayLike | str
) -> Recipe:
    """Assign layer `index` to `part`, and graft it again from the same donor."""
    layer = replace(recipe.layers[index], weights=resolve_part_weights(model, recipe, part))
    if layer.sources is not None:
        reference = _compute_graft_reference(model, recipe.truncate_layers(index), layer.weights)
        layer = _graft_layer(model, layer, _generate_donor_points(model, recipe, layer), reference)
    return recipe.replace_layer(index, layer)
