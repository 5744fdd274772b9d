"""Density fields stored on a mesh, and the node group that interpolates and meshes them.

One float attribute holds a header row per field (its cell counts along x, y and z, and the index
of its first density), followed by the densities of all fields.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import bmesh
import numpy as np
from bpy.types import Material, Mesh, NodeSocket, NodeTree, Object
from mathutils import Matrix

from ...core.common.array_types import FloatArray
from .. import names
from ..accessors import get_mesh
from ..adapters.compatibility import set_input
from ..adapters.node_builder import NodeInput, NodeTreeBuilder, add_modifier
from ..adapters.vertices import Vertices
from . import materials, point_nodes

HEADER_WIDTH = 4
OCCUPANCY_ATTRIBUTE = "filled"
ONES = (1, 1, 1)
HALVES = (0.5, 0.5, 0.5)
# Per axis, the Euler angles that turn a quad's normal from +Z to that axis, and those that flip it.
AXIS_ROTATIONS = ((0, math.pi / 2, 0), (-math.pi / 2, 0, 0), (0, 0, 0))
FLIP_ROTATIONS = ((0, math.pi, 0), (math.pi, 0, 0), (math.pi, 0, 0))

# Adds the nodes that compute the density at given cell coordinates.
DensitySampler = Callable[[NodeSocket], NodeSocket]


class _HeaderSockets(NamedTuple):
    cell_counts: NodeSocket
    strides: NodeSocket
    start: NodeSocket


def write_fields(mesh: Mesh, fields: Sequence[FloatArray]) -> None:
    """Replace the geometry of `mesh` with the (x, y, z) density arrays `fields`."""
    starts = HEADER_WIDTH * len(fields) + np.cumsum([0, *(field.size for field in fields)])
    header = [(*field.shape, start) for field, start in zip(fields, starts, strict=False)]
    values = np.concatenate([np.ravel(header), *(field.ravel() for field in fields)])
    # Not `clear_geometry`, which also drops the animation.
    bmesh.new().to_mesh(mesh)
    mesh.vertices.add(len(values))
    Vertices(mesh).write_attribute(names.FIELDS, "FLOAT", values)
    # The first three vertices lie on the unit axes, where they record an applied transform.
    Vertices(mesh).write_attribute("position", "FLOAT_VECTOR", np.eye(len(mesh.vertices), 3))
    mesh.update()


def extract_applied_transform(mesh: Mesh) -> Matrix | None:
    """Remove and return the transform that was applied to `mesh`, which the nodes would ignore."""
    if mesh.is_editmode or mesh.library or len(mesh.vertices) < 4:
        return None
    origin = mesh.vertices[3].co
    axes = Matrix([(vertex.co - origin)[:] for vertex in mesh.vertices[:3]]).transposed()
    transform = Matrix.Translation(origin[:]) @ axes.to_4x4()
    if transform == Matrix.Identity(4) or _count_field_vertices(mesh) is None:
        return None
    # Release 0.1.0 stored every vertex at the origin.
    is_recorded = axes.determinant() != 0
    if is_recorded:
        mesh.transform(transform.inverted(), shape_keys=True)
    for vertex, position in zip(mesh.vertices[:4], np.eye(4, 3).tolist(), strict=True):
        vertex.co = position
    mesh.update()
    return transform if is_recorded else None


def _count_field_vertices(mesh: Mesh) -> int | None:
    """Return how many vertices of `mesh` hold its fields, or None if some of them are missing."""
    values = Vertices(mesh).read_attribute(names.FIELDS, "FLOAT")
    header_length = int(values[3]) if len(values) >= HEADER_WIDTH else 0
    if header_length % HEADER_WIDTH or not HEADER_WIDTH <= header_length <= len(values):
        return None
    *cell_counts, start = values[header_length - HEADER_WIDTH : header_length]
    vertex_count = int(start + np.prod(cell_counts))
    return vertex_count if header_length < vertex_count <= len(values) else None


def has_only_fields(mesh: Mesh) -> bool:
    """Return whether `mesh` is still what `write_fields` wrote, with no geometry of the user's."""
    if len(mesh.edges) or mesh.shape_keys:
        return False
    return _count_field_vertices(mesh) == len(mesh.vertices)


def read_fields(mesh: Mesh) -> list[FloatArray]:
    """Return the (x, y, z) density arrays that `write_fields` stored."""
    values = Vertices(mesh).read_attribute(names.FIELDS, "FLOAT")
    header = values[: int(values[3])].astype(int).reshape(-1, HEADER_WIDTH)
    return [values[start : start + x * y * z].reshape(x, y, z) for x, y, z, start in header]


