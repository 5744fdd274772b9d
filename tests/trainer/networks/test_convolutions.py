import pytest
import torch
from torch.nn import functional

from trainer.networks.convolutions import apply_convolution, apply_transposed_convolution


@pytest.mark.parametrize("channel_count", [1, 2])
def test_merged_convolutions_match_pytorch(channel_count):
    torch.manual_seed(0)
    weight = torch.randn(5, channel_count, 4, 4, 4, dtype=torch.float64)
    fine = torch.randn(2, channel_count, 8, 8, 8, dtype=torch.float64)
    coarse_bias, fine_bias = torch.randn(5 + channel_count).double().split([5, channel_count])
    coarse = functional.conv3d(fine, weight, coarse_bias, 2, 1)
    torch.testing.assert_close(apply_convolution(fine, weight, coarse_bias), coarse)
    expected = functional.conv_transpose3d(coarse, weight, fine_bias, 2, 1)
    torch.testing.assert_close(apply_transposed_convolution(coarse, weight, fine_bias), expected)
