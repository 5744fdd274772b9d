from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spgan_addon.core.description import model_words
from spgan_addon.core.description.lexicon import get_subject_lexicon, parse_meaning
from spgan_addon.core.description.parser import parse_description, parse_object_name
from spgan_addon.core.description.subjects import list_subjects
from spgan_addon.core.models import registry
from spgan_addon.core.networks.latent_network import LatentNetwork
from spgan_addon.core.networks.predictors import TagPredictor


def format_requests(description):
    return " | ".join(request.format_summary() for request in description.requests)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ARMCHAIRS", "chair: armchair"),
        ("Café chair", "chair: dining"),
        ("book-shelves", "cabinet: bookshelf"),
        ("sportscar", "car: sports"),
        ("table lamp", "lamp: table"),
        ("oak", "tree: oak"),
        ("oak table", "table: wood, Oak palette"),
        ("stone slab without rubble", "rock: slab, no rubble"),
        ("snake plants", "plant: snake plant"),
        ("gas stove", "stove: gas"),
        ("round or oval table", "table: top: round or oval"),
        ("armless chair", "chair: no arms"),
        ("chair w/o arms or back", "chair: no arms, no back"),
        ("chair with no arms and a padded seat", "chair: no arms, seat: padded"),
        ("chair, not an armchair", "chair: not armchair"),
        ("mug with a handle", "vessel: mug, with handles"),
        ("wooden chair", "chair: wood"),
        ("chair with wooden arms", "chair: arms: wooden"),
        ("three-seater red leather sofa", "sofa: three seater, red leather"),
        ("table with black metal legs", "table: legs: black metal"),
        ("low desk with a tall hutch", "desk: hutch: tall, low"),
        ("2 very tall trees", "2 x tree: very tall"),
        ("twenty-five rocks", "25 x rock"),
        ("half a dozen mugs", "6 x vessel: mug"),
        ("a lamp and a table", "lamp | table"),
        (
            "six chairs around a table",
            "table: seats 6 | 6 x chair: copies of one shape, matching style",
        ),
    ],
)
def test_a_phrase_is_understood_in_full(subjects, text, expected):
    description = parse_description(text, subjects)
    assert format_requests(description) == expected
    assert not description.unknown_terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2'6\" high", [("height", 0.762)]),
        ("2\u20196\u201d high", [("height", 0.762)]),
        ("5 ft 6 wide", [("width", 1.6764)]),
        ("2\u00bd feet deep", [("depth", 0.762)]),
        ("2ft3in high", [("height", 0.6858)]),
        ("30 in. high", [("height", 0.762)]),
        ("1,2 m wide", [("width", 1.2)]),
        ("1m20 long", [("length", 1.2)]),
        ("1,200 mm wide", [("width", 1.2)]),
        ("1\u202f200\u00a0mm wide", [("width", 1.2)]),
        ("one and a half metres across", [("diameter", 1.5)]),
        ("120x80 cm", [("", 1.2), ("", 0.8)]),
        ("1.2M \u00d7 80CM", [("", 1.2), ("", 0.8)]),
        ("W120 x D80 x H75 cm", [("width", 1.2), ("depth", 0.8), ("height", 0.75)]),
        ("width 120 cm height: 75 cm", [("width", 1.2), ("height", 0.75)]),
    ],
)
def test_lengths_are_read_in_metres(subjects, text, expected):
    description = parse_description(f"table {text}", subjects)
    assert list(description.requests[0].dimensions) == expected
    assert not description.unknown_terms


