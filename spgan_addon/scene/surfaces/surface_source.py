"""What a surface or a dense cloud takes from the point shape that it is made of."""

import logging
from functools import cached_property

import bpy
import numpy as np
from bpy.types import Object

from ...core.common.array_types import BoolArray, FloatArray
from ...core.common.errors import SpganError
from ...core.geometry import affine
from ...core.geometry.mesh import Mesh
from ...core.geometry.point_cloud import find_nearest_indices
from ...core.recipe import Recipe
from ...core.reconstruction import dense_sampling, surfaces
from ...core.reconstruction.binding import build_interpolation_matrix
from ...core.shaping.evaluation import points_of
from .. import names
from ..accessors import cast_array, get_mesh
from ..adapters import mesh_conversion, selection
from ..adapters.animation_copy import copy_animation
from ..adapters.node_builder import find_modifiers
from ..adapters.vertices import Vertices
from ..display import point_nodes
from ..shapes import creation, shape_keys
from ..shapes.point_shape import PointShape
from .snapshots import PointShapeSnapshot

logger = logging.getLogger(__name__)

# Soft weights are rounded to this many levels, because Blender needs one call per value.
WEIGHT_LEVEL_COUNT = 32
# The limit of vertices times shape keys, which is 1.2 GB.
MAX_SHAPE_KEY_VERTICES = 100_000_000
ADDED_GEOMETRY_COLOUR = (0.8, 0.8, 0.8, 1)


