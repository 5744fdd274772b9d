"""Kinds, locks, dimensions and styles. No test depends on what a seed looks like."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import cKDTree
from support.mesh_checks import get_part_vertices, is_attached
from support.morph_playback import evaluate_morph_targets

from spgan_addon.core import edits, exploring, load_model
from spgan_addon.core.animation.morph_targets import build_morph
from spgan_addon.core.animation.scaled_targets import apply_dimensions
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.assembly.resizing import measure_component_sections
from spgan_addon.core.assembly.tags import get_mesh_tags
from spgan_addon.core.common.errors import SpganError
from spgan_addon.core.geometry.contacts import label_mesh_components
from spgan_addon.core.geometry.surface_sampling import sample_surface
from spgan_addon.core.refinement.locks import set_base, set_part_lock
from spgan_addon.core.refinement.part_kinds import get_part_kinds, set_part_kind
from spgan_addon.core.refinement.slider_labels import EXTENT_WORDS, compute_slider_labels
from spgan_addon.core.refinement.style import LegStyle, find_similar_kind
from spgan_addon.core.shaping import points_of
from spgan_addon.core.shaping.recipe_file import StoredShape
from spgan_addon.core.shaping.timeline import evaluate_recipe_at


def store_and_load(recipe):
    return StoredShape.from_bytes(StoredShape(recipe).to_bytes(), "test").recipe


def assert_same_parts(first, second, parts):
    for part in parts:
        expected = get_part_vertices(first, part)
        np.testing.assert_allclose(get_part_vertices(second, part), expected, atol=1e-5)


@pytest.mark.parametrize(("part", "kind"), [("legs", "sled"), ("back", "slat"), ("arms", "loop")])
def test_mesh_and_points_get_the_kind_and_other_parts_stay(chair, chair_library, part, kind):
    recipe = edits.new_recipe(chair, 1)
    before = assemble_point_shape(chair_library, chair, recipe).mesh
    recipe = store_and_load(set_part_kind(chair_library, chair, recipe, part, kind))
    assembly = assemble_point_shape(chair_library, chair, recipe)

    assert get_mesh_tags(chair_library, assembly)[part] == kind
    assert is_attached(assembly.mesh)
    assert_same_parts(before, assembly.mesh, set(before.part_names) - {part})
    distances = cKDTree(points_of(chair, recipe)).query(sample_surface(assembly.mesh, 500)[0])[0]
    assert np.percentile(distances, 90) < 0.06

    stored = store_and_load(replace(recipe, source_choice=assembly.choice))
    mesh = assemble_point_shape(chair_library, chair, stored).mesh
    assert_same_parts(assembly.mesh, mesh, mesh.part_names)


def test_choosing_again_replaces_the_layer(chair, chair_library):
    recipe = edits.new_recipe(chair, 1)
    original_kind = get_part_kinds(chair_library, chair, recipe)["legs"]
    for kind in "sled", "pedestal":
        recipe = set_part_kind(chair_library, chair, recipe, "legs", kind)
        assert len(recipe.layers) <= 1
    assert not set_part_kind(chair_library, chair, recipe, "legs", original_kind).layers
    with pytest.raises(SpganError, match="no kind 'none'"):
        set_part_kind(chair_library, chair, recipe, "legs", "none")


def test_resampling_absent_arms_adds_arms(chair, chair_library):
    for seed in range(4):
        recipe = set_part_kind(chair_library, chair, edits.new_recipe(chair, seed), "arms", "none")
        recipe = edits.resample_part(chair, recipe, "arms", 5)
        assert "arms" in assemble_point_shape(chair_library, chair, recipe).mesh.part_names


def test_locked_part_is_exact_and_a_seed_does_not_depend_on_earlier_ones(chair, chair_library):
    recipe = set_part_lock(chair_library, chair, edits.new_recipe(chair, 1), "legs", True)
    before = assemble_point_shape(chair_library, chair, recipe).mesh
    meshes = []
    for seeds in (3,), (2, 3):
        result = recipe
        for seed in seeds:
            base = edits.new_recipe(chair, seed).base
            result = store_and_load(set_base(chair_library, chair, result, base))
        assert len(result.layers) == 1
        meshes.append(assemble_point_shape(chair_library, chair, result).mesh)
    assert_same_parts(before, meshes[1], ["legs"])
    assert_same_parts(*meshes, meshes[0].part_names)
    assert is_attached(meshes[1])


@pytest.mark.parametrize(
    ("part", "lengths"),
    [("legs", (0.7, None, 1.1)), ("back", (None, 0.7, 0.8)), ("seat", (None, None, 1.2))],
)
def test_locked_part_and_exact_dimensions_both_hold(chair, chair_library, part, lengths):
    # A sled is a bent tube, whose resized sections no frame describes.
    recipe = set_part_kind(chair_library, chair, edits.new_recipe(chair, 1), "legs", "sled")
    recipe = set_part_lock(chair_library, chair, edits.set_dimensions(recipe, lengths), part, True)
    before = assemble_point_shape(chair_library, chair, recipe).mesh
    axes = np.flatnonzero(lengths)
    part_edits = []
    for seed in 2, 3:
        base = edits.new_recipe(chair, seed).base
        recipe = store_and_load(set_base(chair_library, chair, recipe, base))
        mesh = assemble_point_shape(chair_library, chair, recipe).mesh
        assert_same_parts(before, mesh, [part])
        expected = [lengths[axis] for axis in axes]
        np.testing.assert_allclose(np.ptp(mesh.vertices, axis=0)[axes], expected, atol=1e-4)
        assert is_attached(mesh)
        part_edits.append(recipe.layers[-1].part_edits)
    assert part_edits[0] == part_edits[1]

    recipe = edits.set_dimensions(recipe, (0.9, None, None))
    widened = assemble_point_shape(chair_library, chair, recipe).mesh
    assert np.ptp(widened.vertices[:, 0]) == pytest.approx(0.9, abs=1e-4)
    recipe = set_base(chair_library, chair, recipe, edits.new_recipe(chair, 4).base)
    assert_same_parts(widened, assemble_point_shape(chair_library, chair, recipe).mesh, [part])


def test_lock_without_a_library_grafts_the_points(chair):
    recipe = set_part_lock(None, chair, edits.new_recipe(chair, 1), "legs", True)
    for seed in 2, 3:
        recipe = set_base(None, chair, recipe, edits.new_recipe(chair, seed).base)
    assert [layer.name for layer in recipe.layers] == ["Locked legs"]
    np.testing.assert_allclose(recipe.layers[0].latent, chair.latent(1), atol=1e-5)


def test_dimensions_keep_thickness_and_a_round_top():
    table = load_model("table")
    library = load_library(find_library_path("table"))
    recipe = set_part_kind(library, table, edits.new_recipe(table, 1), "legs", "splayed")
    recipe = set_part_kind(library, table, recipe, "top", "round")
    before = assemble_point_shape(library, table, recipe).mesh
    width, _, height = np.ptp(before.vertices, axis=0)
    recipe = store_and_load(edits.set_dimensions(recipe, (1.3 * width, None, None)))
    mesh = assemble_point_shape(library, table, recipe).mesh

    np.testing.assert_allclose(np.ptp(mesh.vertices, axis=0)[::2], (1.3 * width, height), 1e-4)
    assert np.ptp(points_of(table, recipe)[:, 0]) == pytest.approx(1.3 * width, 1e-4)
    top_width, top_depth, _ = np.ptp(get_part_vertices(mesh, "top"), axis=0)
    assert top_width == pytest.approx(top_depth, 0.01)
    topology = mesh.triangulate_faces()[0], label_mesh_components(len(mesh.vertices), mesh.faces)
    expected, actual = (
        measure_component_sections(x.vertices, *topology)[1] for x in (before, mesh)
    )
    np.testing.assert_allclose(actual, expected, rtol=0.08)


@pytest.mark.parametrize("length", [0, -1, float("nan"), float("inf")])
def test_invalid_length_is_refused(chair, length):
    with pytest.raises(SpganError, match="a dimension must be from"):
        edits.set_dimensions(edits.new_recipe(chair, 1), (length, None, None))


def test_morph_targets_follow_dimensions_and_a_layer(chair):
    first = edits.resample_part(chair, edits.new_recipe(chair, 1), "back", 2)
    second = edits.set_dimensions(first, (0.9, None, 1.5))
    layer = first.layers[0]
    tracks = {0: (first.base, second.base), layer.id: (replace(layer, influence=0.0), layer)}
    targets = apply_dimensions(build_morph(chair, first, tracks), chair, first, tracks).targets
    for timing in 0, 1:
        timings = dict.fromkeys(tracks, timing)
        expected = points_of(chair, evaluate_recipe_at(first, tracks, timings))
        actual = evaluate_morph_targets(targets, tracks, timings)
        np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("model", "part", "kind", "expected"),
    [
        ("table", "legs", "cabriole", "turned"),
        ("desk", "base", "splayed", "splayed legs"),
        ("desk", "base", "pedestal", "lifting columns"),
        ("cabinet", "base", "sled", "frame"),
    ],
)
def test_similar_kind_in_another_category(model, part, kind, expected):
    library = load_library(find_library_path(model))
    assert find_similar_kind(library, part, LegStyle(kind, "", "")) == expected


def test_slider_labels_are_distinct_and_true(chair):
    labels = compute_slider_labels(chair)
    assert len(set(labels)) == 6
    latents = chair.sample_latents(range(1000, 1006))
    checked_count = 0
    for label, direction in zip(labels, exploring.sliders(chair).directions, strict=True):
        for axis, words in enumerate(EXTENT_WORDS):
            if (word := label.lower().split(",")[0]) in words:
                extents = [
                    [np.ptp(chair.generate_grounded_points(x + step)[:, axis]) for x in latents]
                    for step in (-direction, direction)
                ]
                assert words[int(np.diff(extents, axis=0).mean() > 0)] == word
                checked_count += 1
    assert checked_count
