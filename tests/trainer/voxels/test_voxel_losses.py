import pytest
import torch

from trainer.voxels.connectivity_targets import (
    compute_connectivity_targets,
    compute_dense_connectivity_targets,
)
from trainer.voxels.losses import BOX_FACE_WEIGHT, add_box_targets, compute_critic_loss


def test_the_critic_loss_follows_the_paper():
    loss, distance = compute_critic_loss(
        score_grids=lambda grids: grids.sum((1, 2, 3)),
        compute_gradient=torch.ones_like,
        fake=torch.zeros(2, 1, 2, 2),
        real=torch.ones(2, 1, 2, 2),
        penalty_weight=10,
    )
    assert distance.item() == pytest.approx(4)
    assert loss.item() == pytest.approx(10 * (2 - 1) ** 2 - 4)


def test_dense_connectivity_targets_match_scipy():
    torch.manual_seed(0)
    logits = -1 - torch.rand(3, 32, 32, 32)
    # A serpentine body, whose ends are far apart along its voxels. The last grid stays empty.
    logits[:2, ::2, :, 4] = 1
    logits[:2, 1::4, 0, 4] = 1
    logits[:2, 3::4, -1, 4] = 1
    logits[0, 10, 3:9, 7:12] = 1
    logits[0, 20, 5:7, 20] = 1
    expected = compute_connectivity_targets(logits)
    assert expected[0, 20, 5, 20] < 0 and (expected[0, 10, :, 4:8] > 0).sum() == 4
    assert not expected[1:].any()
    torch.testing.assert_close(compute_dense_connectivity_targets(logits), expected)


def test_box_targets_clear_the_outside_and_fill_an_empty_face():
    logits = torch.full((1, 32, 32, 32), -5.0)
    logits[0, 11:21, :, 14:17] = 1
    logits[0, 12, 7, 17] = -2
    logits[0, 0, 0, :3] = -0.5
    expected = torch.zeros_like(logits)
    expected[0, 12, 7, 17] = BOX_FACE_WEIGHT
    expected[0, 0, 0, :3] = -0.5
    actual = add_box_targets(logits, torch.tensor([[10, 32, 4]]), torch.zeros_like(logits))
    torch.testing.assert_close(actual, expected)
