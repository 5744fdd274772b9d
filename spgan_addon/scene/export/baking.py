"""Rendering one channel of any node materials into an atlas, with Cycles."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Mesh

from ...core.common.array_types import FloatArray
from ...core.common.errors import SpganError
from ...core.formats.pbr_materials import (
    ALPHA,
    BASE_COLOUR,
    EMISSION,
    METALLIC,
    NEUTRAL_VALUES,
    NORMAL,
    TRANSMISSION,
)
from ..adapters.compatibility import ensure_shader_tree

ATLAS_LAYER = "SP-GAN Atlas"
SAMPLE_COUNT = 4
# What shaders other than the Principled one stand for, by node type and channel.
IMPLIED_VALUES = {
    ("BSDF_GLOSSY", METALLIC): 1.0,
    ("BSDF_METALLIC", METALLIC): 1.0,
    ("BSDF_GLASS", TRANSMISSION): 1.0,
    ("BSDF_REFRACTION", TRANSMISSION): 1.0,
    ("BSDF_TRANSPARENT", ALPHA): 0.0,
}


def _emit_channel(tree: Any, channel: str) -> None:
    """Replace each shader of `tree` with an emission of its `channel`. Mix nodes then mix those."""
    for node in list(tree.nodes):
        if node.type == "GROUP" and node.node_tree:
            node.node_tree = node.node_tree.copy()
            _emit_channel(node.node_tree, channel)
        elif node.type.startswith(("BSDF_", "SUBSURFACE_", "EMISSION")):
            emission = tree.nodes.new("ShaderNodeEmission")
            socket = node.inputs.get(channel)
            if socket is None and channel == BASE_COLOUR:
                socket = node.inputs.get("Color")
            value = IMPLIED_VALUES.get((node.type, channel), NEUTRAL_VALUES[channel])
            if socket:
                value = socket.default_value[:3] if socket.type == "RGBA" else socket.default_value
                if socket.is_linked and not socket.links[0].is_muted:
                    tree.links.new(socket.links[0].from_socket, emission.inputs["Color"])
            emission.inputs["Color"].default_value = *(np.ones(3) * value), 1
            for target in [link.to_socket for link in node.outputs[0].links]:
                tree.links.new(emission.outputs[0], target)


def bake_channel(
    mesh: Mesh, materials: Sequence[Material | None], channel: str, size: int
) -> FloatArray:
    """Return (`size`, `size`, 4) linear RGBA rows from the bottom up, with alpha 0 off the faces.

    The caller removes the datablocks that this creates.

    Args:
        mesh: A temporary mesh with the UV map `ATLAS_LAYER`. Its material slots are replaced.
        materials: One for each material index of `mesh`.
        channel: A key of `NEUTRAL_VALUES`.
        size: The side of the atlas in texels.
    """
    scene: Any = bpy.data.scenes.new("SP-GAN Bake")
    if not hasattr(scene, "cycles"):
        raise SpganError("baking textures needs Cycles; enable it in the preferences")
    scene.render.engine = "CYCLES"
    scene.cycles.samples = SAMPLE_COUNT
    scene.cycles.use_denoising = False
    image: Any = bpy.data.images.new(
        "Atlas", size, size, alpha=True, float_buffer=True, is_data=True
    )
    image.generated_color = 0, 0, 0, 0
    for material in materials:
        copy: Any = material.copy() if material else bpy.data.materials.new("Default")
        tree: Any = ensure_shader_tree(copy)
        if channel not in (EMISSION, NORMAL):
            _emit_channel(tree, channel)
        target = tree.nodes.new("ShaderNodeTexImage")
        target.image = image
        tree.nodes.active = target
        mesh.materials.append(copy)
    obj = bpy.data.objects.new("Bake", mesh)
    scene.collection.objects.link(obj)
    mesh.uv_layers.active = mesh.uv_layers[ATLAS_LAYER]
    with bpy.context.temp_override(
        scene=scene, view_layer=scene.view_layers[0], active_object=obj, selected_objects=[obj]
    ):
        try:
            bake_type: Any = "NORMAL" if channel == NORMAL else "EMIT"
            bpy.ops.object.bake(type=bake_type, margin=0, use_clear=False)
        except RuntimeError as error:
            raise SpganError(f"cannot bake '{channel}' ({str(error).strip()})") from error
    pixels = np.empty((size, size, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels
