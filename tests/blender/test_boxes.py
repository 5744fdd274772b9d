import bmesh
import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    disable_addon_temporarily,
    get_evaluated_points,
    import_addon_module,
    render_image,
    run_operator,
    save_and_reload,
)

MODEL = "furniture-voxels"


def create_filled_box(category="table", seed=1, model=MODEL):
    box = run_operator("add_box", model=model, category=category)
    run_operator("fill_box", model=model, seed=seed)
    return box, box.children[0]


def get_box_space_points(obj, box):
    """Return the points of `obj` in the local space of `box`."""
    bpy.context.view_layer.update()
    matrix = np.array(box.matrix_world.inverted() @ obj.matrix_world)
    return get_evaluated_points(obj) @ matrix[:3, :3].T + matrix[:3, 3]


def matches_box_bounds(obj, box, half_extent=1.0):
    box_points = get_box_space_points(obj, box)
    return np.allclose([-box_points.min(0), box_points.max(0)], half_extent, atol=1e-4)


def compute_signed_volume(obj):
    mesh = bmesh.new()
    mesh.from_object(obj, bpy.context.evaluated_depsgraph_get())
    assert not any(edge.is_boundary for edge in mesh.edges)
    return mesh.calc_volume(signed=True)


def set_display_input(obj, name, value):
    import_addon_module("scene.adapters.compatibility").set_input(obj.modifiers[0], name, value)


def test_the_voxel_mesh_matches_the_models_grid():
    box, obj = create_filled_box("chair", 3)
    grid = (
        import_addon_module("core").load_model(MODEL).generate(3, "chair", 2 * np.array(box.scale))
    )
    grid = grid[import_addon_module("core.geometry.boxes").compute_occupied_slices(grid)]
    assert compute_signed_volume(obj) == pytest.approx(8 * grid.mean(), rel=1e-3)
    assert (
        get_evaluated_points(obj) @ np.array(obj.matrix_world)[2, :3]
    ).min() + box.location.z == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("model", [MODEL, "chair"])
def test_the_fill_matches_the_bounds_of_any_box(model):
    parent = run_operator("object.empty_add", rotation=(0.3, 0.2, 1))
    parent.scale = (2, 2, 2)
    box = run_operator("object.empty_add", type="CUBE", rotation=(1, 2, 3), location=(1, 2, 3))
    box.parent = parent
    box.scale = (-1, 1.1, 1.7)
    box.empty_display_size = 0.4
    run_operator("fill_box", model=model, category="chair", seed=2)
    assert matches_box_bounds(box.children[0], box, 0.4)
    box.empty_display_size = 0.7
    assert matches_box_bounds(box.children[0], box, 0.7)


@pytest.mark.parametrize("model", [MODEL, "chair"])
def test_resizing_generates_again_with_the_same_seed(model):
    box, obj = create_filled_box("chair", 4, model)
    before = get_box_space_points(obj, box)
    digest = import_addon_module("scene.shapes.storage").get_recipe_digest(obj.data)
    box.location.x += 1
    assert np.allclose(get_box_space_points(obj, box), before, atol=1e-5)
    assert import_addon_module("scene.shapes.storage").get_recipe_digest(obj.data) == digest
    box.scale.x *= 1.3
    after = get_box_space_points(obj, box)
    assert obj.spgan.seed == 4 and matches_box_bounds(obj, box)
    assert after.shape != before.shape or not np.allclose(after, before, atol=1e-3)


def test_class_seed_and_display_stay_editable():
    box, obj = create_filled_box("sofa")
    volumes = [compute_signed_volume(obj)]
    obj.spgan.seed = 2
    volumes.append(compute_signed_volume(obj))
    obj.spgan.category = "table"
    volumes.append(compute_signed_volume(obj))
    assert obj.spgan.category == "table" and len(set(volumes)) == 3
    set_display_input(obj, "Smooth", True)
    smooth_volume = compute_signed_volume(obj)
    assert smooth_volume > 0 and matches_box_bounds(obj, box)
    set_display_input(obj, "Threshold", 0.9)
    assert compute_signed_volume(obj) != smooth_volume


def test_each_blockout_box_is_filled_with_its_own_class():
    bed = run_operator("add_box", model=MODEL, category="bed")
    cube = run_operator("mesh.primitive_cube_add", size=0.5)
    cube.name = "Left Night Stand.001"
    activate_objects(bed, cube)
    run_operator("fill_box", model=MODEL)
    assert [box.children[0].spgan.category for box in (bed, cube)] == ["bed", "night_stand"]
    assert matches_box_bounds(cube.children[0], cube, 0.25)
    run_operator("fill_box", model=MODEL, seed=7)
    assert len(bpy.data.objects) == 4


def test_a_flat_box_is_refused_and_a_thin_one_is_filled():
    box = run_operator("add_box", model=MODEL, category="chair")
    box.scale.z = 0
    with pytest.raises(RuntimeError, match="flat"):
        run_operator("fill_box", model=MODEL)
    box.scale.z = 0.01
    run_operator("fill_box", model=MODEL)
    assert matches_box_bounds(box.children[0], box) and compute_signed_volume(box.children[0]) > 0.1


def test_a_keyed_box_morphs_and_renders_without_the_addon(tmp_path):
    box, obj = create_filled_box("table", 1)
    scene = bpy.context.scene
    name = obj.name
    expected = {1: compute_signed_volume(obj)}
    run_operator("key_shape")
    scene.frame_set(21)
    box.scale.x *= 0.7
    obj.spgan.category = "night_stand"
    bpy.context.view_layer.update()
    expected[21] = compute_signed_volume(obj)
    run_operator("key_shape")
    scene.frame_set(11)
    expected[11] = compute_signed_volume(obj)
    assert len(set(expected.values())) == 3
    scene.frame_set(5)
    played_volume = compute_signed_volume(obj)
    obj.spgan.seed = 9
    expected[5] = compute_signed_volume(obj)
    assert expected[5] != played_volume
    scene.frame_set(12)
    with disable_addon_temporarily():
        save_and_reload(tmp_path / "a.blend")
        for frame in 21, 5, 1, 11:
            bpy.context.scene.frame_set(frame)
            assert compute_signed_volume(bpy.data.objects[name]) == pytest.approx(
                expected[frame]
            ), (
                frame,
                expected,
            )
        assert (render_image(tmp_path / "a.png")[..., 3] > 0.9).sum() > 50