@pytest.mark.parametrize(
    ("text", "unknown_text", "suggestion"),
    [
        ("dinning table", "dinning", "dining"),
        ("chair with tunred legs", "tunred", "turned"),
        ("table 120 wide", "120 wide", "cm"),
        ("table 100-120 cm wide", "100-120 cm wide", None),
        ("chair, seat height 45 cm", "height 45 cm", None),
        ("round sofa", "round", None),
        ("table without chairs", "chairs", None),
        ("chair without legs", "no legs", None),
        ("chair without", "without", None),
        ("not red chair", "not red", None),
        ("black and white chair", "white", "white legs"),
        ("three drawer dresser", "3", None),
        ("sofa with x shaped legs", "x", None),
        ("car wheel", "wheel", None),
    ],
)
def test_words_without_effect_are_named(subjects, text, unknown_text, suggestion):
    description = parse_description(text, subjects)
    (term,) = description.unknown_terms
    assert description.requests
    assert term.text == unknown_text
    assert suggestion is None or term.suggestions[0] == suggestion


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chiar", "try chair"),
        ("spaceship", "the known objects are airplane"),
        ("round oval table", "'top: round' and 'top: oval' at once"),
        ("table 1.200 cm wide", "cannot read the length '1.200 cm wide'"),
        ("table -5 cm high", "from 1 mm to 1000 m"),
        ("table 1 m wide, 2 m wide", "at most one length"),
        ("0 chairs", "at least 1"),
        ("chair " * 100, "at most 500 characters"),
    ],
)
def test_an_invalid_description_has_an_error(subjects, text, message):
    description = parse_description(text, subjects)
    assert not description.requests
    assert message in description.error


def test_props_in_one_style_are_shared_among_the_furniture_models(subjects):
    requests = parse_description("twenty props in one style", subjects).requests
    assert len(requests) > 4
    assert sum(request.count for request in requests) == 20
    assert all(request.shares_style and not request.is_repeated for request in requests)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Sofa.001", "sofa"),
        ("dining_table_02", "table: dining"),
        ("BarStool", "chair: bar stool"),
        ("SM_TVStand_LOD0", "cabinet: tv stand"),
        ("sofa_3_seater", "sofa: three seater"),
        ("big_short_sword", "sword: short sword"),
        ("Plane.002", ""),
    ],
)
def test_an_object_name_is_a_description(subjects, name, expected):
    description = parse_object_name(name, subjects)
    assert format_requests(description) == expected
    assert not description.unknown_terms


def test_a_users_model_is_chosen_by_its_name_or_its_own_tags(chair, tmp_path):
    vocabulary = {"kind": ("throne", "prie-dieu"), "époque": ("régence", "louis xv")}
    vocabulary["cushion"] = ("yes", "no")
    shapes = {"in.weight": (4, chair.base_latent_size), "in.bias": 4, "out.weight": (6, 4)}
    shapes["out.bias"] = 6
    network = LatentNetwork({name: np.ones(shape, np.float32) for name, shape in shapes.items()})
    file = replace(chair.file, tag_predictor=TagPredictor(network, vocabulary))
    (tmp_path / "palace-chairs.safetensors").write_bytes(file.to_bytes())
    subjects = list_subjects([tmp_path])
    expected_by_text = {
        "two Regence thrones with no cushion": (
            "2 x palace-chairs: époque: régence, throne, no cushion"
        ),
        "Prie Dieu": "palace-chairs: prie-dieu",
        "palace chair": "palace-chairs",
        "Louis XV chair": "palace-chairs: époque: louis xv",
        "chair": "chair",
    }
    for text, expected in expected_by_text.items():
        assert format_requests(parse_description(text, subjects)) == expected


def test_parsing_loads_no_weights(monkeypatch):
    monkeypatch.delattr(registry, "_load_cached_model")
    assert parse_description("tall bookshelf", list_subjects()).requests


def test_the_synonyms_refer_to_tags_that_the_bundled_models_have(subjects):
    for table in model_words.NOUNS, model_words.ADJECTIVES:
        for name, phrases_by_conditions in table.items():
            vocabulary = next(item for item in subjects if item.name == name).summary.tags
            for conditions in phrases_by_conditions:
                assert parse_meaning("tags", conditions, vocabulary), (name, conditions)


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_any_text_gives_a_request_or_an_error_and_names_a_foreign_word(subjects, data):
    subject = data.draw(st.sampled_from([item for item in subjects if not item.category]))
    words = st.sampled_from(get_subject_lexicon(subject).phrases)
    symbols = st.text("0123456789 x,./'\"-mcft", max_size=8) | st.text(max_size=3)
    pieces = data.draw(st.lists(words | symbols, max_size=6))
    text = " ".join(data.draw(st.permutations([subject.name, "qqzqq", *pieces])))
    description = parse_description(text, subjects)
    assert description.error or "qqzqq" in description.format_warning()
    assert bool(description.error) != bool(description.requests)
