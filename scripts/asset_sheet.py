"""Render a contact sheet of a family's shapes and print their statistics. Needs bpy and scipy."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np

from spgan_addon.core.geometry.asset_mesh import AssetMesh
from spgan_addon.core.geometry.topology import count_uv_islands
from spgan_addon.core.palettes import DEFAULT_PALETTE, PALETTES
from spgan_addon.scene.adapters.asset_conversion import write_asset_mesh
from spgan_addon.scene.display.materials import create_material, find_principled_shader
from spgan_addon.scene.display.palette_materials import get_palette_material
from trainer.families import PROCEDURAL_FAMILIES
from trainer.families.primitives import build_asset_mesh, find_shape_defects, rotate_points

from . import studio

CAMERA_ELEVATION = math.radians(24)
# By view: the rotation of each mesh about Z, in degrees.
VIEW_HEADINGS = {"front": -35, "back": 145, "side": -90}
CELL_HEIGHT = 0.9
CELL_FILL = 0.86
CHECKER_SIZE = 0.04
# Darker than white paint, so that the outlines of white meshes show.
FLOOR_COLOUR = (0.6, 0.61, 0.63, 1)


def _create_checker_material() -> bpy.types.Material:
    """Create a checker whose cells are twice as long along U, to show the grain."""
    material = create_material("Checker", (1, 1, 1, 1))
    tree = material.node_tree
    coordinates, mapping, checker = (
        tree.nodes.new(f"ShaderNode{name}") for name in ("TexCoord", "Mapping", "TexChecker")
    )
    mapping.inputs["Scale"].default_value = 0.5, 1, 1
    checker.inputs["Scale"].default_value = 1 / CHECKER_SIZE
    checker.inputs["Color2"].default_value = 0.1, 0.25, 0.5, 1
    tree.links.new(coordinates.outputs["UV"], mapping.inputs["Vector"])
    tree.links.new(mapping.outputs["Vector"], checker.inputs["Vector"])
    tree.links.new(checker.outputs["Color"], find_principled_shader(material).inputs["Base Color"])
    return material


def _add_to_cell(mesh: AssetMesh, heading: float, cell_x: float, cell_y: float) -> bpy.types.Object:
    """Add `mesh` on the floor, scaled so that its image is centred in the given cell."""
    obj = bpy.data.objects.new("Asset", bpy.data.meshes.new("Asset"))
    bpy.context.scene.collection.objects.link(obj)
    write_asset_mesh(obj.data, mesh)
    x, y, z = rotate_points(mesh.vertices, "z", heading).T
    image = np.array(
        [x, y * math.sin(CAMERA_ELEVATION) + (z - z.min()) * math.cos(CAMERA_ELEVATION)]
    )
    scale = CELL_FILL / (np.ptp(image, axis=1) / (1, CELL_HEIGHT)).max()
    offset = (cell_x, cell_y) - scale * (image.min(1) + image.max(1)) / 2
    floor_z = studio.FLOOR_HEIGHT + 1e-4
    obj.location = offset[0], offset[1] / math.sin(CAMERA_ELEVATION), floor_z - scale * z.min()
    obj.rotation_euler.z = heading
    obj.scale = (scale,) * 3
    return obj


def _add_wireframe(obj: bpy.types.Object, thickness: float) -> None:
    obj.data.materials.append(get_palette_material(DEFAULT_PALETTE, "rubber"))
    modifier = obj.modifiers.new("Wireframe", "WIREFRAME")
    modifier.thickness = thickness / obj.scale.x
    modifier.use_replace = False
    modifier.use_even_offset = False
    modifier.material_offset = len(obj.data.materials)


def render_asset_sheet(
    meshes: Sequence[AssetMesh],
    path: Path,
    column_count: int = 4,
    width: int = 1200,
    view: str = "front",
    palette: str = DEFAULT_PALETTE,
    has_checker: bool = False,
    has_wireframe: bool = False,
    is_high_quality: bool = False,
) -> None:
    """Replace the open scene, and render `meshes` in rows to the PNG file `path`.

    Args:
        meshes: The meshes, each of which is scaled to its cell.
        path: The output file.
        column_count: The number of cells in a row.
        width: The image's width in pixels.
        view: A key of `VIEW_HEADINGS`.
        palette: A key of `PALETTES`.
        has_checker: Whether to show the UVs instead of the palette.
        has_wireframe: Whether to draw the edges.
        is_high_quality: Whether to render with indirect light and denoising, on all cores.
    """
    bpy.ops.wm.read_homefile(use_empty=True)
    column_count = min(column_count, len(meshes))
    row_count = math.ceil(len(meshes) / column_count)
    checker = _create_checker_material() if has_checker else None
    for index, mesh in enumerate(meshes):
        row, column = divmod(index, column_count)
        cell_x = column - (column_count - 1) / 2
        cell_y = ((row_count - 1) / 2 - row) * CELL_HEIGHT
        obj = _add_to_cell(mesh, math.radians(VIEW_HEADINGS[view]), cell_x, cell_y)
        for role in mesh.material_roles:
            obj.data.materials.append(checker or get_palette_material(palette, role))
        if has_wireframe:
            _add_wireframe(obj, column_count / width)
    studio.configure_scene(
        (0, 0, studio.FLOOR_HEIGHT),
        max(column_count, row_count * CELL_HEIGHT),
        (width, round(width * row_count * CELL_HEIGHT / column_count)),
        (0, -math.cos(CAMERA_ELEVATION), math.sin(CAMERA_ELEVATION)),
    )
    bpy.context.object.data.materials.append(create_material("Floor", FLOOR_COLOUR))
    scene = bpy.context.scene
    scene.cycles.samples = 24
    scene.cycles.max_bounces = 6
    if not is_high_quality:
        _configure_preview(scene)
    studio.render_image(path.resolve())


def _configure_preview(scene: bpy.types.Scene) -> None:
    """Select the fastest settings that still show the form: one thread and no indirect light."""
    scene.render.threads_mode = "FIXED"
    scene.render.threads = 1
    scene.render.image_settings.compression = 0
    scene.cycles.samples = 2
    scene.cycles.denoising_quality = "FAST"
    scene.cycles.denoising_prefilter = "NONE"
    scene.cycles.use_adaptive_sampling = False
    scene.cycles.use_light_tree = False
    scene.cycles.diffuse_bounces = 0
    scene.cycles.filter_width = 1
    scene.world.cycles.sampling_method = "NONE"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=PROCEDURAL_FAMILIES)
    parser.add_argument("--category", help="one class of the family; by default all in turn")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=12)
    parser.add_argument("--columns", type=int, default=4)
    parser.add_argument("--width", type=int, default=1200, help="in pixels")
    parser.add_argument("--view", choices=VIEW_HEADINGS, default="front")
    parser.add_argument("--palette", choices=PALETTES, default=DEFAULT_PALETTE)
    parser.add_argument("--checker", action="store_true")
    parser.add_argument("--wireframe", action="store_true")
    parser.add_argument("--quality", action="store_true", help="render slowly and without noise")
    parser.add_argument("--out", type=Path, help="the PNG file; without it nothing is rendered")
    arguments = parser.parse_args()
    builders = PROCEDURAL_FAMILIES[arguments.family]
    categories = [arguments.category] if arguments.category else list(builders)
    if categories[0] not in builders:
        parser.error(f"--category must be one of {', '.join(builders)}")
    meshes = []
    statistics = []
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
        category = categories[seed % len(categories)]
        shape = builders[category](seed)
        mesh = build_asset_mesh(shape)
        meshes.append(mesh)
        statistics.append((mesh.triangle_count, mesh.is_quad.mean(), count_uv_islands(mesh)))
        size = " x ".join(f"{length:.2f}" for length in np.ptp(mesh.vertices, axis=0))
        print(f"{category} {seed}: {_format_statistics(statistics[-1])}, {size} m, {shape.tags}")
        for defect in find_shape_defects(shape):
            print(f"    DEFECT: {defect}")
    print(f"median: {_format_statistics(np.median(statistics, axis=0))}")
    if arguments.out:
        render_asset_sheet(
            meshes,
            arguments.out,
            arguments.columns,
            arguments.width,
            arguments.view,
            arguments.palette,
            arguments.checker,
            arguments.wireframe,
            arguments.quality,
        )
    studio.exit_process()


def _format_statistics(values: Sequence[float]) -> str:
    return "{:.0f} triangles, {:.0%} quads, {:.0f} islands".format(*values)


if __name__ == "__main__":
    main()
