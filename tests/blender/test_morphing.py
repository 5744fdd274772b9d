import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    compute_bounds_diagonal,
    compute_recipe_points,
    disable_addon_temporarily,
    generate_shape,
    get_evaluated_points,
    get_recipe,
    import_addon_module,
    run_operator,
    save_and_reload,
    select_back,
    select_legs,
    set_mode,
)


def get_points_at_frame(frame, obj=None):
    bpy.context.scene.frame_set(frame)
    return get_evaluated_points(obj or bpy.context.object)


def compute_relative_error(a, b):
    return np.percentile(np.linalg.norm(a - b, axis=1), 95) / compute_bounds_diagonal(b)


def generate_chair_points(seed):
    model = import_addon_module("core").load_model("chair")
    return model.generate_grounded_points(model.latent(seed))


def create_keyed_shape(seeds, frame_interval=20):
    obj = generate_shape(seeds[0])
    for i, seed in enumerate(seeds):
        get_points_at_frame(1 + i * frame_interval)
        obj.spgan.seed = seed
        run_operator("key_shape")
    return obj


def get_timing_curve(obj, name="Base"):
    curves = import_addon_module("scene.adapters.compatibility").get_action_curves(
        obj.data.shape_keys
    )
    return next(c for c in curves if c.data_path == f'["SP-GAN {name}"]')


def test_between_keys_the_shape_follows_the_latent_interpolation():
    obj = create_keyed_shape([1, 2, 3])
    model = import_addon_module("core").load_model("chair")
    for frame, seed in (1, 1), (21, 2), (41, 3):
        assert (
            compute_relative_error(get_points_at_frame(frame), generate_chair_points(seed)) < 1e-5
        )
        assert obj.spgan.seed == seed
    for frame in range(2, 21):
        t = get_timing_curve(obj).evaluate(frame)
        assert (
            compute_relative_error(
                get_points_at_frame(frame),
                model.generate_grounded_points((1 - t) * model.latent(1) + t * model.latent(2)),
            )
            < 0.01
        )
    assert (
        compute_relative_error(
            get_points_at_frame(11), (generate_chair_points(1) + generate_chair_points(2)) / 2
        )
        > 0.01
    )


def test_parts_with_overlapping_timings_play_without_the_addon(tmp_path):
    obj = create_keyed_shape([1, 2], frame_interval=49)
    for select_region, start, end in (select_legs, 1, 30), (select_back, 20, 60):
        get_points_at_frame(start)
        select_region(obj)
        run_operator("resample_part", seed=end)
        row = obj.data.spgan.layers[-1]
        row.influence = 0
        run_operator("key_layer")
        get_points_at_frame(end)
        row.influence = 1
        run_operator("key_layer")
    frames = np.random.default_rng(0).permutation(64).tolist()
    expected = {}
    for frame in frames:
        expected[frame] = get_points_at_frame(frame)
        assert compute_relative_error(expected[frame], compute_recipe_points(obj)) < 0.01
    assert [layer.influence for layer in get_recipe(obj).layers] != [0, 0]
    with disable_addon_temporarily():
        save_and_reload(tmp_path / "a.blend")
        assert all(
            c.driver.is_simple_expression for c in bpy.data.shape_keys[0].animation_data.drivers
        )
        for frame in reversed(frames):
            assert np.allclose(get_points_at_frame(frame), expected[frame], atol=1e-5)


def test_only_the_edited_part_morphs():
    obj = create_keyed_shape([1])
    get_points_at_frame(30)
    set_mode("EDIT")
    legs = select_legs(obj)
    run_operator("resample_part", seed=7)
    edited = get_evaluated_points(obj)
    run_operator("key_shape")
    assert np.allclose(get_evaluated_points(obj), edited, atol=1e-5)
    assert np.allclose(get_points_at_frame(1), generate_chair_points(1), atol=1e-5)
    assert np.allclose(get_points_at_frame(15)[~legs], generate_chair_points(1)[~legs], atol=1e-5)
    assert not np.allclose(get_points_at_frame(15)[legs], generate_chair_points(1)[legs], atol=1e-3)


def test_an_unkeyed_edit_can_be_discarded_and_auto_keying_keys_it():
    obj = create_keyed_shape([1, 2])
    keyed_points = get_points_at_frame(10)
    obj.spgan.seed = 5
    assert compute_relative_error(get_evaluated_points(obj), generate_chair_points(5)) < 0.01
    run_operator("discard_edit")
    assert np.allclose(get_evaluated_points(obj), keyed_points, atol=1e-6)
    get_points_at_frame(11)
    assert np.allclose(get_points_at_frame(10), keyed_points, atol=1e-6)
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    obj.spgan.seed = 5
    get_points_at_frame(11)
    assert compute_relative_error(get_points_at_frame(10), generate_chair_points(5)) < 1e-5


