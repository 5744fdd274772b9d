"""The stages' training steps."""

import numpy as np
import pytest
import torch
from support.training_helpers import create_stage
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from spgan_addon.core import load_model
from trainer.training.options import Options
from trainer.voxels.stages import VoxelPaperStage

MUON_OVERRIDES = {"generator_muon": 1, "discriminator_muon": 1}


class ForbidHostTensors(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        assert all(tensor.is_meta or not tensor.ndim for tensor in tensors), function
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("kind", "options", "is_fitting"),
    [
        ("points", Options("fast"), True),
        ("points", Options("fast"), False),
        ("points", Options("paper", fit_fraction=0.5), True),
        ("points", Options("paper"), False),
        ("voxels", Options("paper", overrides={"critic_step_count": 1}), False),
        ("voxels", Options("paper", overrides={"critic_step_count": 1} | MUON_OVERRIDES), False),
        ("voxels", Options("fast"), True),
        ("voxels", Options("fast"), False),
    ],
)
def test_a_step_copies_nothing_to_or_from_the_host(kind, options, is_fitting, monkeypatch):
    """Meta tensors hold no values, so reading one raises. They support neither of the patches."""
    monkeypatch.setattr(torch.optim.Adam, "step", lambda _: None)
    monkeypatch.setattr(torch, "autocast", disable_autocast)
    stage = create_stage(kind, options, is_fitting, "meta")
    with ForbidHostTensors():
        step_losses = stage.run_step(0.5)
    assert step_losses and all(loss.is_meta for loss in step_losses.values())


def disable_autocast(*_, **__):
    return torch.amp.autocast("cpu", enabled=False)


def score_fixed_batch(stage):
    """The discriminator's mean scores for the generated and real shapes of seed 1."""
    torch.manual_seed(1)
    learner = stage.learner
    with torch.no_grad():
        if isinstance(stage, VoxelPaperStage):
            real, masks, corners, labels = stage.grids.sample_batch(2)
            fake = stage.generate_grids(learner.backend, corners)
            return [stage.score_grids(grids, masks, labels).mean() for grids in (fake, real)]
        real = learner.dataset.clouds[torch.rand(4).topk(2).indices].float()
        fake = learner.generate_stage_outputs(
            learner.generated_sphere[None], stage.prior.sample_latents(2)
        )[-1]
        return [stage.score_clouds(clouds).shape_scores.mean() for clouds in (fake, real)]


@pytest.mark.parametrize("use_muon", [False, True])
@pytest.mark.parametrize("kind", ["points", "voxels"])
@pytest.mark.parametrize("fixed_network", ["generator", "discriminator"])
def test_each_network_of_a_paper_preset_improves_against_a_fixed_opponent(
    kind, fixed_network, use_muon
):
    # The rates are small enough for the first-order change to decide the result.
    overrides = {"generator_learning_rate": 1e-7, "discriminator_learning_rate": 1e-6}
    overrides |= {"batch_size": 2, f"{fixed_network}_learning_rate": 0}
    if use_muon:
        overrides |= MUON_OVERRIDES
    if kind == "points":
        # Attention jumps when two neighbours swap ranks, which would hide so small a change.
        options = Options(
            "paper",
            points=64,
            block="edgeconv",
            point_scores=False,
            overrides=overrides | {"moment_weight": 0},
        )
    else:
        options = Options("paper", overrides=overrides | {"critic_step_count": 1})
    torch.manual_seed(0)
    stage = create_stage(kind, options)
    fake_before, real_before = score_fixed_batch(stage)
    for _ in range(3):
        torch.manual_seed(1)
        stage.run_step(0.5)
    fake_after, real_after = score_fixed_batch(stage)
    if fixed_network == "discriminator":
        assert fake_after > fake_before and real_after == real_before
    elif kind == "points":
        assert fake_after**2 + (real_after - 1) ** 2 < fake_before**2 + (real_before - 1) ** 2
    else:
        assert real_after - fake_after > real_before - fake_before


def test_the_exported_weights_are_the_calibrated_average():
    torch.manual_seed(0)
    options = Options("paper", points=64, overrides={"batch_size": 4, "average_decay": 0.75})
    stage = create_stage("points", options)
    stage.step_count = 100
    learner = stage.learner
    before = learner.backend.export_weights()["out.weight"]
    stage.run_step(0.5)
    after = learner.backend.export_weights()["out.weight"]
    averaged = learner.exported_backend.export_weights()["out.weight"]
    np.testing.assert_allclose(averaged - before, 0.25 * (after - before), atol=1e-7)

    stage.finalise_weights()
    trained = learner.generate_stage_outputs(
        learner.generated_sphere[None], stage.prior.sample_latents(64)
    )[-1]
    model = learner.export_model()
    exported = np.array([model.generate(seed) for seed in range(64)])
    assert exported.std(0).mean() == pytest.approx(trained.std(0).mean().item(), rel=0.3)


def test_a_narrow_voxel_generator_keeps_its_width_in_its_file(tmp_path):
    options = Options("paper", overrides={"generator_width": 8, "critic_width": 8, "batch_size": 2})
    stage = create_stage("voxels", options)
    stage.run_step(0.5)
    expected = stage.learner.export_model()
    path = tmp_path / "narrow.safetensors"
    path.write_bytes(expected.file.to_bytes())
    actual = load_model(path)
    assert actual.file.architecture.convolution_widths == (64, 32, 16, 8, 1)
    assert actual.file.weights["up.2.bias"].shape == (8,)
    assert actual.generate(0).shape == expected.generate(0).shape