def _interpolate_fields(
    nodes: NodeTreeBuilder, mesh: NodeSocket, field_index: NodeSocket
) -> tuple[NodeSocket, DensitySampler]:
    """Return the cell counts and the density at the fractional `field_index`."""
    add_math = nodes.add_math
    add_vector_math = nodes.add_vector_math
    values = nodes.read_attribute(names.FIELDS, "FLOAT")
    fraction = add_math("FRACT", field_index)

    def read_header(rounding: str) -> _HeaderSockets:
        index = add_math(rounding, field_index)
        x, y, z, start = (
            nodes.sample_index(mesh, values, add_math("MULTIPLY_ADD", index, HEADER_WIDTH, column))
            for column in range(HEADER_WIDTH)
        )
        strides = nodes.combine_xyz(add_math("MULTIPLY", y, z), z, 1)
        return _HeaderSockets(nodes.combine_xyz(x, y, z), strides, start)

    def interpolate_values(
        add: Callable[..., NodeSocket], a: NodeSocket, b: NodeSocket
    ) -> NodeSocket:
        return add("MULTIPLY_ADD", add("SUBTRACT", b, a), fraction, a)

    def sample_field(header: _HeaderSockets, unit_position: NodeSocket) -> NodeSocket:
        position = add_vector_math("MULTIPLY", unit_position, header.cell_counts)
        offset = add_vector_math("DOT_PRODUCT", add_vector_math("FLOOR", position), header.strides)
        return nodes.sample_index(mesh, values, add_math("ADD", header.start, offset))

    lower = read_header("FLOOR")
    upper = read_header("CEIL")
    fractional_counts = interpolate_values(add_vector_math, lower.cell_counts, upper.cell_counts)
    cell_counts = add_vector_math("FLOOR", add_vector_math("ADD", fractional_counts, HALVES))

    def sample_density(cell: NodeSocket) -> NodeSocket:
        unit_position = add_vector_math("DIVIDE", add_vector_math("ADD", cell, HALVES), cell_counts)
        density = interpolate_values(
            add_math, sample_field(lower, unit_position), sample_field(upper, unit_position)
        )
        overshoot = add_vector_math("LENGTH", add_vector_math("FLOOR", unit_position))
        is_inside = add_math("LESS_THAN", overshoot, 0.5)
        return add_math("MULTIPLY", density, is_inside)

    return cell_counts, sample_density


def _build_smooth_surface(
    nodes: NodeTreeBuilder, cell_counts: NodeSocket, sample: DensitySampler, threshold: NodeSocket
) -> NodeSocket:
    """Return the isosurface at `threshold`, of the field padded with one empty cell per side."""
    resolution = nodes.separate_xyz(nodes.add_vector_math("ADD", cell_counts, (2, 2, 2)))
    inputs = {"Density": sample(nodes.read_position()), "Min": (-1, -1, -1), "Max": cell_counts}
    inputs |= {f"Resolution {axis}": resolution[axis] for axis in "XYZ"}
    volume = nodes.add_node("VolumeCube", inputs)[0]
    surface = nodes.add_node("VolumeToMesh", {"Volume": volume, "Threshold": threshold})[0]
    return nodes.smooth_mesh(surface, iterations=1, weight=0.12)