class SurfaceSource:
    """A point shape at the current frame. With shape keys or faces, it needs Object Mode.

    Attributes:
        positions: (vertex_count, 3) positions in the mesh's space, with shape keys.
        points: (N, 3) positions of the sphere points, without the applied transform.
        present: (N,) False for the sphere points that the user deleted.
        duplicates: The vertices that the user duplicated, in the space of `points`.
        is_added: Per vertex, whether it belongs to geometry that the user added.
        bindable_vertex_mask: Per vertex, whether it is generated or belongs to a face.
    """

    def __init__(self, shape: PointShape) -> None:
        if shape.mesh.is_editmode:
            shape.obj.update_from_editmode()
        self.shape = shape
        self.transform, _, primary_vertices = shape.compute_hand_edits()
        if not len(primary_vertices):
            raise SpganError(f"'{shape.obj.name}' has none of its own points left")
        self._basis = Vertices(shape.mesh).read_positions()
        if isinstance(shape, PointShapeSnapshot):
            self.positions = self.compute_recipe_positions(shape.recipe)
        else:
            self.positions = self._basis + shape_keys.compute_key_offsets(shape.obj)
        inverse = affine.invert_transform(self.transform)
        points = affine.transform_points(self.positions, inverse)
        self.points = np.zeros((shape.point_count, 3), np.float32)
        self.points[shape.sphere_indices[primary_vertices]] = points[primary_vertices]
        self.present_mask = shape.convert_to_points(shape.generated_vertex_mask) > 0
        is_loose = mesh_conversion.find_loose_vertices(shape.mesh)
        self.is_added = ~shape.generated_vertex_mask | ~is_loose
        self.bindable_vertex_mask = shape.generated_vertex_mask | ~is_loose
        is_duplicate = ~self.is_added
        is_duplicate[primary_vertices] = False
        self.duplicates = dense_sampling.DuplicatedPoints(
            points[is_duplicate], shape.sphere_indices[is_duplicate]
        )

    def compute_recipe_positions(self, recipe: Recipe) -> FloatArray:
        """Return the (vertex_count, 3) positions that show `recipe`, with the hand edits."""
        offsets = points_of(self.shape.model, recipe) - self.shape.read_rest_points()
        vectors = affine.transform_vectors(offsets, self.transform)
        return self._basis + self.shape.convert_to_vertices(vectors)

    @property
    def has_user_deformers(self) -> bool:
        """Whether the shape has vertex groups, or shape keys that the user added."""
        user_blocks = shape_keys.list_user_blocks(self.shape.mesh)[1:]
        return bool(self.shape.obj.vertex_groups or user_blocks)

    @cached_property
    def surface(self) -> Mesh:
        """The closed surface around the generated points, in the mesh's space."""
        shape = self.shape
        vertices, faces = surfaces.reconstruct_surface(
            shape.model, shape.recipe, self.points, self.present_mask, self.duplicates
        )
        is_mirrored = np.linalg.det(self.transform) < 0
        return Mesh(
            affine.transform_points(vertices, self.transform),
            faces[:, ::-1] if is_mirrored else faces,
        )

    def read_colours(self) -> FloatArray:
        """Return the (vertex_count, 4) colours that the shape shows."""
        shape = self.shape
        by_part = point_nodes.get_display_input(shape.obj, "Part Colours")
        has_part_colours = names.PART_COLOUR in shape.mesh.attributes
        name = names.PART_COLOUR if by_part and has_part_colours else names.SPHERE_COLOUR
        colours: FloatArray = Vertices(shape.mesh).read_attribute(name, "FLOAT_COLOR")
        colours[~shape.generated_vertex_mask] = ADDED_GEOMETRY_COLOUR
        return colours

    def build_interpolation(
        self, positions: FloatArray, vertex_mask: BoolArray
    ) -> shape_keys.VertexMapping:
        """Return a function that carries values from the masked vertices to (M, 3) `positions`."""
        matrix = build_interpolation_matrix(self.positions[vertex_mask], positions)
        return lambda values: matrix @ values[vertex_mask]

    def interpolate_vertex_groups(
        self, interpolate: shape_keys.VertexMapping
    ) -> dict[str, FloatArray]:
        """Return the weights of the shape's vertex groups on other vertices, by group name."""
        groups = self.shape.obj.vertex_groups
        weight_matrix = Vertices(self.shape.mesh).read_weight_matrix(len(groups))
        return {
            group.name: np.rint(interpolate(weights) * WEIGHT_LEVEL_COUNT) / WEIGHT_LEVEL_COUNT
            for group, weights in zip(groups, weight_matrix, strict=True)
        }

    def transfer_vertex_groups(self, obj: Object, interpolate: shape_keys.VertexMapping) -> None:
        """Give `obj` the shape's vertex groups."""
        for name, weights in self.interpolate_vertex_groups(interpolate).items():
            Vertices(get_mesh(obj)).write_group_weights(obj.vertex_groups.new(name=name), weights)

    def transfer_shape_keys(self, obj: Object, interpolate: shape_keys.VertexMapping) -> None:
        """Give `obj` the shape's shape keys, if it has any."""
        if self.shape.mesh.shape_keys:
            shape_keys.copy_shape_keys(self.shape.obj, obj, interpolate)

    def check_shape_key_size(self, vertex_count: int) -> None:
        """Raise SpganError if the shape keys would be too large on `vertex_count` vertices."""
        keys = self.shape.mesh.shape_keys
        is_bound = not isinstance(self.shape, PointShapeSnapshot)
        key_count = len(keys.key_blocks) if keys and is_bound else 0
        if key_count * vertex_count > MAX_SHAPE_KEY_VERTICES:
            raise SpganError(
                f"'{self.shape.obj.name}' has {key_count} shape keys, which allow at most "
                f"{MAX_SHAPE_KEY_VERTICES // key_count:,} vertices, not {vertex_count:,}"
            )

    def replace_with_copy(self, temporary: Object) -> Object:
        """Move the mesh of `temporary` to a copy of the shape's object, and delete `temporary`.

        The copy moves and deforms as the shape does, and becomes the only selected object.
        """
        source = self.shape.obj
        name = temporary.name
        mesh = get_mesh(temporary)
        bpy.data.objects.remove(temporary)
        obj = creation.copy_object(source, name, mesh)
        obj.pop(names.SYNCED_MATERIAL, None)
        for modifier in find_modifiers(obj, names.POINT_DISPLAY_ROLE, names.PART_MATERIAL_ROLE):
            obj.modifiers.remove(modifier)
        for slot in obj.material_slots:
            slot.link = "DATA"
        if self.shape.mesh.shape_keys and mesh.shape_keys:
            copy_animation(self.shape.mesh.shape_keys, mesh.shape_keys)
        update_modifier_bindings(obj, self.shape)
        creation.link_to_same_collections(obj, names.find_displayed_object(source))
        selection.select_only([obj])
        return obj


def update_modifier_bindings(obj: Object, shape: PointShape) -> None:
    """Adapt the modifiers that `obj` has from `shape`, and that store indices of its vertices."""
    for modifier in obj.modifiers:
        if isinstance(modifier, bpy.types.HookModifier) and len(
            cast_array(modifier.vertex_indices)
        ):
            basis = Vertices(shape.mesh).read_positions()
            nearest = find_nearest_indices(basis, Vertices(get_mesh(obj)).read_positions())
            hooked = np.flatnonzero(np.isin(nearest, cast_array(modifier.vertex_indices)))
            modifier.vertex_indices_set(hooked.tolist())
        elif getattr(modifier, "is_bound", False) or getattr(modifier, "is_bind", False):
            logger.warning(
                "bind the modifier '%s' of '%s' again in the rest pose", modifier.name, obj.name
            )
