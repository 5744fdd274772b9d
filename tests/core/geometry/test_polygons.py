import numpy as np

from spgan_addon.core.geometry.asset_mesh import AssetMesh
from spgan_addon.core.geometry.polygons import list_polygons


def test_repeated_vertices_and_collapsed_faces_are_omitted():
    faces = np.array(
        [[0, 1, 2, 3], [0, 0, 1, 1], [0, 1, 2, 2], [0, 1, 0, 2], [1, 1, 2, 3], [3, 1, 2, 3]]
    )
    mesh = AssetMesh(
        vertices=np.eye(4, 3, dtype=np.float32),
        faces=faces,
        uvs=np.zeros((len(faces), 4, 2), np.float32),
        normals=np.zeros((len(faces), 4, 3), np.float32),
        face_materials=np.zeros(len(faces), int),
        material_roles=("wood",),
        vertex_parts=np.zeros(4, int),
        part_names=("body",),
    )

    corners, corner_counts, face_indices = list_polygons(mesh)

    assert face_indices.tolist() == [0, 2, 4, 5]
    assert corner_counts.tolist() == [4, 3, 3, 3]
    assert faces.take(corners).tolist() == [0, 1, 2, 3, 0, 1, 2, 1, 2, 3, 1, 2, 3]
