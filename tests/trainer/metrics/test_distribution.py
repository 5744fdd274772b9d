import numpy as np
import pytest
import torch
from scipy import linalg
from scipy.spatial.distance import cdist

from spgan_addon.core.geometry.point_cloud import is_connected, normalise_to_unit_ball
from trainer.metrics import distribution
from trainer.metrics.chamfer import CloudDistances, compute_chamfer_distance, compute_chamfer_matrix

RANDOM = np.random.default_rng(0)
CLOUDS = normalise_to_unit_ball(
    RANDOM.normal(size=(24, 600, 3)) * RANDOM.uniform(0.2, 1, (24, 1, 3))
)


def compute_brute_force_chamfer(a, b):
    squares = cdist(a, b, "sqeuclidean")
    return 1000 * (squares.min(0).mean() + squares.min(1).mean())


def test_the_pruned_search_gives_the_scores_of_comparing_all_pairs():
    matrix = np.array(
        [[compute_brute_force_chamfer(a, b) for b in CLOUDS] for a in CLOUDS]
    ) + np.diag([np.inf] * 24)
    assert compute_chamfer_distance(*CLOUDS[:2]) == pytest.approx(matrix[0, 1])
    brute_force = compute_chamfer_matrix(CLOUDS[:3], CLOUDS[3:], torch.device("cpu"))
    np.testing.assert_allclose(brute_force, matrix[:3, 3:], rtol=1e-4)
    subset = CLOUDS[:4]
    symmetric = compute_chamfer_matrix(subset, subset, torch.device("cpu"))
    np.testing.assert_allclose(symmetric + np.diag([np.inf] * 4), matrix[:4, :4], rtol=1e-4)
    assert (
        CloudDistances(CLOUDS).find_nearest(3, count=5)[0].tolist()
        == matrix[3].argsort()[:5].tolist()
    )
    assert distribution.compute_distribution_scores(CLOUDS[12:], CLOUDS[:12]) == pytest.approx(
        {
            "MMD": matrix[:12, 12:].min(1).mean(),
            "COV": 100 * len(set(matrix[12:, :12].argmin(1))) / 12,
            "1-NNA": 100 * np.mean((matrix.argmin(1) < 12) == (np.arange(24) < 12)),
        }
    )


def test_the_frechet_distance_follows_its_definition():
    a = RANDOM.normal(size=(50, 4))
    b = RANDOM.normal(1, 2, (60, 4))
    x = np.cov(a.T)
    y = np.cov(b.T)
    expected = ((a.mean(0) - b.mean(0)) ** 2).sum() + np.trace(x + y - 2 * linalg.sqrtm(x @ y).real)
    assert distribution.compute_frechet_distance(a, b) == pytest.approx(expected)


def test_a_connected_cloud_may_have_one_percent_of_outliers():
    line = np.linspace((0, 0, 0), (1, 0, 0), 200)
    for outlier_count in 2, 3:
        assert is_connected(
            line + (np.arange(200) < outlier_count)[:, None] * np.array([0, 0.2, 0])
        ) == (outlier_count == 2)
