"""Meshed morphs in bpy: their fit to the played points, their area, and their speed."""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from .timing import measure_milliseconds, print_result

os.environ["BLENDER_USER_RESOURCES"] = tempfile.mkdtemp()

import bpy
import numpy as np

from scripts import studio

# No setting was tuned on these seeds.
FIRST_SEED = 200_000
MODEL_NAMES = "chair", "table", "lamp", "sofa", "car", "airplane"
FRAMES_PER_KEY = 10
# The timings between two keys at which the mesh is measured.
TIMINGS = 0.1, 0.3, 0.5, 0.7, 0.9
PLAYED_MORPH_COUNT = 20
ops = bpy.ops.spgan


def key_seed(obj: Any, index: int) -> None:
    """Make the seed `FIRST_SEED` + `index` the key `index` of the active object `obj`."""
    bpy.context.scene.frame_set(1 + index * FRAMES_PER_KEY)
    obj.spgan.seed = FIRST_SEED + index
    ops.key_shape()


def create_morph(model: str, key_count: int) -> tuple[Any, Any]:
    """Return the keyed points and their surface, in an otherwise empty scene."""
    bpy.ops.wm.read_homefile(use_empty=True)
    ops.generate(model=model, seed=FIRST_SEED)
    shape = bpy.context.object
    for index in range(key_count):
        key_seed(shape, index)
    ops.make_surface()
    return shape, bpy.context.object


def measure_surface(surface: Any, shape: Any) -> tuple[float, float]:
    """Return the F-score of the evaluated `surface` to the points of `shape`, and its area."""
    from spgan_addon.core.geometry.shading import compute_area_vectors
    from spgan_addon.scene.adapters.asset_conversion import read_asset_mesh
    from spgan_addon.scene.adapters.mesh_conversion import read_world_geometry

    from .assembly import compute_f_score

    evaluated = surface.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh = read_asset_mesh(evaluated.data, ("",), "")
    area = np.linalg.norm(compute_area_vectors(mesh.vertices, mesh.faces), axis=1).sum()
    return compute_f_score(mesh, read_world_geometry([shape]).vertices), float(area)


def measure_model(model: str, key_count: int) -> dict[str, list[float]]:
    """Return the values of each measure, for one morph of `model`."""
    from spgan_addon.scene.adapters.compatibility import get_action_curves

    shape, surface = create_morph(model, key_count)
    for curve in get_action_curves(shape.data.shape_keys):
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"
    scene = bpy.context.scene
    values = defaultdict(list)
    key_areas = []
    for index in range(key_count):
        scene.frame_set(1 + index * FRAMES_PER_KEY)
        f_score, area = measure_surface(surface, shape)
        ops.generate(model=model, seed=FIRST_SEED + index, surface=True)
        direct_area = measure_surface(bpy.context.object, shape)[1]
        values["F-score at keys"].append(f_score)
        values["Area error at keys, %"].append(100 * abs(area / direct_area - 1))
        key_areas.append(area)
    for index in range(key_count - 1):
        results = []
        for timing in TIMINGS:
            scene.frame_set(1 + round((index + timing) * FRAMES_PER_KEY))
            results.append(measure_surface(surface, shape))
        f_scores, areas = zip(*results, strict=True)
        values["F-score between keys"] += f_scores
        values["F-score halfway"].append(f_scores[len(TIMINGS) // 2])
        values["Peak area over the larger key's"].append(
            max(areas) / max(key_areas[index : index + 2])
        )
    return values


def print_quality(model_names: list[str], key_count: int) -> None:
    """Print the median of each measure, by model and over all of them."""
    rows = {model: measure_model(model, key_count) for model in model_names}
    measures = list(rows[model_names[0]])
    rows["all"] = {m: [value for row in rows.values() for value in row[m]] for m in measures}
    print("| Model |", " | ".join(measures), "|")
    for model, row in rows.items():
        print(f"| {model} |", " | ".join(f"{np.median(row[m]):.3f}" for m in measures), "|")


def measure_frame_rate() -> float:
    """Return the rate at which Blender evaluates the first frames, without drawing them."""
    bpy.context.view_layer.update()
    frames = [*range(1, 2 * FRAMES_PER_KEY)] * 2
    start_time = time.perf_counter()
    for frame in frames:
        bpy.context.scene.frame_set(frame)
    return len(frames) / (time.perf_counter() - start_time)


def time_new_key(index: int) -> float:
    """Return the milliseconds of a new seed and Key Shape on the active mesh."""
    return measure_milliseconds(lambda _: key_seed(bpy.context.object, index), 1, warm_up=False)


def time_short_morphs() -> float:
    """Print the playback rate of many morphs of three keys. Return the time of a third key."""
    create_morph("chair", 2)
    ops.make_surface(embed=True)
    duration = time_new_key(2)
    print_result("A new seed and Key Shape on a mesh: key 3", duration)
    for _ in range(PLAYED_MORPH_COUNT - 1):
        bpy.ops.object.duplicate()
    print_result(f"Playing {PLAYED_MORPH_COUNT} meshed morphs", measure_frame_rate(), "frames/s")
    return duration


def time_long_morph(key_count: int, baseline: float) -> None:
    """Print the cost of a morph of `key_count` keys. `baseline` is the time of a third key."""
    bpy.ops.wm.read_homefile(use_empty=True)
    ops.generate(model="chair", seed=2 * FIRST_SEED, count=key_count)
    shapes = bpy.context.scene.objects[:]
    ops.morph_between(frames=FRAMES_PER_KEY)
    bpy.data.batch_remove(shapes)
    duration = measure_milliseconds(lambda _: ops.make_surface(embed=True), 1, warm_up=False)
    print_result(f"Meshing a morph of {key_count} keys, per key", duration / key_count)
    name = f"A new seed and Key Shape on a mesh: key {key_count + 1}"
    print_result(name, time_new_key(key_count), baseline=baseline)
    print_result("Playing that morph", measure_frame_rate(), "frames/s")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "morph.blend")
        bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
        print_result("Its uncompressed file, per key", path.stat().st_size / 1e6 / key_count, "MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", default=MODEL_NAMES)
    parser.add_argument("--seeds", type=int, default=5, choices=range(2, 9), help="keys per model")
    parser.add_argument("--keys", type=int, default=27, help="keys of the long morph; 0 skips it")
    arguments = parser.parse_args()
    studio.install_addon()
    if arguments.models:
        print_quality(list(arguments.models), arguments.seeds)
    baseline = time_short_morphs()
    if arguments.keys:
        time_long_morph(arguments.keys, baseline)
    studio.exit_process()


if __name__ == "__main__":
    main()
