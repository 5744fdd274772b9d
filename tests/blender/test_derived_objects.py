"""Objects that are made from a shape keep its state, and operators act on the whole selection."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    add_filled_box,
    generate_shape,
    get_evaluated_points,
    get_group_mask,
    get_recipe,
    get_world_bounds,
    import_addon_module,
    join_cube,
    run_operator,
    select_back,
    select_legs,
    set_mode,
)


def push_action_to_nla(animation):
    animation.nla_tracks.new().strips.new("Motion", 5, animation.action).scale = 2
    animation.action = None


def add_motion(obj):
    """Give `obj` a bone parent, an NLA strip, a constraint, deformers and an animated shape key."""
    armature = run_operator("object.armature_add", location=(3, 0, 0))
    obj.parent = armature
    obj.parent_type = "BONE"
    obj.parent_bone = "Bone"
    obj.constraints.new("LIMIT_LOCATION").use_min_z = True
    obj.shape_key_add(name="Basis")
    widen = obj.shape_key_add(name="Widen")
    for point in widen.data:
        point.co.x *= 2
    for frame, value in (1, 0), (10, 1):
        obj.location.y = -4 * value
        widen.value = value
        obj.keyframe_insert("location", frame=frame)
        widen.keyframe_insert("value", frame=frame)
    push_action_to_nla(obj.animation_data)
    push_action_to_nla(obj.data.shape_keys.animation_data)
    target = run_operator("object.empty_add")
    hook = obj.modifiers.new("Hook", "HOOK")
    hook.object = target
    hook.vertex_indices_set(np.flatnonzero(get_evaluated_points(obj)[:, 2] > 0.6).tolist())
    target.location.z += 0.3
    stretch = obj.modifiers.new("Stretch", "SIMPLE_DEFORM")
    stretch.deform_method = "STRETCH"
    stretch.deform_axis = "Z"
    stretch.factor = 0.5
    obj.modifiers.move(obj.modifiers.find("SP-GAN Points"), 2)
    activate_objects(obj)


@pytest.mark.parametrize(
    ("operator", "values"), [("make_surface", {"faces": 2000}), ("make_points", {"count": 5000})]
)
def test_a_derived_object_moves_and_deforms_as_its_shape_does(operator, values):
    shape = generate_shape(3)
    add_motion(shape)
    derived = run_operator(operator, **values)
    bounds = []
    for frame in 1, 14, 30:
        bpy.context.scene.frame_set(frame)
        bounds.append(get_world_bounds(shape))
        assert np.allclose(get_world_bounds(derived), bounds[-1], atol=0.05), frame
    assert np.abs(np.diff(bounds, axis=0)).max((1, 2)).min() > 0.07


def test_added_and_duplicated_geometry_reaches_the_surface_and_the_cloud():
    shape = generate_shape(3)
    set_mode("EDIT")
    select_back(shape)
    run_operator("mesh.duplicate")
    run_operator("transform.translate", value=(1, 0, 0))
    set_mode("OBJECT")
    join_cube(shape)
    surface = run_operator("make_surface", faces=3000)
    assert len(surface.data.polygons) <= 3000
    assert get_group_mask(surface, "added").sum() == 8
    assert np.allclose(get_world_bounds(surface), get_world_bounds(shape), atol=0.03)
    activate_objects(shape)
    cloud = run_operator("make_points", count=5000)
    assert len(cloud.data.vertices) == 5000
    assert np.allclose(get_world_bounds(cloud), get_world_bounds(shape), atol=0.03)


def test_a_second_surface_of_a_hidden_shape_renders():
    shape = generate_shape(3)
    shape.hide_render = True
    assert not run_operator("make_surface", faces=500).hide_render


def edit_by_hand(obj, vertex_index):
    obj.data.vertices[vertex_index].co.z += 0.4
    obj.data.update()
    return obj


def test_a_morph_and_a_grid_pass_through_the_hand_edits_of_each_shape():
    end = edit_by_hand(generate_shape(2), 5)
    start = edit_by_hand(generate_shape(1), 900)
    activate_objects(start, end)
    morph = run_operator("morph_between", frames=10)
    for frame, obj in (1, start), (11, end):
        bpy.context.scene.frame_set(frame)
        assert np.allclose(get_evaluated_points(morph), get_evaluated_points(obj), atol=1e-4)
    activate_objects(start, end)
    run_operator("interpolation_grid", columns=3)
    grid = sorted(bpy.context.selected_objects, key=lambda obj: obj.name)
    assert np.allclose(get_evaluated_points(grid[0]), get_evaluated_points(start), atol=1e-5)
    assert np.allclose(get_evaluated_points(grid[-1]), get_evaluated_points(end), atol=1e-5)


def test_compose_keeps_the_hand_edits_added_geometry_and_materials_of_the_active_shape():
    donor = generate_shape(2)
    legs = select_legs(donor)
    base = edit_by_hand(generate_shape(1), int((~legs).argmax()))
    select_back(base)
    run_operator("name_part", name="Back")
    run_operator("add_part_material", part="Back")
    join_cube(base)
    activate_objects(base, donor)
    composed = run_operator("compose")
    unchanged = np.append(~legs, np.ones(8, bool))
    assert np.array_equal(
        get_evaluated_points(composed)[unchanged], get_evaluated_points(base)[unchanged]
    )
    assert list(import_addon_module("scene.display.point_nodes").find_part_modifiers(composed)) == [
        "Back"
    ]


def test_operators_act_on_every_selected_shape():
    generate_shape(1, count=2)
    shapes = list(bpy.context.selected_objects)
    box, fill = add_filled_box("furniture-voxels")
    activate_objects(*shapes, box)
    run_operator("select_part", part="legs")
    run_operator("resample_part", seed=7)
    run_operator("name_part", name="Feet")
    set_mode("OBJECT")
    assert sorted(get_recipe(obj).layers[0].seed for obj in shapes) == [7, 8]
    assert all("Feet" in obj.vertex_groups for obj in shapes)
    activate_objects(*shapes, box)
    run_operator("key_shape")
    assert all(
        import_addon_module("scene.shapes.storage").read_recipe(obj.data).tracks
        for obj in (*shapes, fill)
    )
    surface = run_operator("make_surface", faces=500)
    assert surface.name == f"{shapes[0].name} surface"
    assert len(bpy.context.selected_objects) == 3
    assert all(len(obj.data.polygons) <= 500 for obj in bpy.context.selected_objects)


def test_skipped_shapes_are_named(capfd):
    other = generate_shape(2)
    obj = generate_shape(1)
    select_legs(obj)
    activate_objects(obj, other)
    run_operator("resample_part", seed=1)
    run_operator("variations", seed=1, count=1)
    output = "".join(capfd.readouterr())
    assert f"Skipped '{other.name}': the selection is empty" in output
    assert "Variations acts on the active shape only; skipped 1 more" in output
