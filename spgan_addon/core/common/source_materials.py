"""The materials and textures that a user's source meshes keep. This module needs no numpy.

A shader graph is JSON data, which docs/formats.md describes.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

SOURCE_ROLE_PREFIX = "source/"
ShaderGraph = dict[str, Any]
# The index of a node, and the key of one of its sockets.
Socket = tuple[int, str]


@dataclass(frozen=True, eq=False)
class SourceImage:
    """The bytes `data` of an image file, and the file's `name` with its suffix."""

    name: str
    data: bytes | memoryview = field(repr=False)

    @cached_property
    def key(self) -> str:
        """The digest of `data`, by which shader graphs refer to the image."""
        return hashlib.sha256(self.data).hexdigest()[:24]


@dataclass(frozen=True, eq=False)
class SourceMaterial:
    """A user's material.

    Attributes:
        name: Its name in the source.
        base_colour: Linear RGBA, for viewports and for formats without shader graphs.
        metallic, roughness: From 0 to 1, for the same.
        graph: Its shader nodes.
        images: The images of `graph`, by key.
        colour_image_key: The key of the image of the base colour, or "".
    """

    name: str
    base_colour: tuple[float, ...]
    metallic: float
    roughness: float
    graph: ShaderGraph = field(repr=False)
    images: Mapping[str, SourceImage] = field(default_factory=dict)
    colour_image_key: str = ""

    @cached_property
    def role(self) -> str:
        """The material role of its faces. Materials with the same shading have the same role."""
        content = json.dumps(self.graph, sort_keys=True).encode()
        return SOURCE_ROLE_PREFIX + hashlib.sha256(content).hexdigest()[:16]


def build_principled_graph(
    base_colour: Sequence[float],
    metallic: float,
    roughness: float,
    inputs: Mapping[str, Any] = {},
    textures: Mapping[str, str] = {},
    colour_layer: str = "",
) -> ShaderGraph:
    """Return the graph of a metallic-roughness material, as glTF defines it.

    Args:
        base_colour, metallic, roughness: As in `SourceMaterial`. They multiply the textures.
        inputs: The values of further inputs of the Principled shader.
        textures: Image keys for "Base Color", "Alpha", "Emission Color", "Normal" and "Metallic".
            The image of "Metallic" has that value in blue, and the roughness in green.
        colour_layer: The name of vertex colours that multiply the base colour, or "".
    """
    values = {
        "Base Color": [*base_colour[:3], 1.0],
        "Alpha": base_colour[3],
        "Metallic": metallic,
        "Roughness": roughness,
        **inputs,
    }
    nodes: list[dict[str, Any]] = [
        {"type": "ShaderNodeOutputMaterial"},
        {"type": "ShaderNodeBsdfPrincipled", "inputs": values},
    ]
    links: list[list[Any]] = [[1, "BSDF", 0, "Surface"]]

    def add_node(node_type: str, sources: Mapping[str, Socket] = {}, **fields: Any) -> int:
        links.extend([*socket, len(nodes), key] for key, socket in sources.items())
        nodes.append({"type": f"ShaderNode{node_type}", **fields})
        return len(nodes) - 1

    def multiply_input(name: str, factor: Socket) -> None:
        """Multiply by `factor`, with the nodes in which Blender's glTF exporter finds factors."""
        value = values[name]
        if name not in outputs and value in (1, [1, 1, 1, 1]):
            outputs[name] = factor
        elif isinstance(value, list):
            sources = {"A_Color": factor} | ({"B_Color": outputs[name]} if name in outputs else {})
            settings = {"data_type": "RGBA", "blend_type": "MULTIPLY"}
            constants = {"Factor_Float": 1.0, "B_Color": value}
            product = add_node("Mix", sources, settings=settings, inputs=constants)
            outputs[name] = product, "Result_Color"
        else:
            fields = {"settings": {"operation": "MULTIPLY"}, "inputs": {"Value_001": value}}
            outputs[name] = add_node("Math", {"Value": factor}, **fields), "Value"

    outputs: dict[str, Socket] = {}
    for name, key in textures.items():
        colour_space = "Non-Color" if name in ("Normal", "Metallic") else "sRGB"
        image = add_node("TexImage", image=[key, colour_space, "STRAIGHT"])
        if name == "Normal":
            outputs[name] = add_node("NormalMap", {"Color": (image, "Color")}), "Normal"
        elif name == "Metallic":
            channels = add_node("SeparateColor", {"Color": (image, "Color")})
            multiply_input("Metallic", (channels, "Blue"))
            multiply_input("Roughness", (channels, "Green"))
        else:
            multiply_input(name, (image, "Alpha" if name == "Alpha" else "Color"))
    if colour_layer:
        colours = add_node("VertexColor", settings={"layer_name": colour_layer})
        multiply_input("Base Color", (colours, "Color"))
    return {"nodes": nodes, "links": links + [[*s, 1, name] for name, s in outputs.items()]}
