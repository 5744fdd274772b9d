"""Boxes, and the shapes that are parented to them and follow their proportions."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.common.array_types import FloatArray
from ...core.common.errors import SpganError
from ...core.edits import new_recipe
from ...core.edits.box_fitting import refit_base
from ...core.geometry import boxes
from ...core.models.point_model import PointModel
from ...core.models.shape_model import ShapeModel
from ...core.models.voxel_model import VoxelModel
from ...core.recipe import NO_SEED, BaseShape, Recipe
from ...core.shaping.evaluation import points_of
from .. import names
from ..accessors import get_mesh, get_scene, get_view_layer, require_value
from ..display import point_nodes, voxel_nodes
from ..shapes import creation, fingerprints
from ..shapes.point_shape import PointShape, open_point_shape
from ..shapes.voxel_shape import VoxelShape, add_voxel_shape
from ..surfaces import checksums, lifecycle
from ..surfaces.records import read_record
from . import placement

logger = logging.getLogger(__name__)

# The resolution of the log proportions that a point fill is fitted to.
PROPORTION_STEP = 0.01


class FillOrder(NamedTuple):
    """A `box`, and the `seed` and `category` of its next fill. A point model's category is ""."""

    box: Object
    seed: int
    category: str


def add_box(model: ShapeModel, category: str, size: FloatArray | None = None) -> Object:
    """Add a cube empty with its base at the 3D cursor.

    Its (3,) `size` is in metres. None is the typical size of `category`.
    """
    name = model.resolve_category(category) or model.name
    size = model.get_default_size(category) if size is None else size
    size = size * creation.get_units_per_metre()
    box = bpy.data.objects.new(f"{name} box", None)
    box.empty_display_type = "CUBE"
    box.scale = (size / 2).tolist()
    box[names.CATEGORY] = name
    box.location = get_scene().cursor.location
    box.location.z += size[2] / 2
    require_value(bpy.context.collection).objects.link(box)
    return box


def _describe_fill(fill: Object) -> tuple[str, bool]:
    """Return the name of `fill` without a numeric suffix, and whether it is linked with its box."""
    shares_collections = set(fill.users_collection) <= {
        *require_value(fill.parent).users_collection
    }
    suffix_pattern = rf"(\.\d+|{names.SHAPE_NAME_SUFFIX})+$"
    return re.sub(suffix_pattern, "", fill.name), shares_collections


def _is_point_fill_unedited(shape: PointShape) -> bool:
    base = shape.recipe.base
    if base.seed == NO_SEED or shape.recipe.layers or shape.recipe.locked_parts:
        return False
    if not np.array_equal(shape.sphere_indices, np.arange(shape.point_count)):
        return False
    transform, offsets, _ = shape.compute_hand_edits()
    generated_latent = shape.build_recipe_with_seed(base.seed).base.latent
    return (
        np.array_equal(transform, np.eye(4))
        and not offsets.any()
        and np.allclose(base.latent, generated_latent, atol=1e-4)
    )


def _is_replaceable(fill: Object) -> bool:
    """Return whether deleting `fill` would lose nothing but its seed, category and variety."""
    if not fingerprints.matches_fingerprint(fill, _describe_fill(fill)):
        return False
    if names.is_voxel_shape(fill):
        return voxel_nodes.has_only_fields(get_mesh(fill))
    return _is_point_fill_unedited(PointShape(fill))


def _is_edited(surface: Object) -> bool:
    return checksums.is_surface_edited(surface, read_record(surface))


def _can_regenerate(fill: Object, model: ShapeModel) -> bool:
    """Return whether `fill` can show a new shape of `model` without losing the user's changes."""
    if not names.is_voxel_shape(fill) or get_mesh(fill).library or get_mesh(fill).users > 1:
        return False
    shape = VoxelShape(fill)
    return (
        shape.model.hash == model.hash
        and shape.model.file.architecture == model.file.architecture
        and not shape.stored.tracks
        and voxel_nodes.has_only_fields(get_mesh(fill))
    )


def fill_boxes(
    orders: Sequence[FillOrder],
    model: PointModel | VoxelModel,
    variety: float,
    material: Material | None = None,
) -> list[Object]:
    """Fill boxes, and return those that were filled. A fill with the user's changes is kept.

    Args:
        orders: The boxes, with their seeds and categories.
        model: The model of the new shapes.
        variety: From 0 to 2.
        material: The material of new objects, or None for the default.
    """
    get_view_layer().update()
    fills = names.find_fills(order.box for order in orders)
    referenced = fingerprints.find_referenced_objects(fills.values()) if fills else set()
    surfaces = names.group_surfaces_by_shape(set(fills.values()))
    assignments = []
    kept_names = []
    for order in orders:
        box = order.box
        previous = fills.get(box)
        # Refuse a box of invalid size before anything changes.
        placement.compute_box_size(box)
        if previous is not None and (
            any(map(_is_edited, surfaces.get(previous, ())))
            or not (
                _can_regenerate(previous, model)
                or (previous not in referenced and _is_replaceable(previous))
            )
        ):
            kept_names.append(f"'{names.get_display_name(previous)}'")
        else:
            assignments.append(order)
    if kept_names:
        message = f"kept {', '.join(kept_names)}, which may hold your changes"
        message += "; to fill its box anew, delete or unparent it first"
        if not assignments:
            raise SpganError(message)
        logger.warning("%s", message)
    for box, _, name in assignments:
        if not box.library:
            box[names.CATEGORY] = name or box.get(names.CATEGORY, "")
    if isinstance(model, VoxelModel):
        batch_size = model.runner.batch_size
        for start in range(0, len(assignments), batch_size):
            batch = assignments[start : start + batch_size]
            _fill_with_voxels(batch, fills, model, variety, material)
    else:
        for box, seed, _ in assignments:
            recipe = new_recipe(model, seed, variety)
            fill = creation.add_point_shape(model, recipe, material=material)
            _attach_fill(fill, box, fills.get(box))
    return [box for box, _, _ in assignments]


