import torch

from trainer.networks.critics import PaperCritic


def test_the_explicit_critic_gradient_matches_autograd():
    torch.manual_seed(0)
    critic = PaperCritic(2)
    grids = torch.rand(2, 2, 32, 32, 32, requires_grad=True)
    actual = critic.compute_score_gradient(grids, None)
    expected = torch.autograd.grad(critic(grids).sum(), grids, create_graph=True)[0][:, 0]
    torch.testing.assert_close(actual, expected, atol=1e-8, rtol=1e-3)
    weights = [parameter for parameter in critic.parameters() if parameter.ndim > 1]
    derivatives = (torch.autograd.grad(gradient.norm(), weights) for gradient in (actual, expected))
    torch.testing.assert_close(*derivatives, atol=1e-7, rtol=1e-3)
