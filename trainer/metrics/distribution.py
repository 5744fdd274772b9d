"""Metrics that compare sets of generated and real clouds. docs/training.md defines each."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import linalg

from spgan_addon.core.common.array_types import FloatArray

from .chamfer import CPU, CloudDistances

# Ends the name of a score's standard deviation between independent sets of samples.
DEVIATION_SUFFIX = " sd"

Scores = dict[str, float]


def average_scores(all_scores: Sequence[Scores]) -> Scores:
    """Return the mean of each key over `all_scores`, which have the same keys."""
    keys = all_scores[0] if all_scores else {}
    return {key: float(np.mean([scores[key] for scores in all_scores])) for key in keys}


def summarise_draws(draw_scores: Sequence[Scores]) -> Scores:
    """Return the mean of each score over the draws and, given several, its standard deviation."""
    summary = average_scores(draw_scores)
    if len(draw_scores) > 1:
        for key in draw_scores[0]:
            values = [scores[key] for scores in draw_scores]
            summary[key + DEVIATION_SUFFIX] = float(np.std(values, ddof=1))
    return summary


def compute_distribution_scores(
    draw: FloatArray, reference: FloatArray, device: torch.device = CPU
) -> Scores:
    """Return MMD, COV and 1-NNA of `draw`. Both sets are (clouds, points, 3), in the unit ball."""
    distances = CloudDistances(np.concatenate([reference, draw]), device=device)
    real_rows = range(len(reference))
    generated_rows = range(len(reference), len(reference) + len(draw))
    matching_distances = [distances.find_nearest(row, generated_rows)[1] for row in real_rows]
    covered_rows = {distances.find_nearest(row, real_rows)[0][0] for row in generated_rows}
    is_correct = [
        (distances.find_nearest(row)[0][0] < len(reference)) == (row < len(reference))
        for row in (*real_rows, *generated_rows)
    ]
    return {
        "MMD": float(np.mean(matching_distances)),
        "COV": 100 * len(covered_rows) / len(reference),
        "1-NNA": 100 * float(np.mean(is_correct)),
    }


def compute_novelty(training_distances: CloudDistances, rows: Sequence[int]) -> float:
    """Return the median distance from `rows` to their nearest training clouds, the columns."""
    return float(np.median([training_distances.find_nearest(row)[1] for row in rows]))


def compute_frechet_distance(first: FloatArray, second: FloatArray) -> float:
    """Return the Fréchet distance between Gaussians fitted to two (shapes, features) arrays.

    The trace of the root of the covariances' product is the nuclear norm of the centred sets'
    product, which stays exact when there are fewer shapes than features.
    """
    x, y = (
        (features - features.mean(0)).astype(float) / np.sqrt(len(features) - 1)
        for features in (first, second)
    )
    mean_term = np.sum((first.mean(0) - second.mean(0)) ** 2)
    return float(mean_term + np.sum(x**2) + np.sum(y**2) - 2 * linalg.svdvals(x @ y.T).sum())
