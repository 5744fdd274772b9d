"""Thumbnails of variations, collections of distinct meshes, and scattering."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    disable_addon_temporarily,
    generate_shape,
    get_coordinates,
    get_group_mask,
    import_addon_module,
    run_operator,
    save_and_reload,
)


def get_gallery():
    return import_addon_module("ui.base.state").get_ui_state().gallery


def assert_shows_thumbnail(surface, index):
    expected = get_gallery().candidates[index].mesh.vertices
    assert np.allclose(get_coordinates(surface.data.vertices), expected, atol=1e-3)


def list_instances(scatter):
    """Return the mesh name and the world matrix of each instance of `scatter`."""
    return [
        (instance.object.data.name, np.array(instance.matrix_world))
        for instance in bpy.context.evaluated_depsgraph_get().object_instances
        if instance.is_instance and instance.parent.original == scatter
    ]


def count_datablocks():
    return [len(getattr(bpy.data, name)) for name in ("objects", "meshes", "collections")]


@pytest.mark.parametrize(
    ("operator", "values"),
    [("browse_shape", {}), ("more_like_this", {}), ("browse_part", {"part": "legs"})],
)
def test_browsing_adds_no_data_and_each_click_gives_the_mesh_of_its_thumbnail(operator, values):
    surface = generate_shape(3, surface=True)
    initial_counts = count_datablocks()
    run_operator(operator, seed=50, count=2, **values)
    assert count_datablocks() == initial_counts
    for index in 1, 0:
        run_operator("pick_thumbnail", index=index)
        assert_shows_thumbnail(surface, index)
    assert len(surface["spgan_shape"].data.spgan.layers) == len(values)
    with pytest.raises(RuntimeError, match="must be below 2, got 2"):
        run_operator("pick_thumbnail", index=2)


@pytest.mark.parametrize("description", ["bookshelf", "fridge"])
def test_variations_have_the_kind_of_the_active_mesh(description):
    run_operator("generate", description=description, surface=True)
    (surface,) = (obj for obj in bpy.context.scene.objects if obj.type == "MESH")
    run_operator("browse_shape", seed=50, count=3)
    (kind,) = {candidate.kind for candidate in get_gallery().candidates}
    assert kind and (kind == "bookshelf") == (description == "bookshelf")
    run_operator("pick_thumbnail", index=0)
    assert_shows_thumbnail(surface, 0)


def test_variations_keep_a_locked_part_and_an_exact_height():
    surface = generate_shape(3, surface=True)
    run_operator("lock_part", part="legs", locked=True)
    run_operator("set_dimensions", height=1.0)
    leg_vertex_count = get_group_mask(surface, "legs").sum()
    run_operator("browse_shape", seed=50, count=1)
    run_operator("pick_thumbnail", index=0)
    assert_shows_thumbnail(surface, 0)
    assert get_group_mask(surface, "legs").sum() == leg_vertex_count
    assert get_coordinates(surface.data.vertices)[:, 2].max() == pytest.approx(1, rel=0.01)


def test_a_click_changes_every_selected_shape_of_the_model_as_one_undo_step():
    chairs = [generate_shape(seed) for seed in (1, 2)]
    table = generate_shape(3, model="table")
    activate_objects(*chairs, table)
    bpy.ops.ed.undo_push()
    run_operator("browse_shape", seed=50, count=1)
    run_operator("pick_thumbnail", index=0)
    seed = get_gallery().candidates[0].seed
    assert [obj.spgan.seed for obj in (*chairs, table)] == [seed, seed, 3]
    bpy.ops.ed.undo()
    assert [obj.spgan.seed for obj in bpy.data.objects] == [1, 2, 3]
    activate_objects(bpy.data.objects["table"])
    assert not bpy.ops.spgan.pick_thumbnail.poll()


@pytest.mark.parametrize("description", ["bar stool 75 cm high", "fridge"])
def test_a_click_replaces_the_previous_pick_of_a_description_unless_it_was_changed(description):
    run_operator("browse_description", description=description, count=2)
    assert not bpy.data.objects
    for index in 0, 1:
        run_operator("pick_thumbnail", index=index)
        (surface,) = (obj for obj in bpy.context.scene.objects if obj.type == "MESH")
        assert_shows_thumbnail(surface, index)
    surface.spgan.seed += 1000
    run_operator("pick_thumbnail", index=0)
    assert sum(obj.type == "MESH" for obj in bpy.context.scene.objects) == 2


def test_a_collection_holds_only_different_meshes_that_stand_on_their_origins():
    run_operator("make_collection", description="three stools and two fridges")
    (collection,) = bpy.data.collections
    assert len(collection.objects) == len(bpy.context.scene.objects) == 5
    assert len({get_coordinates(obj.data.vertices).tobytes() for obj in collection.objects}) == 5
    bpy.context.view_layer.update()
    for obj in collection.objects:
        assert obj.parent is None and obj.data.polygons
        assert np.allclose(obj.matrix_world.to_3x3(), np.eye(3))
        assert get_coordinates(obj.data.vertices)[:, 2].min() == pytest.approx(0, abs=0.01)
        initial_size = obj.dimensions.copy()
        obj.spgan.seed += 1
        bpy.context.view_layer.update()
        assert 0.3 < obj.dimensions.z / initial_size.z < 3
    bpy.ops.ed.undo()
    assert count_datablocks() == [0, 0, 0]


def test_scatter_places_the_exact_count_on_each_surface_and_works_without_the_addon(tmp_path):
    slope = run_operator("mesh.primitive_plane_add", location=(0, 0, 2), rotation=(0.3, 0, 0))
    slope.scale = (9, 9, 9)
    strip = run_operator("mesh.primitive_cube_add", location=(30, 0, 0), scale=(5, 0.01, 1))
    activate_objects(slope, strip)
    run_operator("scatter", description="rocks", count=12, mesh_count=4)
    assert not slope.modifiers and len(bpy.context.view_layer.objects) == 4
    with disable_addon_temporarily():
        save_and_reload(tmp_path / "scattered.blend")
        for name, rise, base_height in ("Plane", np.tan(0.3), 2), ("Cube", 0, 1):
            mesh_names, matrices = zip(
                *list_instances(bpy.data.objects[f"rocks on {name}"]), strict=True
            )
            assert np.unique(mesh_names, return_counts=True)[1].tolist() == [3] * 4
            _, y, z = np.array(matrices)[:, :3, 3].T
            assert np.allclose(z, base_height + rise * y, atol=1e-4)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"description": "two rocks"}, "no face within 45° of facing up"),
        ({"collection": "absent"}, "no collection 'absent'"),
        ({"description": "xyzzy"}, "xyzzy"),
    ],
)
def test_a_refused_scatter_leaves_nothing_behind(values, message):
    wall = run_operator("mesh.primitive_plane_add", rotation=(np.pi / 2, 0, 0))
    initial_counts = count_datablocks()
    with pytest.raises(RuntimeError, match=message):
        run_operator("scatter", **values)
    assert count_datablocks() == initial_counts
    assert bpy.context.selected_objects == [wall]


def test_an_asset_of_several_objects_is_scattered_whole_or_refused():
    assets = bpy.data.collections.new("Assets")
    parent = run_operator("mesh.primitive_cube_add")
    child = run_operator("mesh.primitive_cone_add")
    child.parent = parent
    run_operator("mesh.primitive_plane_add", size=20)
    for obj in parent, child:
        assets.objects.link(obj)
    with pytest.raises(RuntimeError, match="'Cone' would be scattered apart from its parent"):
        run_operator("scatter", collection="Assets", count=1)
    outer = bpy.data.collections.new("Outer")
    outer.children.link(assets)
    scatter = run_operator("scatter", collection="Outer", count=1)
    assert sorted(name for name, _ in list_instances(scatter)) == ["Cone", "Cube"]


def test_a_pick_whose_mesh_was_edited_is_not_replaced():
    run_operator("browse_description", description="chair", count=2)
    edited = run_operator("pick_thumbnail", index=0)
    edited.data.vertices[0].co.z += 0.1
    added = run_operator("pick_thumbnail", index=1)
    assert added != edited
    assert_shows_thumbnail(added, 1)
