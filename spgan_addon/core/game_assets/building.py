"""Building the LODs, hulls and UV sets of a mesh, and naming them as an engine expects."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..common.array_types import FloatArray, IntArray
from ..common.errors import SpganError
from ..formats.game_options import Engine, GameOptions
from ..formats.gltf_writer import Node
from ..geometry.asset_mesh import AssetMesh
from ..geometry.mesh import Mesh
from ..geometry.triangle_meshes import build_flat_mesh, convert_to_triangles, weld_border_vertices
from .charts import Charts, build_charts
from .packing import Layout, compute_lightmap_uvs, compute_min_texture_size, pack_charts

LIGHTMAP_LAYER = "Lightmap"
# A level keeps enough triangles for each component of this fraction of the mesh's size, such as a
# leg, within this range. With fewer it would lose its silhouette, and save little.
MIN_KEPT_COMPONENT_RATIO = 0.1
MIN_LOD_TRIANGLE_RANGE = (48, 600)
FLAT_NORMAL_TOLERANCE = 0.01
# The atlas side over the padding of its charts. That padding separates them in three mipmaps.
ATLAS_SIZE_PER_PADDING = 256


class AtlasLayout(NamedTuple):
    """Where the charts of all LODs of an asset are in its atlas.

    Attributes:
        layout: The rectangles of the C charts.
        lod_uvs: The (T, 4, 2) UVs of each LOD.
        chart_materials: (C,) indices into the mesh's material roles.
    """

    layout: Layout
    lod_uvs: list[FloatArray]
    chart_materials: IntArray


class GameAsset(NamedTuple):
    """A mesh that is prepared for an engine.

    Attributes:
        name: The name of the asset in that engine.
        lods: The levels of detail, which have only triangles and the same material roles.
        hulls: The convex collision hulls, which have no material.
        atlas: The layout of the atlas, if one is still to be applied.
    """

    name: str
    lods: list[AssetMesh]
    hulls: list[AssetMesh]
    atlas: AtlasLayout | None


def build_engine_rotation(engine: Engine) -> FloatArray:
    """Return the (4, 4) rotation about Z that turns Blender's front to that of `engine`."""
    direction = np.round(np.exp(1j * np.radians(engine.front_yaw_degrees)), 12)
    matrix = np.eye(4)
    matrix[:2, :2] = (direction.real, -direction.imag), (direction.imag, direction.real)
    return matrix


def _build_lods(mesh: AssetMesh, lod_count: int) -> list[AssetMesh]:
    """Return `lod_count` levels: `mesh`, then each with half the triangles, to a minimum."""
    from ..geometry.decimation import compute_min_budget, reduce_triangles

    is_flat_shaded = np.ptp(mesh.normals, axis=1).max() < FLAT_NORMAL_TOLERANCE
    lods = [mesh]
    while len(lods) < lod_count:
        min_budget = compute_min_budget(lods[-1], MIN_KEPT_COMPONENT_RATIO)
        min_count = int(np.clip(min_budget, *MIN_LOD_TRIANGLE_RANGE))
        triangle_count = max(len(lods[-1].faces) // 2, min_count)
        lod = convert_to_triangles(reduce_triangles(lods[-1], triangle_count))
        if is_flat_shaded:
            lod = replace(lod, normals=build_flat_mesh(Mesh(lod.vertices, lod.faces)).normals)
        lods.append(lod)
    return lods


def _add_lightmap(mesh: AssetMesh, charts: Charts) -> AssetMesh:
    """Make the lightmap the second UV set, where all three engines look for it."""
    layers = {name: layer for name, layer in mesh.corner_layers.items() if name != LIGHTMAP_LAYER}
    return replace(mesh, corner_layers={LIGHTMAP_LAYER: compute_lightmap_uvs(charts), **layers})


def _lay_out_atlas(
    name: str, lods: list[AssetMesh], lod_charts: list[Charts], size: int
) -> AtlasLayout:
    """Give each LOD its own charts, at half the texel density of the previous one."""
    first_charts = np.cumsum([0, *(len(charts.sizes) for charts in lod_charts)])
    chart_count = int(first_charts[-1])
    paddings = range(size // ATLAS_SIZE_PER_PADDING, 0, -1)
    padding = next((p for p in paddings if compute_min_texture_size(chart_count, p) <= size), 0)
    if not padding:
        raise SpganError(
            f"'{name}' has {chart_count:,} charts, which need an atlas of at least "
            f"{compute_min_texture_size(chart_count, 1)} texels, got {size}"
        )
    sizes = [charts.sizes / 2**level for level, charts in enumerate(lod_charts)]
    layout = pack_charts(sizes, size, padding)
    chart_materials = np.zeros(chart_count, int)
    lod_uvs = []
    for lod, charts, first_chart in zip(lods, lod_charts, first_charts, strict=False):
        chart_materials[first_chart + charts.labels] = lod.face_materials
        lod_uvs.append(layout.compute_uvs(charts, first_chart))
    return AtlasLayout(layout, lod_uvs, chart_materials)


def build_game_asset(name: str, mesh: AssetMesh, options: GameOptions) -> GameAsset:
    """Return the asset that `options` specify, in the units and axes of `mesh`.

    `name` is a result of `Engine.format_asset_name`.
    """
    mesh = convert_to_triangles(mesh)
    if not len(mesh.faces):
        raise SpganError(f"'{name}' has no face with an area")
    if options._replace(engine=GameOptions().engine).is_default:
        return GameAsset(name, [mesh], [], None)
    mesh = weld_border_vertices(mesh)
    hulls = []
    if options.has_collision:
        from .collision import build_collision_hulls

        hulls = [build_flat_mesh(hull) for hull in build_collision_hulls(mesh)]
    lods = _build_lods(mesh, options.lod_count if options.engine.imports_lods else 1)
    lod_charts = [build_charts(lod) for lod in lods if options.has_lightmap or options.atlas_size]
    if options.has_lightmap:
        lods = list(map(_add_lightmap, lods, lod_charts))
    atlas = None
    if options.atlas_size:
        atlas = _lay_out_atlas(name, lods, lod_charts, options.atlas_size)
    return GameAsset(name, lods, hulls, atlas)


def build_nodes(asset: GameAsset, engine: Engine) -> list[Node]:
    """Return the top-level objects of `asset`, with the names and the front of `engine`."""
    rotation = build_engine_rotation(engine)

    def rotate_mesh(mesh: AssetMesh) -> AssetMesh:
        return mesh.apply_transform(rotation) if engine.front_yaw_degrees else mesh

    lods = [Node(f"{asset.name}_LOD{i}", rotate_mesh(lod)) for i, lod in enumerate(asset.lods)]
    mesh_name = lods[0].name if len(lods) > 1 else asset.name
    hulls = [
        Node(
            engine.hull_name_template.format(asset=asset.name, mesh=mesh_name, index=index),
            rotate_mesh(hull),
            is_hull=True,
        )
        for index, hull in enumerate(asset.hulls)
    ]
    if len(lods) == 1:
        return [Node(asset.name, lods[0].mesh, hulls)]
    if engine.has_lod_group_node:
        # The importer takes every child of that node as a level.
        return [Node(asset.name, children=lods), *hulls]
    return [Node(asset.name, children=lods + hulls)]
