"""Helpers that run operators in Blender and read the resulting geometry."""

import time
from contextlib import contextmanager
from importlib import import_module

import bmesh
import bpy
import numpy as np

ADDON_PACKAGE = "bl_ext.user_default.spgan"


def import_addon_module(name):
    """Import a module of the installed add-on by its dotted name inside the package."""
    return import_module(f"{ADDON_PACKAGE}.{name}")


def wait_until(condition, timeout_seconds=180):
    """Poll `condition` until it is true, and fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"condition is false after {timeout_seconds} s"
        time.sleep(0.1)


def run_operator(operator, **values):
    """Run an operator with an undo step, and return the active object."""
    group, _, name = operator.rpartition(".")
    function = getattr(getattr(bpy.ops, group or "spgan"), name)
    assert function("EXEC_DEFAULT", True, **values) == {"FINISHED"}
    return bpy.context.view_layer.objects.active


def generate_shape(seed=1, **values):
    return run_operator("generate", **{"model": "chair", "seed": seed, **values})


def set_mode(name):
    if bpy.context.object.mode != name:
        run_operator("object.editmode_toggle")


def activate_objects(obj, *others):
    for other in bpy.context.view_layer.objects:
        other.select_set(other == obj or other in others)
    bpy.context.view_layer.objects.active = obj


def get_coordinates(items):
    return np.array([item.co[:] for item in items], np.float32).reshape(-1, 3)


def get_vertices(obj):
    return bmesh.from_edit_mesh(obj.data).verts if obj.mode == "EDIT" else obj.data.vertices


def get_evaluated_points(obj):
    """Return the (N, 3) local positions after shape keys and modifiers, in any mode."""
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    positions = get_coordinates(evaluated.to_mesh().vertices)
    evaluated.to_mesh_clear()
    return positions


def select_vertices(obj, mask):
    for vertex, is_selected in zip(get_vertices(obj), mask, strict=True):
        vertex.select = bool(is_selected)
    if obj.mode == "EDIT":
        bmesh.update_edit_mesh(obj.data)
    bpy.ops.ed.undo_push()
    return np.asarray(mask)


def get_selection_mask(obj):
    return np.array([vertex.select for vertex in get_vertices(obj)])


def select_legs(obj):
    height = get_evaluated_points(obj)[:, 2]
    return select_vertices(obj, height < np.quantile(height, 0.2))


def select_back(obj):
    height = get_evaluated_points(obj)[:, 2]
    return select_vertices(obj, height > np.quantile(height, 0.7))


def get_recipe(obj):
    return import_addon_module("scene.shapes.point_shape").PointShape(obj).recipe


def compute_recipe_points(obj):
    """Return the (N, 3) positions that the stored recipe gives, without synchronising it."""
    storage = import_addon_module("scene.shapes.storage")
    model = storage.load_embedded_model(obj.data, storage.read_recipe(obj.data))
    indices = (
        import_addon_module("scene.adapters.vertices")
        .Vertices(obj.data)
        .read_attribute("sphere_index", "INT")
    )
    return import_addon_module("core.shaping.evaluation").points_of(model, get_recipe(obj))[
        indices - 1
    ]


def compute_bounds_diagonal(cloud):
    return np.linalg.norm(np.ptp(cloud, axis=0))


def save_and_reload(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    bpy.ops.ed.undo_push()


@contextmanager
def disable_addon_temporarily():
    bpy.ops.preferences.addon_disable(module=ADDON_PACKAGE)
    try:
        yield
    finally:
        bpy.ops.preferences.addon_enable(module=ADDON_PACKAGE)


def render_image(path, engine="CYCLES"):
    """Render the origin on a transparent background, and return (64, 64, 4) RGBA pixels."""
    scene = bpy.context.scene
    if not scene.camera:
        scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
        scene.camera.location = (0, -2.5, 0.5)
        scene.camera.rotation_euler = (np.pi / 2, 0, 0)
        sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
        sun.rotation_euler.x = 1.3
        sun.data.energy = 3
        for obj in scene.camera, sun:
            scene.collection.objects.link(obj)
    scene.render.engine = engine
    scene.render.film_transparent = True
    scene.render.resolution_x = scene.render.resolution_y = 64
    scene.cycles.samples = 4
    scene.cycles.use_denoising = False
    scene.view_settings.view_transform = "Standard"
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    return np.array(bpy.data.images.load(str(path)).pixels).reshape(64, 64, 4)


def get_world_points(obj):
    """Return the evaluated vertices of `obj` in world space."""
    bpy.context.view_layer.update()
    matrix = np.array(obj.matrix_world)
    return get_evaluated_points(obj) @ matrix[:3, :3].T + matrix[:3, 3]


def get_world_bounds(obj):
    world_points = get_world_points(obj)
    return np.array([world_points.min(0), world_points.max(0)])


def get_group_mask(obj, name):
    index = obj.vertex_groups[name].index
    return np.array([any(g.group == index for g in v.groups) for v in obj.data.vertices])


def select_named_part(obj, part):
    """Select one of the model's parts on `obj`, and return its mask in Object Mode."""
    activate_objects(obj)
    run_operator("select_part", part=part)
    set_mode("OBJECT")
    return get_selection_mask(obj)


def add_filled_box(model, seed=1, category=""):
    box = run_operator("add_box", model=model, category=category)
    run_operator("fill_box", model=model, seed=seed)
    return box, box.children[0]


def join_cube(obj, location=(0, 0, 1.5)):
    cube = run_operator("mesh.primitive_cube_add", size=0.3, location=location)
    activate_objects(obj, cube)
    run_operator("object.join")


def key_seeds(obj, seeds_by_frame):
    activate_objects(obj)
    for frame, seed in seeds_by_frame.items():
        bpy.context.scene.frame_set(frame)
        obj.spgan.seed = seed
        run_operator("key_shape")


def run_builtin_gltf_export(**options):
    """Run Blender's own glTF exporter.

    In 4.2.0 its animation pass can crash on an object whose geometry nodes output instances or
    several components, so that version exports no animation here.
    """
    bpy.ops.export_scene.gltf(export_animations=bpy.app.version >= (4, 5), **options)
