import json
import shutil

import pytest
from support.chair_meshes import build_chair
from support.training_helpers import run_spgan

from spgan_addon.core import load_model
from spgan_addon.core.models.registry import resolve_model_path


def test_record_stores_the_printed_scores_and_nothing_else(set_directory, tmp_path, capsys):
    path = shutil.copy(resolve_model_path("table"), tmp_path / "mine.safetensors")
    before = load_model(path).file
    options = "--reference", set_directory / "points.npz", "--no-real", "--json", "--device=cpu"
    assert run_spgan("evaluate", path, *options, "--record", "--draws=2") == 0
    printed = json.loads(capsys.readouterr().out)
    del printed["real"]
    after = load_model(path).file
    assert after.card.scores == pytest.approx(before.card.scores | printed, abs=0.006)
    assert after.card.scores["MMD"] != before.card.scores.get("MMD")
    assert after.hash == before.hash
    assert after.card.terms == before.card.terms
    assert list(after.parts) == list(before.parts)


def test_no_align_keeps_the_headings_of_the_reference(tmp_path, capsys):
    for seed in range(3):
        build_chair(seed, 50).export(tmp_path / f"{seed}.stl")

    def compute_mmd(*flags):
        options = "--reference", tmp_path, "--no-real", "--json", "--device=cpu", "--draws=1"
        assert run_spgan("evaluate", "chair", *options, *flags) == 0
        return json.loads(capsys.readouterr().out)["MMD"]

    assert compute_mmd("--no-align") > 1.2 * compute_mmd()
