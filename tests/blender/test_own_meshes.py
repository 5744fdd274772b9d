"""Match Object on a user's chair, and training on a collection of such chairs."""

import os
import shutil
import sys

import bpy
import numpy as np
import pytest
from addon_helpers import (
    ADDON_PACKAGE,
    activate_objects,
    import_addon_module,
    key_seeds,
    run_operator,
    save_and_reload,
    select_named_part,
    wait_until,
)
from export_helpers import get_displayed_geometry
from mathutils import Matrix
from support.chair_meshes import build_chair, measure_back_direction

TRAINER_PYTHON = os.environ.get("SPGAN_TRAINER_PYTHON", "")
requires_trainer = pytest.mark.skipif(not TRAINER_PYTHON, reason="SPGAN_TRAINER_PYTHON is not set")


def add_chair(seed, degrees=0):
    """Add a chair with random UVs, whose legs have a material of their own."""
    source = build_chair(seed)
    mesh = bpy.data.meshes.new(f"Chair {seed}")
    mesh.from_pydata(source.vertices.tolist(), [], source.faces.tolist())
    mesh.uv_layers.new().uv.foreach_set(
        "vector", np.random.RandomState(0).rand(2 * len(mesh.loops))
    )
    for name in "Cushion", "Frame":
        mesh.materials.append(bpy.data.materials.get(name) or bpy.data.materials.new(name))
    mesh.polygons.foreach_set("material_index", [0] * 24 + [1] * 48)
    obj = bpy.data.objects.new(mesh.name, mesh)
    bpy.context.scene.collection.objects.link(obj)
    obj.matrix_world = Matrix.Translation((2 * seed, 1, 0.5)) @ Matrix.Rotation(
        np.radians(degrees), 4, "Z"
    )
    bpy.context.view_layer.update()
    return obj


def read_faces(obj, material_name):
    """Return the world positions and UVs of the corners of each face with the material."""
    mesh = obj.data
    return [
        np.array(
            [
                [*obj.matrix_world @ mesh.vertices[vertex].co, *mesh.uv_layers[0].uv[loop].vector]
                for vertex, loop in zip(face.vertices, face.loop_indices, strict=True)
            ]
        )
        for face in mesh.polygons
        if mesh.materials[face.material_index].name == material_name
    ]


def count_kept_faces(obj, expected_faces, material_name):
    actual_faces = read_faces(obj, material_name)
    return sum(
        any(
            face.shape == expected.shape and np.allclose(face, expected, 0, 1e-5)
            for face in actual_faces
        )
        for expected in expected_faces
    )


def match_chair():
    chair = add_chair(1, degrees=40)
    activate_objects(chair)
    faces = {name: read_faces(chair, name) for name in ("Cushion", "Frame")}
    bpy.ops.ed.undo_push()
    run_operator("match_object", model="chair", surface=True)
    return faces


def count_kept_parts(faces):
    return [count_kept_faces(bpy.context.object, faces[name], name) for name in faces]


def test_resampled_legs_leave_the_rest_exact_through_undo_and_reloading(tmp_path):
    faces = match_chair()
    assert count_kept_parts(faces) == [24, 48]
    assert len(bpy.context.object.data.vertices) == 48
    select_named_part(bpy.context.object, "legs")
    run_operator("resample_part", seed=1)
    assert count_kept_parts(faces) == [24, 0]
    assert read_faces(bpy.context.object, "Frame")
    bpy.ops.ed.undo()
    assert count_kept_parts(faces) == [24, 48]

    save_and_reload(tmp_path / "chair.blend")
    import_addon_module("scene.surfaces.matched_meshes")._build_matched_library.cache_clear()
    select_named_part(bpy.context.object, "legs")
    run_operator("resample_part", seed=2)
    assert count_kept_parts(faces) == [24, 0]
    original = bpy.data.objects["Chair 1"]
    assert [count_kept_faces(original, faces[name], name) for name in faces] == [24, 48]
    assert not original.vertex_groups and not original.keys()


def test_a_match_has_variations():
    match_chair()
    run_operator("browse_shape", count=1)
    assert run_operator("pick_thumbnail").data.polygons
    assert not read_faces(bpy.context.object, "Cushion")


def test_a_morph_ends_in_the_users_mesh_if_the_match_is_not_active():
    match_chair()
    match = bpy.context.object
    activate_objects(run_operator("generate", surface=True), match)
    morph = run_operator("morph_between", frames=4)
    bpy.context.scene.frame_set(5)
    actual, triangle_count = get_displayed_geometry([morph], includes_collapsed=False)
    assert triangle_count == 72
    expected = np.array([vertex.co for vertex in match.data.vertices])
    assert np.allclose(np.ptp(actual, axis=0), np.ptp(expected, axis=0), atol=1e-3)


def test_a_match_of_a_morph_keeps_only_the_faces_that_show():
    """Thousands of collapsed faces would all touch each other, which takes gigabytes to find."""
    morph = run_operator("generate", surface=True)
    key_seeds(morph, {1: 1, 9: 2})
    _, expected_triangle_count = get_displayed_geometry([morph], includes_collapsed=False)
    assert expected_triangle_count < len(morph.data.loop_triangles)
    match = run_operator("match_object", surface=True)
    assert len(match.data.loop_triangles) == expected_triangle_count
    assert not any("spgan_key_material" in material for material in match.data.materials)


