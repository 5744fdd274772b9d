"""Replacing the materials of an asset with one material whose textures are an atlas."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.source_materials import SourceImage, SourceMaterial, build_principled_graph
from ..formats.game_options import Engine
from ..formats.pbr_materials import (
    ALPHA,
    BASE_COLOUR,
    EMISSION,
    METALLIC,
    NEUTRAL_VALUES,
    NORMAL,
    ROUGHNESS,
    TRANSMISSION,
    PbrChannels,
)
from ..formats.png import encode_png
from ..formats.shape_writers import encode_srgb
from .building import LIGHTMAP_LAYER, AtlasLayout, GameAsset

TEXTURE_SUFFIXES = {
    BASE_COLOUR: "BaseColor",
    METALLIC: "Metallic",
    ROUGHNESS: "Roughness",
    EMISSION: "Emissive",
    TRANSMISSION: "Transmission",
    NORMAL: "Normal",
}
FLAT_NORMAL = (0.5, 0.5, 1.0)
# A channel whose values differ by less than this is a constant, and needs no texture.
MIN_VARIATION = 0.5 / 255

# Renders one channel of an asset's materials into its atlas. Returns (S, S, 4) linear RGBA rows
# from the bottom up, in which alpha is 0 outside the triangles.
ChannelBaker = Callable[[GameAsset, str], FloatArray]


def _fill_chart_rectangles(atlas: AtlasLayout) -> IntArray:
    """Return the (S, S) material index of each texel, including the padding of the charts."""
    size, rectangles, _ = atlas.layout
    indices = np.full((size, size), atlas.chart_materials[0], np.int32)
    for (x, y, width, height), index in zip(rectangles, atlas.chart_materials, strict=True):
        indices[y : y + height, x : x + width] = index
    return indices


def _dilate_baked_texels(image: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the (N, 3) baked values of `image`, and the (S, S) nearest one for each texel."""
    from scipy.ndimage import distance_transform_edt

    is_empty = image[..., 3] == 0
    rows, columns = distance_transform_edt(is_empty, return_distances=False, return_indices=True)
    ranks = (~is_empty).cumsum(dtype=np.int32).reshape(is_empty.shape) - 1
    return image[~is_empty][:, :3], ranks[rows, columns]


def _quantise_channel(name: str, values: FloatArray, indices: IntArray) -> np.ndarray:
    """Return the (S, S, 3) bytes of a channel, from the top row down."""
    is_colour = name in (BASE_COLOUR, EMISSION)
    encoded = encode_srgb(values) if is_colour else np.rint(255 * values.clip(0, 1))
    return encoded.astype(np.uint8).take(indices[::-1], 0)


