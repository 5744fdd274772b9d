"""Runs inside Blender's GUI: performs four requests of an artist with mouse and keyboard only."""

import math

import bpy
import gui_driver as gui
import numpy as np


def read_part_vertices(surface):
    """Return the positions of the vertices of each part that the mesh has."""
    parts = {}
    for vertex in surface.data.vertices:
        for entry in vertex.groups:
            parts.setdefault(surface.vertex_groups[entry.group].name, []).append(vertex.co[:])
    return parts


def generate_description(text):
    yield from gui.enter_description(text)
    yield from gui.click_control("spgan.generate")
    return bpy.context.view_layer.objects.active


def make_bar_stool():
    stool = yield from generate_description("a bar stool 75 cm high")
    gui.set_view(2)
    yield from gui.save_screenshot("bar-stool")
    return {"height": stool.dimensions.z, "object_count": len(bpy.context.scene.objects)}


def remove_arms():
    chair = yield from generate_description("dining chair with arms")
    parts_before = read_part_vertices(chair)
    gui.set_view(2.2)
    yield from gui.save_screenshot("with-arms")
    _, y = yield from gui.find_control("lock_part", '"arms"', column=0.97)
    yield from gui.choose_menu_item((gui.get_sidebar_x(0.6), y), "N")
    yield from gui.save_screenshot("without-arms")
    parts_after = read_part_vertices(chair)
    return {
        "parts_before": sorted(parts_before),
        "parts_after": sorted(parts_after),
        "max_move": max(
            np.abs(np.subtract(np.mean(vertices, 0), np.mean(parts_before[name], 0))).max()
            for name, vertices in parts_after.items()
        ),
    }


def make_dining_set():
    table = yield from generate_description("a dining table with six matching chairs")
    gui.set_view(4.5)
    yield from gui.save_screenshot("dining-set")
    chairs = [obj for obj in bpy.context.scene.objects if obj != table]
    return {
        "names": sorted(obj.name.partition(".")[0] for obj in bpy.context.scene.objects),
        "chair_seeds": [obj.spgan.seed for obj in chairs],
        "palettes": [obj.spgan.palette for obj in (table, *chairs)],
        "alignments": [
            (obj.matrix_world.col[1].xy).dot((obj.location - table.location).xy.normalized())
            for obj in chairs
        ],
    }


def add_terrain():
    gui.run_in_viewport(
        bpy.ops.mesh.primitive_grid_add, x_subdivisions=32, y_subdivisions=32, size=16
    )
    terrain = bpy.context.view_layer.objects.active
    terrain.name = "Terrain"
    for vertex in terrain.data.vertices:
        vertex.co.z = 0.7 * math.sin(0.5 * vertex.co.x) * math.cos(0.4 * vertex.co.y)
    terrain.data.shade_smooth()
    terrain.data.materials.append(bpy.data.materials.new("Grass"))
    terrain.active_material.diffuse_color = (0.15, 0.25, 0.08, 1)
    terrain.select_set(False)
    return terrain


def scatter_rocks():
    terrain = add_terrain()
    gui.set_view(27, height=-1)
    yield from gui.wait_for_redraw()
    yield from gui.click_in_viewport((0, 0, 0))
    yield from gui.enter_description("twenty different rocks")
    yield from gui.click_control("spgan.scatter", column=0.6)
    yield from gui.save_screenshot("rocks")
    instances = [
        (item.object.data.name, item.matrix_world.translation.copy())
        for item in bpy.context.evaluated_depsgraph_get().object_instances
        if item.is_instance
    ]
    return {
        "mesh_names": [name for name, _ in instances],
        "max_gap": max((terrain.closest_point_on_mesh(p)[1] - p).length for _, p in instances),
        "visible_object_count": len(bpy.context.view_layer.objects),
    }


def run_steps():
    observed = {}
    yield from gui.open_sidebar()
    for task in make_bar_stool, remove_arms, make_dining_set, scatter_rocks:
        yield from gui.clear_scene()
        observed[task.__name__] = (yield from task()) | {"action_count": len(gui.actions)}
    return observed


gui.run_scenario(run_steps())
