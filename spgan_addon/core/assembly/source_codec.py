"""The compressed form of one source. docs/formats.md describes it.

Positions are quantised about the centre of the bounding box, so mirrored components stay exact
mirror images, and their differences repeat in a way that LZMA finds.
"""

import lzma

import numpy as np
import safetensors
import safetensors.numpy

from ..common.array_types import FloatArray, IntArray
from ..common.container import NamedArrays, check_array_shape
from ..geometry.asset_mesh import AssetMesh
from ..geometry.contacts import label_mesh_components
from ..geometry.mesh import normalise_vectors
from ..geometry.shading import compute_corner_normals
from .source import NOT_ROUND, SPHERICAL, Contacts, Source

MAX_SOURCE_FACES = 200_000
MAX_SOURCE_COMPONENTS = 2000
MAX_SOURCE_BYTES = 32 << 20
# Quantisation steps in the diagonal of the source, and in a unit vector.
POSITION_STEPS = 1 << 14
UV_STEPS = 1 << 12
AXIS_STEPS = 1 << 14
NORMAL_STEPS = 16
LZMA_FILTERS = [{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 20, "lc": 1, "pb": 0, "nice_len": 273}]


def _encode_integers(values: FloatArray | IntArray) -> IntArray:
    """Round (N, ...) `values`, and return the (B, ..., N) byte planes of their differences."""
    differences = np.diff(np.rint(values).astype(np.int64), axis=0, prepend=0)
    zigzag = np.moveaxis((differences << 1) ^ (differences >> 63), 0, -1)
    plane_count = max(1, (int(zigzag.max(initial=0)).bit_length() + 7) // 8)
    return np.array([zigzag >> 8 * plane for plane in range(plane_count)]).astype(np.uint8, "C")


def _decode_integers(planes: IntArray) -> IntArray:
    if planes.dtype != np.uint8 or planes.ndim < 2 or not 0 < len(planes) <= 4:
        raise ValueError(f"expected 1 to 4 planes of bytes, got {planes.dtype} {planes.shape}")
    zigzag = planes[-1].astype(np.int64)
    for plane in planes[-2::-1]:
        zigzag = zigzag << 8 | plane
    values = ((zigzag >> 1) ^ -(zigzag & 1)).cumsum(-1)
    return np.ascontiguousarray(values.transpose(-1, *range(values.ndim - 1)))


def _get_quantisation_frame(bounds: FloatArray) -> tuple[FloatArray, float]:
    """Return the centre and the diagonal of (2, 3) `bounds`."""
    return bounds.mean(0, dtype=float), float(np.linalg.norm(bounds[1] - bounds[0]))


def encode_source(source: Source, bounds: FloatArray) -> bytes:
    """Compress `source`, whose (2, 3) `bounds` the library stores. Normals are not stored."""
    mesh = source.mesh
    centre, size = _get_quantisation_frame(bounds)
    position_scale = POSITION_STEPS / size
    # Most vertices have one UV, so each corner only stores which of its vertex's UVs it has.
    corner_uvs = np.rint(mesh.uvs.reshape(-1, 2) * UV_STEPS / size).astype(int)
    uv_rows, corner_rows = np.unique(
        np.column_stack([mesh.faces.ravel(), corner_uvs]), axis=0, return_inverse=True
    )
    uv_counts = np.bincount(uv_rows[:, 0])
    arrays: NamedArrays = {
        "vertices": (mesh.vertices - centre) * position_scale,
        "faces": mesh.faces,
        "uvs": uv_rows[:, 1:],
        "uv_counts": uv_counts,
        "uv_indices": corner_rows.reshape(-1, 4) - (uv_counts.cumsum() - uv_counts)[mesh.faces],
        "materials": mesh.face_materials,
        "parts": source.component_parts,
        "axes": source.axes * AXIS_STEPS,
        "round": source.round_axes,
        "pairs": source.contacts.components,
        "contacts": (source.contacts.positions - centre) * position_scale,
        "normals": source.contacts.normals * NORMAL_STEPS,
    }
    data = safetensors.numpy.save({key: _encode_integers(array) for key, array in arrays.items()})
    return lzma.compress(data, lzma.FORMAT_RAW, filters=LZMA_FILTERS)


def _decompress_arrays(data: bytes) -> dict[str, IntArray]:
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=LZMA_FILTERS)
    try:
        content = decompressor.decompress(data, MAX_SOURCE_BYTES)
        if not decompressor.eof:
            raise ValueError(f"a source is truncated, or larger than {MAX_SOURCE_BYTES >> 20} MB")
        planes = safetensors.numpy.load(content)
    except (lzma.LZMAError, safetensors.SafetensorError) as error:
        raise ValueError(f"a source cannot be decompressed ({error})") from None
    return {key: _decode_integers(array) for key, array in planes.items()}


