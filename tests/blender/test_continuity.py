"""A small change of one setting changes the shape a little, and keeps the user's edits."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    add_filled_box,
    generate_shape,
    get_evaluated_points,
    get_recipe,
    get_world_points,
    key_seeds,
    run_operator,
    save_and_reload,
    select_legs,
    select_named_part,
)


def move_slider(obj):
    obj.data.spgan.slider_0 += 2.5
    return obj


def follow_moved_vertices(obj):
    for index in get_evaluated_points(obj)[:, 2].argsort()[-8:]:
        obj.data.vertices[index].co.z += 0.1
    return run_operator("follow_edits")


def match_shape(obj):
    return run_operator("match_object")


@pytest.mark.parametrize("edit", [move_slider, follow_moved_vertices, match_shape])
def test_variety_is_continuous_and_reversible_after_an_edit(edit):
    obj = edit(generate_shape(77))
    expected = get_evaluated_points(obj)
    obj.spgan.variety = 0.99
    assert 0 < np.abs(get_evaluated_points(obj) - expected).max() < 0.03
    obj.spgan.variety = 0
    obj.spgan.variety = 1
    assert np.allclose(get_evaluated_points(obj), expected, atol=1e-3)


def test_setting_the_same_seed_keeps_the_sliders():
    obj = move_slider(generate_shape(3))
    expected = get_evaluated_points(obj)
    obj.spgan.seed = 3
    assert np.array_equal(get_evaluated_points(obj), expected)


def test_strength_is_continuous_and_keeps_the_layers_sliders():
    obj = generate_shape(3)
    select_named_part(obj, "legs")
    run_operator("resample_part", seed=4)
    row = obj.data.spgan.layers[0]
    row.slider_0 += 0.5
    expected_slider = row.slider_0
    row.strength = 0.99
    assert row.slider_0 == pytest.approx(expected_slider, abs=0.05)
    previous = get_evaluated_points(obj)
    row.strength = 0.98
    # The graft selects its donor points again, which moves a few points along the part.
    distances = np.linalg.norm(get_evaluated_points(obj) - previous, axis=1)
    assert np.percentile(distances, 98) < 0.05


def test_strength_does_not_replace_a_part_that_was_taken():
    donor = generate_shape(2)
    obj = generate_shape(1)
    select_legs(obj)
    run_operator("take_part", source=donor.name)
    expected = get_evaluated_points(obj)
    obj.data.spgan.layers[0].strength = 0.99
    assert np.array_equal(get_evaluated_points(obj), expected)


def test_resizing_a_box_keeps_the_edits_of_its_fill():
    box, fill = add_filled_box("chair")
    move_slider(fill)
    expected = get_world_points(fill)
    expected_slider = fill.data.spgan.slider_0
    box.scale.x *= 1.03
    assert np.abs(get_world_points(fill) - expected).max() < 0.05
    assert fill.data.spgan.slider_0 == pytest.approx(expected_slider, abs=0.3)
    box.scale.x /= 1.03
    assert np.allclose(get_world_points(fill), expected, atol=1e-3)


def test_a_layer_on_a_named_part_follows_that_part_to_a_new_seed():
    expected_legs = select_named_part(generate_shape(20), "legs")
    obj = generate_shape(0)
    select_named_part(obj, "legs")
    run_operator("resample_part", seed=50)
    expected = get_evaluated_points(obj)
    obj.spgan.seed = 20
    assert np.array_equal(get_recipe(obj).layers[0].weights > 0, expected_legs)
    obj.spgan.seed = 0
    assert np.allclose(get_evaluated_points(obj), expected, atol=1e-5)


def create_shape(model):
    return generate_shape(1) if model == "chair" else add_filled_box(model)[1]


@pytest.mark.parametrize("model", ["chair", "furniture-voxels"])
def test_an_unkeyed_edit_stays_at_its_frame_through_save_and_export(model, tmp_path):
    obj = create_shape(model)
    name = obj.name
    key_seeds(obj, {1: 1, 6: 2})
    bpy.context.scene.frame_end = 6
    bpy.context.scene.frame_set(4)
    played = get_evaluated_points(obj)
    bpy.context.scene.frame_set(3)
    obj.spgan.seed = 9
    edited = get_evaluated_points(obj)
    run_operator("export_animation", filepath=str(tmp_path / "morph"), format="PLY")
    assert np.allclose(get_evaluated_points(obj), edited, atol=1e-6)
    save_and_reload(tmp_path / "unkeyed.blend")
    obj = bpy.data.objects[name]
    assert obj.spgan.seed == 9
    for frame, expected in (4, played), (3, edited):
        bpy.context.scene.frame_set(frame)
        assert np.allclose(get_evaluated_points(obj), expected, atol=1e-6)


@pytest.mark.parametrize("model", ["chair", "furniture-voxels"])
def test_an_edit_at_another_frame_keys_the_earlier_one(model):
    obj = create_shape(model)
    key_seeds(obj, {1: 1, 20: 2})
    for frame, seed in (5, 7), (15, 8):
        bpy.context.scene.frame_set(frame)
        obj.spgan.seed = seed
    for frame, seed in (1, 1), (5, 7), (15, 8), (20, 2):
        bpy.context.scene.frame_set(frame)
        assert obj.spgan.seed == seed


def test_an_unkeyed_layer_survives_keying_another_frame():
    obj = generate_shape(1)
    key_seeds(obj, {1: 1, 20: 1})
    bpy.context.scene.frame_set(10)
    select_legs(obj)
    run_operator("resample_part", seed=4)
    expected = get_evaluated_points(obj)
    bpy.context.scene.frame_set(30)
    assert obj.data.spgan.layers[0].influence == 0
    run_operator("key_shape")
    bpy.context.scene.frame_set(10)
    assert np.allclose(get_evaluated_points(obj), expected, atol=1e-5)
