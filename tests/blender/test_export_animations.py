"""An exported animation plays as the scene does."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    generate_shape,
    key_seeds,
    run_operator,
)
from export_helpers import (
    ANIMATION_FORMATS,
    LAST_FRAME,
    add_green_legs,
    compute_hausdorff_distance,
    create_morph,
    create_object,
    enable_live_surface,
    export_file,
    get_displayed_geometry,
)
from file_readers import (
    Usd,
    UsdGeom,
    UsdSkel,
    get_fbx_positions,
    read_fbx,
    read_file,
    trimesh,
    validate_usd,
)


def assert_animation_matches(directory, file_format, objects):
    """Export the frame range, import it into an empty scene, and compare every frame."""
    path = export_file(directory, file_format, "export_animation")
    expected_frames = {}
    for frame in range(1, LAST_FRAME + 1):
        bpy.context.scene.frame_set(frame)
        expected_frames[frame] = get_displayed_geometry(objects, file_format != "PLY")
    bpy.ops.wm.read_homefile(use_empty=True)
    if file_format == "GLTF":
        bpy.ops.import_scene.gltf(filepath=str(path))
    elif file_format == "ALEMBIC":
        bpy.ops.wm.alembic_import(filepath=str(path), as_background_job=False)
    for frame, (expected_positions, expected_triangle_count) in expected_frames.items():
        if file_format == "PLY":
            bpy.data.batch_remove(list(bpy.data.objects))
            bpy.ops.wm.ply_import(filepath=str(directory / f"shape-{frame:04d}.ply"))
        else:
            bpy.context.scene.frame_set(frame)
            assert len(bpy.data.objects) == len(objects)
        positions, triangle_count = get_displayed_geometry(bpy.data.objects)
        assert compute_hausdorff_distance(positions, expected_positions) < 1e-3
        assert triangle_count == expected_triangle_count


@pytest.mark.parametrize("file_format", ANIMATION_FORMATS)
def test_an_animation_contains_every_selected_object(file_format, tmp_path):
    shape = add_green_legs(create_morph())
    surface = run_operator("make_surface", faces=300, hide_shape=True)
    shape.hide_set(False)
    fill = create_object("voxels")
    fill.parent.keyframe_insert("location", frame=1)
    fill.parent.location.y = 3
    fill.parent.keyframe_insert("location", frame=LAST_FRAME)
    fill.parent.location.y = 7
    activate_objects(shape, surface, fill.parent)
    assert_animation_matches(tmp_path, file_format, [shape, surface, fill])


@pytest.mark.parametrize("file_format", ANIMATION_FORMATS)
def test_an_animation_includes_deform_modifiers(file_format, tmp_path):
    obj = create_morph()
    obj.modifiers.new("Twist", "SIMPLE_DEFORM").deform_axis = "Z"
    obj.modifiers.move(1, 0)
    assert_animation_matches(tmp_path, file_format, [obj])


@pytest.mark.parametrize("file_format", ["ALEMBIC", "PLY"])
def test_an_animated_live_surface_has_faces(file_format, tmp_path):
    assert_animation_matches(tmp_path, file_format, [enable_live_surface(create_morph())])


def test_gltf_refuses_a_changing_topology(tmp_path):
    enable_live_surface(create_morph())
    bpy.context.scene.frame_set(3, subframe=0.5)
    with pytest.raises(RuntimeError, match=r"topology of 'chair' changes at frame 2.*Alembic"):
        export_file(tmp_path, "GLTF", "export_animation")
    assert not list(tmp_path.iterdir())


def test_alembic_has_the_colours_of_part_materials(tmp_path):
    enable_live_surface(add_green_legs(generate_shape(2)))
    bpy.context.scene.frame_end = 1
    path = export_file(tmp_path, "ALEMBIC", "export_animation")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.alembic_import(filepath=str(path), as_background_job=False)
    colours = np.array([v.color for v in bpy.data.objects["chair"].data.color_attributes[0].data])
    assert 0.1 < np.mean((colours[:, 1] > 0.2) & (colours[:, [0, 2]].max(1) < 0.01)) < 0.6


def test_a_failed_sequence_writes_no_file(tmp_path):
    cube = run_operator("mesh.primitive_cube_add")
    build = cube.modifiers.new("Build", "BUILD")
    build.use_reverse = True
    build.frame_duration = 2
    with pytest.raises(RuntimeError, match="no vertices at frame 3"):
        export_file(tmp_path, "PLY", "export_animation")
    assert not list(tmp_path.iterdir())


def capture_frames(objects):
    """Return the displayed world positions of `objects` at each frame."""
    frames = []
    for frame in range(1, LAST_FRAME + 1):
        bpy.context.scene.frame_set(frame)
        frames.append(get_displayed_geometry(objects)[0])
    return frames


@pytest.mark.parametrize(("engine", "has_modifier"), [("NONE", False), ("UNREAL", True)])
def test_fbx_blend_shapes_play_the_morph(engine, has_modifier, tmp_path):
    surface = generate_shape(2, surface=True)
    key_seeds(surface, {1: 2, LAST_FRAME: 5})
    bpy.context.scene.frame_end = LAST_FRAME
    surface.location = 1, 2, 3
    if has_modifier:
        surface.modifiers.new("Twist", "SIMPLE_DEFORM")
    path = export_file(tmp_path, "FBX", "export_animation", engine=engine)
    seconds = np.arange(1, LAST_FRAME + 1) / bpy.context.scene.render.fps
    document = read_fbx(path, seconds)
    node = document["nodes"][surface.name]
    for index, expected in enumerate(capture_frames([surface])):
        positions = np.array(node["positions"])
        for shape in (shape for shape in node["blend_shapes"] if shape["indices"]):
            positions[shape["indices"]] += np.multiply(shape["offsets"], shape["weights"][index])
        if engine == "UNREAL":
            expected = expected[:, [1, 0, 2]] * (-1, 1, 1)
        assert np.allclose(
            get_fbx_positions(document, node | {"positions": positions}), expected, atol=1e-3
        )


def test_usd_plays_meshed_morphs_and_point_morphs(tmp_path):
    points = create_morph()
    points.location.x = 4
    surface = generate_shape(2, surface=True)
    key_seeds(surface, {1: 2, LAST_FRAME: 5})
    activate_objects(points, surface)
    path = export_file(tmp_path, "USD", "export_animation")
    assert validate_usd(path) == []
    stage = Usd.Stage.Open(str(path))
    assert UsdSkel.BakeSkinning(stage.Traverse())
    geometries = [
        UsdGeom.PointBased(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.PointBased)
    ]
    for frame, expected in enumerate(capture_frames([points, surface]), 1):
        actual = [
            trimesh.transform_points(
                item.GetPointsAttr().Get(frame),
                np.array(item.ComputeLocalToWorldTransform(frame)).T,
            )
            for item in geometries
        ]
        assert compute_hausdorff_distance(np.vstack(actual), expected) < 1e-3


def test_a_still_of_a_morph_has_only_the_components_of_its_frame(tmp_path):
    expected_count = len(generate_shape(5, surface=True).data.loop_triangles)
    surface = generate_shape(2, surface=True)
    key_seeds(surface, {1: 2, LAST_FRAME: 5})
    for options in {}, {"lightmap": True}:
        path = export_file(tmp_path, "GLTF", overwrite=True, **options)
        assert read_file(path).triangle_count == pytest.approx(expected_count, rel=0.01)