def _build_material(
    name: str,
    engine: Engine,
    constants: dict[str, Any],
    pixels: dict[str, np.ndarray],
    is_for_gltf: bool,
) -> SourceMaterial:
    """Return a material with `constants`, or with `pixels` by channel where they vary."""
    stem = name.removeprefix(engine.mesh_prefix)
    suffixes = dict(TEXTURE_SUFFIXES)
    if ALPHA in pixels:
        pixels[BASE_COLOUR] = np.dstack([pixels[BASE_COLOUR], pixels[ALPHA][..., 0]])
    if is_for_gltf and METALLIC in pixels:
        occlusion = np.full_like(pixels[METALLIC][..., 0], 255)
        pixels[METALLIC] = np.dstack(
            [occlusion, pixels.pop(ROUGHNESS)[..., 0], pixels[METALLIC][..., 0]]
        )
        suffixes[METALLIC] = "ORM"
    images = {
        channel: SourceImage(f"{engine.texture_prefix}{stem}_{suffix}.png", encode_png(image))
        for channel, suffix in suffixes.items()
        if (image := pixels.get(channel)) is not None
    }
    keys = {channel: image.key for channel, image in images.items()}
    # FBX stores only an image that is linked directly to its input, and glTF only packed ones.
    direct_channels = (TRANSMISSION,) if is_for_gltf else (TRANSMISSION, METALLIC, ROUGHNESS)
    textures = {channel: key for channel, key in keys.items() if channel not in direct_channels}
    if ALPHA in pixels:
        textures[ALPHA] = keys[BASE_COLOUR]
    values = {
        channel: 1.0 if channel in pixels else float(constants[channel][0])
        for channel in (ALPHA, METALLIC, ROUGHNESS, TRANSMISSION)
    }
    if suffixes[METALLIC] == "ORM":
        values[ROUGHNESS] = 1.0
    strength = float(constants[EMISSION].max())
    inputs: dict[str, Any] = {TRANSMISSION: values[TRANSMISSION], "Emission Strength": strength}
    if strength:
        inputs[EMISSION] = [1, 1, 1, 1]
    colour = 1, 1, 1, values[ALPHA]
    graph = build_principled_graph(colour, values[METALLIC], values[ROUGHNESS], inputs, textures)
    shader_index = 1
    for channel in filter(keys.__contains__, direct_channels):
        graph["nodes"][shader_index]["inputs"][channel] = float(constants[channel].mean())
        graph["links"].append([len(graph["nodes"]), "Color", shader_index, channel])
        image_settings = [keys[channel], "Non-Color", "STRAIGHT"]
        graph["nodes"].append({"type": "ShaderNodeTexImage", "image": image_settings})
    # The name is part of the graph, so that assets with equal textures keep their own names.
    graph["name"] = engine.material_prefix + stem
    return SourceMaterial(
        graph["name"],
        (*constants[BASE_COLOUR].tolist(), 1.0),
        float(constants[METALLIC][0]),
        float(constants[ROUGHNESS][0]),
        graph,
        {image.key: image for image in images.values()},
        keys[BASE_COLOUR],
    )


def apply_atlas(
    asset: GameAsset,
    materials: Sequence[PbrChannels],
    engine: Engine,
    is_for_gltf: bool,
    bake_channel: ChannelBaker | None = None,
) -> GameAsset:
    """Return `asset` with one material, and the atlas as its main UV set.

    Args:
        asset: An asset with an atlas layout.
        materials: One for each material role of the asset.
        engine: Names the material and the textures.
        is_for_gltf: Pack the roughness and the metallic values into one texture.
        bake_channel: Required if a channel varies within one of `materials`.
    """
    atlas = asset.atlas
    assert atlas is not None
    used_indices, chart_materials = np.unique(atlas.chart_materials, return_inverse=True)
    materials = [materials[index] for index in used_indices]
    material_indices = _fill_chart_rectangles(atlas._replace(chart_materials=chart_materials))
    baked_channels = set().union(*(material.find_varying_channels() for material in materials))
    sources = {}
    for name in NEUTRAL_VALUES:
        if name in baked_channels:
            assert bake_channel is not None
            sources[name] = _dilate_baked_texels(bake_channel(asset, name))
        else:
            factors = [
                FLAT_NORMAL if name == NORMAL else m.channels[name].factor for m in materials
            ]
            sources[name] = np.array([np.ones(3) * factor for factor in factors]), material_indices
    constants = {name: values.mean(0) for name, (values, _) in sources.items()}
    varying = {
        name
        for name, (values, _) in sources.items()
        if np.ptp(values, axis=0).max() > MIN_VARIATION
    }
    varying.add(BASE_COLOUR)
    if is_for_gltf and varying & {METALLIC, ROUGHNESS}:
        varying |= {METALLIC, ROUGHNESS}
    emission, emission_indices = sources[EMISSION]
    constants[EMISSION] = emission.max(0)
    if emission.any():
        varying.add(EMISSION)
        sources[EMISSION] = emission / emission.max(), emission_indices
    pixels = {name: _quantise_channel(name, *sources[name]) for name in varying}
    material = _build_material(asset.name, engine, constants, pixels, is_for_gltf)
    lods = [
        replace(
            lod,
            uvs=uvs,
            face_materials=np.zeros_like(lod.face_materials),
            material_roles=(material.role,),
            source_materials={material.role: material},
            corner_layers={k: v for k, v in lod.corner_layers.items() if k == LIGHTMAP_LAYER},
        )
        for lod, uvs in zip(asset.lods, atlas.lod_uvs, strict=True)
    ]
    return asset._replace(lods=lods, atlas=None)
