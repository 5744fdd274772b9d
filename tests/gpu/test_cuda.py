"""CUDA gives the CPU's results, and its training steps learn without waiting for the host."""

import json
import sys

import numpy as np
import pytest
import torch
from support.training_helpers import run_spgan

from spgan_addon.core import load_model
from spgan_addon.core.geometry.sphere import build_fibonacci_lattice
from spgan_addon.core.matching import match
from spgan_addon.core.runtime.device import InferenceDevice, WorkerSettings
from trainer.commands.train import create_job
from trainer.data.prepare import build_family_set
from trainer.evaluation.voxels import compute_box_iou
from trainer.families import get_family
from trainer.inference import TorchRunner
from trainer.metrics.chamfer import compute_chamfer_distance, compute_chamfer_matrix
from trainer.points import losses
from trainer.training.cuda_graphs import WARM_UP_CALLS
from trainer.training.device import DeviceContext
from trainer.training.loop import TrainingRun
from trainer.training.options import Options
from trainer.voxels.connectivity_targets import compute_connectivity_targets
from trainer.voxels.resizing import resample_solids

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def create_run(shapes, options, path, device):
    context = DeviceContext(device)
    return TrainingRun(create_job(shapes, options, context), path, context)


@pytest.fixture(scope="module")
def shape_sets():
    return {
        "points": build_family_set(get_family("table"), 24),
        "voxels": build_family_set(get_family("furniture"), 40, "voxels"),
    }


@pytest.fixture(scope="module")
def set_paths(shape_sets, tmp_path_factory):
    directory = tmp_path_factory.mktemp("sets")
    for kind, shapes in shape_sets.items():
        shapes.write_file(directory / f"{kind}.npz")
    return {kind: directory / f"{kind}.npz" for kind in shape_sets}


@pytest.fixture(scope="module")
def inference_device():
    device = InferenceDevice(report_fallback=pytest.fail)
    device.select_worker(WorkerSettings(sys.executable, "cuda"))
    yield device
    device.select_worker(None)


@pytest.mark.parametrize(
    ("name", "percentile"),
    # In the paper's generator, rounding changes which of two equally near neighbours is chosen.
    [("chair", 100), ("human", 100), ("modelnet-chair-paper", 95), ("furniture-voxels", 100)],
)
def test_the_worker_matches_numpy(name, percentile, inference_device):
    model = load_model(name)
    if name.endswith("voxels"):
        inputs = np.array(
            [model.build_conditioning_vector(model.latent(seed), None, None) for seed in range(10)]
        )
    else:
        inputs = np.array([model.latent(seed)[None] for seed in range(10)])
    expected = model.runner.run_batch(inputs)
    actual = load_model(name, device=inference_device).runner.run_batch(inputs)
    errors = np.abs(actual - expected)
    assert inference_device.worker.description == torch.cuda.get_device_name()
    assert np.percentile(errors, percentile) < 1e-4 * np.abs(expected).max()


def test_half_precision_stays_close_to_numpy():
    model = load_model("chair")
    inputs = np.array([model.latent(seed)[None] for seed in range(10)])
    actual = TorchRunner(model, torch.device("cuda"), half_precision=True).run_batch(inputs)
    errors = np.abs(actual - model.runner.run_batch(inputs))
    assert errors.max() < 0.01 and 1e-6 < errors.mean() < 3e-4


def test_a_match_in_the_worker_agrees_with_numpy(inference_device):
    reference = load_model("chair")
    target = reference.generate(1000)
    expected, actual = (
        compute_chamfer_distance(match(model, target).points, target)
        for model in (reference, load_model("chair", device=inference_device))
    )
    assert actual == pytest.approx(expected, rel=0.1, abs=0.05)


def test_voxel_targets_and_resizing_match_the_cpu(shape_sets):
    torch.manual_seed(0)
    solids = torch.from_numpy(shape_sets["voxels"].splits["train"].solids.view(np.int64))
    inputs = solids, torch.randint(4, 33, (len(solids), 3)), torch.randn(len(solids), 3, 64).exp()
    grids = resample_solids(*inputs)
    actual = resample_solids(*(tensor.cuda() for tensor in inputs))
    assert (actual.cpu() != grids).float().mean() < 1e-4
    logits = 2 * grids - 1 + 0.1 * torch.rand_like(grids)
    logits[:, 0, 0, 0] = 1
    expected = compute_connectivity_targets(logits).abs().sum().item()
    assert expected > 10
    assert compute_connectivity_targets(logits.cuda()).abs().sum().item() == pytest.approx(
        expected, rel=0.05
    )


def test_a_batch_matches_the_cpu(tmp_path, capsys):
    for device in "cpu", "cuda":
        arguments = "generate --model chair --seeds 0-299 --format npy --device"
        assert run_spgan(*arguments.split(), device, "--out", tmp_path / device) == 0
    assert "takes over" not in capsys.readouterr().err
    expected, actual = (
        np.array([np.load(path) for path in sorted((tmp_path / device).glob("*.npy"))])
        for device in ("cpu", "cuda")
    )
    assert len(actual) == 300 and 0 < np.abs(actual - expected).max() < 1e-4


