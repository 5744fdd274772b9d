"""Matching a shape to the user's objects, and fitting its recipe to moved vertices."""

from collections.abc import Generator, Mapping, Sequence

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core import dragging, matching
from ...core.common.array_types import BoolArray, FloatArray
from ...core.common.errors import SpganError
from ...core.edits.segmentation import segment_points
from ...core.geometry import affine
from ...core.geometry.point_cloud import find_nearest_indices
from ...core.models.point_model import PointModel
from ...core.shaping.dimensions import compute_point_scales
from ...core.shaping.evaluation import points_of
from .. import names
from ..accessors import get_mesh
from ..adapters import mesh_conversion
from ..adapters.vertices import Vertices, suspend_edit_mode
from ..shapes import creation, keying
from ..shapes.point_shape import PointShape
from ..surfaces import matched_meshes
from ..surfaces.libraries import find_model_library

MAX_MOVED_FRACTION = 0.9


def match_objects(
    model: PointModel, objects: Sequence[Object], keep_mesh: bool
) -> Generator[float, None, tuple[Object, matching.Match]]:
    """Add the shape of `model` that best fits the merged geometry of `objects`.

    With `keep_mesh`, and if the model has a part library, a copy of their faces is the shape's
    mesh. Yields the completed fraction, and returns the shape and its match.
    """
    target = mesh_conversion.read_world_geometry(objects)
    try:
        match = yield from matching.match_in_steps(model, target.vertices, target.faces)
    except SpganError as error:
        raise SpganError(f"'{objects[0].name}': {error}") from None
    scale = creation.get_units_per_metre()
    obj = creation.add_point_shape(model, match.recipe, f"{objects[0].name} match", scale=scale)
    matrix = match.matrix.copy()
    can_keep_mesh = keep_mesh and len(target.faces) and find_model_library(model.name)
    if can_keep_mesh and (user_mesh := matched_meshes.read_user_mesh(objects)):
        mesh, materials = user_mesh
        # The floor of the shape is that of the mesh, so that new legs end where the old ones did.
        matrix[2, 3] = scale * mesh.vertices[:, 2].min()
        mesh = mesh.apply_transform(np.linalg.inv(matrix) @ np.diag([scale] * 3 + [1]))
        points = points_of(model, match.recipe)
        matched_meshes.store_matched_mesh(get_mesh(obj), mesh, materials, points)
    obj.matrix_world = Matrix(matrix.tolist()) @ Matrix.Scale(1 / scale, 4)
    return obj, match


def add_matched_part_groups(
    model: PointModel, match: matching.Match, objects: Sequence[Object]
) -> None:
    """Give the meshes among the matched `objects` the parts of `model` as vertex groups."""
    masks = segment_points(model, points_of(model, match.recipe))
    for obj in objects:
        _add_part_groups(obj, match.points, masks)


def _add_part_groups(obj: Object, world_points: FloatArray, masks: Mapping[str, BoolArray]) -> None:
    """Put each vertex of a local mesh in the parts of the nearest of (N, 3) `world_points`."""
    mesh = get_mesh(obj) if obj.type == "MESH" else None
    if mesh is None or mesh.library or not len(mesh.vertices):
        return
    positions = mesh_conversion.apply_matrix(Vertices(mesh).read_positions(), obj.matrix_world)
    nearest_indices = find_nearest_indices(world_points, positions)
    for part, mask in masks.items():
        # An existing group of the same name is kept; Blender gives the new one a numeric suffix.
        group = obj.vertex_groups.new(name=part)
        group.add(np.flatnonzero(mask[nearest_indices]).tolist(), 1.0, "REPLACE")


def fit_to_hand_edits(shape: PointShape) -> None:
    """Fit the recipe of `shape` to the vertices that the user moved, and reset their offsets."""
    shape.check_editable()
    transform, offsets, primary_vertices = shape.compute_hand_edits()
    moved = primary_vertices[offsets[primary_vertices].any(1)]
    if not len(moved):
        raise SpganError("no vertex has been moved; move a few in Edit Mode first")
    if len(moved) > MAX_MOVED_FRACTION * len(primary_vertices):
        raise SpganError(
            f"nearly all vertices have been moved ({len(moved)} of {len(primary_vertices)}); "
            f"the shape can follow at most {MAX_MOVED_FRACTION:.0%} of them"
        )
    handles = shape.sphere_indices[moved]
    displacements = affine.transform_vectors(offsets[moved], affine.invert_transform(transform))
    dimensions = shape.recipe.base.dimensions
    recipe = shape.recipe.replace_dimensions(None)
    points = points_of(shape.model, recipe)
    targets = points[handles] + displacements / compute_point_scales(points, dimensions)
    has_pins = names.PINNED_VERTEX_GROUP in shape.obj.vertex_groups
    pinned = np.flatnonzero(shape.read_group(names.PINNED_VERTEX_GROUP)) if has_pins else ()
    recipe = dragging.follow(shape.model, recipe, handles, targets, pinned)
    with suspend_edit_mode(shape.mesh):
        vertices = Vertices(shape.mesh)
        positions = vertices.read_positions()
        rest = vertices.read_attribute(names.REST_POSITION, "FLOAT_VECTOR")
        positions[moved] = affine.transform_points(rest[moved], transform)
        vertices.write_positions(positions)
        keying.edit_with_auto_key(shape, recipe.replace_dimensions(dimensions))


def set_pinned_points(shape: PointShape, is_pinned: bool) -> None:
    """Add the selected points to the pinned vertex group, or remove them from it."""
    shape.check_editable()
    region = shape.read_region()
    groups = shape.obj.vertex_groups
    group = groups.get(names.PINNED_VERTEX_GROUP) or groups.new(name=names.PINNED_VERTEX_GROUP)
    previous_weights = shape.read_group(names.PINNED_VERTEX_GROUP)
    weights = np.maximum(previous_weights, region) if is_pinned else previous_weights * (1 - region)
    Vertices(shape.mesh).write_group_weights(group, shape.convert_to_vertices(weights))
