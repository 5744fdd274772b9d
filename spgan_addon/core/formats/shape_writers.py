"""Encoders of point clouds, meshes and voxel grids. Their inputs are Z up."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.array_types import BoolArray, FloatArray
from ..common.errors import SpganError
from ..geometry.boxes import compute_occupied_slices
from ..geometry.mesh import Mesh

NO_FACES = np.empty((0, 3), int)
MAX_BINVOX_RUN_LENGTH = 255
STL_HEADER_SIZE = 80


def encode_srgb(linear_colours: FloatArray) -> FloatArray:
    """Convert linear colour components to sRGB integers from 0 to 255."""
    linear = linear_colours.clip(0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.rint(255 * encoded)


def format_rows(template: str, rows: NDArray[Any]) -> str:
    """Apply the printf-style `template` to each row of a 2D array, and concatenate the results."""
    return template * len(rows) % tuple(rows.ravel().tolist())


def convert_to_y_up(vectors: FloatArray) -> FloatArray:
    """Return Z-up (N, 3) `vectors` in a Y-up space whose front is +Z."""
    return np.asarray(vectors[:, [0, 2, 1]] * np.float32([1, 1, -1]))


def format_y_up_vectors(keyword: str, vectors: FloatArray) -> str:
    """Return an OBJ line that starts with `keyword` for each of the Z-up (N, 3) `vectors`."""
    return format_rows(f"{keyword} %.7g %.7g %.7g\n", convert_to_y_up(vectors))


def encode_ply(
    mesh: Mesh, colours: FloatArray | None = None, normals: FloatArray | None = None
) -> bytes:
    """Encode a mesh or point cloud as binary PLY, Z up.

    Args:
        mesh: N vertices, with or without faces.
        colours: (N, 3) or (N, 4) linear colours. RGB is written as 8-bit sRGB.
        normals: (N, 3) unit vectors.
    """
    columns = [("float", "<f4", ("x", "y", "z"), mesh.vertices)]
    if normals is not None:
        columns.append(("float", "<f4", ("nx", "ny", "nz"), normals))
    if colours is not None:
        columns.append(("uchar", "u1", ("red", "green", "blue"), encode_srgb(colours[:, :3])))
    rows = np.empty(len(mesh.vertices), [(names[0], dtype, 3) for _, dtype, names, _ in columns])
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    for ply_type, _, names, values in columns:
        rows[names[0]] = values
        header += [f"property {ply_type} {name}" for name in names]
    # Many readers require faces of one size, so quads that are mixed with triangles are split.
    has_mixed_faces = (mesh.faces[:, 2:-1] == mesh.faces[:, 3:]).any()
    polygons = mesh.triangulate_faces() if has_mixed_faces else mesh.faces
    if len(polygons):
        header += [f"element face {len(polygons)}", "property list uchar int vertex_indices"]
    faces = np.empty(len(polygons), [("count", "u1"), ("indices", "<i4", polygons.shape[1])])
    faces["count"] = polygons.shape[1]
    faces["indices"] = polygons
    return "\n".join([*header, "end_header\n"]).encode() + rows.tobytes() + faces.tobytes()


def encode_obj(mesh: Mesh, normals: FloatArray | None = None) -> bytes:
    """Encode a mesh or point cloud as OBJ, Y up and facing +Z, with optional (N, 3) `normals`."""
    text = ""
    for keyword, vectors in ("v", mesh.vertices), ("vn", normals):
        if vectors is not None:
            text += format_y_up_vectors(keyword, vectors)
    return (text + format_rows("f" + " %d" * mesh.faces.shape[1] + "\n", mesh.faces + 1)).encode()


def encode_stl(mesh: Mesh) -> bytes:
    """Encode the triangulated faces of `mesh` as binary STL, Z up."""
    triangles = Mesh(mesh.vertices, mesh.triangulate_faces())
    rows = np.zeros(
        len(triangles.faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "<u2")]
    )
    rows["normal"] = triangles.compute_face_normals()
    rows["corners"] = mesh.vertices[triangles.faces]
    return bytes(STL_HEADER_SIZE) + len(rows).to_bytes(4, "little") + rows.tobytes()


def encode_npy(array: NDArray[Any]) -> bytes:
    """Encode `array` in NumPy's NPY format."""
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def encode_binvox(grid: BoolArray, longest_side: float) -> bytes:
    """Encode a cubic occupancy grid as binvox, Y up.

    The header's transform stands the occupied voxels on the floor, centred on the vertical axis.

    Args:
        grid: (S, S, S) occupancy, indexed x, y, z.
        longest_side: Length in metres of the longest side of the occupied voxels' bounding box.
    """
    if not grid.any():
        raise SpganError("the voxel grid has no occupied voxel")
    y_up_grid = grid[:, ::-1].swapaxes(1, 2)
    lower, upper = np.array(
        [(axis.start, axis.stop) for axis in compute_occupied_slices(y_up_grid)]
    ).T
    voxel_size = longest_side / (upper - lower).max()
    translation = -voxel_size * (lower + (upper - lower) * (0.5, 0, 0.5))
    header = (
        "#binvox 1\n"
        + "dim {} {} {}\n".format(*grid.shape)
        + "translate {:.7g} {:.7g} {:.7g}\n".format(*translation)
        + f"scale {voxel_size * len(grid):.7g}\ndata\n"
    )
    # In the run-length encoding y varies fastest, then z, then x.
    values = y_up_grid.swapaxes(1, 2).ravel()
    run_starts = np.union1d(
        np.flatnonzero(values[1:] != values[:-1]) + 1,
        np.arange(0, len(values), MAX_BINVOX_RUN_LENGTH),
    )
    runs = np.column_stack([values[run_starts], np.diff(run_starts, append=len(values))])
    return header.encode() + runs.astype(np.uint8).tobytes()
