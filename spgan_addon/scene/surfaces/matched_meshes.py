"""The copy of the user's mesh that a matched shape keeps, in a mesh datablock without an object."""

import logging
import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Mesh, Object

from ...core.assembly.building import check_source_mesh
from ...core.assembly.library import PartLibrary
from ...core.common.array_types import FloatArray
from ...core.common.errors import SpganError
from ...core.common.source_materials import SourceMaterial
from ...core.geometry.asset_mesh import AssetMesh
from .. import names
from ..adapters.asset_conversion import read_asset_mesh, write_asset_mesh
from ..adapters.vertices import Vertices
from ..display.source_materials import MaterialReader

ROLE_PREFIX = "matched/"
# The role of the faces that have no material.
DEFAULT_ROLE = "paint"
_MESH_DATA_NODE_TYPES = {"TEX_IMAGE", "UVMAP", "VERTEX_COLOR", "ATTRIBUTE", "GROUP"}

logger = logging.getLogger(__name__)


def _list_shader_nodes(material: Material) -> list[Any]:
    return list(material.node_tree.nodes) if material.node_tree else []


class _MaterialRecorder(MaterialReader):
    """Gives each material a role of its own, and reads none of its images."""

    def __init__(self) -> None:
        super().__init__()
        self.materials_by_role: dict[str, Material] = {}

    def read_material(self, material: Material) -> SourceMaterial:
        original: Any = material.original
        # The mesh reader keeps the name of a UV map that the graph mentions.
        layer_names = [
            getattr(node, "uv_map", "") or getattr(node, "attribute_name", "")
            for node in _list_shader_nodes(original)
        ]
        graph = {"name": original.name_full, "layers": layer_names}
        result = SourceMaterial(original.name, tuple(original.diffuse_color), 0, 0, graph)
        self.materials_by_role[result.role] = original
        return result


def read_user_mesh(objects: Sequence[Object]) -> tuple[AssetMesh, list[Material | None]] | None:
    """Return the faces of `objects` in world space and in metres, and the material of each role.

    Returns None, with a warning, if no library could hold them.
    """
    from .source_objects import read_objects_mesh

    recorder = _MaterialRecorder()
    try:
        mesh = read_objects_mesh(objects, recorder)
        mesh = mesh.select_faces(np.ones(len(mesh.faces), bool))
        check_source_mesh(mesh, objects[0].name)
    except SpganError as error:
        logger.warning("the mesh of '%s' is not kept: %s", objects[0].name, error)
        return None
    return mesh, list(map(recorder.materials_by_role.get, mesh.material_roles))


def store_matched_mesh(
    shape_mesh: Mesh, mesh: AssetMesh, materials: Sequence[Material | None], points: FloatArray
) -> None:
    """Let a shape keep `mesh`, which is in the space of the shape's generated (N, 3) `points`."""
    stored = bpy.data.meshes.new(f".{shape_mesh.name} original")
    for material in materials:
        stored.materials.append(material)
    write_asset_mesh(stored, mesh)
    Vertices(stored).write_attribute(names.MATCHED_GROUP, "INT", mesh.vertex_parts)
    stored[names.MATCHED_RECORD] = {
        "id": uuid.uuid4().hex,
        "groups": "\n".join(mesh.part_names),
        "points": points.ravel().tolist(),
    }
    shape_mesh[names.MATCHED_MESH] = stored


def get_matched_materials(shape_mesh: Mesh) -> dict[str, Material | None]:
    """Return the materials of the mesh that a shape keeps, by their roles."""
    stored = shape_mesh.get(names.MATCHED_MESH)
    materials = enumerate(stored.materials if stored else ())
    return {f"{ROLE_PREFIX}{index}": material for index, material in materials if material}


@lru_cache(maxsize=4)
def _build_matched_library(library: PartLibrary, record_id: str) -> PartLibrary:
    """Cached by `record_id`, which unlike a reference to the datablock survives undo."""
    from ...core.assembly.matched_parts import add_matched_mesh

    stored = next(
        mesh
        for mesh in bpy.data.meshes
        if mesh.get(names.MATCHED_RECORD, {}).get("id") == record_id
    )
    record = stored[names.MATCHED_RECORD]
    materials = dict(enumerate(stored.materials))
    roles = tuple(f"{ROLE_PREFIX}{i}" if item else DEFAULT_ROLE for i, item in materials.items())
    plain_roles = [
        roles[index]
        for index, material in materials.items()
        if not material
        or _MESH_DATA_NODE_TYPES.isdisjoint(node.type for node in _list_shader_nodes(material))
    ]
    mesh = replace(
        read_asset_mesh(stored, roles or (DEFAULT_ROLE,), "", keep_loose_vertices=True),
        vertex_parts=Vertices(stored).read_attribute(names.MATCHED_GROUP, "INT"),
        part_names=tuple(record["groups"].split("\n")),
    )
    points = np.array(record["points"], np.float32).reshape(-1, 3)
    return add_matched_mesh(library, mesh, points, plain_roles)


def add_matched_source(library: PartLibrary, shape_mesh: Mesh) -> PartLibrary:
    """Return `library` as the shape with `shape_mesh` uses it: with the mesh that it keeps."""
    stored = shape_mesh.get(names.MATCHED_MESH)
    return (
        _build_matched_library(library, stored[names.MATCHED_RECORD]["id"]) if stored else library
    )
