"""Conversion between an `AssetMesh` and a Blender mesh."""

from typing import Any

import bpy
import numpy as np

from ...core.common.array_types import BoolArray, FloatArray, IntArray
from ...core.geometry.asset_mesh import COLOUR_CHANNEL_COUNT, TRIANGLE_CORNERS, AssetMesh
from ...core.geometry.polygons import list_polygons
from ..accessors import get_elements
from . import mesh_conversion

UV_MAP_NAME = "UVMap"
SELECTION_ATTRIBUTES = (".select_vert", ".select_edge", ".select_poly")


def _write_uv_layer(bpy_mesh: bpy.types.Mesh, name: str, uvs: FloatArray) -> None:
    # Blender returns None beyond its limit of eight UV maps.
    if uv_map := bpy_mesh.uv_layers.new(name=name, do_init=False):
        uv_map.uv.foreach_set("vector", uvs.astype(np.float32).ravel())


def _write_corner_layers(bpy_mesh: bpy.types.Mesh, mesh: AssetMesh, corners: IntArray) -> None:
    main_name = UV_MAP_NAME + ".main" * (UV_MAP_NAME in mesh.corner_layers)
    colour_names = []
    for name, layer in {main_name: mesh.uvs, **mesh.corner_layers}.items():
        values = layer.reshape(-1, layer.shape[2]).take(corners, 0)
        if layer.shape[2] == COLOUR_CHANNEL_COUNT:
            attribute = bpy_mesh.attributes.new(name, "FLOAT_COLOR", "CORNER")
            mesh_conversion.write_attribute(attribute, values)
            colour_names.append(attribute.name)
        else:
            _write_uv_layer(bpy_mesh, name, values)
    if colour_names:
        bpy_mesh.color_attributes.active_color_name = colour_names[0]
        bpy_mesh.color_attributes.default_color_name = colour_names[0]


def write_asset_mesh(bpy_mesh: bpy.types.Mesh, asset_mesh: AssetMesh) -> None:
    """Replace the polygons, UVs, colours, custom normals and material indices of `bpy_mesh`.

    The material slots are unchanged: the caller provides one per `asset_mesh.material_roles`.
    """
    corners, corner_counts, face_indices = list_polygons(asset_mesh)
    loop_starts = np.cumsum(corner_counts) - corner_counts
    material_indices = asset_mesh.face_materials[face_indices]
    bpy_mesh.clear_geometry()
    bpy_mesh.vertices.add(len(asset_mesh.vertices))
    bpy_mesh.loops.add(len(corners))
    bpy_mesh.polygons.add(len(face_indices))
    attributes = bpy_mesh.attributes
    mesh_conversion.write_point_attribute(bpy_mesh, "position", "FLOAT_VECTOR", asset_mesh.vertices)
    if len(corners):
        corner_vertices = attributes[mesh_conversion.CORNER_VERTEX_ATTRIBUTE]
        mesh_conversion.write_attribute(corner_vertices, asset_mesh.faces.take(corners))
    bpy_mesh.polygons.foreach_set("loop_start", loop_starts.astype(np.uint32))
    mesh_conversion.write_attribute(
        attributes.new("material_index", "INT", "FACE"), material_indices
    )
    bpy_mesh.update(calc_edges=True)
    for name in SELECTION_ATTRIBUTES:
        if attribute := attributes.get(name):
            mesh_conversion.write_attribute(attribute, np.zeros(len(get_elements(attribute)), bool))
    _write_corner_layers(bpy_mesh, asset_mesh, corners)
    bpy_mesh.shade_smooth()
    # Thousands of lists would trigger full garbage collections. Tuples of floats do not.
    coordinates = asset_mesh.normals.reshape(-1, 3).take(corners, 0).T.tolist()
    bpy_mesh.normals_split_custom_set(list(zip(*coordinates, strict=True)))


