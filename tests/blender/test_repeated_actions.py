"""Repeating an action does not degrade its result."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    generate_shape,
    get_evaluated_points,
    get_group_mask,
    get_recipe,
    import_addon_module,
    run_operator,
    select_named_part,
    set_mode,
)


def test_resampling_again_equals_resampling_once():
    reference = generate_shape(4)
    select_named_part(reference, "legs")
    run_operator("resample_part", seed=5)
    obj = generate_shape(4)
    for seed in range(6):
        select_named_part(obj, "legs")
        run_operator("resample_part", seed=seed)
    assert len(get_recipe(obj).layers) == 1
    assert np.allclose(get_evaluated_points(obj), get_evaluated_points(reference), atol=1e-6)


def test_a_layer_that_was_adjusted_or_is_being_refined_is_kept():
    obj = generate_shape(4)
    select_named_part(obj, "legs")
    run_operator("resample_part", seed=1)
    for seed in 2, 3:
        run_operator("resample_part", seed=seed, strength=0.2)
    assert [layer.seed for layer in get_recipe(obj).layers] == [1, 3]
    obj.data.spgan.layers[1].slider_0 += 1
    run_operator("resample_part", seed=4, strength=0.2)
    assert [layer.seed for layer in get_recipe(obj).layers] == [1, 3, 4]


def test_taking_a_part_again_does_not_reduce_its_density():
    donor = generate_shape(9)
    obj = generate_shape(4)
    select_named_part(obj, "legs")
    run_operator("take_part", source=donor.name)
    expected = get_evaluated_points(obj)
    for _ in range(4):
        run_operator("take_part", source=donor.name)
    assert np.allclose(get_evaluated_points(obj), expected, atol=1e-5)


@pytest.mark.parametrize("mode_name", ["OBJECT", "EDIT"])
def test_the_models_groups_follow_a_new_seed_and_the_users_do_not(mode_name):
    reference = generate_shape(27)
    run_operator("use_model_parts")
    obj = generate_shape(4)
    run_operator("use_model_parts")
    obj.vertex_groups["back"].remove([int(get_group_mask(obj, "back").argmax())])
    edited_back = get_group_mask(obj, "back")
    bpy.context.view_layer.update()
    set_mode(mode_name)
    obj.spgan.seed = 27
    set_mode("OBJECT")
    assert np.array_equal(get_group_mask(obj, "legs"), get_group_mask(reference, "legs"))
    assert np.array_equal(get_group_mask(obj, "back"), edited_back)


def get_face_materials(obj):
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    names = [material.name if material else None for material in mesh.materials]
    centres = np.array([face.center for face in mesh.polygons])
    return np.array([names[face.material_index] for face in mesh.polygons]), centres


@pytest.mark.parametrize("is_live", [False, True])
def test_part_materials_cover_every_face_with_one_slot_each(is_live):
    obj = generate_shape(4)
    run_operator("use_model_parts")
    for name in "Wood", "Cloth":
        bpy.data.materials.new(name)
    for part in obj.vertex_groups.keys():  # noqa: SIM118
        run_operator("add_part_material", part=part, material="Wood" if part == "legs" else "Cloth")
    run_operator("add_part_material", part="legs")
    assert len(bpy.data.materials) == 3
    cloud = get_evaluated_points(obj)
    legs = get_group_mask(obj, "legs")
    if is_live:
        import_addon_module("scene.adapters.compatibility").set_input(
            obj.modifiers[0], "Surface", True
        )
    else:
        obj = run_operator("make_surface", method="RECONSTRUCT", faces=3000)
        assert sorted(obj.data.materials.keys()) == ["Cloth", "Wood"]
    materials, centres = get_face_materials(obj)
    assert set(materials) == {"Cloth", "Wood"}
    expected_wood = legs[
        import_addon_module("core.geometry.point_cloud").find_nearest_indices(cloud, centres)
    ]
    assert np.mean((materials == "Wood") == expected_wood) > 0.98
