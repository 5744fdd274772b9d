"""Reducing palette materials and users' shader graphs to glTF's metallic-roughness model."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..common.source_materials import SourceImage, SourceMaterial
from ..geometry.asset_mesh import AssetMesh
from ..palettes import format_material_name, get_material

# The inputs of Blender's Principled shader that glTF has, and the values that have no effect.
BASE_COLOUR = "Base Color"
ALPHA = "Alpha"
METALLIC = "Metallic"
ROUGHNESS = "Roughness"
EMISSION = "Emission Color"
TRANSMISSION = "Transmission Weight"
NORMAL = "Normal"
NEUTRAL_VALUES: dict[str, Any] = {
    BASE_COLOUR: (1.0, 1.0, 1.0),
    ALPHA: 1.0,
    METALLIC: 0.0,
    ROUGHNESS: 0.5,
    EMISSION: (0.0, 0.0, 0.0),
    TRANSMISSION: 0.0,
    NORMAL: 1.0,
}


class Texture(NamedTuple):
    """An image, and how a material samples it.

    Attributes:
        image: The image file.
        output: The channels that are read: "Color", "Alpha", "Red", "Green" or "Blue".
        uv_layer: The name of the UV set. One that the mesh does not have is the main set.
        mapping: The inputs of a Mapping node on the UVs, or None.
        settings: The settings of the Image Texture node.
    """

    image: SourceImage
    output: str
    uv_layer: str
    mapping: Mapping[str, Any] | None
    settings: Mapping[str, Any]


class Channel(NamedTuple):
    """A linear scalar or RGB `factor`, times any `texture`, times any vertex colours.

    The factor of `NORMAL` is the strength of its normal map.
    """

    factor: Any
    texture: Texture | None = None
    has_vertex_colours: bool = False


class PbrChannels(NamedTuple):
    """A material as one `Channel` for each key of `NEUTRAL_VALUES`.

    Attributes:
        name: The material's name.
        channels: The channels.
        inexact_channels: Those whose shader nodes the channel only approximates.
        is_double_sided: Whether back faces are drawn.
    """

    name: str
    channels: Mapping[str, Channel]
    inexact_channels: frozenset[str] = frozenset()
    is_double_sided: bool = False

    def find_varying_channels(self) -> set[str]:
        """Return the channels that may vary over the surface."""
        channels = self.channels.items()
        varying = {name for name, value in channels if value.texture or value.has_vertex_colours}
        return varying | self.inexact_channels


class _UnsupportedNodeError(Exception):
    """A shader node has no counterpart in glTF."""


class _GraphReader:
    """Follows the links of a shader graph upstream."""

    def __init__(self, material: SourceMaterial) -> None:
        self.images = material.images
        self.nodes = material.graph["nodes"]
        self.links = {(link[2], link[3]): (link[0], link[1]) for link in material.graph["links"]}

    def follow_link(self, index: int, key: str) -> tuple[int, str, str]:
        """Return the index, type and output of the node at an input, or -1 and empty strings."""
        # The count bounds the loop on a damaged graph that has a cycle.
        for _ in self.nodes:
            if (index, key) not in self.links:
                break
            index, output = self.links[index, key]
            if self.nodes[index]["type"] != "NodeReroute":
                return index, self.nodes[index]["type"].removeprefix("ShaderNode"), output
            key = "0"
        return -1, "", ""

    def get_input(self, index: int, key: str, default: Any) -> Any:
        """Return the value of an input without its link. A colour loses its alpha."""
        value = self.nodes[index].get("inputs", {}).get(key, default)
        return np.array(value[:3]) if isinstance(value, list | tuple) else value

    def _read_texture(self, index: int, output: str) -> Texture:
        node = self.nodes[index]
        source, source_type, source_output = self.follow_link(index, "Vector")
        mapping = None
        if source_type == "Mapping":
            mapping = self.nodes[source].get("inputs", {})
            source, source_type, source_output = self.follow_link(source, "Vector")
        if source_output not in ("", "UV") or node.get("image", [""])[0] not in self.images:
            raise _UnsupportedNodeError
        uv_layer = self.nodes[source].get("settings", {}).get("uv_map", "") if source_type else ""
        image = self.images[node["image"][0]]
        return Texture(image, output, uv_layer, mapping, node.get("settings", {}))

    def _multiply_inputs(self, index: int, first_key: str, second_key: str) -> Channel:
        first = self.read_channel(index, first_key, 1.0)
        second = self.read_channel(index, second_key, 1.0)
        if first.texture and second.texture:
            raise _UnsupportedNodeError
        return Channel(
            first.factor * second.factor,
            first.texture or second.texture,
            first.has_vertex_colours or second.has_vertex_colours,
        )

    def read_channel(self, index: int, key: str, default: Any) -> Channel:
        """Return what arrives at the input `key` of a node, or raise `_UnsupportedNodeError`."""
        source, source_type, output = self.follow_link(index, key)
        if not source_type:
            return Channel(self.get_input(index, key, default))
        settings = self.nodes[source].get("settings", {})
        if source_type == "TexImage":
            return Channel(1.0, self._read_texture(source, output))
        if source_type == "VertexColor":
            return Channel(1.0, has_vertex_colours=True)
        if source_type == "Math" and settings.get("operation") == "MULTIPLY":
            return self._multiply_inputs(source, "Value", "Value_001")
        is_product = source_type == "Mix" and settings.get("blend_type") == "MULTIPLY"
        if is_product and self.read_channel(source, "Factor_Float", 1.0) == Channel(1.0):
            return self._multiply_inputs(source, "A_Color", "B_Color")
        if source_type in ("SeparateColor", "NormalMap"):
            texture = self.read_channel(source, "Color", 1.0).texture
            if texture and source_type == "NormalMap":
                return Channel(self.get_input(source, "Strength", 1.0), texture)
            if texture:
                return Channel(1.0, texture._replace(output=output))
        raise _UnsupportedNodeError


def convert_source_material(material: SourceMaterial) -> PbrChannels:
    """Return the channels of a user's material. Unsupported nodes give the viewport's values."""
    graph = _GraphReader(material)
    values = NEUTRAL_VALUES | {
        BASE_COLOUR: material.base_colour[:3],
        ALPHA: material.base_colour[3],
        METALLIC: material.metallic,
        ROUGHNESS: material.roughness,
    }
    channels = {name: Channel(value) for name, value in values.items()}
    if image := material.images.get(material.colour_image_key):
        channels[BASE_COLOUR] = Channel(1.0, Texture(image, "Color", "", None, {}))
    inexact_channels = set(channels)
    outputs = (i for i, node in enumerate(graph.nodes) if node["type"].endswith("OutputMaterial"))
    shader, shader_type, _ = graph.follow_link(next(outputs, -1), "Surface")
    if shader_type == "BsdfPrincipled":
        for name, neutral_value in NEUTRAL_VALUES.items():
            try:
                channels[name] = graph.read_channel(shader, name, neutral_value)
                inexact_channels.remove(name)
            except (_UnsupportedNodeError, RecursionError):
                continue
        strength = graph.get_input(shader, "Emission Strength", 0.0)
        emission = channels[EMISSION]
        channels[EMISSION] = (
            emission._replace(factor=np.multiply(emission.factor, strength))
            if strength
            else Channel(0.0)
        )
    if not re.search("ShaderNode(Bump|Normal|Bevel|Displacement)", str(graph.nodes)):
        inexact_channels.discard(NORMAL)
    if not channels[NORMAL].texture:
        channels[NORMAL] = Channel(1.0)
    is_double_sided = not material.graph.get("settings", {}).get("use_backface_culling")
    return PbrChannels(material.name, channels, frozenset(inexact_channels), is_double_sided)


def build_constant_material(name: str, values: Mapping[str, Any]) -> PbrChannels:
    """Return a material with `values` by channel, and neutral values in the other channels."""
    channels = {key: Channel(value) for key, value in {**NEUTRAL_VALUES, **values}.items()}
    return PbrChannels(name, channels)


def convert_role_material(mesh: AssetMesh, palette: str, role: str) -> PbrChannels:
    """Return the material of `role` in `mesh`: its source's own, or else that of `palette`."""
    if source_material := mesh.source_materials.get(role):
        return convert_source_material(source_material)
    material = get_material(palette, role)
    values = {
        BASE_COLOUR: material.base_colour,
        METALLIC: material.metallic,
        ROUGHNESS: material.roughness,
        EMISSION: np.multiply(material.base_colour, material.emission_strength),
        TRANSMISSION: material.transmission,
    }
    return build_constant_material(format_material_name(palette, role), values)
