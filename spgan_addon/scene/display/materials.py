"""The default materials."""

from typing import cast

import bpy
from bpy.types import Material

from ...core.palettes import VOXEL_COLOUR
from .. import names
from ..accessors import cast_array, require_value
from ..adapters.compatibility import ensure_shader_tree
from ..adapters.node_builder import NODE_SPACING, NodeTreeBuilder, get_or_create_datablock

POINT_VIEWPORT_COLOUR = (0.5, 0.68, 1, 1)


def find_principled_shader(material: Material) -> bpy.types.Node:
    return next(
        node for node in ensure_shader_tree(material).nodes if node.type == "BSDF_PRINCIPLED"
    )


def create_material(name: str, colour: tuple[float, ...]) -> Material:
    """Create a material with the linear RGBA base and viewport colour `colour`."""
    material = bpy.data.materials.new(name)
    material.diffuse_color = cast_array(colour)
    socket = find_principled_shader(material).inputs["Base Color"]
    cast(bpy.types.NodeSocketColor, socket).default_value = cast_array(colour)
    return material


def _build_vertex_colour_material() -> Material:
    material = create_material("SP-GAN Colours", POINT_VIEWPORT_COLOUR)
    shader = find_principled_shader(material)
    nodes = NodeTreeBuilder(require_value(material.node_tree))
    colour = nodes.add_node("ShaderNodeVertexColor", layer_name=names.DISPLAY_COLOUR)["Color"]
    require_value(colour.node).location = shader.location.x - NODE_SPACING, shader.location.y
    nodes.tree.links.new(colour, shader.inputs["Base Color"])
    return material


def get_vertex_colour_material() -> Material:
    """Return the shared material that displays the colour attribute, creating it if necessary."""
    return get_or_create_datablock(
        bpy.data.materials, names.COLOUR_MATERIAL_ROLE, _build_vertex_colour_material
    )


def get_voxel_material() -> Material:
    """Return the shared material of voxel shapes, creating it if necessary."""
    return get_or_create_datablock(
        bpy.data.materials,
        names.VOXEL_MATERIAL_ROLE,
        lambda: create_material("SP-GAN Voxels", (*VOXEL_COLOUR, 1)),
    )