def _fill_with_voxels(
    assignments: Sequence[FillOrder],
    fills: Mapping[Object, Object],
    model: VoxelModel,
    variety: float,
    material: Material | None,
) -> None:
    """Fill each box. The shapes of new objects are generated in one batch."""
    new_bases = {}
    for box, seed, category in assignments:
        previous = fills.get(box)
        size = placement.compute_box_size(box, previous)
        conditioned_latent = model.build_conditioning_vector(
            model.latent(seed, category, variety), category, size
        )
        base = BaseShape(conditioned_latent, seed, variety)
        if previous is not None and _can_regenerate(previous, model):
            VoxelShape(previous).apply_recipe(Recipe(model.name, model.hash, base))
        else:
            new_bases[box] = base
    if new_bases:
        densities = model.generate_batch(np.array([base.latent for base in new_bases.values()]))
        for (box, base), density in zip(new_bases.items(), densities, strict=True):
            _attach_fill(add_voxel_shape(model, base, material, density), box, fills.get(box))


def _attach_fill(fill: Object, box: Object, previous: Object | None) -> None:
    """Make the new `fill` the child of `box`, and give it the surfaces of the `previous` one."""
    creation.link_to_same_collections(fill, box)
    fill.parent = box
    fill[names.FILLS_BOX] = ""
    placement.initialise_placement(fill, previous)
    surfaces = names.find_surfaces(previous) if previous else []
    if previous is not None:
        bpy.data.batch_remove([previous, get_mesh(previous)])
    fit_to_box(fill)
    for surface in surfaces:
        lifecycle.transfer_surface(surface, fill)
    fingerprints.record_fingerprint(fill, _describe_fill(fill))


def fit_to_box(fill: Object, regenerate: bool = True) -> None:
    """Keep `fill` inside its box and, with `regenerate`, adapt it to changed proportions."""
    if fill.library or get_mesh(fill).library or get_mesh(fill).is_editmode:
        return
    if names.is_voxel_shape(fill):
        placement.absorb_external_change(fill, np.eye(4), lambda: np.eye(4))
        placement.place_fill(fill, np.eye(4))
        if regenerate:
            _refit_voxels(VoxelShape(fill))
        return
    shape = open_point_shape(fill)
    if not shape.generated_vertex_mask.any():
        return
    is_unrecorded = not names.has_property(fill, names.PLACEMENT)
    placement.absorb_external_change(
        fill, _compute_rest_frame(shape), lambda: shape.compute_hand_edits().transform
    )
    if is_unrecorded:
        # Release 0.1.0 fitted hand edits into the box too, so its proportions were other ones.
        fill[names.FILLS_BOX] = json.dumps(_compute_proportions(fill).round(2).tolist())
    if regenerate:
        _refit_points(shape)
    placement.place_fill(fill, _compute_rest_frame(shape))
    point_nodes.sync_fixed_bounds(fill, bool(shape.stored.tracks))


def _compute_rest_frame(shape: PointShape) -> FloatArray:
    """Return the frame of the generated points, which hand edits and deletions do not change."""
    rest = shape.read_rest_points()
    is_present = shape.convert_to_points(shape.generated_vertex_mask) > 0
    if not is_present.all():
        rest[~is_present] = points_of(shape.model, shape.stored.recipe)[~is_present]
    return placement.compute_bounds_frame(rest)


def _refit_voxels(shape: VoxelShape) -> None:
    # Objects that share a mesh would each undo the other's proportions.
    if shape.mesh.users > 1 or shape.has_unkeyed_edit_elsewhere():
        return
    recipe = shape.build_recipe_for_size()
    target_cells = shape.model.compute_cell_counts(recipe.base.latent)
    cells = shape.model.compute_cell_counts(shape.recipe.base.latent)
    tolerance = 1 if shape.stored.tracks else 0
    if np.abs(target_cells - cells).max() > tolerance:
        shape.apply_recipe(recipe, persistent=False)


def _compute_proportions(fill: Object) -> FloatArray:
    size = placement.compute_box_size(require_value(fill.parent), fill)
    return boxes.compute_log_proportions(size)


def _refit_points(shape: PointShape) -> None:
    fill = shape.obj
    previous = names.get_fitted_proportions(fill)
    target = _compute_proportions(fill)
    if shape.mesh.users > 1 or shape.stored.tracks:
        return
    # The margin keeps rounding errors from moving a proportion to the next step.
    if previous is not None and np.abs(target - previous).max() < 0.6 * PROPORTION_STEP:
        return
    target = target.round(2)
    recipe = shape.recipe
    base = refit_base(
        shape.model, recipe.base, None if previous is None else np.array(previous), target
    )
    fill[names.FILLS_BOX] = json.dumps(target.tolist())
    shape.apply_recipe(replace(recipe, base=base))
