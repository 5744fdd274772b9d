"""Conversion between Blender's shader node trees and the `ShaderGraph` data of a library.

A graph holds values only: no drivers, no scripts, and no references to objects or to files.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import bpy
from bpy.types import Image, NodeTree

from ...core.common.source_materials import ShaderGraph

PLAIN_PROPERTY_TYPES = ("BOOLEAN", "INT", "FLOAT", "STRING", "ENUM")
NESTED_SETTINGS = ("color_ramp", "mapping", "texture_mapping", "color_mapping")
# These run or load the file that they name.
EXCLUDED_NODE_TYPES = ("ShaderNodeScript", "ShaderNodeTexIES")
STRUCTURAL_NODE_TYPES = ("NodeGroupInput", "NodeGroupOutput", "NodeReroute")
MAX_GROUP_DEPTH = 16
# What Blender raises for a property or a node that its version does not have.
VERSION_ERRORS = (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError)


def _is_allowed_node_type(node_type: str) -> bool:
    is_shader_node = node_type.startswith("ShaderNode") and node_type not in EXCLUDED_NODE_TYPES
    return is_shader_node or node_type in STRUCTURAL_NODE_TYPES


def _convert_value(value: Any) -> Any:
    if isinstance(value, bool | int | str):
        return value
    return round(value, 6) if isinstance(value, float) else list(map(_convert_value, value))


def _list_setting_names(struct: Any) -> list[str]:
    """Return the writable plain properties of `struct`, without those that every node has."""
    node_properties = bpy.types.ShaderNode.bl_rna.properties
    return [
        item.identifier
        for item in struct.bl_rna.properties
        if item.type in PLAIN_PROPERTY_TYPES
        and not item.is_readonly
        and not getattr(item, "is_enum_flag", False)
        and (item.identifier == "mute" or item.identifier not in node_properties)
    ]


def read_settings(struct: Any) -> dict[str, Any]:
    """Return the plain properties of a node or of another `struct`, with its ramp or curves."""
    settings = {name: _convert_value(getattr(struct, name)) for name in _list_setting_names(struct)}
    for name in NESTED_SETTINGS:
        if isinstance(nested := getattr(struct, name, None), bpy.types.bpy_struct):
            settings[name] = read_settings(nested)
    if isinstance(struct, bpy.types.ColorRamp):
        settings["elements"] = list(map(read_settings, struct.elements))
    if isinstance(struct, bpy.types.CurveMapping):
        settings["curves"] = [list(map(read_settings, curve.points)) for curve in struct.curves]
    return settings


def _write_control_points(points: Any, entries: list[Any], *new_arguments: float) -> None:
    """Replace a ramp's elements or a curve's points. Both keep themselves sorted."""
    while len(points) < len(entries):
        points.new(*new_arguments)
    while len(points) > len(entries):
        points.remove(points[-1])
    # All move to the end first, so that none overtakes another.
    for point in reversed(points) if isinstance(points[0], bpy.types.ColorRampElement) else ():
        point.position = 1
    for index, entry in enumerate(entries):
        write_settings(points[index], entry)


def write_settings(struct: Any, settings: dict[str, Any]) -> None:
    """Apply a result of `read_settings`, except what this version of Blender lacks."""
    setting_names = _list_setting_names(struct)
    for name, value in settings.items():
        with suppress(*VERSION_ERRORS):
            if name in setting_names:
                setattr(struct, name, value)
            elif name in NESTED_SETTINGS:
                write_settings(getattr(struct, name), value)
            elif name == "elements":
                _write_control_points(struct.elements, value, 1)
            elif name == "curves":
                for curve, entries in zip(struct.curves, value, strict=False):
                    _write_control_points(curve.points, entries, 1, 1)
                struct.update()


def _list_socket_keys(node: Any, sockets: Any) -> list[str]:
    """Return a key for each socket. Blender assigns the identifiers of a group's sockets."""
    if node.bl_idname in ("ShaderNodeGroup", *STRUCTURAL_NODE_TYPES):
        return list(map(str, range(len(sockets))))
    return [socket.identifier for socket in sockets]


def _get_socket_key(socket: Any) -> str:
    sockets = socket.node.outputs if socket.is_output else socket.node.inputs
    return _list_socket_keys(socket.node, sockets)[list(sockets).index(socket)]


