"""The materials of a user's sources: reading them for a library, and adding them to a scene.

A scene gets only the materials that its meshes use, with their images packed.
"""

import logging
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
from bpy.types import ID, Image, Material, NodeTree

from ...core.common.atomic_io import make_portable_file_name
from ...core.common.errors import SpganError
from ...core.common.source_materials import (
    SOURCE_ROLE_PREFIX,
    SourceImage,
    SourceMaterial,
    build_principled_graph,
)
from .. import names
from ..accessors import cast_array
from ..adapters import shader_graphs
from ..adapters.compatibility import ensure_shader_tree
from ..adapters.node_builder import get_or_create_datablock

MATERIAL_SETTINGS = (
    "blend_method",
    "surface_render_method",
    "use_backface_culling",
    "displacement_method",
)

logger = logging.getLogger(__name__)


def _encode_pixels(image: Any) -> bytes:
    """Return the current pixels of a painted or generated `image` as a PNG or OpenEXR file."""
    import numpy as np

    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    copy: Any = bpy.data.images.new("", *image.size, alpha=True, float_buffer=image.is_float)
    try:
        copy.pixels.foreach_set(pixels)
        copy.file_format = "OPEN_EXR" if image.is_float else "PNG"
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "image")
            copy.save(filepath=str(path))
            return path.read_bytes()
    finally:
        bpy.data.images.remove(copy)


def _read_image(image: Any) -> SourceImage | None:
    """Return the file of `image`, or None with a warning if it has none."""
    stem = Path(image.name).stem
    if image.source == "GENERATED" or image.is_dirty:
        return SourceImage(stem + (".exr" if image.is_float else ".png"), _encode_pixels(image))
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    if image.source == "FILE" and image.packed_file:
        data = image.packed_file.data
        return SourceImage(stem + (path.suffix or (".jpg" if data[0] == 0xFF else ".png")), data)
    if image.source == "FILE":
        with suppress(OSError):
            return SourceImage(path.name, path.read_bytes())
    cause = "cannot be read" if image.source == "FILE" else "is not a single image"
    logger.warning("the texture '%s' %s, and is left out", path.name or image.name, cause)
    return None


def _find_colour_image(shader: Any) -> Image | None:
    """Return the first image that leads to the base colour of a Principled `shader`."""
    sockets = [shader.inputs["Base Color"]]
    for socket in sockets:
        for link in socket.links:
            if image := getattr(link.from_node, "image", None):
                return image
            sockets += [item for item in link.from_node.inputs if item not in sockets]
    return None


class MaterialReader:
    """Converts materials. Images with equal bytes share one `SourceImage`."""

    def __init__(self) -> None:
        self._materials: dict[int, SourceMaterial] = {}
        self._image_keys: dict[int, str] = {}
        self._images: dict[str, SourceImage] = {}

    def _register_image(self, image: Image, images: dict[str, SourceImage]) -> str:
        if image.session_uid not in self._image_keys:
            content = _read_image(image)
            self._image_keys[image.session_uid] = content.key if content else ""
            if content:
                self._images.setdefault(content.key, content)
        if key := self._image_keys[image.session_uid]:
            images[key] = self._images[key]
        return key

    def read_material(self, material: Material) -> SourceMaterial:
        """Return `material` with its shader nodes and images."""
        material = cast_array(material.original)
        if material.session_uid not in self._materials:
            self._materials[material.session_uid] = self._convert_material(material)
        return self._materials[material.session_uid]

    def _convert_material(self, material: Any) -> SourceMaterial:
        values = list(material.diffuse_color), material.metallic, material.roughness
        images: dict[str, SourceImage] = {}
        colour_image = None
        if material.node_tree and (bpy.app.version >= (5, 0) or material.use_nodes):
            tree = material.node_tree
            graph = shader_graphs.read_shader_graph(tree, lambda i: self._register_image(i, images))
            if shader := next((n for n in tree.nodes if n.type == "BSDF_PRINCIPLED"), None):
                colour, alpha, metallic, roughness = (
                    shader.inputs[name].default_value
                    for name in ("Base Color", "Alpha", "Metallic", "Roughness")
                )
                values = [*colour[:3], alpha], metallic, roughness
                colour_image = _find_colour_image(shader)
        else:
            graph = build_principled_graph(*values)
        graph["settings"] = {
            name: getattr(material, name) for name in MATERIAL_SETTINGS if hasattr(material, name)
        }
        key = self._image_keys.get(colour_image.session_uid, "") if colour_image else ""
        return SourceMaterial(
            material.name, tuple(values[0]), *values[1:], graph, images, key * (key in images)
        )