def _build_cube_surface(
    nodes: NodeTreeBuilder, cell_counts: NodeSocket, sample: DensitySampler, threshold: NodeSocket
) -> NodeSocket:
    """Return a mesh with one quad between each occupied cell and each adjacent empty cell."""
    add_math = nodes.add_math
    add_vector_math = nodes.add_vector_math
    # The lattice has one point per cell, and starts at cell -1 on each axis.
    lattice_shape = add_vector_math("ADD", cell_counts, ONES)
    x, y, z = nodes.separate_xyz(lattice_shape)
    strides: tuple[NodeInput, ...] = add_math("MULTIPLY", y, z), z, 1
    index = nodes.add_node("InputIndex")[0]
    centred_index = add_math("ADD", index, 0.5)
    quotients = (add_math("FLOOR", add_math("DIVIDE", centred_index, stride)) for stride in strides)
    coordinates = add_vector_math("MODULO", nodes.combine_xyz(*quotients), lattice_shape)
    cell = add_vector_math("SUBTRACT", coordinates, ONES)
    point_count = add_math("MULTIPLY", x, strides[0])
    lattice = nodes.add_node("Points", {"Count": point_count, "Position": cell})[0]
    occupancy = add_math("GREATER_THAN", sample(nodes.read_position()), threshold)
    lattice = nodes.store_attribute(lattice, OCCUPANCY_ATTRIBUTE, "FLOAT", occupancy)
    is_occupied = nodes.read_attribute(OCCUPANCY_ATTRIBUTE, "FLOAT")

    quad = nodes.add_node("MeshGrid", {"Vertices X": 2, "Vertices Y": 2})[0]
    faces_by_axis = []
    for axis, stride in enumerate(strides):
        lookup = {"Index": add_math("ADD", index, stride), "Value": is_occupied}
        is_next_occupied = nodes.add_node("FieldAtIndex", lookup)[0]
        is_boundary = add_math("ABSOLUTE", add_math("SUBTRACT", is_occupied, is_next_occupied))
        rotation = add_vector_math(
            "MULTIPLY_ADD", FLIP_ROTATIONS[axis], is_next_occupied, AXIS_ROTATIONS[axis]
        )
        instances = nodes.add_node(
            "InstanceOnPoints",
            {"Points": lattice, "Instance": quad, "Selection": is_boundary, "Rotation": rotation},
        )[0]
        faces = nodes.add_node("RealizeInstances", {0: instances})[0]
        offset = tuple(np.eye(3)[axis] / 2)
        faces_by_axis.append(nodes.add_node("SetPosition", {0: faces, "Offset": offset})[0])
    surface = nodes.join_geometry(*faces_by_axis)
    surface = nodes.add_node("MergeByDistance", {0: surface, "Distance": 0.1})[0]
    return nodes.add_node("RemoveAttribute", {0: surface, "Name": OCCUPANCY_ATTRIBUTE})[0]


def _build_voxel_display_group() -> NodeTree:
    nodes, inputs = NodeTreeBuilder.create_modifier_group(
        "SP-GAN Voxels",
        {
            "Smooth": ("Bool", "Show a smooth surface in place of cubes"),
            "Threshold": ("Float", "The density at which a voxel counts as filled"),
            "Material": ("Material", "Follows the first material slot"),
            "Field": ("Float", "Which stored field to show. Key Shape drives it"),
        },
    )
    nodes.configure_input(
        "Threshold", subtype="FACTOR", min_value=0.02, max_value=0.98, default_value=0.5
    )
    cell_counts, sample = _interpolate_fields(nodes, inputs["Geometry"], inputs["Field"])
    cubes = _build_cube_surface(nodes, cell_counts, sample, inputs["Threshold"])
    smooth_surface = _build_smooth_surface(nodes, cell_counts, sample, inputs["Threshold"])
    surface = nodes.add_switch("GEOMETRY", inputs["Smooth"], cubes, smooth_surface)
    unit_position = nodes.normalise_position(surface)
    position = nodes.add_vector_math("MULTIPLY_ADD", unit_position, (2, 2, 2), (-1, -1, -1))
    surface = nodes.set_position(surface, position)
    surface = nodes.set_material(surface, inputs["Material"])
    return nodes.add_output(_add_joined_faces(nodes, inputs["Geometry"], surface))


def _add_joined_faces(nodes: NodeTreeBuilder, mesh: NodeSocket, surface: NodeSocket) -> NodeSocket:
    """Return `surface` together with the faces that the user joined to `mesh`, if it has any."""
    selection = {"Geometry": mesh, "Selection": nodes.add_node("InputMeshFaceArea")[0]}
    faces = nodes.add_node("SeparateGeometry", selection, domain="FACE")[0]
    faces = nodes.add_node("RemoveAttribute", {0: faces, "Name": names.FIELDS})[0]
    face_count = nodes.add_node("AttributeDomainSize", {"Geometry": mesh})["Face Count"]
    return nodes.add_switch("GEOMETRY", face_count, surface, nodes.join_geometry(faces, surface))


def add_voxel_display(obj: Object, threshold: float, material: Material | None = None) -> None:
    """Display the fields of `obj` as a surface from -1 to 1 on each axis, like a cube empty."""
    modifier = add_modifier(
        obj, "SP-GAN Voxels", names.VOXEL_DISPLAY_ROLE, _build_voxel_display_group
    )
    set_input(modifier, "Threshold", threshold)
    get_mesh(obj).materials.append(material or materials.get_voxel_material())
    point_nodes.sync_material_slot(obj)
