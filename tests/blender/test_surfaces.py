import bmesh
import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    compute_bounds_diagonal,
    disable_addon_temporarily,
    generate_shape,
    get_evaluated_points,
    import_addon_module,
    render_image,
    run_operator,
    select_back,
    select_legs,
)


def compute_relative_distance(a, b):
    """Return the 95th percentile of the distance from `a` to `b`, over the diagonal of `b`."""
    return np.percentile(
        np.linalg.norm(
            a - b[import_addon_module("core.geometry.point_cloud").find_nearest_indices(b, a)],
            axis=1,
        ),
        95,
    ) / compute_bounds_diagonal(b)


def add_green_back(obj):
    select_back(obj)
    run_operator("name_part", name="Back")
    import_addon_module("scene.display.materials").create_material("Green", (0, 1, 0, 1))
    run_operator("add_part_material", part="Back", material="Green")


@pytest.mark.parametrize("seed", [1, 2, 7])
def test_a_reconstructed_surface_is_manifold_and_close_to_the_edited_points(seed):
    shape = generate_shape(seed)
    select_legs(shape)
    run_operator("resample_part", seed=5)
    add_green_back(shape)
    surface = run_operator("make_surface", method="RECONSTRUCT", faces=5000)
    mesh = bmesh.new()
    mesh.from_mesh(surface.data)
    assert 1000 < len(mesh.faces) <= 5000
    assert all(e.is_manifold and e.is_contiguous for e in mesh.edges) and all(
        v.is_manifold for v in mesh.verts
    )
    assert mesh.calc_volume(signed=True) > 0
    assert (
        compute_relative_distance(get_evaluated_points(shape), get_evaluated_points(surface)) < 0.03
        and compute_relative_distance(get_evaluated_points(surface), get_evaluated_points(shape))
        < 0.03
    )
    assert np.ptp([corner.uv[:] for corner in surface.data.uv_layers[0].data]) > 0.9
    assert surface.vertex_groups.keys()[-1] == "Back"
    heights = [[f.center.z for f in surface.data.polygons if f.material_index == i] for i in (0, 1)]
    assert np.mean(heights[1]) > np.mean(heights[0])


def test_a_keyed_surface_animates_without_its_source_shape():
    shape = generate_shape(2)
    run_operator("key_shape")
    bpy.context.scene.frame_set(20)
    shape.spgan.variety = 0
    run_operator("key_shape")
    surface = run_operator("make_surface", method="RECONSTRUCT")
    expected = {}
    for frame in 1, 10, 20:
        bpy.context.scene.frame_set(frame)
        expected[frame] = get_evaluated_points(shape)
    bpy.data.batch_remove([shape, shape.data])
    assert compute_relative_distance(
        get_evaluated_points(surface), expected[1]
    ) > compute_relative_distance(get_evaluated_points(surface), expected[20])
    surface_points = []
    for frame, cloud in expected.items():
        bpy.context.scene.frame_set(frame)
        surface_points.append(get_evaluated_points(surface))
        assert compute_relative_distance(surface_points[-1], cloud) < 0.03
    assert not np.allclose(surface_points[0], surface_points[2], atol=1e-3)


def test_the_live_surface_renders_part_materials_without_the_addon(tmp_path):
    obj = generate_shape(2)
    cloud = get_evaluated_points(obj)
    add_green_back(obj)
    import_addon_module("scene.adapters.compatibility").set_input(obj.modifiers[0], "Surface", True)
    assert (
        len(get_evaluated_points(obj)) > 2048
        and compute_relative_distance(get_evaluated_points(obj), cloud) < 0.03
    )
    with disable_addon_temporarily():
        pixels = render_image(tmp_path / "a.png")
    red, green, blue, _ = pixels[pixels[..., 3] > 0.9].T
    assert 0.1 < np.mean(green > 2 * np.maximum(red, blue)) < 0.9


def test_a_dense_cloud_has_its_count_and_outward_normals(tmp_path):
    shape = generate_shape(2)
    cloud = run_operator("make_points", count=20_000)
    assert (
        len(cloud.data.vertices) == 20_000
        and compute_relative_distance(get_evaluated_points(cloud), get_evaluated_points(shape))
        < 0.025
    )
    run_operator("export", filepath=str(tmp_path / "a"), format="NPY")
    rows = np.load(tmp_path / "a.npy")
    assert rows[rows[:, 2].argsort()[-50:], 5].mean() > 0.3
    if bpy.app.version >= (4, 5):
        activate_objects(shape)
        assert len(run_operator("make_points", count=999, native=True).data.points) == 999


def run_cli_command(*arguments):
    return import_addon_module("ui.hooks.cli_command").run_command(
        [str(argument) for argument in arguments]
    )


def test_a_batch_writes_an_asset_library_of_editable_shapes(tmp_path):
    assert (
        run_cli_command("generate", "--seeds", "3-5", "--format", "blend", "--out", tmp_path) == 0
    )
    (path,) = tmp_path.glob("*.blend")
    with bpy.data.libraries.load(str(path), assets_only=True) as (data_from, data_to):
        data_to.objects = data_from.objects
    assert sorted(obj.spgan.seed for obj in data_to.objects) == [3, 4, 5]
    assert all(obj.preview and max(obj.preview.image_pixels_float) > 0.5 for obj in data_to.objects)
