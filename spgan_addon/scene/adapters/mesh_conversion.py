"""Conversion between Blender's meshes and arrays."""

from collections.abc import Sequence
from typing import Any, Literal, cast

import bpy
import numpy as np
from bpy.types import Attribute, Object
from mathutils import Matrix

from ...core.common.array_types import BoolArray, FloatArray, IntArray
from ...core.formats.shape_writers import NO_FACES
from ...core.geometry.mesh import Mesh
from .. import names
from ..accessors import get_elements, require_value

MESH_CONVERTIBLE_TYPES = ("MESH", "CURVE", "SURFACE", "FONT", "META")
CORNER_VERTEX_ATTRIBUTE = ".corner_vert"
AttributeType = Literal["BOOLEAN", "INT", "FLOAT", "FLOAT_VECTOR", "FLOAT_COLOR"]
# By attribute data type: the name of its value property, the shape of one value, and its dtype.
ATTRIBUTE_LAYOUTS: dict[str, tuple[str, tuple[int, ...], type]] = {
    "BOOLEAN": ("value", (), bool),
    "INT": ("value", (), np.int32),
    "FLOAT": ("value", (), np.float32),
    "FLOAT_VECTOR": ("vector", (3,), np.float32),
    "FLOAT_COLOR": ("color", (4,), np.float32),
}


def read_attribute(attribute: Attribute) -> np.ndarray:
    """Return one bool, int32 or float32 row per element of an attribute of any domain."""
    property_name, value_shape, dtype = ATTRIBUTE_LAYOUTS[attribute.data_type]
    elements = get_elements(attribute)
    values: np.ndarray = np.empty((len(elements), *value_shape), dtype)
    elements.foreach_get(property_name, values.ravel())
    return values


def write_attribute(attribute: Attribute, values: BoolArray | FloatArray | IntArray) -> None:
    """Overwrite an attribute of any domain with one row of `values` per element."""
    property_name, _, dtype = ATTRIBUTE_LAYOUTS[attribute.data_type]
    get_elements(attribute).foreach_set(property_name, values.astype(dtype).ravel())


def read_point_attribute(
    data: bpy.types.Mesh | bpy.types.PointCloud, name: str, data_type: AttributeType
) -> FloatArray | None:
    """Read a float attribute of a mesh or point cloud that is not in Edit Mode.

    Returns:
        One float32 row per point, or None if no point attribute has `name` and `data_type`.
    """
    attribute = data.attributes.get(name)
    if attribute is None or (attribute.data_type, attribute.domain) != (data_type, "POINT"):
        return None
    return read_attribute(attribute)


def write_point_attribute(
    mesh: bpy.types.Mesh, name: str, data_type: AttributeType, values: FloatArray
) -> None:
    """Create or overwrite a float attribute with one row of `values` per vertex."""
    attribute = mesh.attributes.get(name) or mesh.attributes.new(name, data_type, "POINT")
    write_attribute(attribute, values)


def create_mesh(name: str, content: Mesh) -> bpy.types.Mesh:
    """Create a mesh datablock from the vertices and faces of `content`."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(content.vertices))
    write_point_attribute(mesh, "position", "FLOAT_VECTOR", content.vertices)
    if len(content.faces):
        corners = content.faces.astype(np.int32)
        mesh.loops.add(corners.size)
        mesh.polygons.add(len(corners))
        mesh.loops.foreach_set("vertex_index", corners.ravel())
        mesh.polygons.foreach_set(
            "loop_start", np.arange(0, corners.size, corners.shape[1], dtype=np.int32)
        )
    mesh.update(calc_edges=True)
    return mesh


def read_positions(data: bpy.types.Mesh | bpy.types.PointCloud) -> FloatArray:
    """Return the (N, 3) float32 local positions of a mesh or a point cloud."""
    positions = read_point_attribute(data, "position", "FLOAT_VECTOR")
    return np.empty((0, 3), np.float32) if positions is None else positions


def _read_indices(elements: Any, property_name: str, shape: tuple[int, ...] = ()) -> IntArray:
    """Read an unsigned property. Blender converts each value unless the buffer is unsigned too."""
    indices = np.empty((len(elements), *shape), np.uint32)
    elements.foreach_get(property_name, indices.ravel())
    return indices.view(np.int32)


def read_corner_vertices(mesh: bpy.types.Mesh) -> IntArray:
    """Return the vertex index of each face corner."""
    # The attribute is 50 times faster to read than the loops, but is empty in Edit Mode.
    if not mesh.is_editmode and (attribute := mesh.attributes.get(CORNER_VERTEX_ATTRIBUTE)):
        return read_attribute(attribute)
    # `mesh.loops` is 40 times slower to read. A mesh in Edit Mode exposes no such attribute.
    attribute = mesh.attributes.get(".corner_vert")
    if attribute is not None and not mesh.is_editmode:
        return read_attribute(attribute)
    return _read_indices(mesh.loops, "vertex_index")


def read_face_starts(mesh: bpy.types.Mesh) -> IntArray:
    """Return the index of each face's first corner."""
    return _read_indices(mesh.polygons, "loop_start")


