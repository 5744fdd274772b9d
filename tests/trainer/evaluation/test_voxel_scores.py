import numpy as np
import pytest

from trainer.evaluation.voxels import compute_box_iou


def test_box_iou():
    grid = np.zeros((32, 32, 32), bool)
    grid[0, 3, 3] = grid[19, 12, 12] = True
    assert compute_box_iou(grid, np.array([4, 2, 1])) == pytest.approx(0.5)
