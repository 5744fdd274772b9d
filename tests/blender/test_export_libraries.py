"""Asset libraries and MagicaVoxel files of the selection."""

import bpy
import numpy as np
import pytest
from addon_helpers import (
    activate_objects,
    add_filled_box,
    generate_shape,
    get_world_bounds,
    import_addon_module,
    run_operator,
)
from export_helpers import export_file
from support.vox_reader import read_vox

CATALOGUE_FILE_NAME = "blender_assets.cats.txt"


def append_assets(path):
    """Append the assets of `path` to an empty scene, and return them by name."""
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(path), assets_only=True) as (source, target):
        target.objects = source.objects
    for obj in target.objects:
        bpy.context.scene.collection.objects.link(obj)
    return {obj.name: obj for obj in target.objects}


def read_catalogues(directory):
    lines = (directory / CATALOGUE_FILE_NAME).read_text("utf-8").splitlines()
    return dict(line.split(":")[:2] for line in lines if ":" in line)


def test_assets_have_previews_tags_and_catalogues_and_stay_editable(tmp_path):
    user_lines = b"VERSION 1\r\n11111111-2222-3333-4444-555555555555:SP-GAN/Chair:mine"
    (tmp_path / CATALOGUE_FILE_NAME).write_bytes(user_lines)
    chair = generate_shape(2, surface=True)
    chair.location = 3, 4, 0
    points = generate_shape(2, model="table")
    box, fill = add_filled_box("furniture-voxels", category="sofa")
    box.location.z = 7
    expected_size = np.ptp(get_world_bounds(fill), axis=0)
    activate_objects(chair, points, box)
    path = export_file(tmp_path, "BLEND")
    assert chair.asset_data is None
    assert (tmp_path / CATALOGUE_FILE_NAME).read_bytes().startswith(user_lines)
    catalogues = read_catalogues(tmp_path)
    assets = append_assets(path)
    assert assets.keys() == {"chair", "table", "sofa"}
    assert len(bpy.data.objects) == 4
    for name, obj in assets.items():
        assert catalogues[obj.asset_data.catalog_id] == f"SP-GAN/{name.title()}"
        assert obj.asset_data.tags[0].name == name
        assert 0.05 < np.mean(obj.preview.image_pixels_float[:][3::4]) < 0.9
        assert obj.location[:2] == pytest.approx((0, 0), abs=1e-5)
        assert get_world_bounds(obj)[0, 2] == pytest.approx(0, abs=1e-4)
    assert len(catalogues) == 3
    assert np.ptp(get_world_bounds(assets["sofa"]), axis=0) == pytest.approx(
        expected_size, abs=1e-4
    )
    chair = assets["chair"]
    assert any(tag.name.startswith("legs: ") for tag in chair.asset_data.tags)
    bounds = get_world_bounds(chair)
    activate_objects(chair)
    run_operator("random_seed", target="SHAPE")
    assert not np.allclose(get_world_bounds(chair), bounds)


def test_a_batch_library_has_catalogues_and_the_kinds_of_parts(tmp_path):
    arguments = ["generate", "--seeds=1,2", "--surface", "--format=blend", f"--out={tmp_path}"]
    assert import_addon_module("ui.hooks.cli_command").run_command(arguments) == 0
    asset_data = append_assets(next(tmp_path.glob("*.blend")))["chair-000002"].asset_data
    assert read_catalogues(tmp_path) == {asset_data.catalog_id: "SP-GAN/Chair"}
    assert any(tag.name.startswith("legs: ") for tag in asset_data.tags)


def test_vox_has_the_voxels_of_each_fill(tmp_path):
    boxes, fills = zip(
        *(add_filled_box("furniture-voxels", category=name) for name in ("bed", "sofa")),
        strict=True,
    )
    activate_objects(*boxes)
    models = read_vox(export_file(tmp_path, "VOX").read_bytes())
    for fill in fills:
        occupancy = (
            import_addon_module("scene.shapes.voxel_shape").VoxelShape(fill).compute_occupancy()
        )
        expected = np.argwhere(occupancy)
        assert np.array_equal(np.argwhere(models[fill.name].occupancy), expected - expected.min(0))
    generate_shape(2)
    with pytest.raises(RuntimeError, match="'chair' is not a voxel shape"):
        export_file(tmp_path, "VOX", overwrite=True)
