"""Meshes that are linked to their shapes. No test depends on what a seed looks like."""

import json
import shutil

import bmesh
import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    disable_addon_temporarily,
    generate_shape,
    get_coordinates,
    get_evaluated_points,
    get_group_mask,
    get_recipe,
    get_selection_mask,
    get_world_bounds,
    get_world_points,
    import_addon_module,
    render_image,
    run_operator,
    save_and_reload,
    set_mode,
)
from file_readers import read_file

VOXEL_MODEL = "furniture-voxels"


def generate_mesh(seed=1, **values):
    return generate_shape(seed, surface=True, **values)


def get_shape(surface):
    return import_addon_module("scene.names").resolve_shape(surface)


def get_bundled_library():
    return import_addon_module("core.assembly.lookup").find_library_path("chair")


def is_edited(surface):
    record = import_addon_module("scene.surfaces.records").read_record(surface)
    return import_addon_module("scene.surfaces.checksums").is_surface_edited(surface, record)


def assert_different(first, second):
    assert first.shape != second.shape or not np.allclose(first, second, atol=1e-4)


def assert_mesh_matches_recipe(surface):
    shape = import_addon_module("scene.shapes.point_shape").PointShape(get_shape(surface))
    library = import_addon_module("core.assembly.lookup").load_library(get_bundled_library())
    assemble = import_addon_module("core.assembly.point_assembly").assemble_point_shape
    expected = assemble(library, shape.model, shape.recipe).mesh.vertices
    actual = get_evaluated_points(surface)
    assert actual.shape == expected.shape and np.allclose(actual, expected, atol=1e-4)


def assert_mesh_fills_box(surface, box):
    bpy.context.view_layer.update()
    matrix = np.array(box.matrix_world.inverted())
    points = get_world_points(surface) @ matrix[:3, :3].T + matrix[:3, 3]
    points /= box.empty_display_size
    assert np.allclose([points.min(0), points.max(0)], [[-1], [1]], atol=0.03)


def select_faces_of_part(surface, part):
    """Enter Edit Mode, and select a part with Blender's own operators."""
    surface.vertex_groups.active = surface.vertex_groups[part]
    set_mode("EDIT")
    run_operator("mesh.select_all", action="DESELECT")
    run_operator("object.vertex_group_select")


def add_meshed_box(model=VOXEL_MODEL, category="table"):
    box = run_operator("add_box", model=model, category=category)
    run_operator("fill_box", model=model, seed=1, surface=True)
    (surface,) = set(bpy.context.scene.objects) & set(box.children)
    return box, surface


def test_generate_adds_one_finished_object():
    surface = generate_mesh(3, palette="Walnut")
    assert bpy.context.scene.objects[:] == [surface] and surface.name == "chair"
    assert surface.spgan.seed == 3 and get_recipe(get_shape(surface)).source_choice
    assert_mesh_matches_recipe(surface)
    assert "legs" in surface.vertex_groups and not surface.modifiers
    assert np.all(sum(get_group_mask(surface, group.name) for group in surface.vertex_groups) == 1)
    assert surface.data.uv_layers and not is_edited(surface)
    assert all(material.name.startswith("Walnut") for material in surface.data.materials)


def test_a_model_without_a_library_gives_points():
    shape = generate_mesh(model="human")
    assert len(shape.data.vertices) == 2048
    with pytest.raises(RuntimeError, match=r"human\.library\.safetensors"):
        run_operator("make_surface", method="ASSEMBLE")
    assert bpy.data.objects[:] == [shape]


def test_the_mesh_follows_seeds_sliders_and_moved_points():
    shape = generate_shape(1)
    surface = run_operator("make_surface")
    for owner, name, value in (
        (shape, "seed", 2),
        (surface, "seed", 3),
        (surface.data, "slider_0", 2),
    ):
        previous = get_evaluated_points(surface)
        setattr(owner.spgan, name, value)
        assert_different(previous, get_evaluated_points(surface))
        assert_mesh_matches_recipe(surface)
    top = get_world_bounds(surface)[1, 2]
    for vertex in shape.data.vertices:
        vertex.co.z += 0.5 * max(0, vertex.co.z - 0.7 * top)
    shape.data.update()
    assert get_world_bounds(surface)[1, 2] > 1.05 * top


