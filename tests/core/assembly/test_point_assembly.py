from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from support.mesh_checks import get_part_vertices, is_attached

from spgan_addon.core import edits
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.edits.part_edits import resolve_part_weights
from spgan_addon.core.geometry.surface_sampling import sample_surface
from spgan_addon.core.recipe import PartSource, SourceChoice
from spgan_addon.core.shaping.evaluation import points_of
from spgan_addon.core.shaping.recipe_file import StoredShape


@pytest.fixture(scope="module")
def recipe(chair):
    return edits.new_recipe(chair, 0)


@pytest.fixture(scope="module")
def assembly(chair_library, chair, recipe):
    return assemble_point_shape(chair_library, chair, recipe)


def measure_distances(mesh, points):
    return KDTree(sample_surface(mesh, 20_000)[0]).query(points)[0]


@pytest.mark.parametrize("seed", range(4))
def test_mesh_follows_the_points(chair_library, chair, seed):
    recipe = edits.new_recipe(chair, seed)
    mesh = assemble_point_shape(chair_library, chair, recipe).mesh
    assert np.median(measure_distances(mesh, points_of(chair, recipe))) < 0.02
    assert {"seat", "legs"} <= set(mesh.part_names)
    assert mesh.vertices[:, 2].min() == pytest.approx(0, abs=1e-3)
    assert is_attached(mesh)


def test_part_edit_changes_only_its_part(chair_library, chair, recipe, assembly):
    edited_recipe = edits.resample_part(chair, recipe, "legs", 1)
    edited = assemble_point_shape(chair_library, chair, edited_recipe).mesh
    before = assembly.mesh
    assert not np.array_equal(get_part_vertices(edited, "legs"), get_part_vertices(before, "legs"))
    assert_array_equal(get_part_vertices(edited, "seat"), get_part_vertices(before, "seat"))
    assert is_attached(edited)


def test_stored_choice_gives_the_same_mesh(chair_library, chair, recipe):
    recipe = edits.resample_part(chair, recipe, "legs", 1)
    expected = assemble_point_shape(chair_library, chair, recipe)
    data = StoredShape(replace(recipe, source_choice=expected.choice)).to_bytes()
    stored = StoredShape.from_bytes(data, "shape").recipe
    assert stored.source_choice == expected.choice
    actual = assemble_point_shape(chair_library, chair, stored)
    assert_array_equal(actual.mesh.vertices, expected.mesh.vertices)


def test_stored_choice_is_used_only_if_it_is_valid(chair_library, chair, recipe, assembly):
    (key,) = assembly.choice.sources

    def assemble_with(library_hash, source):
        parts = np.unique(chair_library.samples[3, 0]).tolist()
        choice = SourceChoice(
            library_hash, {key: tuple(PartSource(p, source, False) for p in parts)}
        )
        return assemble_point_shape(chair_library, chair, replace(recipe, source_choice=choice))

    assert {item.source for item in assemble_with(chair_library.hash, 0).choice.sources[key]} == {0}
    assert assemble_with("another library", 0).choice == assembly.choice
    assert assemble_with(chair_library.hash, 10**6).choice == assembly.choice


def test_moved_points_move_the_mesh(chair_library, chair, recipe, assembly):
    points = points_of(chair, recipe)
    moved = points.copy()
    moved[:, 0] += 0.3 * points[:, 2]
    mesh = assemble_point_shape(chair_library, chair, recipe, moved).mesh
    expected = assembly.mesh.vertices.copy()
    expected[:, 0] += 0.3 * expected[:, 2]
    assert_allclose(mesh.vertices[: len(expected)], expected, atol=0.04)


def test_region_that_no_part_explains_is_reconstructed(chair_library, chair, recipe):
    points = points_of(chair, recipe)
    indices = np.arange(0, len(points), 32)
    points[indices] = np.linspace(points[0], points[0] + (1.5, 0, 0), len(indices))
    mesh = assemble_point_shape(chair_library, chair, recipe, points).mesh
    assert "reconstructed" in mesh.part_names
    assert measure_distances(mesh, points[indices[-20:]]).max() < 0.05


def test_deleted_points_remove_their_components(chair_library, chair, recipe, assembly):
    is_present = resolve_part_weights(chair, recipe, "legs") == 0
    mesh = assemble_point_shape(chair_library, chair, recipe, present_mask=is_present).mesh
    assert mesh.vertices[:, 2].min() > 0.05
    assert_array_equal(get_part_vertices(mesh, "seat"), get_part_vertices(assembly.mesh, "seat"))
