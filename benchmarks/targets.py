"""Each operation that has a speed target, beside its target and a baseline of the same run."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import NamedTuple

from .session import (
    ADDON,
    Action,
    add_scene_evaluation,
    create_box_resizer,
    generate_in_empty_scene,
    key_next_shape,
    ops,
    select_only,
)

# isort: split
import bpy
import numpy as np

from scripts import studio

from .timing import Duration, time_call

# No setting was tuned on these models.
MODEL_NAMES = ("table", "car", "guitar")
BATCH_SEEDS = "200000-200999"
# The sides of the baseline's matrices, whose product takes 1 GFLOP.
BASELINE_SHAPE = (7630, 256)
# OpenBLAS's threads busy-wait for less than this after the baseline, and would slow the next row.
BLAS_IDLE_SECONDS = 0.3


class Case(NamedTuple):
    """An operation.

    Attributes:
        name: Its row in the table.
        target_ms: Its target on two cores, or None.
        prepare: Takes a model's name, sets up the scene, and returns the action to time.
        repeat_count: The number of timed calls for each model, after one that is not timed.
            With 0, there is one timed call, for the first model only.
    """

    name: str
    target_ms: float | None
    prepare: Callable[[str], Action]
    repeat_count: int


def prepare_baseline(_: str) -> Action:
    multiply = import_module(f"{ADDON}.core.common.blas").matmul_transposed
    rows = np.ones(BASELINE_SHAPE, np.float32)
    return lambda _: multiply(rows, rows[: BASELINE_SHAPE[1]])


def prepare_cloud(model_name: str) -> Action:
    return import_module(f"{ADDON}.core").load_model(model_name).generate


def prepare_generation(model_name: str) -> Action:
    generate_in_empty_scene(model=model_name)
    return lambda seed: ops.generate(model=model_name, seed=seed, surface=True)


def prepare_resampling(model_name: str, has_mesh: bool = False) -> Action:
    generate_in_empty_scene(model=model_name, surface=has_mesh)
    ops.select_part(
        part=next(iter(import_module(f"{ADDON}.core").load_model(model_name).file.parts))
    )
    return lambda seed: ops.resample_part(seed=seed)


def prepare_matching(model_name: str) -> Action:
    generate_in_empty_scene(model=model_name, seed=200_000, count=4, surface=True)
    meshes = bpy.context.selected_objects
    for obj in meshes:
        select_only(obj)
        ops.detach_surface()

    def match_next_mesh(_: int) -> None:
        select_only(meshes.pop())
        ops.match_object(model=model_name)

    return match_next_mesh


def prepare_following(model_name: str) -> Action:
    obj = generate_in_empty_scene(model=model_name)
    index = max(obj.data.vertices, key=lambda vertex: vertex.co.z).index
    step = 0.07 * obj.dimensions.length

    def move_top_vertex(number: int) -> None:
        obj.data.vertices[index].co.y += step * (-1) ** number
        ops.follow_edits()

    return move_top_vertex


def prepare_morph(model_name: str, first_seed: int = 300_000) -> Action:
    generate_in_empty_scene(model=model_name, seed=first_seed, count=99)
    return lambda _: ops.morph_between()


def prepare_next_key(model_name: str) -> Action:
    prepare_morph(model_name, 400_000)(0)
    bpy.context.scene.frame_set(10_000)
    return key_next_shape


def prepare_box_drag(_: str) -> Action:
    box = generate_in_empty_scene(model="furniture-voxels", category="sofa", surface=True)
    return create_box_resizer(box, is_dragged=True)


def prepare_batch(model_name: str, options: str) -> Action:
    def run_batch(_: int) -> None:
        # The command needs the packages that Blender installed with the add-on.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with tempfile.TemporaryDirectory() as directory:
            command = [sys.executable, "-m", "trainer", "generate", "--out", directory]
            command += ["--model", model_name, "--seeds", BATCH_SEEDS, *options.split()]
            subprocess.run(command, env=environment, check=True, capture_output=True)

    return run_batch


BASELINE = Case("Baseline: a float32 product of 1 GFLOP", None, prepare_baseline, 7)
CASES = (
    Case("One cloud", 3, prepare_cloud, 15),
    Case("Generate to a finished mesh", 60, prepare_generation, 10),
    Case("Resample Part: points", 33, prepare_resampling, 7),
    Case("Resample Part: with its mesh", 100, partial(prepare_resampling, has_mesh=True), 7),
    Case("Dragging a box with its mesh", None, prepare_box_drag, 5),
    Case("Match Object", 500, prepare_matching, 2),
    Case("Follow Edits", 60, prepare_following, 5),
    Case("Adding the 100th key", 150, prepare_next_key, 0),
    Case("Morph Between 99 shapes", 5000, prepare_morph, 0),
    Case("1,000 clouds to PLY", 3000, partial(prepare_batch, options="--format ply"), 0),
    Case(
        "1,000 finished meshes to GLB",
        40_000,
        partial(prepare_batch, options="--surface --format glb"),
        0,
    ),
)


def measure_case(case: Case, model_names: Sequence[str]) -> Duration:
    """Return the median duration of `case` over `model_names`."""
    durations = []
    for model_name in model_names if case.repeat_count else model_names[:1]:
        action = add_scene_evaluation(case.prepare(model_name))
        calls = [time_call(action) for _ in range(case.repeat_count + 1)]
        durations += calls[1:] or calls
    return Duration(*np.median(durations, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="a word of each row to run; by default all rows")
    parser.add_argument("--models", nargs="+", default=MODEL_NAMES)
    arguments = parser.parse_args()
    studio.install_addon()
    print(f"bpy {bpy.app.version_string}, numpy {np.__version__}: {', '.join(arguments.models)}")
    print("| Work | Target (ms) | Elapsed (ms) | CPU (ms) | Baseline (ms) | Ratio to baseline |")
    print("|---" * 6 + "|")
    for case in CASES:
        if any(word in case.name for word in arguments.rows or [""]):
            # The baseline is measured again for each row, since the host's load changes.
            baseline_ms = measure_case(BASELINE, arguments.models[:1]).elapsed_ms
            time.sleep(BLAS_IDLE_SECONDS)
            elapsed_ms, cpu_ms = measure_case(case, arguments.models)
            figures = elapsed_ms, cpu_ms, baseline_ms, elapsed_ms / baseline_ms
            cells = " | ".join(f"{figure:,.1f}" for figure in figures)
            print(f"| {case.name} | {case.target_ms or ''} | {cells} |", flush=True)
    studio.exit_process()


if __name__ == "__main__":
    main()
