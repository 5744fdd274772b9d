"""The binary glTF encoder. Its inputs are in metres and Z up, and its files are Y up."""

import json
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..geometry.asset_mesh import COLOUR_CHANNEL_COUNT, AssetMesh
from .gltf_materials import JsonObject, MaterialEncoder
from .pbr_materials import BASE_COLOUR, PbrChannels, build_constant_material
from .shape_writers import convert_to_y_up

COMPONENT_TYPES = {"uint16": 5123, "uint32": 5125, "float32": 5126}
VERTEX_BUFFER = 34962
INDEX_BUFFER = 34963
POINTS_MODE = 0

# Returns the material of a role in a mesh.
MaterialLookup = Callable[[AssetMesh, str], PbrChannels]


class Node(NamedTuple):
    """An object of an exported file.

    Attributes:
        name: Its name in the file.
        mesh: Its geometry, which has only triangles, or None.
        children: The objects under it. All have the same transform.
        is_hull: Whether it is a collision hull.
    """

    name: str
    mesh: AssetMesh | None = None
    children: Sequence["Node"] = ()
    is_hull: bool = False


def _find_unique_rows(rows: FloatArray, keys: IntArray) -> tuple[IntArray, IntArray]:
    """Return the index of each distinct pair of (N, K) `rows` and (N,) `keys`, and the inverse.

    This is ten times as fast as `np.unique` on rows. The order follows `keys`.
    """
    words = rows.view(np.uint32)
    multipliers = (2 * np.arange(words.shape[1], dtype=np.uint32) + 1) * np.uint32(0x9E3779B1)
    hashes = np.einsum("nk,k->n", words, multipliers**3)
    order = np.argsort(keys.astype(np.int64) << 32 | hashes, kind="stable")
    ordered = words.take(order, 0)
    is_first = np.ones(len(order), bool)
    is_first[1:] = (ordered[1:] != ordered[:-1]).any(1) | (np.diff(keys[order]) != 0)
    inverse = np.empty_like(order)
    inverse[order] = is_first.cumsum() - 1
    return order[is_first], inverse


