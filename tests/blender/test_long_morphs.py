"""Keying computes only the changed segments, and the drivers of a long morph stay correct."""

from unittest import mock

import bpy
import numpy as np
import pytest
from addon_helpers import (
    compute_recipe_points,
    disable_addon_temporarily,
    import_addon_module,
    run_operator,
    save_and_reload,
    select_legs,
    set_mode,
)
from mathutils import Matrix
from test_morphing import compute_relative_error, create_keyed_shape, get_points_at_frame


@pytest.fixture(autouse=True)
def index_most_targets(monkeypatch):
    module = import_addon_module("scene.shapes.driver_paths")
    monkeypatch.setattr(module, "FIRST_INDEXED_TARGET", 2)


def key_seed(frame, seed):
    """Key `seed` on the active object, and return the number of computed segments."""
    bpy.context.scene.frame_set(frame)
    bpy.context.object.spgan.seed = seed
    module = import_addon_module("core.animation.morph_targets")
    with mock.patch.object(module, "compute_knots", wraps=module.compute_knots) as compute_knots:
        run_operator("key_shape")
    return sum(len(call.args[1]) for call in compute_knots.call_args_list)


def record_playback():
    return np.array([get_points_at_frame(frame) for frame in range(1, 90, 4)])


def assert_equal_to_full_rebuild():
    actual = record_playback()
    del bpy.context.object.data.shape_keys["spgan_segments"]
    bpy.context.scene.frame_set(21)
    run_operator("key_shape")
    np.testing.assert_allclose(actual, record_playback(), atol=1e-3)


def count_index_paths(obj):
    drivers = obj.data.shape_keys.animation_data.drivers
    return sum('"' not in curve.data_path for curve in drivers)


def test_a_key_computes_only_its_adjacent_segments_after_reloading(tmp_path):
    create_keyed_shape([1, 2, 3, 4])
    save_and_reload(tmp_path / "keyed.blend")
    assert key_seed(81, 5) == 1
    set_mode("EDIT")
    assert key_seed(31, 6) == 2
    set_mode("OBJECT")
    get_points_at_frame(1)
    run_operator("delete_key")
    assert_equal_to_full_rebuild()


def test_stored_segments_follow_layers_and_dimensions():
    obj = create_keyed_shape([1, 2, 1, 2])
    select_legs(obj)
    run_operator("resample_part", seed=3)
    run_operator("key_shape")
    assert_equal_to_full_rebuild()
    get_points_at_frame(81)
    run_operator("set_dimensions", height=1.5)
    run_operator("key_shape")
    key_seed(1, 4)
    assert_equal_to_full_rebuild()


def test_stored_segments_follow_an_applied_transform_and_a_deleted_shape_key():
    obj = create_keyed_shape([1, 2])
    obj.data.transform(Matrix.Scale(2, 4), shape_keys=True)
    key_seed(41, 3)
    obj.shape_key_remove(obj.data.shape_keys.key_blocks[4])
    assert key_seed(61, 4) == 2
    for frame in 7, 15, 33, 55:
        points = get_points_at_frame(frame)
        assert compute_relative_error(points, 2 * compute_recipe_points(obj)) < 0.015


def test_index_paths_play_without_the_addon(tmp_path):
    assert count_index_paths(create_keyed_shape([1, 2]))
    expected = record_playback()
    with disable_addon_temporarily():
        save_and_reload(tmp_path / "keyed.blend")
        np.testing.assert_allclose(record_playback(), expected, atol=1e-6)


def test_moving_a_users_shape_key_to_the_top_keeps_its_value_and_the_morph():
    obj = create_keyed_shape([1, 2])
    expected = record_playback()
    run_operator("object.shape_key_add", from_mix=False)
    block = obj.active_shape_key
    block.name = "Lift"
    block.value = 0.25
    run_operator("object.shape_key_move", type="TOP")
    assert obj.data.shape_keys.key_blocks[1].name == "Lift"
    np.testing.assert_allclose(record_playback(), expected, atol=1e-6)
    key_seed(41, 3)
    assert block.value == 0.25 and not count_index_paths(obj)


def test_a_stored_path_follows_the_generator_after_an_inserted_key():
    obj = create_keyed_shape([1, 2, 3])
    key_seed(11, 4)
    shape = import_addon_module("scene.shapes.point_shape").PointShape(obj)
    paths = import_addon_module("scene.shapes.stored_paths").StoredPaths(shape)
    model = shape.model
    path = paths.read_path(1, model.generate_grounded_points(model.latent(4)), 5)
    for fraction, positions in zip(np.linspace(0, 1, 5).tolist(), path, strict=True):
        latent = (1 - fraction) * model.latent(4) + fraction * model.latent(2)
        assert compute_relative_error(positions, model.generate_grounded_points(latent)) < 0.01
