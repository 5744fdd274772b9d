"""Libraries of the user's assets: what they keep, and what stays out of saved files."""

import os

import bpy
import numpy as np
import pytest
from addon_helpers import import_addon_module, render_image, run_operator, save_and_reload
from asset_helpers import ASSET_COUNT, add_box, add_chair_collection
from numpy.testing import assert_allclose, assert_array_equal
from support.gltf_checks import read_gltf_json


@pytest.fixture
def chairs(tmp_path):
    return add_chair_collection(tmp_path)


def build_library(path, **values):
    run_operator("build_library", filepath=str(path), **values)
    return import_addon_module("core.assembly.lookup").load_library(path)


@pytest.fixture
def library_path(chairs, tmp_path):
    """The library of `chairs`, in an empty file."""
    path = tmp_path / "studio.library.safetensors"
    build_library(path, collection=chairs.name)
    bpy.ops.wm.read_homefile(use_empty=True)
    return path


def count_datablocks():
    names = "objects", "meshes", "materials", "images", "scenes", "collections", "libraries"
    return {name: len(getattr(bpy.data, name)) for name in names}


def read_uvs(mesh, name="UVMap"):
    return np.array([item.vector[:] for item in mesh.uv_layers[name].uv])


def list_texture_indices(data, directory):
    """Return the chairs whose texture is in the file content `data`."""
    files = [(directory / f"fabric{index}.png").read_bytes() for index in range(ASSET_COUNT)]
    return {index for index, content in enumerate(files) if content[100:200] in data}


def list_material_indices(obj):
    used = {obj.data.materials[face.material_index] for face in obj.data.polygons}
    return {int(material.name.split()[1][0]) for material in used}


def test_one_click_makes_generate_use_the_collection(chairs):
    source_uvs = np.concatenate([read_uvs(obj.data) for obj in chairs.objects if obj.data])
    bpy.context.view_layer.layer_collection.children[0].exclude = True
    bpy.context.scene.spgan_training.collection = chairs
    counts = count_datablocks()
    run_operator("build_library")
    assert count_datablocks() == counts
    first_path = bpy.context.scene.spgan_library.path

    mesh = (obj := run_operator("generate", model="chair", seed=2, surface=True)).data
    assert set(obj.vertex_groups.keys()) <= {"seat", "legs", "back"}
    corner_counts = np.bincount([face.loop_total for face in mesh.polygons])
    assert (corner_counts[3], corner_counts[6]) == (0, 8)
    assert set(map(tuple, read_uvs(mesh))) <= set(map(tuple, source_uvs))
    assert_array_equal(read_uvs(mesh, "Lightmap"), read_uvs(mesh))
    assert_allclose(mesh.color_attributes["Tint"].data[0].color, (0.25, 0.5, 0.75, 1))
    assert len(bpy.data.materials) == counts["materials"] + ("SP-GAN Colours" in bpy.data.materials)
    assert all(material.name.startswith("Fabric") for material in mesh.materials)

    run_operator("build_library")
    assert os.path.isfile(first_path)
    assert bpy.context.scene.spgan_library.path != first_path
    run_operator("use_library", model="chair")
    assert "Lightmap" not in run_operator("generate", model="chair", surface=True).data.uv_layers


def test_saved_file_has_only_the_textures_in_use_and_renders_alone(library_path, tmp_path):
    run_operator("use_library", model="chair", library=str(library_path))
    obj = run_operator("generate", model="chair", seed=0, surface=True)
    for seed in range(1, 4):
        obj.spgan.seed = seed
    run_operator("recombine", library=str(library_path), count=ASSET_COUNT)
    bpy.ops.object.delete()
    expected = list_material_indices(obj)
    assert len(expected) < ASSET_COUNT
    name = obj.name
    path = tmp_path / "client" / "scene.blend"
    path.parent.mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
    assert list_texture_indices(path.read_bytes(), tmp_path) == expected
    assert library_path.read_bytes()[-200:] not in path.read_bytes()

    library_path.unlink()
    save_and_reload(path)
    assert render_image(tmp_path / "render.png")[..., 3].any()
    assert [tuple(image.size) for image in bpy.data.images if image.packed_file] == [
        (16, 16)
    ] * len(expected)
    bpy.context.view_layer.objects.active = bpy.data.objects[name]
    bpy.data.objects[name].select_set(True)
    with pytest.raises(RuntimeError, match=r"studio\.library\.safetensors is missing"):
        run_operator("make_surface")


def test_export_has_only_the_textures_of_its_mesh(library_path, tmp_path):
    run_operator("recombine", library=str(library_path), count=ASSET_COUNT)
    obj = run_operator("recombine", library=str(library_path), seed=7, count=1)
    path = tmp_path / "variation.glb"
    run_operator("export", filepath=str(path), format="GLTF")
    assert list_texture_indices(path.read_bytes(), tmp_path) == list_material_indices(obj)


def test_recombining_needs_no_model_and_takes_parts_from_names(chairs, tmp_path):
    path = tmp_path / "things.library.safetensors"
    library = build_library(path, collection=chairs.name, model="None")
    assert library.part_names[0] == "seat"
    assert set(library.part_names) == {"seat", "leg", "back"}
    run_operator("recombine", count=3)
    objects = bpy.context.selected_objects
    assert len({tuple(obj.dimensions) for obj in objects}) == 3
    assert all(len(list_material_indices(obj)) > 1 for obj in objects)
    with pytest.raises(RuntimeError, match="already exists"):
        run_operator("build_library", collection=chairs.name, filepath=str(path))


