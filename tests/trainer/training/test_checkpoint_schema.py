"""The stored keys of checkpoints and options.json. Changing one needs a version and a migration."""

import json
from pathlib import Path

import pytest
import torch
from support.training_helpers import create_shape_set

from spgan_addon.core.common.errors import SpganError
from trainer.commands.train import create_job
from trainer.training.device import DeviceContext
from trainer.training.loop import TrainingRun
from trainer.training.options import Options
from trainer.training.run_directory import RunDirectory

# For each preset and stage: the keys in stored order, which also numbers the optimisers' state.
EXPECTED_KEYS = Path(__file__).with_name("checkpoint_keys.json")


def create_run(kind, options, directory):
    context = DeviceContext("cpu")
    job = create_job(create_shape_set(kind), options, context)
    return TrainingRun(job, directory / "a.safetensors", context)


def list_keys(mapping, prefix=""):
    """One line per nested dictionary: its path, then its keys."""
    lines = [f"{prefix}/: {' '.join(mapping)}"]
    for key, value in mapping.items():
        if isinstance(value, dict):
            lines += list_keys(value, f"{prefix}/{key}")
    return lines


@pytest.mark.parametrize("kind", ["points", "voxels"])
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_the_stored_keys_do_not_change(kind, preset, tmp_path):
    run = create_run(kind, Options(preset, fit_fraction=0.0), tmp_path)
    run.directory.save_checkpoint(run.collect_state())
    actual = list_keys(torch.load(run.directory.checkpoint_path))
    assert actual == json.loads(EXPECTED_KEYS.read_text())[f"{kind} {preset}"]
    run.directory.save_options(run.settings)
    assert (
        json.loads((run.directory.path / "options.json").read_text())
        == {"version": 2} | run.settings
    )


def test_a_version_1_paper_checkpoint_keeps_its_hyperparameters(tmp_path):
    overrides = {"average_decay": 0, "moment_weight": 0, "neighbour_count": 20, "batch_size": 24}
    state = create_run("points", Options("paper", overrides=overrides), tmp_path).collect_state()
    for key in "points", "overrides", "hyperparameters":
        del state["settings"][key]
    RunDirectory(tmp_path / "a.safetensors").save_checkpoint(state | {"version": 1, "step": 7})
    run = create_run("points", Options("paper"), tmp_path)
    assert run.step_count == 7 and run.options.hyperparameters.items() >= overrides.items()


def test_a_newer_checkpoint_is_refused(tmp_path):
    directory = RunDirectory(tmp_path / "a.safetensors")
    directory.save_checkpoint({"version": 3, "settings": {}})
    with pytest.raises(SpganError, match=r"has checkpoint format 3.*upgrade"):
        directory.load_matching_checkpoint({}, overwrite=False)