class _Document:
    """A glTF document and its one buffer."""

    def __init__(self) -> None:
        self._content: JsonObject = {"asset": {"version": "2.0", "generator": "SP-GAN"}, "scene": 0}
        self._buffer = bytearray()
        self._material_indices: dict[tuple[str, ...], int] = {}
        self.materials = MaterialEncoder(self.add_entry, self._add_buffer_view)

    def add_entry(self, array_name: str, entry: JsonObject) -> int:
        """Append `entry` to a top-level array, and return its index."""
        entries = self._content.setdefault(array_name, [])
        entries.append(entry)
        return len(entries) - 1

    def _add_buffer_view(self, data: bytes | memoryview, **fields: int) -> int:
        view = {"buffer": 0, "byteOffset": len(self._buffer), "byteLength": len(data), **fields}
        self._buffer += data
        self._buffer += bytes(-len(data) % 4)
        return self.add_entry("bufferViews", view)

    def _add_accessor(self, values: np.ndarray, **fields: object) -> int:
        """Store (N,) indices or an (N, K) vertex attribute."""
        is_indices = values.ndim == 1
        target = INDEX_BUFFER if is_indices else VERTEX_BUFFER
        entry = {
            "bufferView": self._add_buffer_view(values.tobytes(), target=target),
            "componentType": COMPONENT_TYPES[values.dtype.name],
            "count": len(values),
            "type": "SCALAR" if is_indices else f"VEC{values.shape[1]}",
        }
        return self.add_entry("accessors", entry | fields)

    def add_attributes(self, positions: FloatArray, others: dict[str, FloatArray]) -> JsonObject:
        """Store the Z-up vertex attributes of one primitive, and return their accessors."""
        columns = np.ascontiguousarray(convert_to_y_up(positions).T, np.float32)
        bounds = {"min": columns.min(1).tolist(), "max": columns.max(1).tolist()}
        accessors = {"POSITION": self._add_accessor(columns.T, **bounds)}
        for name, values in others.items():
            if name == "NORMAL":
                values = convert_to_y_up(values)
            elif name.startswith("TEXCOORD"):
                values = (0, 1) + values * (1, -1)
            else:
                values = values.clip(0, 1)
            accessors[name] = self._add_accessor(values.astype(np.float32))
        return accessors

    def _add_primitive(
        self, mesh: AssetMesh, face_indices: IntArray, layers: dict[str, FloatArray]
    ) -> JsonObject:
        vertex_indices = mesh.faces[face_indices, :3].ravel()
        blocks = [layer.take(face_indices, 0)[:, :3] for layer in layers.values()]
        rows = np.concatenate(blocks, 2, dtype=np.float32).reshape(len(vertex_indices), -1)
        unique_rows, indices = _find_unique_rows(rows, vertex_indices)
        ends = np.cumsum([block.shape[2] for block in blocks])
        attributes = dict(zip(layers, np.hsplit(rows[unique_rows], ends), strict=False))
        # The largest value of an index type is reserved.
        index_type = np.uint16 if len(unique_rows) < 0xFFFF else np.uint32
        return {
            "attributes": self.add_attributes(
                mesh.vertices[vertex_indices[unique_rows]], attributes
            ),
            "indices": self._add_accessor(indices.astype(index_type)),
        }

    def _add_mesh(self, name: str, mesh: AssetMesh, get_material: MaterialLookup) -> int:
        """Add one primitive per material, with the first colour layer if that uses it."""
        uv_layers = {key: v for key, v in mesh.corner_layers.items() if v.shape[2] == 2}
        colours = [v for v in mesh.corner_layers.values() if v.shape[2] == COLOUR_CHANNEL_COUNT]
        uv_sets = [mesh.uvs, *uv_layers.values()] if mesh.material_roles else []
        layers = {"NORMAL": mesh.normals} | {f"TEXCOORD_{i}": v for i, v in enumerate(uv_sets)}
        primitives = []
        for index in np.unique(mesh.face_materials):
            face_indices = np.flatnonzero(mesh.face_materials == index)
            if not mesh.material_roles:
                primitives.append(self._add_primitive(mesh, face_indices, layers))
                continue
            material = get_material(mesh, mesh.material_roles[index])
            key = mesh.material_roles[index], *uv_layers
            if key not in self._material_indices:
                self._material_indices[key] = self.materials.add_material(material, [*uv_layers])
            # A viewer multiplies the base colour by COLOR_0, whatever the material is.
            has_colours = colours and material.channels[BASE_COLOUR].has_vertex_colours
            colour_layers = {"COLOR_0": colours[0]} if has_colours else {}
            primitive = self._add_primitive(mesh, face_indices, layers | colour_layers)
            primitives.append(primitive | {"material": self._material_indices[key]})
        return self.add_entry("meshes", {"name": name, "primitives": primitives})

    def add_node(self, node: Node, get_material: MaterialLookup) -> int:
        """Add `node` with its descendants, and return its index."""
        entry: JsonObject = {"name": node.name}
        if node.mesh is not None:
            entry["mesh"] = self._add_mesh(node.name, node.mesh, get_material)
        if node.children:
            entry["children"] = [self.add_node(child, get_material) for child in node.children]
        return self.add_entry("nodes", entry)

    def encode_file(self, root_indices: list[int]) -> bytes:
        """Return the GLB file of a scene with the nodes `root_indices`."""
        content = self._content | {
            "scenes": [{"nodes": root_indices}],
            "buffers": [{"byteLength": len(self._buffer)}],
        }
        if self.materials.extension_names:
            content["extensionsUsed"] = sorted(self.materials.extension_names)
        text = json.dumps(content, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        chunks = b"".join(
            struct.pack("<I4s", len(data), chunk_type) + data
            for chunk_type, data in ((b"JSON", text), (b"BIN", self._buffer))
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def encode_glb(nodes: Sequence[Node], get_material: MaterialLookup) -> bytes:
    """Encode `nodes` with their UV sets, normals, materials, and the images that those use."""
    document = _Document()
    return document.encode_file([document.add_node(node, get_material) for node in nodes])


def encode_point_glb(
    name: str, points: FloatArray, colours: FloatArray | None, normals: FloatArray | None
) -> bytes:
    """Encode (N, 3) `points`, with optional (N, 4) linear `colours` and (N, 3) `normals`."""
    document = _Document()
    attributes = {} if colours is None else {"COLOR_0": colours[:, :3]}
    if normals is not None:
        attributes["NORMAL"] = normals
    material = build_constant_material("SP-GAN Colours", {})
    primitive = {
        "attributes": document.add_attributes(points, attributes),
        "mode": POINTS_MODE,
        "material": document.materials.add_material(material, ()),
    }
    mesh_index = document.add_entry("meshes", {"name": name, "primitives": [primitive]})
    return document.encode_file([document.add_entry("nodes", {"name": name, "mesh": mesh_index})])
