"""Vertex groups that stand for named parts, and their colours."""

import colorsys
import zlib
from collections.abc import Mapping

import numpy as np
from bpy.types import Object, VertexGroup

from ...core.common.array_types import BoolArray, FloatArray
from ...core.models.point_model import PointModel
from ...core.recipe import Recipe
from .. import names
from ..accessors import get_mesh
from ..adapters.compatibility import set_input
from ..adapters.node_builder import find_modifiers
from ..adapters.vertices import Vertices
from . import storage
from .sphere_points import SpherePoints

UNNAMED_COLOUR = (0.35, 0.35, 0.35, 1)


def get_group_colour(group: VertexGroup) -> tuple[float, ...]:
    """Return the RGBA colour of a vertex group. Consecutive groups get distant hues."""
    return (*colorsys.hsv_to_rgb((0.58 + 0.382 * group.index) % 1, 0.88, 0.8), 1)


def read_groups(points: SpherePoints) -> dict[str, FloatArray]:
    """Return every vertex group's weights per sphere point."""
    return {group.name: points.read_group(group.name) for group in points.obj.vertex_groups}


def _compute_colours(obj: Object, weight_matrix: FloatArray) -> FloatArray:
    colours = np.tile(np.array(UNNAMED_COLOUR, np.float32), (weight_matrix.shape[1], 1))
    for group, weights in zip(obj.vertex_groups, weight_matrix, strict=True):
        colours += weights[:, None] * (get_group_colour(group) - colours)
    return colours


def _compute_group_fingerprint(obj: Object, name: str) -> str:
    weights = Vertices(get_mesh(obj)).read_group_weights(obj.vertex_groups[name].index)
    return f"{zlib.crc32(weights.tobytes()):08x}"


def is_group_unmodified(obj: Object, name: str) -> bool:
    """Return whether the vertex group `name` still has the weights that `write_groups` recorded."""
    recorded = get_mesh(obj).get(names.GROUP_FINGERPRINTS, {}).get(name)
    return bool(recorded == _compute_group_fingerprint(obj, name))


def write_groups(
    points: SpherePoints, parts: Mapping[str, FloatArray | BoolArray], replaceable: bool = True
) -> None:
    """Create or replace vertex groups, and show the points in their groups' colours.

    Args:
        points: The object to change.
        parts: Weights per sphere point, by group name.
        replaceable: Record each group's fingerprint. Pass False for the user's own selection.
    """
    obj = points.obj
    storage.check_editable(obj)
    fingerprints = dict(get_mesh(obj).get(names.GROUP_FINGERPRINTS, {}))
    for name, weights in parts.items():
        group = obj.vertex_groups.get(name) or obj.vertex_groups.new(name=name)
        Vertices(get_mesh(obj)).write_group_weights(group, points.convert_to_vertices(weights))
        if replaceable:
            fingerprints[group.name] = _compute_group_fingerprint(obj, group.name)
    get_mesh(obj)[names.GROUP_FINGERPRINTS] = fingerprints
    vertices = Vertices(get_mesh(obj))
    colours = _compute_colours(obj, vertices.read_weight_matrix(len(obj.vertex_groups)))
    vertices.write_attribute(names.PART_COLOUR, "FLOAT_COLOR", colours)
    vertices.update_mesh()
    get_mesh(obj).color_attributes.active_color_name = names.PART_COLOUR
    for modifier in find_modifiers(obj, names.POINT_DISPLAY_ROLE):
        set_input(modifier, "Part Colours", True)


def refit_model_groups(
    points: SpherePoints, model: PointModel, previous: Recipe, recipe: Recipe
) -> None:
    """Update the groups that hold the model's parts on `previous` to those parts on `recipe`.

    A group that the user has changed no longer equals the model's part, and is left alone. The
    comparison needs no stored state, so it also holds after undo in Edit Mode.
    """
    obj = points.obj
    part_names = [name for name in model.file.parts if name in obj.vertex_groups]
    if not part_names:
        return
    from ...core.edits.segmentation import compute_part_masks

    previous_masks = compute_part_masks(model, previous)
    masks = compute_part_masks(model, recipe)
    vertices = Vertices(get_mesh(obj))
    weight_matrix = vertices.read_weight_matrix(len(obj.vertex_groups))
    changed = np.zeros(len(vertices), bool)
    for name in part_names:
        group = obj.vertex_groups[name]
        previous_weights = points.convert_to_vertices(previous_masks[name])
        differs = points.convert_to_vertices(masks[name]) != previous_weights
        if not differs.any():
            continue
        weights = weight_matrix[group.index]
        if np.array_equal(
            weights[points.generated_vertex_mask], previous_weights[points.generated_vertex_mask]
        ):
            weights[differs] = 1 - previous_weights[differs]
            vertices.write_group_weights(group, weights)
            changed |= differs
    if changed.any() and names.PART_COLOUR in get_mesh(obj).attributes:
        colours = vertices.read_attribute(names.PART_COLOUR, "FLOAT_COLOR")
        colours[changed] = _compute_colours(obj, weight_matrix[:, changed])
        vertices.write_attribute(names.PART_COLOUR, "FLOAT_COLOR", colours)