def test_a_chosen_kind_and_a_lock_keep_the_users_parts():
    faces = match_chair()
    kinds = import_addon_module("scene.editing.part_choices").list_part_choices
    shape = import_addon_module("scene.names").resolve_shape(bpy.context.object)
    point_shape = import_addon_module("scene.shapes.point_shape").PointShape(shape)
    (legs,) = (choice for choice in kinds(point_shape) if choice.name == "legs")
    assert legs.kind == "own"
    run_operator("set_part_kind", part="legs", kind="cantilever")
    assert count_kept_parts(faces) == [24, 0]
    run_operator("set_part_kind", part="legs", kind="own")
    assert count_kept_parts(faces) == [24, 48]
    run_operator("lock_part", part="legs")
    bpy.context.object.spgan.seed = 5
    cushion_face_count, leg_face_count = count_kept_parts(faces)
    assert leg_face_count == 48
    # The seat stays too, if the new seed's does not meet these legs.
    assert cushion_face_count in (0, 12)


@pytest.mark.parametrize(
    ("options", "is_hidden"),
    [({"surface": True}, True), ({"surface": True, "hide_originals": False}, False), ({}, False)],
)
def test_only_a_mesh_hides_the_original_that_it_coincides_with(options, is_hidden):
    lamp = run_operator("object.light_add")
    chair = add_chair(1)
    activate_objects(chair, lamp)
    run_operator("match_object", model="chair", **options)
    assert (chair.hide_get(), chair.hide_render) == (is_hidden, is_hidden)
    assert not lamp.hide_get() and not lamp.hide_render


def test_a_blockout_is_not_kept():
    activate_objects(add_chair(1))
    surface = run_operator("match_object", model="chair", surface=True, keep_mesh=False)
    assert not read_faces(surface, "Cushion")


@pytest.mark.parametrize(
    "primitive", ["mesh.primitive_cube_add", "mesh.primitive_monkey_add", "object.text_add"]
)
def test_an_object_that_is_no_chair_can_be_edited_too(primitive):
    run_operator(primitive)
    surface = run_operator("match_object", model="chair", surface=True)
    select_named_part(surface, "legs")
    assert run_operator("resample_part", seed=1).data.polygons


def test_a_directory_passes_its_tags_and_clouds_on_to_the_trainer(tmp_path):
    directory = tmp_path / "shapes"
    (directory / "test").mkdir(parents=True)
    for seed, name in enumerate(["a.stl", "b.stl", "test/c.stl"]):
        build_chair(seed).export(directory / name)
    (directory / "tags.csv").write_bytes(b"file,kind\na.stl,dining")
    np.savetxt(directory / "scan.xyz", build_chair(3).vertices)
    training = import_addon_module("scene.actions.training")
    request = training.TrainingRequest(directory, "mine", 1, "", False, {}, {"b.stl"}, [])
    steps = training.start_training(request, sys.executable, tmp_path)
    import_addon_module("core.common.steps").run_to_completion(steps).process.kill()
    inputs = tmp_path / "mine.run" / "inputs"
    names = {path.relative_to(inputs).as_posix() for path in inputs.rglob("*.*")}
    shapes = {f"shapes/{name}" for name in ("a.ply", "test/c.ply", "scan.xyz", "tags.csv")}
    assert names == {*shapes, "parts.library.safetensors"}


@pytest.fixture
def settings():
    settings = bpy.context.scene.spgan_training
    settings.collection = bpy.data.collections.new("Chairs")
    for seed, degrees in enumerate([0, 0, 0, 0, 90]):
        settings.collection.objects.link(add_chair(seed, degrees))
    settings.collection.objects.link(run_operator("mesh.primitive_uv_sphere_add"))
    preferences = bpy.context.preferences.addons[ADDON_PACKAGE].preferences
    preferences.python = TRAINER_PYTHON
    yield settings
    preferences.python = ""
    models_directory = import_addon_module("ui.settings.preferences").get_user_models_directory()
    shutil.rmtree(models_directory, ignore_errors=True)


def test_the_sheet_lists_outliers_first_and_keeps_corrections(settings):
    run_operator("align_shapes")
    assert settings.shapes.keys()[:2] == ["Sphere", "Chair 4"]
    run_operator("rotate_training_shape", name="Chair 0")
    settings.shapes["Sphere"].is_used = False
    run_operator("align_shapes")
    assert settings.shapes["Chair 0"].rotation == pytest.approx(np.pi / 2)
    assert not settings.shapes["Sphere"].is_used
    assert bpy.data.objects["Chair 4"].rotation_euler.z == pytest.approx(np.pi / 2)
    with pytest.raises(RuntimeError, match="no shape 'Sofa'"):
        bpy.ops.spgan.rotate_training_shape(name="Sofa")


@requires_trainer
def test_a_cancelled_training_gives_a_model_with_the_users_parts(settings):
    import trimesh

    settings.model_name = "mine"
    settings.start = "chair"
    settings.minutes = 4
    settings.real_sizes = True
    run_operator("align_shapes")
    settings.shapes["Sphere"].is_used = False
    run_operator("rotate_training_shape", name="Chair 0")
    bpy.ops.spgan.train()
    process = import_addon_module("ui.base.state").get_ui_state().training_process
    assert "--real-sizes" in process.process.args
    paths = sorted(process.samples_path.parent.glob("inputs/shapes/*.ply"))
    directions = [measure_back_direction(trimesh.load(path).vertices) for path in paths]
    assert directions == pytest.approx([90, 0, 0, 0, 0], abs=2)

    wait_until(lambda: process.read_progress() or not process.is_running)
    bpy.ops.spgan.cancel_training()
    wait_until(lambda: import_addon_module("ui.hooks.training_monitor").poll_training() is None)
    assert "'mine-unfinished-1' has the latest state" in process.format_result_message()
    surface = run_operator("generate", model="mine-unfinished-1", surface=True)
    assert {"legs", "seat", "back"} <= set(surface.vertex_groups.keys())
    assert {material.name for material in surface.data.materials} <= {"Cushion", "Frame"}
