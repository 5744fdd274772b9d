import numpy as np
import torch
from support.training_helpers import create_stage

from spgan_addon.core.geometry import boxes
from spgan_addon.core.networks.voxel_generator import build_box_inputs
from trainer.data.solids import pack_solid
from trainer.training.options import Options
from trainer.voxels.resizing import resample_solids, resample_solids_densely


def test_dense_resampling_matches_the_bitwise_one():
    torch.manual_seed(0)
    occupancy = (torch.rand(4, 64, 64, 64) < 0.01).numpy()
    solids = torch.from_numpy(pack_solid(occupancy).view(np.int64))
    cells = torch.tensor([[32, 32, 32], [1, 32, 7], [20, 11, 32], [32, 2, 31]])
    widths = torch.randn(4, 3, 64).exp()
    expected = resample_solids(solids, cells, widths)
    assert 0.02 < expected.mean() < 0.5
    assert torch.equal(resample_solids_densely(solids, cells, widths), expected)


def test_a_resized_batch_has_the_inputs_of_its_boxes():
    torch.manual_seed(0)
    stage = create_stage("voxels", Options("fast"), is_fitting=True)
    batch = stage.grids.sample_batch(20)
    corners, slice_encodings = build_box_inputs(stage.learner.architecture, batch.cells.numpy())
    np.testing.assert_array_equal(batch.corners, corners)
    np.testing.assert_array_equal(batch.slice_encodings, slice_encodings)
    assert len(batch.cells.unique(dim=0)) > 15
    for grid, cells in zip(batch.grids.numpy(), batch.cells.numpy(), strict=True):
        assert boxes.compute_occupied_slices(grid) == boxes.compute_centred_slices(cells)
