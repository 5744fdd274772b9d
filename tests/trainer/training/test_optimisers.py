import pytest
import torch

from trainer.training.optimisers import Muon


@pytest.mark.parametrize("momentum", [0.5, 0.95])
@pytest.mark.parametrize("pads_matrices", [False, True])
def test_muon_matches_pytorch(pads_matrices, momentum):
    torch.manual_seed(0)
    initial = [torch.randn(shape) for shape in ((8, 20), (8, 20), (20, 8), (30, 5))]
    actual, expected = ([matrix.clone() for matrix in initial] for _ in range(2))
    reference = torch.optim.Muon(expected, 0.1, 0.01, momentum, adjust_lr_fn="match_rms_adamw")
    optimiser = Muon(actual, 0.1, momentum)
    optimiser.pads_matrices = pads_matrices
    for _ in range(3):
        for first, second in zip(actual, expected, strict=True):
            first.grad = torch.randn_like(first)
            second.grad = first.grad.clone()
        optimiser.step()
        reference.step()
    for first, second, start in zip(actual, expected, initial, strict=True):
        assert (first - second).abs().max() < 0.06 * (second - start).abs().max()


@pytest.mark.parametrize("pads_matrices", [False, True])
def test_muon_updates_a_kernel_like_its_flattened_matrix(pads_matrices):
    torch.manual_seed(0)
    kernel = torch.randn(8, 2, 4, 4, 4).to(memory_format=torch.channels_last_3d)
    kernel.grad = torch.randn_like(kernel)
    matrix = kernel.flatten(1).clone()
    matrix.grad = kernel.grad.flatten(1).clone()
    initial = matrix.clone()
    optimiser = Muon([kernel, matrix], 0.1)
    optimiser.pads_matrices = pads_matrices
    optimiser.step()
    torch.testing.assert_close(kernel.flatten(1), matrix)
    assert (matrix - initial).std() > 0.01
