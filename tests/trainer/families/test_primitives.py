from dataclasses import replace

import numpy as np
import pytest
from primitive_examples import EXAMPLE_BUILDERS

from spgan_addon.core.geometry.shading import compute_area_vectors
from spgan_addon.core.geometry.topology import count_uv_islands
from trainer.families import primitives as p

UNIT = (0, 1)
CUBE = p.build_box(UNIT, UNIT, UNIT, "wood")


def build_shape(*solids):
    return p.FamilyShape({"body": list(solids)}, {})


def count_covering_triangles(triangles):
    """Return, for the centre of each (3, 2) triangle, the number of triangles that contain it."""
    corners = triangles[..., 0].astype(float) + 1j * triangles[..., 1]
    offsets = corners.mean(1)[:, None, None] - corners
    return ((offsets * (np.roll(corners, -1, 1) - corners).conj()).imag > 0).all(2).sum(1)


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("name", EXAMPLE_BUILDERS)
def test_primitive_is_valid_and_has_even_uvs_that_do_not_overlap(name, is_mirrored):
    shape = p.place_on_floor(build_shape(p.mirror_solids(EXAMPLE_BUILDERS[name]())[is_mirrored]))
    assert p.find_shape_defects(shape) == []
    mesh = p.build_asset_mesh(shape)
    areas = np.linalg.norm(compute_area_vectors(mesh.vertices, mesh.faces), axis=1)
    uv_vertices = np.pad(mesh.uvs.reshape(-1, 2), ((0, 0), (0, 1)))
    uv_areas = compute_area_vectors(uv_vertices, np.arange(mesh.faces.size).reshape(-1, 4))[:, 2]
    assert uv_areas.min() > 0
    assert np.abs(uv_areas - areas).sum() < 0.15 * areas.sum()
    assert count_uv_islands(mesh) <= 3
    assert count_covering_triangles(mesh.uvs[:, :3]).max() == 1


@pytest.mark.parametrize("size", [(2, 0.5, 0.03), (0.5, 2, 0.03), (0.05, 0.05, 2)])
def test_board_fills_its_box_with_flat_faces_and_u_along_its_length(size):
    board = p.build_box(*((0, length) for length in size), "wood")
    np.testing.assert_allclose(board.bounds, [(0, 0, 0), size], atol=1e-12)
    mesh = p.build_asset_mesh(build_shape(board))
    face = np.linalg.norm(compute_area_vectors(mesh.vertices, mesh.faces), axis=1).argmax()
    assert np.ptp(mesh.uvs[face, :, 0]) == pytest.approx(2, abs=0.02)
    assert (mesh.normals[face] @ board.face_normals[face]).min() > np.cos(np.radians(5))
    assert count_uv_islands(mesh) == 1


def test_edges_without_a_bevel_are_hard():
    box = p.build_box(UNIT, UNIT, UNIT, "wood", bevel=0)
    normals = p.build_asset_mesh(build_shape(box)).normals
    np.testing.assert_allclose(normals, np.repeat(box.face_normals[:, None], 4, 1), atol=1e-6)


def test_lathe_assigns_a_material_to_each_edge_of_its_profile():
    solid = p.build_lathe([(1, 0), (1, 1), (2, 1), (2, 2)], ["wood", "metal", "glass"])
    z = solid.face_centres[:, 2]
    assert set(solid.face_materials[z < 0.9]) == {"wood"}
    assert set(solid.face_materials[np.isclose(z, 1)]) == {"metal"}
    assert set(solid.face_materials[z > 1.1]) == {"glass"}


def test_sweep_drops_the_rings_of_a_straight_path():
    solid = p.build_sweep(np.linspace((0, 0, 0), (1, 2, 3), 20), 0.01, "metal", bevel=0)
    assert len(solid.vertices) == 2 * p.choose_side_count(0.01)


@pytest.mark.parametrize(
    ("solids", "expected"),
    [
        ([replace(CUBE, faces=CUBE.faces[1:])], "body[0] is open or non-manifold"),
        ([replace(CUBE, faces=CUBE.faces[:, ::-1])], "body[0] is inverted"),
        (p.translate_solids(CUBE, (0, 0, 0.1)), "the lowest point is at z = 0.1000"),
        (p.repeat_linearly(CUBE, 2, (1.001, 0, 0)), "detached or fully enclosed: body[1]"),
        (p.repeat_linearly(CUBE, 2, (0.5, 0, 0)), "body[0] z-fights with body[1]"),
        (p.repeat_linearly(CUBE, 2, (1, 0, 0)), None),
    ],
)
def test_defects_are_reported(solids, expected):
    assert p.find_shape_defects(build_shape(*solids)) == ([expected] if expected else [])
