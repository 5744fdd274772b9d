import os

import bpy
import numpy as np
import pytest
from addon_helpers import (
    ADDON_PACKAGE,
    activate_objects,
    compute_bounds_diagonal,
    compute_recipe_points,
    generate_shape,
    get_evaluated_points,
    import_addon_module,
    run_operator,
    select_back,
    select_legs,
    select_vertices,
    set_mode,
    wait_until,
)

TRAINER_PYTHON = os.environ.get("SPGAN_TRAINER_PYTHON", "")
requires_trainer = pytest.mark.skipif(not TRAINER_PYTHON, reason="SPGAN_TRAINER_PYTHON is not set")


def get_world_vertices(obj):
    return import_addon_module("scene.adapters.mesh_conversion").read_world_geometry([obj]).vertices


@pytest.fixture
def preferences():
    addon_preferences = bpy.context.preferences.addons[ADDON_PACKAGE].preferences
    addon_preferences.python = TRAINER_PYTHON
    yield addon_preferences
    addon_preferences.device = "CPU"
    addon_preferences.python = ""


def test_a_match_has_the_location_rotation_and_size_of_a_mesh():
    generate_shape(4321)
    mesh = run_operator("make_surface", method="RECONSTRUCT")
    mesh.vertex_groups.clear()
    mesh.location = (5, -3, 1)
    mesh.rotation_euler.z = 2.0
    mesh.scale = (3, 3, 3)
    shape = run_operator("match_object", model="chair", name_parts=True)
    actual = get_world_vertices(shape)
    expected = get_world_vertices(mesh)
    nearest = import_addon_module("core.geometry.point_cloud").find_nearest_indices
    assert np.linalg.norm(
        actual - expected[nearest(expected, actual)], axis=1
    ).mean() < 0.015 * compute_bounds_diagonal(expected)
    assert shape.rotation_euler.z == pytest.approx(2.0, abs=0.1)
    assert set(mesh.vertex_groups.keys()) == set(
        import_addon_module("core").load_model("chair").file.parts
    )
    select_legs(shape)
    run_operator("resample_part", seed=1)


def test_a_blockout_of_cubes_is_one_target():
    boxes = [((0, 0, 0.45), (0.5, 0.5, 0.06)), ((0, 0.23, 0.75), (0.5, 0.05, 0.55))]
    boxes += [((x, y, 0.21), (0.05, 0.05, 0.42)) for x in (-0.22, 0.22) for y in (-0.22, 0.22)]
    activate_objects(
        *[
            run_operator("mesh.primitive_cube_add", size=1, location=location, scale=dimensions)
            for location, dimensions in boxes
        ]
    )
    assert np.ptp(
        get_world_vertices(run_operator("match_object", model="chair")), axis=0
    ) == pytest.approx([0.5, 0.5, 1.02], abs=0.09)


def test_the_shape_follows_moved_vertices_and_keeps_pinned_ones_fixed():
    obj = generate_shape(2)
    set_mode("EDIT")
    before = get_evaluated_points(obj)
    legs = select_legs(obj)
    run_operator("pin")
    top = select_vertices(obj, before[:, 2] > np.sort(before[:, 2])[-9])
    translation = np.float32([0, 0.06, 0.08]) * compute_bounds_diagonal(before)
    run_operator("transform.translate", value=translation)
    run_operator("follow_edits")
    after = get_evaluated_points(obj)
    assert np.allclose(after, compute_recipe_points(obj), atol=1e-5)
    assert np.median(
        np.linalg.norm(after - before - translation, axis=1)[top]
    ) < 0.02 * compute_bounds_diagonal(before)
    assert np.median(np.linalg.norm(after - before, axis=1)[legs]) < 0.01 * compute_bounds_diagonal(
        before
    )
    assert np.median(
        np.linalg.norm(after - before, axis=1)[select_back(obj)]
    ) > 0.02 * compute_bounds_diagonal(before)
    with pytest.raises(RuntimeError, match="No vertex has been moved"):
        run_operator("follow_edits")


def test_sliders_are_independent_and_layer_sliders_move_only_their_part():
    obj = generate_shape(2)
    settings = obj.data.spgan
    start = get_evaluated_points(obj)
    first = settings.slider_0
    second = settings.slider_1
    settings.slider_0 = first + 1
    assert (settings.slider_0, settings.slider_1) == pytest.approx((first + 1, second), abs=1e-3)
    assert np.abs(get_evaluated_points(obj) - start).max() > 0.02
    settings.slider_0 = first
    assert np.allclose(get_evaluated_points(obj), start, atol=1e-3)
    start = get_evaluated_points(obj)
    back = select_back(obj)
    run_operator("add_layer")
    assert np.allclose(get_evaluated_points(obj), start, atol=1e-5)
    settings.layers[0].slider_0 += 1
    assert (
        np.array_equal(get_evaluated_points(obj)[~back], start[~back])
        and np.abs(get_evaluated_points(obj) - start).max() > 0.01
    )


@requires_trainer
def test_the_worker_matches_the_cpu_and_falls_back_to_it_when_killed(preferences, caplog):
    assert bpy.ops.spgan.test_python() == {"FINISHED"}
    device = import_addon_module("ui.base.state").get_ui_state().device
    model = import_addon_module("scene.shapes.point_shape").PointShape(generate_shape(1)).model
    expected = model.generate(901)
    preferences.device = "TORCH_CPU"
    assert np.allclose(model.generate(901), expected, atol=1e-4)
    device.worker.process.kill()
    assert np.array_equal(model.generate(901), expected)
    assert "The CPU takes over" in caplog.text


@requires_trainer
def test_a_collection_trains_into_a_listed_model(preferences):
    settings = bpy.context.scene.spgan_training
    collection = bpy.data.collections.new("Mine")
    for i in range(4):
        cone = run_operator("mesh.primitive_cone_add", radius2=0.2 * i)
        cone.scale.z = 3
        collection.objects.link(cone)
    settings.collection = collection
    settings.model_name = "Kegel ä"
    settings.minutes = 0.05
    settings.start = "chair"
    bpy.ops.spgan.train()
    process = import_addon_module("ui.base.state").get_ui_state().training_process
    wait_until(lambda: not process.is_running)
    assert "is ready" in process.format_result_message()
    assert import_addon_module("core").load_model(process.model_path).file.metres_per_unit > 3
    generate_shape(model="Kegel ä")
    with pytest.raises(RuntimeError, match="already"):
        bpy.ops.spgan.train()
