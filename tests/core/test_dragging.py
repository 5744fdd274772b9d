import numpy as np

from spgan_addon.core import dragging, edits
from spgan_addon.core.geometry.point_cloud import compute_bounds_diagonal
from spgan_addon.core.shaping import points_of


def test_mirrored_model_follows_asymmetric_drag(chair):
    recipe = edits.new_recipe(chair, 2)
    before = points_of(chair, recipe)
    diagonal = compute_bounds_diagonal(before)
    handle_indices = np.argsort(before[:, 2])[-6:]
    targets = before[handle_indices] + np.array([0.1 * diagonal, 0, 0])
    after = points_of(chair, dragging.follow(chair, recipe, handle_indices, targets))
    assert np.linalg.norm(after[handle_indices] - targets, axis=1).max() < 0.02 * diagonal
    assert abs(after[:, 2].min()) < 0.02
