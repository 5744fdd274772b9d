"""Morph targets, summed as Blender's shape keys and drivers sum them."""

import numpy as np

from spgan_addon.core.animation.morph_targets import compute_lower_layer_weights


def evaluate_morph_targets(targets, tracks, timings):
    """Return the (N, 3) points that the shape keys give at `timings`, which are by track."""
    total = np.zeros_like(targets[0].points)
    for target in targets:
        weight = target.basis(timings[target.basis.track_id])
        for layer_id in target.covering_layer_ids:
            weights = compute_lower_layer_weights(tracks[layer_id])
            weight *= float(np.interp(timings[layer_id], range(len(weights)), weights))
        total += weight * target.points
    return total
