"""Reading a mesh file through trimesh, where Blender's importers are not available."""

import io
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import manifold3d
import numpy as np
import trimesh
from trimesh.exchange.obj import load_obj

from ..common.array_types import FloatArray, IntArray
from ..common.errors import SpganError
from ..common.source_materials import SourceImage, SourceMaterial, build_principled_graph
from ..geometry.asset_mesh import TRIANGLE_CORNERS, AssetMesh, merge_asset_meshes
from ..geometry.mesh import normalise_vectors
from .source_files import DEFAULT_ROLE

SUFFIXES = (".glb", ".gltf", ".obj", ".ply", ".stl", ".off")
COLOUR_LAYER_NAME = "Color"
GLTF_TEXTURES = {
    "Base Color": "baseColorTexture",
    "Metallic": "metallicRoughnessTexture",
    "Normal": "normalTexture",
    "Emission Color": "emissiveTexture",
}

logger = logging.getLogger(__name__)


class _Resolver(trimesh.resolvers.FilePathResolver):
    """Finds the files that a mesh names, and warns of missing ones, which trimesh does not."""

    def get(self, name: str) -> bytes:
        try:
            return super().get(name.replace("\\", "/"))
        except (OSError, ValueError):
            logger.warning("%s: '%s' cannot be read, and is left out", self.file_name, name)
            raise


def _convert_image(image: Any, name: str) -> SourceImage:
    """Return the file of a Pillow `image`: the original bytes, unless it has been decoded."""
    if isinstance(stream := getattr(image, "fp", None), io.BytesIO):
        return SourceImage(f"{name}.{image.format.lower()}", stream.getvalue())
    stream = io.BytesIO()
    image.save(stream, "PNG")
    return SourceImage(f"{name}.png", stream.getvalue())


def _convert_material(material: Any, has_colours: bool) -> SourceMaterial:
    inputs = {}
    metallic = 0.0
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        factor = material.baseColorFactor
        colour = [1.0] * 4 if factor is None else (factor / 255).tolist()
        metallic = 1.0 if material.metallicFactor is None else material.metallicFactor
        roughness = 1.0 if material.roughnessFactor is None else material.roughnessFactor
        textures = {name: getattr(material, field) for name, field in GLTF_TEXTURES.items()}
        if material.alphaMode in ("BLEND", "MASK"):
            textures["Alpha"] = material.baseColorTexture
        else:
            colour[3] = 1.0
        if material.emissiveFactor is not None and material.emissiveFactor.any():
            emission = [*material.emissiveFactor.tolist(), 1.0]
            inputs = {"Emission Color": emission, "Emission Strength": 1.0}
        else:
            del textures["Emission Color"]
    else:
        rgb = [1.0] * 3 if material.image else (material.diffuse[:3] / 255).tolist()
        colour = [*rgb, float(material.kwargs.get("d", [1])[-1])]
        # This is how Blender's importer converts the specular exponent.
        roughness = 1 - float(np.clip(material.glossiness / 1000, 0, 1)) ** 0.5
        textures = {"Base Color": material.image}
    name = str(material.name or "Material")
    images = {key: _convert_image(image, name) for key, image in textures.items() if image}
    keys = {key: image.key for key, image in images.items()}
    graph = build_principled_graph(
        colour, metallic, roughness, inputs, keys, COLOUR_LAYER_NAME * has_colours
    )
    images_by_key = {image.key: image for image in images.values()}
    colour_key = keys.get("Base Color", "")
    return SourceMaterial(
        name, tuple(colour), metallic, roughness, graph, images_by_key, colour_key
    )


def _triangulate_polygons(vertices: FloatArray, polygons: IntArray) -> tuple[IntArray, IntArray]:
    """Return the (T, 3) triangles of (P, N) `polygons`, which may be concave, and their labels."""
    blocks = []
    for polygon in polygons:
        points = vertices[polygon] - vertices[polygon[0]]
        normal = np.cross(points, np.roll(points, -1, 0)).sum(0)
        axis = np.abs(normal).argmax()
        outline = points[:, [axis - 2, axis - 1] if normal[axis] > 0 else [axis - 1, axis - 2]]
        blocks.append(polygon[manifold3d.triangulate([outline.astype(float)])].reshape(-1, 3))
    return np.concatenate(blocks), np.arange(1, len(blocks) + 1).repeat(list(map(len, blocks)))


def _convert_colours(colours: np.ndarray, is_srgb: bool) -> FloatArray:
    """Return (N, 3 or 4) integer or float `colours` as float32 (N, 4) linear RGBA."""
    rgba = np.ones((len(colours), 4), np.float32)
    scale = np.iinfo(colours.dtype).max if colours.dtype.kind in "iu" else 1
    rgba[:, : colours.shape[1]] = colours / scale
    if is_srgb:
        rgb = rgba[:, :3]
        rgb[:] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return rgba