def test_keys_can_be_moved_replaced_inserted_and_deleted():
    obj = create_keyed_shape([1, 2, 3])
    get_timing_curve(obj).keyframe_points[2].co_ui.x = 60
    assert compute_relative_error(get_points_at_frame(60), generate_chair_points(3)) < 1e-5
    for frame, seed in (21, 4), (40, 5):
        get_points_at_frame(frame)
        obj.spgan.seed = seed
        run_operator("key_shape")
    for frame, seed in (1, 1), (21, 4), (40, 5), (60, 3):
        assert (
            compute_relative_error(get_points_at_frame(frame), generate_chair_points(seed)) < 1e-5
        )
    for frame in 21, 40, 1:
        get_points_at_frame(frame)
        run_operator("delete_key")
    assert compute_relative_error(get_points_at_frame(1), generate_chair_points(3)) < 1e-5
    with pytest.raises(RuntimeError, match="no key at frame 1"):
        run_operator("delete_key")
    get_points_at_frame(60)
    run_operator("delete_key")
    assert obj.data.shape_keys is None
    assert compute_relative_error(get_evaluated_points(obj), generate_chair_points(3)) < 1e-5


def test_timing_can_be_driven():
    obj = create_keyed_shape([1, 2])
    obj.data.shape_keys.driver_add('["SP-GAN Base"]').driver.expression = "frame/100"
    assert compute_relative_error(get_points_at_frame(100), generate_chair_points(2)) < 1e-5
    assert (
        compute_relative_error(get_points_at_frame(50), compute_recipe_points(obj))
        < 0.01
        < compute_relative_error(get_points_at_frame(50), generate_chair_points(2))
    )


def test_the_users_shape_keys_and_animation_are_preserved():
    obj = generate_shape(1)
    obj.keyframe_insert("location", frame=1)
    obj.shape_key_add(name="Basis")
    lift = obj.shape_key_add(name="Lift")
    for point in lift.data:
        point.co.z += 1
    lift.value = 0.5
    lift.keyframe_insert("value", frame=1)
    run_operator("key_shape")
    get_points_at_frame(20)
    obj.spgan.seed = 2
    run_operator("key_shape")
    assert (
        compute_relative_error(
            get_points_at_frame(20), np.add(generate_chair_points(2), (0, 0, 0.5))
        )
        < 1e-5
    )
    for frame in 1, 20:
        get_points_at_frame(frame)
        run_operator("delete_key")
    assert obj.data.shape_keys.key_blocks.keys() == ["Basis", "Lift"]
    assert (
        compute_relative_error(
            get_points_at_frame(5), np.add(generate_chair_points(2), (0, 0, 0.5))
        )
        < 1e-5
    )
    curves = import_addon_module("scene.adapters.compatibility").get_action_curves
    assert (len(curves(obj)), len(curves(obj.data.shape_keys))) == (3, 1)


def test_keying_a_duplicate_preserves_the_original():
    original = create_keyed_shape([1, 2])
    copy = run_operator("object.duplicate")
    get_points_at_frame(10)
    before = get_evaluated_points(original)
    copy.spgan.seed = 9
    run_operator("key_shape")
    get_points_at_frame(11)
    assert np.allclose(get_points_at_frame(10, original), before, atol=1e-6)
    assert compute_relative_error(get_evaluated_points(copy), generate_chair_points(9)) < 1e-5


def test_undoing_a_key_in_edit_mode_restores_the_animation():
    obj = create_keyed_shape([1, 2])
    before = get_points_at_frame(10)
    set_mode("EDIT")
    select_legs(obj)
    run_operator("resample_part", seed=3)
    after = get_evaluated_points(obj)
    run_operator("key_shape")
    bpy.ops.ed.undo()
    bpy.ops.ed.undo()
    assert not get_recipe(bpy.context.object).layers
    assert np.allclose(get_evaluated_points(bpy.context.object), before, atol=1e-5)
    bpy.ops.ed.redo()
    bpy.ops.ed.redo()
    get_points_at_frame(11)
    assert compute_relative_error(get_points_at_frame(10), after) < 0.01
    set_mode("OBJECT")
    assert compute_relative_error(get_points_at_frame(21), generate_chair_points(2)) < 1e-5


def test_morph_between_visits_each_shape_and_loops():
    shapes = [generate_shape(seed) for seed in (1, 2, 3)]
    select_legs(shapes[2])
    run_operator("resample_part", seed=8)
    for x, obj in enumerate(shapes):
        obj.location.x = x
    activate_objects(*shapes)
    bpy.context.view_layer.update()
    morph = run_operator("morph_between", frames=10, loop=True)
    for frame, obj in zip((1, 11, 21, 31, 41, 51), shapes * 2, strict=True):
        assert (
            compute_relative_error(get_points_at_frame(frame, morph), get_evaluated_points(obj))
            < 1e-4
        ), frame


def test_the_interpolation_grid_runs_from_one_shape_to_the_other():
    b = generate_shape(2)
    a = generate_shape(1)
    activate_objects(a, b)
    run_operator("interpolation_grid", mode="GROWING", columns=3, rows=2)
    grid = sorted(bpy.context.selected_objects, key=lambda obj: obj.name)
    assert len(grid) == 6
    assert np.array_equal(get_evaluated_points(grid[0]), get_evaluated_points(a))
    assert np.array_equal(get_evaluated_points(grid[-1]), get_evaluated_points(b))
    assert 0.4 < (get_evaluated_points(grid[2]) == get_evaluated_points(a)).all(1).mean() < 0.6


def test_a_ten_key_animation_is_small(tmp_path):
    generate_shape()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "still.blend"), compress=False)
    bpy.data.objects.remove(bpy.context.object)
    create_keyed_shape(range(10))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "keyed.blend"), compress=False)
    assert (tmp_path / "keyed.blend").stat().st_size - (
        tmp_path / "still.blend"
    ).stat().st_size < 5e6
