import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support.training_helpers import DISC_AXES, ROD_AXES, run_spgan, run_training

from spgan_addon.core import load_model
from spgan_addon.core.geometry.sphere import build_fibonacci_lattice
from trainer.evaluation.voxels import compute_box_iou
from trainer.metrics.chamfer import compute_chamfer_distance
from trainer.points import stages
from trainer.training import presets
from trainer.training.device import DeviceContext
from trainer.training.run_directory import RunDirectory

SMALL_POINTS = "--points 256 --set fit_batch_size=4 --set batch_size=2"
PAPER_POINTS = "--preset paper --points 256 --set batch_size=2"
PAPER_VOXELS = "--preset paper --set batch_size=2 --set critic_step_count=1"
TWO_PROCESS_SCRIPT = """
import os, sys, torch
from trainer import cli
from trainer.training import device, loop

set_directory, output_directory = sys.argv[1:]
original_train_model = loop.TrainingRun.train_model

def train_and_save(run):
    original_train_model(run)
    weights = run.learner.backend.state_dict() | run.stage.modules.state_dict()
    torch.save(weights, f"{output_directory}/{kind}-{run.context.rank}.pt")

loop.TrainingRun.train_model = train_and_save
loop.PREVIEW_SAMPLE_COUNT = 1
loop.MAX_PRUNING_SECONDS = 0
device.DeviceContext.close_process_group = lambda _: None
for kind, options in ("points", ["--points=256", "--set=fit_batch_size=4"]), ("voxels", []):
    options += ["--steps=4", "--fit-share=0.5", "--set=batch_size=2", "--device=cpu"]
    options += [f"--out={output_directory}/{kind}.safetensors"]
    assert cli.main(["train", f"{set_directory}/{kind}.npz", *options]) == 0
torch.distributed.barrier()
os._exit(0)
"""


def test_points_learn_both_modes_and_are_scored(set_directory, tmp_path, capsys):
    path = tmp_path / "mine.safetensors"
    assert (
        run_training(
            set_directory / "points.npz", path, f"{SMALL_POINTS} --steps 100 --fit-share 0.98"
        )
        == 0
    )
    model = load_model(path)
    modes = [build_fibonacci_lattice(2048) * axes for axes in (ROD_AXES, DISC_AXES)]
    samples = [model.generate(seed, variety=0) for seed in range(12)]
    distances = np.array(
        [[compute_chamfer_distance(sample, mode) for mode in modes] for sample in samples]
    )
    assert distances.min(1).max() < 40 and set(distances.argmin(1)) == {0, 1}
    is_disc = distances.argmin(1) == 1
    latents = model.sample_latents(range(12), variety=0)
    assert list(model.predict_tags(latents)["form"]) == list(np.where(is_disc, "disc", "rod"))
    assert model.predict_scales(latents) == pytest.approx(0.95 * np.where(is_disc, 3, 1), rel=0.15)
    assert model.file.prior.flow is not None
    assert samples[0].shape == (256, 3) and "CC0" in model.file.card.terms
    written = {entry.name for entry in (tmp_path / "mine.run").iterdir()}
    assert {"samples.png", "options.json", "tensorboard"} <= written

    capsys.readouterr()
    options = "--reference", set_directory / "points.npz", "--json", "--picture", tmp_path / "a.png"
    assert run_spgan("evaluate", path, *options, "--draws=2") == 0
    output = capsys.readouterr()
    scores = json.loads(output.out)
    assert scores["real"].keys() == {
        *("MMD", "COV", "1-NNA", "FPD", "MMD sd", "COV sd", "1-NNA sd", "FPD sd"),
        *("novelty", "whole", "tag form", "all tags", "size error"),
    }
    assert scores["tag form"] == 100 and scores["size error"] < 20
    assert 0 < scores["real"]["MMD"] < scores["MMD"] and "no test split" not in output.err
    assert (
        run_spgan(
            "evaluate",
            path,
            "--reference",
            set_directory / "points-unsplit.npz",
            "--no-real",
            "--draws=1",
        )
        == 0
    )
    assert "comparing with the 8 shapes of its train split" in capsys.readouterr().err

    assert run_training(set_directory / "points.npz", path, "--steps 1") == 1
    assert load_model(path).hash == model.hash


