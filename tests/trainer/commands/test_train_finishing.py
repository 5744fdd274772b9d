import pytest
from support.training_helpers import create_shape_set, run_training

from spgan_addon.core import load_model
from spgan_addon.core.models.registry import WEIGHTS_DIRECTORY
from trainer.commands import finishing
from trainer.training.run_directory import RunDirectory

LIBRARY_PATH = WEIGHTS_DIRECTORY / "table.library.safetensors"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(finishing, "LABELLED_SHAPE_COUNT", 2)
    create_shape_set("points").write_file(tmp_path / "set.npz")
    (tmp_path / "parts").write_bytes(LIBRARY_PATH.read_bytes())


def test_a_cancelled_run_leaves_a_model_with_parts_and_can_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(RunDirectory, "save_progress", lambda *_: (tmp_path / "stop").touch())
    options = "--points 256 --no-compile --library parts --cancel-file stop"
    options += " --unfinished-out early.safetensors"
    assert run_training("set.npz", "model.safetensors", options) == 130
    assert load_model(tmp_path / "early.safetensors").file.parts
    assert (tmp_path / "early.library.safetensors").read_bytes() == LIBRARY_PATH.read_bytes()
    assert (tmp_path / "model.run" / "checkpoint.pt").exists()
    assert not (tmp_path / "model.safetensors").exists()


def test_another_library_beside_the_model_is_not_replaced(tmp_path, capsys):
    (tmp_path / "model.library.safetensors").write_bytes(b"earlier work")
    assert run_training("set.npz", "model.safetensors", "--library parts") == 1
    assert "model.library.safetensors: already exists" in capsys.readouterr().err
