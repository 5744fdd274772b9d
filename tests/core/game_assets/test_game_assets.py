from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.formats.game_options import UNREAL, GameOptions, make_names_unique
from spgan_addon.core.game_assets.building import LIGHTMAP_LAYER, build_game_asset
from spgan_addon.core.game_assets.collision import MAX_HULL_COUNT
from spgan_addon.core.geometry.asset_mesh import merge_asset_meshes
from spgan_addon.core.geometry.mesh import Mesh
from spgan_addon.core.geometry.triangle_meshes import build_flat_mesh, convert_to_triangles


def convert_to_trimesh(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces[:, :3], process=False)


def build_box(extents, centre=(0, 0, 0), part="body"):
    box = trimesh.creation.box(extents)
    mesh = build_flat_mesh(Mesh(box.vertices + centre, np.array(box.faces)), "wood")
    return replace(mesh, part_names=(part,))


def compute_cross_product(first, second):
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def test_lightmap_triangles_do_not_overlap(mesh):
    for lod in build_game_asset("a", mesh, GameOptions(lod_count=2, has_lightmap=True)).lods:
        uvs = lod.corner_layers[LIGHTMAP_LAYER][:, :3].astype(float)
        assert uvs.min() > 0 and uvs.max() < 1
        edges = np.roll(uvs, -1, 1) - uvs
        areas = compute_cross_product(edges[:, 0], edges[:, 1]) / 2
        assert areas.min() > -1e-9 and areas.sum() > 0.1
        # No triangle contains the centre of another.
        centres = uvs.mean(1)[areas > 1e-8][:500, None, None]
        is_inside = (compute_cross_product(edges, centres - uvs) > 0).all(2)
        assert (is_inside.sum(1) == 1).all()


def test_lods_keep_the_legs_of_a_table_of_boxes_and_drop_its_studs():
    boxes = [build_box((2, 1, 0.05), (0, 0, 0.725))]
    boxes += [build_box((0.05, 0.05, 0.7), (x, y, 0.35)) for x in (-0.9, 0, 0.9) for y in (0, 0.4)]
    studs = [build_box((0.02,) * 3, (x / 10, 0, 0.76)) for x in range(7)]
    lods = build_game_asset("a", merge_asset_meshes(boxes + studs), GameOptions(lod_count=3)).lods
    assert [len(lod.faces) for lod in lods] == [168, 84, 84]
    assert (np.abs(lods[-1].vertices[:, 2]) < 1e-6).sum() == 6 * 4


def test_hulls_are_convex_and_enclose_the_mesh(mesh):
    hulls = build_game_asset("a", mesh, GameOptions(has_collision=True)).hulls
    assert len(mesh.part_names) <= len(hulls) <= MAX_HULL_COUNT
    samples = np.vstack([mesh.vertices, mesh.vertices[mesh.faces[:, :3]].mean(1)])
    distances = []
    for hull in hulls:
        solid = convert_to_trimesh(hull)
        reference = ConvexHull(hull.vertices)
        assert solid.is_watertight and len(solid.faces) <= 68
        assert solid.volume == pytest.approx(reference.volume, rel=1e-3)
        distances.append(
            (samples @ reference.equations[:, :3].T + reference.equations[:, 3]).max(1)
        )
    assert np.min(distances, 0).max() < 1e-4


def test_hulls_leave_the_space_under_a_table_and_inside_a_ring():
    legs = [build_box((0.1, 0.1, 1), (x, y, 0.5), "legs") for x in (-1, 1) for y in (-1, 1)]
    table = merge_asset_meshes([*legs, build_box((2.1, 2.1, 0.1), (0, 0, 1.05), "top")])
    options = GameOptions(has_collision=True)
    hulls = build_game_asset("table", table, options).hulls
    assert [len(hull.vertices) for hull in hulls] == [8] * 5
    torus = trimesh.creation.torus(1, 0.1, 24, 8)
    ring = build_flat_mesh(Mesh(np.array(torus.vertices), np.array(torus.faces)))
    hulls = build_game_asset("ring", ring, options).hulls
    assert sum(convert_to_trimesh(hull).volume for hull in hulls) < 0.6 * torus.convex_hull.volume


def test_lods_of_a_mesh_with_split_vertices_stay_closed_and_flat_shaded():
    corners = trimesh.creation.icosphere(2).triangles.reshape(-1, 3)
    sphere = build_flat_mesh(Mesh(corners, np.arange(len(corners)).reshape(-1, 3)), "wood")
    lods = build_game_asset("sphere", sphere, GameOptions(lod_count=5)).lods
    assert [len(lod.faces) for lod in lods] == [320, 160, 80, 48, 48]
    assert all(convert_to_trimesh(lod).is_watertight for lod in lods)
    assert np.allclose(lods[2].normals[:, 1], convert_to_trimesh(lods[2]).face_normals, atol=1e-5)


def test_a_concave_quad_is_split_inside_itself():
    vertices = np.array([[0, 0, 0], [1, 1, 0], [2, 0, 0], [1, 3, 0]], float)
    quad = replace(build_box((1, 1, 1)), vertices=vertices)
    quad = replace(quad, faces=np.tile(np.arange(4), (12, 1)), vertex_parts=np.zeros(4, int))
    assert convert_to_trimesh(convert_to_triangles(quad)).area == pytest.approx(12 * 2)


def test_an_atlas_that_is_too_small_is_refused():
    corners = np.random.default_rng(0).normal(size=(9000, 3))
    soup = build_flat_mesh(Mesh(corners, np.arange(9000).reshape(-1, 3)), "wood")
    with pytest.raises(SpganError, match=r"'soup' has 3,000 charts.*at least 512 texels, got 256"):
        build_game_asset("soup", soup, GameOptions(atlas_size=256))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chair.001", "SM_chair_001"),
        ("SM_Rock", "SM_Rock"),
        ("椅子", "SM_Shape"),
        ("a" * 60 + "-000003", "SM_" + "a" * 30 + "_000003"),
    ],
)
def test_names_for_an_engine_are_short_identifiers(name, expected):
    assert UNREAL.format_asset_name(name) == expected


def test_repeated_names_get_a_free_number():
    assert make_names_unique(["a", "A", "a_2", "a"]) == ["a", "A_3", "a_2", "a_4"]
