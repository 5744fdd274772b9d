"""Baking of the displayed colours into one attribute, for formats and points without materials."""

from typing import cast

import bpy
from bpy.types import Material, Mesh, Object

from .. import names
from ..accessors import cast_array, require_value
from ..adapters.node_builder import NodeInput, NodeTreeBuilder
from ..display import point_nodes

DEFAULT_COLOUR = (0.8, 0.8, 0.8, 1.0)


def _get_base_colour_input(material: Material | None) -> bpy.types.NodeSocketColor | None:
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    sockets = (node.inputs["Base Color"] for node in nodes if node.type == "BSDF_PRINCIPLED")
    return cast(bpy.types.NodeSocketColor | None, next(sockets, None))


def get_constant_colour(material: Material | None) -> tuple[float, ...] | None:
    """Return the linear RGBA base colour, or None if `material` is None or its colour varies."""
    if material is None:
        return None
    socket = _get_base_colour_input(material)
    if socket is None:
        return tuple(cast_array(material.diffuse_color))
    return None if socket.is_linked else tuple(cast_array(socket.default_value))


def is_vertex_colour_material(material: Material | None) -> bool:
    """Return whether the base colour of `material` is the attribute `names.SHOWN_COLOUR`."""
    socket = _get_base_colour_input(material)
    links = require_value(socket.links) if socket else ()
    return any(getattr(link.from_node, "layer_name", "") == names.DISPLAY_COLOUR for link in links)


def get_point_material(source: Object) -> Material | None:
    """Return the material of the points of `source` that are in no part, or None."""
    first_material = source.material_slots[0].material if source.material_slots else None
    return point_nodes.get_display_input(source, "Material", first_material)


def build_colour_field(
    nodes: NodeTreeBuilder, source: Object, mesh: Mesh, has_points: bool
) -> NodeInput:
    """Add the nodes that compute the displayed colour.

    Args:
        nodes: Node tree of the proxy.
        source: Object that is exported.
        mesh: Evaluated mesh of the proxy.
        has_points: Whether `mesh` has vertices that are displayed as points.

    Returns:
        An output socket, or a constant RGBA colour.
    """
    generated_names = [names.DISPLAY_COLOUR, names.SPHERE_COLOUR, names.PART_COLOUR]
    user_names = [name for name in mesh.color_attributes.keys() if name not in generated_names]  # noqa: SIM118
    if (
        has_points
        and not names.is_voxel_shape(source)
        and point_nodes.get_display_input(source, "Part Colours")
    ):
        generated_names.insert(0, names.PART_COLOUR)
    active_name = mesh.color_attributes.active_color_name
    is_displayed_by_nodes = point_nodes.get_display_input(source, "Material", False) is not False
    if user_names and not is_displayed_by_nodes and active_name not in generated_names:
        user_name = active_name if active_name in user_names else user_names[0]
        return nodes.read_attribute(user_name, "FLOAT_COLOR")
    name = next((name for name in generated_names if name in mesh.attributes), None)
    colour: NodeInput = nodes.read_attribute(name, "FLOAT_COLOR") if name else DEFAULT_COLOUR
    if has_points:
        colour = get_constant_colour(get_point_material(source)) or colour
    for material in mesh.materials:
        if material and (constant := get_constant_colour(material)):
            selection = nodes.add_node("MaterialSelection", {"Material": material.original})[0]
            colour = nodes.add_switch("RGBA", selection, colour, constant)
    for part, material in point_nodes.get_part_materials(source).items() if has_points else ():
        if constant := get_constant_colour(material):
            selection = nodes.add_math("ROUND", nodes.read_attribute(part, "FLOAT"))
            colour = nodes.add_switch("RGBA", selection, colour, constant)
    return colour
