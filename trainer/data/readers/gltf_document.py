"""The subset of the glTF 2.0 schema that affects geometry, and the decoding of its buffers."""

import base64
import json
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

import msgspec
import numpy as np

from ..errors import ShapeDataError, translate_parser_errors
from ..limits import MAX_SCENE_ELEMENTS, MAX_SHAPE_BYTES

Item = TypeVar("Item")
Index = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]
Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_SCENE_ELEMENTS)]

DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
COMPONENT_COUNTS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
MESHOPT_EXTENSIONS = ("EXT_meshopt_compression", "KHR_meshopt_compression")


class Record(msgspec.Struct, rename="camel"):
    """A glTF object. Its fields are the specification's, in snake case."""


class Buffer(Record):
    uri: str | None = None


class BufferView(Record):
    buffer: Index
    byte_length: Index
    byte_offset: Index = 0
    byte_stride: Index = 0


class SparseArray(Record):
    buffer_view: Index
    byte_offset: Index = 0
    component_type: int = 5125


class Sparse(Record):
    count: Count
    indices: SparseArray
    values: SparseArray


class Accessor(Record):
    component_type: int
    count: Count
    type: str
    buffer_view: Index | None = None
    byte_offset: Index = 0
    normalized: bool = False
    sparse: Sparse | None = None


class Draco(Record):
    buffer_view: Index
    attributes: dict[str, Index]


class PrimitiveExtensions(Record):
    draco: Draco | None = msgspec.field(default=None, name="KHR_draco_mesh_compression")


class Primitive(Record):
    attributes: dict[str, Index]
    indices: Index | None = None
    mode: int = 4
    targets: tuple[dict[str, Index], ...] = ()
    extensions: PrimitiveExtensions = msgspec.field(default_factory=PrimitiveExtensions)


class Mesh(Record):
    primitives: tuple[Primitive, ...] = ()
    weights: tuple[float, ...] = ()


class Instancing(Record):
    attributes: dict[str, Index]


class Visibility(Record):
    visible: bool = True


class NodeExtensions(Record):
    instancing: Instancing | None = msgspec.field(default=None, name="EXT_mesh_gpu_instancing")
    visibility: Visibility = msgspec.field(default_factory=Visibility, name="KHR_node_visibility")


class Node(Record):
    children: tuple[Index, ...] = ()
    mesh: Index | None = None
    skin: Index | None = None
    weights: tuple[float, ...] = ()
    matrix: Annotated[list[float], msgspec.Meta(min_length=16, max_length=16)] | None = None
    translation: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (0, 0, 0, 1)
    scale: tuple[float, float, float] = (1, 1, 1)
    extensions: NodeExtensions = msgspec.field(default_factory=NodeExtensions)


class Skin(Record):
    joints: tuple[Index, ...]
    inverse_bind_matrices: Index | None = None


class Scene(Record):
    nodes: tuple[Index, ...] = ()


