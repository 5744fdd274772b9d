"""Installing the zip in bpy, and rendering a scene on a plain floor."""

import os
import sys
from pathlib import Path
from typing import NoReturn

import bpy
from mathutils import Vector

from .zips import PYTHON_VERSION, build_zip_for_python

# Just below z = 0, so that the floor does not cut the lowest points.
FLOOR_HEIGHT = -0.012
WORLD_COLOUR = (0.55, 0.55, 0.57, 1)


def install_addon() -> None:
    """Build the zip for this Python, install it in the profile, and open an empty scene."""
    path = build_zip_for_python(PYTHON_VERSION, Path(os.environ["BLENDER_USER_RESOURCES"]))
    bpy.ops.extensions.package_install_files(
        filepath=str(path), repo="user_default", enable_on_install=True
    )
    bpy.ops.wm.read_homefile(use_empty=True)


def _add_object(data: bpy.types.ID) -> bpy.types.Object:
    obj = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def _add_lighting(scene: bpy.types.Scene) -> None:
    sun = _add_object(bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy = 2.2
    sun.data.angle = 0.5
    sun.rotation_euler = (0.6, -0.35, 0)
    scene.world = bpy.data.worlds.new("World")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = WORLD_COLOUR


def configure_scene(
    centre: tuple[float, float, float],
    view_width: float,
    resolution: tuple[int, int],
    camera_direction: tuple[float, float, float] = (0.25, -1, 0.42),
) -> None:
    """Add a floor, lighting and an orthographic camera, and select Cycles.

    Args:
        centre: The position at the centre of the image, in metres.
        view_width: The extent of the image's longer side, in metres.
        resolution: Width and height in pixels.
        camera_direction: The direction from `centre` to the camera.
    """
    scene = bpy.context.scene
    bpy.ops.mesh.primitive_plane_add(size=40 * view_width, location=(0, 0, FLOOR_HEIGHT))
    scene.camera = _add_object(bpy.data.cameras.new("Camera"))
    scene.camera.data.type = "ORTHO"
    scene.camera.data.ortho_scale = view_width
    scene.camera.location = Vector(centre) + 3 * view_width * Vector(camera_direction)
    scene.camera.rotation_euler = Vector(camera_direction).to_track_quat("Z", "Y").to_euler()
    _add_lighting(scene)
    scene.render.engine = "CYCLES"
    scene.cycles.samples = 12
    scene.cycles.max_bounces = 3
    scene.render.resolution_x, scene.render.resolution_y = resolution
    scene.view_settings.view_transform = "Standard"


def render_image(path: Path) -> None:
    """Render the current frame to the PNG file `path`."""
    bpy.context.scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)


def exit_process() -> NoReturn:
    """Exit with code 0 and skip the interpreter's shutdown, in which the bpy module can crash."""
    sys.stdout.flush()
    os._exit(0)
