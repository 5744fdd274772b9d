"""Meshes of closed components, as inputs of the finishing steps."""

import numpy as np
import trimesh

from spgan_addon.core.geometry.asset_mesh import TRIANGLE_CORNERS, AssetMesh, merge_asset_meshes

UV_PROJECTION = np.array([[1, 0], [0, 1], [0.5, 0.5]], np.float32)


def convert_to_trimesh(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.triangulate_faces()[0], process=False)


def build_component(source, centre, material, part):
    """Return the trimesh `source` at `centre`. Its UVs are its positions times `UV_PROJECTION`."""
    vertices = np.float32(source.vertices + centre)
    faces = np.int32(source.faces[:, TRIANGLE_CORNERS])
    return AssetMesh(
        vertices,
        faces,
        vertices[faces] @ UV_PROJECTION,
        np.float32(source.face_normals[:, None].repeat(4, 1)),
        np.zeros(len(faces), np.int32),
        (material,),
        np.zeros(len(vertices), np.int32),
        (part,),
    )


def build_table():
    """Return a finely divided top from z = 0.7 to 0.74, on four thin legs that only touch it."""
    top = trimesh.creation.box((1.2, 0.8, 0.04)).subdivide().subdivide().subdivide()
    leg = trimesh.creation.cylinder(0.006, 0.7, sections=16)
    centres = [(x, y, 0.35) for x in (-0.5, 0.5) for y in (-0.3, 0.3)]
    legs = [build_component(leg, centre, "metal", "legs") for centre in centres]
    return merge_asset_meshes([build_component(top, (0, 0, 0.72), "wood", "top"), *legs])


def assert_table_attributes_kept(mesh, uv_tolerance):
    """Require the materials, parts and UVs of `build_table` on `mesh`."""
    is_leg = mesh.vertices[mesh.faces, 2].min(1) < 0.6
    assert (np.array(mesh.material_roles)[mesh.face_materials[is_leg]] == "metal").all()
    assert (
        mesh.material_roles[mesh.face_materials[mesh.vertices[mesh.faces, 2].min(1).argmax()]]
        == "wood"
    )
    parts = np.array(mesh.part_names)[mesh.vertex_parts]
    assert set(parts[mesh.vertices[:, 2] < 0.6]) == {"legs"}
    assert set(parts[mesh.vertices[:, 2] > 0.73]) == {"top"}
    expected_uvs = mesh.vertices[mesh.faces] @ UV_PROJECTION
    np.testing.assert_allclose(mesh.uvs, expected_uvs, atol=uv_tolerance)
    np.testing.assert_allclose(np.linalg.norm(mesh.normals, axis=-1), 1, atol=1e-4)
