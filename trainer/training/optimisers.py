"""Optimisers whose steps read nothing back from the device, so a CUDA graph can capture them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from .device import has_bfloat16

NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
NEWTON_SCHULZ_STEPS = 5
MUON_MOMENTUM = 0.95
MUON_WEIGHT_DECAY = 0.01

MatrixShape = tuple[int, int]


class Muon(Optimizer):
    """`torch.optim.Muon` with Nesterov momentum and `adjust_lr_fn="match_rms_adamw"`.

    PyTorch's reads a tensor learning rate back to the host, launches kernels for each matrix, and
    always multiplies in bfloat16, which is very slow on a CPU that emulates it.
    A convolution's kernel counts as a matrix with a row per output channel.
    """

    def __init__(
        self, matrices: Sequence[Tensor], learning_rate: float, momentum: float = MUON_MOMENTUM
    ) -> None:
        super().__init__(matrices, {"lr": learning_rate})
        self.momentum = momentum
        device_type = matrices[0].device.type
        self.dtype = torch.bfloat16 if has_bfloat16(device_type) else torch.float32
        # A GPU's time goes on launching kernels, and a CPU's on arithmetic.
        self.pads_matrices = device_type != "cpu"
        self.padded_batches: dict[tuple[MatrixShape, ...], _PaddedBatch] = {}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        batches = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                batches[None if self.pads_matrices else matrix.shape].append(matrix)
                if "momentum_buffer" not in self.state[matrix]:
                    self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        for matrices in batches.values():
            gradients = [matrix.grad for matrix in matrices]
            momenta = [self.state[matrix]["momentum_buffer"] for matrix in matrices]
            torch._foreach_lerp_(momenta, gradients, 1 - self.momentum)
            directions = _flatten_tensors(gradients).lerp_(_flatten_tensors(momenta), self.momentum)
            updates = _flatten_tensors(matrices).mul_(MUON_WEIGHT_DECAY)
            updates.add_(self._compute_updates(directions.to(self.dtype), matrices))
            rows = updates.mul_(group["lr"]).split([matrix.numel() for matrix in matrices])
            torch._foreach_sub_(matrices, list(map(Tensor.view_as, rows, matrices)))

    def _compute_updates(self, directions: Tensor, matrices: Sequence[Tensor]) -> Tensor:
        """Orthogonalise and scale `directions`, which are flattened like `matrices`."""
        shapes = tuple(map(_get_matrix_shape, matrices))
        if not self.pads_matrices:
            updates = orthogonalise_matrices(directions.view(-1, *shapes[0]))
            return updates.flatten() * _compute_update_scale(shapes[0])
        if shapes not in self.padded_batches:
            self.padded_batches[shapes] = _create_padded_batch(shapes, directions)
        batch = self.padded_batches[shapes]
        batch.buffer.view(-1).index_copy_(0, batch.indices, directions)
        return orthogonalise_matrices(batch.buffer).take(batch.indices) * batch.scales


class _PaddedBatch(NamedTuple):
    """Matrices of different shapes in one batch. Zero padding does not change singular values.

    Attributes:
        buffer: (matrices, rows, columns). A tall matrix is stored transposed.
        indices: The flat index in `buffer` of each element of the matrices.
        scales: The factor of each element's update.
    """

    buffer: Tensor
    indices: Tensor
    scales: Tensor


def _create_padded_batch(shapes: Sequence[MatrixShape], directions: Tensor) -> _PaddedBatch:
    # Tensor cores need multiples of 8.
    sides = [8 * math.ceil(max(map(select, shapes)) / 8) for select in (min, max)]
    buffer = directions.new_zeros(len(shapes), *sides)
    positions = torch.arange(buffer.numel(), device=buffer.device).view_as(buffer)
    indices = []
    scales = []
    for matrix_positions, (row_count, column_count) in zip(positions, shapes, strict=True):
        oriented = matrix_positions.T if row_count > column_count else matrix_positions
        indices.append(oriented[:row_count, :column_count])
        scale = _compute_update_scale((row_count, column_count))
        scales.append(torch.full((row_count, column_count), scale, device=buffer.device))
    return _PaddedBatch(buffer, _flatten_tensors(indices), _flatten_tensors(scales))


def _get_matrix_shape(parameter: Tensor) -> MatrixShape:
    return len(parameter), parameter.numel() // len(parameter)


def _compute_update_scale(shape: MatrixShape) -> float:
    """Return the factor that gives an orthogonal matrix the RMS of AdamW's updates."""
    return 0.2 * math.sqrt(max(shape))


def _flatten_tensors(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors])


def orthogonalise_matrices(matrices: Tensor) -> Tensor:
    """Move the singular values of (count, rows, columns) near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise_matrices(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices


def list_trainable_parameters(module: nn.Module) -> list[Tensor]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def list_optimised_parameters(optimisers: Iterable[Optimizer]) -> list[Tensor]:
    return [
        parameter for optimiser in optimisers for parameter in optimiser.param_groups[0]["params"]
    ]


def create_adam(
    parameters: Sequence[Tensor], learning_rate: float, betas: tuple[float, float] = (0.9, 0.999)
) -> Optimizer:
    capturable = parameters[0].is_cuda
    return torch.optim.Adam(parameters, learning_rate, betas, fused=True, capturable=capturable)


def _is_hidden_matrix(parameter: Tensor) -> bool:
    """Exclude vectors, and the matrices that read or write 3D coordinates."""
    return min(_get_matrix_shape(parameter)) > 3


def create_muon_and_adam(
    module: nn.Module,
    learning_rate: float,
    momentum: float = MUON_MOMENTUM,
    betas: tuple[float, float] = (0.9, 0.99),
) -> list[Optimizer]:
    """Return Muon for the hidden matrices of `module`, and Adam at half the rate for the rest."""
    parameters = list_trainable_parameters(module)
    hidden = [parameter for parameter in parameters if _is_hidden_matrix(parameter)]
    others = [parameter for parameter in parameters if not _is_hidden_matrix(parameter)]
    return [Muon(hidden, learning_rate, momentum), create_adam(others, learning_rate / 2, betas)]


def create_adversarial_optimisers(
    module: nn.Module, learning_rate: float, betas: tuple[float, float], use_muon: bool
) -> list[Optimizer]:
    """Return Adam for `module`, or Muon and Adam with the first of `betas` as the momentum."""
    if use_muon:
        return create_muon_and_adam(module, learning_rate, betas[0], betas)
    return [create_adam(list_trainable_parameters(module), learning_rate, betas)]


def scale_learning_rates(optimisers: Iterable[Optimizer], factor: float) -> None:
    """Set each learning rate to `factor` times its initial value.

    On CUDA the rate is a tensor that is updated in place, since a graph would freeze a float.
    """
    for optimiser in optimisers:
        (group,) = optimiser.param_groups
        rate = optimiser.defaults["lr"] * factor
        if isinstance(group["lr"], Tensor):
            group["lr"].fill_(rate)
        else:
            parameter = group["params"][0]
            group["lr"] = parameter.new_full((), rate) if parameter.is_cuda else rate


def apply_gradients(optimisers: Iterable[Optimizer]) -> None:
    for optimiser in optimisers:
        optimiser.step()
        optimiser.zero_grad()
