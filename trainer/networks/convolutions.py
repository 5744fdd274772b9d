"""3D convolutions with kernel 4, stride 2 and padding 1, on (shapes, channels, x, y, z) grids.

With one or two channels at the fine resolution, a direct convolution is slow. Such a layer
is computed with kernel 2 and stride 1, on a grid whose cubes of 8 cells are merged into channels.
"""

from torch import Tensor
from torch.nn import functional

MIN_DIRECT_CHANNEL_COUNT = 8


def apply_convolution(grids: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Halve the resolution of `grids`. `weight` is (coarse channels, fine channels, 4, 4, 4)."""
    if weight.shape[1] >= MIN_DIRECT_CHANNEL_COUNT:
        return functional.conv3d(grids, weight, bias, 2, 1)
    padded = functional.pad(grids, (1,) * 6)
    return functional.conv3d(_merge_cubes(padded), _merge_cubes(weight), bias)


def apply_transposed_convolution(
    grids: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Tensor:
    """Double the resolution of `grids`. `weight` is as for `apply_convolution`."""
    if weight.shape[1] >= MIN_DIRECT_CHANNEL_COUNT:
        return functional.conv_transpose3d(grids, weight, bias, 2, 1)
    merged_bias = None if bias is None else bias.repeat(8)
    merged = functional.conv_transpose3d(grids, _merge_cubes(weight), merged_bias)
    return _split_cubes(merged)[:, :, 1:-1, 1:-1, 1:-1]


def _merge_cubes(grids: Tensor) -> Tensor:
    """Map (N, C, 2 S, 2 S, 2 S) to (N, 8 C, S, S, S), with the channels last in memory."""
    side = grids.shape[2] // 2
    cubes = grids.reshape(len(grids), -1, side, 2, side, 2, side, 2).permute(0, 2, 4, 6, 3, 5, 7, 1)
    return cubes.contiguous().flatten(4).movedim(-1, 1)


def _split_cubes(grids: Tensor) -> Tensor:
    """The inverse of `_merge_cubes`."""
    cubes = grids.movedim(1, -1).unflatten(-1, (2, 2, 2, -1)).permute(0, 1, 4, 2, 5, 3, 6, 7)
    return cubes.reshape(len(grids), *[2 * grids.shape[2]] * 3, -1).movedim(-1, 1)
