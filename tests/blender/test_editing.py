import random

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    compute_recipe_points,
    generate_shape,
    get_coordinates,
    get_evaluated_points,
    get_recipe,
    get_selection_mask,
    get_vertices,
    import_addon_module,
    render_image,
    run_operator,
    save_and_reload,
    select_back,
    select_legs,
    select_vertices,
    set_mode,
)


def mesh_matches_recipe(obj):
    return np.allclose(get_evaluated_points(obj), compute_recipe_points(obj), atol=1e-5)


def create_edited_chair(seed=1):
    obj = generate_shape(seed)
    set_mode("EDIT")
    legs = select_legs(obj)
    before = get_evaluated_points(obj)
    run_operator("resample_part", seed=20)
    return obj, legs, before


def test_resampling_moves_the_selection_and_nothing_else():
    obj, legs, before = create_edited_chair()
    assert np.array_equal(get_evaluated_points(obj)[~legs], before[~legs])
    assert np.median(np.linalg.norm(get_evaluated_points(obj) - before, axis=1)[legs]) > 0.01
    assert np.array_equal(get_selection_mask(obj), legs)
    assert mesh_matches_recipe(obj)


def test_the_selection_mapping_survives_sorting_deleting_and_duplicating():
    reference_shape, _, _ = create_edited_chair()
    expected = get_evaluated_points(reference_shape)
    obj = generate_shape(1)
    set_mode("EDIT")
    legs = select_legs(obj)
    run_operator("mesh.duplicate")
    select_vertices(obj, np.arange(len(get_vertices(obj))) == np.flatnonzero(~legs)[0])
    run_operator("mesh.delete", type="VERT")
    run_operator("mesh.select_all", action="SELECT")
    run_operator("mesh.sort_elements", type="RANDOMIZE", elements={"VERT"})
    indices = (
        import_addon_module("scene.adapters.vertices")
        .Vertices(obj.data)
        .read_attribute("sphere_index", "INT")
        - 1
    )
    select_vertices(obj, legs[indices])
    run_operator("resample_part", seed=20)
    assert np.allclose(get_evaluated_points(obj), expected[indices], atol=1e-6)


def test_a_vertex_group_is_a_soft_mask():
    binary_mask_shape, legs, before = create_edited_chair()
    obj = generate_shape(1)
    obj.vertex_groups.new(name="Legs").add(np.flatnonzero(legs).tolist(), 0.5, "REPLACE")
    run_operator("resample_part", seed=20, group="Legs")
    assert get_recipe(obj).layers[0].weights.max() == 0.5
    assert (
        0
        < np.abs(get_evaluated_points(obj) - before).sum()
        < 0.9 * np.abs(get_evaluated_points(binary_mask_shape) - before).sum()
    )


def test_points_moved_or_added_by_hand_survive_an_edit_elsewhere():
    obj = generate_shape(1)
    top_index = int(get_evaluated_points(obj)[:, 2].argmax())
    obj.data.vertices[top_index].co.z += 0.3
    obj.data.vertices.add(1)
    obj.data.vertices[-1].co = (1, 2, 0)
    before = get_evaluated_points(obj)
    select_legs(obj)
    run_operator("resample_part", seed=3)
    assert np.array_equal(get_evaluated_points(obj)[[top_index, -1]], before[[top_index, -1]])


def test_an_applied_scale_carries_over_to_later_seeds():
    obj = generate_shape(1)
    obj.scale = (2, 2, 2)
    run_operator("object.transform_apply")
    obj.spgan.seed = 2
    assert np.allclose(
        get_evaluated_points(obj), 2 * get_evaluated_points(generate_shape(2)), atol=1e-4
    )


