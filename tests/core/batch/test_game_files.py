"""The files of `spgan generate` for game engines and MagicaVoxel, which need no Blender."""

import json

import numpy as np
import pytest
import trimesh
from support.gltf_checks import read_gltf_json, validate_gltf
from support.vox_reader import read_vox

from spgan_addon.core import load_model
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.edits import new_recipe
from spgan_addon.core.formats.shape_writers import encode_srgb
from spgan_addon.core.palettes import format_material_name, get_material
from trainer.cli import main


def generate_file(directory, options):
    assert main(["generate", f"--out={directory}", "--seeds=3", *options.split()]) == 0
    (path,) = directory.glob("*-000003.*")
    return path


def test_glb_has_the_assembled_mesh_and_its_materials(chair, tmp_path):
    library = load_library(find_library_path("chair"))
    expected = assemble_point_shape(library, chair, new_recipe(chair, 3)).mesh
    path = generate_file(tmp_path, "--surface --format glb --palette walnut")
    scene = trimesh.load_scene(path, process=False)
    assert scene.extents == pytest.approx(np.ptp(expected.vertices, axis=0)[[0, 2, 1]], abs=1e-5)
    assert len(scene.triangles) == pytest.approx(expected.triangle_count, rel=0.01)
    names = {mesh.visual.material.name for mesh in scene.geometry.values()}
    assert names == {format_material_name("Walnut", role) for role in expected.material_roles}
    assert validate_gltf(path) == []


@pytest.mark.parametrize("options", ["", "--points 300", "--model furniture-voxels"])
def test_glb_of_points_and_voxels_is_valid_and_stands_on_the_floor(options, tmp_path):
    path = generate_file(tmp_path, f"--format glb {options}")
    assert trimesh.load_scene(path).bounds[0, 1] == pytest.approx(0, abs=0.05)
    assert validate_gltf(path) == []


def test_an_atlas_has_the_colour_of_each_face(tmp_path):
    options = "--model car --triangles 1000 --format glb"
    plain = trimesh.load_scene(generate_file(tmp_path / "plain", options), process=False)
    path = generate_file(tmp_path / "atlas", f"{options} --atlas 512 --lightmap")
    (mesh,) = trimesh.load_scene(path, process=False).geometry.values()
    image = mesh.visual.material.baseColorTexture
    colours = trimesh.visual.uv_to_color(mesh.visual.uv[mesh.faces].mean(1), image)[:, :3]
    actual = dict(zip(map(bytes, mesh.triangles), colours.tolist(), strict=True))
    assert len(plain.geometry) > 1
    for part in plain.geometry.values():
        role = part.visual.material.name.removeprefix("Oak ").lower().replace(" ", "_")
        expected = encode_srgb(np.array(get_material("Oak", role).base_colour)).tolist()
        assert all(actual[bytes(corners)] == expected for corners in part.triangles)
    assert validate_gltf(path) == []


def test_game_options_name_the_nodes_and_are_part_of_the_job(tmp_path, capsys):
    path = generate_file(tmp_path, "--lods 2 --collision")
    names = {node["name"] for node in read_gltf_json(path)["nodes"]}
    assert {"chair-000003_LOD0", "chair-000003_LOD1", "UCX_chair-000003_LOD0_00"} < names
    assert validate_gltf(path) == []
    options = json.loads((tmp_path / "manifest.jsonl").read_text("utf-8"))["options"]
    assert (options["lods"], options["collision"], options["surface"]) == (2, True, True)
    assert main(["generate", f"--out={tmp_path}", "--seeds=3", "--lods=3", "--collision"]) == 1
    assert "other settings (lods)" in capsys.readouterr().err
    assert main(["generate", f"--out={tmp_path / 'a'}", "--format=obj", "--collision"]) == 1
    assert "need the format glTF, FBX or USD, got OBJ" in capsys.readouterr().err


def test_vox_has_the_generated_grid(tmp_path):
    expected = np.argwhere(load_model("furniture-voxels").generate(3, category="sofa"))
    path = generate_file(tmp_path, "--model furniture-voxels --category sofa --format vox")
    (model,) = read_vox(path.read_bytes()).values()
    assert np.array_equal(np.argwhere(model.occupancy), expected - expected.min(0))
    assert model.origin[2] == 0
