"""Rendering a finished mesh in its palette, without Blender or a GPU."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import ndimage

from ..common.array_types import FloatArray, IntArray
from ..formats.model_file import THUMBNAIL_SIDE
from ..geometry.asset_mesh import AssetMesh
from ..geometry.mesh import normalise_vectors
from ..geometry.rasteriser import (
    LIGHT_DIRECTION,
    VIEW_DIRECTION,
    ImageArray,
    project_points,
    rasterise_samples,
)
from ..palettes import DEFAULT_PALETTE, get_material

AMBIENT_LIGHT = 0.25
KEY_LIGHT = 0.8
CAMERA_LIGHT = 0.35
# Added to every base colour, so that black materials show on Blender's dark theme.
MIN_ALBEDO = 0.03
BACKGROUND_COLOUR = (186, 194, 205)
OUTLINE_DARKENING = 0.5
# Stands for a texture, which is not sampled.
TEXTURE_COLOUR = (0.4, 0.37, 0.33)


def _expand_ranges(starts: FloatArray, ends: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return each pixel centre in [`starts`, `ends`), and before it the index of its range."""
    first_pixels = np.ceil(starts - 0.5).astype(int)
    counts = (np.ceil(ends - 0.5).astype(int) - first_pixels).clip(0)
    indices = np.repeat(np.arange(len(counts)), counts)
    offsets = np.arange(len(indices)) - (np.cumsum(counts) - counts)[indices]
    return indices, first_pixels[indices] + offsets + 0.5


def _interpolate_edges(start: FloatArray, end: FloatArray, y: FloatArray) -> FloatArray:
    """Interpolate (R, C) corner values, whose column 1 is their y, at the (R,) heights `y`."""
    fractions = (y - start[:, 1]) / (end[:, 1] - start[:, 1]).clip(1e-9)
    return start + fractions[:, None] * (end - start)


def _scan_triangles(corners: FloatArray) -> tuple[IntArray, FloatArray]:
    """Interpolate (T, 3, C) corner values, which start with x and y, at the covered pixels.

    Returns the (P,) triangle indices and the (P, C) values of these fragments.
    """
    corners = np.take_along_axis(corners, np.argsort(corners[:, :, 1:2], 1), 1)
    triangle_indices, y = _expand_ranges(corners[:, 0, 1], corners[:, 2, 1])
    top, middle, bottom = corners[triangle_indices].transpose(1, 0, 2)
    is_upper = (y < middle[:, 1])[:, None]
    long_side = _interpolate_edges(top, bottom, y)
    short_side = _interpolate_edges(
        np.where(is_upper, top, middle), np.where(is_upper, middle, bottom), y
    )
    is_long_left = long_side[:, :1] < short_side[:, :1]
    left = np.where(is_long_left, long_side, short_side)
    spans = np.where(is_long_left, short_side, long_side) - left
    row_indices, x = _expand_ranges(left[:, 0], left[:, 0] + spans[:, 0])
    slopes = spans / spans[:, :1].clip(1e-9)
    values = left[row_indices] + (x - left[row_indices, 0])[:, None] * slopes[row_indices]
    return triangle_indices[row_indices], values


def render_thumbnail(
    mesh: AssetMesh,
    palette: str = DEFAULT_PALETTE,
    resolution: int = THUMBNAIL_SIDE,
    role_colours: Mapping[str, Sequence[float]] | None = None,
) -> ImageArray:
    """Render `mesh` from the front right, so that it fills a square RGBA image.

    Args:
        mesh: A mesh with at least one face.
        palette: The name of the palette that colours its material roles.
        resolution: The side of the image in pixels.
        role_colours: Linear RGB colours of the roles that do not take theirs from `palette`.
    """
    pixels, depths = project_points(mesh.vertices, resolution)
    triangles, face_indices = mesh.triangulate_faces()
    normals = normalise_vectors(mesh.triangulate_corners(mesh.normals).reshape(-1, 3))
    facing = -(normals * VIEW_DIRECTION).sum(1)
    key_light = ((normals * LIGHT_DIRECTION).sum(1) * np.sign(facing)).clip(0)
    shading = AMBIENT_LIGHT + KEY_LIGHT * key_light + CAMERA_LIGHT * np.abs(facing)
    corners = np.dstack([pixels[triangles], depths[triangles], shading.reshape(-1, 3)])
    triangle_indices, fragments = _scan_triangles(corners)
    source_colours = {
        role: TEXTURE_COLOUR if value.colour_image_key else value.base_colour
        for role, value in mesh.source_materials.items()
    }
    own_colours = {**source_colours, **(role_colours or {})}
    base_colours = [
        (own_colours.get(role) or get_material(palette, role).base_colour)[:3]
        for role in mesh.material_roles
    ]
    albedos = MIN_ALBEDO + np.array(base_colours)
    colours = albedos[mesh.face_materials[face_indices[triangle_indices]]] * fragments[:, 3:]
    return rasterise_samples(fragments[:, :2], fragments[:, 2], colours, resolution)


def add_background(thumbnail: ImageArray) -> ImageArray:
    """Return the opaque RGBA image of `thumbnail`, with a dark outline, on a light background.

    Dark wood does not show on Blender's buttons, and chrome on no grey without the outline.
    """
    opacity = thumbnail[..., 3:] / 255
    outline = ndimage.maximum_filter(opacity, (3, 3, 1))
    background = (1 - OUTLINE_DARKENING * outline) * BACKGROUND_COLOUR
    colours = opacity * thumbnail[..., :3] + (1 - opacity) * background
    return np.dstack([colours, np.full_like(opacity, 255)]).astype(np.uint8)