def test_layers_can_be_muted_blended_reseeded_moved_and_deleted():
    obj, legs, before = create_edited_chair()
    after = get_evaluated_points(obj)
    settings = obj.data.spgan
    row = settings.layers[0]
    row.label = "Beine ✓"
    row.muted = True
    assert get_recipe(obj).layers[0].name == "Beine ✓"
    assert np.array_equal(get_evaluated_points(obj), before)
    row.muted = False
    row.influence = 0.5
    assert np.abs(get_evaluated_points(obj) - before).sum() > 0 and not np.allclose(
        get_evaluated_points(obj), after
    )
    row.influence = 1
    row.seed = 21
    assert not np.allclose(get_evaluated_points(obj), after)
    row.seed = 20
    assert np.allclose(get_evaluated_points(obj), after, atol=1e-6)

    select_back(obj)
    run_operator("resample_part", seed=4)
    run_operator("move_layer", direction="UP")
    assert [row.label for row in settings.layers] == ["Part 2", "Beine ✓"]
    run_operator("remove_layer")
    run_operator("select_layer")
    assert np.array_equal(get_selection_mask(obj), legs)
    obj.spgan.seed = 9
    assert len(get_recipe(obj).layers) == 1 and mesh_matches_recipe(obj)
    back = select_back(obj)
    run_operator("assign_layer")
    assert np.array_equal(get_recipe(obj).layers[0].weights > 0, back)


def test_taking_all_points_reproduces_the_source():
    source, _, _ = create_edited_chair(2)
    obj = generate_shape(3)
    select_vertices(obj, np.ones(2048, bool))
    run_operator("take_part", source=source.name)
    assert np.allclose(get_evaluated_points(obj), get_evaluated_points(source), atol=1e-5)


def test_compose_takes_each_selected_part():
    legs_donor = generate_shape(2)
    back_donor = generate_shape(3)
    base = generate_shape(4)
    selected_mask = select_legs(legs_donor) | select_back(back_donor)
    activate_objects(base, legs_donor, back_donor)
    composed = run_operator("compose")
    assert len(get_recipe(composed).layers) == 2
    assert np.array_equal(
        get_evaluated_points(composed)[~selected_mask], get_evaluated_points(base)[~selected_mask]
    )
    assert not np.allclose(
        get_evaluated_points(composed)[selected_mask],
        get_evaluated_points(base)[selected_mask],
        atol=0.01,
    )


def test_picking_a_variation_removes_the_row_but_not_what_the_user_changed():
    obj = generate_shape(1)
    select_legs(obj)
    run_operator("variations", seed=5, count=4)
    row = [other for other in bpy.data.objects if other != obj]
    assert len(row) == 4
    expected = get_evaluated_points(row[2])
    row[0].spgan.seed = 8
    activate_objects(row[2])
    assert run_operator("pick_variation") == obj
    assert np.allclose(get_evaluated_points(obj), expected, atol=1e-6)
    assert sorted(other.spgan.seed for other in bpy.data.objects) == [1, 8]


def test_mirror_and_whole_part_grow_the_selection():
    obj = generate_shape(1)
    set_mode("EDIT")
    cloud = get_evaluated_points(obj)
    select_vertices(obj, np.arange(2048) == (cloud[:, 2] - cloud[:, 0]).argmin())
    run_operator("select_whole_part")
    leg = get_selection_mask(obj)
    assert 10 < leg.sum() < 900
    run_operator("select_mirror")
    assert abs(cloud[get_selection_mask(obj), 0].mean()) < 0.01


def test_named_parts_transfer_with_materials_that_survive_edits(tmp_path):
    source = generate_shape(1)
    target = generate_shape(2)
    source.location.x = 50
    activate_objects(source)
    back = select_back(source)
    run_operator("name_part", name="Lehne")
    import_addon_module("scene.display.materials").create_material("Green", (0, 1, 0, 1))
    run_operator("add_part_material", part="Lehne", material="Green")
    activate_objects(source, target)
    run_operator("transfer_parts")
    assert [bool(v.groups) for v in target.data.vertices] == back.tolist()
    target.spgan.seed = 1
    pixels = render_image(tmp_path / "a.png")
    red, green, blue, _ = pixels[pixels[..., 3] > 0.9].T
    assert 0.1 < np.mean(green > 2 * np.maximum(red, blue)) < 0.9

    run_operator("save_model", filepath=str(tmp_path / "mine"))
    saved = import_addon_module("core").load_model(tmp_path / "mine.safetensors")
    assert np.array_equal(saved.file.parts["Lehne"], back)
    with pytest.raises(RuntimeError, match="already exists"):
        run_operator("save_model", filepath=str(tmp_path / "mine"))


def test_a_selection_on_the_sphere_selects_on_shapes():
    obj = generate_shape(1)
    sphere = run_operator("add_sphere")
    cap = select_vertices(sphere, get_coordinates(get_vertices(sphere))[:, 1] > 0.1)
    run_operator("select_on_shapes")
    assert np.array_equal(get_selection_mask(obj), cap)
    set_mode("EDIT")
    select_vertices(sphere, ~cap)
    bpy.context.view_layer.update()
    assert np.array_equal(get_selection_mask(obj), ~cap)