def test_assets_are_hierarchies_instances_or_touching_child_collections(chairs):
    for name, spacing in ("Stool", 0.5), ("Crates", 3):
        child = bpy.data.collections.new(name)
        chairs.children.link(child)
        for index in range(2):
            obj = add_box(f"{name} box", (0, 9, spacing * index), (0.5, 0.5, 0.5))
            bpy.context.scene.collection.objects.unlink(obj)
            child.objects.link(obj)
    instance = bpy.data.objects.new("Instance", None)
    instance.instance_type = "COLLECTION"
    instance.instance_collection = bpy.data.collections["Stool"]
    instance.scale.x = -1
    chairs.objects.link(instance)
    bpy.data.objects["Back"].hide_set(True)
    bpy.data.objects["Back.001"].hide_render = True
    bpy.context.view_layer.update()
    steps = import_addon_module("scene.surfaces.source_objects").read_collection_sources(chairs)
    sources = import_addon_module("core.common.steps").run_to_completion(steps)
    face_counts = {source.name: len(source.mesh.faces) for source in sources}
    assert face_counts == {
        **{"Chair 0": 62, "Chair 1": 62, "Chair 2": 68, "Chair 3": 68},
        **{"Crates box": 6, "Crates box.001": 6, "Instance": 12, "Stool": 12},
    }


def test_command_builds_a_library_with_the_importers(chairs, tmp_path):
    bpy.ops.wm.stl_export(filepath=str(tmp_path / "row.stl"))
    path = tmp_path / "row.library.safetensors"
    argv = ["build-library", str(tmp_path), "--up", "-Z", f"--out={path}"]
    assert import_addon_module("ui.hooks.cli_command").run_command(argv) == 0
    library = import_addon_module("core.assembly.lookup").load_library(path)
    assert [record.name for record in library.records] == ["row.stl"]


def test_directory_is_read_by_blenders_importers_and_leaves_no_data(chairs, tmp_path, caplog):
    directory = tmp_path / "modèles"
    directory.mkdir()
    exporters = {
        "a.OBJ": lambda path: bpy.ops.wm.obj_export(filepath=path, export_selected_objects=True),
        "b.fbx": lambda path: bpy.ops.export_scene.fbx(
            filepath=path, use_selection=True, path_mode="RELATIVE"
        ),
        "c.glb": lambda path: run_operator("export", filepath=path, format="GLTF"),
        "d.blend": lambda path: bpy.data.libraries.write(path, set(bpy.context.selected_objects)),
    }
    marker = tmp_path / "driver ran"
    for index, (name, export) in enumerate(exporters.items()):
        children = bpy.data.objects[f"Chair {index}"].children
        for obj in bpy.data.objects:
            obj.select_set(obj in children)
        if name == "d.blend":
            expression = f"len(open({str(marker)!r}, 'w').name) * 0"
            children[0].driver_add("rotation_euler", 0).driver.expression = expression
        export(str(directory / name))
    (directory / "broken.fbx").write_bytes(b"Kaydara and nothing more")
    bpy.ops.wm.read_homefile(use_empty=True)
    marker.unlink(missing_ok=True)
    selected = add_box("Selected", (0, 0, 0), (1, 1, 1))
    counts = count_datablocks()
    library = build_library(
        tmp_path / "a.library.safetensors", directory=str(directory), model="chair"
    )
    assert "skipped broken.fbx" in caplog.text
    assert count_datablocks() == counts
    assert bpy.context.selected_objects == [selected]
    assert not marker.exists()
    assert len(library.records) == 4
    for index in range(4):
        source = library.get_source(index)
        assert len(source.axes) == 6
        assert 0.8 < np.ptp(source.mesh.vertices[:, 2]) < 1
        material = library.materials[library.material_roles[source.mesh.face_materials[0]]]
        content = bytes(material.images[material.colour_image_key].data)
        assert list_texture_indices(content, tmp_path) == {index}


def test_a_batch_has_only_the_textures_of_each_mesh_and_bakes_them(library_path, tmp_path):
    run_command = import_addon_module("ui.hooks.cli_command").run_command
    arguments = ["generate", f"--library={library_path}", "--seeds=7", "--format=glb"]
    assert run_command([*arguments, f"--out={tmp_path / 'plain'}"]) == 0
    (path,) = (tmp_path / "plain").glob("*.glb")
    document = read_gltf_json(path)
    assert document["asset"]["generator"] == "SP-GAN"
    expected = {int(material["name"].split()[1]) for material in document["materials"]}
    assert list_texture_indices(path.read_bytes(), tmp_path) == expected
    assert run_command([*arguments, "--atlas=256", f"--out={tmp_path / 'atlas'}"]) == 0
    (path,) = (tmp_path / "atlas").glob("*.glb")
    (image,) = read_gltf_json(path)["images"]
    assert image["name"].endswith(f"{path.stem}_BaseColor")
    assert not bpy.data.materials and not bpy.data.images
