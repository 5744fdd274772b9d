from itertools import islice

import numpy as np
import pytest

from spgan_addon.core import SpganError, load_model
from spgan_addon.core.assembly.lookup import find_library_path, load_library
from spgan_addon.core.assembly.point_assembly import assemble_point_shape
from spgan_addon.core.assembly.tags import get_mesh_tags
from spgan_addon.core.common.limits import MAX_SEED
from spgan_addon.core.description.composition import compute_seat_poses, iterate_description_matches
from spgan_addon.core.description.parser import parse_description
from spgan_addon.core.description.search import ShapeSearch
from spgan_addon.core.edits import new_recipe
from spgan_addon.core.palettes import get_material


def create_searches(text, subjects):
    searches = []
    for request in parse_description(text, subjects).requests:
        name = request.subject.model_name
        path = find_library_path(name)
        searches.append(ShapeSearch(request, load_model(name), path and load_library(path)))
    return searches


def find_match(text, subjects, first_seed=0):
    return next(create_searches(text, subjects)[0].iterate_matches(first_seed))


def measure_size(match):
    return np.ptp(match.bounds, axis=0)


def test_matches_are_the_plain_shapes_of_their_seeds(subjects):
    (search,) = create_searches("round dining table", subjects)
    first, second = islice(search.iterate_matches(100), 2)
    assert 100 <= first.seed < second.seed
    assert next(search.iterate_matches(first.seed + 1)).seed == second.seed
    plain = assemble_point_shape(search.library, search.model, new_recipe(search.model, first.seed))
    np.testing.assert_array_equal(plain.mesh.vertices, first.mesh.vertices)
    assert get_mesh_tags(search.library, plain).items() >= {("kind", "dining"), ("top", "round")}


def test_the_search_wraps_around_at_the_last_seed(subjects):
    (search,) = create_searches("rock", subjects)
    assert [match.seed for match in islice(search.iterate_matches(MAX_SEED), 2)] == [MAX_SEED, 0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("round table 120 cm wide", (1.2, 1.2, None)),
        ("table 2 m long and 90 cm wide", (2, 0.9, None)),
        ("200x160 cm bed", (1.6, 2, None)),
        ("bookshelf 80x200 cm", (0.8, None, 2)),
        ("75 cm bar stool", (None, None, 0.75)),
        ("square coffee table, 80 cm wide", (0.8, 0.8, None)),
        ("human 6 ft tall", (None, None, 1.8288)),
    ],
)
def test_lengths_are_met_on_the_right_axes(subjects, text, expected):
    for actual, length in zip(measure_size(find_match(text, subjects)), expected, strict=True):
        assert length is None or actual == pytest.approx(length, rel=0.01)


def test_a_resized_shape_is_one_whose_natural_size_is_near(subjects):
    match = find_match("table 45 cm high", subjects)
    assert match.tags["kind"] in ("coffee", "side")


def test_relative_words_compare_shapes_of_one_kind(subjects):
    low, tall = (find_match(f"{word} bookshelf", subjects) for word in ("low", "tall"))
    assert measure_size(tall)[2] > 1.2 * measure_size(low)[2]


def test_a_part_that_no_seed_has_is_replaced(subjects):
    match = find_match("bar stool with wheels", subjects)
    assert match.tags["legs"] == "wheels"
    rebuilt = match.search.build_match(match.seed)
    np.testing.assert_array_equal(rebuilt.mesh.vertices, match.mesh.vertices)


def test_a_tag_that_the_points_do_not_show_is_met_by_the_choice_of_source(subjects):
    (search,) = create_searches("classic dresser", subjects)
    for match in islice(search.iterate_matches(0), 2):
        assert (match.tags["kind"], match.tags["style"]) == ("dresser", "classic")
        assert search.build_match(match.seed).tags == match.tags


def test_an_impossible_combination_names_the_alternatives(subjects):
    with pytest.raises(SpganError, match=r"'rustic' and 'armchair'; its style can be .*modern"):
        create_searches("rustic armchair", subjects)


def test_a_material_applies_to_its_part_alone(subjects):
    mesh = find_match("table with a glass top and red legs", subjects).mesh
    face_parts = np.array(mesh.part_names)[mesh.vertex_parts[mesh.faces[:, 0]]]
    face_roles = np.array(mesh.material_roles)[mesh.face_materials]
    assert set(face_parts[face_roles == "glass"]) == {"top"}
    assert set(face_parts[face_roles == "red_paint"]) == {"legs"}
    red, green, blue = get_material("Clay", "red_paint").base_colour
    assert red > 10 * max(green, blue)


def test_matching_chairs_have_the_style_and_the_palette_of_their_table(subjects):
    searches = create_searches("rustic walnut dining table with two chairs", subjects)
    (_, table), (_, chair), (_, other) = iterate_description_matches(searches, [1, 2], 0)
    assert chair is other
    assert chair.tags["kind"] == "dining"
    assert chair.tags["style"] == table.tags["style"] == "rustic"
    assert chair.search.request.palette == "Walnut"
    assert "dark_wood" not in chair.mesh.material_roles


@pytest.mark.parametrize(
    ("table_legs", "expected_style", "expected_legs"),
    [
        ("panel", "modern", "straight"),
        ("turned", "classic", "turned"),
        ("frame", "industrial", "sled"),
        ("trestle", "rustic", "splayed"),
    ],
)
def test_matching_chairs_are_side_chairs_with_legs_like_the_tables(
    subjects, table_legs, expected_style, expected_legs
):
    text = f"dining table with {table_legs} legs and six matching chairs"
    searches = create_searches(text, subjects)
    _, (_, chair) = iterate_description_matches(searches, [1, 1], 0)
    expected = {"kind": "dining", "arms": "none", "style": expected_style, "legs": expected_legs}
    assert {key: chair.tags[key] for key in expected} == expected


def test_the_armchairs_of_a_table_have_arms(subjects):
    searches = create_searches("table with two armchairs", subjects)
    _, (_, chair) = iterate_description_matches(searches, [1, 1], 0)
    assert chair.tags["arms"] != "none"


@pytest.mark.parametrize("count", range(1, 13))
@pytest.mark.parametrize("table_size", [(1.8, 0.9, 0.75), (1.2, 1.2, 0.75)])
def test_seats_face_the_table_and_are_a_seat_apart(table_size, count):
    poses = np.array(compute_seat_poses(np.array(table_size), np.full(3, 0.5), count, False))
    positions = poses[:, :2]
    fronts = np.column_stack([np.sin(poses[:, 2]), -np.cos(poses[:, 2])])
    assert len(poses) == count
    assert ((fronts * positions).sum(1) <= -(min(table_size[:2]) + 0.5) / 2 + 1e-9).all()
    distances = np.linalg.norm(positions[:, None] - positions, axis=2) + np.eye(count)
    assert distances.min() >= 0.5
