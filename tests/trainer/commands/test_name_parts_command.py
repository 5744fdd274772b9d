from dataclasses import replace

import pytest
from support.training_helpers import run_spgan

from spgan_addon.core import load_model
from spgan_addon.core.assembly.lookup import find_library_path


@pytest.mark.parametrize("options", [[], ["--library", find_library_path("table")]])
def test_named_parts_lie_where_their_names_say(options, tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.commands.name_parts.ASSEMBLED_SHAPE_COUNT", 4)
    monkeypatch.setattr("trainer.commands.name_parts.LABELLING_SHAPE_COUNT", 2)
    monkeypatch.setattr("trainer.commands.name_parts.TEST_SHAPE_COUNT", 1)
    monkeypatch.setattr("trainer.commands.name_parts.FAMILY_TEST_SHAPES", 3)
    file = load_model("table").file
    unlabelled = replace(file, parts={}, part_examples=None, card=replace(file.card, scores={}))
    path = tmp_path / "mine.safetensors"
    path.write_bytes(unlabelled.to_bytes())
    assert run_spgan("name-parts", path, "--family", "table", *options) == 0
    model = load_model(path)
    heights = model.generate(0)[:, 2]
    assert heights[model.file.parts["top"]].mean() > heights[model.file.parts["legs"]].mean() + 0.1
    assert model.file.card.scores.keys() == {"IoU from one shape", "IoU of named parts"}
    assert 0.4 < model.file.card.scores["IoU of named parts"] <= 1
    assert model.hash == file.hash