def _read_socket_values(node: Any, sockets: Any) -> dict[str, Any]:
    return {
        key: _convert_value(socket.default_value)
        for key, socket in zip(_list_socket_keys(node, sockets), sockets, strict=True)
        if socket.type in ("VALUE", "INT", "BOOLEAN", "VECTOR", "RGBA", "MENU", "STRING")
        and node.bl_idname != "NodeReroute"
    }


def _find_contributing_nodes(tree: Any) -> list[Any]:
    """Return the output nodes and all that leads to them. Other nodes may hold unused images."""
    nodes = [node for node in tree.nodes if getattr(node, "is_active_output", False)]
    links = [(link.from_node, link.to_node) for link in tree.links]
    for node in nodes:
        nodes.extend(dict.fromkeys(a for a, b in links if b == node and a not in nodes))
    return [node for node in nodes if _is_allowed_node_type(node.bl_idname)]


def read_shader_graph(tree: Any, register_image: Callable[[Image], str]) -> ShaderGraph:
    """Describe `tree`. `register_image` returns the key of an image, or "" if it has no data."""
    nodes = _find_contributing_nodes(tree)
    entries = []
    for node in nodes:
        entry = {
            "type": node.bl_idname,
            "settings": read_settings(node),
            "inputs": _read_socket_values(node, node.inputs),
        }
        if not node.inputs or node.bl_idname == "ShaderNodeNormal":
            entry["outputs"] = _read_socket_values(node, node.outputs)
        if (image := getattr(node, "image", None)) and (key := register_image(image)):
            entry["image"] = [key, image.colorspace_settings.name, image.alpha_mode]
        if getattr(node, "node_tree", None):
            entry["group"] = read_shader_graph(node.node_tree, register_image)
            entry["group"]["sockets"] = [
                [item.name, item.in_out, item.socket_type]
                for item in node.node_tree.interface.items_tree
                if item.item_type == "SOCKET"
            ]
        entries.append(entry)
    links = [
        [
            *(nodes.index(link.from_node), _get_socket_key(link.from_socket)),
            *(nodes.index(link.to_node), _get_socket_key(link.to_socket)),
        ]
        for link in tree.links
        if link.from_node in nodes and link.to_node in nodes and not link.is_muted
    ]
    return {"nodes": entries, "links": sorted(links)}


def _map_sockets(node: Any, sockets: Any) -> dict[str, Any]:
    return dict(zip(_list_socket_keys(node, sockets), sockets, strict=True))


def write_shader_graph(
    tree: Any,
    graph: ShaderGraph,
    get_image: Callable[[str, str, str], Image],
    create_group: Callable[[], NodeTree],
    depth: int = 0,
) -> None:
    """Replace the nodes of `tree` with `graph`, laid out in columns from right to left.

    Args:
        tree: The shader tree of a material, or a node group.
        graph: A result of `read_shader_graph`.
        get_image: Returns the image of a key, a colour space and an alpha mode.
        create_group: Returns a new, empty shader node group.
        depth: The number of groups around `tree`.
    """
    tree.nodes.clear()
    for name, direction, socket_type in graph.get("sockets", ()):
        tree.interface.new_socket(name, in_out=direction, socket_type=socket_type)
    nodes = {}
    for index, entry in enumerate(graph["nodes"]):
        if not (_is_allowed_node_type(entry["type"]) and hasattr(bpy.types, entry["type"])):
            continue
        node = nodes[index] = tree.nodes.new(entry["type"])
        if "image" in entry:
            node.image = get_image(*entry["image"])
        if "group" in entry and depth < MAX_GROUP_DEPTH:
            group = create_group()
            write_shader_graph(group, entry["group"], get_image, create_group, depth + 1)
            node.node_tree = group
        write_settings(node, entry.get("settings", {}))
        for side in "inputs", "outputs":
            sockets = _map_sockets(node, getattr(node, side))
            for key, value in entry.get(side, {}).items():
                with suppress(*VERSION_ERRORS):
                    sockets[key].default_value = value
    columns = dict.fromkeys(nodes, 0)
    for source, output_key, target, input_key in sorted(graph["links"], key=lambda link: link[2]):
        with suppress(*VERSION_ERRORS):
            tree.links.new(
                _map_sockets(nodes[source], nodes[source].outputs)[output_key],
                _map_sockets(nodes[target], nodes[target].inputs)[input_key],
            )
            columns[source] = max(columns[source], columns[target] + 1)
    for index, node in nodes.items():
        row = sum(columns[other] == columns[index] for other in nodes if other < index)
        node.location = -300 * columns[index], -320 * row