def read_triangles(mesh: bpy.types.Mesh) -> IntArray:
    """Return the (triangle_count, 3) vertex indices of the triangulated faces."""
    return read_corner_vertices(mesh).take(_read_indices(mesh.loop_triangles, "loops", (3,)))


def find_loose_vertices(mesh: bpy.types.Mesh) -> BoolArray:
    """Return an (N,) mask of the vertices that belong to no face."""
    return np.asarray(np.bincount(read_corner_vertices(mesh), minlength=len(mesh.vertices)) == 0)


def apply_matrix(points: FloatArray, matrix: Matrix | FloatArray) -> FloatArray:
    """Apply a 4x4 affine `matrix` to (N, 3) `points`."""
    matrix = np.array(matrix)
    return np.asarray(np.einsum("pc,rc->pr", points, matrix[:3, :3]) + matrix[:3, 3])


def _triangulate_object(evaluated: Object) -> Mesh:
    """Return the local vertices and triangles of an evaluated object, which may be empty."""
    if evaluated.type == "POINTCLOUD":
        return Mesh(read_positions(cast(bpy.types.PointCloud, evaluated.data)), NO_FACES)
    if evaluated.type not in MESH_CONVERTIBLE_TYPES or (mesh := evaluated.to_mesh()) is None:
        return Mesh(np.empty((0, 3), np.float32), NO_FACES)
    result = Mesh(read_positions(mesh), read_triangles(mesh))
    evaluated.to_mesh_clear()
    return result


def read_world_geometry(objects: Sequence[Object]) -> Mesh:
    """Merge `objects` into one triangle mesh in world space, with modifiers and instances."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    components = []
    for obj in objects:
        evaluated = obj.evaluated_get(depsgraph)
        components.append((_triangulate_object(evaluated), np.array(evaluated.matrix_world)))
    # The instances of a point shape only repeat its vertices.
    instancers = {
        obj for obj in objects if not names.is_point_shape(obj) and obj.type in ("MESH", "EMPTY")
    }
    for instance in depsgraph.object_instances:
        if instance.is_instance and require_value(instance.parent).original in instancers:
            matrix = np.array(instance.matrix_world)
            components.append((_triangulate_object(require_value(instance.object)), matrix))
    offsets = np.cumsum([0, *(len(mesh.vertices) for mesh, _ in components)])
    return Mesh(
        np.concatenate([apply_matrix(mesh.vertices, matrix) for mesh, matrix in components]),
        np.concatenate(
            [mesh.faces + offset for (mesh, _), offset in zip(components, offsets, strict=False)]
        ),
    )


def set_colours(mesh: bpy.types.Mesh, name: str, colours: FloatArray) -> None:
    """Write (N, 4) linear RGBA `colours`, and make them the active and the default colours."""
    write_point_attribute(mesh, name, "FLOAT_COLOR", colours)
    mesh.color_attributes.active_color_name = name
    mesh.color_attributes.default_color_name = name
