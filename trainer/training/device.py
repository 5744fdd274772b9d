"""The device of a run, its precision, and collective operations under torchrun."""

import ctypes
import logging
import os
import platform
import shutil
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import torch
import torch.distributed as distributed
from torch import Tensor, nn

from spgan_addon.core.common.errors import SpganError

from .cuda_graphs import GraphedStep, StepFunction

Function = TypeVar("Function", bound=Callable[..., Any])

# Parameters of glibc's mallopt.
M_TRIM_THRESHOLD = -1
M_MMAP_MAX = -4

logger = logging.getLogger(__name__)


class DeviceContext:
    """Selects a device and, under torchrun, joins the process group.

    Args:
        device: "cuda", "mps", "cpu", or "auto" for the first of those that is available.
        compile_kernels: Whether `compile_function` uses torch.compile where it is supported.
        capture_steps: Whether `capture_step` uses CUDA graphs where they are supported.
    """

    def __init__(
        self, device: str = "auto", compile_kernels: bool = False, capture_steps: bool = True
    ) -> None:
        availability = {
            "cuda": torch.cuda.is_available(),
            "mps": torch.backends.mps.is_available(),
            "cpu": True,
        }
        device_type = next(filter(availability.get, availability)) if device == "auto" else device
        if not availability[device_type]:
            raise SpganError(f"--device {device_type}: this PyTorch finds no such device")
        is_cuda = device_type == "cuda"
        self.device = torch.device(device_type)
        if is_cuda:
            self.device = torch.device(device_type, int(os.environ.get("LOCAL_RANK", "0")))
            torch.cuda.set_device(self.device)
        self.world_size = int(os.environ.get("WORLD_SIZE", "1"))
        if self.world_size > 1 and not distributed.is_initialized():
            distributed.init_process_group("cpu:gloo,cuda:nccl" if is_cuda else "gloo")
        self.rank = distributed.get_rank() if self.world_size > 1 else 0
        if device_type == "cpu":
            _disable_heap_trimming()
        self.uses_bfloat16 = has_bfloat16(device_type)
        self.captures_steps = capture_steps and is_cuda and self.world_size == 1
        has_compiler = shutil.which(os.environ.get("CXX", "g++")) is not None
        self.compiles_kernels = compile_kernels and device_type != "mps" and has_compiler

    @property
    def is_main_process(self) -> bool:
        """Whether this is rank 0, the only process that writes files."""
        return self.rank == 0

    def get_description(self) -> str:
        """Return the device's name and the process count, for display."""
        name = self.device.type
        if name == "cpu":
            name = f"{torch.get_num_threads()} CPU threads"
        elif name == "cuda":
            name = torch.cuda.get_device_name(self.device)
        return name if self.world_size == 1 else f"{self.world_size} x {name}"

    def enable_autocast(self) -> AbstractContextManager[Any]:
        """Return a context that computes in bfloat16, if the device supports it natively."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16)

    def compile_function(self, function: Function) -> Function:
        """Wrap `function` in torch.compile if that is enabled, with a fallback to eager mode."""
        if not self.compiles_kernels:
            return function
        # Imported here because it takes seconds. Neither Triton error is a BackendCompilerFailed.
        from torch._dynamo.exc import BackendCompilerFailed
        from torch._inductor.exc import GPUTooOldForTriton, TritonMissing

        compiled = torch.compile(function, dynamic=False)

        def call_with_fallback(*arguments: Any) -> Any:
            try:
                return (compiled if self.compiles_kernels else function)(*arguments)
            except (BackendCompilerFailed, GPUTooOldForTriton, TritonMissing) as error:
                logger.debug("torch.compile raised an exception", exc_info=True)
                cause = type(error).__name__
                logger.warning("torch.compile failed (%s); training uncompiled.", cause)
                self.compiles_kernels = False
                return function(*arguments)

        return call_with_fallback  # type: ignore[return-value]

    def capture_step(self, function: StepFunction) -> StepFunction:
        """Wrap `function` in a CUDA graph if that is enabled, on one CUDA device."""
        return GraphedStep(function) if self.captures_steps else function

    def broadcast_parameters(self, module: nn.Module) -> None:
        """Copy the parameters of `module` from the main process to all others."""
        if self.world_size > 1:
            for parameter in module.parameters():
                contiguous = parameter.detach().contiguous()
                distributed.broadcast(contiguous, 0)
                parameter.detach().copy_(contiguous)

    def average_gradients(self, parameters: Iterable[Tensor]) -> None:
        """Replace each gradient with its mean over the processes, in one all-reduce."""
        if self.world_size > 1:
            gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
            flat = torch.cat([gradient.flatten() for gradient in gradients]) / self.world_size
            distributed.all_reduce(flat)
            means = flat.split([gradient.numel() for gradient in gradients])
            for gradient, mean in zip(gradients, means, strict=True):
                gradient.copy_(mean.view(gradient.shape))

    def run_on_main_process(self, function: Callable[[], Any]) -> Any:
        """Call `function` in the main process, and broadcast its result or its SpganError."""
        if self.world_size == 1:
            return function()
        outcome: list[Any] = [None]
        if self.is_main_process:
            try:
                outcome = [function()]
            except SpganError as error:
                outcome = [error]
        distributed.broadcast_object_list(outcome)
        if isinstance(outcome[0], SpganError):
            raise outcome[0]
        return outcome[0]

    def all_reduce_max(self, *values: float) -> list[float]:
        """All-reduce `values` with MAX, so that every rank takes the same branch."""
        if self.world_size == 1:
            return list(values)
        maxima = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(maxima, distributed.ReduceOp.MAX)
        return maxima.tolist()

    def close_process_group(self) -> None:
        if distributed.is_initialized():
            distributed.destroy_process_group()


def _disable_heap_trimming() -> None:
    """glibc returns large freed blocks to the system, and the page faults halve the speed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def has_bfloat16(device_type: str) -> bool:
    """Return whether bfloat16 is native on `device_type`. Emulation is slower than float32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