def test_selected_faces_select_the_points_behind_them():
    surface = generate_mesh(2)
    shape = get_shape(surface)
    leg_top = get_evaluated_points(surface)[get_group_mask(surface, "legs"), 2].max()
    heights = get_coordinates(shape.data.vertices)[:, 2]
    select_faces_of_part(surface, "legs")
    for seed in 5, 6:
        run_operator("resample_part", seed=seed)
        assert surface.mode == "EDIT" and surface.data.total_face_sel
    (layer,) = get_recipe(shape).layers
    mask = layer.weights > 0
    assert mask[heights < 0.3 * leg_top].all() and not mask[heights > 1.2 * leg_top].any()
    set_mode("OBJECT")
    assert not is_edited(surface)
    assert_mesh_matches_recipe(surface)


def test_a_part_button_selects_faces():
    surface = generate_mesh(2)
    assert run_operator("select_part", part="legs") == surface and surface.mode == "EDIT"
    set_mode("OBJECT")
    assert np.mean(get_selection_mask(surface) == get_group_mask(surface, "legs")) > 0.7


def test_undo_in_edit_mode_restores_the_mesh_and_the_recipe():
    surface = generate_mesh(2)
    initial_points = get_evaluated_points(surface)
    select_faces_of_part(surface, "legs")
    run_operator("resample_part", seed=5)
    bpy.ops.ed.undo()
    assert not get_recipe(get_shape(bpy.context.object)).layers
    assert np.array_equal(get_evaluated_points(bpy.context.object), initial_points)
    bpy.ops.ed.redo()
    assert len(get_recipe(get_shape(bpy.context.object)).layers) == 1
    bpy.ops.ed.undo()
    set_mode("OBJECT")
    assert not is_edited(bpy.context.object)
    assert_mesh_matches_recipe(bpy.context.object)


def run_in_edit_mode(operator, **values):
    set_mode("EDIT")
    run_operator("mesh.select_all", action="SELECT")
    run_operator(operator, **values)
    set_mode("OBJECT")


MESH_EDITS = {
    "vertex": lambda obj: setattr(obj.data.vertices[5].co, "x", 1),
    "uv": lambda obj: setattr(obj.data.uv_layers[0].data[3].uv, "x", 9),
    "weight": lambda obj: obj.vertex_groups[0].add([0], 0.5, "REPLACE"),
    "attribute": lambda obj: obj.data.color_attributes.new("Paint", "BYTE_COLOR", "CORNER"),
    "shape key": lambda obj: obj.shape_key_add(),
    "material index": lambda obj: setattr(obj.data.polygons[0], "material_index", 9),
    "seam": lambda obj: run_in_edit_mode("mesh.mark_seam"),
    "normals": lambda obj: run_in_edit_mode("mesh.point_normals"),
    "multires": lambda obj: obj.modifiers.new("Sculpt", "MULTIRES"),
}


@pytest.mark.parametrize("kind", MESH_EDITS)
def test_an_edited_mesh_is_never_overwritten(kind):
    surface = generate_mesh()
    MESH_EDITS[kind](surface)
    expected = get_coordinates(surface.data.vertices)
    surface.spgan.seed = 2
    assert np.array_equal(get_evaluated_points(surface), expected)


def test_an_edited_mesh_gets_a_new_one_beside_it():
    edited = generate_mesh()
    run_in_edit_mode("transform.resize", value=(1, 1, 1.2))
    expected = get_world_points(edited)
    edited.spgan.seed = 2
    surface = run_operator("make_surface")
    assert set(bpy.context.scene.objects) == {edited, surface} and get_shape(edited) == edited
    assert np.array_equal(get_world_points(edited), expected)
    assert get_world_bounds(surface)[0, 0] > expected[:, 0].max()
    assert surface.spgan.seed == 2
    assert_mesh_matches_recipe(surface)


def test_materials_and_modifiers_of_the_user_survive_updates():
    surface = generate_mesh(1)
    expected_points = get_coordinates(surface.data.vertices)
    material = bpy.data.materials.new("Mine")
    surface.data.materials[0] = material
    surface.modifiers.new("Bevel", "BEVEL")
    surface.spgan.seed = 2
    surface.spgan.palette = "Walnut"
    surface.spgan.seed = 1
    assert np.allclose(get_coordinates(surface.data.vertices), expected_points, atol=1e-5)
    used = {surface.data.materials[face.material_index] for face in surface.data.polygons}
    assert material in used and all(m.name.startswith("Walnut") for m in used - {material})
    assert surface.modifiers.keys() == ["Bevel"]