class Root(Record):
    accessors: tuple[Accessor, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    buffer_views: tuple[BufferView, ...] = ()
    extensions_required: tuple[str, ...] = ()
    meshes: tuple[Mesh, ...] = ()
    nodes: tuple[Node, ...] = ()
    scene: Index = 0
    scenes: tuple[Scene, ...] = ()
    skins: tuple[Skin, ...] = ()


def get_item(items: Sequence[Item], index: int, name: str) -> Item:
    """Return `items[index]`, where the file supplies `index`. `name` is for the error message."""
    if index >= len(items):
        raise ShapeDataError(f"it refers to {name} {index}, and defines only {len(items)}")
    return items[index]


class Document:
    """A .gltf or .glb file. `root` is its validated JSON; buffers are loaded on first use."""

    def __init__(self, path: Path) -> None:
        self._directory = path.parent
        self._buffers: dict[int, bytes] = {}
        data = path.read_bytes()
        if data.startswith(b"glTF"):
            data, self._buffers = _split_glb(data)
        text = data.decode("utf-8-sig", "replace").rstrip("\0")
        with translate_parser_errors("glTF 2.0"):
            self.root = msgspec.convert(json.loads(text), Root, strict=False)
        for extension in MESHOPT_EXTENSIONS:
            if extension in self.root.extensions_required:
                raise ShapeDataError(
                    f"it uses meshopt compression ({extension}); export it without compression"
                )

    def read_view(self, index: int) -> memoryview:
        """Return the bytes of buffer view `index`."""
        view = get_item(self.root.buffer_views, index, "bufferView")
        if view.buffer not in self._buffers:
            buffer = get_item(self.root.buffers, view.buffer, "buffer")
            self._buffers[view.buffer] = self._load_uri(buffer.uri)
        data = memoryview(self._buffers[view.buffer])[view.byte_offset :][: view.byte_length]
        if len(data) < view.byte_length:
            raise ShapeDataError(f"it is truncated: bufferView {index} exceeds its buffer")
        return data

    def read_accessor(self, index: int, expected_type: str, decoded: Any = None) -> Any:
        """Return the (count, components) float64 values of accessor `index`.

        Args:
            index: Index into `root.accessors`.
            expected_type: A key of COMPONENT_COUNTS.
            decoded: The accessor's raw values, if they come from a decompressor.
        """
        accessor = get_item(self.root.accessors, index, "accessor")
        if accessor.type != expected_type:
            raise ShapeDataError(f"accessor {index} must be {expected_type}, got {accessor.type}")
        width = COMPONENT_COUNTS[expected_type]
        dtype = _get_dtype(accessor.component_type)
        if decoded is not None:
            if decoded.shape[1:] != (width,):
                raise ShapeDataError(f"accessor {index} decompresses to shape {decoded.shape}")
            values = decoded.astype(float)
        elif accessor.buffer_view is None:
            values = np.zeros((accessor.count, width))
        else:
            shape = (accessor.count, width)
            values = self._read_array(accessor.buffer_view, accessor.byte_offset, dtype, shape)
        if accessor.sparse:
            self._apply_sparse(values, accessor.sparse, dtype)
        if accessor.normalized and dtype.kind != "f":
            return np.maximum(values / np.iinfo(dtype).max, -1)
        return values

    def _apply_sparse(self, values: Any, sparse: Sparse, dtype: np.dtype) -> None:
        index_dtype = _get_dtype(sparse.indices.component_type)
        rows = self._read_array(
            sparse.indices.buffer_view, sparse.indices.byte_offset, index_dtype, (sparse.count, 1)
        ).astype(int)[:, 0]
        if ((rows < 0) | (rows >= len(values))).any():
            raise ShapeDataError(f"a sparse index is outside an accessor of {len(values)} values")
        shape = (sparse.count, values.shape[1])
        values[rows] = self._read_array(
            sparse.values.buffer_view, sparse.values.byte_offset, dtype, shape
        )

    def _read_array(self, view: int, offset: int, dtype: np.dtype, shape: tuple[int, int]) -> Any:
        data = self.read_view(view)[offset:]
        row_bytes = shape[1] * dtype.itemsize
        stride = self.root.buffer_views[view].byte_stride or row_bytes
        if shape[0] and (shape[0] - 1) * stride + row_bytes > len(data):
            raise ShapeDataError(f"it is truncated: an accessor exceeds bufferView {view}")
        return np.ndarray(shape, dtype, data, strides=(stride, dtype.itemsize)).astype(float)

    def _load_uri(self, uri: str | None) -> bytes:
        if not uri:
            raise ShapeDataError("it is truncated, or a buffer has no uri")
        if uri.startswith("data:"):
            encoded = unquote(uri.partition(",")[2])
            with translate_parser_errors("base64"):
                return base64.b64decode(encoded + "==")
        # Some exporters do not percent-encode, so a literal % may be part of the name.
        for name in (unquote(uri).replace("\\", "/"), uri):
            if Path(name).anchor or ".." in Path(name).parts:
                raise ShapeDataError(f"the buffer {name!r} is outside the file's directory")
            path = self._directory / name
            if path.is_file():
                if path.stat().st_size > MAX_SHAPE_BYTES:
                    raise ShapeDataError(f"the buffer {name!r} is over {MAX_SHAPE_BYTES >> 30} GB")
                return path.read_bytes()
        raise ShapeDataError(f"the buffer file {unquote(uri)!r} is missing")


def _get_dtype(component_type: int) -> np.dtype:
    if component_type not in DTYPES:
        raise ShapeDataError(f"componentType must be one of {list(DTYPES)}, got {component_type}")
    return np.dtype(DTYPES[component_type])


def _split_glb(data: bytes) -> tuple[bytes, dict[int, bytes]]:
    """Return the JSON chunk, and the binary chunk, if any, by its buffer index."""
    version, byte_count, json_length = struct.unpack_from("<4xIII", data.ljust(16, b"\xff"))
    if len(data) < byte_count:
        raise ShapeDataError(f"it is truncated: {len(data)} of {byte_count} bytes")
    if version != 2:
        raise ShapeDataError(f"expected glTF version 2, got {version}")
    json_end = 20 + json_length
    has_binary_chunk = data[json_end + 4 : json_end + 8] == b"BIN\0"
    return data[20:json_end], {0: data[json_end + 8 :]} if has_binary_chunk else {}