def _convert_geometry(fields: dict[str, Any], name: str, is_srgb: bool) -> AssetMesh:
    """Convert the arguments of a `Trimesh`, whose faces may have any one number of corners."""
    vertices = np.asarray(fields["vertices"], np.float32)
    faces = np.asarray(fields["faces"], np.int32)
    polygons = None
    if faces.shape[1] > 4:
        faces, polygons = _triangulate_polygons(vertices, faces)
    faces = faces[:, TRIANGLE_CORNERS] if faces.shape[1] == 3 else faces

    def get_corner_values(values: Any, width: int) -> FloatArray:
        values = np.zeros((len(vertices), width)) if values is None else values
        return np.asarray(values, np.float32)[faces]

    layers = {}
    if (colours := fields.get("vertex_colors")) is not None:
        layers[COLOUR_LAYER_NAME] = _convert_colours(np.asarray(colours), is_srgb)[faces]
    visual = fields.get("visual")
    material = getattr(visual, "material", None)
    # trimesh gives a placeholder without a name to a mesh that has UVs and no material.
    if isinstance(material, trimesh.visual.material.SimpleMaterial) and not material.kwargs:
        has_file = material.image is not None and material.image.format
        material = material if has_file else None
    if material is None and layers:
        material = trimesh.visual.material.PBRMaterial(metallicFactor=0, roughnessFactor=0.5)
    source_material = material and _convert_material(material, bool(layers))
    return AssetMesh(
        vertices,
        faces,
        get_corner_values(getattr(visual, "uv", None), 2),
        normalise_vectors(get_corner_values(fields.get("vertex_normals"), 3)),
        np.zeros(len(faces), np.int32),
        (source_material.role if source_material else DEFAULT_ROLE,),
        np.zeros(len(vertices), np.int32),
        (name,),
        {source_material.role: source_material} if source_material else {},
        layers,
        polygons,
    )


def _group_obj_faces(text: str) -> Iterator[str]:
    """Yield the lines, in a group for each kind of face: trimesh triangulates mixed groups."""
    name = ""
    group = ""
    for line in text.replace("\\\n", " ").splitlines():
        keyword, *values = line.partition("#")[0].split() or [""]
        if keyword in ("o", "g"):
            name = " ".join(values)
        elif keyword == "f" and len(values) > 2:
            if "-" in "".join(values):
                raise SpganError("it has relative indices, which only Blender reads")
            if group != (group := f"g {name}|{len(values)}|{re.sub('[0-9]+', '0', values[0])}"):
                yield group
            yield " ".join([keyword, *values])
        elif keyword != "f":
            yield " ".join([keyword, *values])


def _read_obj_pieces(path: Path, resolver: _Resolver) -> Iterator[AssetMesh]:
    text = "\n".join(_group_obj_faces(path.read_text("utf-8-sig", "replace")))
    content = load_obj(io.StringIO(text), resolver, split_groups=True)
    for name, fields in content.get("geometry", {}).items():
        yield _convert_geometry(fields, name.partition("|")[0], is_srgb=True)


def _read_scene_pieces(path: Path, resolver: _Resolver) -> Iterator[AssetMesh]:
    scene: Any = trimesh.load_scene(path, resolver=resolver, process=False)
    is_gltf = path.suffix.lower() in (".glb", ".gltf")
    for node in scene.graph.nodes_geometry:
        matrix, geometry_name = scene.graph[node]
        geometry = scene.geometry[geometry_name]
        if not len(getattr(geometry, "faces", ())):
            continue
        visual = geometry.visual
        fields = {"vertices": geometry.vertices, "faces": geometry.faces, "visual": visual}
        # The property would compute smooth normals for a file that has none.
        fields["vertex_normals"] = geometry._cache["vertex_normals"]
        if visual.kind == "vertex":
            fields["vertex_colors"] = visual.vertex_colors
        elif visual.kind == "texture":
            fields["vertex_colors"] = visual.vertex_attributes.get("color")
        # trimesh gives each primitive of a glTF mesh a node, with a suffix.
        name = re.sub(r"_([0-9a-f]{6}|\d+)$", "", str(node)) * is_gltf
        yield _convert_geometry(fields, name, not is_gltf).apply_transform(matrix)


def read_mesh_file(path: Path) -> AssetMesh:
    """Return the meshes of `path` as one, in the file's axes, with their objects as parts.

    Raises:
        SpganError: With the cause, to which the caller adds the file's name.
    """
    is_obj = path.suffix.lower() == ".obj"
    resolver = _Resolver(str(path), allow_anywhere=True)
    try:
        pieces = list((_read_obj_pieces if is_obj else _read_scene_pieces)(path, resolver))
    except SpganError:
        raise
    except Exception as error:  # trimesh raises arbitrary types on invalid input.
        logger.debug("trimesh failed", exc_info=True)
        raise SpganError(f"it is invalid or truncated ({error!r:.200})") from None
    if not pieces:
        raise SpganError("it has no faces")
    return merge_asset_meshes(pieces)
