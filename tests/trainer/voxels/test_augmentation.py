import torch
from support.training_helpers import create_stage

from spgan_addon.core.geometry import boxes
from trainer.data.solids import resample_to_original_proportions
from trainer.training.options import Options


def test_a_rotated_batch_has_matching_grids_masks_and_corners():
    torch.manual_seed(0)
    stage = create_stage("voxels", Options("paper"))
    batch = stage.grids.sample_batch(200)
    for grid, mask, corners in zip(*(tensor.numpy() for tensor in batch[:3]), strict=True):
        low, high = (16 * (corners + 1)).astype(int).reshape(2, 3)
        expected = tuple(map(slice, low, high))
        assert boxes.compute_occupied_slices(mask) == expected and mask[expected].all()
        assert grid[expected].sum() == grid.sum() > 0
    assert len(batch.grids.unique(dim=0)) > 40

    stage = create_stage("voxels", Options("paper", overrides={"orientation_count": 1}))
    upright = resample_to_original_proportions(stage.dataset.solids, stage.dataset.sizes)
    for grid in stage.grids.sample_batch(8).grids.numpy() > 0:
        assert max((grid & other).sum() / (grid | other).sum() for other in upright) > 0.9