def _read_values(elements: Any, name: str, width: int = 1, dtype: type = np.float32) -> np.ndarray:
    """Return the property `name` of each of `elements`, as (N, width) or, for 1, (N,)."""
    values: np.ndarray = np.empty(len(elements) * width, dtype)
    elements.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def _read_face_corners(bpy_mesh: bpy.types.Mesh) -> tuple[IntArray, IntArray, BoolArray]:
    """Return (F, 4) loops, the (F,) polygon of each face, and the (F,) mask of n-gons' faces."""
    starts = _read_values(bpy_mesh.polygons, "loop_start", dtype=np.int32)
    counts = _read_values(bpy_mesh.polygons, "loop_total", dtype=np.int32)
    polygons = np.flatnonzero(counts <= 4)
    corners = starts[polygons, None] + np.minimum(np.arange(4), counts[polygons, None] - 1)
    if (counts > 4).any():
        owners = _read_values(bpy_mesh.loop_triangles, "polygon_index", dtype=np.int32)
        triangles = _read_values(bpy_mesh.loop_triangles, "loops", 3, np.int32)
        corners = np.concatenate([corners, triangles[counts[owners] > 4][:, TRIANGLE_CORNERS]])
        polygons = np.concatenate([polygons, owners[counts[owners] > 4]])
    return corners, polygons, counts[polygons] > 4


def _read_colour_layers(bpy_mesh: bpy.types.Mesh, loop_vertices: IntArray) -> dict[str, FloatArray]:
    """Return the (loop_count, 4) linear colours of each colour attribute, the default first."""
    default_name = bpy_mesh.color_attributes.default_color_name
    layers = {}
    for attribute in sorted(bpy_mesh.color_attributes, key=lambda item: item.name != default_name):
        colours = _read_values(get_elements(attribute), "color", COLOUR_CHANNEL_COUNT)
        layers[attribute.name] = colours[loop_vertices] if attribute.domain == "POINT" else colours
    return layers


def find_main_uv_name(bpy_mesh: bpy.types.Mesh) -> str:
    """Return the name of the UV map that textures use by default, or "" if there is none."""
    uv_maps = sorted(bpy_mesh.uv_layers, key=lambda uv_map: not uv_map.active_render)
    return uv_maps[0].name if uv_maps else ""


def read_asset_mesh(
    bpy_mesh: bpy.types.Mesh,
    material_roles: tuple[str, ...],
    part_name: str,
    keep_loose_vertices: bool = False,
) -> AssetMesh:
    """Return the faces of `bpy_mesh` as one part, with all its UV maps and colours.

    `material_roles` has one entry per material slot, and at least one. With `keep_loose_vertices`,
    the vertex indices are those of `bpy_mesh`.
    """
    corners, polygons, is_ngon = _read_face_corners(bpy_mesh)
    loop_vertices = mesh_conversion.read_corner_vertices(bpy_mesh)
    layers = {uv_map.name: _read_values(uv_map.uv, "vector", 2) for uv_map in bpy_mesh.uv_layers}
    uvs = layers.pop(find_main_uv_name(bpy_mesh), np.zeros((len(loop_vertices), 2), np.float32))
    layers |= _read_colour_layers(bpy_mesh, loop_vertices)
    slots = _read_values(bpy_mesh.polygons, "material_index", dtype=np.int32)[polygons]
    mesh = AssetMesh(
        mesh_conversion.read_positions(bpy_mesh),
        loop_vertices[corners],
        uvs[corners],
        _read_values(bpy_mesh.corner_normals, "vector", 3)[corners],
        slots.clip(0, len(material_roles) - 1),
        material_roles,
        np.zeros(len(bpy_mesh.vertices), np.int32),
        (part_name,),
        corner_layers={name: values[corners] for name, values in layers.items()},
        face_polygons=((polygons + 1) * is_ngon).astype(np.int32) if is_ngon.any() else None,
    )
    return mesh if keep_loose_vertices else mesh.select_faces(np.ones(len(corners), bool))
