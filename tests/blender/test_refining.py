"""Kinds, locks, dimensions, materials and styles. No test depends on what a seed looks like."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    generate_shape,
    get_coordinates,
    get_evaluated_points,
    get_group_mask,
    get_recipe,
    get_world_bounds,
    import_addon_module,
    run_operator,
    save_and_reload,
    select_named_part,
)


def generate_mesh(seed=1, **values):
    return generate_shape(seed, surface=True, **values)


def get_shape(surface):
    return import_addon_module("scene.names").resolve_shape(surface)


def get_kinds(surface):
    shape = import_addon_module("scene.shapes.point_shape").PointShape(get_shape(surface))
    choices = import_addon_module("scene.editing.part_choices").list_part_choices(shape)
    return {choice.name: choice.kind for choice in choices}


def get_part_vertices(surface, part):
    return get_coordinates(surface.data.vertices)[get_group_mask(surface, part)]


def get_role_materials(surface):
    return import_addon_module("scene.surfaces.material_slots").read_role_materials(surface)


def test_arms_are_added_and_removed_on_the_selection_in_one_undo_step():
    chairs = [generate_mesh(1), generate_mesh(2)]
    names = [chair.name for chair in chairs]
    activate_objects(*chairs)
    run_operator("set_part_kind", part="Arms", kind="any")
    seats = [get_part_vertices(chair, "seat") for chair in chairs]
    assert all(get_group_mask(chair, "arms").any() for chair in chairs)

    run_operator("set_part_kind", part="arms", kind="None")
    for chair, seat in zip(chairs, seats, strict=True):
        assert "arms" not in chair.vertex_groups
        assert get_kinds(chair)["arms"] == "none"
        np.testing.assert_allclose(get_part_vertices(chair, "seat"), seat, atol=1e-6)

    bpy.ops.ed.undo()
    assert all("arms" in bpy.data.objects[name].vertex_groups for name in names)
    with pytest.raises(RuntimeError, match="no kind 'feathered'; its kinds are: none"):
        run_operator("set_part_kind", part="arms", kind="feathered")


def test_lock_kind_and_height_survive_saving_and_a_new_seed(tmp_path):
    chair = generate_mesh()
    run_operator("set_part_kind", part="back", kind="ladder")
    run_operator("lock_part", part="legs")
    legs = get_part_vertices(chair, "legs")
    save_and_reload(tmp_path / "chair.blend")
    chair = bpy.context.object

    chair.spgan.seed = 2
    np.testing.assert_allclose(get_part_vertices(chair, "legs"), legs, atol=1e-5)
    assert get_kinds(chair)["back"] == "ladder"

    chair.spgan.height = 1.25
    run_operator("lock_part", part="legs", locked=False)
    chair.spgan.seed = 3
    assert np.ptp(get_world_bounds(chair)[:, 2]) == pytest.approx(1.25, rel=1e-3)
    assert not any(layer.is_lock for layer in get_recipe(get_shape(chair)).layers)


def test_dimensions_are_in_scene_units_on_a_scaled_object():
    bpy.context.scene.unit_settings.scale_length = 0.01
    table = generate_mesh(model="table")
    table.scale = 2, 2, 2
    bpy.context.view_layer.update()
    height = table.spgan.height
    assert not table.spgan.use_width

    run_operator("set_dimensions", width=240, depth=150)
    extents = np.ptp(get_world_bounds(table), axis=0)
    np.testing.assert_allclose(extents, (240, 150, height), rtol=1e-3)
    assert table.spgan.use_width
    assert table.spgan.width == pytest.approx(240)
    points = get_coordinates(get_shape(table).data.vertices)
    np.testing.assert_allclose(2 * np.ptp(points[:, :2], axis=0), (240, 150), rtol=1e-3)

    table.spgan.use_width = False
    assert get_recipe(get_shape(table)).base.dimensions.weights == (0, 1, 0)


def test_dimensions_are_keyed():
    obj = generate_shape()
    for frame, height in (1, 1.0), (11, 2.0):
        bpy.context.scene.frame_set(frame)
        obj.spgan.height = height
        run_operator("key_shape")
    for modifier in obj.modifiers:
        modifier.show_viewport = False
    for frame, height in (1, 1.0), (6, 1.5), (11, 2.0):
        bpy.context.scene.frame_set(frame)
        assert np.ptp(get_evaluated_points(obj)[:, 2]) == pytest.approx(height, rel=1e-3)


def test_match_style_copies_legs_palette_and_role_materials_to_another_category():
    table = generate_mesh(model="table")
    chair = generate_mesh()
    run_operator("set_part_kind", part="legs", kind="sled")
    run_operator("set_palette", palette="Walnut")
    material = bpy.data.materials.new("Own")
    run_operator("set_role_material", role="wood", material="Own")

    activate_objects(chair, table)
    run_operator("match_style")
    assert get_kinds(table)["legs"] == "frame"
    assert table.spgan.palette == "Walnut"
    assert get_role_materials(table)["wood"] == material

    role = next(role for role in get_role_materials(table) if role != "wood")
    run_operator("set_role_material", role=role, material="glass")
    assert {get_role_materials(obj)[role].name for obj in (chair, table)} == {"Walnut Glass"}
    run_operator("set_role_material", role=role)
    assert get_role_materials(table)[role].name not in ("Own", "Walnut Glass")


def test_layer_buttons_act_on_the_layer_of_that_name_in_each_selected_shape():
    shapes = [generate_shape(1), generate_shape(2)]
    for obj, labels in zip(shapes, ("AB", "BA"), strict=True):
        select_named_part(obj, "legs")
        for index, label in enumerate(labels):
            run_operator("add_layer")
            obj.data.spgan.layers[index].label = label
    activate_objects(*shapes)
    run_operator("remove_layer")
    assert [[layer.name for layer in get_recipe(obj).layers] for obj in shapes] == [["A"], ["A"]]


def test_fill_box_keeps_a_fill_with_a_locked_part():
    run_operator("add_box", model="chair")
    run_operator("fill_box", model="chair", surface=True)
    run_operator("lock_part", part="legs")
    with pytest.raises(RuntimeError, match="may hold your changes"):
        run_operator("fill_box", model="chair", seed=5)


def test_a_hidden_mesh_reports_its_dimensions_with_its_scale(tmp_path):
    chair = generate_mesh()
    chair.scale = (2, 2, 2)
    bpy.context.view_layer.update()
    chair.spgan.width = 1.2
    chair.hide_set(True)
    save_and_reload(tmp_path / "hidden.blend")
    assert bpy.data.objects["chair"].spgan.width == pytest.approx(1.2)
