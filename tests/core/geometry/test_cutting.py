import numpy as np
import pytest
import trimesh
from support.solid_meshes import UV_PROJECTION, build_component

from spgan_addon.core.geometry.cutting import clip_mesh

UP = np.array([0.0, 0.0, 1.0])


def measure_closed_volume(mesh):
    solid = trimesh.Trimesh(mesh.vertices, mesh.triangulate_faces()[0])
    assert solid.is_volume
    return solid.volume


@pytest.mark.parametrize(
    "solid", [trimesh.creation.box(), trimesh.creation.icosphere(2), trimesh.creation.torus(1, 0.3)]
)
def test_both_pieces_are_closed_and_keep_their_uvs(solid):
    mesh = build_component(solid, (0, 0, 0), "wood", "legs")
    normal = np.array([1.0, 0.0, 0.0])
    pieces = clip_mesh(mesh, normal, 0.123), clip_mesh(mesh, -normal, -0.123)
    assert sum(map(measure_closed_volume, pieces)) == pytest.approx(solid.volume, rel=1e-4)
    for piece in pieces:
        corners = piece.vertices[piece.faces]
        is_side = np.abs(corners[..., 0] - 0.123).max(1) > 1e-5
        np.testing.assert_allclose(piece.uvs[is_side], corners[is_side] @ UV_PROJECTION, atol=1e-5)
    vertices = {tuple(vertex) for piece in pieces for vertex in piece.vertices}
    assert vertices >= set(map(tuple, mesh.vertices))


def test_a_plane_beside_the_mesh_gives_all_or_nothing():
    mesh = build_component(trimesh.creation.box(), (0, 0, 0), "wood", "legs")
    assert clip_mesh(mesh, UP, 1) is None
    np.testing.assert_array_equal(clip_mesh(mesh, UP, -1).vertices, mesh.vertices)
