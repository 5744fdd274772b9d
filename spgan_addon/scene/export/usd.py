"""Export of proxies as a USD text layer.

Blender's exporter writes the meshes and their materials. This module adds the `Points` prims and
the vertex colour material as text, since Blender 4.2 writes neither and its `bpy` wheel has no
`pxr` module.
"""

import glob
import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np

from ...core.common.array_types import FloatArray
from ...core.common.atomic_io import write_file_atomically
from ...core.formats.gltf_writer import Node
from ...core.formats.shape_writers import format_rows
from .. import names
from ..accessors import get_mesh
from ..adapters import mesh_conversion
from . import colours
from .proxies import Points, Proxy, ProxyGroup, delete_vertices
from .spaces import FileSpace

PLACEHOLDER_NAME = "spgan_placeholder"
MATERIAL_PATH = "/root/spgan_vertex_colours"
MATERIAL_PRIM = f"""
    def Material "{MATERIAL_PATH.rpartition("/")[2]}"
    {{
        token outputs:surface.connect = <{MATERIAL_PATH}/surface.outputs:surface>

        def Shader "surface"
        {{
            uniform token info:id = "UsdPreviewSurface"
            color3f inputs:diffuseColor.connect = <{MATERIAL_PATH}/colour.outputs:result>
            token outputs:surface
        }}

        def Shader "colour"
        {{
            uniform token info:id = "UsdPrimvarReader_float3"
            string inputs:varname = "displayColor"
            float3 outputs:result
        }}
    }}
"""
HULL_PROPERTIES = (
    'uniform token purpose = "guide"\nuniform token physics:approximation = "convexHull"'
)
UDIM_TOKEN = "<UDIM>"
_TEXTURE_REFERENCE = re.compile(r"@(?:\.[/\\])?textures[/\\]([^@\n]+)@")
_DIGEST_PREFIX = re.compile(r"^[0-9a-f]{8}-")
HIDDEN_PRIM = 'over "%s" {\ntoken visibility = "invisible"\n}\n'


def _format_vectors(vectors: FloatArray) -> str:
    return f"[{format_rows('(%.7g, %.7g, %.7g), ', vectors)[:-2]}]"


def _format_points_prim(
    name: str, points: Points, origin: Sequence[float], samples: Mapping[int, FloatArray]
) -> str:
    """Return a `Points` prim whose local origin is at the world position `origin`.

    `samples` has the (N, 3) world positions of an animation, by frame.
    """
    assert points.colours is not None
    positions = points.positions - origin
    radius = points.radii.max()
    all_positions = np.vstack([points.positions, *samples.values()]) - origin
    extent = np.array([all_positions.min(0) - radius, all_positions.max(0) + radius])
    per_point = '(interpolation = "vertex")'
    lines = [
        f"float3[] extent = {_format_vectors(extent)}",
        f"point3f[] points = {_format_vectors(positions)}",
        f"float[] widths = [{format_rows('%.5g, ', 2 * points.radii[:, None])[:-2]}] {per_point}",
        f"color3f[] primvars:displayColor = {_format_vectors(points.colours[:, :3])} {per_point}",
        f"rel material:binding = <{MATERIAL_PATH}>",
        "double3 xformOp:translate = ({:.9g}, {:.9g}, {:.9g})".format(*origin),
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
    ]
    if samples:
        entries = (f"{frame}: {_format_vectors(v - origin)}" for frame, v in samples.items())
        lines.append(f"point3f[] points.timeSamples = {{{', '.join(entries)}}}")
    elif points.normals is not None:
        lines.append(f"normal3f[] normals = {_format_vectors(points.normals)} {per_point}")
    body = "".join(f"        {line}\n" for line in lines)
    schemas = '(prepend apiSchemas = ["MaterialBindingAPI"])'
    return f'\n    def Points "{name}" {schemas}\n    {{\n{body}    }}\n'


def _extract_points(proxy: Proxy) -> Points:
    """Remove the loose vertices from the mesh of `proxy`, and return them."""
    mesh = get_mesh(proxy.obj)
    is_loose = mesh_conversion.find_loose_vertices(mesh)
    positions, point_colours, normals, radii = proxy.read_points()
    delete_vertices(mesh, is_loose)
    return Points(
        positions[is_loose],
        None if point_colours is None else point_colours[is_loose],
        None if normals is None else normals[is_loose],
        radii[is_loose],
    )


def format_prim_name(object_name: str) -> str:
    """Return `object_name` as an identifier that Blender's exporter leaves unchanged."""
    return re.sub(r"\W|^(?=\d)", "_", object_name, flags=re.ASCII)


def _create_prim_name(object_name: str, used_names: set[str]) -> str:
    """Return a valid prim name that is not in `used_names`, and add it to that set."""
    name = format_prim_name(object_name)
    while name in used_names:
        name += "_points"
    used_names.add(name)
    return name


def _write_packed_images(group: ProxyGroup, staging_directory: Path) -> None:
    """Write each packed image under its file name, by which Blender's exporter refers to it.

    Blender 5 writes it under its datablock's name if the original file is missing.
    """
    meshes = (get_mesh(obj) for obj in group.collection.objects if obj.data)
    trees = {material.node_tree for mesh in meshes for material in mesh.materials if material}
    for image in {getattr(node, "image", None) for tree in trees if tree for node in tree.nodes}:
        is_packed = image and image.source == "FILE" and image.packed_file
        if image and is_packed and image.filepath and not image.is_dirty:
            path = staging_directory / "textures" / bpy.path.basename(image.filepath)
            write_file_atomically(path, image.packed_file.data)


