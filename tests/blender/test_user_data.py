"""The add-on replaces or deletes only what is still as it wrote it."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    add_filled_box,
    generate_shape,
    get_evaluated_points,
    get_group_mask,
    get_world_points,
    import_addon_module,
    join_cube,
    key_seeds,
    run_operator,
    save_and_reload,
    select_back,
    select_legs,
    select_named_part,
)

VOXEL_MODEL = "furniture-voxels"


def move_to_new_collection(obj):
    collection = bpy.data.collections.new("Keepers")
    bpy.context.scene.collection.children.link(collection)
    obj.users_collection[0].objects.unlink(obj)
    collection.objects.link(obj)


def add_tracking_empty(obj):
    empty = bpy.data.objects.new("Watcher", None)
    empty.constraints.new("TRACK_TO").target = obj
    bpy.context.scene.collection.objects.link(empty)


def paint_vertex(obj):
    obj.data.attributes["sphere_colour"].data[7].color = (1, 0, 0, 1)


CUSTOMISATIONS = {
    "transform": lambda obj: setattr(obj, "rotation_euler", (0, 0, 1)),
    "keyframe": lambda obj: obj.keyframe_insert("location"),
    "material": lambda obj: setattr(obj, "active_material", bpy.data.materials.new("Oak")),
    "modifier": lambda obj: obj.modifiers.new("Array", "ARRAY"),
    "point size": lambda obj: import_addon_module("scene.adapters.compatibility").set_input(
        obj.modifiers[0], "Radius", 1.0
    ),
    "constraint": lambda obj: obj.constraints.new("LIMIT_SCALE"),
    "custom property": lambda obj: obj.__setitem__("price", 3),
    "name": lambda obj: setattr(obj, "name", "Favourite"),
    "vertex": lambda obj: setattr(obj.data.vertices[0], "co", (0, 0, 2)),
    "vertex group": lambda obj: obj.vertex_groups.new(name="Knob"),
    "vertex colour": paint_vertex,
    "shape key": lambda obj: obj.shape_key_add(),
    "slider": lambda obj: setattr(obj.data.spgan, "slider_1", 2.9),
    "collection": move_to_new_collection,
    "reference": add_tracking_empty,
}


def test_a_second_row_replaces_only_the_unchanged_candidates():
    source = generate_shape(1)
    select_legs(source)
    run_operator("variations", seed=1, count=len(CUSTOMISATIONS) + 2)
    row = sorted((obj for obj in bpy.data.objects if obj != source), key=lambda obj: obj.name)
    uids = {name: obj.session_uid for name, obj in zip(CUSTOMISATIONS, row, strict=False)}
    for customise, obj in zip(CUSTOMISATIONS.values(), row, strict=False):
        customise(obj)
    unchanged_uids = {obj.session_uid for obj in row[-2:]}
    activate_objects(source)
    run_operator("variations", seed=50, count=1)
    remaining_uids = {obj.session_uid for obj in bpy.data.objects}
    assert [name for name, uid in uids.items() if uid not in remaining_uids] == []
    assert not unchanged_uids & remaining_uids


def test_selecting_a_candidate_or_reopening_the_file_does_not_count_as_a_change(tmp_path):
    select_legs(generate_shape(1))
    run_operator("variations", seed=1, count=2)
    run_operator("object.editmode_toggle")
    run_operator("mesh.select_all", action="INVERT")
    run_operator("object.editmode_toggle")
    save_and_reload(tmp_path / "row.blend")
    run_operator("discard_variations")
    assert [obj.name for obj in bpy.data.objects] == ["chair"]


def test_a_row_whose_source_was_deleted_is_discarded_alone():
    bpy.ops.object.camera_add()
    candidates = []
    for seed in 1, 2:
        source = generate_shape(seed)
        select_legs(source)
        candidates.append(run_operator("variations", seed=1, count=2))
        bpy.data.objects.remove(source)
    activate_objects(candidates[0])
    with pytest.raises(RuntimeError, match="no longer in the scene"):
        run_operator("pick_variation")
    run_operator("discard_variations")
    assert sorted(obj.type for obj in bpy.data.objects) == ["CAMERA", "MESH", "MESH"]
    assert candidates[1].spgan.seed == 2


def test_picking_a_candidate_takes_its_hand_edits():
    source = generate_shape(1)
    legs = select_legs(source)
    candidate = run_operator("variations", seed=1, count=1)
    candidate.data.vertices[int(legs.argmax())].co.x += 0.2
    expected = get_evaluated_points(candidate)
    run_operator("pick_variation")
    assert np.allclose(get_evaluated_points(source), expected, atol=1e-5)


def test_filling_again_replaces_only_the_unchanged_fills():
    pairs = {name: add_filled_box("chair") for name in [*CUSTOMISATIONS, "resized"]}
    for name, customise in CUSTOMISATIONS.items():
        customise(pairs[name][1])
    pairs["resized"][0].scale.x *= 1.2
    activate_objects(*(box for box, _ in pairs.values()))
    run_operator("fill_box", model="chair", seed=100)
    replaced = [name for name, (box, _) in pairs.items() if box.children[0].spgan.seed != 1]
    assert replaced == ["resized"]
    assert all(len(box.children) == 1 for box, _ in pairs.values())


def test_filling_only_a_changed_fill_is_refused_by_name():
    _, fill = add_filled_box("chair")
    fill.modifiers.new("Array", "ARRAY")
    with pytest.raises(RuntimeError, match="Kept 'chair', which may hold your changes"):
        run_operator("fill_box", model=VOXEL_MODEL)


def test_a_voxel_fill_is_filled_again_with_the_users_material():
    box, fill = add_filled_box(VOXEL_MODEL)
    fill.active_material = bpy.data.materials.new("Oak")
    run_operator("fill_box", model=VOXEL_MODEL, seed=5)
    assert box.children == (fill,)
    assert (fill.spgan.seed, fill.active_material.name) == (5, "Oak")


@pytest.mark.parametrize("operation", ["apply", "convert", "join"])
def test_a_voxel_mesh_that_became_the_users_survives_every_regeneration(operation):
    box, fill = add_filled_box(VOXEL_MODEL)
    activate_objects(fill)
    if operation == "apply":
        run_operator("object.modifier_apply", modifier=fill.modifiers[0].name)
    elif operation == "convert":
        run_operator("object.convert", target="MESH")
    else:
        join_cube(fill)
    expected = [vertex.co[:] for vertex in fill.data.vertices]
    box.scale.x *= 1.4
    bpy.context.view_layer.update()
    fill.spgan.seed = 9
    activate_objects(box)
    if operation == "join":
        with pytest.raises(RuntimeError, match="your changes"):
            run_operator("fill_box", model=VOXEL_MODEL, seed=3)
    else:
        run_operator("fill_box", model=VOXEL_MODEL, seed=3)
    assert len(fill.data.polygons) > 0
    assert [vertex.co[:] for vertex in fill.data.vertices] == expected


@pytest.mark.parametrize("model", ["chair", VOXEL_MODEL])
def test_a_fill_that_gets_another_parent_stays_where_it_is(model):
    _, fill = add_filled_box(model)
    expected = get_world_points(fill)
    room = run_operator("mesh.primitive_cube_add", size=8, location=(1, 2, 3))
    activate_objects(room, fill)
    run_operator("object.parent_set", keep_transform=True)
    room.data.vertices[0].co.x -= 3
    assert np.allclose(get_world_points(fill), expected, atol=1e-5)


def test_transferring_parts_keeps_a_group_of_the_users_and_updates_its_own():
    target = generate_shape(2)
    own_mask = select_back(target)
    run_operator("name_part", name="Handle")
    source = generate_shape(1)
    legs = select_legs(source)
    run_operator("name_part", name="Handle")
    run_operator("name_part", name="Feet")
    activate_objects(source, target)
    run_operator("transfer_parts")
    source.vertex_groups["Feet"].remove([int(legs.argmax())])
    run_operator("transfer_parts")
    assert np.array_equal(get_group_mask(target, "Handle"), own_mask)
    assert np.array_equal(get_group_mask(target, "Feet"), get_group_mask(source, "Feet"))


def test_deleting_the_keys_of_a_copy_leaves_the_shared_action():
    original = generate_shape(1)
    key_seeds(original, {1: 1, 10: 2})
    expected = get_evaluated_points(original)
    copy = original.copy()
    copy.data = original.data.copy()
    bpy.context.collection.objects.link(copy)
    activate_objects(copy)
    for frame in 10, 1:
        bpy.context.scene.frame_set(frame)
        run_operator("delete_key")
    bpy.context.scene.frame_set(10)
    assert np.allclose(get_evaluated_points(original), expected, atol=1e-6)


def test_models_with_one_hash_keep_their_own_parts(tmp_path):
    bundled = generate_shape(1)
    bundled.vertex_groups.new(name="Knob").add(list(range(100)), 1, "REPLACE")
    run_operator("save_model", filepath=str(tmp_path / "custom"))
    bundled.vertex_groups.clear()
    custom_name = generate_shape(2, model=str(tmp_path / "custom.safetensors")).name
    generate_shape(3)
    for _ in range(2):
        assert select_named_part(bpy.data.objects[custom_name], "Knob").sum() == 100
        assert select_named_part(bpy.data.objects["chair"], "legs").any()
        save_and_reload(tmp_path / "parts.blend")
    assert sum("spgan_model" in mesh for mesh in bpy.data.meshes) == 2


def test_models_with_one_hash_keep_their_own_architecture(tmp_path):
    from dataclasses import replace

    file = import_addon_module("core").load_model("chair").file
    other_file = replace(file, architecture=replace(file.architecture, pooling="max"))
    (tmp_path / "other.safetensors").write_bytes(other_file.to_bytes())
    generate_shape(1)
    generate_shape(1, model=str(tmp_path / "other.safetensors"))
    expected = {obj.name: get_evaluated_points(obj) for obj in bpy.data.objects}
    assert not np.allclose(expected["chair"], expected["other"], atol=1e-3)
    save_and_reload(tmp_path / "models.blend")
    for obj in bpy.data.objects:
        obj.spgan.seed = 2
        obj.spgan.seed = 1
        assert np.allclose(get_evaluated_points(obj), expected[obj.name], atol=1e-6)
    select_legs(bpy.context.object)
    with pytest.raises(RuntimeError, match="different models"):
        run_operator("take_part", source="chair")


def test_a_box_is_empty_once_its_fill_is_deleted_even_if_candidates_refer_to_it():
    box, fill = add_filled_box("chair")
    select_named_part(fill, "legs")
    run_operator("variations", seed=1, count=1)
    activate_objects(fill)
    run_operator("object.delete")
    activate_objects(box)
    run_operator("fill_box", model="chair", seed=8)
    assert [obj.spgan.seed for obj in bpy.context.scene.objects if obj.parent == box] == [8]
