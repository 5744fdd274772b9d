"""The stored forms of a user's sources and materials, which keep their exact UVs and topology."""

import json
import zlib
from collections.abc import Iterable, Mapping

import numpy as np
import safetensors
import safetensors.numpy

from ..common.array_types import FloatArray
from ..common.container import NamedArrays, check_array_shape
from ..common.source_materials import SourceImage, SourceMaterial
from ..geometry.asset_mesh import COLOUR_CHANNEL_COUNT, AssetMesh
from .source import Contacts, Source
from .source_codec import check_source_indices

MAX_CONTENT_BYTES = 256 << 20
NORMAL_STEPS = np.iinfo(np.int16).max
LAYER_PREFIX = "layer/"
IMAGE_PREFIX = "image/"


def decode_zlib_stream(data: bytes, max_length: int = MAX_CONTENT_BYTES) -> bytes:
    """Return up to `max_length` bytes of the zlib stream `data`, or raise ValueError."""
    try:
        return zlib.decompressobj().decompress(data, max_length)
    except zlib.error as error:
        raise ValueError(error) from None


def encode_user_source(source: Source) -> bytes:
    """Compress a result of `measure_user_source`."""
    mesh = source.mesh
    arrays = {
        "vertices": mesh.vertices,
        "faces": mesh.faces,
        "uvs": mesh.uvs,
        "corner_normals": np.rint(mesh.normals * NORMAL_STEPS).astype(np.int16),
        "materials": mesh.face_materials.astype(np.int32),
        "components": source.vertex_components.astype(np.uint8),
        "parts": source.component_parts.astype(np.uint8),
        "axes": source.axes,
        "round": source.round_axes.astype(np.int8),
        "flexible": source.is_flexible,
        "flags": np.array([source.is_organic, source.has_metric_uvs]),
        "pairs": source.contacts.components.astype(np.int32),
        "contacts": source.contacts.positions,
        "normals": source.contacts.normals,
        "polygons": mesh.face_polygons,
    }
    for index, (name, layer) in enumerate(mesh.corner_layers.items()):
        arrays[f"{LAYER_PREFIX}{index:03d}/{name}"] = layer
    contiguous = {key: np.require(v, None, "C") for key, v in arrays.items() if v is not None}
    return zlib.compress(safetensors.numpy.save(contiguous), 1)


def _decode_corner_layers(arrays: NamedArrays, face_count: int) -> dict[str, FloatArray]:
    layers = {}
    for key in sorted(key for key in arrays if key.startswith(LAYER_PREFIX)):
        width = 2 if arrays[key].shape[-1] == 2 else COLOUR_CHANNEL_COUNT
        check_array_shape(key, arrays[key], (face_count, 4, width))
        layers[key.split("/", 2)[2]] = arrays[key].astype(np.float32)
    return layers


def decode_user_source(
    data: bytes,
    material_roles: tuple[str, ...],
    part_names: tuple[str, ...],
    materials: Mapping[str, SourceMaterial],
) -> Source:
    """Decompress and validate a source. Raises ValueError, KeyError or IndexError if damaged."""
    try:
        arrays = safetensors.numpy.load(decode_zlib_stream(data))
    except safetensors.SafetensorError as error:
        raise ValueError(f"a source is truncated ({error})") from None
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("a source has values that are not finite")
    check_source_indices(arrays, len(material_roles), len(part_names))
    face_count = len(arrays["faces"])
    components = arrays["components"].astype(np.int64)
    check_array_shape("vertices", arrays["vertices"], (len(components), 3))
    check_array_shape("uvs", arrays["uvs"], (face_count, 4, 2))
    check_array_shape("corner_normals", arrays["corner_normals"], (face_count, 4, 3))
    check_array_shape("flexible", arrays["flexible"], arrays["parts"].shape)
    check_array_shape("components", np.unique(components), (components.max() + 1,))
    check_array_shape("parts", arrays["parts"], (components.max() + 1,))
    if "polygons" in arrays:
        check_array_shape("polygons", arrays["polygons"], (face_count,))
    mesh = AssetMesh(
        arrays["vertices"].astype(np.float32),
        arrays["faces"].astype(np.int32),
        arrays["uvs"].astype(np.float32),
        arrays["corner_normals"] / np.float32(NORMAL_STEPS),
        arrays["materials"].astype(np.int32),
        material_roles,
        arrays["parts"].astype(np.int32)[components],
        part_names,
        materials,
        _decode_corner_layers(arrays, face_count),
        arrays.get("polygons"),
        is_from_user=True,
    )
    is_organic, has_metric_uvs = map(bool, arrays["flags"])
    return Source(
        mesh,
        arrays["axes"],
        arrays["round"].astype(int),
        Contacts(arrays["pairs"].astype(int), arrays["contacts"], arrays["normals"]),
        components,
        arrays["flexible"].astype(bool),
        is_organic,
        has_metric_uvs,
    )


def encode_materials(materials: Iterable[SourceMaterial]) -> NamedArrays:
    """Return the library's arrays for `materials`. An image that several use is stored once."""
    arrays = {}
    entries = []
    for material in materials:
        entries.append(
            {
                "name": material.name,
                "base_colour": material.base_colour,
                "metallic": material.metallic,
                "roughness": material.roughness,
                "graph": material.graph,
                "images": {key: image.name for key, image in material.images.items()},
                "colour_image": material.colour_image_key,
            }
        )
        for key, image in material.images.items():
            arrays[IMAGE_PREFIX + key] = np.frombuffer(image.data, np.uint8)
    arrays["materials"] = np.frombuffer(zlib.compress(json.dumps(entries).encode()), np.uint8)
    return arrays


def decode_materials(arrays: NamedArrays) -> dict[str, SourceMaterial]:
    """Return the materials of a library's `arrays`, by role. The images are views of these."""
    materials = {}
    for entry in json.loads(decode_zlib_stream(arrays["materials"].tobytes())):
        red, green, blue, alpha = map(float, entry["base_colour"])
        images = {
            key: SourceImage(str(name), arrays[IMAGE_PREFIX + key].data)
            for key, name in entry["images"].items()
        }
        material = SourceMaterial(
            str(entry["name"]),
            (red, green, blue, alpha),
            float(entry["metallic"]),
            float(entry["roughness"]),
            dict(entry["graph"]),
            images,
            entry["colour_image"] if entry["colour_image"] in images else "",
        )
        materials[material.role] = material
    return materials
