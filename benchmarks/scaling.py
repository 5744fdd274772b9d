"""Time and memory at a usual size and at ten times that size. A ratio of 10 is linear growth."""

import argparse
import statistics
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from . import session
from .session import ADDON, Action, ops
from .timing import time_call

# isort: split
import bpy
import numpy as np

from scripts import studio

MODEL_NAME = "table"
# The name and the value of each figure at one size.
Figures = Iterator[tuple[str, float]]


def read_resident_megabytes() -> float:
    """Return the resident memory of this process, under Linux."""
    status = Path("/proc/self/status").read_text("utf-8")
    return int(status.split("VmRSS:")[1].split()[0]) / 1024


def measure_cpu_milliseconds(action: Action, repeat_count: int = 5) -> float:
    """Return the median CPU time of `action` and of the scene's evaluation."""
    durations = (time_call(session.add_scene_evaluation(action)) for _ in range(repeat_count))
    return statistics.median(duration.cpu_ms for duration in durations)


def measure_creation(name: str, action: Action) -> Figures:
    """Yield the CPU time of one call of `action`, and the memory that it adds."""
    megabytes = read_resident_megabytes()
    yield f"{name} (ms)", measure_cpu_milliseconds(action, 1)
    yield f"{name} (MB)", read_resident_megabytes() - megabytes


def measure_handler_milliseconds(action: Action, repeat_count: int = 5) -> float:
    """Return the mean CPU time of the add-on's update handler for each call of `action`."""
    handlers = bpy.app.handlers.depsgraph_update_post
    (index,) = (index for index, item in enumerate(handlers) if item.__module__.startswith(ADDON))
    handler = handlers[index]
    durations = []
    handlers[index] = lambda *arguments: durations.append(time_call(lambda _: handler(*arguments)))
    measure_cpu_milliseconds(action, repeat_count)
    handlers[index] = handler
    return sum(duration.cpu_ms for duration in durations) / repeat_count


def measure_shapes(count: int) -> Figures:
    session.generate_in_empty_scene(model=MODEL_NAME, surface=True)
    yield from measure_creation(
        "Generate all",
        lambda seed: ops.generate(model=MODEL_NAME, seed=1000 * seed, count=count, surface=True),
    )
    obj = bpy.context.object
    session.select_only(obj)
    yield (
        "A new seed for one (ms)",
        measure_cpu_milliseconds(lambda n: setattr(obj.spgan, "seed", n)),
    )
    material = obj.material_slots[0].material
    actions: dict[str, Action] = {
        "an idle scene": lambda _: None,
        "a frame change": bpy.context.scene.frame_set,
        "moving one": lambda number: setattr(obj.location, "x", number % 7),
        "changing their material": lambda number: setattr(material, "roughness", number % 7 / 7),
        "adding another object": lambda _: bpy.ops.object.empty_add(),
        "moving that": lambda number: setattr(bpy.context.object.location, "x", number % 7),
    }
    for name, action in actions.items():
        yield f"Handler: {name} (ms)", measure_handler_milliseconds(action)


def measure_boxes(count: int) -> Figures:
    session.generate_in_empty_scene(model="furniture-voxels", surface=True)
    bpy.ops.object.select_all(action="DESELECT")
    boxes = []
    for index in range(count):
        ops.add_box(model="furniture-voxels", category=("sofa", "table", "chair")[index % 3])
        boxes.append(bpy.context.object)
    for box in boxes:
        box.select_set(True)
    yield from measure_creation(
        "Fill all", lambda seed: ops.fill_box(seed=1000 * seed, surface=True)
    )
    session.select_only(boxes[0])
    yield "Dragging one (ms)", measure_cpu_milliseconds(session.create_box_resizer(boxes[0], True))


def measure_library(count: int) -> Figures:
    """Time assembly from the bundled library, with its sources repeated up to `count`."""
    core = import_module(f"{ADDON}.core")
    lookup = import_module(f"{ADDON}.core.assembly.lookup")
    assemble = import_module(f"{ADDON}.core.assembly.point_assembly").assemble_point_shape
    new_recipe = import_module(f"{ADDON}.core.edits").new_recipe
    model = core.load_model(MODEL_NAME)
    bundled = lookup.load_library(lookup.find_library_path(MODEL_NAME, []))
    indices = np.arange(count) % len(bundled.records)
    blocks = [
        bundled.data[bundled.offsets[index] : bundled.offsets[index + 1]] for index in indices
    ]
    library = replace(
        bundled,
        records=tuple(bundled.records[index] for index in indices),
        bounds=bundled.bounds[indices],
        samples=bundled.samples[:, indices],
        offsets=np.cumsum([0, *map(len, blocks)]),
        data=np.concatenate(blocks),
    )

    def assemble_shape(seed: int) -> None:
        assemble(library, model, new_recipe(model, seed))

    yield from measure_creation("The first mesh", assemble_shape)
    yield "A further mesh (ms)", measure_cpu_milliseconds(assemble_shape, 9)


def measure_keys(count: int) -> Figures:
    session.generate_in_empty_scene(model=MODEL_NAME, seed=1000 * count, count=count - 1)
    yield from measure_creation("Morph Between", lambda _: ops.morph_between())
    scene = bpy.context.scene
    yield "A frame (ms)", measure_cpu_milliseconds(lambda number: scene.frame_set(number % 500))
    scene.frame_set(100 * count)
    yield "The last key (ms)", measure_cpu_milliseconds(session.key_next_shape, 1)


# By subject: its large size, and the function that measures a size.
SUBJECTS: dict[str, tuple[int, Callable[[int], Figures]]] = {
    "shapes": (500, measure_shapes),
    "boxes": (200, measure_boxes),
    "sources": (5000, measure_library),
    "keys": (1000, measure_keys),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", help=f"of {', '.join(SUBJECTS)}; by default all")
    parser.add_argument("--fraction", type=float, default=1, help="scales every size")
    arguments = parser.parse_args()
    studio.install_addon()
    print("| Size | Figure, in CPU time | A tenth | Full size | Ratio |\n" + "|---" * 5 + "|")
    for subject in arguments.subjects or SUBJECTS:
        full_count, measure_figures = SUBJECTS[subject]
        count = round(arguments.fraction * full_count)
        small_figures = dict(measure_figures(count // 10))
        for name, value in measure_figures(count):
            small = small_figures[name]
            ratio = f"{value / small:.1f}" if small > 0 else ""
            cells = f"{small:,.1f} | {value:,.1f} | {ratio}"
            print(f"| {count:,} {subject} | {name} | {cells} |", flush=True)
    studio.exit_process()


if __name__ == "__main__":
    main()
