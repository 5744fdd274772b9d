"""The demo's scene: a room whose boxes are filled with furniture, and a laid dining table."""

import math
import sys
from importlib import import_module
from pathlib import Path

import bpy
from mathutils import Vector

from . import studio
from .demo import PROGRESS_PREFIX

ADDON_PACKAGE = "bl_ext.user_default.spgan"
SEARCHED_SEED_COUNT = 500
ROOM_WIDTH = 6.2
ROOM_DEPTH = 4.2
WALL_HEIGHT = 2.3
DINING_X = 4.7
DINING_Y = -2.3
# The class, the size, the position on the floor and the heading in degrees. The room's far left
# corner is the origin.
BOXES = (
    ("sofa", (2.2, 0.95, 0.82), (1.9, -0.6), 0),
    ("table", (1.1, 0.6, 0.4), (1.9, -1.85), 0),
    ("bookshelf", (1.0, 0.34, 1.85), (0.2, -1.9), 90),
    ("dresser", (1.5, 0.45, 0.8), (4.7, -0.28), 0),
    ("plant", (0.7, 0.7, 1.3), (0.45, -3.5), 0),
)


def print_progress(message: str) -> None:
    print(PROGRESS_PREFIX + message, flush=True)


def add_block(
    name: str, size: tuple[float, ...], centre: tuple[float, ...], colour: tuple[float, ...]
) -> None:
    bpy.ops.mesh.primitive_cube_add(size=1, location=centre, scale=size)
    material = bpy.data.materials.new(name)
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (*colour, 1)
    bpy.context.object.name = name
    bpy.context.object.data.materials.append(material)


def add_room() -> None:
    centre_x = ROOM_WIDTH / 2
    centre_y = -ROOM_DEPTH / 2
    wall_z = WALL_HEIGHT / 2
    wall_colour = 0.8, 0.77, 0.7
    add_block(
        "Floor", (ROOM_WIDTH, ROOM_DEPTH, 0.02), (centre_x, centre_y, -0.01), (0.6, 0.55, 0.48)
    )
    add_block("Back wall", (ROOM_WIDTH, 0.1, WALL_HEIGHT), (centre_x, 0.05, wall_z), wall_colour)
    add_block("Side wall", (0.1, ROOM_DEPTH, WALL_HEIGHT), (-0.05, centre_y, wall_z), wall_colour)
    add_block("Rug", (2.5, 2.0, 0.006), (1.9, -1.9, 0), (0.78, 0.72, 0.6))


def fill_boxes() -> None:
    for category, size, position, heading in BOXES:
        bpy.ops.spgan.add_box(model="furniture-voxels", category=category)
        box = bpy.context.object
        box.scale = Vector(size) / 2
        box.location = (*position, size[2] / 2)
        box.rotation_euler.z = math.radians(heading)
        bpy.context.view_layer.update()
        bpy.ops.spgan.fill_box(model="furniture-voxels", category=category, surface=True)


def add_shape(
    model_name: str, location: tuple[float, ...], heading: float = 0, **tags: str
) -> bpy.types.Object:
    """Add the mesh of the model's first seed that has the given `tags`."""
    model = import_module(f"{ADDON_PACKAGE}.core").load_model(model_name)
    predicted = model.predict_tags(model.sample_latents(range(SEARCHED_SEED_COUNT)))
    seed = next(
        seed
        for seed in range(SEARCHED_SEED_COUNT)
        if all(predicted[key][seed] == value for key, value in tags.items())
    )
    bpy.context.scene.cursor.location = location
    bpy.ops.spgan.generate(model=model_name, seed=seed, surface=True)
    bpy.context.object.rotation_euler.z = math.radians(heading)
    bpy.context.view_layer.update()
    return bpy.context.object


def add_generated_shapes() -> None:
    table = add_shape("table", (DINING_X, DINING_Y, 0), 90, kind="dining", top="rectangular")
    length, width, height = table.dimensions
    for side in -1, 1:
        for row in -1, 1:
            location = DINING_X + side * (width / 2 + 0.1), DINING_Y + row * length / 5, 0
            add_shape("chair", location, -90 * side, kind="dining", arms="none")
    add_shape("vessel", (DINING_X, DINING_Y, height), kind="vase")
    add_shape("chair", (1.7, -3.3, 0), 160, kind="armchair")
    add_shape("lamp", (0.42, -0.45, 0), 45, kind="floor")
    add_shape("lamp", (4.25, -0.28, 0.8), kind="table")
    add_shape("guitar", (3.45, -0.25, 0), kind="acoustic")


def main(output_directory: Path) -> None:
    print_progress(f"Building the zip and installing it in Blender {bpy.app.version_string}")
    studio.install_addon()
    print_progress("Furnishing a room")
    add_room()
    fill_boxes()
    add_generated_shapes()
    studio.configure_scene((3.1, -2.0, 0.85), 7.9, (1400, 860), camera_direction=(0.5, -1, 0.5))
    output_directory.mkdir(parents=True)
    print_progress("Rendering with Cycles")
    studio.render_image(output_directory / "room.png")
    bpy.ops.wm.save_as_mainfile(filepath=str(output_directory / "room.blend"), compress=True)
    studio.exit_process()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