def test_a_duplicate_has_its_own_shape_and_deleting_leaves_no_orphan(tmp_path):
    original = generate_mesh(1)
    expected = get_evaluated_points(original)
    duplicate = run_operator("object.duplicate")
    duplicate.location.x = 3
    duplicate.spgan.seed = 2
    assert original.spgan.seed == 1 and np.array_equal(get_evaluated_points(original), expected)
    assert_mesh_matches_recipe(duplicate)
    points = run_operator("show_shape")
    assert np.allclose(get_world_bounds(points), get_world_bounds(duplicate), atol=0.15)
    assert run_operator("show_shape", show=False) == duplicate
    run_operator("object.delete")
    assert bpy.context.scene.objects[:] == [original]
    save_and_reload(tmp_path / "scene.blend")
    assert bpy.data.objects.keys() == ["chair", "chair shape"]
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=str(tmp_path / "scene.blend" / "Object"), filename="chair")
    bpy.context.view_layer.update()
    assert "chair shape" not in bpy.context.scene.objects
    bpy.data.objects["chair"].spgan.seed = 3
    assert_mesh_matches_recipe(bpy.data.objects["chair"])


def test_variations_are_meshed_and_a_changed_one_is_kept():
    surface = generate_mesh(2)
    surface.location.y = 5
    run_operator("select_part", part="legs")
    picked = run_operator("variations", seed=4, count=3)
    row = sorted(set(bpy.context.scene.objects) - {surface}, key=lambda obj: obj.location.x)
    assert row[0] == picked and all(obj.data.polygons and obj.location.y == 5 for obj in row)
    expected = get_evaluated_points(picked)
    row[2].data.vertices[0].co.z += 1
    assert run_operator("pick_variation") == surface
    assert set(bpy.context.scene.objects) == {surface, row[2]}
    assert np.allclose(get_evaluated_points(surface), expected, atol=1e-3)


def test_operators_on_two_shapes_accept_their_meshes():
    donor = generate_mesh(2)
    surface = generate_mesh(1)
    run_operator("select_part", part="back")
    run_operator("take_part", source=donor.name)
    set_mode("OBJECT")
    assert get_recipe(get_shape(surface)).layers[0].name == f"From {donor.name}"
    activate_objects(surface, donor)
    run_operator("interpolation_grid", columns=2)
    assert len(bpy.context.scene.objects) == 4
    assert all(obj.data.polygons for obj in bpy.context.scene.objects)


@pytest.mark.parametrize("model", [VOXEL_MODEL, "chair"])
def test_a_mesh_follows_its_box(model):
    box, surface = add_meshed_box(model, "chair")
    previous = get_evaluated_points(surface)
    box.rotation_euler.z = 0.5
    box.scale.x *= 1.3
    assert_different(previous, get_evaluated_points(surface))
    expected = get_world_points(surface)
    run_operator("object.transform_apply", location=False, rotation=False)
    assert np.allclose(get_world_points(surface), expected, atol=1e-3)
    run_operator("fill_box", model=VOXEL_MODEL, category="table", seed=5, surface=True)
    assert set(bpy.context.scene.objects) == {box, surface} and surface.spgan.seed == 5
    assert_mesh_fills_box(surface, box)
    assert np.allclose(surface.matrix_world.to_scale(), 1, atol=1e-4)


def test_a_dragged_box_gets_a_draft_and_then_the_full_mesh(monkeypatch):
    box, surface = add_meshed_box()
    updating = import_addon_module("scene.surfaces.updating")
    with monkeypatch.context() as patch:
        patch.setattr(import_addon_module("ui.hooks.handlers"), "is_transforming", lambda: True)
        box.scale.x *= 1.5
        assert_mesh_fills_box(surface, box)
    assert updating.is_surface_stale(surface)
    assert import_addon_module("ui.base.surface_timer").update_surfaces_after_drag() is None
    assert not updating.is_surface_stale(surface)
    assert_mesh_fills_box(surface, box)


def test_a_box_is_duplicated_with_its_mesh_and_deleted_without_it():
    box, surface = add_meshed_box()
    expected = get_world_points(surface)
    activate_objects(box, surface)
    second_box = run_operator("object.duplicate")
    second_box.scale.y *= 1.4
    (second_surface,) = set(bpy.context.selected_objects) - {second_box}
    assert_mesh_fills_box(second_surface, second_box)
    assert np.allclose(second_surface.matrix_world.to_scale(), 1, atol=1e-4)
    activate_objects(box)
    run_operator("object.delete")
    assert np.allclose(get_world_points(surface), expected, atol=1e-4)
    surface.spgan.seed = 4
    assert np.allclose(get_world_bounds(surface), [expected.min(0), expected.max(0)], atol=0.03)