def test_undo_and_redo_in_edit_mode_synchronise_the_recipe():
    obj, _, before = create_edited_chair()
    after = get_evaluated_points(obj)
    bpy.ops.ed.undo()
    obj = bpy.context.object
    assert np.array_equal(get_evaluated_points(obj), before)
    assert not get_recipe(obj).layers and not obj.data.spgan.layers
    bpy.ops.ed.redo()
    assert np.array_equal(get_evaluated_points(bpy.context.object), after) and mesh_matches_recipe(
        bpy.context.object
    )


def test_an_appended_shape_is_editable_and_a_linked_one_is_refused(tmp_path):
    name = create_edited_chair()[0].name
    set_mode("OBJECT")
    save_and_reload(tmp_path / "a.blend")
    for link in False, True:
        bpy.ops.wm.read_homefile(use_empty=True)
        with bpy.data.libraries.load(str(tmp_path / "a.blend"), link=link) as (_, data_to):
            data_to.objects = [name]
        bpy.context.collection.objects.link(obj := data_to.objects[0])
        activate_objects(obj)
        if link:
            with pytest.raises(RuntimeError, match="linked from another file"):
                run_operator("resample_part", seed=4)
        else:
            run_operator("resample_part", seed=4)
        assert len(get_recipe(obj).layers) == 1 and mesh_matches_recipe(obj)


def test_errors_name_the_cause_and_preserve_the_geometry(tmp_path):
    from dataclasses import replace

    file = import_addon_module("core").load_model("chair").file
    (tmp_path / "big.safetensors").write_bytes(replace(file, metres_per_unit=2.0).to_bytes())
    other_model_shape = generate_shape(1, model=str(tmp_path / "big.safetensors"))
    other = generate_shape(2)
    obj = generate_shape(1)
    before = get_evaluated_points(obj)
    with pytest.raises(RuntimeError, match="selection is empty"):
        run_operator("resample_part")
    select_legs(obj)
    with pytest.raises(RuntimeError, match="different models"):
        run_operator("take_part", source=other_model_shape.name)
    assert np.array_equal(get_evaluated_points(obj), before)
    activate_objects(obj, other)
    run_operator("object.join")
    before = get_evaluated_points(obj)
    with pytest.raises(RuntimeError, match="joined"):
        run_operator("resample_part")
    assert np.array_equal(get_evaluated_points(obj), before)


@pytest.mark.parametrize("seed", range(6))
def test_the_mesh_equals_its_recipe_after_any_sequence(seed, tmp_path):
    rng = random.Random(seed)

    def resample_part(obj):
        rng.choice([select_legs, select_back])(obj)
        run_operator("resample_part", seed=rng.randrange(99), adaptive=rng.random() < 0.2)

    def change_seed(obj):
        obj.data.spgan.seed = rng.randrange(99)
        bpy.ops.ed.undo_push()

    def change_influence(obj):
        for row in obj.data.spgan.layers[-1:]:
            row.influence = rng.random()
        bpy.ops.ed.undo_push()

    def duplicate_object(obj):
        set_mode("OBJECT")
        run_operator("object.duplicate", linked=rng.random() < 0.5)

    def create_repeated_action(operator):
        return lambda obj: [operator() for _ in range(rng.randint(1, 3)) if operator.poll()]

    def toggle_edit_mode(obj):
        run_operator("object.editmode_toggle")

    undo = create_repeated_action(bpy.ops.ed.undo)
    redo = create_repeated_action(bpy.ops.ed.redo)
    actions = [
        resample_part,
        resample_part,
        change_seed,
        change_influence,
        duplicate_object,
        toggle_edit_mode,
        toggle_edit_mode,
        undo,
        undo,
        redo,
    ]
    actions.append(lambda obj: save_and_reload(tmp_path / "a.blend"))
    for _ in range(40):
        rng.choice(actions)(bpy.context.object or generate_shape())
        for obj in bpy.data.objects:
            assert mesh_matches_recipe(obj)
            assert len(obj.data.spgan.layers) == len(get_recipe(obj).layers)
