"""A collection of textured chairs, as a user would model them."""

import bpy
import numpy as np
from addon_helpers import import_addon_module

ASSET_COUNT = 4


def create_textured_material(index, directory):
    """Return a material whose image file is incompressible, so that its bytes can be found."""
    pixels = np.random.default_rng(index).integers(0, 256, (16, 16, 3), np.uint8)
    path = directory / f"fabric{index}.png"
    path.write_bytes(import_addon_module("core.formats.png").encode_png(pixels))
    material = bpy.data.materials.new(f"Fabric {index}")
    tree = import_addon_module("scene.adapters.compatibility").ensure_shader_tree(material)
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(path))
    tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    return material


def add_box(name, location, size):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    bpy.context.object.scale = size
    bpy.context.object.name = name
    return bpy.context.object


def add_chair(index, material):
    """Add a seat with a back, and a hexagonal leg that a modifier mirrors to four."""
    width = 0.42 + 0.03 * index
    seat = add_box("Seat", (0, 0, 0.45), (width, 0.44, 0.04))
    back = add_box(
        "Back", (0, 0.205, 0.66 + 0.01 * index), (width - 0.01, 0.03, 0.4 + 0.02 * index)
    )
    bpy.ops.mesh.primitive_cylinder_add(
        vertices=6,
        radius=0.015 + 0.004 * index,
        depth=0.44,
        location=(width / 2 - 0.04, 0.17, 0.22),
    )
    leg = bpy.context.object
    leg.name = "Leg"
    bpy.ops.object.transform_apply()
    leg.modifiers.new("Mirror", "MIRROR").use_axis = True, True, False
    root = bpy.data.objects.new(f"Chair {index}", None)
    bpy.context.collection.objects.link(root)
    root.location.x = 2 * index
    for obj in seat, back, leg:
        obj.parent = root
        obj.data.materials.append(material)
        obj.data.uv_layers.new(name="Lightmap")
        colours = obj.data.color_attributes.new("Tint", "FLOAT_COLOR", "POINT").data
        colours.foreach_set("color", [0.25, 0.5, 0.75, 1] * len(colours))


def add_chair_collection(texture_directory):
    collection = bpy.data.collections.new("Dining chairs")
    bpy.context.scene.collection.children.link(collection)
    view_layer = bpy.context.view_layer
    view_layer.active_layer_collection = view_layer.layer_collection.children[0]
    for index in range(ASSET_COUNT):
        add_chair(index, create_textured_material(index, texture_directory))
    view_layer.active_layer_collection = view_layer.layer_collection
    return collection
