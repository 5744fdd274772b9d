"""The surface of a keyed shape."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    compute_bounds_diagonal,
    disable_addon_temporarily,
    generate_shape,
    get_coordinates,
    get_evaluated_points,
    get_selection_mask,
    get_world_bounds,
    import_addon_module,
    key_seeds,
    run_operator,
    save_and_reload,
    select_named_part,
    set_mode,
)

VOXEL_MODEL = "furniture-voxels"


def generate_table(seed):
    return generate_shape(seed, model="table", surface=True)


def get_shape(surface):
    return import_addon_module("scene.names").resolve_shape(surface)


def is_edited(surface):
    record = import_addon_module("scene.surfaces.records").read_record(surface)
    return import_addon_module("scene.surfaces.checksums").is_surface_edited(surface, record)


def read_visible_faces(surface, frame=None):
    """Return the world centre, area, first corner normal and colour of each face with an area."""
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    rows = []
    for obj in surface, *surface.children:
        if obj.visible_get():
            evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
            mesh = evaluated.data
            normals = np.empty((len(mesh.loops), 3), np.float32)
            mesh.corner_normals.foreach_get("vector", normals.ravel())
            colours = [slot.material.diffuse_color[:3] for slot in evaluated.material_slots]
            rows += [
                (*evaluated.matrix_world @ face.center, face.area, *normals[face.loop_start])
                + colours[face.material_index]
                for face in mesh.polygons
                if face.area > 1e-9
            ]
    centres, areas, normals, colours = np.split(np.array(rows), [3, 4, 7], axis=1)
    return centres, areas[:, 0], normals, colours


def assert_same_faces(actual, expected):
    """Assert that two results of `read_visible_faces` have the same faces in any order."""
    from scipy.spatial import cKDTree

    assert actual[1].sum() == pytest.approx(expected[1].sum(), rel=1e-3)
    # Faces of two components may touch, so the normals are part of the search.
    tree = cKDTree(np.hstack([actual[0], 1e-3 * actual[2]]))
    nearest = tree.query(np.hstack([expected[0], 1e-3 * expected[2]]))[1]
    assert np.allclose(actual[0][nearest], expected[0], atol=1e-3)
    cosines = (actual[2][nearest] * expected[2]).sum(1)
    assert np.average(cosines, weights=expected[1]) > np.cos(np.radians(2))
    is_same_colour = np.isclose(actual[3][nearest], expected[3], atol=1e-4).all(1)
    assert np.average(is_same_colour, weights=expected[1]) > 0.99


def test_each_key_shows_its_own_mesh_without_the_addon(tmp_path):
    seeds_by_frame = {1: 1, 9: 2, 17: 3}
    expected = {f: read_visible_faces(generate_table(seed)) for f, seed in seeds_by_frame.items()}
    surface = generate_table(1)
    surface.name = "morph"
    key_seeds(surface, seeds_by_frame)
    run_operator("loop", frames=8)
    assert not surface.children[1:] and not surface.modifiers
    assert all(curve.driver.is_simple_expression for curve in list_scripted_drivers(surface))
    save_and_reload(tmp_path / "scene.blend")
    surface = bpy.data.objects["morph"]
    assert not is_edited(surface)
    with disable_addon_temporarily():
        for frame in 17, 1, 9:
            assert_same_faces(read_visible_faces(surface, frame), expected[frame])
        assert_same_faces(read_visible_faces(surface, 33), expected[9])


def list_scripted_drivers(surface):
    owners = [surface.data.shape_keys]
    owners += [owner for m in surface.data.materials for owner in (m, m.node_tree)]
    curves = [c for owner in owners if owner.animation_data for c in owner.animation_data.drivers]
    return [curve for curve in curves if curve.driver.type == "SCRIPTED"]


def test_a_new_material_is_blended_between_keys_also_in_a_duplicate():
    surface = generate_table(1)
    key_seeds(surface, {1: 1, 9: 2, 17: 3})
    slots = import_addon_module("scene.surfaces.material_slots").read_default_materials(surface)
    menu_roles = import_addon_module("ui.operators.refine").list_selected_roles(bpy.context)
    assert list(menu_roles) == [role for role in slots if not role.startswith("fade/")]
    for index, role in enumerate(slots):
        if not role.startswith("fade/"):
            surface.data.materials[index] = bpy.data.materials.new(role)
            surface.data.materials[index].diffuse_color = (2**index, 0, 0, 1)
    duplicate = run_operator("object.duplicate")
    bpy.context.view_layer.update()
    bpy.data.batch_remove([surface, surface.data])
    reds = {frame: read_visible_faces(duplicate, frame)[3] for frame in (1, 5, 13)}
    assert not any(colours[:, 1:].any() for colours in reds.values())
    assert np.allclose(np.log2(reds.pop(1)[:, 0]) % 1, 0)
    assert any((np.log2(colours[:, 0]) % 1 > 0.01).any() for colours in reds.values())


def test_an_unkeyed_edit_shows_its_own_mesh_at_its_frame_only():
    expected = read_visible_faces(generate_table(3))
    surface = generate_table(1)
    key_seeds(surface, {1: 1, 9: 2})
    keyed = read_visible_faces(surface, 6)
    bpy.context.scene.frame_set(5)
    surface.spgan.seed = 3
    assert_same_faces(read_visible_faces(surface), expected)
    assert_same_faces(read_visible_faces(surface, 6), keyed)
    assert_same_faces(read_visible_faces(surface, 5), expected)
    run_operator("discard_edit")
    for frame in 1, 9:
        bpy.context.scene.frame_set(frame)
        run_operator("delete_key")
    assert not surface.data.shape_keys and not is_edited(surface)
    assert not any(material.get("spgan_key_material") for material in bpy.data.materials)


def test_a_part_morph_leaves_the_other_parts_still():
    surface = generate_table(1)
    before = read_visible_faces(surface)
    run_operator("select_part", part="legs")
    run_operator("resample_part", seed=4)
    set_mode("OBJECT")
    after = read_visible_faces(surface)
    for frame, influence in (1, 0), (9, 1):
        bpy.context.scene.frame_set(frame)
        get_shape(surface).data.spgan.layers[0].influence = influence
        run_operator("key_layer")
    assert_same_faces(read_visible_faces(surface, 1), before)
    assert_same_faces(read_visible_faces(surface, 9), after)
    top = [
        v.index
        for v in surface.data.vertices
        if v.groups[0].group == surface.vertex_groups["top"].index
    ]
    positions = get_evaluated_points(surface)[top]
    bpy.context.scene.frame_set(5)
    assert np.allclose(get_evaluated_points(surface)[top], positions, atol=1e-4)


def test_faces_are_selected_in_the_pose_that_plays():
    surface = generate_table(1)
    key_seeds(surface, {1: 1, 9: 2})
    run_operator("select_part", part="legs")
    set_mode("OBJECT")
    positions = get_evaluated_points(surface)
    selected = positions[get_selection_mask(surface)]
    assert selected[:, 2].min() < 0.01 and selected[:, 2].max() < positions[:, 2].max()
    assert not is_edited(surface)


def test_a_key_past_the_first_section_rewrites_only_the_last(monkeypatch):
    for name in "core.morphing.sections", "scene.surfaces.morphs.writing":
        monkeypatch.setattr(import_addon_module(name), "KEYS_PER_SECTION", 2)
    expected = [read_visible_faces(generate_table(seed)) for seed in range(5)]
    surface = generate_table(0)
    key_seeds(surface, {1 + 8 * seed: seed for seed in range(4)})
    keys = surface.data.shape_keys.session_uid
    key_seeds(surface, {33: 4})
    assert surface.data.shape_keys.session_uid == keys
    assert len([obj for obj in surface.children if obj.visible_get()]) == 2
    for seed in range(5):
        assert_same_faces(read_visible_faces(surface, 1 + 8 * seed), expected[seed])
    run_operator("select_part", part="legs")
    set_mode("OBJECT")
    sections = [surface, *(obj for obj in surface.children if obj.visible_get())]
    assert [obj.name for obj in sections if get_selection_mask(obj).any()][-1].endswith("key 5")
    for frame in 33, 25, 17:
        bpy.context.scene.frame_set(frame)
        run_operator("delete_key")
    assert not [obj for obj in surface.children if obj.visible_get()]
    assert_same_faces(read_visible_faces(surface, 17), expected[1])


def test_an_edited_morph_is_not_overwritten():
    surface = generate_table(1)
    key_seeds(surface, {1: 1, 9: 2})
    surface.data.shape_keys.key_blocks[3].data[0].co.z += 0.1
    vertex_count = len(surface.data.vertices)
    key_seeds(surface, {17: 3})
    assert is_edited(surface) and len(surface.data.vertices) == vertex_count


@pytest.mark.parametrize("model", [VOXEL_MODEL, "chair"])
def test_a_keyed_box_morphs_as_a_mesh_that_fills_it(model):
    box = run_operator("add_box", model=model, category="chair" if model == VOXEL_MODEL else "")
    run_operator("fill_box", model=model, seed=1, surface=True)
    (surface,) = [obj for obj in box.children if obj.visible_get()]
    activate_objects(surface)
    expected = {}
    for frame, seed in (1, 1), (9, 2):
        bpy.context.scene.frame_set(frame)
        box.scale.x *= 1.2
        box.keyframe_insert("scale")
        surface.spgan.seed = seed
        run_operator("key_shape")
        expected[frame] = get_world_bounds(surface)
    assert surface.visible_get() and not get_shape(surface).visible_get()
    assert len(bpy.data.actions) == 2
    assert np.ptp(expected[9][:, 0]) == pytest.approx(1.2 * np.ptp(expected[1][:, 0]), rel=1e-3)
    with disable_addon_temporarily():
        for frame in 1, 9:
            bpy.context.scene.frame_set(frame)
            assert np.allclose(get_world_bounds(surface), expected[frame], atol=1e-3)
        areas = [read_visible_faces(surface, frame)[1].sum() for frame in (1, 5, 9)]
    assert len(set(areas)) == 3


def test_a_users_shape_key_moves_only_the_visible_faces():
    shape = generate_shape(1, model="table")
    key_seeds(shape, {1: 1, 9: 2})
    block = shape.shape_key_add(name="Lean", from_mix=False)
    block.value = 0
    for point in block.data:
        point.co.y += 0.2 * point.co.z
    surface = run_operator("make_surface")
    before = read_visible_faces(surface, 9)
    surface.data.shape_keys.key_blocks["Lean"].value = 1
    after = read_visible_faces(surface, 9)
    assert len(after[0]) == len(before[0])
    assert (after[0] - before[0])[:, 1].max() > 0.05 * compute_bounds_diagonal(before[0])


def test_a_model_without_a_library_morphs_between_its_reconstructions():
    generate_shape(1, model="human")
    surface = run_operator("make_surface", embed=True, faces=1500)
    expected = read_visible_faces(surface)
    key_seeds(surface, {1: 1, 9: 2})
    assert_same_faces(read_visible_faces(surface, 1), expected)
    assert "spgan_colour" in surface.data.attributes


def test_keying_leaves_no_unused_data():
    surface = generate_table(1)
    key_seeds(surface, {1: 1, 9: 2, 17: 1})
    assert len(bpy.data.shape_keys) == 2 and len(bpy.data.actions) == 1
    assert all(m.users for m in bpy.data.materials if m.get("spgan_key_material"))


def test_a_static_copy_and_deleting_the_last_key_leave_no_unused_action():
    surface = generate_table(1)
    run_operator("key_shape")
    select_named_part(surface, "legs")
    run_operator("variations", count=1)
    assert len(bpy.data.actions) == 1
    activate_objects(surface)
    run_operator("delete_key")
    assert not bpy.data.actions


def test_a_new_palette_recolours_a_morph_without_building_its_keys_again(monkeypatch):
    surface = generate_table(1)
    key_seeds(surface, {1: 1, 9: 2})
    monkeypatch.delattr(import_addon_module("scene.surfaces.building"), "build_point_content")
    run_operator("set_palette", palette="Clay")
    assert all(material.name.startswith("Clay") for material in surface.data.materials)


def test_exact_dimensions_hold_between_keys_with_different_parts():
    surface = generate_shape(11, model="airplane", surface=True)
    expected = np.array(surface.dimensions)
    run_operator("set_dimensions", width=expected[0], depth=expected[1], height=expected[2])
    for index in range(3):
        bpy.context.scene.frame_set(1 + 16 * index)
        surface.spgan.seed = 11 + index
        run_operator("key_shape")
    for frame in range(1, 34):
        bpy.context.scene.frame_set(frame)
        mesh = surface.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        indices = [index for face in mesh.polygons if face.area > 1e-9 for index in face.vertices]
        extents = np.ptp(get_coordinates(mesh.vertices)[indices], axis=0)
        np.testing.assert_allclose(extents, expected, rtol=0.01)


def test_a_keyed_height_is_interpolated_in_the_mesh():
    surface = generate_table(1)
    for frame, height in (1, 0.6), (11, 1.0):
        bpy.context.scene.frame_set(frame)
        surface.spgan.height = height
        run_operator("key_shape")
    for frame, height in (1, 0.6), (6, 0.8), (11, 1.0):
        bpy.context.scene.frame_set(frame)
        assert np.ptp(get_world_bounds(surface)[:, 2]) == pytest.approx(height, rel=0.01)