def _copy_textures(text: str, staging_directory: Path, output_directory: Path) -> str:
    """Copy the images of the layer `text` to `textures/`, and return it with their new names.

    Each name starts with a digest of the image, so that a changed image gets a new file, and the
    images of other layers in `output_directory` are never replaced.
    """

    @cache
    def copy_image(name: str) -> str:
        pattern = glob.escape(name).replace(UDIM_TOKEN, "[0-9]" * 4)
        paths = sorted((staging_directory / "textures").glob(pattern))
        contents = [path.read_bytes() for path in paths]
        prefix = f"{hashlib.sha256(b''.join(contents)).hexdigest()[:8]}-"
        for path, content in zip(paths, contents, strict=True):
            file_name = prefix + _DIGEST_PREFIX.sub("", path.name)
            if not (output_path := output_directory / "textures" / file_name).exists():
                write_file_atomically(output_path, content)
        return prefix + _DIGEST_PREFIX.sub("", name) if paths else name

    return _TEXTURE_REFERENCE.sub(lambda match: f"@./textures/{copy_image(match[1])}@", text)


def _describe_game_nodes(text: str, nodes: Sequence[Node]) -> str:
    """Make hulls invisible convex colliders, and the LODs of an asset a variant set."""

    def replace_prim_header(text: str, prim_type: str, node: Node, metadata: str, body: str) -> str:
        head = f'def {prim_type} "{format_prim_name(node.name)}"'
        return re.sub(rf"{head}[^{{]*{{", f"{head} (\n{metadata}\n)\n{{\n{body}", text, count=1)

    for node in nodes:
        text = _describe_game_nodes(text, node.children)
        if node.is_hull:
            metadata = 'prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]'
            text = replace_prim_header(text, "Mesh", node, metadata, HULL_PROPERTIES)
        elif node.mesh is None:
            lod_names = [format_prim_name(lod.name) for lod in node.children if not lod.is_hull]
            variants = "".join(
                f'"LOD{level}" {{\n'
                + "".join(HIDDEN_PRIM % name for name in lod_names if name != shown_name)
                + "}\n"
                for level, shown_name in enumerate(lod_names)
            )
            metadata = 'variants = {\nstring LOD = "LOD0"\n}\nprepend variantSets = "LOD"'
            text = replace_prim_header(
                text, "Xform", node, metadata, f'variantSet "LOD" = {{\n{variants}}}'
            )
    return text


def _export_meshes(group: ProxyGroup, output_directory: Path, **options: Any) -> str:
    """Return Blender's USD text for the faces, with the vertex colour material bound."""
    placeholder = bpy.data.materials.new(PLACEHOLDER_NAME)
    for proxy in group.proxies:
        mesh = get_mesh(proxy.obj)
        if not proxy.has_faces:
            group.collection.objects.unlink(proxy.obj)
            continue
        if "displayColor" not in mesh.attributes:
            mesh.attributes[names.DISPLAY_COLOUR].name = "displayColor"
        for index, material in enumerate(mesh.materials):
            if colours.is_vertex_colour_material(material):
                mesh.materials[index] = placeholder
    with TemporaryDirectory() as staging_directory:
        text_path = Path(staging_directory, "layer.usda")
        _write_packed_images(group, text_path.parent)
        group.run_exporter(
            bpy.ops.wm.usd_export,
            filepath=str(text_path),
            root_prim_path="/root",
            export_custom_properties=False,
            # The world's colour would be written as an image file beside the layer.
            convert_world_material=False,
            **options,
        )
        text = _copy_textures(text_path.read_text("utf-8"), text_path.parent, output_directory)
    text = re.sub(rf'(?ms)^( +)def Material "{PLACEHOLDER_NAME}".*?^\1}}\n', "", text)
    return text.replace(f"</root/_materials/{PLACEHOLDER_NAME}>", f"<{MATERIAL_PATH}>")


def write_usd(
    group: ProxyGroup,
    path: Path,
    space: FileSpace,
    nodes: Sequence[Node] = (),
    point_samples: Mapping[Proxy, Mapping[int, FloatArray]] | None = None,
) -> None:
    """Write the objects of `group`, which have no modifiers, to `path`.

    Args:
        group: Objects whose coordinates are in `space`.
        path: Output file.
        space: The unit and the up axis of the layer.
        nodes: The top-level nodes of the game assets among the objects.
        point_samples: For an animation of the scene's frame range: by frame, the (N, 3) world
            positions of the loose vertices of each proxy that has points.
    """
    clouds = [(proxy, _extract_points(proxy)) for proxy in group.proxies if proxy.has_points]
    is_animated = point_samples is not None
    text = _export_meshes(group, path.parent, export_animation=is_animated)
    text = _describe_game_nodes(text, nodes)
    unit = f"metersPerUnit = {space.metres_per_unit:.7g}"
    text = re.sub(r"metersPerUnit = \S+", unit, text, count=1)
    if space.is_y_up:
        text = text.replace('upAxis = "Z"', 'upAxis = "Y"', 1)
    used_names = set(re.findall(r'(?m)^    def \w* ?"(\w+)"', text))
    prims = [MATERIAL_PRIM] if clouds or MATERIAL_PATH in text else []
    for proxy, points in clouds:
        name = _create_prim_name(proxy.source.name, used_names)
        samples = (point_samples or {}).get(proxy, {})
        prims.append(_format_points_prim(name, points, proxy.obj.location[:], samples))
    # The last brace closes the root prim.
    text = text[: text.rindex("}")] + "".join(prims) + "}\n"
    path.write_bytes(text.encode())