def _check_indices(
    arrays: dict[str, IntArray], key: str, shape: tuple[int, ...], low: int, high: int
) -> None:
    check_array_shape(key, arrays[key], shape)
    if ((arrays[key] < low) | (arrays[key] >= high)).any():
        raise ValueError(f"'{key}' must hold values from {low} to {high - 1}")


def check_source_indices(arrays: NamedArrays, role_count: int, part_count: int) -> None:
    """Raise ValueError unless the faces, components and contacts of a source's `arrays` agree."""
    vertex_count, face_count, component_count, contact_count = (
        len(arrays[key]) for key in ("vertices", "faces", "axes", "pairs")
    )
    if not (0 < face_count <= MAX_SOURCE_FACES and component_count <= MAX_SOURCE_COMPONENTS):
        raise ValueError(f"a source has {face_count} faces and {component_count} components")
    _check_indices(arrays, "faces", (face_count, 4), 0, vertex_count)
    _check_indices(arrays, "materials", (face_count,), 0, role_count)
    _check_indices(arrays, "parts", (component_count,), 0, part_count)
    _check_indices(arrays, "round", (component_count,), NOT_ROUND, SPHERICAL + 1)
    _check_indices(arrays, "pairs", (contact_count, 2), 0, component_count)
    check_array_shape("axes", arrays["axes"], (component_count, 3, 3))
    check_array_shape("contacts", arrays["contacts"], (contact_count, 2, 3))
    check_array_shape("normals", arrays["normals"], (contact_count, 2, 3))


def decode_source(
    data: bytes, bounds: FloatArray, material_roles: tuple[str, ...], part_names: tuple[str, ...]
) -> Source:
    """Decompress and validate a source. Raises ValueError, KeyError or IndexError if damaged."""
    arrays = _decompress_arrays(data)
    check_source_indices(arrays, len(material_roles), len(part_names))
    vertex_count = len(arrays["vertices"])
    face_count = len(arrays["faces"])
    component_count = len(arrays["axes"])
    _check_indices(arrays, "vertices", (vertex_count, 3), -POSITION_STEPS, POSITION_STEPS)

    centre, size = _get_quantisation_frame(bounds)
    position_step = size / POSITION_STEPS
    vertices = (arrays["vertices"] * position_step + centre).astype(np.float32)
    faces = arrays["faces"].astype(np.int32, "C")
    uv_starts = arrays["uv_counts"].cumsum() - arrays["uv_counts"]
    uvs = (arrays["uvs"] * (size / UV_STEPS)).take(uv_starts[faces] + arrays["uv_indices"], 0)
    check_array_shape("uvs", uvs, (face_count, 4, 2))
    components = label_mesh_components(vertex_count, faces)
    is_used = np.bincount(faces.ravel(), minlength=vertex_count) > 0
    if components.max() + 1 != component_count or not is_used.all():
        raise ValueError(f"a source's faces do not form its {component_count} components")
    mesh = AssetMesh(
        vertices,
        faces,
        uvs.astype(np.float32),
        compute_corner_normals(vertices, faces),
        arrays["materials"],
        material_roles,
        arrays["parts"][components],
        part_names,
    )
    # The nearest orthonormal matrices undo the quantisation error of the axes.
    left, _, right = np.linalg.svd(arrays["axes"])
    positions = arrays["contacts"] * position_step + centre
    contacts = Contacts(
        arrays["pairs"], positions, normalise_vectors(arrays["normals"] / NORMAL_STEPS)
    )
    return Source(mesh, left @ right, arrays["round"], contacts, components)
