"""Running a model's generator on a torch device, in batches."""

import torch
from torch import Tensor

from spgan_addon.core.common.array_types import FloatArray, IntArray
from spgan_addon.core.models.point_model import PointModel
from spgan_addon.core.models.shape_model import ShapeModel
from spgan_addon.core.runtime.backend_runner import BackendRunner

from .networks.torch_operations import TorchBackend

GPU_BATCH_SIZE = 256
# For graph blocks, which hold features for every edge, and for a CPU, whose cache is small.
SMALL_BATCH_SIZE = 8


class TorchRunner(BackendRunner):
    """The `Runner` of `model` on a torch `device`.

    With `half_precision`, `run_batch` computes in float16 on CUDA, for half the memory traffic.
    Otherwise results match numpy's to float32 rounding.
    """

    def __init__(
        self, model: ShapeModel, device: torch.device, half_precision: bool = False
    ) -> None:
        self.device = device
        self.uses_float16 = half_precision and device.type == "cuda"
        backend = TorchBackend(model.file.architecture.build_layer_table())
        backend.load_weights(model.file.weights)
        backend.to(device).requires_grad_(False)
        has_graph_blocks = (
            isinstance(model, PointModel) and not model.supports_arbitrary_sphere_points
        )
        needs_small_batches = has_graph_blocks or device.type == "cpu"
        batch_size = SMALL_BATCH_SIZE if needs_small_batches else GPU_BATCH_SIZE
        super().__init__(model.file, backend, batch_size)

    def convert_to_tensor(self, array: FloatArray | IntArray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def convert_to_array(self, tensor: Tensor) -> FloatArray:
        return tensor.float().cpu().numpy()

    def run_forward_pass(self, inputs: FloatArray) -> Tensor:
        # TF32 convolutions would differ from numpy's by more than float32 rounding.
        with (
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
            torch.autocast(self.device.type, torch.float16, enabled=self.uses_float16),
        ):
            return super().run_forward_pass(inputs)
