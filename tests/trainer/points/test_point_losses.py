import pytest
import torch

from spgan_addon.core.geometry.sphere import build_fibonacci_lattice
from trainer.networks.discriminators import DiscriminatorOutput
from trainer.points import losses


def test_the_dense_gap_loss_matches_the_sparse_one():
    clouds = torch.tensor(0.15 * build_fibonacci_lattice(300)).repeat(3, 1, 1)
    clouds += 1e-3 * torch.randn(clouds.shape, generator=torch.Generator().manual_seed(0))
    clouds[0, :80, 0] += 0.1
    clouds[:2, -2:, 0] -= 0.2
    expected = losses.compute_gap_loss(clouds.requires_grad_())
    actual = losses.compute_dense_gap_loss(clouds)
    assert expected > 0.01
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, clouds) for loss in (actual, expected)))


def test_the_adversarial_losses_follow_the_paper():
    fake = DiscriminatorOutput(torch.tensor([0.2]), torch.tensor([[0.4, 0.4]]))
    real = DiscriminatorOutput(torch.tensor([0.7]), torch.tensor([[0.5, 0.5]]))
    expected = 0.5 * (0.04 + 0.09) + 0.05 * (0.16 + 0.25)
    assert losses.compute_discriminator_loss(fake, real, 0.1) == pytest.approx(expected)
    assert losses.compute_generator_loss(fake, 0.2) == pytest.approx(0.5 * 0.64 + 0.1 * 0.36)
