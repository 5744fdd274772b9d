"""Apply Transform, Set Origin and the scene's unit scale."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    add_filled_box,
    generate_shape,
    get_evaluated_points,
    get_world_bounds,
    get_world_points,
    join_cube,
    key_seeds,
    run_operator,
    select_legs,
)

MODELS = ["chair", "furniture-voxels"]


def set_pose(obj):
    obj.location = (3, -2, 1)
    obj.rotation_euler = (0, 0, 0.6)
    obj.scale = (0.5, 0.7, 0.9)


def apply_scale():
    run_operator("object.transform_apply", location=False, rotation=False, scale=True)


def apply_all():
    run_operator("object.transform_apply")


def set_origin():
    bpy.context.scene.cursor.location = (1, 1, 0)
    run_operator("object.origin_set", type="ORIGIN_CURSOR")


@pytest.mark.parametrize("operation", [apply_scale, apply_all, set_origin])
@pytest.mark.parametrize("model", MODELS)
def test_applying_a_transform_to_a_box_or_its_fill_changes_no_shape(model, operation):
    def build_scene(box_operator, **values):
        box = run_operator(box_operator, **values)
        set_pose(box)
        run_operator("fill_box", model=model, category="chair", seed=1)
        return box, box.children[0]

    for box_operator, values in (
        ("mesh.primitive_cube_add", {}),
        ("object.empty_add", {"type": "CUBE"}),
    ):
        _, reference = build_scene(box_operator, **values)
        expected = get_world_points(reference)
        reference.spgan.seed = 2
        expected_after_seed = get_world_points(reference)
        for selection in "box", "fill", "box fill":
            objects = dict(zip(("box", "fill"), build_scene(box_operator, **values), strict=True))
            activate_objects(*(objects[name] for name in selection.split()))
            operation()
            fill = objects["fill"]
            assert np.allclose(get_world_points(fill), expected, atol=1e-4), selection
            fill.spgan.seed = 2
            assert np.allclose(get_world_points(fill), expected_after_seed, atol=1e-4), selection


def test_an_empty_keeps_its_size_and_its_other_children_through_apply_scale():
    box, _ = add_filled_box("furniture-voxels", category="sofa")
    cushion = run_operator("mesh.primitive_cube_add", size=0.3, location=(0.5, 0, 1))
    activate_objects(box, cushion)
    run_operator("object.parent_set")
    expected_size = np.array(box.scale)
    expected_cushion = get_world_points(cushion)
    activate_objects(box)
    apply_scale()
    assert np.allclose(get_world_points(cushion), expected_cushion, atol=1e-5)
    assert np.allclose(np.array(box.scale) * box.empty_display_size, expected_size, atol=1e-5)


@pytest.mark.parametrize("moved_fraction", [0.2, 0.45, 0.7])
def test_an_applied_transform_survives_many_moved_vertices(moved_fraction):
    reference = generate_shape(5)
    obj = generate_shape(3)
    set_pose(reference)
    set_pose(obj)
    apply_all()
    random = np.random.default_rng(0)
    offsets = random.normal(0, 0.05, (2048, 3)) * (random.random((2048, 1)) < moved_fraction)
    obj.data.vertices.foreach_set("co", (get_evaluated_points(obj) + offsets).ravel())
    obj.spgan.seed = 5
    assert np.allclose(get_world_points(obj), get_world_points(reference) + offsets, atol=1e-4)


def test_variations_have_the_applied_scale_of_their_source():
    source = generate_shape(1)
    legs = select_legs(source)
    source.scale = (3, 3, 3)
    apply_all()
    candidate = run_operator("variations", seed=1, count=1)
    assert np.allclose(
        get_evaluated_points(candidate)[~legs], get_evaluated_points(source)[~legs], atol=1e-5
    )


@pytest.mark.parametrize("operation", [apply_all, set_origin])
def test_follow_edits_does_not_depend_on_an_applied_transform(operation):
    results = []
    for is_applied in False, True:
        obj = generate_shape(2)
        top_indices = get_evaluated_points(obj)[:, 2].argsort()[-8:]
        set_pose(obj)
        if is_applied:
            operation()
        for index in top_indices:
            obj.data.vertices[index].co.z += 0.1 / obj.scale.z
        run_operator("follow_edits")
        results.append(get_world_points(obj))
    assert np.allclose(*results, atol=5e-3)


def test_a_keyed_point_fill_stays_exactly_inside_its_box():
    box, fill = add_filled_box("chair", seed=3)
    expected = get_world_bounds(fill)
    key_seeds(fill, {1: 3, 10: 7})
    select_legs(fill)
    run_operator("resample_part", seed=2)
    activate_objects(box)
    run_operator("key_shape")
    for frame in 1, 4, 7, 10:
        bpy.context.scene.frame_set(frame)
        assert np.allclose(get_world_bounds(fill), expected, atol=1e-4)
    for frame in 1, 10:
        bpy.context.scene.frame_set(frame)
        run_operator("delete_key")
    assert np.allclose(get_world_bounds(fill), expected, atol=1e-4)
    assert len(fill.modifiers) == 1


@pytest.mark.parametrize("model", MODELS)
def test_shapes_have_their_real_size_in_a_centimetre_scene(model):
    results = []
    for scale_length in 1, 0.01:
        bpy.context.scene.unit_settings.scale_length = scale_length
        obj = generate_shape(1, model=model)
        obj = obj.children[0] if obj.children else obj
        obj.spgan.seed = 2
        results.append(get_world_points(obj) * scale_length)
    assert np.allclose(*results, atol=1e-4)


def test_a_voxel_fill_shows_joined_faces_and_keeps_them_through_apply_scale():
    box, fill = add_filled_box("furniture-voxels")
    join_cube(fill, location=(0, 0, 1.5))
    expected = get_world_bounds(fill)
    assert expected[1, 2] == pytest.approx(1.65)
    activate_objects(box, fill)
    apply_scale()
    assert np.allclose(get_world_bounds(fill), expected, atol=1e-4)


def test_a_keyed_fill_without_its_box_and_its_surface_take_an_applied_transform():
    box, fill = add_filled_box("chair", seed=3)
    key_seeds(fill, {1: 3, 10: 7})
    surface = run_operator("make_surface", faces=500)
    activate_objects(box)
    run_operator("object.delete")
    for obj in fill, surface:
        obj.scale = (2, 3, 4)
        expected = get_world_points(obj)
        activate_objects(obj)
        apply_scale()
        assert np.allclose(get_world_points(obj), expected, atol=1e-4)