def _create_image(content: SourceImage, colour_space: str, alpha_mode: str) -> Image:
    image: Any = bpy.data.images.new(content.name, 1, 1)
    image.pack(data=bytes(content.data), data_len=len(content.data))
    image.source = "FILE"
    image.filepath_raw = f"//textures/{content.key[:8]}-{make_portable_file_name(content.name)}"
    with suppress(TypeError):  # The scene's colour management may lack this space.
        image.colorspace_settings.name = colour_space
    image.alpha_mode = alpha_mode
    return image


def _create_material(source: SourceMaterial) -> Material:
    def get_image(key: str, colour_space: str, alpha_mode: str) -> Image:
        return get_or_create_datablock(
            bpy.data.images,
            f"{SOURCE_ROLE_PREFIX}{key}/{colour_space}/{alpha_mode}",
            lambda: _create_image(source.images[key], colour_space, alpha_mode),
        )

    def create_group() -> NodeTree:
        group: Any = bpy.data.node_groups.new(source.name, "ShaderNodeTree")
        group[names.ROLE] = source.role
        return group

    material = bpy.data.materials.new(source.name)
    try:
        material.diffuse_color = cast_array(source.base_colour)
        material.metallic = source.metallic
        material.roughness = source.roughness
        settings = source.graph.get("settings", {})
        shader_graphs.write_settings(
            material, {name: settings[name] for name in MATERIAL_SETTINGS if name in settings}
        )
        tree = ensure_shader_tree(material)
        shader_graphs.write_shader_graph(tree, source.graph, get_image, create_group)
    except shader_graphs.VERSION_ERRORS as error:
        bpy.data.materials.remove(material)
        raise SpganError(f"the library's material '{source.name}' is damaged ({error})") from None
    material[names.ROLE] = source.role
    return material


def _find_material(source: SourceMaterial) -> Material | None:
    """Return the material that stands for `source`: an earlier copy, or the user's original."""
    for material in bpy.data.materials:
        if material.get(names.ROLE) == source.role and not material.library:
            return material
    original = bpy.data.materials.get(source.name)
    if original is None or original.get(names.ROLE):
        return None
    # An original that a mesh already uses for this role stays in use after the user changes it.
    for mesh in bpy.data.meshes:
        for slot in mesh.get(names.SURFACE_SLOTS, ()):
            if slot["role"] == source.role and slot.get("material") == original:
                return original
    return original if MaterialReader().read_material(original).role == source.role else None


def get_source_material(source: SourceMaterial) -> Material:
    """Return the material of `source`, and create it unless the file already has it."""
    return _find_material(source) or _create_material(source)


def _is_library_copy(datablock: ID) -> bool:
    is_copy = str(datablock.get(names.ROLE, "")).startswith(SOURCE_ROLE_PREFIX)
    return is_copy and not datablock.library and not datablock.use_fake_user


def _is_material_shown(material: ID, user: ID) -> bool:
    """Return whether `user` is saved, and needs `material` for more than an empty slot."""
    if not user.users:
        return False
    if (
        not isinstance(user, bpy.types.Mesh)
        or not user.get(names.SURFACE_SLOTS)
        or user.is_editmode
    ):
        return True
    indices = [0] * len(user.polygons)
    user.polygons.foreach_get("material_index", indices)
    return any(user.materials[i] == material for i in set(indices) if i < len(user.materials))


def remove_unused_source_materials(is_thorough: bool = False) -> None:
    """Remove the materials from libraries that nothing uses, with their groups and images.

    With `is_thorough`, a deleted mesh and a slot without faces do not count as uses.
    """
    copies = list(filter(_is_library_copy, bpy.data.materials))
    if is_thorough and copies:
        bpy.data.batch_remove(
            [
                material
                for material, users in bpy.data.user_map(subset=copies).items()
                if not any(_is_material_shown(material, user) for user in users)
            ]
        )
    while unused := [
        datablock
        for datablocks in (bpy.data.materials, bpy.data.node_groups, bpy.data.images)
        for datablock in datablocks
        if not datablock.users and _is_library_copy(datablock)
    ]:
        bpy.data.batch_remove(unused)
