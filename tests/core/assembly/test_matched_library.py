from dataclasses import replace

import numpy as np
import pytest
import trimesh
from support.solid_meshes import build_component

from spgan_addon.core import load_model, matching
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.matched_parts import add_matched_mesh
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.edits import set_dimensions
from spgan_addon.core.geometry.asset_mesh import merge_asset_meshes
from spgan_addon.core.refinement.part_kinds import set_part_kind
from spgan_addon.core.shaping import points_of

MODEL = load_model("chair")
SEAT_HEIGHT = 0.45


def build_box(lower, upper):
    return build_component(trimesh.creation.box(bounds=(lower, upper)), (0, 0, 0), "teak", "chair")


@pytest.fixture(scope="module")
def match():
    """A chair whose rear legs are also the posts of its back, with its library and its recipe."""
    boxes = [
        build_box((-0.22, -0.22, SEAT_HEIGHT), (0.22, 0.2, SEAT_HEIGHT + 0.04)),
        build_box((-0.18, 0.19, 0.7), (0.18, 0.21, 0.9)),
    ]
    for x in -0.22, 0.18:
        boxes.append(build_box((x, -0.21, 0), (x + 0.04, -0.17, SEAT_HEIGHT)))
        boxes.append(build_box((x, 0.18, 0), (x + 0.04, 0.22, 0.92)))
    mesh = merge_asset_meshes(boxes)
    recipe = matching.match(MODEL, mesh.vertices, mesh.triangulate_faces()[0], False).recipe
    points = points_of(MODEL, recipe)
    library = add_matched_mesh(load_library(find_library_path("chair")), mesh, points)
    return mesh, library, recipe


def select_own_faces(mesh):
    return mesh.select_faces(np.array(mesh.material_roles)[mesh.face_materials] == "teak")


def test_an_unedited_match_has_no_cuts(match):
    expected, library, recipe = match
    actual = assemble_point_shape(library, MODEL, recipe).mesh
    for name in "vertices", "faces", "uvs":
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


def test_new_legs_replace_the_posts_only_below_the_seat(match):
    mesh, library, recipe = match
    recipe = set_part_kind(library, MODEL, recipe, "legs", "cantilever")
    result = assemble_point_shape(library, MODEL, recipe).mesh
    kept = select_own_faces(result).vertices
    assert kept[:, 2].min() == pytest.approx(SEAT_HEIGHT, abs=0.02)
    assert result.vertices[:, 2].min() == pytest.approx(0, abs=1e-3)
    expected = mesh.vertices[mesh.vertices[:, 2] > SEAT_HEIGHT + 0.01]
    assert np.abs(expected[:, None] - kept).max(2).min(1).max() < 1e-6


def test_sliders_and_dimensions_deform_the_mesh_and_keep_its_uvs(match):
    mesh, library, recipe = match
    latent = 0.8 * recipe.base.latent + 0.2 * MODEL.latent(1)
    recipe = set_dimensions(
        replace(recipe, base=replace(recipe.base, latent=latent)), (0.6, None, None)
    )
    result = assemble_point_shape(library, MODEL, recipe).mesh
    assert result.material_roles == ("teak",)
    assert np.ptp(result.vertices[:, 0]) == pytest.approx(0.6, abs=1e-3)
    assert set(map(tuple, result.uvs.reshape(-1, 2))) >= set(map(tuple, mesh.uvs.reshape(-1, 2)))
