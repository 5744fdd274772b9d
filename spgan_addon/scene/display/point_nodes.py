"""The modifiers that display a point shape as points or a live surface, with part materials."""

from collections.abc import Sequence
from typing import Any

from bpy.types import Material, NodesModifier, NodeSocket, NodeTree, Object

from .. import names
from ..accessors import get_mesh
from ..adapters.compatibility import get_input, set_input
from ..adapters.node_builder import NodeTreeBuilder, add_modifier, find_modifiers
from . import materials

DEFAULT_POINT_RADIUS = 0.01
# The live surface's voxel size, sphere radius and inward offset, in point radii.
SURFACE_VOXEL_SIZE = 1.15
SURFACE_SPHERE_RADIUS = 1.9
SURFACE_INSET = 0.5
# Limits the voxel count of the live surface, which a tiny radius would raise to billions.
MAX_RADII_PER_DIAGONAL = 300


def _build_live_surface(
    nodes: NodeTreeBuilder, mesh: NodeSocket, points: NodeSocket, radius: NodeSocket
) -> NodeSocket:
    """Return the union of spheres around `points`, smoothed and offset inwards."""
    grid_inputs = {
        "Points": points,
        "Radius": nodes.add_math("MULTIPLY", radius, SURFACE_SPHERE_RADIUS),
        "Voxel Size": nodes.add_math("MULTIPLY", radius, SURFACE_VOXEL_SIZE),
    }
    grid = nodes.add_node("PointsToSDFGrid", grid_inputs)[0]
    surface = nodes.add_node("GridToMesh", {"Grid": grid, "Threshold": 0})[0]
    surface = nodes.smooth_mesh(surface, iterations=4)
    distance = nodes.add_math("MULTIPLY", radius, -SURFACE_INSET)
    offset = nodes.add_vector_math("MULTIPLY", nodes.add_node("InputNormal")[0], distance)
    surface = nodes.add_node("SetPosition", {"Geometry": surface, "Offset": offset})[0]
    # Vertex groups do not propagate to new geometry, so parts are sampled through this index.
    nearest_index = nodes.add_node("SampleNearest", {"Geometry": mesh})[0]
    return nodes.store_attribute(surface, names.NEAREST_POINT, "INT", nearest_index)


def _build_point_display_group() -> NodeTree:
    nodes, inputs = NodeTreeBuilder.create_modifier_group(
        "SP-GAN Points",
        {
            "Radius": ("Float", "The size of each point, and the thickness of the live surface"),
            "Material": ("Material", "Follows the first material slot"),
            "Part Colours": ("Bool", "Colour by named part, and not by place on the sphere"),
            "Surface": ("Bool", "Show a live surface in place of the points"),
        },
    )
    nodes.configure_input(
        "Radius", subtype="DISTANCE", min_value=0.0, default_value=DEFAULT_POINT_RADIUS
    )
    mesh = inputs["Geometry"]
    sphere_colour = nodes.read_attribute(names.SPHERE_COLOUR, "FLOAT_COLOR")
    part_colour = nodes.read_attribute(names.PART_COLOUR, "FLOAT_COLOR")
    colour = nodes.add_switch("RGBA", inputs["Part Colours"], sphere_colour, part_colour)
    points = nodes.add_node("MeshToPoints", {"Mesh": mesh, "Radius": inputs["Radius"]})[0]

    bounds = nodes.add_node("BoundBox", {"Geometry": mesh})
    diagonal = nodes.add_vector_math("DISTANCE", bounds["Min"], bounds["Max"])
    min_radius = nodes.add_math("DIVIDE", diagonal, MAX_RADII_PER_DIAGONAL)
    surface_radius = nodes.add_math("MAXIMUM", inputs["Radius"], min_radius)
    surface = _build_live_surface(nodes, mesh, points, surface_radius)
    nearest_index = nodes.read_attribute(names.NEAREST_POINT, "INT")
    surface_colour = nodes.sample_index(mesh, colour, nearest_index, "FLOAT_COLOR")
    surface = nodes.store_attribute(surface, names.DISPLAY_COLOUR, "FLOAT_COLOR", surface_colour)
    points = nodes.store_attribute(points, names.DISPLAY_COLOUR, "FLOAT_COLOR", colour)

    # Renderers draw the points and exporters write the vertices, so the output has both. With a
    # surface, the vertices become points of radius 0, which only the part materials read.
    hidden_points = nodes.add_node("MeshToPoints", {"Mesh": mesh, "Radius": 0})[0]
    material = inputs["Material"]
    point_output = nodes.join_geometry(nodes.set_material(points, material), mesh)
    surface_output = nodes.join_geometry(nodes.set_material(surface, material), hidden_points)
    output = nodes.add_switch("GEOMETRY", inputs["Surface"], point_output, surface_output)
    return nodes.add_output(output)


