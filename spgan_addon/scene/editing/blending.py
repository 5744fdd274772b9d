"""New shapes that combine several: compositions, morphs and interpolation grids."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
from bpy.types import Object

from ...core.animation.interpolation import build_growing_regions, interpolate_part
from ...core.common.errors import SpganError
from ...core.common.steps import scale_progress
from ...core.edits.layer_edits import add_offset_layer
from ...core.recipe import NO_SEED, Recipe
from ..accessors import get_mesh, get_scene
from ..adapters import layout, selection
from ..names import MATCHED_MESH, get_display_name, has_property
from ..shapes import creation, keying
from ..shapes.base import check_key_count
from ..shapes.point_shape import PointShape
from ..surfaces import lifecycle
from . import parts

logger = logging.getLogger(__name__)

# The progress at which the points are complete. Building the meshes takes the rest.
COMPOSED_POINTS_PROGRESS = 0.7
KEYED_POINTS_PROGRESS = 0.1


def _add_in_front(
    source: PointShape, recipes: Sequence[Recipe], suffix: str, column_count: int
) -> list[Object]:
    name = f"{get_display_name(source.obj)} {suffix}"
    added = creation.add_shape_copies(source, recipes, name)
    layout.arrange_in_front(added, source.obj, column_count)
    return added


def _select_meshed_copies(
    source: PointShape, copies: Sequence[Object], start_progress: float = 0
) -> Iterator[float]:
    steps = lifecycle.add_surfaces_to_copies(source.obj, copies)
    yield from scale_progress(steps, start_progress, 1)
    selection.select_only(copies)


def _build_equivalent_recipes(template: PointShape, objects: Sequence[Object]) -> list[Recipe]:
    """Return the recipes that make a copy of `template` look like each of `objects`."""
    template_offsets = template.compute_point_offsets()
    return [
        add_offset_layer(
            shape.recipe,
            shape.compute_point_offsets() - template_offsets,
            f"Hand Edits of {get_display_name(shape.obj)}",
        )
        for shape in parts.require_same_model(template, objects)
    ]


def compose_shapes(shape: PointShape, donors: Sequence[Object], adaptive: bool) -> Iterator[float]:
    """Add a copy of `shape` with the selected points of `donors`. Yields the completed fraction."""
    selection.enter_object_mode()
    recipe = shape.recipe
    donor_shapes = parts.require_same_model(shape, sorted(donors, key=lambda obj: obj.name))
    for count, donor in enumerate(donor_shapes, 1):
        if (weights := donor.read_selection_weights()).any():
            recipe = parts.take_part_from_shape(shape, recipe, weights, donor, adaptive)
        yield COMPOSED_POINTS_PROGRESS * count / len(donors)
    if len(recipe.layers) == len(shape.recipe.layers):
        raise SpganError("the selection is empty on the other shapes; select a part on each")
    copies = _add_in_front(shape, [recipe], "composed", 1)
    yield from _select_meshed_copies(shape, copies, COMPOSED_POINTS_PROGRESS)


def _assign_matched_mesh(morph: Object, objects: Sequence[Object]) -> None:
    """Give `morph` the mesh that the first match among the point shapes `objects` keeps."""
    matches = [obj for obj in objects if has_property(get_mesh(obj), MATCHED_MESH)]
    matches = [obj for obj in matches if PointShape(obj).recipe.base.seed == NO_SEED]
    meshes = [get_mesh(obj)[MATCHED_MESH] for obj in matches]
    if meshes:
        get_mesh(morph)[MATCHED_MESH] = meshes[0]
    if len(set(meshes)) > 1:
        name = get_display_name(matches[0])
        logger.warning("a morph keeps one matched mesh, so all matches show that of '%s'", name)


def add_morph(
    first: PointShape, others: Sequence[Object], frame_step: int, loop: bool
) -> Iterator[float]:
    """Add a shape that is keyed through `first` and `others`, `frame_step` frames apart.

    Yields the completed fraction. After an error, the caller removes the added datablocks.
    """
    check_key_count(1 + len(others))
    selection.enter_object_mode()
    objects = layout.order_by_nearest_neighbour(first.obj, others)
    recipes = _build_equivalent_recipes(first, objects)
    start = get_scene().frame_current
    frames = [start + index * frame_step for index in range(len(recipes))]
    (obj,) = _add_in_front(first, recipes[:1], "morph", 1)
    _assign_matched_mesh(obj, objects)
    yield KEYED_POINTS_PROGRESS / 2
    keying.key_sequence(PointShape(obj), recipes, frames)
    yield KEYED_POINTS_PROGRESS
    if loop:
        keying.close_loop(PointShape(obj), frame_step)
    yield from _select_meshed_copies(first, [obj], KEYED_POINTS_PROGRESS)


def add_interpolation_grid(
    start: PointShape, end: Object, mode: str, column_count: int, row_count: int, adaptive: bool
) -> Iterator[float]:
    """Lay out the steps from `start` to the object `end`, and yield the completed fraction.

    `mode` is SHAPE for the whole shape, PART for the selection, or GROWING for `row_count` regions
    that grow from the selection.
    """
    selection.enter_object_mode()
    (end_recipe,) = _build_equivalent_recipes(start, [end])
    if mode == "GROWING":
        regions = build_growing_regions(
            start.model, start.recipe, start.read_selection_weights(), row_count
        )
    else:
        regions = [
            start.read_region() if mode == "PART" else np.ones(start.point_count, np.float32)
        ]
    recipes = [
        interpolate_part(start.model, start.recipe, end_recipe, region, weight, adaptive)
        for region in regions
        for weight in np.linspace(0, 1, column_count).tolist()
    ]
    copies = _add_in_front(start, recipes, "blend", column_count)
    yield from _select_meshed_copies(start, copies)
