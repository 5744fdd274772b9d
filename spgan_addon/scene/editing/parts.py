"""Named parts: vertex groups that carry over between the shapes of a model (section 5.5)."""

import logging
from collections.abc import Iterable, Sequence

import bpy
import numpy as np
from bpy.types import Object

from ...core.common.array_types import FloatArray
from ...core.common.errors import SpganError
from ...core.edits import take_part
from ...core.edits.segmentation import compute_part_masks
from ...core.recipe import Recipe
from ...core.shaping.evaluation import compute_unscaled_points
from .. import names
from ..accessors import get_mesh
from ..adapters.compatibility import get_input
from ..display import materials, point_nodes
from ..shapes import part_groups, storage
from ..shapes.point_shape import PointShape, open_point_shape
from ..shapes.sphere_points import SpherePoints

logger = logging.getLogger(__name__)


def open_sphere_points(obj: Object) -> tuple[SpherePoints, str]:
    """Return a shape or a sphere, and the hash of its model."""
    if names.is_sphere(obj):
        description = get_mesh(obj)[names.SPHERE_MODEL]
        return SpherePoints(obj, description["points"]), description["hash"]
    shape = open_point_shape(obj)
    return shape, shape.model.hash


def require_same_model(source: PointShape, others: Sequence[Object]) -> list[PointShape]:
    """Return the objects `others` as shapes, whose codes must mean what those of `source` mean."""
    shapes = [open_point_shape(obj) for obj in others]
    for shape in shapes:
        is_same = shape.model.hash == source.model.hash
        if not is_same or shape.model.file.architecture != source.model.file.architecture:
            raise SpganError(f"'{shape.obj.name}' and '{source.obj.name}' are of different models")
    return shapes


def find_shapes_of_same_model(source: Object, objects: Iterable[Object]) -> list[PointShape]:
    """Return the other editable shapes among `objects` that have the sphere of `source`."""
    _, model_hash = open_sphere_points(source)
    others = [obj for obj in objects if names.is_point_shape(obj) and obj != source]
    local = [obj for obj in others if not get_mesh(obj).library]
    return [
        PointShape(obj)
        for obj in local
        if storage.read_recipe(get_mesh(obj)).recipe.model_hash == model_hash
    ]


def take_part_from_shape(
    shape: PointShape, recipe: Recipe, weights: FloatArray, donor: PointShape, adaptive: bool
) -> Recipe:
    """Return `recipe` with the region `weights` as `donor` shows it, hand edits included."""
    points = compute_unscaled_points(donor.model, donor.recipe) + donor.compute_point_offsets()
    name = f"From {names.get_display_name(donor.obj)}"
    return take_part(shape.model, recipe, weights, donor.recipe, adaptive, name, points)


def assign_part_material(shape: PointShape, part: str, material_name: str = "") -> None:
    """Assign a material to a vertex group. Without a name, a group that has none gets a new one."""
    shape.read_group(part)
    if shape.obj.library:
        raise SpganError(f"'{shape.obj.name}' is linked from another file; make it local first")
    if material_name and material_name not in bpy.data.materials:
        raise SpganError(f"there is no material '{material_name}'")
    material = bpy.data.materials.get(material_name)
    if material is None and (modifier := point_nodes.find_part_modifiers(shape.obj).get(part)):
        material = get_input(modifier, "Material")
    if material is None:
        colour = part_groups.get_group_colour(shape.obj.vertex_groups[part])
        material = materials.create_material(part, colour)
    point_nodes.set_part_material(shape.obj, part, material)


def add_model_parts(shape: PointShape) -> None:
    """Add each of the model's parts that `shape` has no vertex group for."""
    shape.check_editable()
    if not shape.model.file.parts:
        raise SpganError(f"the model '{shape.model.name}' names no parts")
    masks = compute_part_masks(shape.model, shape.stored.recipe)
    missing = {name: mask for name, mask in masks.items() if name not in shape.obj.vertex_groups}
    part_groups.write_groups(shape, missing)


def _is_group_replaceable(shape: PointShape, name: str, weights: FloatArray) -> bool:
    if name not in shape.obj.vertex_groups or part_groups.is_group_unmodified(shape.obj, name):
        return True
    model_mask = compute_part_masks(shape.model, shape.stored.recipe).get(name, weights)
    current = shape.read_group(name)
    return np.array_equal(current, weights) or np.array_equal(current, model_mask)


def transfer_parts(source: PointShape, targets: Sequence[Object]) -> None:
    """Give `targets` the groups and part materials of `source`, except over the user's groups."""
    groups = part_groups.read_groups(source)
    if not groups:
        raise SpganError(f"'{source.obj.name}' has no named parts; name one first")
    shapes = require_same_model(source, targets)
    for shape in shapes:
        shape.check_editable()
    for shape in shapes:
        kept = [name for name in groups if not _is_group_replaceable(shape, name, groups[name])]
        if kept:
            logger.warning("kept your vertex groups on '%s': %s", shape.obj.name, ", ".join(kept))
        part_groups.write_groups(shape, {n: w for n, w in groups.items() if n not in kept})
        for part, modifier in point_nodes.find_part_modifiers(source.obj).items():
            if part not in kept:
                point_nodes.set_part_material(shape.obj, part, get_input(modifier, "Material"))
