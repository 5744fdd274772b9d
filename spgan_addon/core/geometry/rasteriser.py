"""Rasterising point clouds, meshes and voxel grids without Blender or a display."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..common.array_types import BoolArray, FloatArray
from .mesh import Mesh
from .voxel_mesh import extract_boundary_quads

# (height, width, 3 or 4), gamma-encoded.
ImageArray: TypeAlias = NDArray[np.uint8]

DEFAULT_POINT_COLOUR = np.array([0.1, 0.28, 0.75])
DEFAULT_MESH_COLOUR = np.array([0.75, 0.42, 0.18])
MARGIN_FRACTION = 0.05
SUPERSAMPLING = 2
GAMMA = 2.2
_YAW = 0.6
_PITCH = 0.35
_RIGHT = np.array([np.cos(_YAW), np.sin(_YAW), 0])
VIEW_DIRECTION = np.array(
    [-np.sin(_YAW) * np.cos(_PITCH), np.cos(_YAW) * np.cos(_PITCH), -np.sin(_PITCH)]
)
_VIEW_MATRIX = np.stack([_RIGHT, -np.cross(_RIGHT, VIEW_DIRECTION), VIEW_DIRECTION], 1)
LIGHT_DIRECTION = np.array([0.1, -0.55, 0.83])


def project_points(points: FloatArray, resolution: int) -> tuple[FloatArray, FloatArray]:
    """Return (N, 2) supersampled pixels and (N,) depths of about -1 to 1, from the front right."""
    projected = points.astype(float) @ _VIEW_MATRIX
    projected -= (projected.min(0) + projected.max(0)) / 2
    projected /= max(np.abs(projected[:, :2]).max(), 1e-30)
    pixels = (0.5 + (0.5 - MARGIN_FRACTION) * projected[:, :2]) * (SUPERSAMPLING * resolution)
    return pixels, projected[:, 2]


def rasterise_samples(
    pixels: FloatArray, depths: FloatArray, colours: FloatArray, resolution: int
) -> ImageArray:
    """Write the samples from back to front into a supersampled buffer, and downsample it."""
    buffer_size = SUPERSAMPLING * resolution
    order = np.argsort(-depths, kind="stable")
    x, y = pixels.take(order, 0).astype(int).clip(0, buffer_size - 1).T
    sample_indices = np.full(buffer_size**2, -1)
    sample_indices[y * buffer_size + x] = order
    # Only the covered positions of the buffer are shaded, and summed by pixel.
    covered = np.flatnonzero(sample_indices >= 0)
    rows, columns = np.array(np.divmod(covered, buffer_size)) // SUPERSAMPLING
    pixel_indices = rows * resolution + columns
    rgb = colours.take(sample_indices[covered], 0).clip(0, 1).astype(np.float32) ** (1 / GAMMA)
    counts = np.bincount(pixel_indices, minlength=resolution**2)
    means = [np.bincount(pixel_indices, channel, len(counts)) / counts.clip(1) for channel in rgb.T]
    image = np.dstack([*means, counts / SUPERSAMPLING**2]).reshape(resolution, resolution, 4)
    return np.rint(255 * image).astype(np.uint8)


def render_points(
    points: FloatArray, colours: FloatArray | None = None, resolution: int = 200
) -> ImageArray:
    """Render (N, 3) `points` as shaded spheres in RGBA. `colours` is linear RGB per point."""
    pixels, depths = project_points(points, resolution)
    radius = max(2, round(resolution / 55)) if len(points) < 20_000 else 1
    offsets = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1).T
    offsets = offsets[(offsets**2).sum(1) <= radius**2 + 1]
    heights = np.sqrt(1 - (offsets**2).sum(1) / (radius**2 + 2))
    shading = (0.3 + 0.7 * heights - 0.25 * offsets.sum(1) / radius).clip(0.1)
    albedo = DEFAULT_POINT_COLOUR if colours is None else colours[:, :3]
    point_colours = albedo * (0.85 - 0.45 * depths).clip(0.25, 1.2)[:, None]
    return rasterise_samples(
        (pixels[:, None] + offsets).reshape(-1, 2),
        np.repeat(depths, len(offsets)),
        (point_colours[:, None] * shading[:, None]).reshape(-1, 3),
        resolution,
    )


def render_mesh(mesh: Mesh, colours: FloatArray | None = None, resolution: int = 200) -> ImageArray:
    """Render a mesh of small faces in RGBA, flat shaded. `colours` is linear RGB per vertex."""
    if not len(mesh.faces):
        return np.zeros((resolution, resolution, 4), np.uint8)
    pixels, depths = project_points(mesh.vertices, resolution)
    normals = mesh.compute_face_normals()
    is_front_facing = normals @ VIEW_DIRECTION < 0.05
    corners = mesh.faces[is_front_facing][:, [0, 1, 2, -1]]
    edge_lengths = np.linalg.norm(pixels[corners] - pixels[np.roll(corners, 1, 1)], axis=-1)
    steps = np.linspace(0, 1, min(40, int(1.4 * np.percentile(edge_lengths, 99)) + 2))
    u, v = (grid.ravel() for grid in np.meshgrid(steps, steps))
    bilinear_weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], 1)
    albedo = DEFAULT_MESH_COLOUR if colours is None else colours[corners[:, 0], :3]
    diffuse = (normals[is_front_facing] @ LIGHT_DIRECTION).clip(0)
    shading = (0.3 + 0.9 * diffuse) * (0.9 - 0.35 * depths[corners[:, 0]])
    return rasterise_samples(
        (bilinear_weights @ pixels[corners]).reshape(-1, 2),
        (depths[corners] @ bilinear_weights.T).ravel(),
        np.repeat(albedo * shading[:, None], len(bilinear_weights), 0),
        resolution,
    )


def render_grid(grid: BoolArray, resolution: int = 200) -> ImageArray:
    """Render the occupied voxels of `grid` in RGBA."""
    return render_mesh(extract_boundary_quads(grid), None, resolution)


def build_contact_sheet(tiles: Sequence[ImageArray], column_count: int = 8) -> ImageArray:
    """Composite square RGBA `tiles` of equal size on white, row by row. Returns RGB."""
    tile_size = len(tiles[0])
    column_count = min(column_count, len(tiles))
    row_count = -(-len(tiles) // column_count)
    image = np.full((row_count, tile_size, column_count, tile_size, 3), 255, np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, column_count)
        image[row, :, column] = 255 - (255 - tile[..., :3]) * (tile[..., 3:] / 255)
    return image.reshape(-1, column_count * tile_size, 3)