def test_separate_parts_follow_the_shape():
    surface = generate_mesh(1)
    surface.spgan.separate_parts = True
    surface.spgan.seed = 2
    parts = bpy.context.scene.objects[:]
    assert len(parts) > 1 and all(len(obj.vertex_groups) == 1 for obj in parts)
    assert all(obj.spgan.seed == 2 for obj in parts)
    face_count = sum(len(obj.data.polygons) for obj in parts)
    parts[-1].spgan.separate_parts = False
    assert bpy.context.scene.objects[:] == [surface] and len(surface.data.polygons) == face_count


@pytest.mark.parametrize("method", ["ASSEMBLE", "RECONSTRUCT"])
def test_a_watertight_mesh_is_manifold_and_within_its_budget(method):
    run_operator("generate", model=VOXEL_MODEL, category="table")
    surface = run_operator("make_surface", method=method, watertight=True, triangles=400)
    mesh = bmesh.new()
    mesh.from_mesh(surface.data)
    assert all(edge.is_manifold for edge in mesh.edges) and mesh.calc_volume(signed=True) > 0
    assert len(surface.data.loop_triangles) <= 400
    assert_mesh_fills_box(surface, surface.parent)


def test_a_scene_without_its_library_renders_and_names_the_file(tmp_path):
    library_path = shutil.copy(get_bundled_library(), tmp_path / "own.library.safetensors")
    generate_shape(1)
    expected = get_evaluated_points(run_operator("make_surface", library=str(library_path)))
    save_and_reload(tmp_path / "scene.blend")
    library_path.unlink()
    surface = bpy.data.objects["chair surface"]
    surface.spgan.seed = 2
    assert np.array_equal(get_evaluated_points(surface), expected)
    with pytest.raises(RuntimeError, match=r"own\.library\.safetensors is missing"):
        run_operator("make_surface")
    with disable_addon_temporarily():
        assert render_image(tmp_path / "a.png")[..., 3].max() > 0.9


def test_export_writes_every_part_with_uvs_and_materials(tmp_path):
    surface = generate_mesh()
    surface.spgan.separate_parts = True
    run_operator("export", filepath=str(tmp_path / "chair"), format="GLTF")
    data = (tmp_path / "chair.glb").read_bytes()
    document = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    assert {node["name"] for node in document["nodes"]} == set(bpy.context.scene.objects.keys())
    for primitive in (entry for mesh in document["meshes"] for entry in mesh["primitives"]):
        assert "TEXCOORD_0" in primitive["attributes"]
        assert document["materials"][primitive["material"]]["name"].startswith("Oak")


@pytest.mark.parametrize("model", ["chair", VOXEL_MODEL])
def test_the_command_line_gives_the_same_mesh(model, tmp_path):
    obj = generate_shape(4, model=model, category="table")
    if model == VOXEL_MODEL:
        obj.scale = (0.7, 0.4, 0.35)
    expected = get_evaluated_points(run_operator("make_surface"))
    arguments = ["generate", "--model", model, "--seeds", "4", "--surface", "--real-size"]
    arguments += (
        ["--category", "table", "--size", "1.4", "0.8", "0.7"] if model == VOXEL_MODEL else []
    )
    arguments += ["--format", "ply", "--out", str(tmp_path)]
    assert import_addon_module("ui.hooks.cli_command").run_command(arguments) == 0
    (path,) = tmp_path.glob("*.ply")
    actual = read_file(path)[0]
    find_nearest_indices = import_addon_module("core.geometry.point_cloud").find_nearest_indices
    for first, second in (actual, expected), (expected, actual):
        assert np.allclose(first, second[find_nearest_indices(second, first)], atol=1e-3)


def test_a_detached_mesh_is_a_plain_object(tmp_path):
    generate_mesh()
    run_operator("detach_surface")
    save_and_reload(tmp_path / "scene.blend")
    assert bpy.data.objects.keys() == ["chair"] and not bpy.ops.spgan.key_shape.poll()


def test_generating_meshes_does_not_evaluate_their_point_shapes():
    is_point_shape = import_addon_module("scene.names").is_point_shape
    point_shape_counts = []

    def record_point_shape_count(scene, _):
        point_shape_counts.append(sum(map(is_point_shape, scene.objects)))

    bpy.app.handlers.depsgraph_update_post.append(record_point_shape_count)
    try:
        run_operator("generate", model="table", count=3, surface=True)
    finally:
        bpy.app.handlers.depsgraph_update_post.remove(record_point_shape_count)
    assert set(point_shape_counts) == {0}
