import numpy as np
import torch

from spgan_addon.core.geometry.sphere import build_fibonacci_lattice
from trainer.points.dataset import PointDataset


def test_half_and_its_mirror_image_cover_surface_evenly():
    # The area of a sphere is uniform in x.
    sphere = np.random.default_rng(0).permutation(build_fibonacci_lattice(2048))
    torch.manual_seed(0)
    _, subsets = PointDataset(sphere[None], True).sample_batch(torch.zeros(64, dtype=int), 256)
    x = subsets[..., 0].numpy()
    densities = np.histogram(np.abs(x), 20, (0, 1), density=True)[0]
    assert np.abs(densities - 1).max() < 0.15
    assert np.mean(x < -0.02) > 0.003


def test_thin_parts_weigh_more_and_leave_centroid_unchanged():
    ball = build_fibonacci_lattice(1948) * 0.3 + np.array([0, 0, 0.3])
    cloud = np.concatenate([ball, np.linspace((0, 0, 0), (0, 0, -0.6), 100)])
    dataset = PointDataset(cloud[None], False)
    heights = dataset.clouds[0, :, 2].numpy().astype(float)
    weights = dataset.weights[0].numpy().astype(float)
    assert weights[heights < -0.2].mean() > 1.2 * np.median(weights)
    assert abs(np.average(heights, weights=weights) - heights.mean()) < 0.01
