"""The operator reference, registration, timers, and operators that no other file covers."""

import os
import re
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from addon_helpers import (
    ADDON_PACKAGE,
    compute_recipe_points,
    generate_shape,
    get_evaluated_points,
    import_addon_module,
    key_seeds,
    run_operator,
    select_legs,
    select_vertices,
    set_mode,
    wait_until,
)

REFERENCE_PATH = Path(__file__).parents[2] / "docs" / "operators.md"
TRAINER_PYTHON = os.environ.get("SPGAN_TRAINER_PYTHON", "")
ENABLE_SCRIPT = f"""
import bpy, os, sys
bpy.ops.preferences.addon_enable(module="{ADDON_PACKAGE}")
print("Enabled:", hasattr(bpy.types.Scene, "spgan"), "scipy:", "scipy" in sys.modules, flush=True)
os._exit(0)
"""


def test_the_reference_lists_exactly_the_registered_operators_and_parameters():
    rows = re.findall(r"(?m)^\| `(\w+)` \|([^|]*)\|", REFERENCE_PATH.read_text("utf-8"))
    documented = [(name, set(re.findall(r"`(\w+)[=`]", cell))) for name, cell in rows]
    registered = []
    for name in sorted(dir(bpy.ops.spgan)):
        properties = getattr(bpy.ops.spgan, name).get_rna_type().properties
        visible_names = {entry.identifier for entry in properties if not entry.is_hidden}
        registered.append((name, visible_names - {"rna_type"}))
    assert sorted(documented) == registered


def test_enabling_the_addon_does_not_import_scipy():
    command = [sys.executable, "-c", ENABLE_SCRIPT]
    output = subprocess.check_output(command, encoding="utf-8", timeout=120)
    assert "Enabled: True scipy: False" in output


@pytest.mark.parametrize("target", ["SCENE", "SHAPE", "LAYER"])
def test_random_seed_changes_only_its_target(target):
    # The operator samples below this value, so every result differs from it.
    initial_seed = import_addon_module("ui.operators.generate").RANDOM_SEED_LIMIT
    obj = generate_shape(initial_seed)
    select_legs(obj)
    run_operator("resample_part", seed=initial_seed)
    bpy.context.scene.spgan.seed = initial_seed
    run_operator("random_seed", target=target)
    owners = {
        "SCENE": bpy.context.scene.spgan,
        "SHAPE": obj.spgan,
        "LAYER": obj.data.spgan.layers[0],
    }
    assert [name for name, owner in owners.items() if owner.seed != initial_seed] == [target]
    assert np.allclose(get_evaluated_points(obj), compute_recipe_points(obj), atol=1e-5)


def test_random_seed_requires_a_shape_and_a_layer():
    with pytest.raises(RuntimeError, match="Select an SP-GAN shape"):
        run_operator("random_seed", target="SHAPE")
    generate_shape()
    with pytest.raises(RuntimeError, match="Choose a layer"):
        run_operator("random_seed", target="LAYER")


def test_loop_repeats_the_animation():
    obj = generate_shape(1)
    key_seeds(obj, {1: 1, 11: 2})
    run_operator("loop", frames=5)
    points_by_frame = {}
    for frame in 1, 11, 16, 26:
        bpy.context.scene.frame_set(frame)
        points_by_frame[frame] = get_evaluated_points(obj)
    assert np.allclose(points_by_frame[16], points_by_frame[1], atol=1e-4)
    assert np.allclose(points_by_frame[26], points_by_frame[11], atol=1e-4)
    assert not np.allclose(points_by_frame[11], points_by_frame[1], atol=1e-2)


def test_the_live_timer_follows_moved_vertices_as_one_undo_step():
    obj = generate_shape(2)
    set_mode("EDIT")
    initial_points = get_evaluated_points(obj)
    timer_callback = import_addon_module("ui.hooks.live_edit").follow_edits_after_transform
    assert timer_callback() is None
    assert np.array_equal(get_evaluated_points(obj), initial_points)
    handle_mask = select_vertices(obj, initial_points[:, 2] > np.sort(initial_points[:, 2])[-9])
    run_operator("transform.translate", value=(0, 0.06, 0.08))
    moved_points = get_evaluated_points(obj)
    assert timer_callback() is None
    assert np.allclose(get_evaluated_points(obj), compute_recipe_points(obj), atol=1e-5)
    assert not np.allclose(
        get_evaluated_points(obj)[~handle_mask], initial_points[~handle_mask], atol=1e-3
    )
    bpy.ops.ed.undo()
    assert np.allclose(get_evaluated_points(bpy.context.object), moved_points, atol=1e-6)


@pytest.mark.skipif(not TRAINER_PYTHON, reason="SPGAN_TRAINER_PYTHON is not set")
def test_cancel_training_stops_the_process_and_its_timer():
    assert not bpy.ops.spgan.cancel_training.poll()
    settings = bpy.context.scene.spgan_training
    settings.collection = bpy.data.collections.new("Cones")
    for _ in range(import_addon_module("scene.export.training_set").MIN_SHAPE_COUNT):
        settings.collection.objects.link(run_operator("mesh.primitive_cone_add"))
    settings.model_name = "cancelled"
    preferences = bpy.context.preferences.addons[ADDON_PACKAGE].preferences
    preferences.python = TRAINER_PYTHON
    try:
        run_operator("train")
        assert not bpy.ops.spgan.train.poll()
        run_operator("cancel_training")
    finally:
        preferences.python = ""
    wait_until(lambda: import_addon_module("ui.hooks.training_monitor").poll_training() is None)
    assert (
        "Cancelled"
        in import_addon_module("ui.base.state")
        .get_ui_state()
        .training_process.format_result_message()
    )
