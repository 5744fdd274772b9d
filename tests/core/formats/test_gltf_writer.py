import io
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image
from support.gltf_checks import read_gltf_json, validate_gltf

from spgan_addon.core.common.source_materials import (
    SourceImage,
    SourceMaterial,
    build_principled_graph,
)
from spgan_addon.core.formats.gltf_materials import is_exact_in_gltf
from spgan_addon.core.formats.gltf_writer import Node, encode_glb
from spgan_addon.core.formats.pbr_materials import convert_role_material, convert_source_material
from spgan_addon.core.geometry.mesh import Mesh
from spgan_addon.core.geometry.triangle_meshes import build_flat_mesh


def create_image(colour, suffix="png"):
    stream = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(stream, suffix)
    return SourceImage(f"{colour}.{suffix}", stream.getvalue())


def create_material(name, images, **keywords):
    textures = {channel: image.key for channel, image in images.items()}
    graph = build_principled_graph((1, 0.5, 0.25, 1), 0.75, 0.5, textures=textures, **keywords)
    images = {image.key: image for image in images.values()}
    return SourceMaterial(name, (1, 0.5, 0.25, 1), 0.75, 0.5, graph, images)


def write_box(path, materials, roles):
    """Write a box with random UVs and colours, whose faces alternate between `roles`."""
    box = trimesh.creation.box((1, 2, 3))
    random = np.random.default_rng(0)
    mesh = replace(
        build_flat_mesh(Mesh(np.array(box.vertices), np.array(box.faces))),
        uvs=random.random((12, 4, 2), np.float32),
        face_materials=np.arange(12) % len(roles),
        material_roles=roles,
        source_materials={material.role: material for material in materials},
        corner_layers={"paint": random.random((12, 4, 4), np.float32)},
    )
    path.write_bytes(
        encode_glb([Node("box", mesh)], lambda mesh, role: convert_role_material(mesh, "Oak", role))
    )
    return mesh


def test_a_users_textures_and_colours_are_written_only_where_they_are_used(tmp_path):
    images = {"Base Color": create_image("red", "jpeg"), "Metallic": create_image("blue")}
    used = create_material("used", images, colour_layer="paint")
    unused = create_material("unused", {"Base Color": create_image("green")})
    assert is_exact_in_gltf(convert_source_material(used))
    path = tmp_path / "box.glb"
    write_box(path, [used, unused], (used.role, "glass", "light"))
    document = read_gltf_json(path)
    assert [image["name"] for image in document["images"]] == ["red", "blue"]
    textured, glass, light = document["materials"]
    assert textured["pbrMetallicRoughness"] == {
        "baseColorFactor": [1, 0.5, 0.25, 1],
        "metallicFactor": 0.75,
        "roughnessFactor": 0.5,
        "baseColorTexture": {"index": 0},
        "metallicRoughnessTexture": {"index": 1},
    }
    assert glass["extensions"] == {"KHR_materials_transmission": {"transmissionFactor": 1}}
    assert max(light["emissiveFactor"]) == 1
    primitives = document["meshes"][0]["primitives"]
    assert ["COLOR_0" in item["attributes"] for item in primitives] == [True, False, False]
    assert images["Base Color"].data in path.read_bytes()
    assert validate_gltf(path) == []


def test_each_corner_keeps_its_position_normal_and_uv(tmp_path):
    mesh = write_box(tmp_path / "box.glb", [], ("wood",))
    (actual,) = trimesh.load_scene(tmp_path / "box.glb", process=False).geometry.values()
    z_up = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    assert np.allclose(actual.triangles @ z_up, mesh.vertices[mesh.faces[:, :3]])
    assert np.allclose(actual.vertex_normals[actual.faces] @ z_up, mesh.normals[:, :3])
    assert np.allclose(actual.visual.uv[actual.faces], mesh.uvs[:, :3], atol=1e-6)


@pytest.mark.parametrize("defect", ["image format", "procedural node", "cycle"])
def test_a_material_that_gltf_lacks_is_approximated(defect, tmp_path):
    image = create_image("red", "bmp" if defect == "image format" else "png")
    material = create_material("odd", {"Base Color": image})
    if defect == "procedural node":
        material.graph["nodes"][2]["type"] = "ShaderNodeTexNoise"
    elif defect == "cycle":
        material.graph["links"].append([3, "Result_Color", 3, "B_Color"])
    assert not is_exact_in_gltf(convert_source_material(material))
    write_box(tmp_path / "box.glb", [material], (material.role,))
    assert "images" not in read_gltf_json(tmp_path / "box.glb")
    assert validate_gltf(tmp_path / "box.glb") == []
