import json

import bpy
import numpy as np
import pytest
from addon_helpers import (
    ADDON_PACKAGE,
    activate_objects,
    add_filled_box,
    compute_recipe_points,
    disable_addon_temporarily,
    generate_shape,
    get_evaluated_points,
    get_recipe,
    get_world_points,
    import_addon_module,
    run_operator,
    save_and_reload,
)
from export_helpers import get_displayed_geometry
from mathutils import Matrix
from stored.scene_summaries import summarise_addon_data, summarise_geometry
from support.stored_releases import (
    RELEASES,
    SUMMARISED_RELEASES,
    assert_summary_matches,
    extract_release,
    read_member,
)


def open_release_scene(release, directory):
    extract_release(release, directory)
    bpy.ops.wm.open_mainfile(filepath=str(directory / "scene.blend"), use_scripts=False)


@pytest.mark.parametrize("release", RELEASES)
def test_an_earlier_file_plays_without_the_addon_and_stays_editable(release, tmp_path):
    with disable_addon_temporarily():
        open_release_scene(release, tmp_path)
        expected = np.load(tmp_path / "frame-5.npz")
        bpy.context.scene.frame_set(5)
        assert np.allclose(
            get_evaluated_points(bpy.data.objects["Keyed"]), expected["Keyed"], atol=1e-5
        )
        assert np.allclose(
            get_evaluated_points(bpy.data.objects["Voxels"]).mean(0), expected["Voxels"], atol=1e-4
        )
    shape = bpy.data.objects["Keyed"]
    voxels = bpy.data.objects["Voxels"]
    assert len(get_recipe(shape).layers) == 1
    for obj in shape, voxels:
        activate_objects(obj)
        obj.spgan.seed = 7
        run_operator("key_shape")
    assert shape.spgan.seed == voxels.spgan.seed == 7
    assert np.allclose(get_evaluated_points(shape), compute_recipe_points(shape), atol=1e-4)


@pytest.mark.parametrize("release", SUMMARISED_RELEASES)
def test_an_earlier_file_matches_its_summary_and_its_meshes_take_edits(release, tmp_path):
    expected = json.loads(read_member(release, "scene.json"))
    with disable_addon_temporarily():
        open_release_scene(release, tmp_path)
        assert_summary_matches(summarise_geometry(), expected["geometry"])
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"), use_scripts=False)
    assert_summary_matches(
        {"add-on": summarise_addon_data(), "geometry": summarise_geometry()}, expected
    )
    bpy.context.scene.frame_set(20)
    for name in expected["add-on"]["surfaces"]:
        surface = bpy.data.objects[name]
        stored_points, _ = get_displayed_geometry([surface, *surface.children])
        surface.spgan.seed = 77
        points, _ = get_displayed_geometry([surface, *surface.children])
        assert not np.array_equal(points, stored_points), name
    surfaces = summarise_addon_data()["surfaces"].values()
    assert not any(surface["is edited"] or surface["is stale"] for surface in surfaces)
    assert bpy.data.objects["Refined"].dimensions.z == pytest.approx(1.1, rel=0.01)


def test_the_shapes_of_the_first_release_are_meshed_and_refined(tmp_path):
    """The packed models have no tags and no sizes, and name none of the library's parts."""
    open_release_scene("0.1.0", tmp_path)
    activate_objects(bpy.data.objects["Voxels"])
    voxel_surface = run_operator("make_surface", embed=True, faces=500)
    activate_objects(bpy.data.objects["Keyed"])
    with pytest.raises(RuntimeError, match="has no part library"):
        run_operator("set_part_kind", part="legs", kind="sled")
    library_path = import_addon_module("core.assembly.lookup").find_library_path("chair")
    surface = run_operator("make_surface", embed=True, library=str(library_path))
    run_operator("set_part_kind", part="arms", kind="none")
    run_operator("lock_part", part="legs")
    run_operator("set_dimensions", height=1.3)
    run_operator("set_palette", palette="Clay")
    surface.spgan.seed = 7
    run_operator("key_shape")
    activate_objects(surface, voxel_surface)
    run_operator("match_style")
    save_and_reload(tmp_path / "refined.blend")
    surface = bpy.data.objects["Keyed"]
    assert get_recipe(surface["spgan_shape"]).locked_parts == ("legs",)
    positions, _ = get_displayed_geometry([surface], includes_collapsed=False)
    assert np.ptp(positions[:, 2]) == pytest.approx(1.3, rel=0.02)
    assert bpy.data.objects["Voxels"].data.materials[0].name.startswith("Clay")


def test_installing_over_itself_keeps_shapes_and_adds_no_handler(zip_path):
    def list_addon_handlers():
        return [
            f
            for f in bpy.app.handlers.depsgraph_update_post
            if f.__module__.startswith(ADDON_PACKAGE)
        ]

    obj = generate_shape(1)
    for seed in 2, 3:
        bpy.ops.extensions.package_install_files(
            filepath=str(zip_path), repo="user_default", enable_on_install=True
        )
        obj.spgan.seed = seed
        assert len(list_addon_handlers()) == 1 and get_recipe(obj).base.seed == seed


def test_a_corrupt_recipe_is_refused_by_name():
    obj = generate_shape(1)
    before = get_evaluated_points(obj)
    stored = obj.data["spgan_recipe"]
    valid_data = stored["data"]
    for index, data in enumerate(
        [valid_data[:50], valid_data.replace(b"code", b"cxde"), b"\xff" * 64]
    ):
        stored["data"] = data
        stored["digest"] = str(index)
        with pytest.raises(RuntimeError, match="'chair'"):
            run_operator("key_shape")
    assert np.array_equal(get_evaluated_points(obj), before)


def test_a_fill_without_a_stored_placement_keeps_its_pose_and_is_not_replaced(tmp_path):
    _, fill = add_filled_box("chair")
    name = fill.name
    bpy.context.view_layer.update()
    with disable_addon_temporarily():
        # This is how release 0.1.0 stored a fill that had a vertex moved out of the box.
        del fill["spgan_placement"], fill["spgan_fingerprint"]
        fill["spgan_fills_box"] += " 1 1.0000"
        fill.matrix_parent_inverse @= Matrix.Diagonal((1, 1, 0.5, 1))
        expected = get_world_points(fill)
    save_and_reload(tmp_path / "old.blend")
    fill = bpy.data.objects[name]
    fill.update_tag()
    assert np.allclose(get_world_points(fill), expected, atol=1e-5)
    with pytest.raises(RuntimeError, match="may hold your changes"):
        run_operator("fill_box", model="chair")
