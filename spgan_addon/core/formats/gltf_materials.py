"""The materials, textures and images of a glTF document."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .pbr_materials import (
    ALPHA,
    BASE_COLOUR,
    EMISSION,
    METALLIC,
    NORMAL,
    ROUGHNESS,
    TRANSMISSION,
    PbrChannels,
    Texture,
)
from .png import SIGNATURE as PNG_SIGNATURE

MIME_TYPE_BY_SIGNATURE = {PNG_SIGNATURE: "image/png", b"\xff\xd8\xff": "image/jpeg"}
# The image channel from which glTF reads each scalar. "Color" is a grey image.
TEXTURE_OUTPUTS = {
    ALPHA: ("Alpha",),
    METALLIC: ("Blue", "Color"),
    ROUGHNESS: ("Green", "Color"),
    TRANSMISSION: ("Red", "Color"),
}
WRAP_MODE_BY_EXTENSION = {"EXTEND": 33071, "CLIP": 33071, "MIRROR": 33648}
NEAREST_FILTER = 9728

JsonObject = dict[str, Any]


def _find_mime_type(texture: Texture) -> str | None:
    header = bytes(texture.image.data[:8])
    return next(
        (t for start, t in MIME_TYPE_BY_SIGNATURE.items() if header.startswith(start)), None
    )


def _select_textures(material: PbrChannels) -> dict[str, Texture]:
    """Return the textures that glTF can use without converting or combining images."""
    textures = {
        name: texture
        for name, (_, texture, _) in material.channels.items()
        if texture and _find_mime_type(texture)
        if texture.output in TEXTURE_OUTPUTS.get(name, ("Color",))
    }
    images = {name: texture.image.key for name, texture in textures.items()}
    if images.get(ALPHA) != images.get(BASE_COLOUR):
        textures.pop(ALPHA, None)
    # One texture multiplies both the roughness and the metallic factor.
    if images.get(METALLIC) != images.get(ROUGHNESS):
        textures.pop(METALLIC, None)
        if material.channels[METALLIC].factor and not material.channels[METALLIC].texture:
            textures.pop(ROUGHNESS, None)
    return textures


def is_exact_in_gltf(material: PbrChannels) -> bool:
    """Return whether `MaterialEncoder` writes all the channels of `material` as they are."""
    texture_count = sum(bool(channel.texture) for channel in material.channels.values())
    return not material.inexact_channels and len(_select_textures(material)) == texture_count


def _encode_transform(texture: Texture) -> JsonObject:
    """Return KHR_texture_transform for a Mapping node. In glTF, V runs downwards."""
    mapping = texture.mapping or {}
    x, y, _ = mapping.get("Location", (0, 0, 0))
    rotation = mapping.get("Rotation", (0, 0, 0))[2]
    scale = mapping.get("Scale", (1, 1, 1))[:2]
    offset = x - scale[1] * math.sin(rotation), 1 - y - scale[1] * math.cos(rotation)
    return {"offset": offset, "rotation": rotation, "scale": scale}


class MaterialEncoder:
    """Adds materials to a document. Each image is stored once.

    Args:
        add_entry: Appends an object to a named array of the document, and returns its index.
        add_buffer_view: Stores bytes, and returns the index of their view.
    """

    def __init__(
        self,
        add_entry: Callable[[str, JsonObject], int],
        add_buffer_view: Callable[[bytes | memoryview], int],
    ) -> None:
        self.extension_names: set[str] = set()
        self._add_entry = add_entry
        self._add_buffer_view = add_buffer_view
        self._image_indices: dict[str, int] = {}

    def _add_extension(self, owner: JsonObject, name: str, content: JsonObject) -> None:
        self.extension_names.add(name)
        owner.setdefault("extensions", {})[name] = content

    def _add_texture(self, texture: Texture, uv_layers: Sequence[str]) -> JsonObject:
        image = texture.image
        if image.key not in self._image_indices:
            view = self._add_buffer_view(image.data)
            name = image.name.rpartition(".")[0]
            entry = {"name": name, "mimeType": _find_mime_type(texture), "bufferView": view}
            self._image_indices[image.key] = self._add_entry("images", entry)
        sampler = {}
        if wrap_mode := WRAP_MODE_BY_EXTENSION.get(texture.settings.get("extension", "")):
            sampler = {"wrapS": wrap_mode, "wrapT": wrap_mode}
        if texture.settings.get("interpolation") == "Closest":
            sampler["magFilter"] = NEAREST_FILTER
        entry = {"source": self._image_indices[image.key]}
        if sampler:
            entry["sampler"] = self._add_entry("samplers", sampler)
        reference = {"index": self._add_entry("textures", entry)}
        if texture.uv_layer in uv_layers:
            reference["texCoord"] = 1 + uv_layers.index(texture.uv_layer)
        if texture.mapping:
            self._add_extension(reference, "KHR_texture_transform", _encode_transform(texture))
        return reference

    def add_material(self, material: PbrChannels, uv_layers: Sequence[str]) -> int:
        """Add `material` for a mesh with the further UV sets `uv_layers`. Return its index."""
        textures = _select_textures(material)

        def get_factor(name: str, fallback: float) -> Any:
            """Return the factor of a channel, or `fallback` if its texture is left out."""
            factor, texture, _ = material.channels[name]
            return fallback if texture and name not in textures else factor

        def get_scalar(name: str, fallback: float) -> float:
            return float(np.mean(get_factor(name, fallback)).clip(0, 1))

        def encode_texture(key: str, name: str) -> JsonObject:
            return {key: self._add_texture(textures[name], uv_layers)} if name in textures else {}

        colour = (np.ones(3) * get_factor(BASE_COLOUR, 0.5)).clip(0, 1)
        alpha = get_scalar(ALPHA, 1)
        entry: JsonObject = {
            "name": material.name,
            "doubleSided": material.is_double_sided,
            "pbrMetallicRoughness": {
                "baseColorFactor": [*colour.tolist(), alpha],
                "metallicFactor": get_scalar(METALLIC, 0),
                "roughnessFactor": get_scalar(ROUGHNESS, 0.5),
                **encode_texture("baseColorTexture", BASE_COLOUR),
                **encode_texture("metallicRoughnessTexture", ROUGHNESS),
            },
            **encode_texture("normalTexture", NORMAL),
        }
        if NORMAL in textures:
            entry["normalTexture"]["scale"] = float(material.channels[NORMAL].factor)
        if alpha < 1 or ALPHA in textures:
            entry["alphaMode"] = "BLEND"
        elif ALPHA in material.inexact_channels and BASE_COLOUR in textures:
            entry["alphaMode"] = "MASK"
        emission = (np.ones(3) * get_factor(EMISSION, 0)).clip(0)
        if emission.any():
            strength = max(1.0, float(emission.max()))
            entry["emissiveFactor"] = (emission / strength).tolist()
            entry |= encode_texture("emissiveTexture", EMISSION)
            if strength > 1:
                content = {"emissiveStrength": strength}
                self._add_extension(entry, "KHR_materials_emissive_strength", content)
        if transmission := get_scalar(TRANSMISSION, 0):
            content = {"transmissionFactor": transmission}
            content |= encode_texture("transmissionTexture", TRANSMISSION)
            self._add_extension(entry, "KHR_materials_transmission", content)
        return self._add_entry("materials", entry)
