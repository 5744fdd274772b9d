"""Adding new shapes at the 3D cursor: from consecutive seeds, or for a description."""

import logging
import math
from collections.abc import Generator, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from bpy.types import Material, Object
from mathutils import Matrix, Vector

from ...core.common.array_types import FloatArray
from ...core.common.batches import split_into_batches
from ...core.common.limits import offset_seed
from ...core.edits import new_recipe
from ...core.models.point_model import PointModel
from ...core.models.voxel_model import VoxelModel
from ...core.palettes import DEFAULT_PALETTE
from ...core.recipe import Recipe
from ...core.shaping.evaluation import points_of
from .. import names
from ..accessors import get_scene
from ..adapters import layout
from ..boxes import filling
from ..shapes import creation
from ..surfaces.lifecycle import add_default_surfaces

# A shape from a seed does not need `core.description`, which is slow to import.
if TYPE_CHECKING:
    from ...core.description.search import Match

logger = logging.getLogger(__name__)

MIN_SHAPES_PER_STEP = 8


def _generate_clouds(model: PointModel, recipes: Sequence[Recipe]) -> Iterable[FloatArray]:
    """Return the (N, 3) points of the unedited `recipes`, from batches if the device has them."""
    if model.runner.batch_size == 1 or len(recipes) == 1:
        # These are cached, so that their meshes need not generate them again.
        return (points_of(model, recipe) for recipe in recipes)
    latents = np.array([recipe.base.latent for recipe in recipes])
    return map(model.convert_to_grounded_points, model.generate_batch(latents), latents)


def generate_grid(
    model: PointModel | VoxelModel,
    *,
    first_seed: int,
    count: int,
    variety: float,
    material: Material | None,
    category: str,
) -> Generator[float, None, list[Object]]:
    """Add `count` shapes from consecutive seeds. Returns the point shapes, or the filled boxes."""
    batch_size = max(MIN_SHAPES_PER_STEP, model.runner.batch_size)
    column_count = math.ceil(math.sqrt(count))
    seeds = [offset_seed(first_seed, index) for index in range(count)]
    if isinstance(model, VoxelModel):
        boxes = [filling.add_box(model, category) for _ in seeds]
        layout.arrange_in_grid(boxes, boxes[0].location.copy(), column_count)
        category = model.resolve_category(category)
        orders = [filling.FillOrder(*pair, category) for pair in zip(boxes, seeds, strict=True)]
        for fraction, batch in split_into_batches(orders, batch_size):
            filling.fill_boxes(batch, model, variety, material)
            yield fraction
        return boxes
    scale = creation.get_units_per_metre()
    added = []
    for fraction, batch_seeds in split_into_batches(seeds, batch_size):
        recipes = [new_recipe(model, seed, variety) for seed in batch_seeds]
        added += [
            creation.add_point_shape(model, recipe, material=material, scale=scale, points=points)
            for recipe, points in zip(recipes, _generate_clouds(model, recipes), strict=True)
        ]
        yield fraction
    layout.arrange_in_grid(added, get_scene().cursor.location, column_count)
    return added


def add_match(
    match: "Match",
    *,
    palette: str = DEFAULT_PALETTE,
    has_surface: bool = True,
    material: Material | None = None,
) -> Object:
    """Add the shape of `match` at the 3D cursor. Needs Object Mode.

    Args:
        match: The shape.
        palette: The palette, unless the description names one.
        has_surface: Add the finished mesh, if the model has a part library.
        material: The material of the whole shape, or None for the default.

    Returns:
        The object that moves it: the mesh, the point shape, or a voxel model's box.
    """
    search = match.search
    request = search.request
    scale = creation.get_units_per_metre()
    if isinstance(search.model, VoxelModel):
        root = filling.add_box(search.model, request.subject.category, search.box_size)
        order = filling.FillOrder(root, match.seed, request.subject.category)
        filling.fill_boxes([order], search.model, search.variety, material)
        shape = names.find_fills([root])[root]
    else:
        root = creation.add_point_shape(search.model, match.recipe, material=material, scale=scale)
        root.location = get_scene().cursor.location
        shape = root
    if has_surface and search.library:
        add_default_surfaces([shape], request.palette or palette, match.materials)
    elif request.materials or request.palette:
        logger.warning("the %s has no mesh, so its materials were not used", request.subject.name)
    return shape.parent if shape == root and shape.parent else root


def _move_from_cursor(obj: Object, x: float, y: float) -> None:
    obj.location.xy = get_scene().cursor.location.xy + Vector((x, y))


def _move_seats_to_table(table: "Match", seats: Sequence[tuple["Match", Object]]) -> float:
    """Move `seats` around the table at the 3D cursor. Returns how far they reach, in metres."""
    from ...core.description.composition import compute_seat_poses
    from ...core.description.lexicon import get_table_name

    table_size = np.ptp(table.bounds, axis=0)
    seat_size = np.max([np.ptp(match.bounds, axis=0) for match, _ in seats], 0)
    is_desk = get_table_name(table.search.request.subject) == "desk"
    poses = compute_seat_poses(table_size, seat_size, len(seats), is_desk)
    for (match, obj), (x, y, angle) in zip(seats, poses, strict=True):
        centre_offset = Matrix.Rotation(angle, 2) @ Vector(match.bounds.mean(0)[:2])
        position = Vector(table.bounds.mean(0)[:2]) + Vector((x, y)) - centre_offset
        position *= creation.get_units_per_metre()
        _move_from_cursor(obj, position.x, position.y)
        obj.rotation_euler.z = angle
    return max(table_size[0] / 2, *(abs(pose.x) + seat_size[:2].max() for pose in poses))


def set_match_locations(added: Sequence[tuple["Match", Object]]) -> None:
    """Lay out the objects of one description: seats at the first one's table, others in a grid."""
    from ...core.description.parser import is_seating_for

    first = added[0][0]
    seats = [item for item in added if is_seating_for(item[0].search.request, first.search.request)]
    table_count = sum(
        match.search.request.subject is first.search.request.subject for match, _ in added
    )
    objects = [obj for _, obj in added]
    start_x = 0.0
    if seats and table_count == 1:
        seats = [item for item in seats if item[0].search is seats[0][0].search]
        reach = _move_seats_to_table(first, seats) * creation.get_units_per_metre()
        seat_objects = {obj for _, obj in seats}
        objects = [obj for obj in objects[1:] if obj not in seat_objects]
        start_x = reach + layout.compute_grid_spacing(objects).x / 2 if objects else 0
    spacing = layout.compute_grid_spacing(objects) if objects else Vector()
    for index, obj in enumerate(objects):
        row, column = divmod(index, math.ceil(math.sqrt(len(objects))))
        _move_from_cursor(obj, start_x + column * spacing.x, row * spacing.y)
