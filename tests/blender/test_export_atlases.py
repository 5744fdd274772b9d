"""An atlas shows the same colours as the materials that it replaces."""

import re

import bpy
import numpy as np
import pytest
from addon_helpers import import_addon_module, run_operator
from export_helpers import export_file
from file_readers import decode_srgb, read_fbx, validate_usd
from support.gltf_checks import read_gltf_json, validate_gltf

RED = 0.8, 0.05, 0.05, 1
BLUE = 0.05, 0.05, 0.8, 1
GREEN = 0.05, 0.5, 0.05, 1


def add_material(obj, colour, metallic=0):
    material = import_addon_module("scene.display.materials").create_material("user", colour)
    shader = material.node_tree.nodes["Principled BSDF"]
    shader.inputs["Metallic"].default_value = metallic
    obj.data.materials.append(material)
    return material.node_tree, shader


def add_sphere():
    """Add a sphere with a green metal top. Return it, and the nodes of its red bottom."""
    sphere = run_operator("mesh.primitive_uv_sphere_add", segments=16, ring_count=8)
    nodes = add_material(sphere, RED)
    add_material(sphere, GREEN, metallic=1)
    for face in sphere.data.polygons:
        face.material_index = int(face.center.z > 0)
    return sphere, *nodes


def sample_imported_colours(path):
    """Import a glTF file. Return for each mesh its face centres, and their linear base colours."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    (image,) = [image for image in bpy.data.images if "BaseColor" in image.name]
    pixels = decode_srgb(np.reshape(image.pixels[:], (*image.size, 4)))
    for obj in (obj for obj in bpy.data.objects if obj.type == "MESH"):
        uvs = np.reshape([item.vector for item in obj.data.uv_layers[0].uv], (-1, 3, 2)).mean(1)
        columns, rows = (uvs * image.size).astype(int).T
        yield np.array([face.center for face in obj.data.polygons]), pixels[rows, columns, :3]


@pytest.mark.parametrize("kind", ["constant", "image", "procedural"])
def test_every_lod_keeps_its_colours(kind, tmp_path):
    sphere, tree, shader = add_sphere()
    if kind == "image":
        sphere.data.uv_layers[0].name = "mine"
        for face in sphere.data.polygons:
            for index in face.loop_indices:
                sphere.data.uv_layers[0].uv[index].vector = 0.25 + (face.center.x > 0) / 2, 0.5
        texture = tree.nodes.new("ShaderNodeTexImage")
        texture.image = bpy.data.images.new("two", 2, 1, float_buffer=True)
        texture.image.pixels = RED + BLUE
        texture.interpolation = "Closest"
        uv_map = tree.nodes.new("ShaderNodeUVMap")
        uv_map.uv_map = "mine"
        tree.links.new(uv_map.outputs[0], texture.inputs[0])
        tree.links.new(texture.outputs[0], shader.inputs["Base Color"])
    elif kind == "procedural":
        # A diffuse shader replaces the Principled one where the object's own X is positive.
        types = "TexCoord", "SeparateXYZ", "Math", "BsdfDiffuse", "MixShader"
        position, axes, sign, diffuse, mix = (tree.nodes.new(f"ShaderNode{name}") for name in types)
        sign.operation = "SIGN"
        diffuse.inputs["Color"].default_value = BLUE
        tree.links.new(position.outputs["Object"], axes.inputs[0])
        tree.links.new(axes.outputs["X"], sign.inputs[0])
        for node, socket in zip((sign, shader, diffuse), mix.inputs, strict=True):
            tree.links.new(node.outputs[0], socket)
        tree.links.new(mix.outputs[0], tree.nodes["Material Output"].inputs[0])
    sphere.location.x = -9
    path = export_file(tmp_path, "GLTF", atlas=True, atlas_size=256, lod_count=2)
    assert validate_gltf(path) == []
    (material,) = read_gltf_json(path)["materials"]
    assert "metallicRoughnessTexture" in material["pbrMetallicRoughness"]
    samples = list(sample_imported_colours(path))
    assert len(samples) == 2
    for centres, colours in samples:
        is_blue = (centres[:, :1] > 0) & (kind != "constant")
        expected = np.where(centres[:, 2:] > 0, GREEN[:3], np.where(is_blue, BLUE[:3], RED[:3]))
        is_off_borders = np.abs(centres[:, [0, 2]]).min(1) > 0.3
        assert np.allclose(colours[is_off_borders], expected[is_off_borders], atol=0.02)


def test_fbx_embeds_the_textures_and_usd_refers_to_them(tmp_path):
    add_sphere()
    options = {"engine": "UNREAL", "atlas": True, "atlas_size": 256}
    document = read_fbx(export_file(tmp_path, "FBX", **options))
    assert document["nodes"]["SM_Sphere"]["materials"] == ["M_Sphere"]
    expected_names = ["T_Sphere_BaseColor.png", "T_Sphere_Metallic.png"]
    assert sorted(document["embedded_images"]) == expected_names
    assert [path.name for path in tmp_path.iterdir()] == ["shape.fbx"]
    assert validate_usd(export_file(tmp_path, "USD", **options)) == []
    names = [path.name.partition("-")[2] for path in (tmp_path / "textures").iterdir()]
    assert sorted(names) == expected_names


@pytest.mark.parametrize("storage", ["file", "packed", "unsaved"])
def test_usd_refers_to_a_changed_image_and_keeps_that_of_an_earlier_file(storage, tmp_path):
    _, tree, shader = add_sphere()
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image = image = bpy.data.images.new("paint", 2, 2)
    tree.links.new(node.outputs["Color"], shader.inputs["Base Color"])
    colours = {"red": (1, 0, 0, 1), "blue": (0, 0, 1, 1)}
    for name, colour in colours.items():
        image.pixels[:] = colour * 4
        if storage == "file":
            image.filepath_raw = str(tmp_path / "paint.png")
            image.save()
        elif storage == "packed":
            image.pack()
        run_operator("export", filepath=str(tmp_path / "out" / f"{name}.usd"))
    for name, colour in colours.items():
        (reference,) = re.findall("@(.+)@", (tmp_path / "out" / f"{name}.usd").read_text("utf-8"))
        assert bpy.data.images.load(str(tmp_path / "out" / reference)).pixels[:3] == colour[:3]
