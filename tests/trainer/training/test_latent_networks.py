import numpy as np
import torch

from trainer.training.device import DeviceContext
from trainer.training.latent_networks import LatentNetworkTrainer


def test_flow_moves_blends_of_two_clusters_into_one(monkeypatch):
    monkeypatch.setattr("trainer.training.latent_networks.FLOW_WIDTH", 32)
    torch.manual_seed(0)
    latents = torch.tensor([[-1.0], [1.0]]).repeat(50, 4) + 0.05 * torch.randn(100, 4)
    flow = LatentNetworkTrainer(DeviceContext("cpu"), 100).train_flow(latents, 0.6, 200)
    noise = np.random.default_rng(0).standard_normal((200, 4))
    positions = flow.resample_latents(np.zeros((200, 4)), noise).mean(1)
    assert np.mean(np.abs(np.abs(positions) - 1) < 0.25) > 0.8
    assert 0.3 < np.mean(positions > 0) < 0.7
