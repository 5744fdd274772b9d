import sys

from spgan_addon.core.runtime import trainer_command, trainer_process


def test_trainer_gets_extra_variables_and_its_log_is_utf8(tmp_path, monkeypatch):
    script = "import os, sys; sys.exit(os.environ['INHERITED'] + os.environ['EXTRA'])"
    monkeypatch.setattr(trainer_command, "INTERPRETER_ARGUMENTS", ["-X", "utf8", "-c", script])
    monkeypatch.setenv("INHERITED", "chair ")
    run = trainer_process.TrainingProcess(
        sys.executable, tmp_path, tmp_path / "mine.safetensors", [], {"EXTRA": "椅子"}
    )
    run.process.wait(60)
    assert run.format_result_message() == "Training failed: chair 椅子"