def test_chamfer_distances_match_the_cpu(shape_sets):
    clouds = shape_sets["points"].splits["train"].points[:6].astype(np.float32)
    expected = [
        [compute_chamfer_distance(row, column) for column in clouds[2:]] for row in clouds[:2]
    ]
    actual = compute_chamfer_matrix(clouds[:2], clouds[2:], torch.device("cuda"))
    np.testing.assert_allclose(actual, expected, rtol=1e-3)


def test_the_gap_loss_matches_the_cpu():
    clouds = torch.tensor(0.3 * build_fibonacci_lattice(1024)).repeat(2, 1, 1)
    clouds[0, :200, 0] += 0.1
    clouds[1, -3:, 0] -= 0.2
    expected = losses.compute_gap_loss(clouds).item()
    assert expected > 0.01
    assert losses.compute_gap_loss(clouds.cuda()).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "arguments"), [("points", "table"), ("voxels", "furniture-voxels --category sofa")]
)
def test_scores_match_the_cpu(kind, arguments, set_paths, capsys, monkeypatch):
    monkeypatch.setattr("trainer.evaluation.points.MAX_REFERENCE_COUNT", 12)
    monkeypatch.setattr("trainer.evaluation.voxels.MAX_REFERENCE_COUNT_PER_CLASS", 4)
    scores = {}
    for device in "cpu", "cuda":
        options = "--reference", set_paths[kind], "--no-real", "--json", "--draws=1"
        assert run_spgan("evaluate", *arguments.split(), *options, "--device", device) == 0
        scores[device] = json.loads(capsys.readouterr().out)
        del scores[device]["real"]
    assert scores["cuda"] == pytest.approx(scores["cpu"], rel=0.01)


@pytest.mark.parametrize(
    ("kind", "options", "is_fitting"),
    [
        ("points", Options("fast"), True),
        ("points", Options("fast"), False),
        ("points", Options("paper", points=256, fit_fraction=0.5), True),
        ("points", Options("paper", points=256), False),
        ("voxels", Options("paper"), False),
        ("voxels", Options("paper", box=False), False),
        (
            "voxels",
            Options("paper", overrides={"generator_muon": 1, "discriminator_muon": 1}),
            False,
        ),
        ("voxels", Options("fast"), True),
        ("voxels", Options("fast"), False),
    ],
)
def test_a_replayed_step_updates_weights_without_synchronising(
    kind, options, is_fitting, shape_sets
):
    job = create_job(shape_sets[kind], options, DeviceContext("cuda"))
    learner = job.create_learner(job.options)
    stage = job.create_stage(learner, is_fitting)
    for _ in range(WARM_UP_CALLS + 1):
        stage.run_step(0.1)
    weights = torch.nn.utils.parameters_to_vector(learner.backend.parameters()).detach()
    torch.cuda.set_sync_debug_mode("error")
    try:
        step_losses = [torch.stack(list(stage.run_step(0.1).values())) for _ in range(2)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert step_losses[0].isfinite().all() and not torch.equal(*step_losses)
    assert (torch.nn.utils.parameters_to_vector(learner.backend.parameters()) != weights).any()


def test_the_fast_point_preset_learns(shape_sets, set_paths, tmp_path):
    path = tmp_path / "a.safetensors"
    assert run_spgan("train", set_paths["points"], "--steps=600", "--out", path) == 0
    model = load_model(path)
    real = shape_sets["points"].splits["train"].points.astype(np.float32)
    assert model.file.card.training["hardware"] == torch.cuda.get_device_name()
    assert (
        max(
            min(compute_chamfer_distance(model.generate(seed), cloud) for cloud in real)
            for seed in range(5)
        )
        < 15
    )


def test_the_fast_voxel_preset_learns_its_box(set_paths, tmp_path):
    path = tmp_path / "a.safetensors"
    assert run_spgan("train", set_paths["voxels"], "--steps=250", "--out", path) == 0
    size = np.array([1, 0.5, 1])
    assert compute_box_iou(load_model(path).generate(0, "dresser", size), size) > 0.7


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_resumes_on_the_other_device(first, second, shape_sets, tmp_path):
    path = tmp_path / "a.safetensors"
    options = Options("paper", steps=12, points=256, overrides={"batch_size": 2})
    first_run = create_run(shape_sets["points"], options, path, first)
    for _ in range(6):
        first_run.stage.run_step(0.1)
    first_run.directory.save_checkpoint(first_run.collect_state() | {"step": 6, "progress": 0.5})
    second_run = create_run(shape_sets["points"], options, path, second)
    second_run.train_model()
    adam_state = second_run.stage.optimisers[0].state_dict()["state"]
    assert adam_state[0]["step"] == 12 and np.isfinite(load_model(path).generate(0)).all()
