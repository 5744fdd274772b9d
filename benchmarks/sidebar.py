"""The add-on's operators in bpy, each up to the evaluated mesh, that `targets` does not time."""

import sys
from importlib import import_module

from .session import (
    ADDON,
    Action,
    add_scene_evaluation,
    create_box_resizer,
    generate_in_empty_scene,
    get_peak_megabytes,
    key_next_shape,
    ops,
    select_only,
)
from .timing import measure_milliseconds, print_result

# isort: split
import bpy
import numpy as np

from scripts import studio


def time_action(name: str, action: Action, repeat_count: int = 15, warm_up: bool = True) -> None:
    print_result(name, measure_milliseconds(add_scene_evaluation(action), repeat_count, warm_up))


def time_start_up() -> None:
    # Blender's own operator also unpacks the wheels, which it does once and not at each start.
    sys.modules[ADDON].unregister()
    for name in [name for name in sys.modules if name.startswith(ADDON)]:
        del sys.modules[name]
    time_action("Enabling the add-on", lambda _: import_module(ADDON).register(), 1, False)
    before = get_peak_megabytes()
    time_action("The first Generate", lambda seed: ops.generate(seed=seed), 1, False)
    time_action("Generate", lambda seed: ops.generate(seed=seed))
    ops.select_part(part="legs")
    ops.resample_part()
    print_result("Memory added by generating and editing", get_peak_megabytes() - before, "MB")


def time_editing() -> None:
    obj = generate_in_empty_scene()
    settings = obj.data.spgan
    time_action("A new seed", lambda seed: setattr(settings, "seed", seed))
    time_action("A direction slider", lambda index: setattr(settings, "slider_0", index % 97 / 50))

    def add_layer(seed: int) -> None:
        # A layer replaces an earlier one on the same points, unless its strength is lower.
        ops.resample_part(seed=seed, strength=1 - 1e-4 * len(settings.layers))

    for layer_count in 1, 10, 100:
        while len(settings.layers) < layer_count:
            ops.select_part(part=("legs", "back")[len(settings.layers) % 2])
            add_layer(len(settings.layers))
        time_action(f"Resample Part on {layer_count} layers, in Edit Mode", add_layer, 7, False)
        while len(settings.layers) > layer_count:
            ops.remove_layer()
        time_action(
            "Influence of the lowest of them",
            lambda index: setattr(settings.layers[0], "influence", index % 97 / 100),
        )
        time_action("A new seed under them", lambda seed: setattr(settings, "seed", seed))


def time_morphing() -> None:
    generate_in_empty_scene()
    scene = bpy.context.scene
    time_action("A new seed and Key Shape, up to 10 keys", key_next_shape, 9)
    for _ in range(19):
        bpy.ops.object.duplicate()
    time_action(
        "A frame of 20 shapes with 10 keys each", lambda index: scene.frame_set(index % 100)
    )


def time_surfaces() -> None:
    obj = generate_in_empty_scene()
    sys.modules[f"{ADDON}.scene.adapters.compatibility"].set_input(
        obj.modifiers[0], "Surface", True
    )
    time_action("A new seed with the live surface", lambda seed: setattr(obj.spgan, "seed", seed))
    time_action(
        "Make Points, 250,000",
        lambda seed: (ops.generate(seed=seed), ops.make_points(count=250_000)),
        1,
    )
    generate_in_empty_scene()
    ops.make_surface(method="RECONSTRUCT", faces=4000)
    target = bpy.context.object
    subdivision = target.modifiers.new("Million", "SUBSURF")
    subdivision.subdivision_type = "SIMPLE"
    subdivision.levels = 4
    bpy.ops.object.modifier_apply(modifier="Million")
    time_action(
        f"Match Object, {len(target.data.polygons):,} faces", lambda _: ops.match_object(), 1, False
    )


def time_meshes() -> None:
    for method, repeat_count in ("ASSEMBLE", 15), ("RECONSTRUCT", 5):
        generate_in_empty_scene(count=repeat_count + 1)
        shapes = bpy.context.selected_objects

        def make_next_surface(_: int) -> None:
            select_only(shapes.pop())
            ops.make_surface(method=method)

        time_action(f"Make Surface, {method}", make_next_surface, repeat_count)
    settings = generate_in_empty_scene(surface=True).spgan
    time_action("A new seed with its mesh", lambda seed: setattr(settings, "seed", seed))
    box = generate_in_empty_scene(model="furniture-voxels", category="sofa", surface=True)
    time_action("Resizing the box of a sofa's mesh", create_box_resizer(box))


def time_boxes() -> None:
    for model in "furniture-voxels", "chair":
        bpy.ops.wm.read_homefile(use_empty=True)
        ops.add_box(model=model, category="sofa")
        ops.fill_box(model=model)
        time_action(f"Resizing a box of {model}", create_box_resizer(bpy.context.object))
    for _ in range(49):
        ops.add_box()
    bpy.ops.object.select_all(action="SELECT")
    time_action("Fill Box, 50 boxes", lambda _: ops.fill_box(), 1, False)


if __name__ == "__main__":
    studio.install_addon()
    print(f"bpy {bpy.app.version_string}, numpy {np.__version__}")
    for time_group in (
        time_start_up,
        time_editing,
        time_morphing,
        time_surfaces,
        time_meshes,
        time_boxes,
    ):
        time_group()
    print_result("Peak memory of the whole process", get_peak_megabytes(), "MB")
    studio.exit_process()