def test_voxels_learn_their_box_and_are_scored(set_directory, tmp_path, capsys, monkeypatch):
    path = tmp_path / "mine.safetensors"
    options = "--steps 50 --fit-share 0.96 --set batch_size=4"
    assert run_training(set_directory / "voxels.npz", path, options) == 0
    model = load_model(path)
    for size in np.array([[1, 0.6, 0.6], [0.6, 0.6, 1]]):
        assert (
            min(compute_box_iou(model.generate(seed, "a", size), size) for seed in range(4)) > 0.7
        )
    monkeypatch.setattr("trainer.evaluation.voxels.CLASSIFIER_STEP_COUNT", 2)
    monkeypatch.setattr("trainer.evaluation.voxels.POINT_COUNT", 128)
    capsys.readouterr()
    options = "--reference", set_directory / "voxels.npz", "--json", "--draws=2"
    assert run_spgan("evaluate", path, *options) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["real"]["box IoU"] > 0.9
    assert {"one piece", "class seen", "seed overlap", "1-NNA"} <= scores.keys()
    assert scores["all tags"] == 100
    for category, form, hub in ("a", "rod", ""), ("b", "disc", "none"):
        tags = model.predict_tags(model.sample_conditioning_vectors(range(5), category))
        assert set(tags["form"]) == {form} and set(tags["hub"]) == {hub}


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("points", f"{PAPER_POINTS}"),
        ("points", f"{PAPER_POINTS} --block edgeconv --no-adain --no-point-scores --cube"),
        ("voxels", f"{PAPER_VOXELS} --category a"),
        ("voxels", f"{PAPER_VOXELS} --no-box"),
    ],
)
def test_presets_and_ablations_give_a_model(kind, options, set_directory, tmp_path):
    path = tmp_path / "a.safetensors"
    assert run_training(set_directory / f"{kind}.npz", path, f"{options} --steps 2") == 0
    model = load_model(path)
    assert model.generate(0).shape == ((256, 3) if kind == "points" else (32, 32, 32))
    assert model.file.card.training["steps"] == 2
    assert model.file.card.training["hyperparameters"]["batch_size"] == 2


def test_fine_tuning_starts_from_the_given_voxel_model(set_directory, tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.voxels.learner.ANCHOR_COUNT", 4)
    first = tmp_path / "first.safetensors"
    second = tmp_path / "second.safetensors"
    options = "--steps 2 --set batch_size=2"
    assert run_training(set_directory / "voxels.npz", first, options) == 0
    assert (
        run_training(set_directory / "voxels.npz", second, f"{options} --seed 1 --init {first}")
        == 0
    )
    before, after = (load_model(path).file.weights["style.0.weight"] for path in (first, second))
    assert 0 < np.abs(after - before).max() < 0.01


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        ("points", "--set speed=2", "has no such hyperparameter"),
        ("points", "--set batch_size=2.5", "expected an integer from 2 to 4096, got 2.5"),
        ("points", "--set code_noise=nan", "expected a number from 0 to 1000, got nan"),
        ("points", "--points 257", "expected an even number"),
        ("points", "--points 256 --init chair", "the model of --init has 2048 points"),
        ("voxels", "--points 256", "applies to point models"),
    ],
)
def test_invalid_options_are_refused(kind, options, expected, set_directory, tmp_path, capsys):
    assert run_training(set_directory / f"{kind}.npz", tmp_path / "a.safetensors", options) == 1
    assert expected in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_run_directory_admits_one_trainer(set_directory, tmp_path, capsys):
    path = tmp_path / "a.safetensors"
    options = f"{SMALL_POINTS} --steps 1 --fit-share 1 --overwrite"
    with RunDirectory(path).lock_exclusively(DeviceContext("cpu")):
        assert run_training(set_directory / "points.npz", path, options) == 1
        assert "another trainer is using it" in capsys.readouterr().err
        assert [entry.name for entry in (tmp_path / "a.run").iterdir()] == ["lock"]
    assert run_training(set_directory / "points.npz", path, options) == 0


