"""Export of objects as game assets: read into `core`, built there, and written by Blender."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Material, Mesh, Object
from mathutils import Matrix

from ...core.common.array_types import FloatArray, IntArray
from ...core.common.errors import SpganError
from ...core.formats import export_formats, pbr_materials
from ...core.formats.game_options import NO_ENGINE, Engine, GameOptions, make_names_unique
from ...core.formats.gltf_writer import Node
from ...core.game_assets.atlas import apply_atlas
from ...core.game_assets.building import (
    GameAsset,
    build_engine_rotation,
    build_game_asset,
    build_nodes,
)
from ...core.geometry.asset_mesh import AssetMesh, merge_asset_meshes
from .. import names
from ..accessors import get_mesh, get_scene, require_value
from ..adapters import asset_conversion
from ..adapters.mesh_conversion import apply_matrix
from ..display.source_materials import MaterialReader, get_source_material
from . import baking, colours, fbx, gltf, scene_state, usd
from .proxies import Proxy, ProxyGroup, create_proxies
from .sources import group_sources
from .spaces import compute_pivot, convert_transform, select_file_space

NO_MATERIAL_ROLE = "no material"


class ObjectMesh(NamedTuple):
    """The displayed faces of an object, in its own coordinates.

    Attributes:
        mesh: The faces. Its material roles are keys of `materials`.
        materials: The object's materials.
        matrix: The transform of `mesh` to the world.
        uv_name: The name of the main UV map, to which the materials may refer.
    """

    mesh: AssetMesh
    materials: Mapping[str, Material | None]
    matrix: Matrix
    uv_name: str


class SceneAsset(NamedTuple):
    """A game asset in metres, with what Blender needs to write it.

    Attributes:
        asset: The asset.
        materials: The material of each role that is not in its meshes' `source_materials`.
        placement: Its transform in the file, in Z-up metres.
        local_matrix: Maps it to its object's coordinates, on which procedural textures depend.
        uv_name: The name of its main UV map.
    """

    asset: GameAsset
    materials: Mapping[str, Material | None]
    placement: Matrix
    local_matrix: Matrix
    uv_name: str = asset_conversion.UV_MAP_NAME


def _read_vertex_parts(source: Object, vertex_count: int) -> IntArray:
    """Return the index of each vertex's heaviest vertex group, or -1."""
    parts = np.full(vertex_count, -1)
    if source.type == "MESH" and source.vertex_groups:
        mesh = get_mesh(source.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        # A generated shape's own groups of points do not divide its surface into solids.
        if len(mesh.vertices) == vertex_count and not names.is_generated_shape(source):
            for vertex in mesh.vertices:
                if groups := vertex.groups[:]:
                    parts[vertex.index] = max(groups, key=lambda group: group.weight).group
    return parts


def read_object_mesh(proxy: Proxy) -> ObjectMesh:
    """Return the faces of a frozen `proxy`. Its vertex groups are the parts."""
    proxy.remove_baked_colours()
    bpy_mesh = get_mesh(proxy.obj)
    slots = [material and material.original for material in bpy_mesh.materials] or [None]
    roles = tuple(f"material {m.name_full}" if m else NO_MATERIAL_ROLE for m in slots)
    mesh = asset_conversion.read_asset_mesh(bpy_mesh, roles, "", keep_loose_vertices=True)
    groups, parts = np.unique(
        _read_vertex_parts(proxy.source, len(mesh.vertices)), return_inverse=True
    )
    mesh = replace(mesh, vertex_parts=parts, part_names=tuple(map(str, groups)))
    return ObjectMesh(
        # Merging drops the unused slots, and joins those of one material.
        merge_asset_meshes([mesh.select_faces(np.ones(len(mesh.faces), bool))]),
        dict(zip(roles, slots, strict=True)),
        proxy.obj.matrix_basis.copy(),
        asset_conversion.find_main_uv_name(bpy_mesh) or asset_conversion.UV_MAP_NAME,
    )


def _read_sources(sources: Sequence[Object]) -> dict[Object, ObjectMesh]:
    with create_proxies(sources, export_formats.GLTF) as group:
        for proxy in group.proxies:
            if proxy.has_points:
                raise SpganError(
                    f"'{proxy.source.name}' has points, and a game asset has only faces; "
                    "make a surface first"
                )
        group.freeze_proxies()
        return {proxy.source: read_object_mesh(proxy) for proxy in group.proxies}


def _create_mesh(mesh: AssetMesh, uv_name: str) -> Mesh:
    bpy_mesh = bpy.data.meshes.new("Proxy")
    asset_conversion.write_asset_mesh(bpy_mesh, mesh)
    bpy_mesh.uv_layers[0].name = uv_name
    return bpy_mesh


def bake_atlas(item: SceneAsset, engine: Engine, path: Path) -> SceneAsset:
    """Return `item` with its atlas applied, if it has one. `path` gives the format."""
    atlas = item.asset.atlas
    if atlas is None:
        return item
    materials = [item.materials[role] for role in item.asset.lods[0].material_roles]

    def bake_channel(asset: GameAsset, channel: str) -> FloatArray:
        # The atlas is the first further layer, since a mesh has at most eight UV maps.
        lods = [
            replace(lod, corner_layers={baking.ATLAS_LAYER: uvs, **lod.corner_layers})
            for lod, uvs in zip(asset.lods, atlas.lod_uvs, strict=True)
        ]
        mesh = merge_asset_meshes(lods).apply_transform(np.array(item.local_matrix))
        with scene_state.remove_new_datablocks():
            slots = [item.materials[role] for role in mesh.material_roles]
            bpy_mesh = _create_mesh(mesh, item.uv_name)
            return baking.bake_channel(bpy_mesh, slots, channel, atlas.layout.size)

    reader = MaterialReader()
    default_values = {pbr_materials.BASE_COLOUR: colours.DEFAULT_COLOUR[:3]}
    channels = [
        pbr_materials.convert_source_material(reader.read_material(material))
        if material
        else pbr_materials.build_constant_material("", default_values)
        for material in materials
    ]
    is_for_gltf = path.suffix == export_formats.GLTF.suffix
    asset = apply_atlas(item.asset, channels, engine, is_for_gltf, bake_channel)
    return item._replace(asset=asset, uv_name=asset_conversion.UV_MAP_NAME)


def write_assets(items: Sequence[SceneAsset], path: Path, engine: Engine) -> None:
    """Write `items` directly to `path`, in the format of its suffix. Requires Object Mode."""
    export_format = export_formats.get_still_format(path.suffix)
    space = select_file_space(export_format, engine)
    conversion = space.build_conversion()
    world_conversion = conversion @ Matrix(build_engine_rotation(engine).tolist())
    is_fbx = export_format == export_formats.FBX

    def add_node(group: ProxyGroup, node: Node, item: SceneAsset) -> Object:
        bpy_mesh = None
        if (mesh := node.mesh) is not None:
            bpy_mesh = _create_mesh(mesh.apply_transform(np.array(conversion)), item.uv_name)
            for role in mesh.material_roles:
                bpy_mesh.materials.append(
                    item.materials[role]
                    if role in item.materials
                    else get_source_material(mesh.source_materials[role])
                )
        is_usd = export_format == export_formats.USD
        obj = group.add_object(usd.format_prim_name(node.name) if is_usd else node.name, bpy_mesh)
        if bpy_mesh is None and is_fbx and engine.has_lod_group_node:
            obj["fbx_type"] = "LodGroup"
        if node.is_hull:
            require_value(bpy_mesh).uv_layers.remove(get_mesh(obj).uv_layers[0])
            hulls.append(obj)
        for child in node.children:
            add_node(group, child, item).parent = obj
        return obj

    hulls: list[Object] = []
    nodes = []
    with create_proxies([], export_format) as group:
        for item in items:
            for node in build_nodes(item.asset, engine):
                nodes.append(node)
                obj = add_node(group, node, item)
                obj.matrix_basis = convert_transform(item.placement, world_conversion)
        if export_format == export_formats.USD:
            usd.write_usd(group, path, space, nodes)
        elif is_fbx:
            # A hidden object is not evaluated, so its world matrix must be up to date before.
            bpy.context.evaluated_depsgraph_get()
            for obj in hulls:
                obj.hide_viewport = engine.hides_hulls
            fbx.write_fbx(group, path, space)
        else:
            gltf.write_glb(group, path, export_animations=False)


def write_game_file(
    sources: Sequence[Object], path: Path, options: GameOptions
) -> Generator[float, None, None]:
    """Write `sources` as game assets directly to `path`, and yield the completed fraction.

    For an engine, the pivot of a file's only asset is the file's origin. Otherwise the assets
    keep their places in the scene.
    """
    with scene_state.use_object_mode():
        meshes = _read_sources(sources)
    to_metres = Matrix.Scale(get_scene().unit_settings.scale_length, 4)
    engine = options.engine
    unique_names = make_names_unique([engine.format_asset_name(obj.name) for obj in meshes])
    asset_names = dict(zip(meshes, unique_names, strict=True))
    groups = group_sources(list(meshes))
    items = []
    for owner, members in groups.items():
        positions = [apply_matrix(meshes[obj].mesh.vertices, meshes[obj].matrix) for obj in members]
        pivot = compute_pivot(owner, positions)
        is_at_origin = len(groups) == 1 and engine != NO_ENGINE
        placement = Matrix() if is_at_origin else convert_transform(pivot, to_metres)
        for obj in members:
            mesh, materials, world_matrix, uv_name = meshes.pop(obj)
            matrix = to_metres @ pivot.inverted() @ world_matrix
            asset = build_game_asset(
                asset_names[obj], mesh.apply_transform(np.array(matrix)), options
            )
            item = SceneAsset(asset, materials, placement, matrix.inverted_safe(), uv_name)
            with scene_state.use_object_mode():
                items.append(bake_atlas(item, engine, path))
            yield len(items) / (len(asset_names) + 1)
    with scene_state.use_object_mode():
        write_assets(items, path, engine)
