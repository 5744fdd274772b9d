import numpy as np
import torch

from trainer.training.prior_fitting import PriorSampler, fit_neighbourhood_prior


def test_the_sampler_has_the_distribution_of_each_prior():
    random = np.random.default_rng(0)
    priors = [
        fit_neighbourhood_prior(
            random.normal(mean, 1, (count, 3)), 1.5, warp_count=1, warp_sigma=0.5
        )
        for mean, count in ((0, 40), (5, 9))
    ]
    torch.manual_seed(0)
    sampler = PriorSampler(priors, torch.device("cpu"))
    for label, prior in enumerate(priors):
        actual = sampler.sample_class_latents(torch.full((20000,), label)).numpy()
        expected = np.array([prior.sample_latent(seed) for seed in range(3000)])
        np.testing.assert_allclose(actual.mean(0), expected.mean(0), atol=0.08)
        np.testing.assert_allclose(np.cov(actual.T), np.cov(expected.T), atol=0.06, rtol=0.1)