def test_an_interrupted_run_resumes_only_with_its_own_settings(
    set_directory, tmp_path, monkeypatch, capsys
):
    command = ["train", set_directory / "points.npz", *SMALL_POINTS.split()]
    command += ["--out", tmp_path / "a.safetensors", "--steps"]
    original_step = stages.PointFitStage.run_step
    steps = []

    def interrupt_fourth_step(self, progress):
        steps.append(progress)
        if len(steps) == 4:
            os.kill(os.getpid(), signal.SIGINT)
        return original_step(self, progress)

    monkeypatch.setattr(stages.PointFitStage, "run_step", interrupt_fourth_step)
    assert run_spgan(*command, 10) == 130
    assert run_spgan(*command, 11) == 1 and "other steps" in capsys.readouterr().err
    assert run_spgan(*command, 10, "--set=code_noise=1") == 1
    assert "other --set" in capsys.readouterr().err
    # The run keeps its own hyperparameters when the preset's change.
    monkeypatch.setitem(presets.PRESETS["points", "fast"], "code_noise", 0.5)
    assert run_spgan(*command, 10) == 0 and "Resuming from 40%" in capsys.readouterr().err
    assert steps == pytest.approx(np.arange(8) / 8)
    training = load_model(tmp_path / "a.safetensors").file.card.training
    assert training["hyperparameters"]["code_noise"] == 0.2


def test_divergence_stops_and_keeps_the_last_good_model(
    set_directory, tmp_path, monkeypatch, capsys
):
    original_step = stages.PointFitStage.run_step

    def corrupt_fourth_step(self, progress):
        if self.step_count == 3:
            self.learner.backend.get_linear("out").bias.data.fill_(np.nan)
        return original_step(self, progress)

    monkeypatch.setattr(stages.PointFitStage, "run_step", corrupt_fourth_step)
    options = f"{SMALL_POINTS} --steps 10"
    assert run_training(set_directory / "points.npz", tmp_path / "a.safetensors", options) == 1
    assert "diverged" in capsys.readouterr().err and not (tmp_path / "a.safetensors").exists()
    assert np.isfinite(load_model(tmp_path / "a.run" / "last-good.safetensors").generate(0)).all()


def test_two_processes_keep_the_same_weights(set_directory, tmp_path):
    script = tmp_path / "train.py"
    script.write_text(TWO_PROCESS_SCRIPT)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    subprocess.run(
        [*launch, script, set_directory, tmp_path], check=True, timeout=300, env=environment
    )
    for kind in "points", "voxels":
        training = load_model(tmp_path / f"{kind}.safetensors").file.card.training
        assert training["hardware"].startswith("2 x")
        first, second = (torch.load(tmp_path / f"{kind}-{rank}.pt") for rank in range(2))
        torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_slow_compilation_does_not_consume_a_stage(set_directory, tmp_path, monkeypatch):
    seconds = []
    progresses = []

    def record_step(_, progress):
        seconds.append(1 if progresses else 500)
        progresses.append(progress)
        return {}

    monkeypatch.setattr(
        "trainer.training.loop.time", SimpleNamespace(monotonic=lambda: sum(seconds))
    )
    monkeypatch.setattr("trainer.training.loop.MAX_PRUNING_SECONDS", 0)
    monkeypatch.setattr(stages.PointFitStage, "run_step", lambda *_: seconds.append(12) or {})
    monkeypatch.setattr(stages.PointFineTuningStage, "run_step", record_step)
    path = tmp_path / "a.safetensors"
    assert (
        run_spgan(
            "train", set_directory / "points.npz", "--points=256", "--minutes", 1, "--out", path
        )
        == 0
    )
    assert progresses == pytest.approx([0, *np.arange(6, 12) / 12])