def _build_part_material_group() -> NodeTree:
    nodes, inputs = NodeTreeBuilder.create_modifier_group(
        "SP-GAN Part Material",
        {"Part": ("String", "A vertex group"), "Material": ("Material", "The part's material")},
    )
    material = inputs["Material"]
    components = nodes.add_node("SeparateComponents", {"Geometry": inputs["Geometry"]})
    cloud = components["Point Cloud"]
    part_mask = nodes.add_math("ROUND", nodes.read_attribute(inputs["Part"], "FLOAT"))
    is_visible = nodes.add_math("SIGN", nodes.add_node("InputRadius")[0])
    point_selection = nodes.add_math("MULTIPLY", part_mask, is_visible)
    part_points, other_points = nodes.add_node(
        "SeparateGeometry", {"Geometry": cloud, "Selection": point_selection}
    )
    # A point cloud has one material, so the part's points become a separate instance.
    part_points = nodes.set_material(part_points, material)
    instance = nodes.add_node("GeometryToInstance", {"Geometry": part_points})[0]

    # A face belongs to the part of its first vertex. Interpolating the indices of its vertices
    # would give the index of an unrelated point.
    nearest = nodes.add_node("InputNamedAttribute", {"Name": names.NEAREST_POINT}, data_type="INT")
    corner_index = nodes.add_node("CornersOfFace")["Corner Index"]
    lookup = {"Index": corner_index, "Value": nearest["Attribute"]}
    point_index = nodes.add_node("FieldAtIndex", lookup, data_type="INT", domain="CORNER")[0]
    face_mask = nodes.sample_index(cloud, part_mask, point_index)
    face_selection = nodes.add_math("MULTIPLY", face_mask, nearest["Exists"])
    faces = {"Geometry": components["Mesh"], "Material": material, "Selection": face_selection}
    surface = nodes.add_node("SetMaterial", faces)[0]
    output = nodes.join_geometry(instance, components["Instances"], other_points, surface)
    return nodes.add_output(output)


def _build_fit_to_bounds_group() -> NodeTree:
    nodes, inputs = NodeTreeBuilder.create_modifier_group(
        "SP-GAN Fit to Box",
        {
            "Min": ("Vector", "The lower corner of the bounds to keep"),
            "Max": ("Vector", "The upper corner of the bounds to keep"),
        },
    )
    unit_position = nodes.normalise_position(inputs["Geometry"])
    extent = nodes.add_vector_math("SUBTRACT", inputs["Max"], inputs["Min"])
    position = nodes.add_vector_math("MULTIPLY_ADD", unit_position, extent, inputs["Min"])
    return nodes.add_output(nodes.set_position(inputs["Geometry"], position))


def set_fixed_bounds(obj: Object, bounds: tuple[Sequence[float], Sequence[float]] | None) -> None:
    """Stretch `obj` to the local (minimum, maximum) `bounds` in every frame, or stop with None."""
    existing = find_modifiers(obj, names.FIT_TO_BOUNDS_ROLE)
    if bounds is None:
        for modifier in existing:
            obj.modifiers.remove(modifier)
        return
    if existing:
        modifier = existing[0]
    else:
        modifier = add_modifier(
            obj, "SP-GAN Fit to Box", names.FIT_TO_BOUNDS_ROLE, _build_fit_to_bounds_group
        )
        obj.modifiers.move(obj.modifiers.find(modifier.name), 0)
    for name, corner in zip(("Min", "Max"), bounds, strict=True):
        # An unconditional write would trigger the update handler that called this function.
        if tuple(get_input(modifier, name)) != tuple(corner):
            set_input(modifier, name, tuple(corner))


def sync_fixed_bounds(obj: Object, is_animated: bool) -> None:
    """Hold an animated `obj` to the bounds of its Basis, which Apply Transform also changes."""
    from ..adapters.vertices import Vertices

    bounds = None
    if is_animated and len(basis := Vertices(get_mesh(obj)).read_positions()):
        bounds = basis.min(0).tolist(), basis.max(0).tolist()
    set_fixed_bounds(obj, bounds)


def add_point_display(obj: Object, radius: float, material: Material | None = None) -> None:
    """Display the vertices of `obj` as points of `radius`, by default in their vertex colours."""
    modifier = add_modifier(
        obj, "SP-GAN Points", names.POINT_DISPLAY_ROLE, _build_point_display_group
    )
    set_input(modifier, "Radius", radius)
    get_mesh(obj).materials.append(material or materials.get_vertex_colour_material())
    sync_material_slot(obj)


def _find_display_modifiers(obj: Object) -> list[NodesModifier]:
    return find_modifiers(obj, names.POINT_DISPLAY_ROLE, names.VOXEL_DISPLAY_ROLE)


def sync_material_slot(obj: Object) -> None:
    """Copy a changed first material to the display modifier, whose output ignores the slots."""
    material = obj.material_slots[0].material if obj.material_slots else None
    if material != obj.get(names.SYNCED_MATERIAL):
        obj[names.SYNCED_MATERIAL] = material
        for modifier in _find_display_modifiers(obj):
            set_input(modifier, "Material", material)


def get_display_input(obj: Object, name: str, default: object = None) -> Any:
    """Return the input `name` of the display modifier, or `default` if `obj` has no such one."""
    return next((get_input(modifier, name) for modifier in _find_display_modifiers(obj)), default)


def find_part_modifiers(obj: Object) -> dict[str, NodesModifier]:
    """Return the part material modifiers of `obj` by vertex group name, in stack order."""
    material_modifiers = find_modifiers(obj, names.PART_MATERIAL_ROLE)
    return {get_input(modifier, "Part"): modifier for modifier in material_modifiers}


def get_part_materials(obj: Object) -> dict[str, Material | None]:
    """Return the visible part materials of `obj` by vertex group name, in modifier order."""
    modifiers = find_part_modifiers(obj).items()
    return {part: get_input(m, "Material") for part, m in modifiers if m.show_viewport}


def set_part_material(obj: Object, part: str, material: Material | None) -> None:
    """Display the vertex group `part` with `material`."""
    modifier = find_part_modifiers(obj).get(part) or add_modifier(
        obj, f"{part} material", names.PART_MATERIAL_ROLE, _build_part_material_group
    )
    set_input(modifier, "Part", part)
    set_input(modifier, "Material", material)
